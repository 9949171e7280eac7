// What is true of drivers whatever their API.
#pragma once

#include "base/error.h"

// Corrects `is_gpu` and the loop limit where the name in `gpu` is a software renderer's.
void oc_recognise_software(oc_device_info *info);

// Fails with OC_NO_DEVICE for a number beyond the API's `count` devices.
oc_status oc_fail_device_number(int count, oc_error *error);

// The files through which drivers reach a GPU, as glob patterns; a null ends the list.
extern const char *const oc_gpu_files[];
// If this user may not open one of the files, adds that to the message. `error` may be null.
void oc_hint_at_permissions(const char *const *patterns, oc_error *error);

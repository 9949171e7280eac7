// Surviving a driver that crashes. While the driver first builds or runs programs of one form, a
// locked file in the cache names that form. A file that is left behind counts as a strike, and
// later plans avoid the form.
//
// The process may only have been killed, so a first strike holds for an hour. A second one, with
// no success between them, holds until the driver or the library changes.
#pragma once

#include "device/backend.h"

// The form of programs that come from the cache.
#define OC_STORED_FORM "stored"

// "matrix", "cooperative", "tiled", or for the plainest variant the kernel's name.
const char *oc_form_of(const oc_kernel *kernel, kernel_variant variant);

// Counts the files that are left behind, and reads all strikes into the device.
void oc_load_strikes(oc_scope *scope, oc_device *device);
bool oc_has_crashed_in(const oc_device *device, const char *form);

// A trial also ends when `scope` is released, or when the next begins.
void oc_begin_trial(oc_scope *scope, oc_device *device, const char *form);
void oc_end_trial(oc_device *device);
// For a form that has been built and run in a whole plan.
void oc_clear_strikes(oc_device *device, const char *form);

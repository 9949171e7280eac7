// Lowering a device to the limits of another GPU.
#pragma once

#include "device/backend.h"

// The profile that the parameters name or hold, checked; null for none.
oc_status oc_choose_profile(const oc_device_params *params, const oc_profile **profile,
                            oc_error *error);

// Calls the back end's `open`, within `profile` unless that is null or the device is the host.
oc_status oc_open_within(oc_device *device, const oc_profile *profile, int index, int *count,
                         oc_error *error);

// `list` has spaces between its names, and may be null.
bool oc_lists_extension(const char *list, const char *name);
// A back end asks this, while it opens, about each extension that it can do without. `is_offered`
// is the driver's answer. The ones that it may not use are noted in the device's description.
bool oc_may_use_extension(oc_device *device, const char *name, bool is_offered);

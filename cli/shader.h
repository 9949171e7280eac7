// `doctor --shader`.
#pragma once

#include "options.h"

// With no name in `params`, the source picks the device.
exit_status examine_shader(const arguments *given, oc_device_params params, int seconds);

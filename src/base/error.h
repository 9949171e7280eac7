#pragma once

#include <ocellus/ocellus.h>

#include <stdarg.h>

#define OC_PRINTF(format_position, first_argument)                                                 \
    __attribute__((format(printf, format_position, first_argument)))

// Fills `error`, which may be null, and returns `status`. The arguments may point into `error`.
OC_PRINTF(3, 4) oc_status oc_fail(oc_error *error, oc_status status, const char *format, ...);
OC_PRINTF(3, 0)
oc_status oc_fail_va(oc_error *error, oc_status status, const char *format, va_list arguments);

#include "base/error.h"

#include <stdio.h>

oc_status oc_fail_va(oc_error *error, oc_status status, const char *format, va_list arguments) {
    if (error) {
        oc_error filled = {.status = status};
        vsnprintf(filled.message, sizeof filled.message, format, arguments);
        *error = filled;
    }
    return status;
}

oc_status oc_fail(oc_error *error, oc_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    oc_fail_va(error, status, format, arguments);
    va_end(arguments);
    return status;
}

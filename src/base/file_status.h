#pragma once

#include <ocellus/ocellus.h>

#include <errno.h>

// For the call on a user's file that has just failed. A good file must not be blamed for memory.
static inline oc_status oc_file_status(void) {
    return errno == ENOMEM ? OC_OUT_OF_MEMORY : OC_INVALID;
}

// cmocka, after the headers that it needs.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

// Fails the test with the error's message unless `status` is OC_OK.
#define assert_ok(status, error)                                                                   \
    do {                                                                                           \
        if ((status) != OC_OK)                                                                     \
            fail_msg("%s", (error).message);                                                       \
    } while (0)

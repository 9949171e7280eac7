#pragma once

#include <stdint.h>

#define OC_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

static inline int64_t oc_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t oc_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t oc_clamp(int64_t value, int64_t lowest, int64_t highest) {
    return oc_min(oc_max(value, lowest), highest);
}

// For value >= 0 and divisor > 0.
static inline int64_t oc_divide_up(int64_t value, int64_t divisor) {
    return value / divisor + (value % divisor != 0);
}

static inline int64_t oc_round_up(int64_t value, int64_t multiple) {
    return oc_divide_up(value, multiple) * multiple;
}

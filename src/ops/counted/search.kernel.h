#pragma once

#include "kernel/types.kernel.h"

typedef struct search_params {
    tensor totals; // never decreasing
    int length;
    int rounds; // 2 to this power is at least the length
} search_params;

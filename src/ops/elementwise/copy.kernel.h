#pragma once

#include "kernel/types.kernel.h"

typedef struct copy_params {
    tensor input;
} copy_params;

#pragma once

#include "ops/reduce/reduce.kernel.h"

enum {
    MAX_ROW_STAGES = 4
};

// An operand of a stage is the number of a statistic.
typedef struct row_stages {
    int count;
    int unused;
    epilogue_stage items[MAX_ROW_STAGES];
} row_stages;

typedef struct row_statistic {
    reduce_params reduction; // its tensors are unused; the second is centred on the first
    row_stages ending;
} row_statistic;

typedef struct rows_params {
    tensor input;
    row_statistic statistics[2];
    row_stages use; // on each element
    int statistic_count;
    int block_rows;
} rows_params;

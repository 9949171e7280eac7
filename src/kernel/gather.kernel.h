// A kernel includes this first, defines its function, and ends with one of the entry headers.
#pragma once

#include "kernel/access.kernel.h"
#include "kernel/operations.kernel.h"

// The vectors that one thread computes: out[i][j] is (outer[i], group[j], inner[i]). Coordinates
// are always in range; past the tensor's end they repeat, and those results are dropped.
typedef struct tile {
    tensor_layout layout; // the output's
    int pixels;
    int groups;
    int outer[MAX_TILE_PIXELS];
    int inner[MAX_TILE_PIXELS];
    int group[MAX_TILE_GROUPS];
    int slice; // of a sum, the thread takes the terms slice, slice + slices, ...
    int slices;
    int unroll;
    bool has_byte_dots;
} tile;

// The bits of one tile's results.
typedef struct tile_values {
    uint4 at[MAX_TILE_PIXELS][MAX_TILE_GROUPS];
} tile_values;

// `operand` is read only if the stage has one.
static inline uint4 apply_stage(const epilogue_stage *stage, const tensor *operand, int outer,
                                int group, int inner, uint4 given, uint4 *kept) {
    uint4 value = given;
    if (stage->keep != KEEP_SAME) {
        value = stage->keep == KEEP_EXCHANGE ? *kept : given;
        *kept = given;
    }
    uint4 other = stage->operand == OPERAND_KEPT ? *kept : splat_bits(stage->constant);
    if (stage->operand >= 0)
        other = load_repeated_bits4(operand, outer, group, inner);
    return apply4(stage->operation, stage->reversed != 0 ? other : value,
                  stage->reversed != 0 ? value : other);
}

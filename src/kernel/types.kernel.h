// What kernels and the code that launches them both see.
#pragma once

#include <kernel/host_types.h>

enum {
    MAX_TILE_PIXELS = 8,
    MAX_TILE_GROUPS = 4,
    MAX_EPILOGUE_STAGES = 12,
    MAX_EPILOGUE_OPERANDS = 4,
    MAX_MAP_RANK = 6,
    MAX_MATRIX_FETCHES = 8, // vectors that a thread holds on their way to a matrix unit
    MAX_MATRIX_RESULTS = 16,
};

// How one element is stored. Kernels see 32 bits in every case.
enum {
    FORMAT_WORD,
    FORMAT_HALF,
    FORMAT_UNSIGNED_BYTE,
    FORMAT_SIGNED_BYTE,
};

// Element (o, c, i) has the row-major index (o * channels + c) * inner + i. It is lane c % 4 of
// vector (o, c / 4, i). Lanes past the last channel hold zero. A pixel is a pair (o, i).
typedef struct tensor_layout {
    int outer;
    int channels;
    int inner;
} tensor_layout;

// Where vectors lie in an array texture. All zero for a buffer, which holds them in row-major
// order. So does a texture whose tile is 1x1, row after row and layer after layer.
typedef struct texture_layout {
    int width;
    int height;
    int tile_pixels; // the tile of the step that wrote it: each of its texels has its own layer
    int tile_groups;
    // A fetch costs the same whatever it holds, so narrow vectors share a texel. One of these is 1.
    int texel_groups; // neighbouring groups of a tile
    int texel_inners; // neighbours along `inner`, in a constant
    // Set beside compute shaders: there is one layer, and a texel's lanes are a vector's elements.
    int has_lanes;
    int unused; // a tensor is hashed, so it has no padding
} texture_layout;

// Bytes that stand for floats: loads give (byte - zero_point) * scale. A scale of 0 for none.
typedef struct quantisation {
    float scale;
    int zero_point;
} quantisation;

typedef struct tensor {
    tensor_memory memory;
    int format;
    tensor_layout layout;
    texture_layout texture;
    quantisation quantised;
} tensor;

// Takes a row-major index in `shape` to offset + the sum of coordinate * stride.
typedef struct index_map {
    int rank;
    int offset;
    int shape[MAX_MAP_RANK];
    int stride[MAX_MAP_RANK];
} index_map;

enum {
    OPERAND_CONSTANT = -1,
    OPERAND_KEPT = -2,
};

// An epilogue can keep one earlier value, as x * sigmoid(x) needs. At first that is the kernel's
// own result; a stage may change it before it computes.
enum {
    KEEP_SAME,
    KEEP_VALUE,
    KEEP_EXCHANGE, // and go on with the one that was kept
};

// value = apply(operation, value, operand), or with the two exchanged if `reversed`.
typedef struct epilogue_stage {
    int operation;
    int operand; // which of the launch's operands, or one of the two above
    uint constant;
    int reversed;
    int keep;
} epilogue_stage;

// What one subgroup multiplies at a stroke: (rows x depth) times (depth x columns).
typedef struct matrix_unit {
    int rows;
    int columns;
    int depth;
    int threads;
} matrix_unit;

// How a step's vectors are dealt out to threads. The result does not depend on it, rounding aside.
typedef struct kernel_variant {
    int tile_pixels; // a thread computes tile_pixels x tile_groups vectors
    int tile_groups;
    int pixel_threads; // a work-group is pixel_threads x group_threads x slices threads
    int group_threads;
    int slices;         // above 1, that many threads share each sum: the cooperative form
    int unroll;         // terms of a sum in one turn of its loop
    matrix_unit matrix; // if set, the tile counts matrices, and the work-group subgroups
    int blocks;         // if set, that many work-groups run the kernel's own `run_block`
} kernel_variant;

// Optional instructions that a kernel may use. They change no result, rounding aside.
typedef struct device_features {
    int subgroup_threads; // that can call `shuffle_bits4` together
    int has_byte_dots;    // `dot_bytes`
} device_features;

// The part of a step that is the same for every kernel. Each part of an operand's layout equals
// the output's, or is 1 and repeats. Its `outer` may be any divisor of the output's.
typedef struct kernel_launch {
    tensor output;
    tensor operands[MAX_EPILOGUE_OPERANDS];
    kernel_variant variant;
    device_features features;
    int operand_count;
    int stage_count;
    epilogue_stage stages[MAX_EPILOGUE_STAGES + 1]; // the last is for the check
} kernel_launch;

// What the steps of a cascade share. All levels of the pyramid lie in one atlas, and their windows
// are numbered level by level and row by row.
#pragma once

#include "ops/counted/bisect.kernel.h"

// The table holds the levels and then the nodes, each in this many vectors.
enum {
    // 0: the end of its windows, their start, windows in a row, pixels between them
    // 1: the index of its corner in the integral, its scale, its windows' size in the image
    LEVEL_VECTORS = 2,
    // 0 to 2: Haar's rectangles, each the offsets of a corner and along two sides, and a weight;
    //         or LBP's first cell in the same form, and the 256 bits of the codes that go left
    // 3: the next node on the left and on the right, and what each side adds to the stage's sum
    // 4: the node's threshold, the end of its stage, the least sum that passes
    NODE_VECTORS = 5,
};

// A window's state. Any higher one is alive, and for Haar is its spread: the standard deviation of
// its pixels times their number, in fixed point.
enum {
    WINDOW_REJECTED,
    WINDOW_FAILED_FIRST_STAGE,
    WINDOW_ALIVE,
};

typedef struct cascade_levels {
    int count;
    int rounds; // for first_above
    int windows;
    int stride; // of the integral
} cascade_levels;

typedef struct cascade_params {
    tensor table;
    tensor sums;    // the integral, followed by the tilted one if a node needs it
    tensor earlier; // the integral of squares for Haar's first stage; after it, the states
    cascade_levels levels;
    int first_node;
    int end_node;
    int is_lbp;
    int longest_row; // of windows, in the step that follows the first stage; else 0
    int inner_width; // of the part of a window that its spread is taken over
    int inner_height;
    int spread_bits; // after the point
    int unused;
} cascade_params;

typedef struct cascade_boxes_params {
    tensor table;
    tensor windows;
    cascade_levels levels;
} cascade_boxes_params;

typedef struct atlas_params {
    tensor image;
    // For each row of the atlas, where its shelf's columns start. For each of those, two words: a
    // tap across, and what to add to the row to find the tap down. A tap is a pixel's coordinate
    // times 512, plus the next pixel's share of 256.
    tensor taps;
} atlas_params;

static inline uint4 table_vector(const tensor *table, int index) {
    return load_bits4(table, 0, index, 0);
}

// Gives x and y in the level's pixels, the column, and the level's second vector in the table.
static inline int4 locate_window(const tensor *table, const cascade_levels *levels, int window) {
    int level = first_above(table, 4 * LEVEL_VECTORS, levels->count, levels->rounds, window);
    uint4 grid = table_vector(table, level * LEVEL_VECTORS);
    uint place = (uint)window - grid[1];
    uint column = place % grid[2];
    return (int4){(int)(column * grid[3]), (int)(place / grid[2] * grid[3]), (int)column,
                  level * LEVEL_VECTORS + 1};
}

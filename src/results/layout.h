// Where a detector's outputs hold their boxes.
#pragma once

#include <ocellus/objects.h>

// An output as one row of numbers for each box.
typedef struct box_table {
    const oc_tensor *tensor;
    int rows;
    int columns;
    bool is_transposed;
} box_table;

typedef struct box_outputs {
    oc_box_layout layout;
    const oc_photo_params *photo;
    const oc_photo_frame *frame;
    box_table boxes;
    box_table scores; // for YOLO, the boxes again
    int first_score;  // the column of class 0
    int class_count;
    box_table classes; // these two for SSD
    box_table count;
    int finest_stride; // of YOLO's grids; 0 if the rows fit none
} box_outputs;

// False if the plan's outputs cannot have that layout.
bool oc_find_box_outputs(const oc_plan *plan, oc_box_layout layout, box_outputs *found);

// Dequantised, if need be.
float oc_table_entry(const box_table *table, int row, int column);

typedef struct grid_cell {
    int x;
    int y;
    int stride;
} grid_cell;

// Rows run over the finest grid, then over each with twice the stride.
grid_cell oc_cell_of_row(const box_outputs *outputs, int row);

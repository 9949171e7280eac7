#include "results/layout.h"

#include "base/numbers.h"

enum {
    ANCHORS_PER_CELL = 3 // in YOLOv5
};

float oc_table_entry(const box_table *table, int row, int column) {
    const oc_tensor *tensor = table->tensor;
    int64_t index = table->is_transposed ? (int64_t)column * table->rows + row
                                         : (int64_t)row * table->columns + column;
    if (tensor->type == OC_FLOAT32)
        return ((const float *)tensor->data)[index];
    float value = (float)oc_tensor_element(tensor, index);
    return tensor->scale != 0 ? (value - (float)tensor->zero_point) * tensor->scale : value;
}

static int64_t cell_count(const oc_photo_frame *frame, int stride) {
    return oc_divide_up(frame->width, stride) * oc_divide_up(frame->height, stride);
}

// The first stride of the grids that have that many cells between them, or 0. YOLO's strides are
// 8, 16 and 32, and some models add 4 or 64.
static int finest_stride(const oc_photo_frame *frame, int64_t cells) {
    for (int finest = 8; finest >= 4; finest /= 2) {
        int64_t total = 0;
        for (int stride = finest; stride <= 64; stride *= 2) {
            total += cell_count(frame, stride);
            if (stride >= 32 && total == cells)
                return finest;
        }
    }
    return 0;
}

grid_cell oc_cell_of_row(const box_outputs *outputs, int row) {
    int stride = outputs->finest_stride;
    for (; row >= cell_count(outputs->frame, stride); stride *= 2)
        row -= (int)cell_count(outputs->frame, stride);
    int across = (int)oc_divide_up(outputs->frame->width, stride);
    return (grid_cell){row % across, row / across, stride};
}

// With no rows unless the output is a batch of one, of that rank.
static box_table table_of(const oc_plan *plan, int index, int rank) {
    const oc_tensor *output = oc_plan_output(plan, index);
    if (!output || output->rank != rank || output->shape[0] != 1)
        return (box_table){0};
    return (box_table){output, rank > 1 ? (int)output->shape[1] : 1,
                       rank > 2 ? (int)output->shape[2] : 1, false};
}

// TensorFlow 1 orders the outputs boxes, classes, scores, count; 2 has the scores first.
static bool find_ssd(const oc_plan *plan, box_outputs *found) {
    box_table lists[4] = {0};
    int list_count = 0;
    for (int i = 0; i < 4; i++) {
        if (table_of(plan, i, 3).columns == 4)
            found->boxes = table_of(plan, i, 3);
        if (table_of(plan, i, 2).rows)
            lists[list_count++] = table_of(plan, i, 2);
        if (table_of(plan, i, 1).rows)
            found->count = table_of(plan, i, 1);
    }
    bool scores_lead = lists[0].tensor == oc_plan_output(plan, 0);
    found->scores = lists[!scores_lead];
    found->classes = lists[scores_lead];
    return !oc_plan_output(plan, 4) && list_count == 2 && found->count.rows &&
           lists[0].rows == found->boxes.rows && lists[1].rows == found->boxes.rows;
}

static bool find_corners(const oc_plan *plan, box_outputs *found) {
    int boxes = table_of(plan, 1, 3).columns == 4;
    found->boxes = table_of(plan, boxes, 3);
    found->scores = table_of(plan, !boxes, 3);
    found->class_count = found->scores.columns;
    return !oc_plan_output(plan, 2) && found->boxes.columns == 4 && found->class_count > 0 &&
           found->scores.rows == found->boxes.rows;
}

static bool find_yolo(const oc_plan *plan, box_outputs *found) {
    box_table table = table_of(plan, 0, 3);
    if (found->layout == OC_BOXES_YOLO_V8 &&
        (finest_stride(found->frame, table.columns) ||
         (table.columns > table.rows && !finest_stride(found->frame, table.rows))))
        table = (box_table){table.tensor, table.columns, table.rows, true};
    found->boxes = found->scores = table;
    found->first_score = found->layout == OC_BOXES_YOLO_V8 ? 4 : 5;
    found->class_count = table.columns - found->first_score;
    int per_cell = found->layout == OC_BOXES_YOLO_V5 ? ANCHORS_PER_CELL : 1;
    if (table.rows % per_cell == 0)
        found->finest_stride = finest_stride(found->frame, table.rows / per_cell);
    return found->class_count > 0 && (found->finest_stride || found->layout != OC_BOXES_YOLO_X);
}

bool oc_find_box_outputs(const oc_plan *plan, oc_box_layout layout, box_outputs *found) {
    *found = (box_outputs){.layout = layout};
    for (int i = 0; !found->frame && oc_plan_input(plan, i); i++) {
        found->photo = oc_plan_photo(plan, i);
        found->frame = oc_plan_photo_frame(plan, i);
    }
    if (!found->frame)
        return false;
    if (layout == OC_BOXES_SSD)
        return find_ssd(plan, found);
    return layout == OC_BOXES_CORNERS ? find_corners(plan, found) : find_yolo(plan, found);
}

static bool is_certain(const box_outputs *found) {
    if (found->layout == OC_BOXES_SSD)
        return true;
    if (found->layout == OC_BOXES_CORNERS)
        return found->class_count != 4;
    return found->finest_stride &&
           found->boxes.is_transposed == (found->layout == OC_BOXES_YOLO_V8);
}

oc_box_layout oc_plan_box_layout(const oc_plan *plan) {
    oc_box_layout only = OC_BOXES_UNKNOWN;
    int count = 0;
    for (int layout = OC_BOXES_SSD; layout <= OC_BOXES_YOLO_X; layout++) {
        box_outputs found;
        if (oc_find_box_outputs(plan, (oc_box_layout)layout, &found) && is_certain(&found)) {
            only = (oc_box_layout)layout;
            count++;
        }
    }
    return count == 1 ? only : OC_BOXES_UNKNOWN;
}

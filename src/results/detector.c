// From a detector's outputs to objects in the photo.
#include "base/error.h"
#include "base/numbers.h"
#include "ops/counted/boxes.h"
#include "results/layout.h"

#include <math.h>
#include <stdlib.h>

struct oc_detector {
    box_outputs outputs;
    oc_detector_params params;
    bool is_named; // the caller has chosen the layout
    oc_objects found;
    oc_object *objects;
    oc_scored_box candidates[]; // room for each row
};

static const char *const needed_outputs[] = {
    [OC_BOXES_SSD] = "SSD has the outputs 1xNx4, 1xN, 1xN and 1",
    [OC_BOXES_CORNERS] = "scores and corners are the outputs 1xNxC and 1xNx4",
    [OC_BOXES_YOLO_V5] = "YOLOv5 has the output 1xNx(5+C)",
    [OC_BOXES_YOLO_V8] = "YOLOv8 has the output 1x(4+C)xN",
    [OC_BOXES_YOLO_X] = "YOLOX has the output 1xNx(5+C), with a row for each cell of its grids",
};

static oc_status settle(const oc_plan *plan, oc_detector_params *params, box_outputs *outputs,
                        oc_error *error) {
    if (!plan || (unsigned)params->layout > OC_BOXES_YOLO_X || !(params->threshold >= 0) ||
        !(params->overlap >= 0 && params->overlap <= 1) || params->most_objects < 0)
        return oc_fail(error, OC_INVALID, "a detector's plan is null or a parameter out of range");
    if (!params->layout)
        params->layout = oc_plan_box_layout(plan);
    bool fits = oc_find_box_outputs(plan, params->layout, outputs);
    if (!outputs->frame)
        return oc_fail(error, OC_INVALID, "boxes need a photo as the input");
    if (!params->layout)
        return oc_fail(error, OC_INVALID, "the outputs' shapes do not tell the layout of boxes");
    if (!fits)
        return oc_fail(error, OC_INVALID, "the model's outputs do not fit: %s",
                       needed_outputs[params->layout]);
    if (params->threshold == 0)
        params->threshold = params->layout >= OC_BOXES_YOLO_V5 ? 0.25f : 0.5f;
    if (params->overlap == 0)
        params->overlap = params->layout == OC_BOXES_SSD ? INFINITY : 0.45f;
    if (params->most_objects == 0)
        params->most_objects = 300;
    return OC_OK;
}

oc_detector *oc_detector_create(const oc_plan *plan, const oc_detector_params *params,
                                oc_error *error) {
    oc_detector_params settled = params ? *params : (oc_detector_params){0};
    box_outputs outputs = {0};
    if (settle(plan, &settled, &outputs, error) != OC_OK)
        return NULL;
    int rows = outputs.boxes.rows;
    oc_detector *detector = calloc(1, sizeof *detector + rows * sizeof(oc_scored_box));
    oc_object *objects = calloc(oc_min(rows, settled.most_objects) + 1, sizeof *objects);
    if (!detector || !objects) {
        free(detector);
        free(objects);
        oc_fail(error, OC_OUT_OF_MEMORY, "out of memory");
        return NULL;
    }
    *detector = (oc_detector){outputs, settled, params && params->layout, {0, objects}, objects};
    return detector;
}

void oc_detector_destroy(oc_detector *detector) {
    if (detector)
        free(detector->objects);
    free(detector);
}

int oc_detector_class_count(const oc_detector *detector) {
    return detector->outputs.class_count;
}

// In the units that the model writes; for YOLOX, the input's pixels.
static oc_box read_box(const box_outputs *outputs, int row) {
    float numbers[4];
    for (int i = 0; i < 4; i++)
        numbers[i] = oc_table_entry(&outputs->boxes, row, i);
    oc_box box = {numbers[0], numbers[1], numbers[2], numbers[3]};
    if (outputs->layout == OC_BOXES_SSD)
        return (oc_box){numbers[1], numbers[0], numbers[3] - numbers[1], numbers[2] - numbers[0]};
    if (outputs->layout == OC_BOXES_CORNERS)
        return (oc_box){box.x, box.y, numbers[2] - box.x, numbers[3] - box.y};
    if (outputs->layout == OC_BOXES_YOLO_X) {
        grid_cell cell = oc_cell_of_row(outputs, row);
        float stride = (float)cell.stride;
        box = (oc_box){(box.x + (float)cell.x) * stride, (box.y + (float)cell.y) * stride,
                       expf(box.width) * stride, expf(box.height) * stride};
    }
    return (oc_box){box.x - box.width / 2, box.y - box.height / 2, box.width, box.height};
}

// Exporters write pixels or fractions of the input. No fraction has its centre this far outside.
static bool is_in_pixels(const box_outputs *outputs) {
    for (int row = 0; row < outputs->boxes.rows && outputs->layout != OC_BOXES_SSD; row++) {
        oc_box box = read_box(outputs, row);
        if (box.x + box.width / 2 > 4 || box.y + box.height / 2 > 4)
            return true;
    }
    return outputs->layout == OC_BOXES_YOLO_X;
}

// Offsets from anchors have the same shape as corners, but no order.
static bool has_ordered_corners(const box_outputs *outputs) {
    int reversed = 0;
    for (int row = 0; row < outputs->boxes.rows; row++) {
        oc_box box = read_box(outputs, row);
        reversed += box.width < 0 || box.height < 0;
    }
    return reversed <= outputs->boxes.rows / 100;
}

// Decoded boxes have the same shape as YOLOX's. But in pixels they are too large for offsets and
// logarithms, and as fractions they follow their cells across the grid.
static bool has_cell_offsets(const box_outputs *outputs) {
    int following = 0;
    for (int row = 0; row < outputs->boxes.rows; row++) {
        if (oc_table_entry(&outputs->boxes, row, 2) > 12)
            return false;
        grid_cell cell = oc_cell_of_row(outputs, row);
        float x = ((float)cell.x + 0.5f) * (float)cell.stride / (float)outputs->frame->width;
        float y = ((float)cell.y + 0.5f) * (float)cell.stride / (float)outputs->frame->height;
        following += fabsf(oc_table_entry(&outputs->boxes, row, 0) - x) < 0.125f &&
                     fabsf(oc_table_entry(&outputs->boxes, row, 1) - y) < 0.125f;
    }
    return following <= outputs->boxes.rows / 2;
}

static bool has_background(const box_outputs *outputs) {
    bool sums_to_one = outputs->layout == OC_BOXES_CORNERS && outputs->class_count > 1;
    for (int row = 0; row < outputs->scores.rows && sums_to_one; row++) {
        float sum = 0;
        for (int index = 0; index < outputs->class_count; index++)
            sum += oc_table_entry(&outputs->scores, row, index);
        sums_to_one = fabsf(sum - 1) < 0.1f; // 8-bit scores lose their small terms
    }
    return sums_to_one;
}

static oc_object best_class(const box_outputs *outputs, int row, int first) {
    if (outputs->layout == OC_BOXES_SSD) {
        float index = oc_table_entry(&outputs->classes, row, 0);
        bool is_used = (float)row < oc_table_entry(&outputs->count, 0, 0);
        if (!is_used || !(index >= 0 && index < 1e9f))
            return (oc_object){0};
        return (oc_object){.index = (int)index, .score = oc_table_entry(&outputs->scores, row, 0)};
    }
    oc_object best = {0};
    for (int index = first; index < outputs->class_count; index++) {
        float score = oc_table_entry(&outputs->scores, row, outputs->first_score + index);
        if (score > best.score)
            best = (oc_object){.index = index, .score = score};
    }
    if (outputs->first_score > 4)
        best.score *= oc_table_entry(&outputs->scores, row, 4);
    return best;
}

// Through the letterbox or the crop.
static oc_box place_in_photo(const oc_photo_frame *frame, oc_box box, bool is_pixels) {
    float across = frame->covered.width / (is_pixels ? (float)frame->width : 1);
    float down = frame->covered.height / (is_pixels ? (float)frame->height : 1);
    return (oc_box){frame->covered.x + box.x * across, frame->covered.y + box.y * down,
                    box.width * across, box.height * down};
}

static oc_box clipped(const oc_photo_params *photo, oc_box box) {
    float x = fmaxf(box.x, 0);
    float y = fmaxf(box.y, 0);
    return (oc_box){x, y, fminf(box.x + box.width, (float)photo->width) - x,
                    fminf(box.y + box.height, (float)photo->height) - y};
}

static int find_candidates(oc_detector *detector) {
    const box_outputs *outputs = &detector->outputs;
    bool is_pixels = is_in_pixels(outputs);
    int first_class = has_background(outputs);
    int count = 0;
    for (int row = 0; row < outputs->boxes.rows; row++) {
        oc_object object = best_class(outputs, row, first_class);
        if (!(object.score >= detector->params.threshold))
            continue;
        oc_box box = place_in_photo(outputs->frame, read_box(outputs, row), is_pixels);
        oc_box seen = clipped(outputs->photo, box);
        if (isfinite(box.x + box.y + box.width + box.height) && seen.width > 0 && seen.height > 0)
            detector->candidates[count++] = (oc_scored_box){{box.x, box.y},
                                                            {box.x + box.width, box.y + box.height},
                                                            object.score,
                                                            row,
                                                            object.index};
    }
    return count;
}

static bool is_unchanged(const box_table *table) {
    return oc_tensor_count(table->tensor) == (int64_t)table->rows * table->columns;
}

const oc_objects *oc_detector_read(oc_detector *detector, oc_error *error) {
    const box_outputs *outputs = &detector->outputs;
    const char *problem = NULL;
    if (!outputs->boxes.tensor->data)
        problem = "the plan has no results; run it first";
    else if (!is_unchanged(&outputs->boxes) || !is_unchanged(&outputs->scores))
        problem = "the number of boxes depends on the data";
    else if (!detector->is_named && outputs->layout == OC_BOXES_CORNERS &&
             !has_ordered_corners(outputs))
        problem = "the boxes are not decoded corners";
    else if (!detector->is_named && outputs->layout == OC_BOXES_YOLO_X &&
             !has_cell_offsets(outputs))
        problem = "the boxes are decoded already, so their layout is that of YOLOv5 or YOLOv8";
    if (problem) {
        oc_fail(error, OC_INVALID, "%s", problem);
        return NULL;
    }
    detector->found.count =
        oc_suppress_boxes(detector->candidates, find_candidates(detector), detector->params.overlap,
                          detector->params.most_objects);
    for (int i = 0; i < detector->found.count; i++) {
        const oc_scored_box *kept = &detector->candidates[i];
        oc_box box = {kept->low[0], kept->low[1], kept->high[0] - kept->low[0],
                      kept->high[1] - kept->low[1]};
        detector->objects[i] = (oc_object){kept->group, kept->score, clipped(outputs->photo, box)};
    }
    return &detector->found;
}

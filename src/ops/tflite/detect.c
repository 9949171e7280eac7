// TFLite_Detection_PostProcess. The device decodes the boxes; choosing among them is greedy, and is
// a step on the CPU.
#include "base/numbers.h"
#include "ops/counted/boxes.h"
#include "ops/counted/counted.h"
#include "ops/elementwise/elementwise.h"
#include "ops/movement/movement.h"
#include "ops/reduce/reduce.h"
#include "ops/tflite/tflite.h"

#include <math.h>
#include <string.h>

enum {
    MAX_DETECTIONS = 1 << 16,
    ROW = 6, // of the step's output: four sides, the class and the score. The count comes last.
};

typedef struct detect_params {
    tensor corners;            // [anchors, 4]
    tensor scores;             // [anchors, classes]
    tensor best_scores;        // [anchors]
    oc_scored_box *candidates; // room for `most` and all anchors
    int anchors;
    int classes;
    int most;
    int most_of_a_class; // 0 for the fast form, in which an anchor competes with its best class
    int rows_of_a_box;
    float lowest_score;
    float overlap_limit;
    int unused;
} detect_params;

// Puts the survivors among one column of `scores` at `boxes`, and returns their number.
static int choose(const detect_params *p, const tensor *scores, int columns, int column,
                  oc_scored_box *boxes, int most) {
    int count = 0;
    for (int anchor = 0; anchor < p->anchors; anchor++) {
        float score = oc_host_float(scores, anchor * columns + column);
        if (!(score >= p->lowest_score))
            continue;
        oc_scored_box *box = &boxes[count++];
        *box = (oc_scored_box){.score = score, .index = column * p->anchors + anchor};
        for (int axis = 0; axis < 2; axis++) {
            box->low[axis] = oc_host_float(&p->corners, 4 * anchor + axis);
            box->high[axis] = oc_host_float(&p->corners, 4 * anchor + 2 + axis);
        }
    }
    return oc_suppress_boxes(boxes, count, p->overlap_limit, most);
}

static void write_row(float *row, const oc_scored_box *box, int class_index, float score) {
    const float values[ROW] = {box->low[0],  box->low[1],        box->high[0],
                               box->high[1], (float)class_index, score};
    memcpy(row, values, sizeof values);
}

static int detect_by_class(const detect_params *p, float *rows) {
    oc_scored_box *kept = p->candidates;
    int count = 0;
    for (int class_index = 0; class_index < p->classes; class_index++) {
        int added =
            choose(p, &p->scores, p->classes, class_index, kept + count, p->most_of_a_class);
        if (added) // with no limit on the overlap, this keeps the best
            count = oc_suppress_boxes(kept, count + added, INFINITY, p->most);
    }
    for (int i = 0; i < count; i++)
        write_row(rows + i * ROW, &kept[i], kept[i].index / p->anchors, kept[i].score);
    return count;
}

// The classes of one box by falling score, and then by rising number.
static void write_classes(const detect_params *p, const oc_scored_box *box, float *rows) {
    int last = -1;
    float last_score = INFINITY;
    for (int place = 0; place < oc_min(p->rows_of_a_box, p->classes); place++) {
        int best = 0;
        float best_score = -INFINITY;
        for (int class_index = 0; class_index < p->classes; class_index++) {
            float score = oc_host_float(&p->scores, box->index * p->classes + class_index);
            bool is_left = score < last_score || (score == last_score && class_index > last);
            if (is_left && score > best_score) {
                best = class_index;
                best_score = score;
            }
        }
        write_row(rows + place * ROW, box, last = best, last_score = best_score);
    }
}

static int detect_by_anchor(const detect_params *p, float *rows) {
    int count = choose(p, &p->best_scores, 1, 0, p->candidates, p->most);
    for (int i = 0; i < count; i++)
        write_classes(p, &p->candidates[i], rows + i * p->rows_of_a_box * ROW);
    return count;
}

static void detect(const kernel_launch *launch, const void *params, int first, int count) {
    (void)first;
    (void)count;
    const detect_params *p = params;
    float *rows = launch->output.memory.address;
    memset(rows, 0, oc_layout_vectors(launch->output.layout) * 4 * sizeof *rows);
    rows[p->most * p->rows_of_a_box * ROW] =
        (float)(p->most_of_a_class ? detect_by_class(p, rows) : detect_by_anchor(p, rows));
}

static const oc_kernel oc_kernel_detect = {.name = "detect", .run_blocks = detect};

static int count_option(const oc_lowering *op, const char *name, int limit) {
    float count = oc_float_attribute(op, name, 0);
    if (!(count >= 1 && count <= (float)limit))
        OC_INVALID_MODEL(op->builder, "its %s is %g, and must be from 1 to %d", name, count, limit);
    return (int)count;
}

// Both have rows of a centre and a size, with y before x. The result has two corners instead.
static oc_view decode(const oc_lowering *op, oc_view codes, oc_view anchors) {
    oc_builder *builder = op->builder;
    const float scales[] = {
        oc_float_attribute(op, "y_scale", 1), oc_float_attribute(op, "x_scale", 1),
        oc_float_attribute(op, "h_scale", 1), oc_float_attribute(op, "w_scale", 1)};
    codes = oc_apply(builder, OP_DIVIDE, codes,
                     oc_constant(builder, OC_FLOAT32, OC_SHAPE(builder, 4), scales));
    oc_view anchor_sizes = oc_slice(anchors, 1, 2, 2, 1);
    oc_view centres = oc_apply(builder, OP_MULTIPLY, oc_slice(codes, 1, 0, 2, 1), anchor_sizes);
    centres = oc_apply(builder, OP_ADD, centres, oc_slice(anchors, 1, 0, 2, 1));
    oc_view halves = oc_apply_number(builder, OP_EXP, oc_slice(codes, 1, 2, 2, 1), 0);
    halves = oc_apply(builder, OP_MULTIPLY, halves,
                      oc_apply_number(builder, OP_MULTIPLY, anchor_sizes, 0.5));
    oc_view corners[] = {oc_apply(builder, OP_SUBTRACT, centres, halves),
                         oc_apply(builder, OP_ADD, centres, halves)};
    return oc_join(builder, corners, 2, 1);
}

// A matrix with a row for each anchor. An input may have a batch of one in front.
static oc_view rows_of(const oc_lowering *op, int index, int anchors, int least_columns) {
    oc_view input = oc_float_input(op, index);
    oc_check_rank(op, input, 2, 3);
    int columns = input.shape.size[input.shape.rank - 1];
    if (anchors == 0 || columns < least_columns || oc_count(input.shape) / columns != anchors)
        OC_INVALID_MODEL(op->builder, "its input %d is %s, for one image and %d anchors", index,
                         oc_shape_text(op->builder, input.shape), anchors);
    return oc_cast(op->builder,
                   oc_reshape(op->builder, input, OC_SHAPE(op->builder, anchors, columns)),
                   OC_FLOAT32);
}

static void lower_detect(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    detect_params params = {.anchors = oc_count(oc_input(op, 2).shape) / 4,
                            .classes = count_option(op, "num_classes", OC_MAX_ELEMENTS),
                            .most = count_option(op, "max_detections", MAX_DETECTIONS),
                            .lowest_score = oc_float_attribute(op, "nms_score_threshold", 0),
                            .overlap_limit = oc_float_attribute(op, "nms_iou_threshold", 1)};
    params.rows_of_a_box =
        count_option(op, "max_classes_per_detection", MAX_DETECTIONS / params.most);
    if (oc_float_attribute(op, "use_regular_nms", 0) != 0)
        params.most_of_a_class = count_option(op, "detections_per_class", OC_MAX_ELEMENTS);
    // Key points may follow the box, and a background class may come first.
    oc_view codes = oc_slice(rows_of(op, 0, params.anchors, 4), 1, 0, 4, 1);
    oc_view scores = rows_of(op, 1, params.anchors, params.classes);
    if (scores.shape.size[1] - params.classes > 1)
        OC_INVALID_MODEL(builder, "it has %d scores an anchor for %d classes", scores.shape.size[1],
                         params.classes);
    scores = oc_slice(scores, 1, scores.shape.size[1] - params.classes, params.classes, 1);
    oc_view corners = decode(op, codes, rows_of(op, 2, params.anchors, 4));
    oc_view best = params.most_of_a_class ? scores : oc_reduce(builder, OP_MAXIMUM, scores, 2);
    params.candidates = OC_NEW(builder->scope, oc_scored_box, params.anchors + params.most);

    int count = params.most * params.rows_of_a_box;
    oc_step step = OC_STEP(detect, params, oc_plain_floats(builder, corners),
                           oc_plain_floats(builder, scores), oc_plain_floats(builder, best));
    oc_shape all = OC_SHAPE(builder, count * ROW + 1);
    oc_view found =
        oc_whole(oc_emit(builder, &step, OC_FLOAT32, oc_plain_layout(all.size[0])), all);
    oc_view rows = oc_reshape(builder, oc_slice(found, 0, 0, count * ROW, 1),
                              OC_SHAPE(builder, 1, count, ROW));
    oc_shape column = OC_SHAPE(builder, 1, count);
    const oc_view outputs[] = {oc_slice(rows, 2, 0, 4, 1),
                               oc_reshape(builder, oc_slice(rows, 2, 4, 1, 1), column),
                               oc_reshape(builder, oc_slice(rows, 2, 5, 1, 1), column),
                               oc_slice(found, 0, count * ROW, 1, 1)};
    memcpy(op->outputs, outputs, oc_min(op->output_count, OC_COUNT(outputs)) * sizeof *outputs);
}

const oc_operator oc_tflite_detect_operators[] = {
    {"tflite.DetectionPostProcess", lower_detect, {0}},
    {0},
};

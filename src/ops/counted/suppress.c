// NonMaxSuppression, whose greedy choice is a step on the CPU.
#include "base/numbers.h"
#include "ops/counted/boxes.h"
#include "ops/counted/counted.h"
#include "ops/elementwise/elementwise.h"

#include <math.h>
#include <string.h>

typedef struct suppress_params {
    tensor boxes;
    tensor scores;
    tensor overlap_limit;
    tensor score_limit;        // NaN for none
    oc_scored_box *candidates; // room for one class
    int batch;
    int classes;
    int box_count;
    int most; // of one class
    int is_centred;
    int unused; // fills the struct to its alignment
} suppress_params;

float oc_host_float(const tensor *source, size_t index) {
    float value;
    memcpy(&value, (const char *)source->memory.address + index * sizeof value, sizeof value);
    return value;
}

static int collect_candidates(const suppress_params *p, int image, int class_index) {
    float limit = oc_host_float(&p->score_limit, 0);
    int count = 0;
    for (int index = 0; index < p->box_count; index++) {
        float score = oc_host_float(
            &p->scores, ((size_t)image * p->classes + class_index) * p->box_count + index);
        if (isnan(score) || score <= limit)
            continue;
        oc_scored_box *box = &p->candidates[count++];
        *box = (oc_scored_box){.score = score, .index = index};
        size_t start = ((size_t)image * p->box_count + index) * 4;
        for (int axis = 0; axis < 2; axis++) {
            float first = oc_host_float(&p->boxes, start + axis);
            float second = oc_host_float(&p->boxes, start + 2 + axis);
            box->low[axis] = p->is_centred ? first - second / 2 : first;
            box->high[axis] = p->is_centred ? first + second / 2 : second;
        }
    }
    return count;
}

// Writes the count, and then rows of image, class and box.
static void suppress(const kernel_launch *launch, const void *params, int first, int count) {
    (void)first;
    (void)count;
    const suppress_params *p = params;
    int32_t *output = launch->output.memory.address;
    memset(output, 0, oc_layout_vectors(launch->output.layout) * 4 * sizeof *output);
    int32_t *row = output + 1;
    for (int image = 0; image < p->batch; image++) {
        for (int class_index = 0; class_index < p->classes; class_index++) {
            int kept = oc_suppress_boxes(p->candidates, collect_candidates(p, image, class_index),
                                         oc_host_float(&p->overlap_limit, 0), p->most);
            for (int i = 0; i < kept; i++, row += 3)
                memcpy(row, (int32_t[]){image, class_index, p->candidates[i].index},
                       3 * sizeof *row);
            output[0] += kept;
        }
    }
}

static const oc_kernel oc_kernel_suppress = {.name = "suppress", .run_blocks = suppress};

oc_storage *oc_plain_floats(oc_builder *builder, oc_view view) {
    return oc_arrange(builder, oc_cast(builder, view, OC_FLOAT32),
                      oc_plain_layout(oc_count(view.shape)));
}

static oc_view scalar_input(const oc_lowering *op, int index, oc_type type, double absent) {
    return oc_has_input(op, index) ? oc_reshape(op->builder, op->inputs[index], (oc_shape){0})
                                   : oc_filled(op->builder, type, (oc_shape){0}, absent);
}

void oc_lower_suppression(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view boxes = oc_float_input(op, 0);
    oc_view scores = oc_float_input(op, 1);
    oc_check_rank(op, scores, 3, 3);
    const int *size = scores.shape.size;
    if (!oc_same_shape(boxes.shape, OC_SHAPE(builder, size[0], size[2], 4)))
        OC_INVALID_MODEL(builder, "its boxes %s do not match its scores %s",
                         oc_shape_text(builder, boxes.shape), oc_shape_text(builder, scores.shape));
    int64_t most = oc_read_ints(builder, scalar_input(op, 2, OC_INT64, 0)).items[0];
    suppress_params params = {.candidates = OC_NEW(builder->scope, oc_scored_box, size[2]),
                              .batch = size[0],
                              .classes = size[1],
                              .box_count = size[2],
                              .most = (int)oc_clamp(most, 0, size[2]),
                              .is_centred = oc_int_attribute(op, "center_point_box", 0) != 0};
    oc_shape rows = OC_SHAPE(builder, (int64_t)size[0] * size[1] * params.most, 3);
    if (oc_count(rows) == 0) {
        op->outputs[0] = oc_filled(builder, OC_INT64, rows, 0);
        return;
    }
    oc_step step =
        OC_STEP(suppress, params, oc_plain_floats(builder, boxes), oc_plain_floats(builder, scores),
                oc_plain_floats(builder, scalar_input(op, 3, OC_FLOAT32, 0)),
                oc_plain_floats(builder, scalar_input(op, 4, OC_FLOAT32, NAN)));
    oc_shape all = OC_SHAPE(builder, 1 + oc_count(rows));
    oc_view result = oc_whole(oc_emit(builder, &step, OC_INT64, oc_plain_layout(all.size[0])), all);
    op->outputs[0] =
        oc_with_count(builder, oc_reshape(builder, oc_slice(result, 0, 1, oc_count(rows), 1), rows),
                      0, oc_slice(result, 0, 0, 1, 1));
}

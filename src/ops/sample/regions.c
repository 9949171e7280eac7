#include "base/numbers.h"
#include "ops/elementwise/elementwise.h"
#include "ops/guard.h"
#include "ops/operator.h"
#include "ops/sample/sample.kernel.h"

extern const oc_kernel oc_kernel_regions;

enum {
    MOST_BINS = 1024,
    MOST_SAMPLES = 128 * OC_MAX_TURNS,
    SAMPLES_PAST_EDGES = 6 // more than the image has pixels, along an axis
};

// A bin may cover the whole image, so a large one takes several passes.
static oc_view pool_regions(const oc_lowering *op, regions_params params, const int64_t bins[2],
                            oc_view boxes, oc_view images) {
    oc_builder *builder = op->builder;
    oc_view input = oc_float_input(op, 0);
    oc_check_rank(op, input, 4, 4);
    oc_shape shape = OC_SHAPE(builder, boxes.shape.size[0], input.shape.size[1], bins[0], bins[1]);
    if (oc_max(bins[0], bins[1]) > MOST_BINS)
        OC_NOT_SUPPORTED(builder, "a region has at most %d bins along an axis", MOST_BINS);
    for (int axis = 0; axis < 2; axis++) {
        params.size[axis] = input.shape.size[2 + axis];
        params.bins[axis] = (int)bins[axis];
        params.most_samples[axis] =
            params.samples > 0 ? params.samples : params.size[axis] + SAMPLES_PAST_EDGES;
    }
    int64_t samples = (int64_t)params.most_samples[0] * params.most_samples[1];
    if (samples > MOST_SAMPLES)
        OC_NOT_SUPPORTED(builder, "one bin could take %lld samples, and the limit is %d",
                         (long long)samples, MOST_SAMPLES);
    if (oc_count(shape) == 0)
        return oc_filled(builder, oc_type_of(input), shape, 0);
    params.scale = oc_float_attribute(op, "spatial_scale", 1);
    images = oc_cast(builder, images, OC_INT32);
    oc_guard_range(builder, images, 0, input.shape.size[0] - 1, "a region's image");
    params.boxes_map = oc_index_map(boxes);
    params.images_map = oc_index_map(images);
    oc_storage *arranged = oc_arrange(builder, input, oc_layout_at(input.shape, 1));
    int join = params.mode == REGION_AVERAGE ? OP_ADD : OP_MAXIMUM;
    oc_view total = {0};
    for (; params.first_sample < samples; params.first_sample += OC_MAX_TURNS) {
        params.sample_count = (int)oc_min(samples - params.first_sample, OC_MAX_TURNS);
        oc_step step =
            OC_STEP(regions, params, arranged, oc_keep_wide(boxes).storage, images.storage);
        step.traits.turns = params.sample_count;
        oc_view part = oc_whole(oc_emit(builder, &step, OC_FLOAT32, oc_layout_at(shape, 1)), shape);
        total =
            total.storage ? oc_apply(builder, join, oc_keep_wide(part), oc_keep_wide(total)) : part;
    }
    return oc_cast(builder, total, oc_type_of(input));
}

static oc_view read_boxes(const oc_lowering *op, int columns) {
    oc_view boxes = oc_float_input(op, 1);
    if (boxes.shape.rank != 2 || boxes.shape.size[1] != columns)
        OC_INVALID_MODEL(op->builder, "its regions have the shape %s instead of [count, %d]",
                         oc_shape_text(op->builder, boxes.shape), columns);
    return boxes;
}

static void lower_roi_align(const oc_lowering *op) {
    static const char *const modes[] = {"avg", "max", NULL};
    static const char *const mappings[] = {"half_pixel", "output_half_pixel", NULL};
    oc_view boxes = read_boxes(op, 4);
    regions_params params = {
        .mode = oc_choice_attribute(op, "mode", modes),
        .samples = (int)oc_clamp(oc_int_attribute(op, "sampling_ratio", 0), 0, INT32_MAX),
        .half_pixel = op->node->version >= 16 &&
                      oc_choice_attribute(op, "coordinate_transformation_mode", mappings) == 0};
    int64_t bins[] = {oc_int_attribute(op, "output_height", 1),
                      oc_int_attribute(op, "output_width", 1)};
    op->outputs[0] = pool_regions(op, params, bins, boxes,
                                  oc_along_axis(op->builder, oc_input(op, 2), boxes.shape, 0));
}

static void lower_max_roi_pool(const oc_lowering *op) {
    oc_view rows = read_boxes(op, 5);
    oc_ints bins = oc_ints_of(op, "pooled_shape", -1);
    if (bins.count != 2)
        OC_INVALID_MODEL(op->builder, "its pooled_shape has %d values instead of 2", bins.count);
    op->outputs[0] = pool_regions(op, (regions_params){.mode = REGION_LARGEST_PIXEL}, bins.items,
                                  oc_slice(rows, 1, 1, 4, 1), oc_slice(rows, 1, 0, 1, 1));
}

const oc_operator oc_region_operators[] = {
    {"MaxRoiPool", lower_max_roi_pool, {0}},
    {"RoiAlign", lower_roi_align, {0}},
    {0},
};

// Speeded-Up Robust Features, after Bay, Ess, Tuytelaars and Van Gool (2008). SURF is patented in
// some countries; OCELLUS_SURF=OFF leaves this folder out of the build.
#include "base/numbers.h"
#include "ops/elementwise/elementwise.h"
#include "ops/features/features.h"
#include "ops/features/surf/surf.kernel.h"
#include "ops/filter/integral.h"
#include "ops/reduce/reduce.h"

#include <math.h>

extern const oc_kernel oc_kernel_surf_describe;
extern const oc_kernel oc_kernel_surf_direction;
extern const oc_kernel oc_kernel_surf_hessian;
extern const oc_kernel oc_kernel_surf_keypoints;
extern const oc_kernel oc_kernel_surf_marks;
extern const oc_kernel oc_kernel_surf_points;
extern const oc_kernel oc_kernel_surf_slopes;

enum {
    PIXELS_A_KEYPOINT = 128, // for the usual capacity
    LEAST_CAPACITY = 256,
    CIRCLE_RADIUS = 6, // in scales
};

// A node's parameters, without the padding of oc_surf_params.
typedef struct surf_node {
    float threshold;
    int capacity;
    int is_upright;
    int is_extended;
} surf_node;

typedef struct surf_job {
    oc_builder *builder;
    surf_params params;
    oc_storage *sums;
    oc_storage *points;
    int capacity;
} surf_job;

// An octave is left out if no sample of it could be a maximum.
static surf_grid lay_out_samples(int width, int height) {
    surf_grid grid = {.width = width, .height = height};
    for (int octave = 0; octave < SURF_OCTAVES; octave++) {
        grid.first[octave] = grid.samples;
        if (oc_min(width, height) > 3 * lobe_of(octave, 2) + (2 << octave) - 1)
            grid.samples += (((width - 1) >> octave) + 1) * (((height - 1) >> octave) + 1);
    }
    return grid;
}

// Each sum is divided by the area of its lobes, which makes it a difference of mean grey levels:
// that is OpenCV's unit. 0.9 is the paper's weight for Dxy.
static oc_storage *find_responses(const surf_job *job) {
    surf_hessian_params params = {.grid = job->params.grid};
    for (int filter = 0; filter < 4 * SURF_OCTAVES; filter++) {
        int lobe = lobe_of(filter / 4, filter % 4);
        params.second_scale[filter] = (float)SURF_LEVEL / (float)(lobe * (2 * lobe - 1));
        params.mixed_scale[filter] = 0.9f * SURF_LEVEL / (float)(lobe * lobe);
    }
    oc_step step = OC_STEP(surf_hessian, params, job->sums);
    step.traits.turns = 128;
    return oc_emit(job->builder, &step, OC_INT32, (tensor_layout){1, 4, params.grid.samples});
}

// The last input may be null.
static oc_storage *emit(surf_job *job, const oc_kernel *kernel, oc_storage *const inputs[3],
                        int turns, oc_type type, tensor_layout layout) {
    oc_step step = oc_new_step(kernel, &job->params, sizeof job->params, inputs,
                               1 + (inputs[1] != NULL) + (inputs[2] != NULL));
    step.traits.turns = turns;
    return oc_keep_wide((oc_view){.storage = oc_emit(job->builder, &step, type, layout)}).storage;
}

static oc_storage *find_directions(surf_job *job) {
    int4 samples[2 * SURF_SAMPLE_PAIRS] = {0};
    int count = 0;
    for (int y = -CIRCLE_RADIUS; y <= CIRCLE_RADIUS; y++)
        for (int x = -CIRCLE_RADIUS; x <= CIRCLE_RADIUS; x++)
            if (x * x + y * y <= CIRCLE_RADIUS * CIRCLE_RADIUS)
                samples[count++] = (int4){x, y, (int)rint(256 * exp((x * x + y * y) / -8.0)), 0};
    int bounds[4][SURF_SECTORS]; // the cosine and sine of each window's start, and of its end
    for (int sector = 0; sector < SURF_SECTORS; sector++) {
        for (int lane = 0; lane < 4; lane++) {
            double angle = 2 * M_PI * sector / SURF_SECTORS + (lane < 2 ? 0 : M_PI / 3);
            bounds[lane][sector] = (int)rint(SURF_UNIT * (lane % 2 ? sin(angle) : cos(angle)));
        }
    }
    oc_storage *circle = oc_word_table(job->builder, samples, 4 * (int64_t)OC_COUNT(samples));
    oc_storage *windows = oc_word_table(job->builder, bounds, (int64_t)4 * SURF_SECTORS);
    oc_storage *slopes =
        emit(job, &oc_kernel_surf_slopes, (oc_storage *[3]){job->points, job->sums, circle}, 64,
             OC_INT32, (tensor_layout){1, 4 * SURF_SAMPLE_PAIRS, job->capacity});
    return emit(job, &oc_kernel_surf_direction, (oc_storage *[3]){job->points, slopes, windows},
                SURF_SECTORS * SURF_SAMPLE_PAIRS, OC_INT32, (tensor_layout){1, 2, job->capacity});
}

static oc_view describe(surf_job *job, oc_storage *directions, int length) {
    oc_builder *builder = job->builder;
    oc_view sums = oc_whole(emit(job, &oc_kernel_surf_describe,
                                 (oc_storage *[3]){job->points, job->sums, directions}, 25 * 32,
                                 OC_FLOAT32, (tensor_layout){job->capacity, length, 1}),
                            OC_SHAPE(builder, job->capacity, length));
    oc_view squares = oc_reduce_terms(builder, OP_ADD, sums, 2, (oc_terms){.kind = TERM_SQUARE});
    oc_view norms =
        oc_apply_number(builder, OP_SQRT, oc_apply_number(builder, OP_MAXIMUM, squares, 1e-20), 0);
    return oc_apply(builder, OP_DIVIDE, sums, oc_keep_wide(norms));
}

static oc_storage *mask_of(const oc_lowering *op) {
    if (!oc_has_input(op, 1))
        return NULL;
    const oc_image *image = oc_input_image(op, 0);
    const oc_image *mask = oc_input_image(op, 1);
    if (!mask || mask->format != OC_PIXELS_GREY || mask->depth != OC_DEPTH_8 ||
        mask->width != image->width || mask->height != image->height)
        OC_INVALID_MODEL(op->builder, "the mask must be 8-bit grey, and %dx%d as the image is",
                         image->width, image->height);
    return oc_rows(op->builder, op->inputs[1]);
}

static void lower_surf(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    const surf_node *own = oc_params_of(op);
    oc_view image = oc_input(op, 0);
    oc_storage *mask = mask_of(op);
    double threshold = (double)own->threshold * SURF_LEVEL * SURF_LEVEL;
    surf_job job = {.builder = builder,
                    .params = {.grid = lay_out_samples(image.shape.size[1], image.shape.size[0]),
                               .threshold = (int)fmin(threshold, INT32_MAX),
                               .has_mask = mask != NULL,
                               .is_upright = own->is_upright,
                               .is_extended = own->is_extended},
                    .capacity = own->capacity};
    int length = 64 << own->is_extended;
    if (job.params.grid.samples == 0) {
        op->outputs[0] =
            oc_filled(builder, OC_FLOAT32, OC_SHAPE(builder, 0, OC_KEYPOINT_FIELDS), 0);
        op->outputs[1] = oc_filled(builder, OC_INT32, OC_SHAPE(builder, 1), 0);
        op->outputs[2] = oc_filled(builder, OC_FLOAT32, OC_SHAPE(builder, 0, length), 0);
        return;
    }
    job.sums = oc_plain(builder, oc_wrapping_integral(builder, image, OC_SUM_OF_VALUES));
    job.params.grid.stride = image.shape.size[1] + 1;

    oc_storage *responses = find_responses(&job);
    oc_storage *marks = emit(&job, &oc_kernel_surf_marks, (oc_storage *[3]){responses, mask}, 16,
                             OC_UINT8, (tensor_layout){1, 1, job.params.grid.samples});
    oc_marked list = oc_list_marks(builder, marks, job.capacity);
    job.points = emit(&job, &oc_kernel_surf_points, (oc_storage *[3]){responses, list.positions},
                      64, OC_INT32, (tensor_layout){1, 4, job.capacity});
    oc_storage *directions = job.params.is_upright ? NULL : find_directions(&job);

    oc_shape shape = OC_SHAPE(builder, job.capacity, OC_KEYPOINT_FIELDS);
    oc_storage *rows =
        emit(&job, &oc_kernel_surf_keypoints, (oc_storage *[3]){job.points, directions}, 8,
             OC_FLOAT32, oc_plain_layout(oc_count(shape)));
    op->outputs[0] = oc_with_count(builder, oc_whole(rows, shape), 0, list.count);
    op->outputs[1] = list.total;
    op->outputs[2] = oc_with_count(builder, describe(&job, directions, length), 0, list.count);
}

static void describe_surf(oc_composing *node) {
    surf_node *own = node->params;
    own->threshold = own->threshold == 0 ? 100 : own->threshold;
    if (!(own->threshold > 0))
        oc_throw(node->scope, OC_INVALID, "the threshold is %g, and must be above 0",
                 own->threshold);
    int usual = node->source.width * node->source.height / PIXELS_A_KEYPOINT;
    oc_describe_finder(node, &own->capacity, (int)oc_max(usual, LEAST_CAPACITY), OC_SURF_OUTPUTS);
}

void oc_then_surf(oc_stage image, oc_stage mask, const oc_surf_params *params,
                  oc_stage outputs[OC_SURF_OUTPUTS]) {
    static const oc_vision_operator surf = {
        {"ocellus.SURF", lower_surf, {0}}, sizeof(surf_node), describe_surf, OC_TAKES_GREY};
    oc_surf_params given = params ? *params : (oc_surf_params){0};
    surf_node own = {given.threshold, given.capacity, given.upright, given.extended};
    oc_list_outputs(oc_then_with((oc_stage[]){image, mask}, 2, &surf, &own), outputs,
                    OC_SURF_OUTPUTS);
}

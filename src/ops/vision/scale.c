// Resize, letterbox, crop, flip and rotate.
#include "base/numbers.h"
#include "kernel/operation_codes.kernel.h"
#include "ops/vision/colour.h"
#include "ops/vision/taps.h"

#include <math.h>

extern const oc_kernel oc_kernel_scale;

// With four pixels in a vector, and a tap more at each end, a step stays within OC_MAX_TURNS.
enum {
    MOST_SHRINKAGE = 30
};

// An image on its way through the passes. Between them, 8 bits have FRACTION_BITS more.
typedef struct scaling {
    oc_builder *builder;
    oc_view pixels;
    oc_image image;
    oc_type final_type;
    const float *fill;
    bool transposes;
    oc_storage *table; // if it is a setting
} scaling;

static void choose_arithmetic(const scaling *job, bool is_last, scale_params *params) {
    int sum_bits = WEIGHT_BITS + FRACTION_BITS;
    if (params->method == SCALE_FIXED) {
        params->column_shift =
            WEIGHT_BITS - (oc_type_of(job->pixels) == OC_UINT8 ? FRACTION_BITS : 0);
        params->half = 1 << ((is_last ? sum_bits : WEIGHT_BITS) - 1);
    }
    for (int i = 0; params->fills && i < 4; i++) {
        double level = oc_level_of(job->final_type, job->fill[i]);
        params->fill[i] =
            params->method == SCALE_FIXED
                ? (uint32_t)level << sum_bits
                : oc_bits_of(params->method == SCALE_PICKS ? job->final_type : OC_FLOAT32, level);
    }
}

static void emit_pass(scaling *job, oc_taps columns, oc_taps rows, bool is_last) {
    oc_builder *builder = job->builder;
    job->pixels =
        oc_decode_for_sampling(builder, job->pixels, &job->image,
                               (int64_t)columns.size * columns.count * rows.size * rows.count);
    scale_params params = {.reader = oc_tap_reader(&job->image, &columns, &rows),
                           .method = !columns.weights              ? SCALE_PICKS
                                     : job->final_type == OC_UINT8 ? SCALE_FIXED
                                                                   : SCALE_FLOAT,
                           .channels = oc_pixel_channels(oc_decoded_format(job->image.format)),
                           .width = job->image.width,
                           .height = job->image.height,
                           .transposes = job->transposes,
                           .fills = is_last && job->fill};
    choose_arithmetic(job, is_last, &params);
    oc_storage *table =
        job->table ? job->table
                   : oc_table_storage(builder, oc_tap_table(builder->scope, &columns, &rows,
                                                            params.method == SCALE_FIXED));
    oc_step step = OC_STEP(scale, params, oc_rows(builder, job->pixels), table);
    oc_set_tap_traits(&step, &params.reader, (int)oc_divide_up(4, params.channels));
    step.traits.row_spacing = (int)oc_clamp(
        (int64_t)4 * oc_format_words(job->pixels.storage->format) * params.width / columns.size, 4,
        128);
    if (params.method == SCALE_FIXED) {
        oc_add_constant_stage(&step, OP_INT_MAXIMUM, 0);
        oc_add_constant_stage(&step, OP_SHIFT_RIGHT, WEIGHT_BITS + (is_last ? FRACTION_BITS : 0));
        oc_add_constant_stage(&step, OP_INT_MINIMUM, is_last ? UINT8_MAX : UINT16_MAX);
    } else if (params.method == SCALE_FLOAT && is_last) {
        oc_add_rounding(&step, job->final_type);
    }
    job->image = (oc_image){.format = oc_decoded_format(job->image.format),
                            .width = job->transposes ? rows.size : columns.size,
                            .height = job->transposes ? columns.size : rows.size,
                            .depth = params.method == SCALE_FIXED ? OC_DEPTH_16 : OC_DEPTH_FLOAT};
    job->pixels =
        oc_emit_rows(builder, &step, is_last ? job->final_type : oc_depth_type(job->image.depth),
                     OC_SHAPE(builder, job->image.height, job->image.width, params.channels));
}

static scaling begin_scaling(const oc_lowering *op) {
    const oc_image *image = oc_input_image(op, 0);
    return (scaling){.builder = op->builder,
                     .pixels = oc_input(op, 0),
                     .image = *image,
                     .final_type = oc_depth_type(image->depth)};
}

// Means of means are exact where the cells of one pass lie within those of the next.
static int next_size(int length, int size) {
    return size * (int)oc_divide_up(length, (int64_t)size * MOST_SHRINKAGE);
}

// To width x height, in the middle of the node's output.
static void resize_into(const oc_lowering *op, int width, int height, oc_interpolation filter,
                        const float *fill) {
    oc_scope *scope = op->builder->scope;
    scaling job = begin_scaling(op);
    job.fill = fill;
    bool averages = filter == OC_AREA && width <= job.image.width && height <= job.image.height;
    for (bool is_last = false; !is_last;) {
        int across = averages ? next_size(job.image.width, width) : width;
        int down = averages ? next_size(job.image.height, height) : height;
        is_last = across == width && down == height;
        oc_taps columns = oc_resizing_taps(scope, job.image.width, across, filter, averages);
        oc_taps rows = oc_resizing_taps(scope, job.image.height, down, filter, averages);
        if (is_last && fill) {
            columns = oc_centred_taps(scope, columns, oc_output_image(op)->width);
            rows = oc_centred_taps(scope, rows, oc_output_image(op)->height);
        }
        emit_pass(&job, columns, rows, is_last);
    }
    op->outputs[0] = job.pixels;
}

static void describe_resize(oc_composing *node) {
    const oc_resize_params *params = node->params;
    oc_describe_sampling(node, params->width, params->height, params->filter);
}

static void lower_resize(const oc_lowering *op) {
    const oc_resize_params *params = oc_params_of(op);
    resize_into(op, params->width, params->height, params->filter, NULL);
}

oc_stage oc_then_resize(oc_stage image, const oc_resize_params *params) {
    static const oc_vision_operator resize = {
        {"ocellus.Resize", lower_resize, {0}}, sizeof *params, describe_resize, OC_TAKES_ANY};
    return oc_then(image, &resize, params);
}

oc_rectangle oc_letterbox_place(const oc_image *image, const oc_letterbox_params *params) {
    double factor =
        fmin((double)params->width / image->width, (double)params->height / image->height);
    int width = (int)fmax(round(image->width * factor), 1);
    int height = (int)fmax(round(image->height * factor), 1);
    return (oc_rectangle){(params->width - width) / 2, (params->height - height) / 2, width,
                          height};
}

static void describe_letterbox(oc_composing *node) {
    const oc_letterbox_params *params = node->params;
    oc_describe_sampling(node, params->width, params->height, params->filter);
}

static void lower_letterbox(const oc_lowering *op) {
    const oc_letterbox_params *params = oc_params_of(op);
    oc_rectangle place = oc_letterbox_place(oc_input_image(op, 0), params);
    resize_into(op, place.width, place.height, params->filter, params->fill);
}

oc_stage oc_then_letterbox(oc_stage image, const oc_letterbox_params *params) {
    static const oc_vision_operator letterbox = {{"ocellus.Letterbox", lower_letterbox, {0}},
                                                 sizeof *params,
                                                 describe_letterbox,
                                                 OC_TAKES_ANY};
    return oc_then(image, &letterbox, params);
}

// The place is a setting, so that single calls can follow an object with one plan.
static void describe_crop(oc_composing *node) {
    oc_rectangle *part = node->params;
    const oc_image *source = &node->source;
    if (part->x < 0 || part->y < 0 || part->width < 1 || part->height < 1 ||
        part->width > source->width - part->x || part->height > source->height - part->y)
        oc_throw(node->scope, OC_INVALID, "%dx%d at x %d, y %d is not inside an image of %dx%d",
                 part->width, part->height, part->x, part->y, source->width, source->height);
    oc_describe_sampling(node, part->width, part->height, OC_NEAREST);
    oc_taps columns = oc_picking_taps(node->scope, part->width, part->x, 1);
    oc_taps rows = oc_picking_taps(node->scope, part->height, part->y, 1);
    oc_compose_setting(node, oc_tap_table(node->scope, &columns, &rows, true));
    part->x = part->y = 0;
}

static void lower_crop(const oc_lowering *op) {
    const oc_image *result = oc_output_image(op);
    scaling job = begin_scaling(op);
    job.table = oc_input(op, 1).storage;
    emit_pass(&job, (oc_taps){.size = result->width, .count = 1},
              (oc_taps){.size = result->height, .count = 1}, true);
    op->outputs[0] = job.pixels;
}

oc_stage oc_then_crop(oc_stage image, const oc_rectangle *part) {
    static const oc_vision_operator crop = {
        {"ocellus.Crop", lower_crop, {0}}, sizeof *part, describe_crop, OC_TAKES_ANY};
    return oc_then(image, &crop, part);
}

static void describe_turn(oc_composing *node) {
    const oc_turn_params *params = node->params;
    if (params->degrees % 90 != 0 || (unsigned)params->flip > OC_FLIP_BOTH)
        oc_throw(node->scope, OC_INVALID,
                 "it takes a known flip and a multiple of 90 degrees; a warp turns by any angle");
    bool transposes = params->degrees % 180 != 0;
    oc_describe_sampling(node, transposes ? node->source.height : node->source.width,
                         transposes ? node->source.width : node->source.height, OC_NEAREST);
}

static oc_taps whole_axis(oc_scope *scope, int length, bool is_reversed) {
    return oc_picking_taps(scope, length, is_reversed ? length - 1 : 0, is_reversed ? -1 : 1);
}

static void lower_turn(const oc_lowering *op) {
    const oc_turn_params *params = oc_params_of(op);
    int quarters = params->degrees / 90 & 3;
    bool reverses_x = (quarters >= 2) != ((params->flip & OC_FLIP_LEFT_RIGHT) != 0);
    bool reverses_y =
        (quarters == 1 || quarters == 2) != ((params->flip & OC_FLIP_TOP_BOTTOM) != 0);
    scaling job = begin_scaling(op);
    job.transposes = quarters % 2;
    emit_pass(&job, whole_axis(op->builder->scope, job.image.width, reverses_x),
              whole_axis(op->builder->scope, job.image.height, reverses_y), true);
    op->outputs[0] = job.pixels;
}

oc_stage oc_then_turn(oc_stage image, const oc_turn_params *params) {
    static const oc_vision_operator turn = {
        {"ocellus.Turn", lower_turn, {0}}, sizeof *params, describe_turn, OC_TAKES_ANY};
    return oc_then(image, &turn, params);
}

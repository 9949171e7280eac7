// Bytes are counted. Wider samples have too many levels for that, so a GPU sorts them, and each bin
// finds its edges among them. The CPU counts them into their bins.
#include "ops/filter/histogram.h"

#include "base/numbers.h"
#include "ops/elementwise/elementwise.h"
#include "ops/reduce/reduce.h"
#include "ops/sort/sort.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

extern const oc_kernel oc_kernel_count_bytes;
extern const oc_kernel oc_kernel_count_between;
extern const oc_kernel oc_kernel_equalise_table;
extern const oc_kernel oc_kernel_map_levels;

enum {
    LONGEST_PART = 2048,
    LONGEST_CPU_PART = 1 << 16,
    WIDE_LEVELS = 1 << 16,
    KEY_OF_INFINITY = 0x7f800000
};

oc_storage *oc_count_bytes(oc_builder *builder, oc_view image, const tiling *tiles,
                           int most_parts) {
    bool has_words = tiles->size.channels == 1 && tiles->tile_width % 4 == 0 &&
                     tiles->across * tiles->tile_width == tiles->size.width;
    count_bytes_params params = {.tiles = *tiles, .unit_pixels = has_words ? 4 : 1};
    int units = tiles->tile_width / params.unit_pixels * tiles->tile_height;
    int parts = divide_up(units, builder->has_micro_kernels ? LONGEST_CPU_PART / params.unit_pixels
                                                            : LONGEST_PART);
    int histograms = tiles->across * tiles->down * tiles->size.channels;
    params.run = divide_up(units, parts);
    oc_step step = OC_STEP(count_bytes, params, oc_rows(builder, image));
    step.traits.turns = params.run * params.unit_pixels;
    step.traits.blocks = histograms * parts;
    step.traits.block_threads = 256;
    oc_storage *counts =
        oc_emit(builder, &step, OC_INT32, (tensor_layout){histograms, BYTE_LEVELS, parts});
    while (counts->layout.inner > most_parts)
        counts =
            oc_join_runs(builder, OP_INT_ADD, counts,
                         (int)oc_min(divide_up(counts->layout.inner, most_parts), OC_MAX_TURNS));
    return counts;
}

static oc_storage *count_whole_image(oc_builder *builder, oc_view image) {
    image_size size = oc_image_size_of(image);
    return oc_count_bytes(builder, image, &(tiling){size, 1, 1, size.width, size.height}, 1);
}

typedef struct count_samples_params {
    tensor samples; // rows of `length`, with no gaps
    tensor edges;
    int length;
    int bins;
    int is_float;
    int unused;
} count_samples_params;

static double value_of_key(bool is_float, int64_t key) {
    return is_float ? copysign(from_bits((uint32_t)llabs(key)), (double)key) : (double)key;
}

// The bins are even but for rounding, so a sample's is guessed, and seldom searched for.
static void count_samples(const kernel_launch *launch, const void *params, int first, int count) {
    (void)first;
    (void)count;
    const count_samples_params p = *(const count_samples_params *)params;
    const int32_t *edges = p.edges.memory.address;
    const int32_t *sample = p.samples.memory.address;
    uint32_t *counts = launch->output.memory.address;
    memset(counts, 0, (size_t)group_count(&launch->output) * sizeof(uint4));
    double lowest = value_of_key(p.is_float, edges[0]);
    double scale = p.bins / (value_of_key(p.is_float, edges[p.bins]) - lowest);
    for (int row = 0; row < launch->output.layout.channels / p.bins; row++, counts += p.bins) {
        for (const int32_t *end = sample + p.length; sample < end; sample++) {
            int32_t key = *sample < 0 ? -(*sample & INT32_MAX) : *sample;
            if (key < edges[0] || key >= edges[p.bins])
                continue;
            double value = p.is_float ? (double)from_bits((uint32_t)*sample) : key;
            int bin = min((int)((value - lowest) * scale), p.bins - 1);
            for (int low = 0, high = p.bins; key < edges[bin] || key >= edges[bin + 1];
                 bin = (low + high) / 2)
                *(key < edges[bin] ? &high : &low) = bin;
            counts[bin]++;
        }
    }
}

static const oc_kernel oc_kernel_count_samples = {.name = "count_samples",
                                                  .run_blocks = count_samples};

// The edges are keys, as the sort makes them. `rows` may be counts of bytes instead of samples.
static oc_view count_between(oc_builder *builder, oc_view rows, bool are_counts,
                             const int32_t *edges, int bins, oc_type type) {
    int length = rows.shape.size[1];
    oc_storage *table = oc_constant(builder, OC_INT32, OC_SHAPE(builder, bins + 1), edges).storage;
    oc_shape shape = OC_SHAPE(builder, rows.shape.size[0], bins);
    if (builder->has_micro_kernels && !are_counts) {
        count_samples_params own = {
            .length = length, .bins = bins, .is_float = oc_is_float(oc_type_of(rows))};
        oc_step whole =
            OC_STEP(count_samples, own,
                    oc_arrange(builder, rows, oc_plain_layout(oc_count(rows.shape))), table);
        return oc_whole(oc_emit(builder, &whole, type, oc_plain_layout(oc_count(shape))), shape);
    }
    count_between_params params = {.bins = bins};
    while (!are_counts && length >> params.halvings)
        params.halvings++;
    oc_step step =
        OC_STEP(count_between, params,
                are_counts ? rows.storage : oc_sort(builder, rows, length, false), table);
    step.traits.turns = 8 * params.halvings + 4;
    step.traits.any_layout = true;
    return oc_whole(oc_emit(builder, &step, type, oc_plain_layout(oc_count(shape))), shape);
}

oc_view oc_count_wide_levels(oc_builder *builder, oc_view rows) {
    int32_t *edges = OC_NEW(builder->scope, int32_t, WIDE_LEVELS + 1);
    for (int level = 0; level <= WIDE_LEVELS; level++)
        edges[level] = level;
    return count_between(builder, rows, false, edges, WIDE_LEVELS, OC_INT32);
}

static oc_view channels_as_rows(oc_builder *builder, oc_view image) {
    oc_shape shape = OC_SHAPE(builder, oc_product(image.shape, 0, 2), image.shape.size[2]);
    return oc_swap_axes(oc_reshape(builder, image, shape), 0, 1);
}

oc_storage *oc_count_levels(oc_builder *builder, oc_view image) {
    if (oc_type_of(image) == OC_UINT8)
        return count_whole_image(builder, image);
    return oc_count_wide_levels(builder, channels_as_rows(builder, image)).storage;
}

oc_view oc_map_levels(oc_builder *builder, oc_view image, int rule, oc_storage *level,
                      uint32_t value) {
    map_levels_params params = {
        .rule = rule, .is_float = oc_is_float(oc_type_of(image)), .value = value};
    oc_step step = OC_STEP(map_levels, params, oc_rows(builder, image), level);
    step.traits.patch_rows = 4;
    return oc_emit_rows(builder, &step, oc_type_of(image), image.shape);
}

// ---- Histogram

static void describe_histogram(oc_composing *node) {
    static const float ends[] = {
        [OC_DEPTH_8] = BYTE_LEVELS, [OC_DEPTH_16] = WIDE_LEVELS, [OC_DEPTH_FLOAT] = 1};
    oc_histogram_params *params = node->params;
    params->bins = params->bins ? params->bins : BYTE_LEVELS;
    if (params->low == 0 && params->high == 0)
        params->high = ends[node->source.depth];
    oc_check_range(node, "number of bins", params->bins, 1, WIDE_LEVELS);
    if (!(params->low < params->high && isfinite(params->low) && isfinite(params->high)))
        oc_throw(node->scope, OC_INVALID, "its range is from %g to %g, and must be finite and rise",
                 (double)params->low, (double)params->high);
    node->gives_tensor = true;
}

// The key of the least value that lies in this bin or beyond it, by OpenCV's arithmetic.
static int32_t find_edge(const oc_histogram_params *params, bool is_float, int bin) {
    double scale = params->bins / ((double)params->high - params->low);
    double shift = -scale * params->low;
    int64_t low = is_float ? -KEY_OF_INFINITY : 0;
    int64_t high = is_float ? KEY_OF_INFINITY : WIDE_LEVELS;
    while (low < high) {
        int64_t key = low + (high - low) / 2;
        double value = value_of_key(is_float, key);
        double scaled = value * scale;
        bool reaches = value >= params->high || (value >= params->low && bin < params->bins &&
                                                 fmax(scaled + shift, 0) >= bin);
        low = reaches ? low : key + 1;
        high = reaches ? key : high;
    }
    return (int32_t)low;
}

static void lower_histogram(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    const oc_histogram_params *params = oc_params_of(op);
    oc_view image = oc_input(op, 0);
    int channels = image.shape.size[2];
    int32_t *edges = OC_NEW(builder->scope, int32_t, params->bins + 1);
    for (int bin = 0; bin <= params->bins; bin++)
        edges[bin] = find_edge(params, oc_is_float(oc_type_of(image)), bin);
    bool has_bytes = oc_type_of(image) == OC_UINT8;
    oc_view rows = has_bytes ? oc_whole(count_whole_image(builder, image),
                                        OC_SHAPE(builder, channels, BYTE_LEVELS))
                             : channels_as_rows(builder, image);
    oc_view counts = count_between(builder, rows, has_bytes, edges, params->bins, OC_UINT32);
    op->outputs[0] =
        channels > 1 ? counts : oc_whole(counts.storage, OC_SHAPE(builder, params->bins));
}

OC_FILTER(histogram, "Histogram", oc_histogram_params, lower_histogram, describe_histogram,
          OC_TAKES_PIXELS, 0)

// ---- Equalisation

static void describe_equalise(oc_composing *node) {
    oc_check_depth(node, OC_DEPTH_8);
}

static void lower_equalise(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view image = oc_input(op, 0);
    equalise_table_params params = {.pixels = oc_count(image.shape)};
    oc_step step = OC_STEP(equalise_table, params, oc_count_levels(builder, image));
    oc_storage *table = oc_emit(builder, &step, OC_UINT8, oc_plain_layout(BYTE_LEVELS));
    op->outputs[0] = oc_map_levels(builder, image, MAP_BY_TABLE, table, 0);
}

oc_stage oc_then_equalise(oc_stage image) {
    static const oc_vision_operator equalise = {
        {"ocellus.Equalise", lower_equalise, {0}}, 0, describe_equalise, OC_TAKES_GREY};
    return oc_then(image, &equalise, NULL);
}

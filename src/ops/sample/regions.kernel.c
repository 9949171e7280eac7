// Pools boxes into grids of bins. Samples outside the image are zero and mostly not visited, so the
// image bounds the work whatever the box.
#include "kernel/gather.kernel.h"
#include "ops/sample/sample.kernel.h"

// The samples of a bin along one axis: number i is at start + (i + 0.5) * spacing.
typedef struct bin_samples {
    float start;
    float spacing;
    int count;
    int first; // of those that are visited
    int visited;
} bin_samples;

// Small enough for exact integers, and never NaN.
static inline float bounded(float x) {
    return x > -1000000.0f ? min(x, 1000000.0f) : -1000000.0f;
}

static inline int round_half_away(float x) {
    int magnitude = (int)floorf(fabsf(x) + 0.5f);
    return x < 0.0f ? -magnitude : magnitude;
}

static inline void place_pixels(const regions_params *p, int axis, int bin, float from, float to,
                                bin_samples *samples) {
    int start = round_half_away(from);
    int extent = max(round_half_away(to) - start + 1, 1);
    int end = clamp(start + divide_up((bin + 1) * extent, p->bins[axis]), 0, p->size[axis]);
    samples->start = -0.5f;
    samples->spacing = 1.0f;
    samples->first = clamp(start + bin * extent / p->bins[axis], 0, p->size[axis]);
    samples->count = end - samples->first;
    samples->visited = samples->count;
}

static inline void place_samples(const regions_params *p, int axis, int bin, float from, float to,
                                 bin_samples *samples) {
    float bins = (float)p->bins[axis];
    float extent = p->half_pixel != 0 ? to - from : max(to - from, 1.0f);
    float width = extent / bins;
    // A device's quotient may be a little off, and so on the wrong side of a whole number.
    float whole = rintf(width);
    int count = p->samples > 0 ? p->samples : max((int)whole + (int)(whole * bins < extent), 0);
    samples->start = from - (p->half_pixel != 0 ? 0.5f : 0.0f) + (float)bin * width;
    samples->spacing = width / (float)max(count, 1);
    samples->count = count;
    samples->first = 0;
    int end = count;
    if (p->samples == 0 && count > 1) {
        float past = (float)p->size[axis] - samples->start;
        samples->first = clamp((int)((-1.0f - samples->start) / samples->spacing) - 1, 0, count);
        end = clamp((int)(past / samples->spacing) + 1, samples->first, count);
    }
    samples->visited = min(end - samples->first, p->most_samples[axis]);
}

static inline float4 sample_at(const regions_params *p, int image, int group, const float at[2]) {
    int low[2];
    float fraction[2];
    bool inside = true;
    unrolled_for (int axis = 0; axis < 2; axis++) {
        inside = inside && at[axis] >= -1.0f && at[axis] <= (float)p->size[axis];
        float within = min(max(at[axis], 0.0f), (float)(p->size[axis] - 1));
        low[axis] = clamp((int)within, 0, p->size[axis] - 1);
        fraction[axis] = within - (float)low[axis];
    }
    float4 total = splat(0.0f);
    unrolled_for (int corner = 0; corner < (p->mode == REGION_LARGEST_PIXEL ? 1 : 4); corner++) {
        int row = min(low[0] + corner / 2, p->size[0] - 1);
        int column = min(low[1] + corner % 2, p->size[1] - 1);
        float4 term = load4(&p->input, image, group, row * p->size[1] + column) *
                      ((corner / 2 != 0 ? fraction[0] : 1.0f - fraction[0]) *
                       (corner % 2 != 0 ? fraction[1] : 1.0f - fraction[1]));
        total = corner == 0 ? term : p->mode == REGION_AVERAGE ? total + term : max(total, term);
    }
    return inside ? total : splat(0.0f);
}

static inline uint4 gather_vector(const regions_params *p, int outer, int group, int inner) {
    int given = (int)load_bits(&p->images, map_index(&p->images_map, outer));
    int image = clamp(given, 0, p->input.layout.outer - 1);
    bin_samples axes[2];
    unrolled_for (int axis = 0; axis < 2; axis++) {
        int bin = axis == 0 ? inner / p->bins[1] : inner % p->bins[1];
        int corner = outer * 4 + 1 - axis;
        float from = bounded(load(&p->boxes, map_index(&p->boxes_map, corner)) * p->scale);
        float to = bounded(load(&p->boxes, map_index(&p->boxes_map, corner + 2)) * p->scale);
        if (p->mode == REGION_LARGEST_PIXEL)
            place_pixels(p, axis, bin, from, to, &axes[axis]);
        else
            place_samples(p, axis, bin, from, to, &axes[axis]);
    }
    int visited = axes[0].visited * axes[1].visited;
    bool has_zero = p->mode == REGION_AVERAGE || visited == 0 || axes[0].visited < axes[0].count ||
                    axes[1].visited < axes[1].count;
    float4 total = splat(has_zero ? 0.0f : from_bits(0xff800000u));
    int columns = max(axes[1].visited, 1);
    for (int turn = 0; turn < p->sample_count; turn++) {
        int number = p->first_sample + turn;
        if (number >= visited)
            break;
        float at[2];
        unrolled_for (int axis = 0; axis < 2; axis++) {
            int step = axes[axis].first + (axis == 0 ? number / columns : number % columns);
            at[axis] = axes[axis].start + ((float)step + 0.5f) * axes[axis].spacing;
        }
        float4 value = sample_at(p, image, group, at);
        total = p->mode == REGION_AVERAGE ? total + value : max(total, value);
    }
    if (p->mode == REGION_AVERAGE)
        total = total / max((float)axes[0].count * (float)axes[1].count, 1.0f);
    return to_bits4(total);
}

#include "kernel/entry_vector.kernel.h"

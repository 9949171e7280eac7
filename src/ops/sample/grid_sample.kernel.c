// Samples a tensor at coordinates that are known only in a run. Any coordinate, NaN too, gives
// positions inside the tensor.
#include "kernel/gather.kernel.h"
#include "ops/sample/sample.kernel.h"

typedef struct axis_taps {
    int position[4];
    float weight[4];
    bool counts[4];
} axis_taps;

// Keys' cubic, with a = -0.75.
static inline float tap_weight(int taps, float distance) {
    if (taps < 4)
        return 1.0f - distance;
    return distance <= 1.0f ? (1.25f * distance - 2.25f) * distance * distance + 1.0f
                            : ((3.75f - 0.75f * distance) * distance - 6.0f) * distance + 3.0f;
}

static inline void place_taps(const grid_sample_params *p, int axis, float given, axis_taps *taps) {
    int size = p->size[axis];
    int period = max(2 * (size - 1 + p->repeats_edge), 1);
    float x = (given + p->origin) * p->scale[axis] + p->shift;
    if (p->outside == OUTSIDE_REFLECTED && fabsf(x) > (float)period)
        x -= (float)period * floorf(x / (float)period);
    float far = 2.0f * (float)size + 4.0f;
    x = x > -far ? min(x, far) : -far;
    float whole = p->taps == 1 ? rintf(x) : floorf(x);
    unrolled_for (int tap = 0; tap < 4; tap++) {
        int step = tap - p->taps / 4;
        int position = (int)whole + step;
        if (p->outside == OUTSIDE_REFLECTED) {
            position = (position < 0 ? -position - p->repeats_edge : position) % period;
            position = position < size ? position : period - p->repeats_edge - position;
        }
        taps->position[tap] = clamp(position, 0, size - 1);
        taps->counts[tap] = p->outside != OUTSIDE_ZEROS || taps->position[tap] == position;
        taps->weight[tap] = tap_weight(p->taps, fabsf(x - whole - (float)step));
    }
}

static inline uint4 gather_vector(const grid_sample_params *p, int outer, int group, int inner) {
    int coordinates = map_index(&p->map, outer * p->positions + inner);
    int unused = 3 - p->axes;
    int count = 1;
    axis_taps taps[3];
    unrolled_for (int axis = unused; axis < 3; axis++) {
        float given = load(&p->grid, coordinates + (axis - unused) * p->axis_stride);
        place_taps(p, axis, given, &taps[axis]);
        count *= p->taps;
    }
    uint4 total = splat_bits(0u);
    unrolled_for (int corner = 0; corner < count; corner++) {
        int rest = corner;
        int position = 0;
        float weight = 1.0f;
        bool counts = true;
        unrolled_for (int axis = unused; axis < 3; axis++) {
            position = position * p->size[axis] + taps[axis].position[rest % p->taps];
            weight *= taps[axis].weight[rest % p->taps];
            counts = counts && taps[axis].counts[rest % p->taps];
            rest /= p->taps;
        }
        uint4 loaded = load_bits4(&p->input, outer, group, position);
        uint4 value = counts ? loaded : splat_bits(0u);
        total = p->taps == 1 ? value : to_bits4(from_bits4(total) + from_bits4(value) * weight);
    }
    return total;
}

#include "kernel/entry_vector.kernel.h"

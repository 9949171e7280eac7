// Copies a view into any layout. Lookups add to where each element comes from. An index out of
// range is clamped, so that no input can make the kernel read outside its tensor.
#include "kernel/gather.kernel.h"
#include "ops/movement/movement.kernel.h"

// The vector that holds the source of an element, and its lane.
static inline uint4 load_source(const remap_params *p, int index, int *lane) {
    int source = map_index(&p->map, index);
    bool is_filled = false;
    unrolled_for (int k = 0; k < p->lookup_count; k++) {
        const remap_lookup *lookup = &p->lookups[k];
        int given = (int)load_bits(&p->indices, map_index(&lookup->map, index));
        if (lookup->length > 0)
            source += wrap_index(given, lookup->length) * lookup->stride;
        else if (given != NO_SOURCE)
            source += given;
        else
            is_filled = true;
    }
    uint4 lanes = load_bits_around(&p->input, is_filled ? 0 : source, lane);
    return is_filled ? splat_bits(p->fill) : lanes;
}

static inline uint4 load_lanes(const remap_params *p, const tile *t, int outer, int group,
                               int inner) {
    int channels = t->layout.channels;
    bool stay_together = keeps_vectors(&p->lanes, channels, t->layout.inner);
    uint4 lanes = splat_bits(0u);
    unrolled_for (int lane = 0; lane < (stay_together ? 1 : min(channels, 4)); lane++) {
        int channel = min(group * 4 + lane, channels - 1);
        int source_lane;
        uint4 loaded =
            load_source(p, (outer * channels + channel) * t->layout.inner + inner, &source_lane);
        if (stay_together)
            lanes = loaded;
        else
            lanes[lane] = loaded[source_lane];
    }
    return lanes;
}

static inline void gather(const remap_params *p, const tile *t, tile_values *out) {
    unrolled_for (int i = 0; i < t->pixels; i++)
        unrolled_for (int j = 0; j < t->groups; j++)
            out->at[i][j] = load_lanes(p, t, t->outer[i], t->group[j], t->inner[i]);
}

#include "kernel/entry_tile.kernel.h"

// The entry points of a kernel whose `gather` takes only its tile's slice of a sum, and that has
// also defined how two partial results join:
//     uint4 combine(const PARAMS *p, uint4 a, uint4 b)
#pragma once

#include "kernel/entry_tile.kernel.h"

// Joins the slices that lie in one subgroup, so that each has their total. Returns how many that
// is. A shuffle moves one word where shared memory moves four, so it pays only for small tiles.
static inline int join_in_subgroup(const kernel_launch *launch, const void *params, const tile *t,
                                   tile_values *values) {
    int slice_threads = launch->variant.pixel_threads * launch->variant.group_threads;
    int joined = min(launch->features.subgroup_threads / slice_threads, t->slices);
    bool are_full =
        joined > 1 && slice_threads * t->slices % launch->features.subgroup_threads == 0;
    if (!are_full || t->pixels * t->groups > 2)
        return 1;
    unrolled_for (int level = 0; level < 7; level++) {
        unrolled_for (int i = 0; i < (1 << level < joined ? t->pixels : 0); i++) {
            unrolled_for (int j = 0; j < t->groups; j++) {
                uint4 other = shuffle_bits4(values->at[i][j], slice_threads << level);
                values->at[i][j] = combine(params, values->at[i][j], other);
            }
        }
    }
    return joined;
}

// The cooperative form: the slices meet in shared memory, and then share out the tile's stores.
// No thread leaves before the barrier, which hangs some GPUs.
static inline void run_cooperative(const kernel_launch *launch, const void *params, int block,
                                   int thread) {
    const tensor *output = &launch->output;
    tile_origin origin;
    tile t;
    tile_values values;
    locate_thread(launch, block, thread, &origin);
    place_tile(launch, &origin, &t);
    gather(params, &t, &values);

    int slice_threads = launch->variant.pixel_threads * launch->variant.group_threads;
    int threads = slice_threads * t.slices;
    int vectors = t.pixels * t.groups;
    int joined = join_in_subgroup(launch, params, &t, &values);
    if (joined < t.slices) {
        unrolled_for (int vector = 0; vector < vectors; vector++)
            write_shared(vector * threads + thread,
                         values.at[vector % t.pixels][vector / t.pixels]);
        barrier();
    }

    unrolled_for (int first = 0; first < vectors; first += t.slices) {
        int vector = first + t.slice;
        int pixel = origin.pixel + vector % t.pixels * origin.pixel_step;
        int group = origin.group + vector / t.pixels;
        if (vector < vectors && pixel < pixel_count(output) && group < group_count(output)) {
            int parts = vector * threads + thread % slice_threads;
            uint4 total = joined < t.slices ? read_shared(parts)
                          : vector == 0     ? values.at[0][0]
                                            : values.at[t.pixels - 1][t.groups - 1];
            unrolled_for (int slice = joined; slice < t.slices; slice += joined)
                total = combine(params, total, read_shared(parts + slice * slice_threads));
            int outer = pixel / output->layout.inner;
            int inner = pixel % output->layout.inner;
            store_bits4(output, outer, group, inner,
                        finish_vector(launch, outer, group, inner, total));
        }
    }
}

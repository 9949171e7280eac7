// Clips each tile's histogram, shares out the excess, and equalises the result.
#include "ops/filter/block_scan.kernel.h"
#include "ops/filter/levels.kernel.h"

static inline uint level_of_byte(const clahe_table_params *p, int cell, int corner, int level) {
    uint so_far = 0u;
    uint kept = 0u;
    for (int group = 0; group < BYTE_GROUPS; group++) {
        uint4 counts = clipped_counts(p, cell, corner, group);
        kept += lane_sum(counts);
        unrolled_for (int lane = 0; lane < 4; lane++)
            so_far += 4 * group + lane <= level ? counts[lane] : 0u;
    }
    return new_level(p, (uint)level, so_far, kept);
}

static inline uint gather_element(const clahe_table_params *p, int index) {
    int level = index % p->levels;
    if (p->levels == BYTE_LEVELS)
        return level_of_byte(p, index / BYTE_LEVELS / 4, index / BYTE_LEVELS % 4, level);
    int last = index - level + p->levels - 1;
    return new_level(p, (uint)level, load_bits(&p->counts, map_index(&p->running, index)),
                     load_bits(&p->counts, map_index(&p->running, last)));
}

// For bytes: a block is a cell, a thread has four levels, and the lanes of the scan are the
// corners.
static out_of_line void run_block(const kernel_launch *launch, const void *params, int block,
                                  int thread) {
    const clahe_table_params *p = params;
    uint4 counts[4];
    uint4 own = splat_bits(0u);
    unrolled_for (int corner = 0; corner < 4; corner++) {
        counts[corner] = clipped_counts(p, block, corner, thread);
        own[corner] = lane_sum(counts[corner]);
    }
    uint4 kept;
    uint4 so_far = scan_block(0, thread, BYTE_GROUPS, own, &kept);
    unrolled_for (int lane = 0; lane < 4; lane++) {
        uint4 levels = splat_bits(0u);
        unrolled_for (int corner = 0; corner < 4; corner++) {
            so_far[corner] += counts[corner][lane];
            levels[corner] = new_level(p, (uint)(4 * thread + lane), so_far[corner], kept[corner]);
        }
        store_bits4(&launch->output, block, 0, 4 * thread + lane, levels);
    }
}

#include "kernel/entry_element.kernel.h"

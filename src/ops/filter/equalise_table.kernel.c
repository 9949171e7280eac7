// The levels that spread a histogram of bytes evenly. The darkest that occurs becomes 0.
#include "ops/filter/levels.kernel.h"

static inline uint gather_element(const equalise_table_params *p, int index) {
    uint darkest = 0u;
    uint so_far = 0u;
    for (int group = 0; group < BYTE_GROUPS; group++) {
        uint4 counts = load_bits4(&p->counts, 0, group, 0);
        unrolled_for (int lane = 0; lane < 4; lane++) {
            darkest = darkest == 0u ? counts[lane] : darkest;
            so_far += 4 * group + lane <= index ? counts[lane] : 0u;
        }
    }
    if (darkest >= p->pixels)
        return (uint)index;
    return share_of(max(so_far, darkest) - darkest, p->pixels - darkest, 255u,
                    p->pixels >= 1u << 24u);
}

#include "kernel/entry_element.kernel.h"

// Changes each sample by a threshold, or by a table of bytes.
#include "ops/filter/levels.kernel.h"

static inline uint mapped(const map_levels_params *p, uint sample) {
    if (p->rule == MAP_BY_TABLE)
        return load_sample(&p->level, 0, known_below((int)sample, BYTE_LEVELS));
    uint level = load_bits(&p->level, 0);
    bool is_above =
        p->is_float != 0 ? from_bits(sample) > from_bits(level) : (int)sample > (int)level;
    if (p->rule == MAP_TRUNCATE)
        return is_above ? (p->is_float != 0 ? level : (uint)max((int)level, 0)) : sample;
    uint given = p->rule < MAP_TRUNCATE ? p->value : sample;
    if (p->rule == MAP_BINARY || p->rule == MAP_TO_ZERO)
        return is_above ? given : 0u;
    return is_above ? 0u : given;
}

static inline uint4 gather_vector(const map_levels_params *p, int outer, int group, int inner) {
    uint4 samples = load_bits4(&p->image, outer, group, inner);
    unrolled_for (int lane = 0; lane < 4; lane++)
        samples[lane] = mapped(p, samples[lane]);
    return samples;
}

#include "kernel/entry_vector.kernel.h"

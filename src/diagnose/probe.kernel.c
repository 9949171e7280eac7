// Asks of a driver what operators' kernels avoid asking, or would show only faintly.
#include "diagnose/probe.kernel.h"
#include "kernel/gather.kernel.h"

static inline float4 experiment(const probe_params *p, float4 given, int position) {
    float size = 1.0f + fabsf(given[0]);
    if (p->experiment == PROBE_TANH)
        return (float4){tanhf(100.0f * size), tanhf(-100.0f * size), tanhf(size), tanhf(given[1])};
    if (p->experiment == PROBE_LOOP) {
        uint state = to_bits(size);
        for (int turn = 0; turn < p->loop_turns; turn++)
            state = state * 1664525u + 1013904223u;
        return splat((float)(state >> 20u));
    }
    if (p->experiment == PROBE_PRECISION) {
        int side = 300 + (int)size;
        float large = 2048.0f * floorf(size);
        int high_half = side * side / 65536;
        return (float4){(large + size) - large, (float)high_half, size * 70000.0f / 65536.0f, size};
    }
    return (float4){(float)(position % 251), (float)(position / 251 % 251), size,
                    (float)(position % 7)};
}

static inline uint4 gather_vector(const probe_params *p, int outer, int group, int inner) {
    return to_bits4(experiment(p, load4(&p->input, 0, 0, 0), outer + group + inner));
}

#include "kernel/entry_vector.kernel.h"

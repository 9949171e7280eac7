// Convolution in which each channel sees only itself. Input and output are (batch, channels,
// positions).
#include "kernel/gather.kernel.h"
#include "ops/conv/conv.kernel.h"
#include "ops/window_position.kernel.h"

static inline uint4 gather_vector(const depthwise_params *p, int outer, int group, int inner) {
    const sliding_window *window = &p->window;
    int corner[3];
    window_corner(window, inner, corner);
    float4 sum = splat(0.0f);
    for (int z = 0; z < window->size[0]; z++) {
        for (int y = 0; y < window->size[1]; y++) {
            for (int x = 0; x < window->size[2]; x++) {
                int position;
                bool inside = locate_tap(window, corner, z, y, x, &position);
                float4 value = load4(&p->input, outer, group, position);
                int tap = (z * window->size[1] + y) * window->size[2] + x;
                sum += (inside ? value : splat(0.0f)) * load4(&p->weights, 0, group, tap);
            }
        }
    }
    return to_bits4(sum);
}

#include "kernel/entry_vector.kernel.h"

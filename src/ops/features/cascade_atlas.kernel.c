// Every level of the pyramid, each resized from the whole image as by OpenCV's exact linear filter.
#include "ops/features/cascade.kernel.h"
#include "ops/vision/pixels.kernel.h"

static inline uint blend_across(const tensor *image, int y, uint tap) {
    int x = (int)(tap >> 9u);
    uint share = tap & 511u;
    return load_sample(image, y, x) * (256u - share) +
           load_sample(image, y, min(x + 1, image->layout.channels - 1)) * share;
}

static inline uint4 gather_vector(const atlas_params *p, int row, int group, int inner) {
    int columns = (int)load_bits(&p->taps, row + inner);
    uint4 pixels = splat_bits(0u);
    unrolled_for (int lane = 0; lane < 4; lane++) {
        int entry = columns + 2 * (4 * group + lane);
        uint across = load_bits(&p->taps, entry);
        uint down = load_bits(&p->taps, (int)load_bits(&p->taps, entry + 1) + row);
        int y = (int)(down >> 9u);
        uint share = down & 511u;
        pixels[lane] =
            blend_across(&p->image, y, across) * (256u - share) +
            blend_across(&p->image, min(y + 1, p->image.layout.outer - 1), across) * share;
    }
    return (pixels + 32768u) >> 16u;
}

#include "kernel/entry_vector.kernel.h"

// What the kernels of filters share. Images are in the row layout of vision/pixels.kernel.h.
#pragma once

#include "ops/vision/pixels.kernel.h"

typedef struct image_size {
    int width;
    int height;
    int channels;
} image_size;

// Mirrors a position at the first and last, which are not repeated: OpenCV's BORDER_REFLECT_101.
// It lies at most `reach` outside.
static inline int reflect(int position, int length, int reach) {
    int period = 2 * length - 2;
    int distance = max(position, -position);
    if (reach >= length)
        distance = (int)((uint)distance % (uint)max(period, 1));
    return known_below(min(distance, period - distance), length);
}

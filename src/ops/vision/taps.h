// Works out the tables of taps.kernel.h.
#pragma once

#include "ops/vision/taps.kernel.h"
#include "ops/vision/vision.h"

// What each output along one axis reads.
typedef struct oc_taps {
    int size;
    int count;       // for each output
    int *first;      // -1 for the fill value
    double *weights; // `count` for each output; null if it picks one position
} oc_taps;

// Output i picks first + i * step.
oc_taps oc_picking_taps(oc_scope *scope, int size, int first, int step);
// From `length` positions to `size`, by OpenCV's rules. Its area filter is another one unless both
// axes shrink.
oc_taps oc_resizing_taps(oc_scope *scope, int length, int size, oc_interpolation filter,
                         bool both_shrink);
// A triangle that widens with `step`, and ends at the image's edge. Output 0 begins at `origin`.
oc_taps oc_smoothing_taps(oc_scope *scope, int length, int size, double origin, double step);
int oc_smoothing_count(int length, double step);
// The same, in the middle of `size` outputs, of which the others are the fill value.
oc_taps oc_centred_taps(oc_scope *scope, oc_taps taps, int size);

// Only the sizes and counts matter to this, and whether there are weights.
tap_reader oc_tap_reader(const oc_image *image, const oc_taps *columns, const oc_taps *rows);
oc_tensor oc_tap_table(oc_scope *scope, const oc_taps *columns, const oc_taps *rows, bool is_fixed);
// Sets the traits of a step that weighs `pixels` for each vector.
void oc_set_tap_traits(oc_step *step, const tap_reader *reader, int pixels);

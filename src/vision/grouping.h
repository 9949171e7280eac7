#pragma once

#include <ocellus/features.h>

typedef struct oc_window_set {
    int64_t sums[4]; // of x, y, width and height
    int count;
    int parent;
} oc_window_set;

// Joins windows as OpenCV's groupRectangles does, cuts the results to the image and sorts them.
// Works in place, with room for `count` sets, and returns how many are left.
int oc_group_windows(oc_detection *windows, int count, oc_window_set *sets, int neighbours,
                     int width, int height);

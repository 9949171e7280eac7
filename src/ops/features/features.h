// What the operators that find things share. The first output of each is a list with a count, and
// the second begins with the total of what was found, which may be more than the list holds.
#pragma once

#include "ops/counted/counted.h"
#include "ops/vision/vision.h"

#include <ocellus/features.h>

// The second output of a cascade.
enum {
    OC_SUMMARY_TOTAL,
    OC_SUMMARY_WIDTH,
    OC_SUMMARY_HEIGHT,
    OC_SUMMARY_NEIGHBOURS,
    OC_SUMMARY_FIELDS
};

enum {
    OC_KEYPOINT_FIELDS = 5,
    OC_MAX_CAPACITY = 1 << 20
};

// ---- features.c

// Checks the image and the capacity, which gets its default, and gives the node that many outputs.
void oc_describe_finder(oc_composing *node, int *capacity, int usual, int output_count);
void oc_list_outputs(oc_stage first, oc_stage *outputs, int count);
// A constant for load_bits, or for load_bits4 by group.
oc_storage *oc_word_table(oc_builder *builder, const void *words, int64_t count);
// For load_bits.
oc_storage *oc_plain(oc_builder *builder, oc_view view);

// ---- pyramid.c

typedef struct oc_extent {
    int width;
    int height;
} oc_extent;

typedef struct oc_level {
    float scale;
    oc_extent size;
    oc_extent window; // in the image's pixels
    int step;         // between windows
    int columns;      // of windows
    int rows;
    int x; // in the atlas
    int y;
} oc_level;

typedef struct oc_pyramid {
    OC_LIST(oc_level) levels; // each has a window
    oc_view atlas;            // a grey image, if there is a level
} oc_pyramid;

oc_pyramid oc_build_pyramid(oc_builder *builder, oc_view image, oc_extent window,
                            const oc_detect_params *params);

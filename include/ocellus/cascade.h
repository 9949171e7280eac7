// A trained cascade of Haar or LBP features, as plain data. oc_cascade_load in io.h reads one from
// OpenCV's XML, and oc_image_detect in features.h runs it.
//
// Threads. Ocellus only reads a cascade, so threads may share one.
#pragma once

#include <ocellus/ocellus.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    OC_MAX_CASCADE_WINDOW = 255, // pixels on each side
    OC_MAX_CASCADE_NODES = 65536,
    OC_MAX_STAGE_NODES = 4096,
};

typedef struct oc_cascade_rectangle {
    int32_t x;
    int32_t y;
    int32_t width;
    int32_t height;
    int32_t weight; // for Haar; 0 for a rectangle that is not used
} oc_cascade_rectangle;

// One test. Side 0 is taken if a Haar feature is below the threshold, or if the bit for an LBP
// feature's code is set.
typedef struct oc_cascade_node {
    oc_cascade_rectangle rectangles[3]; // LBP has one: the first of 3x3 cells
    int32_t is_tilted;                  // by 45 degrees clockwise, around x and y
    float threshold;
    uint32_t codes[8];
    int32_t next[2]; // a later node of the stage, or the stage's end
    float score[2];  // added to the stage's sum
} oc_cascade_node;

typedef struct oc_cascade_stage {
    int32_t end;     // one past its last node
    float threshold; // the least sum that passes
} oc_cascade_stage;

typedef struct oc_cascade {
    bool is_lbp;
    int width; // of the window
    int height;
    const oc_cascade_stage *stages;
    int stage_count;
    const oc_cascade_node *nodes;
    int node_count;
} oc_cascade;

// Checks every index and rectangle. All that takes a cascade does so too.
OC_API oc_status oc_cascade_check(const oc_cascade *cascade, oc_error *error);

#ifdef __cplusplus
}
#endif

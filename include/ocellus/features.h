// Finding things in an image: objects by a cascade, and SURF keypoints. As in vision.h, each is a
// single call or a stage of a pipeline. Images have 8 bits, and colour is made grey first. Every
// device finds the same things, in the same order.
//
// SURF is patented in some countries. A build with OCELLUS_SURF=OFF has none of its code, and the
// calls for it fail with OC_UNSUPPORTED.
//
// A plan has room for a fixed number of findings, its `capacity`. Nothing is dropped in silence: a
// single call plans again with more room, and reading a plan that found too many is an error.
//
// Threads. As in vision.h. Findings are only read, so threads may share them. Reading them from a
// plan is a use of that plan.
#pragma once

#include <ocellus/cascade.h>
#include <ocellus/vision.h>

#ifdef __cplusplus
extern "C" {
#endif

// The capacity that the latest run needed. `first` is the index, among the plan's outputs, of the
// first of the stages that oc_then_detect or oc_then_surf gave; the others must follow in order.
// -1 if those are not such outputs, or the plan has not run.
OC_API int oc_plan_needed_capacity(const oc_plan *plan, int first);

// ---- Cascades, with the results of OpenCV 4's detectMultiScale

enum {
    OC_UNGROUPED = -1,
    OC_DETECT_OUTPUTS = 2,
};

typedef struct oc_detect_params {
    const oc_cascade *cascade; // copied
    double scale;              // from one size of window to the next; default: 1.1
    int neighbours; // an object needs more windows than this; default: 3. Or OC_UNGROUPED.
    int min_width;  // of a window
    int min_height;
    int max_width; // default: the image's
    int max_height;
    int capacity; // for windows, before they are grouped; default: 4096
} oc_detect_params;

typedef struct oc_detection {
    int x;
    int y;
    int width;
    int height;
    int windows; // that were grouped into it
} oc_detection;

typedef struct oc_detections {
    int count;
    const oc_detection *items; // by y, then x, then size
} oc_detections;

OC_API oc_detections *oc_image_detect(oc_device *device, const oc_image *image,
                                      const oc_detect_params *params, oc_error *error);
// Gives the windows that pass, as int32 [n, 4], and a summary for oc_plan_detections.
OC_API void oc_then_detect(oc_stage image, const oc_detect_params *params,
                           oc_stage outputs[OC_DETECT_OUTPUTS]);
// Groups the windows of the latest run.
OC_API oc_detections *oc_plan_detections(const oc_plan *plan, int first, oc_error *error);
OC_API void oc_detections_destroy(oc_detections *detections);

// ---- SURF

enum {
    OC_SURF_OUTPUTS = 3
};

typedef struct oc_surf_params {
    float threshold; // that a response must exceed, in OpenCV's units; default: 100
    int capacity;    // default: a keypoint for every 128 pixels, and at least 256
    bool upright;    // no orientation: faster, and more distinctive if the camera never rolls
    bool extended;   // 128 values in a descriptor, not 64
} oc_surf_params;

typedef struct oc_keypoint {
    float x; // the centre of the top left pixel is 0, 0
    float y;
    float size;  // of the filter, in pixels; 9 is a Gaussian's sigma of 1.2
    float angle; // in degrees from 0 up to 360, from the x axis towards the y axis
    float response;
} oc_keypoint;

typedef struct oc_keypoints {
    int count;
    const oc_keypoint *items; // the strongest first
    int length;               // of a descriptor
    const float *descriptors; // count x length; each has a norm of 1
} oc_keypoints;

// `mask` may be null. It is grey and of the image's size, and keypoints lie only where it is not 0.
OC_API oc_keypoints *oc_image_surf(oc_device *device, const oc_image *image, const oc_image *mask,
                                   const oc_surf_params *params, oc_error *error);
// Gives keypoints [n, 5] by octave and row, their total, and descriptors [n, length]. For no mask,
// pass a zeroed stage.
OC_API void oc_then_surf(oc_stage image, oc_stage mask, const oc_surf_params *params,
                         oc_stage outputs[OC_SURF_OUTPUTS]);
OC_API oc_keypoints *oc_plan_keypoints(const oc_plan *plan, int first, oc_error *error);
OC_API void oc_keypoints_destroy(oc_keypoints *keypoints);

// ---- Matching, by brute force. Descriptors are compared to the nearest 2048th.

typedef struct oc_match_params {
    // The nearest candidate must be nearer than this share of the next one's distance, so there
    // must be two. Default: 0.7.
    float ratio;
} oc_match_params;

typedef struct oc_match {
    int query;
    int candidate;
    float distance;
} oc_match;

typedef struct oc_matches {
    int count;
    const oc_match *items; // by query
} oc_matches;

OC_API oc_matches *oc_keypoints_match(oc_device *device, const oc_keypoints *queries,
                                      const oc_keypoints *candidates, const oc_match_params *params,
                                      oc_error *error);
// Takes two stages of descriptors. Gives int32 [n, 2]: for each query its match or -1, and the
// square of 2048 times the distance to the nearest candidate.
OC_API oc_stage oc_then_match(oc_stage queries, oc_stage candidates, const oc_match_params *params);
OC_API void oc_matches_destroy(oc_matches *matches);

#ifdef __cplusplus
}
#endif

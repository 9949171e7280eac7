// The objects that a detector found in a photo:
//
//     oc_detector *detector = oc_detector_create(plan, NULL, &error);
//     oc_plan_run(plan, &error);
//     const oc_objects *found = oc_detector_read(detector, &error);
//
// Errors, defaults and ownership are as in ocellus.h.
//
// Threads. A detector and its plan are used by one thread at a time.
#pragma once

#include <ocellus/ocellus.h>

#ifdef __cplusplus
extern "C" {
#endif

// How a model's outputs hold N boxes of C classes.
typedef enum oc_box_layout {
    OC_BOXES_UNKNOWN,
    // TFLite_Detection_PostProcess: corners [1, N, 4], classes and scores [1, N], and a count.
    OC_BOXES_SSD,
    // Scores [1, N, C] and decoded corners [1, N, 4]. After a softmax, class 0 is the background.
    OC_BOXES_CORNERS,
    OC_BOXES_YOLO_V5, // [1, N, 5 + C]: centre, size, objectness, scores
    OC_BOXES_YOLO_V8, // [1, 4 + C, N], or transposed: centre, size, scores
    OC_BOXES_YOLO_X,  // as v5, but offsets and logarithms in the cells of grids
} oc_box_layout;

// The layout that the shapes of the plan's outputs leave no doubt about. Unknown for any other, and
// for a plan that takes no photo.
OC_API oc_box_layout oc_plan_box_layout(const oc_plan *plan);

typedef struct oc_detector_params {
    oc_box_layout layout; // default: that of oc_plan_box_layout
    float threshold;      // the lowest score kept; default: 0.25 for YOLO, else 0.5
    // A box is dropped if its intersection over union with a better one of its class is above this.
    // Default: 0.45, and none for SSD, whose model has done that.
    float overlap;
    int most_objects; // default: 300
} oc_detector_params;

typedef struct oc_object {
    int index; // of its class
    float score;
    oc_box box; // in the photo's pixels, and inside it
} oc_object;

typedef struct oc_objects {
    int count;
    const oc_object *items; // the best first
} oc_objects;

typedef struct oc_detector oc_detector;

// Borrows the plan, which must take a photo.
OC_API oc_detector *oc_detector_create(const oc_plan *plan, const oc_detector_params *params,
                                       oc_error *error);
OC_API void oc_detector_destroy(oc_detector *detector);
// 0 where the outputs do not tell.
OC_API int oc_detector_class_count(const oc_detector *detector);

// From the plan's latest run; the result lasts until the next call. It fails if no layout was
// named, and the values are not of the one that the shapes suggest.
OC_API const oc_objects *oc_detector_read(oc_detector *detector, oc_error *error);

#ifdef __cplusplus
}
#endif

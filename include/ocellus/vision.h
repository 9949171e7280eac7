// Operators on images. Each is one call:
//
//     oc_image *small = oc_image_resize(device, &photo, &(oc_resize_params){.width = 256,
//                                                                            .height = 128},
//                                                                            &error);
//
// or a stage of a pipeline, which becomes a graph, and so one plan that runs for each frame:
//
//     oc_stage stage = oc_pipeline_begin(&frame);
//     stage = oc_then_crop(stage, &region);
//     stage = oc_then_resize(stage, &size);
//     oc_graph *graph = oc_pipeline_finish(&stage, 1, &error);
//     oc_plan *plan = oc_plan_create(device, graph, NULL, &error);
//     oc_plan_bind_image(plan, 0, &frame, &error);
//     oc_plan_run(plan, &error);
//     const oc_image *result = oc_plan_output_image(plan, 0);
//
// Results and defaults are those of OpenCV 4, and 8-bit results are the same on every device.
// Errors, defaults and ownership are as in ocellus.h.
//
// Threads. One thread at a time builds a pipeline. Any thread may make single calls, and those on
// one device take turns. Input images are only read, so threads may share them.
#pragma once

#include <ocellus/ocellus.h>

#ifdef __cplusplus
extern "C" {
#endif

// ---- Pipelines

// An image or a tensor within a pipeline. Several stages may follow one. After a mistake the later
// calls do nothing, and the one that ends the pipeline reports it.
typedef struct oc_stage {
    struct oc_pipeline *pipeline;
    const struct oc_value *value;
} oc_stage;

// The first input. Only its format, depth, size, matrix and range count.
OC_API oc_stage oc_pipeline_begin(const oc_image *input);
// One more input of the pipeline that `stage` belongs to.
OC_API oc_stage oc_pipeline_input(oc_stage stage, const oc_image *input);
// The format and size of a stage's image; null for a tensor, and after a mistake.
OC_API const oc_image *oc_stage_image(oc_stage stage);

// Each pipeline is ended by one of these two, which frees it even if it fails.
OC_API oc_graph *oc_pipeline_finish(const oc_stage *outputs, int count, oc_error *error);
// The image goes into the model's first input as a photo would; the format and size in `photo` are
// ignored. The graph has the model's other inputs after its own, and the model's outputs. It
// borrows `model` until it is destroyed. oc_plan_photo(plan, 0), and a detector's boxes, refer to
// `image`.
OC_API oc_graph *oc_pipeline_finish_in_network(oc_stage image, const oc_graph *model,
                                               const oc_photo_params *photo, oc_error *error);

// An output as an image with no gaps; null if it is none. Its `data` is as oc_plan_output's.
OC_API const oc_image *oc_plan_output_image(const oc_plan *plan, int index);

// ---- Single calls
//
// They need an open device, which keeps the plans of the latest OC_KEPT_PLANS kinds of call: one
// with the same formats, sizes and parameters compiles nothing. They return a new image or tensor.

enum {
    OC_KEPT_PLANS = 16
};

OC_API void oc_image_destroy(oc_image *image);
OC_API void oc_tensor_destroy(oc_tensor *tensor);

// ---- Colour. Every other operator first converts YUV to RGB.

typedef struct oc_convert_params {
    oc_pixel_format format;
    oc_yuv_matrix matrix; // for a YUV format; default: those of a YUV source
    oc_yuv_range range;
} oc_convert_params;

// Keeps the depth. A new alpha channel is opaque, and YUV to grey gives Y as it is.
OC_API oc_stage oc_then_convert(oc_stage image, const oc_convert_params *params);
OC_API oc_image *oc_image_convert(oc_device *device, const oc_image *image,
                                  const oc_convert_params *params, oc_error *error);

// ---- Geometry

typedef enum oc_interpolation {
    OC_LINEAR,
    OC_NEAREST,
    OC_AREA,
    OC_CUBIC,
} oc_interpolation;

typedef struct oc_resize_params {
    int width;
    int height;
    oc_interpolation filter;
} oc_resize_params;

OC_API oc_stage oc_then_resize(oc_stage image, const oc_resize_params *params);
OC_API oc_image *oc_image_resize(oc_device *device, const oc_image *image,
                                 const oc_resize_params *params, oc_error *error);

typedef struct oc_rectangle {
    int x; // of the left edge
    int y; // of the top edge
    int width;
    int height;
} oc_rectangle;

// The part must lie inside the image. Single calls that differ only in x and y share a plan.
OC_API oc_stage oc_then_crop(oc_stage image, const oc_rectangle *part);
OC_API oc_image *oc_image_crop(oc_device *device, const oc_image *image, const oc_rectangle *part,
                               oc_error *error);

typedef struct oc_letterbox_params {
    int width;
    int height;
    oc_interpolation filter;
    float fill[4]; // for each of the result's channels
} oc_letterbox_params;

// Resizes the image to fit inside that size, in the place that oc_letterbox_place gives.
OC_API oc_stage oc_then_letterbox(oc_stage image, const oc_letterbox_params *params);
OC_API oc_image *oc_image_letterbox(oc_device *device, const oc_image *image,
                                    const oc_letterbox_params *params, oc_error *error);
OC_API oc_rectangle oc_letterbox_place(const oc_image *image, const oc_letterbox_params *params);

typedef enum oc_flip {
    OC_FLIP_NONE,
    OC_FLIP_LEFT_RIGHT,
    OC_FLIP_TOP_BOTTOM,
    OC_FLIP_BOTH,
} oc_flip;

typedef struct oc_turn_params {
    oc_flip flip; // comes first
    int degrees;  // clockwise, a multiple of 90
} oc_turn_params;

OC_API oc_stage oc_then_turn(oc_stage image, const oc_turn_params *params);
OC_API oc_image *oc_image_turn(oc_device *device, const oc_image *image,
                               const oc_turn_params *params, oc_error *error);

typedef struct oc_warp_params {
    // Takes (x, y, 1) in the image to the result, with pixels' centres at whole numbers. An affine
    // warp reads two rows.
    double matrix[3][3];
    int is_inverse; // the matrix leads from the result to the image
    int width;      // default: the image's size
    int height;
    oc_interpolation filter; // area is linear here
    int repeats_edge;        // outside the image, rather than `fill`
    float fill[4];
    int reserved;
} oc_warp_params;

// No side may be longer than 32767. Single calls that differ only in the matrix share a plan.
OC_API oc_stage oc_then_warp_affine(oc_stage image, const oc_warp_params *params);
OC_API oc_image *oc_image_warp_affine(oc_device *device, const oc_image *image,
                                      const oc_warp_params *params, oc_error *error);
OC_API oc_stage oc_then_warp_perspective(oc_stage image, const oc_warp_params *params);
OC_API oc_image *oc_image_warp_perspective(oc_device *device, const oc_image *image,
                                           const oc_warp_params *params, oc_error *error);

// ---- Tensors

typedef struct oc_normalise_params {
    float mean[3]; // in the image's units and the tensor's channel order
    float std[3];  // default: 1
    oc_channel_order order;
    int has_channels_last;
} oc_normalise_params;

// (value - mean) / std as float32 [1, channels, height, width], with one channel for grey and
// otherwise three.
OC_API oc_stage oc_then_normalise(oc_stage image, const oc_normalise_params *params);
OC_API oc_tensor *oc_image_normalise(oc_device *device, const oc_image *image,
                                     const oc_normalise_params *params, oc_error *error);

#ifdef __cplusplus
}
#endif

// Frames from a V4L2 camera, single- or multi-planar. This is part of libocellus-io.
//
//     oc_camera *camera = oc_camera_open("/dev/video0", NULL, &error);
//     const oc_frame *frame;
//     while (oc_camera_read(camera, 1000, &frame, &error) == OC_OK)
//         if (frame)
//             oc_plan_bind_image(plan, 0, &frame->image, &error), oc_plan_run(plan, &error);
//
// Errors, defaults and ownership are as in ocellus.h. A camera is used by one thread at a time.
#pragma once

#include <ocellus/ocellus.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct oc_camera oc_camera;

// What is asked for is met or is an error, which says what the camera offers instead.
typedef struct oc_camera_params {
    int width; // default: the size that the camera is set to
    int height;
    double rate; // frames a second; default: the camera's
    // "YUYV", "UYVY", "NV12", "NV21", "I420", "RGB", "BGR", "grey" or "MJPEG", in either case.
    // Default: the one that it is set to, or else the first of these with that size and rate.
    const char *format;
    oc_yuv_matrix matrix; // default: what the camera states
    oc_yuv_range range;
} oc_camera_params;

typedef struct oc_camera_info {
    char name[33];
    const char *format; // as above
    // Of every frame, with no data. MJPEG is decoded to RGB, or to grey if it has no colour.
    oc_image image;
    double rate; // 0 if the camera does not say
} oc_camera_info;

typedef struct oc_frame {
    oc_image image;
    double seconds; // when it was captured, on CLOCK_MONOTONIC
    int dropped;    // frames since the one before that were not delivered
    int damaged;    // of those, the ones that were short, marked as bad or not decodable
} oc_frame;

// OC_NO_DEVICE if there is no camera there that is free to use. Capturing starts at once.
OC_API oc_camera *oc_camera_open(const char *path, const oc_camera_params *params, oc_error *error);
OC_API void oc_camera_close(oc_camera *camera);
OC_API const oc_camera_info *oc_camera_describe(const oc_camera *camera);

// Gives the newest whole frame and drops older ones. It lasts until the next call, and unless it
// was MJPEG it lies in the driver's own buffer. `frame` is null if `milliseconds` pass first, or if
// a signal is handled. OC_DEVICE_FAILED if the camera is unplugged, gives only damaged frames,
// or says that its input's signal has changed; then open it again.
OC_API oc_status oc_camera_read(oc_camera *camera, int milliseconds, const oc_frame **frame,
                                oc_error *error);

#ifdef __cplusplus
}
#endif

// What the two halves of a camera share: agreeing on a format, and taking frames.
#pragma once

#include "base/scope.h"

#include <ocellus/camera.h>
#include <ocellus/io.h>

#include <linux/videodev2.h>

enum {
    MOST_PLANES = 3,
    MOST_BUFFERS = VIDEO_MAX_FRAME
};

// Its planes are mapped one after the other, so that one oc_image can describe them.
typedef struct camera_buffer {
    uint8_t *start;
    size_t bytes;
    size_t offsets[MOST_PLANES];
    size_t lengths[MOST_PLANES];
} camera_buffer;

struct oc_camera {
    oc_scope scope;
    const char *path;
    int file;
    uint32_t type; // of its buffers
    oc_camera_info info;
    bool is_jpeg;
    int plane_count; // in separate memory
    size_t strides[MOST_PLANES];

    camera_buffer buffers[MOST_BUFFERS];
    int buffer_count;
    int lent; // the buffer that the latest frame lies in, or -1
    oc_frame frame;
    uint8_t *jpeg; // room for one
    oc_file *decoded;
    int64_t sequence; // of the latest frame; -1 before the first
    int dropped;      // since then
    int damaged;
    int64_t counted_early; // damaged ones that were newer than that frame
    bool is_starved;       // old frames were dropped, and no fresh one has been given since
    bool has_lost_signal;
    oc_error damage; // the latest
};

// An ioctl that a signal does not cut short. Returns errno, or 0.
int oc_ask_camera(const oc_camera *camera, unsigned long request, void *argument);
// Throws for such an errno, unless it is 0.
void oc_check_camera(oc_camera *camera, int problem, const char *action);

// Sets the camera's type, format and rate, and fills in `info` and the planes.
void oc_agree_on_format(oc_camera *camera, const oc_camera_params *params);

// Where a stream's frames come from: a camera, raw frames on standard input, or a folder of photos.
#pragma once

#include "options.h"

#include <ocellus/camera.h>

typedef struct frame {
    oc_frame shot;       // its `seconds` is NaN where there is no clock
    const char *file;    // of a folder's photo
    const char *problem; // why that cannot be read; it then has no image
} frame;

typedef enum frame_news {
    FRAME_READY,
    FRAME_NOT_YET,
    FRAMES_ENDED,
    FRAMES_FAILED,
} frame_news;

typedef struct frame_source frame_source;

// Whether an input's path is "-" or a folder.
bool names_frames(const char *path);
// Fails if options for a stream are given, since there is none.
void refuse_stream_options(const arguments *given);
// `path` is that of --camera, or names frames.
frame_source *open_frames(const arguments *given, const char *path);
// Waits at most about that long. The frame lasts until the next call.
frame_news next_frame(frame_source *source, int milliseconds, frame *next, oc_error *error);

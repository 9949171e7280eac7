// Runs a command on each frame of a stream, and prints a line of JSON for each.
#pragma once

#include "frames.h"
#include "output.h"

typedef struct stream_task {
    void *context;
    // Gets ready for frames of that format and size, and returns the state for the next two. What
    // it and `start` allocate lasts while such frames keep coming.
    void *(*prepare)(void *context, const oc_image *like);
    // The image lasts only for the call. The result is for `report`.
    uint64_t (*start)(void *state, const oc_image *image);
    // Waits for the results, and adds them to the line.
    void (*report)(void *state, uint64_t started, int64_t frame_number, cJSON *line);
    bool overlaps; // a frame may be started before the one before it is reported
} stream_task;

// Until the frames end, or Ctrl-C. `path` is as for open_frames.
exit_status run_stream(const arguments *given, const char *path, const stream_task *task);

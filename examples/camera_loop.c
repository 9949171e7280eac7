// A camera application's frame loop: plan once for the frame size, then bind, run and read.
//
//     ffmpeg -i /dev/video0 -s 640x480 -f rawvideo -pix_fmt rgb24 - |
//         camera_loop resnet50.onnx 640 480 [DEVICE]
//
// Frames are raw RGB on standard input. The model is a classifier with float scores, and its
// metadata says how photos are normalised.
//
// Ownership. The device, the graph, the plan and the frame buffers are ours to release. The plan
// borrows a bound frame, and owns the scores, which the next run overwrites.
//
// Threads. One thread at a time may use the plan, and it need not be the one that made it: an
// application can plan at start-up and call classify from its camera's callback. A second camera
// takes a second plan, which may share the device and the graph.
#include <ocellus/ocellus.h>

#include <stdio.h>
#include <stdlib.h>

enum {
    BUFFER_COUNT = 2,   // a camera fills one buffer while the other is read
    ROW_ALIGNMENT = 64, // and pads its rows
    MAX_SIDE = 16384,
};

// Stands in for the camera. Returns the number of bytes that arrived.
static size_t capture(uint8_t *buffer, const oc_image *frame) {
    size_t arrived = 0;
    for (int y = 0; y < frame->height; y++)
        arrived += fread(buffer + y * frame->stride, 1, (size_t)frame->width * 3, stdin);
    return arrived;
}

// All the work of a frame. Nothing is allocated or compiled, and once oc_plan_run has returned the
// frame's buffer can go back to the camera.
static bool classify(oc_plan *plan, const oc_image *frame, int number, oc_error *error) {
    if (oc_plan_bind_image(plan, 0, frame, error) != OC_OK || oc_plan_run(plan, error) != OC_OK)
        return false;
    const oc_tensor *output = oc_plan_output(plan, 0);
    const float *scores = output->data;
    int64_t best = 0;
    for (int64_t i = 1, count = oc_tensor_count(output); i < count; i++)
        if (scores[i] > scores[best])
            best = i;
    printf("frame %d: class %lld, score %g\n", number, (long long)best, scores[best]);
    fflush(stdout);
    return true;
}

// Returns what went wrong, or null at the end of the stream.
static const char *classify_frames(oc_plan *plan, int width, int height, oc_error *error) {
    const oc_tensor *output = oc_plan_output(plan, 0);
    if (!output || output->type != OC_FLOAT32 || oc_tensor_count(output) < 1)
        return "the model's first output is not float scores";

    size_t row_bytes = (size_t)width * 3;
    oc_image frame = {.format = OC_PIXELS_RGB, .width = width, .height = height};
    frame.stride = (row_bytes + ROW_ALIGNMENT - 1) / ROW_ALIGNMENT * ROW_ALIGNMENT;
    frame.bytes = frame.stride * height;
    uint8_t *buffers = calloc(BUFFER_COUNT, frame.bytes);
    const char *problem = buffers ? NULL : "out of memory";
    for (int number = 0; !problem; number++) {
        uint8_t *buffer = buffers + number % BUFFER_COUNT * frame.bytes;
        frame.data = buffer;
        size_t arrived = capture(buffer, &frame);
        if (!arrived)
            break;
        if (arrived < row_bytes * height)
            problem = "the last frame is cut short; are WIDTH and HEIGHT right?";
        else if (!classify(plan, &frame, number, error))
            problem = error->message;
    }
    free(buffers);
    return problem;
}

static int parse_side(const char *text) {
    char *end;
    long side = strtol(text, &end, 10);
    return *end || side < 1 || side > MAX_SIDE ? 0 : (int)side;
}

int main(int argc, char **argv) {
    int width = argc == 4 || argc == 5 ? parse_side(argv[2]) : 0;
    int height = width ? parse_side(argv[3]) : 0;
    if (!height) {
        fputs("usage: camera_loop MODEL WIDTH HEIGHT [DEVICE] < frames.rgb\n", stderr);
        return 2;
    }

    // Resizing and normalising are part of the plan, so they run on the device too.
    oc_photo_params camera = {.format = OC_PIXELS_RGB, .width = width, .height = height};
    oc_plan_params params = {.inputs = &(oc_input_params){.photo = &camera}, .input_count = 1};

    oc_error error = {0};
    // With no device, the plan takes the fastest.
    oc_device *device =
        argv[4] ? oc_device_open(&(oc_device_params){.name = argv[4]}, &error) : NULL;
    oc_graph *graph = device || !argv[4] ? oc_graph_load(argv[1], &error) : NULL;
    oc_plan *plan = graph ? oc_plan_create(device, graph, &params, &error) : NULL;
    const char *problem = plan ? classify_frames(plan, width, height, &error) : error.message;
    if (problem)
        fprintf(stderr, "camera_loop: %s\n", problem);

    oc_plan_destroy(plan);
    oc_graph_destroy(graph);
    oc_device_close(device);
    return problem ? 1 : 0;
}

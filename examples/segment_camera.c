// From a camera's external texture through a TFLite segmenter to a mask texture, all on the GPU and
// inside the application's own context. Ocellus copies the frame into its SSBO, or on OpenGL ES 3.0
// into a texture, so the application needs no compute shader of its own.
//
//     segment_camera selfie_segmentation.tflite PHOTO MASK.png FRAMES
//
// The model takes values from 0 to 1, and gives [1, height, width, 1].
#include "headless_camera.h"

#include <ocellus/interop.h>
#include <ocellus/io.h>
#include <ocellus/vision.h>

#include <stdio.h>
#include <stdlib.h>

// An application would draw with the mask instead. That needs no wait either: the context keeps
// its calls in order.
static oc_status save_mask(const oc_resource *mask, const char *path, oc_error *error) {
    oc_image image = {OC_PIXELS_RGBA, mask->width, mask->height,
                      .bytes = (size_t)mask->width * mask->height * 4};
    void *pixels = malloc(image.bytes);
    if (pixels)
        read_texture(mask->gl, mask->width, mask->height, pixels);
    image.data = pixels;
    oc_status status = oc_photo_save(&image, path, error);
    free(pixels);
    return status;
}

static oc_status segment(oc_plan *plan, oc_resource camera, long frames, const char *path,
                         oc_error *error) {
    const int64_t *shape = oc_plan_output(plan, 0)->shape;
    oc_resource mask = {OC_GL_TEXTURE, .width = (int)shape[2], .height = (int)shape[1]};
    mask.gl = create_texture(mask.width, mask.height, NULL);
    oc_status status = oc_plan_bind_output_resource(plan, 0, &mask, error);
    for (long frame = 0; frame < frames && status == OC_OK; frame++) {
        // On Android, SurfaceTexture.updateTexImage comes first.
        get_camera_transform(camera.transform);
        status = oc_plan_bind_input_resource(plan, 0, &camera, error);
        if (status == OC_OK)
            status = oc_plan_submit(plan, NULL, error);
    }
    return status == OC_OK ? save_mask(&mask, path, error) : status;
}

// Fills `error` if it fails.
static void run(const char *model, const oc_image *frame, long frames, const char *path,
                oc_error *error) {
    oc_resource camera = {OC_GL_EXTERNAL_TEXTURE, .gl = start_camera(frame), .width = frame->width,
                          .height = frame->height};
    oc_photo_params photo = {OC_PIXELS_RGBA, frame->width, frame->height, .std = {255, 255, 255}};
    oc_plan_params params = {.inputs = &(oc_input_params){.photo = &photo}, .input_count = 1};
    oc_device *device = oc_device_open_in_egl(NULL, error);
    oc_graph *graph = device ? oc_graph_load(model, error) : NULL;
    oc_plan *plan = graph ? oc_plan_create(device, graph, &params, error) : NULL;
    if (plan && segment(plan, camera, frames, path, error) == OC_OK)
        printf("%ld frames on %s (%s), with %d steps on the CPU\n", frames,
               oc_device_describe(device)->name, oc_device_describe(device)->driver,
               oc_plan_describe(plan)->cpu_steps);
    oc_plan_destroy(plan);
    oc_graph_destroy(graph);
    oc_device_close(device);
}

int main(int argc, char **argv) {
    char *end = NULL;
    long frames = argc == 5 ? strtol(argv[4], &end, 10) : -1;
    if (frames < 0 || *end) {
        fputs("usage: segment_camera MODEL PHOTO MASK.png FRAMES\n", stderr);
        return 2;
    }
    oc_error error = {0};
    oc_file *file = oc_file_load(argv[2], &error);
    oc_device *cpu = file ? oc_device_open(&(oc_device_params){.name = "cpu"}, &error) : NULL;
    oc_image *frame = cpu ? oc_image_convert(cpu, file->photo,
                                             &(oc_convert_params){.format = OC_PIXELS_RGBA}, &error)
                          : NULL;
    if (frame && !start_opengl_es())
        error = (oc_error){OC_NO_DEVICE, "EGL gives no OpenGL ES 3 context"};
    else if (frame)
        run(argv[1], frame, frames, argv[3], &error);
    if (error.status != OC_OK)
        fprintf(stderr, "segment_camera: %s\n", error.message);
    oc_image_destroy(frame);
    oc_device_close(cpu);
    oc_file_destroy(file);
    return error.status != OC_OK;
}

// Times a segmenter on 1080p frames: from a texture to a texture, and from and to host memory with
// one and with two frames in flight. Each way's last mask must be the cpu device's.
//
//     bench_interop selfie_segmentation.tflite PHOTO RUNS DEVICE...
#include "base/clock.h"
#include "headless_camera.h"

#include <ocellus/interop.h>
#include <ocellus/io.h>
#include <ocellus/vision.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WIDTH = 1920,
    HEIGHT = 1080,
    MOST_RUNS = 10000,
};

static oc_error error;
static int runs;
static const oc_graph *graph;
static const oc_image *frame;
static const oc_tensor *expected;

static void require(bool holds) {
    if (holds)
        return;
    fprintf(stderr, "%s\n", error.message);
    exit(1);
}

static oc_plan *plan_on(oc_device *device) {
    oc_photo_params photo = {OC_PIXELS_RGBA, WIDTH, HEIGHT, .std = {255, 255, 255}};
    oc_plan_params params = {&(oc_input_params){.photo = &photo}, 1, .strict = true};
    require(device);
    oc_plan *plan = oc_plan_create(device, graph, &params, &error);
    oc_device_close(device);
    require(plan && oc_plan_bind_image(plan, 0, frame, &error) == OC_OK);
    return plan;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// The median time for a frame, after as many frames to raise the clocks. It is taken over pairs,
// since two in flight may end unevenly. With a `camera`, each frame binds it again, as its
// transform may have changed.
static double time_frames(oc_plan *plan, const oc_resource *camera, int in_flight) {
    static double times[MOST_RUNS];
    oc_fence fence = 0;
    double ends[2] = {oc_now_in_milliseconds(), oc_now_in_milliseconds()};
    for (int i = 0; i < 2 * runs; i++) {
        require(!camera || oc_plan_bind_input_resource(plan, 0, camera, &error) == OC_OK);
        if (in_flight == 1)
            require(oc_plan_run(plan, &error) == OC_OK);
        else
            require(oc_plan_submit(plan, &fence, &error) == OC_OK &&
                    (i == 0 || oc_plan_wait(plan, fence - 1, &error) == OC_OK));
        double now = oc_now_in_milliseconds();
        times[i % runs] = (now - ends[i % 2]) / 2;
        ends[i % 2] = now;
    }
    require(in_flight == 1 || oc_plan_wait(plan, fence, &error) == OC_OK);
    qsort(times, runs, sizeof *times, compare);
    return times[runs / 2];
}

static void report(const oc_plan *plan, const char *way, int in_flight, double milliseconds,
                   double difference, double allowed) {
    const oc_device_info *device = oc_plan_describe(plan)->device;
    printf("%s (%s), %s, %d in flight: %.3f ms, largest error %.2g\n", device->name, device->gpu,
           way, in_flight, milliseconds, difference);
    fflush(stdout);
    error = (oc_error){OC_WRONG_RESULT, "that mask is wrong"};
    require(difference <= allowed);
}

static void time_textures(oc_plan *plan, const oc_resource *camera, int in_flight) {
    oc_resource mask = {OC_GL_TEXTURE, .width = (int)expected->shape[2],
                        .height = (int)expected->shape[1]};
    mask.gl = create_texture(mask.width, mask.height, NULL);
    uint8_t *rgba = calloc(oc_tensor_count(expected), 4);
    require(rgba && oc_plan_bind_output_resource(plan, 0, &mask, &error) == OC_OK);
    double milliseconds = time_frames(plan, camera, in_flight);
    read_texture(mask.gl, mask.width, mask.height, rgba);
    double difference = 0;
    for (int64_t i = 0; i < oc_tensor_count(expected); i++)
        difference = fmax(difference, fabs(rgba[4 * i] / 255. - oc_tensor_element(expected, i)));
    free(rgba);
    report(plan, camera->kind == OC_GL_TEXTURE ? "texture" : "external texture", in_flight,
           milliseconds, difference, 1 / 255.);
}

static void time_device(const char *name) {
    oc_plan *plan = plan_on(oc_device_open(&(oc_device_params){.name = name}, &error));
    for (int in_flight = 1; in_flight <= OC_FRAMES_IN_FLIGHT; in_flight++) {
        double milliseconds = time_frames(plan, NULL, in_flight);
        report(plan, "host memory", in_flight, milliseconds,
               oc_tensor_error(oc_plan_output(plan, 0), expected), 1e-3);
    }
    oc_plan_destroy(plan);
    if (strncmp(name, "gles", strlen("gles")) != 0)
        return;
    error = (oc_error){OC_NO_DEVICE, "EGL gives no OpenGL ES 3 context"};
    require(eglGetCurrentContext() || start_opengl_es());
    plan = plan_on(oc_device_open_in_egl(&(oc_device_params){.name = name}, &error));
    oc_resource cameras[] = {
        {OC_GL_TEXTURE, .gl = create_texture(WIDTH, HEIGHT, frame->data), .width = WIDTH,
         .height = HEIGHT},
        {OC_GL_EXTERNAL_TEXTURE, .gl = start_camera(frame), .width = WIDTH, .height = HEIGHT}};
    get_camera_transform(cameras[1].transform);
    for (int i = 0; i < 2; i++)
        for (int in_flight = 1; in_flight <= OC_FRAMES_IN_FLIGHT; in_flight++)
            time_textures(plan, &cameras[i], in_flight);
    oc_plan_destroy(plan);
}

int main(int argc, char **argv) {
    long asked = argc > 4 ? strtol(argv[3], NULL, 10) : 0;
    error = (oc_error){OC_INVALID, "usage: bench_interop MODEL PHOTO RUNS DEVICE..."};
    require(asked > 0 && asked <= MOST_RUNS);
    runs = (int)asked;
    oc_device *cpu = oc_device_open(&(oc_device_params){.name = "cpu"}, &error);
    oc_file *file = oc_file_load(argv[2], &error);
    require(cpu && file && (graph = oc_graph_load(argv[1], &error)));
    oc_image *rgba =
        oc_image_convert(cpu, file->photo, &(oc_convert_params){.format = OC_PIXELS_RGBA}, &error);
    require(rgba && (frame = oc_image_resize(
                         cpu, rgba, &(oc_resize_params){WIDTH, HEIGHT, OC_LINEAR}, &error)));
    oc_plan *judge = plan_on(cpu);
    require(oc_plan_run(judge, &error) == OC_OK);
    expected = oc_plan_output(judge, 0);
    for (int i = 4; i < argc; i++)
        time_device(argv[i]);
    return 0;
}

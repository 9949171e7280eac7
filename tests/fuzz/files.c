// The targets for models, photos, arrays, labels, cascades and users' kernels.
#include "fuzz/fuzz.h"

#include "base/numbers.h"
#include "graph/compose.h"
#include "support/extremes.h"

#include <ocellus/features.h>
#include <ocellus/io.h>
#include <ocellus/kernel.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_WORK = 1 << 20, // for a run; more finds nothing new
    OPEN_SIZE = 3
};

static oc_device *reference(void) {
    static oc_backend backend;
    static oc_device *device;
    return device ? device : (device = open_fenced("reference", &backend));
}

const char *as_file(oc_bytes input) {
    static char path[32];
    static int file;
    if (!*path) {
        file = memfd_create("input", 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    if (ftruncate(file, 0) != 0 || pwrite(file, input.data, input.size, 0) != (ssize_t)input.size)
        abort();
    return path;
}

// Takes the result of a call that was given `scope->error`, and throws if it is null.
static void *own(oc_scope *scope, void *made, void (*destroy)(void *made)) {
    if (!made)
        oc_throw(scope, scope->error->status, "%s", scope->error->message);
    oc_defer(scope, destroy, made);
    return made;
}

// For the sanitizer to see that all of it is there.
static void touch(oc_scope *scope, const void *data, size_t bytes) {
    oc_copy(scope, data, bytes);
}

// Ones, and now and then something awkward.
static oc_tensor make_input(oc_scope *scope, oc_tensor input) {
    input.name = NULL;
    input.rank = input.rank < 0 ? 1 : input.rank;
    for (int axis = 0; axis < input.rank; axis++)
        input.shape[axis] = input.shape[axis] < 0 ? OPEN_SIZE : input.shape[axis];
    int64_t count = oc_tensor_count(&input);
    if (count < 0 || count > MOST_WORK / 16)
        return input;
    size_t size = oc_type_size(input.type);
    char *data = oc_allocate(scope, count, size);
    size_t rarity = choose(2) ? 3 : 1000;
    for (int64_t i = 0; i < count; i++) {
        const void *one = input.type == OC_FLOAT32 ? (void *)&(float){1} : &(int64_t){1};
        memcpy(data + i * size, one, size);
        if (choose(rarity) == 0)
            make_awkward(input.type, data + i * size);
    }
    input.data = data;
    input.bytes = count * size;
    return input;
}

static void destroy_graph(void *graph) {
    oc_graph_destroy(graph);
}

static void destroy_plan(void *plan) {
    oc_plan_destroy(plan);
}

oc_plan *plan_in(oc_scope *scope, oc_device *device, const oc_graph *graph,
                 const oc_plan_params *params) {
    return own(scope, oc_plan_create(device, graph, params, scope->error), destroy_plan);
}

void fuzz_model(oc_scope *scope, oc_bytes input) {
    const oc_graph *graph =
        own(scope, oc_graph_load_memory(input.data, input.size, scope->error), destroy_graph);
    int count = oc_graph_input_count(graph);
    oc_input_params *inputs = OC_NEW(scope, oc_input_params, count);
    for (int i = 0; i < count; i++)
        inputs[i].tensor = make_input(scope, *oc_graph_input(graph, i));
    oc_plan *plan = plan_in(scope, reference(), graph,
                            &(oc_plan_params){.inputs = inputs, .input_count = count});
    int64_t work = 0;
    for (int i = 0; oc_plan_step(plan, i); i++)
        work += oc_plan_step(plan, i)->work + oc_plan_step(plan, i)->output_count;
    if (work > MOST_WORK)
        return;
    for (int i = 0; i < count; i++)
        oc_check(scope, oc_plan_bind_input(plan, i, inputs[i].tensor.data, inputs[i].tensor.bytes,
                                           scope->error));
    oc_check(scope, oc_plan_run(plan, scope->error));
    for (int i = 0; oc_plan_output(plan, i); i++)
        touch(scope, oc_plan_output(plan, i)->data, oc_plan_output(plan, i)->bytes);
}

static void destroy_file(void *file) {
    oc_file_destroy(file);
}

void fuzz_file(oc_scope *scope, oc_bytes input) {
    const char *path = as_file(input);
    oc_labels *labels = oc_labels_load(path, NULL);
    for (int i = 0; labels && i < labels->count; i++)
        touch(scope, labels->names[i], strlen(labels->names[i]));
    oc_labels_destroy(labels);

    oc_file_destroy(oc_file_load_unchanged(path, NULL));
    const oc_file *file = own(scope, oc_file_load(path, scope->error), destroy_file);
    if (file->photo && oc_image_check(file->photo, NULL) != OC_OK)
        abort();
    if (file->photo)
        touch(scope, file->photo->data, file->photo->bytes);
    else
        touch(scope, file->tensor->data,
              oc_tensor_count(file->tensor) * oc_type_size(file->tensor->type));
}

static oc_image noise(oc_scope *scope, oc_pixel_format format, int width, int height) {
    size_t bytes = (size_t)width * height * oc_pixel_channels(format);
    uint8_t *pixels = oc_allocate(scope, bytes, 1);
    for (size_t i = 0; i < bytes; i++)
        pixels[i] = (uint8_t)choose(256);
    return (oc_image){format, width, height, .data = pixels, .bytes = bytes};
}

static void destroy_cascade(void *cascade) {
    oc_cascade_destroy(cascade);
}

void fuzz_cascade(oc_scope *scope, oc_bytes input) {
    const oc_cascade *cascade =
        own(scope, oc_cascade_load(as_file(input), scope->error), destroy_cascade);
    oc_image image = noise(scope, OC_PIXELS_GREY, cascade->width + 5, cascade->height + 3);
    oc_detections_destroy(oc_image_detect(reference(), &image,
                                          &(oc_detect_params){.cascade = cascade}, scope->error));
    oc_check(scope, scope->error->status);
}

static void compose_custom(oc_graph *graph, void *input) {
    oc_compose_output(graph,
                      OC_NODE(graph, "own.Op", oc_compose_input(graph, *(oc_tensor *)input)));
    oc_compose_float(graph, "gain", 2);
}

// A text that speaks of a photo gets an image. Any other gets a tensor, and becomes a shader too.
void fuzz_kernel(oc_scope *scope, oc_bytes input) {
    oc_user_kernel kernel = {"fuzzed.kernel.c", oc_copy(scope, input.data, input.size), NULL};
    oc_kernel_params params = {.numbers = &(oc_kernel_number){"gain", 2},
                               .number_count = strstr(kernel.text, "gain;") != NULL};
    oc_image image = noise(scope, OC_PIXELS_RGB, 3, 2);
    oc_tensor values = make_input(scope, (oc_tensor){.rank = 4, .shape = {1, 2, 2, 3}});
    if (strstr(kernel.text, "photo")) {
        oc_image_destroy(
            oc_kernel_make_image(reference(), &kernel, &image, 1, &params, scope->error));
        oc_check(scope, scope->error->status);
        return;
    }
    oc_tensor_destroy(
        oc_kernel_make_tensor(reference(), &kernel, &values, 1, &params, scope->error));
    oc_check(scope, scope->error->status);

    oc_tensor described = {.name = "x", .rank = 4, .shape = {1, 2, 2, 3}};
    oc_graph *graph =
        own(scope, oc_graph_build(compose_custom, &described, scope->error), destroy_graph);
    oc_check(scope, oc_graph_define_operator(graph, "own.Op", &kernel, scope->error));
    oc_language language = OC_LANGUAGE_OPENCL_C + choose(3);
    plan_in(scope, open_stand_in(scope, language, NULL), graph,
            &(oc_plan_params){.unchecked = true});
}

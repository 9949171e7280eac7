// Classifies a photo on a board that has only EGL and OpenGL ES 3.0: no window system, no compute
// shaders, and no float render targets or blending.
//
//     classify_es30 resnet50.onnx photo.jpg
//
// The model's metadata says how photos are normalised, and may name the classes.
#include <ocellus/io.h>

#include <stdio.h>

enum {
    BEST_COUNT = 5
};

static bool ranks_before(const float *scores, int64_t a, int64_t b) {
    return scores[a] > scores[b] || (scores[a] == scores[b] && a < b);
}

static void print_best(const oc_tensor *output, const oc_labels *labels) {
    const float *scores = output->data;
    int64_t count = oc_tensor_count(output);
    for (int64_t rank = 0, previous = -1; rank < BEST_COUNT; rank++) {
        int64_t best = -1;
        for (int64_t i = 0; i < count; i++)
            if ((previous < 0 || ranks_before(scores, previous, i)) &&
                (best < 0 || ranks_before(scores, i, best)))
                best = i;
        if (best < 0)
            return;
        printf("%lld %.7g ", (long long)best, scores[best]);
        // A model's text must not reach the terminal as control characters.
        for (const char *at = labels && best < labels->count ? labels->names[best] : ""; *at; at++)
            putchar(*at >= ' ' && *at <= '~' ? *at : '?');
        putchar('\n');
        previous = best;
    }
}

// Returns what went wrong, or null.
static const char *classify(oc_device *device, const oc_graph *graph, const oc_image *photo,
                            oc_error *error) {
    oc_photo_params format = {
        .format = photo->format, .width = photo->width, .height = photo->height};
    // Strict: every layer runs in a fragment shader, or planning fails and says which cannot.
    oc_plan_params params = {
        .inputs = &(oc_input_params){.photo = &format}, .input_count = 1, .strict = true};
    oc_plan *plan = oc_plan_create(device, graph, &params, error);
    const char *problem = NULL;
    if (!plan || oc_plan_bind_image(plan, 0, photo, error) != OC_OK ||
        oc_plan_run(plan, error) != OC_OK) {
        problem = error->message;
    } else if (!oc_plan_output(plan, 0) || oc_plan_output(plan, 0)->type != OC_FLOAT32) {
        problem = "the model's first output is not float scores";
    } else {
        const char *names = oc_graph_metadata(graph, "labels");
        oc_labels *labels = names ? oc_labels_parse(names, NULL) : NULL;
        printf("%s, %s\n", oc_device_describe(device)->api, oc_device_describe(device)->gpu);
        print_best(oc_plan_output(plan, 0), labels);
        oc_labels_destroy(labels);
    }
    oc_plan_destroy(plan);
    return problem;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: classify_es30 MODEL PHOTO\n", stderr);
        return 2;
    }
    oc_error error = {0};
    oc_device *device = oc_device_open(&(oc_device_params){.name = "gles-fragment"}, &error);
    oc_graph *graph = device ? oc_graph_load(argv[1], &error) : NULL;
    oc_file *file = graph ? oc_file_load(argv[2], &error) : NULL;
    const char *problem = !file          ? error.message
                          : !file->photo ? "PHOTO is not a JPEG or a PNG"
                                         : classify(device, graph, file->photo, &error);
    if (problem)
        fprintf(stderr, "classify_es30: %s\n", problem);

    oc_file_destroy(file);
    oc_graph_destroy(graph);
    oc_device_close(device);
    return problem ? 1 : 0;
}

// Names what a photo shows, with a classifier that holds its labels and its normalisation.
#include <ocellus/io.h>

#include <ctype.h>
#include <stdio.h>

static void print_best(const oc_tensor *scores, const oc_labels *labels) {
    int best = 0;
    for (int i = 1; i < oc_tensor_count(scores); i++)
        if (oc_tensor_element(scores, i) > oc_tensor_element(scores, best))
            best = i;
    printf("%d ", best);
    // A model's names may hold a terminal's control characters.
    for (const char *c = labels && best < labels->count ? labels->names[best] : ""; *c; c++)
        putchar(iscntrl((unsigned char)*c) ? '?' : *c);
    putchar('\n');
}

static bool classify(const oc_graph *graph, const oc_image *photo, oc_error *error) {
    oc_photo_params size = {
        .format = photo->format, .width = photo->width, .height = photo->height};
    oc_plan_params params = {.inputs = &(oc_input_params){.photo = &size}, .input_count = 1};
    oc_plan *plan = oc_plan_create(NULL, graph, &params, error); // on the best device
    bool ok = plan && oc_plan_bind_image(plan, 0, photo, error) == OC_OK &&
              oc_plan_run(plan, error) == OC_OK;
    if (ok) {
        const char *names = oc_graph_metadata(graph, "labels");
        oc_labels *labels = names ? oc_labels_parse(names, NULL) : NULL;
        print_best(oc_plan_output(plan, 0), labels);
        oc_labels_destroy(labels);
    }
    oc_plan_destroy(plan);
    return ok;
}

int main(int argc, char **argv) {
    oc_error error = {.message = "usage: classify MODEL PHOTO"};
    oc_graph *graph = argc == 3 ? oc_graph_load(argv[1], &error) : NULL;
    oc_file *file = graph ? oc_file_load(argv[2], &error) : NULL;
    bool ok = file && file->photo && classify(graph, file->photo, &error);
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    oc_file_destroy(file);
    oc_graph_destroy(graph);
    return !ok;
}

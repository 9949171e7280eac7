// Matches the command line's files and shapes to a model's inputs.
#include "frames.h"
#include "model.h"
#include "photo.h"
#include "tensors.h"

#include <string.h>

static const char *list_inputs(const model *loaded) {
    enum {
        MOST_SHOWN = 20
    };
    const char *text = formatted("The model has %d input%s", loaded->input_count,
                                 loaded->input_count == 1 ? "" : "s");
    for (int i = 0; i < loaded->input_count && i < MOST_SHOWN; i++) {
        const oc_tensor *input = oc_graph_input(loaded->graph, i);
        text = formatted("%s%s \"%s\" (%s %s)", text, i ? "," : ":", printable(input->name),
                         oc_type_name(input->type), shape_text(input));
    }
    return text;
}

// Splits NAME=VALUE. Both halves may hold '=', so the longest input name that fits decides.
static model_input *find_named(model *loaded, option_id id, const char *text, const char **value) {
    model_input *found = NULL;
    *value = text;
    for (int i = 0; i < loaded->input_count; i++) {
        const char *name = loaded->inputs[i].tensor.name;
        size_t length = strlen(name);
        if (!strncmp(text, name, length) && text[length] == '=' && text + length >= *value) {
            found = &loaded->inputs[i];
            *value = text + length + 1;
        }
    }
    if (!found && loaded->input_count == 1 && !strchr(text, '='))
        return &loaded->inputs[0];
    if (!found)
        fail(EXIT_BAD_INPUT, "--%s %s does not begin with an input's name and '='\n%s",
             id == OPTION_INPUT ? "input" : "shape", printable(text), list_inputs(loaded));
    return found;
}

static void assign_paths(model *loaded) {
    const text_list *named = &loaded->given->values[OPTION_INPUT];
    for (int i = 0; i < named->count; i++) {
        const char *path;
        model_input *input = find_named(loaded, OPTION_INPUT, named->items[i], &path);
        if (input->path)
            fail(EXIT_BAD_INPUT, "input \"%s\" is given twice", printable(input->tensor.name));
        input->path = path;
    }
    const text_list *operands = &loaded->given->operands;
    const char *camera = option_text(loaded->given, OPTION_CAMERA);
    for (int i = 0; camera && !loaded->streamed; i++) {
        if (i == loaded->input_count)
            fail(EXIT_BAD_INPUT, "no input is left for the camera\n%s", list_inputs(loaded));
        if (!loaded->inputs[i].path)
            (loaded->streamed = &loaded->inputs[i])->path = camera;
    }
    int next = 1;
    for (int i = 0; i < loaded->input_count && next < operands->count; i++)
        if (!loaded->inputs[i].path)
            loaded->inputs[i].path = operands->items[next++];
    if (next < operands->count)
        fail(EXIT_BAD_INPUT, "no input is left for %s\n%s", printable(operands->items[next]),
             list_inputs(loaded));
}

// Fills the open sizes of the input from `from`, which must agree with the others.
static void take_shape(model_input *input, const oc_tensor *from, const char *source) {
    oc_tensor *tensor = &input->tensor;
    bool agrees = tensor->rank < 0 || tensor->rank == from->rank;
    for (int axis = 0; axis < tensor->rank && agrees; axis++)
        agrees = tensor->shape[axis] < 0 || tensor->shape[axis] == from->shape[axis];
    if (!agrees)
        fail(EXIT_BAD_INPUT, "%s has shape %s, but input \"%s\" takes %s", printable(source),
             shape_text(from), printable(tensor->name), shape_text(tensor));
    tensor->rank = from->rank;
    memcpy(tensor->shape, from->shape, sizeof tensor->shape);
}

static void read_shape(model *loaded, const char *text) {
    const char *rest;
    model_input *input = find_named(loaded, OPTION_SHAPE, text, &rest);
    oc_tensor sizes = {0};
    while (sizes.rank < OC_MAX_RANK) {
        sizes.shape[sizes.rank++] = read_digits(&rest);
        if (!*rest || !strchr("xX,", *rest) || !rest[1] || sizes.rank == OC_MAX_RANK)
            break;
        rest++;
    }
    if (*rest || oc_tensor_count(&sizes) < 0)
        fail_option(OPTION_SHAPE, text,
                    formatted("a name and up to %d sizes, as in x=1x3x640x640", OC_MAX_RANK));
    take_shape(input, &sizes, "--shape");
}

void take_photo(model_input *input, const oc_image *photo) {
    input->file->photo = photo;
    input->photo.format = photo->format;
    input->photo.width = photo->width;
    input->photo.height = photo->height;
    input->photo.matrix = photo->matrix;
    input->photo.range = photo->range;
}

static void expect_frames(model *loaded, model_input *input) {
    if (loaded->streamed && loaded->streamed != input)
        fail(EXIT_BAD_INPUT, "only one input can be a stream, not both \"%s\" and \"%s\"",
             printable(loaded->streamed->tensor.name), printable(input->tensor.name));
    loaded->streamed = input;
    input->file = NEW(oc_file, 1);
}

static void read_file(model_input *input) {
    oc_error error;
    input->file = keep_file(oc_file_load(input->path, &error), &error);
    if (input->file->photo) {
        take_photo(input, input->file->photo);
        return;
    }
    const oc_tensor *array = input->file->tensor;
    const char *wanted = oc_type_name(input->tensor.type);
    if (array->type != input->tensor.type)
        fail(EXIT_BAD_INPUT,
             "%s holds %s, but input \"%s\" takes %s\n"
             "A .npy is used as it is: save it after .astype(\"%s\")",
             printable(input->path), oc_type_name(array->type), printable(input->tensor.name),
             wanted, wanted);
    take_shape(input, array, input->path);
    input->tensor.data = array->data;
    input->tensor.bytes = array->bytes;
}

// An open batch is 1. Other open sizes are the user's to give.
static void close_shape(model_input *input) {
    oc_tensor *tensor = &input->tensor;
    const char *declared = shape_text(tensor);
    if (tensor->rank > 1 && tensor->shape[0] < 0)
        tensor->shape[0] = 1;
    if (oc_tensor_count(tensor) < 0 && !input->file)
        fail(EXIT_BAD_INPUT, "input \"%s\" is %s; give its size with --shape %s=%s, or give a file",
             printable(tensor->name), declared, printable(tensor->name),
             tensor->rank < 0 ? "1x3x640x640" : shape_text(tensor));
}

// No input can help such a model, so this comes before any complaint about them.
static void refuse_unsupported(const model *loaded) {
    const oc_operator_use *use;
    for (int i = 0; (use = oc_graph_operator(loaded->graph, i)); i++)
        if (!can_run_operator(loaded->graph, use->name))
            plan_model(loaded, "reference"); // fails, naming them all
}

void read_inputs(model *loaded, bool needs_all_files) {
    const arguments *given = loaded->given;
    oc_photo_params photo_defaults = photo_options(given, loaded->graph);
    refuse_unsupported(loaded);
    assign_paths(loaded);
    for (int i = 0; i < given->values[OPTION_SHAPE].count; i++)
        read_shape(loaded, given->values[OPTION_SHAPE].items[i]);

    bool has_photo = false;
    for (int i = 0; i < loaded->input_count; i++) {
        model_input *input = &loaded->inputs[i];
        input->photo = photo_defaults;
        if (input == loaded->streamed ||
            (loaded->takes_streams && input->path && names_frames(input->path)))
            expect_frames(loaded, input);
        else if (input->path)
            read_file(input);
        else if (needs_all_files)
            fail(EXIT_BAD_INPUT, "input \"%s\" needs a photo or a .npy file\n%s",
                 printable(input->tensor.name), list_inputs(loaded));
        close_shape(input);
        has_photo |= input->file && input->file->photo;
    }
    if (!loaded->streamed)
        refuse_stream_options(given);
    if (!has_photo && !loaded->streamed && given->options & PHOTO_OPTIONS)
        warn_user("no input is a photo, so the options for photos change nothing");
}

#include "model.h"

#include "device_report.h"
#include "output.h"
#include "photo.h"
#include "tensors.h"

#include <ocellus/diagnose.h>
#include <ocellus/kernel.h>

#include <string.h>

enum {
    MAX_THREADS = 1024
};

oc_device_params device_options(const arguments *given) {
    static const oc_profile *profile; // a pipe can be read only once
    if (!profile && option_text(given, OPTION_LIMITS))
        profile = find_profile(option_text(given, OPTION_LIMITS));
    return (oc_device_params){
        .profile = profile,
        .name = option_text(given, OPTION_DEVICE),
        .threads = option_integer(given, OPTION_THREADS, 1, MAX_THREADS, 0),
        .cache_folder = given->options & OPTION(NO_CACHE) ? "" : NULL,
    };
}

oc_precision precision_option(const arguments *given) {
    return option_choice(given, OPTION_PRECISION) == 1 ? OC_PRECISION_FP16 : OC_PRECISION_FP32;
}

static void destroy_graph(void *graph) {
    oc_graph_destroy(graph);
}

oc_graph *keep_graph(oc_graph *graph, const oc_error *error) {
    if (!graph)
        fail_with(error);
    at_finish(destroy_graph, graph);
    return graph;
}

static void add_new_name(text_list *names, int compared, const char *name) {
    for (int i = 0; i < compared; i++)
        if (!strcmp(names->items[i], name))
            return;
    names->items[names->count++] = name;
}

static text_list list_outputs(const oc_graph *graph, int more_room) {
    text_list names = {.count = oc_graph_output_count(graph)};
    names.items = NEW(const char *, names.count + more_room);
    for (int i = 0; i < names.count; i++)
        names.items[i] = oc_graph_output(graph, i)->name;
    return names;
}

text_list outputs_and_others(const oc_graph *graph) {
    int count = oc_graph_tensor_names(graph, NULL, 0);
    const char **all = NEW(const char *, count);
    oc_graph_tensor_names(graph, all, count);
    text_list names = list_outputs(graph, count);
    for (int i = 0, outputs = names.count; i < count; i++)
        add_new_name(&names, outputs, all[i]);
    return names;
}

static void expose_tensors(model *loaded, text_list wanted) {
    text_list names = list_outputs(loaded->graph, wanted.count);
    for (int i = 0; i < wanted.count; i++) {
        if (!strcmp(wanted.items[i], "*")) {
            names = outputs_and_others(loaded->graph);
            break;
        }
        add_new_name(&names, names.count, wanted.items[i]);
    }
    int own = loaded->own_output_count;
    oc_error error;
    loaded->graph = keep_graph(
        oc_graph_expose(loaded->graph, names.items + own, names.count - own, &error), &error);
}

static void define_operator(oc_graph *graph, const char *option) {
    const char *sign = strchr(option, '=');
    if (!sign || sign == option || !sign[1])
        fail_option(OPTION_KERNEL, option, "an operator's name, '=' and a file");
    oc_error error;
    oc_user_kernel kernel = {.path = sign + 1, .text = load_text(sign + 1)};
    const char *name = formatted("%.*s", (int)(sign - option), option);
    check(oc_graph_define_operator(graph, name, &kernel, &error), &error);
}

bool can_run_operator(const oc_graph *graph, const char *name) {
    return oc_operator_is_supported(name) || oc_graph_has_kernel(graph, name);
}

model *load_model(const arguments *given) {
    oc_error error;
    model *loaded = NEW(model, 1);
    loaded->given = given;
    loaded->path = given->operands.items[0];
    loaded->graph = keep_graph(oc_graph_load(loaded->path, &error), &error);
    for (int i = 0; i < given->values[OPTION_KERNEL].count; i++)
        define_operator(loaded->graph, given->values[OPTION_KERNEL].items[i]);
    loaded->own_output_count = oc_graph_output_count(loaded->graph);
    if (given->options & OPTION(TENSOR))
        expose_tensors(loaded, given->values[OPTION_TENSOR]);
    loaded->input_count = oc_graph_input_count(loaded->graph);
    loaded->output_count = oc_graph_output_count(loaded->graph);
    loaded->inputs = NEW(model_input, loaded->input_count);
    for (int i = 0; i < loaded->input_count; i++)
        loaded->inputs[i].tensor = *oc_graph_input(loaded->graph, i);
    return loaded;
}

static bool takes_photo(const model_input *input) {
    return input->file && input->file->photo;
}

static void close_device(void *device) {
    oc_device_close(device);
}

static void destroy_plan(void *plan) {
    oc_plan_destroy(plan);
}

oc_device *open_device(const arguments *given, const char *name) {
    oc_error error;
    oc_device_params params = device_options(given);
    params.name = name ? name : params.name;
    oc_device *device = oc_device_open(&params, &error);
    if (!device)
        fail_with(&error);
    at_finish(close_device, device);
    return device;
}

oc_device *lasting_device(const arguments *given, const char *name) {
    static oc_device *device;
    lifetime *outer = use_lifetime(NULL);
    device = device ? device : open_device(given, name);
    use_lifetime(outer);
    return device;
}

static const char *tuning_option(const arguments *given) {
    const char *path = option_text(given, OPTION_TUNING);
    return path ? load_text(path) : NULL;
}

oc_plan_params plan_options(const model *loaded) {
    oc_input_params *inputs = NEW(oc_input_params, loaded->input_count);
    for (int i = 0; i < loaded->input_count; i++) {
        const model_input *input = &loaded->inputs[i];
        inputs[i].tensor = input->tensor;
        inputs[i].photo = takes_photo(input) ? &input->photo : NULL;
        if (oc_tensor_count(&input->tensor) < 0)
            inputs[i].tensor.rank = 0;
    }
    return (oc_plan_params){
        .inputs = inputs,
        .input_count = loaded->input_count,
        .strict = loaded->given->options & OPTION(STRICT),
        .precision = precision_option(loaded->given),
        .tuning = tuning_option(loaded->given),
    };
}

static void watch_device(void *context, oc_device *device) {
    (void)context;
    watch_interrupts(device);
}

oc_plan *create_plan(const model *loaded, oc_device *device, const oc_plan_params *params) {
    oc_error error;
    if (device)
        watch_interrupts(device);
    oc_plan *plan = oc_plan_create(device, loaded->graph, params, &error);
    if (device)
        watch_interrupts(NULL);
    if (!plan && error.status == OC_INVALID && strstr(error.message, "normalisation"))
        fail(EXIT_BAD_INPUT, "%s\n%s", error.message, normalisation_choices);
    if (!plan)
        fail_with(&error);
    at_finish(destroy_plan, plan);
    if (oc_plan_describe(plan)->notice)
        warn_user(oc_plan_describe(plan)->notice);
    return plan;
}

oc_plan *plan_model(const model *loaded, const char *device_name) {
    oc_device_params devices = device_options(loaded->given);
    bool races = !device_name && (!devices.name || !strcmp(devices.name, "auto"));
    oc_device *device = races ? NULL : open_device(loaded->given, device_name);
    oc_plan_params params = plan_options(loaded);
    params.devices = &devices;
    params.watch = watch_device;
    return create_plan(loaded, device, &params);
}

void bind_inputs(model *loaded, oc_plan *plan) {
    oc_error error;
    for (int i = 0; i < loaded->input_count; i++) {
        model_input *input = &loaded->inputs[i];
        if (takes_photo(input)) {
            check(oc_plan_bind_image(plan, i, input->file->photo, &error), &error);
            continue;
        }
        // Only now, since a plan refuses a size that is too large before anything is allocated.
        if (!input->tensor.data)
            fill_seeded(&input->tensor, i + 1);
        check(oc_plan_bind_input(plan, i, input->tensor.data, input->tensor.bytes, &error), &error);
    }
}

void bind_zeros_or_fail(model *loaded, oc_plan *plan, const oc_error *error) {
    bool may_help = false;
    for (int i = 0; i < loaded->input_count && error->status == OC_INVALID; i++) {
        oc_tensor *tensor = &loaded->inputs[i].tensor;
        if (loaded->inputs[i].file || is_float(tensor->type) || oc_type_size(tensor->type) == 1)
            continue;
        tensor->data = allocate(tensor->bytes, 1);
        may_help = true;
    }
    if (!may_help)
        fail_with(error);
    bind_inputs(loaded, plan);
}

void run_plan(oc_plan *plan) {
    oc_error error;
    check(oc_plan_run(plan, &error), &error);
}

// Settling what a plan's inputs are.
#include "base/hash.h"
#include "ops/resize/photo.h"
#include "ops/vision/vision.h"
#include "plan/plan.h"

#include <string.h>

static int find_input(oc_scope *scope, const oc_graph *graph, const char *name, int position) {
    int count = graph->inputs.count;
    // From its own position on, since most callers keep the model's order.
    for (int i = 0; i < count; i++) {
        int index = (position + i) % count;
        if (name ? !strcmp(graph->inputs.items[index]->tensor.name, name) : index == position)
            return index;
    }
    oc_text names = {0};
    oc_append(scope, &names, "%s", count ? "" : "none");
    for (int i = 0; i < count; i++)
        oc_append(scope, &names, "%s\"%.80s\"", i ? ", " : "", graph->inputs.items[i]->tensor.name);
    oc_throw(scope, OC_INVALID, "the model has no input %.200s; it has %s",
             name ? name : oc_format(scope, "number %d", position + 1), names.chars);
}

static const oc_input_params **match_inputs(oc_scope *scope, const oc_graph *graph,
                                            const oc_plan_params *params) {
    const oc_input_params **matched = OC_NEW(scope, const oc_input_params *, graph->inputs.count);
    for (int i = 0; i < params->input_count; i++) {
        int index = find_input(scope, graph, params->inputs[i].tensor.name, i);
        if (matched[index])
            oc_throw(scope, OC_INVALID, "input \"%.200s\" is given twice",
                     graph->inputs.items[index]->tensor.name);
        matched[index] = &params->inputs[i];
    }
    return matched;
}

static const char *sizes_text(oc_scope *scope, const oc_tensor *input) {
    oc_text text = {0};
    oc_append(scope, &text, "[");
    for (int axis = 0; axis < input->rank; axis++) {
        oc_append(scope, &text, "%s", axis ? ", " : "");
        oc_append(scope, &text, input->shape[axis] < 0 ? "?" : "%lld",
                  (long long)input->shape[axis]);
    }
    oc_append(scope, &text, "%s]", input->rank < 0 ? "..." : "");
    return text.chars;
}

static void take_shape(oc_scope *scope, oc_tensor *input, const oc_tensor *given) {
    if (given->rank > OC_MAX_RANK)
        oc_throw(scope, OC_INVALID, "its rank is %d, and the limit is %d", given->rank,
                 OC_MAX_RANK);
    bool fits = input->rank < 0 || input->rank == given->rank;
    for (int axis = 0; fits && axis < input->rank; axis++)
        fits = input->shape[axis] < 0 || input->shape[axis] == given->shape[axis];
    if (!fits)
        oc_throw(scope, OC_INVALID, "the model takes the shape %s, not %s",
                 sizes_text(scope, input), sizes_text(scope, given));
    input->rank = given->rank;
    memcpy(input->shape, given->shape, sizeof input->shape);
}

static oc_shape settle_shape(oc_builder *builder, oc_tensor *input, const oc_input_params *given) {
    if (given->tensor.rank > 0 || (input->rank < 0 && given->tensor.data))
        take_shape(builder->scope, input, &given->tensor);
    if (given->photo)
        oc_size_for_photo(builder, input, given->photo);
    bool is_open = input->rank < 0;
    for (int axis = 0; axis < input->rank; axis++)
        is_open |= input->shape[axis] < 0;
    if (is_open)
        OC_INVALID_MODEL(builder, "its shape %s has open sizes, which must be given",
                         sizes_text(builder->scope, input));
    oc_shape shape = oc_make_shape(builder, input->rank, input->shape);
    input->bytes = oc_count(shape) * oc_type_size(input->type);
    return shape;
}

static oc_storage *add_input(oc_builder *builder, oc_type type, int count, const void *values) {
    uint64_t key = oc_hash(UINT64_MAX, &builder->storage_count, sizeof builder->storage_count);
    if (count == 0)
        return oc_add_constant(builder, type, 0, NULL, key);
    oc_storage *storage = values ? oc_add_constant(builder, type, count, values, key)
                                 : oc_add_storage(builder, type, oc_plain_layout(count), key);
    // Every run checks the range of what it uploads; only shapes are worked out from clamped
    // values.
    storage->was_clamped = storage->is_constant = false;
    storage->is_input = true;
    return storage;
}

static oc_view add_image_input(oc_builder *builder, plan_input *input, const oc_image *image) {
    input->image = oc_copy(builder->scope, image, sizeof *image);
    oc_tensor pixels = oc_image_tensor(image);
    oc_shape shape = oc_make_shape(builder, pixels.rank, pixels.shape);
    input->storage = add_input(builder, pixels.type, oc_count(shape), NULL);
    input->storage->layout = oc_row_layout(shape);
    input->staging = oc_allocate(builder->scope, oc_storage_bytes(input->storage), 1);
    return oc_whole(input->storage, shape);
}

static oc_view add_photo_input(oc_builder *builder, const oc_graph *graph, plan_input *input,
                               const oc_photo_params *given) {
    oc_photo_params photo = oc_settle_photo(builder, graph, &input->tensor, given);
    input->frame = oc_frame_photo(builder, &input->tensor, &photo);
    input->photo = oc_copy(builder->scope, &photo, sizeof photo);
    oc_image image = oc_photo_image(builder, &photo);
    return oc_photo_to_tensor(builder, add_image_input(builder, input, &image), &image, &photo,
                              &input->tensor);
}

static oc_view add_tensor_input(oc_builder *builder, plan_input *input, const oc_tensor *given,
                                oc_shape shape) {
    oc_type type = input->tensor.type;
    if (given->data && given->bytes != input->tensor.bytes)
        OC_INVALID_MODEL(builder, "it takes %zu bytes of %s, not %zu", input->tensor.bytes,
                         oc_type_name(type), given->bytes);
    input->storage = add_input(builder, type, oc_count(shape), given->data);
    input->planned_values = given->data;
    if (oc_needs_conversion(type) || type == OC_BOOL)
        input->staging = OC_NEW(builder->scope, uint32_t, oc_count(shape));
    return oc_whole(input->storage, shape);
}

oc_view *oc_plan_inputs(oc_plan *plan, oc_builder *builder, const oc_graph *graph,
                        const oc_plan_params *params) {
    static const oc_input_params defaults;
    oc_scope *scope = &plan->scope;
    const oc_input_params **matched = match_inputs(scope, graph, params);
    plan->inputs = OC_NEW(scope, plan_input, graph->inputs.count);
    plan->input_count = graph->inputs.count;
    oc_view *views = OC_NEW(scope, oc_view, graph->inputs.count);
    for (int i = 0; i < plan->input_count; i++) {
        const oc_image *image = graph->inputs.items[i]->image;
        const oc_input_params *given = matched[i] && !image ? matched[i] : &defaults;
        plan_input *input = &plan->inputs[i];
        input->tensor = graph->inputs.items[i]->tensor;
        input->tensor.name = builder->node_name = oc_format(scope, "%s", input->tensor.name);
        scope->subject = oc_format(scope, "input \"%.200s\"", input->tensor.name);
        oc_shape shape = settle_shape(builder, &input->tensor, given);
        views[i] = image          ? add_image_input(builder, input, image)
                   : given->photo ? add_photo_input(builder, graph, input, given->photo)
                                  : add_tensor_input(builder, input, &given->tensor, shape);
    }
    if (graph->photo) {
        plan->inputs[0].photo = oc_copy(scope, graph->photo, sizeof *graph->photo);
        plan->inputs[0].frame = *graph->photo_frame;
    }
    scope->subject = NULL;
    return views;
}

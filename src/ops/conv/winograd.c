#include "base/numbers.h"
#include "ops/conv/conv.h"
#include "ops/conv/conv.kernel.h"
#include "ops/conv/winograd.kernel.h"

#include <math.h>

extern const oc_kernel oc_kernel_conv, oc_kernel_winograd;

enum {
    SETS = 16
};

static bool suits_winograd(const oc_step *step) {
    if (step->call.kernel != &oc_kernel_conv)
        return false;
    const conv_params *params = step->call.params;
    const sliding_window *window = &params->window;
    for (int axis = 0; axis < 3; axis++)
        if (window->size[axis] != (axis ? 3 : 1) || window->stride[axis] != 1 ||
            window->dilation[axis] != 1)
            return false;
    for (int slot = 1; slot <= 2; slot++)
        if (step->bindings[slot]->type != OC_FLOAT32 || step->bindings[slot]->format != FORMAT_WORD)
            return false;
    // Bytes are rounded from the sum, so they should not depend on how it was made.
    return oc_is_float(step->bindings[0]->type) && window->input[0] == 1 &&
           window->output[0] == 1 && step->bindings[2]->is_constant && params->span.sets == 1 &&
           params->span.first == 0 &&
           params->span.count == oc_divide_up(step->bindings[1]->layout.channels, 4);
}

static oc_storage *emit_transform(oc_builder *builder, const oc_step *direct, int transform,
                                  oc_storage *source, tensor_layout layout) {
    winograd_params params = {.window = ((const conv_params *)direct->call.params)->window,
                              .transform = transform,
                              .groups = layout.channels / (4 * SETS)};
    oc_step step = OC_STEP(winograd, params, source);
    step.name = direct->name;
    step.traits.turns = 4;
    return oc_emit(builder, &step, OC_FLOAT32, layout);
}

bool oc_split_by_winograd(oc_builder *builder, const oc_step *direct, int64_t most_bytes,
                          oc_step *last) {
    if (!suits_winograd(direct))
        return false;
    const sliding_window *window = &((const conv_params *)direct->call.params)->window;
    tensor_layout output = direct->bindings[0]->layout;
    int inputs = 4 * direct->traits.terms;
    int outputs = 4 * (int)oc_divide_up(output.channels, 4);
    int patches = (int)(oc_divide_up(window->output[1], 2) * oc_divide_up(window->output[2], 2));
    double largest = SETS * fmax((double)output.outer * patches * (double)oc_max(inputs, outputs),
                                 (double)inputs * outputs);
    if (largest > OC_MAX_ELEMENTS || largest * sizeof(float) > (double)most_bytes)
        return false;

    conv_params products = {
        .window = oc_point_window(patches).slide,
        .span = {.sets = SETS, .set_inputs = inputs, .set_outputs = outputs, .count = inputs / 4}};
    oc_storage *values = emit_transform(builder, direct, WINOGRAD_INPUT, direct->bindings[1],
                                        (tensor_layout){output.outer, SETS * inputs, patches});
    oc_storage *weights = emit_transform(builder, direct, WINOGRAD_WEIGHTS, direct->bindings[2],
                                         (tensor_layout){1, SETS * outputs, inputs});
    oc_step step = OC_STEP(conv, products, values, weights);
    step.name = direct->name;
    step.traits = direct->traits;
    step.traits.turns = 1;
    step.traits.group_multiple = outputs / 4;
    oc_storage *sums =
        oc_emit(builder, &step, OC_FLOAT32, (tensor_layout){output.outer, SETS * outputs, patches});

    winograd_params params = {
        .window = *window, .transform = WINOGRAD_OUTPUT, .groups = outputs / 4};
    *last = OC_STEP(winograd, params, sums);
    last->call.params = oc_copy(builder->scope, &params, sizeof params);
    last->traits.turns = 9;
    oc_inherit_ending(last, direct);
    return true;
}

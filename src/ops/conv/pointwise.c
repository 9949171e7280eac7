// Joining a 1x1 convolution with the step before it.
#include "base/numbers.h"
#include "ops/conv/conv.h"
#include "ops/conv/conv.kernel.h"
#include "ops/conv/pointwise.kernel.h"
#include "ops/elementwise/elementwise.h"

#include <string.h>

extern const oc_kernel oc_kernel_conv, oc_kernel_depthwise, oc_kernel_join_channels,
    oc_kernel_pointwise;

enum {
    MOST_TAPS = 25
};

static bool is_pointwise(const oc_step *step) {
    if (step->call.kernel != &oc_kernel_conv || !oc_reads_only_floats(step))
        return false;
    const conv_params *params = step->call.params;
    for (int axis = 0; axis < 3; axis++)
        if (params->window.size[axis] != 1 || params->window.stride[axis] != 1 ||
            params->window.pad[axis] != 0 ||
            params->window.input[axis] != params->window.output[axis])
            return false;
    return params->span.sets == 1 && params->span.first == 0 &&
           params->span.count == oc_divide_up(step->bindings[1]->layout.channels, 4);
}

static bool describe_parts(const oc_step *join, pointwise_params *params) {
    params->part_count = join->call.input_count - 1;
    if (params->part_count > OC_COUNT(params->extras) || join->call.launch.stage_count > 0 ||
        !oc_reads_only_floats(join))
        return false;
    for (int k = 0, start = 0; k < params->part_count; k++)
        params->part_starts[k] = start += join->bindings[1 + k]->layout.channels / 4;
    return true;
}

static bool describe_prologue(const oc_step *earlier, pointwise_params *params) {
    if (earlier->call.kernel == &oc_kernel_join_channels)
        return describe_parts(earlier, params);
    const kernel_launch *launch = &earlier->call.launch;
    params->has_window = earlier->call.kernel == &oc_kernel_depthwise;
    params->window = params->has_window ? ((const depthwise_params *)earlier->call.params)->window
                                        : oc_point_window(1).slide;
    if ((!params->has_window && earlier->call.kernel != &oc_kernel_copy) ||
        !oc_reads_only_floats(earlier) || params->window.input[0] != 1 ||
        params->window.size[0] != 1 || params->window.output[0] != 1 ||
        oc_window_taps(&params->window) > MOST_TAPS || launch->stage_count > MAX_PROLOGUE_STAGES ||
        params->has_window + launch->operand_count > OC_COUNT(params->extras))
        return false;
    for (; params->stage_count < launch->stage_count; params->stage_count++) {
        epilogue_stage *stage = &params->stages[params->stage_count];
        *stage = launch->stages[params->stage_count];
        stage->operand += stage->operand >= 0 ? params->has_window : 0;
        if (oc_response_of(stage->operation) != OC_GENTLE)
            return false;
    }
    return true;
}

bool oc_join_pointwise(oc_builder *builder, const oc_step *later, oc_step *joined) {
    const oc_storage *between = later->bindings[1];
    pointwise_params params = {0};
    if (!is_pointwise(later) || !between->producer || between->is_constant || between->is_output ||
        between->readers != 1 || !describe_prologue(between->producer, &params))
        return false;
    const oc_step *earlier = between->producer;
    int extras = oc_call_binding_count(&earlier->call) - 2;
    if (oc_call_binding_count(&later->call) + extras > builder->max_bindings)
        return false;
    oc_storage *inputs[2 + OC_COUNT(params.extras)] = {earlier->bindings[1], later->bindings[2]};
    memcpy(&inputs[2], &earlier->bindings[2], extras * sizeof(oc_storage *));
    *joined = oc_new_step(&oc_kernel_pointwise, oc_copy(builder->scope, &params, sizeof params),
                          sizeof params, inputs, 2 + extras);
    oc_inherit_ending(joined, later);
    // The depthwise weights are shared by a tile's pixels; counting them for each errs a little.
    int loads =
        params.has_window ? 3 * oc_window_taps(&params.window) / 2 : 1 + extras - params.part_count;
    joined->traits = (oc_step_traits){
        .turns = 1, .terms = later->traits.terms, .pixel_loads = loads, .group_loads = 4};
    return true;
}

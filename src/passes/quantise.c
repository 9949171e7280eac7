// Keeps quantised tensors in 8 bits: steps read the integers themselves, and the loads scale them.
#include "ops/quantise/quantise.h"
#include "ops/elementwise/elementwise.h"
#include "passes/passes.h"

#include <fp16.h>

static void add_constant_stage(oc_step *step, int operation, float constant) {
    oc_step_add_stage(
        step, (epilogue_stage){.operation = operation, .constant = fp32_to_bits(constant)}, NULL);
}

// Such a kernel is plain C, which reads memory as it is.
static bool is_host_only(const oc_step *step) {
    return !step->call.kernel->path;
}

static bool is_private(const oc_storage *storage) {
    return storage->producer && !storage->is_constant && !storage->is_output &&
           storage->readers == 1;
}

// Whether the floats are those of a step's quantised result, which has no other reader.
static bool follows_quantising(const oc_storage *floats) {
    if (!floats->integers || !is_private(floats) || !is_private(floats->integers))
        return false;
    const kernel_launch *launch = &floats->integers->producer->call.launch;
    int last = launch->stage_count ? launch->stages[launch->stage_count - 1].operation : OP_ADD;
    return last == (floats->integers->type == OC_INT8 ? OP_QUANTISE_INT8 : OP_QUANTISE_UINT8);
}

// Moves an elementwise step into the one that quantised its input. The value is still rounded,
// but no longer stored.
static bool fuse_across(const oc_builder *builder, oc_step *later) {
    const oc_storage *floats = later->bindings[1];
    if (!follows_quantising(floats))
        return false;
    oc_step fused = *floats->integers->producer;
    const kernel_launch *own = &later->call.launch;
    if (fused.call.launch.stage_count + 2 + own->stage_count > MAX_EPILOGUE_STAGES ||
        fused.call.launch.operand_count + own->operand_count > MAX_EPILOGUE_OPERANDS ||
        oc_call_binding_count(&fused.call) + own->operand_count > builder->max_bindings)
        return false;
    add_constant_stage(&fused, OP_DEQUANTISE, (float)floats->quantised.zero_point);
    add_constant_stage(&fused, OP_MULTIPLY, floats->quantised.scale);
    for (int i = 0; i < own->stage_count; i++) {
        epilogue_stage stage = own->stages[i];
        stage.keep = i == 0 && oc_step_uses_kept(later) ? KEEP_VALUE : stage.keep;
        oc_step_add_stage(&fused, stage, oc_stage_operand(later, &stage));
    }
    fused.bindings[0] = later->bindings[0];
    *later = fused;
    return true;
}

static void fuse_across_either(const oc_builder *builder, oc_step *step) {
    const epilogue_stage *first = &step->call.launch.stages[0];
    if (fuse_across(builder, step) || step->call.launch.stage_count == 0 || first->operand != 0 ||
        oc_step_uses_kept(step) || step->quantised[1].scale != 0 ||
        !oc_same_layout(step->bindings[2]->layout, step->bindings[0]->layout))
        return;
    oc_step exchanged = *step;
    exchanged.bindings[1] = step->bindings[2];
    exchanged.bindings[2] = step->bindings[1];
    exchanged.call.launch.stages[0].reversed ^= 1;
    if (fuse_across(builder, &exchanged))
        *step = exchanged;
}

// The first of the step's inputs of floats, if all of them are quantised alike; else null.
static const oc_storage *common_source(const oc_step *step) {
    const oc_storage *first = step->bindings[1];
    for (int slot = 1; slot <= step->call.input_count; slot++) {
        const oc_storage *input = step->bindings[slot];
        if ((slot == 1 || input->integers || oc_is_float(input->type)) &&
            (!input->integers || input->integers->type != first->integers->type ||
             !oc_same_quantisation(input->quantised, first->quantised)))
            return NULL;
    }
    return first;
}

// Quantising what was only moved gives the very integers that it came from.
static void store_as_integers(oc_step *step) {
    oc_storage *output = step->bindings[0];
    if (!step->traits.keeps_values || step->call.launch.stage_count > 0 || output->is_output ||
        output->type != OC_FLOAT32)
        return;
    const oc_storage *source = common_source(step);
    if (!source)
        return;
    output->type = source->integers->type;
    output->format = source->integers->format;
    output->quantised = source->quantised;
    output->integers = output;
    add_constant_stage(step, OP_DIVIDE, source->quantised.scale);
    add_constant_stage(step, output->type == OC_INT8 ? OP_QUANTISE_INT8 : OP_QUANTISE_UINT8,
                       (float)source->quantised.zero_point);
}

static void read_integers(oc_step *step) {
    for (int slot = 1; slot < oc_call_binding_count(&step->call); slot++) {
        const oc_storage *floats = step->bindings[slot];
        if (floats->integers && !is_host_only(step)) {
            step->bindings[slot] = floats->integers;
            step->quantised[slot] = floats->quantised;
        }
    }
}

void oc_keep_quantised(oc_builder *builder) {
    oc_step **steps = builder->steps.items;
    for (int i = 0; i < builder->steps.count; i++) {
        oc_step *step = steps[i];
        if (step->call.kernel == &oc_kernel_copy)
            fuse_across_either(builder, step);
        for (int slot = 1; is_host_only(step) && slot <= step->call.input_count; slot++)
            if (step->bindings[slot]->producer)
                step->bindings[slot]->producer->traits.keeps_values = false;
    }
    for (int i = 0; i < builder->steps.count; i++) {
        store_as_integers(steps[i]);
        read_integers(steps[i]);
    }
    oc_prune_steps(builder);
}

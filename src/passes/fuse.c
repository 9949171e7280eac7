// An elementwise step becomes part of the step that produces its input, where nothing else reads
// that. The fused step takes the later one's place, so its operands are ready.
#include "ops/elementwise/elementwise.h"
#include "passes/passes.h"

static bool has_room(const oc_builder *builder, const oc_step *step, bool takes_operand) {
    const kernel_launch *launch = &step->call.launch;
    return launch->stage_count < MAX_EPILOGUE_STAGES &&
           (!takes_operand || (launch->operand_count < MAX_EPILOGUE_OPERANDS &&
                               oc_call_binding_count(&step->call) < builder->max_bindings));
}

// Whether the stage does one of two operations with a constant that is the same in each channel.
static bool is_per_channel(const oc_step *step, const epilogue_stage *stage, int commuting,
                           int other) {
    const oc_storage *operand = oc_stage_operand(step, stage);
    return (stage->operation == commuting || (stage->operation == other && !stage->reversed)) &&
           (!operand ||
            (operand->is_constant && operand->layout.outer == 1 && operand->layout.inner == 1));
}

// A constant with one more stage applied. Extending its own step spares a pass over the weights.
static oc_storage *applied(oc_builder *builder, oc_storage *constant, epilogue_stage stage,
                           oc_storage *operand) {
    bool extends = constant->producer && constant->producer->call.kernel->path &&
                   constant->format == FORMAT_WORD && has_room(builder, constant->producer, true) &&
                   !constant->producer->traits.any_layout;
    oc_step step = extends ? *constant->producer : oc_copy_step(constant);
    step.traits.any_layout = false;
    oc_step_add_stage(&step, stage, operand);
    return oc_emit(builder, &step, OC_FLOAT32, constant->layout);
}

// The binding of the vector that the stage adds to each channel, or null if it does anything else.
static oc_storage **bias_of(oc_step *step, const epilogue_stage *stage) {
    if (stage->operand == OPERAND_CONSTANT || !is_per_channel(step, stage, OP_ADD, OP_ADD))
        return NULL;
    oc_storage **bias = &step->bindings[1 + step->call.input_count + stage->operand];
    return (*bias)->layout.channels == step->bindings[0]->layout.channels ? bias : NULL;
}

// (x + b) + c is x + (b + c), and (w x + b) s is (w s) x + b s: so batch norm costs nothing.
static bool fold_into_constants(oc_builder *builder, oc_step *step, const oc_step *later,
                                epilogue_stage stage) {
    oc_storage *operand = oc_stage_operand(later, &stage);
    int count = step->call.launch.stage_count;
    oc_storage **bias = count ? bias_of(step, &step->call.launch.stages[count - 1]) : NULL;
    bool shifts = bias && is_per_channel(later, &stage, OP_ADD, OP_SUBTRACT);
    oc_storage **weights = &step->bindings[step->traits.scaled_binding];
    bool scales = step->traits.scaled_binding && (*weights)->is_constant &&
                  (*weights)->format == FORMAT_WORD && count == (bias != NULL) &&
                  is_per_channel(later, &stage, OP_MULTIPLY, OP_DIVIDE);
    if (scales)
        *weights = applied(builder, *weights, stage, operand);
    if (bias && (shifts || scales))
        *bias = applied(builder, *bias, stage, operand);
    return shifts || scales;
}

// Integers are cut to their width when they are stored, so narrow ones must really be stored.
static bool can_take_epilogue(const oc_storage *storage) {
    return storage->producer && storage->producer->call.kernel->path && !storage->is_constant &&
           !storage->is_output && storage->readers == 1 && !storage->integers &&
           (storage->format == FORMAT_WORD || storage->format == FORMAT_HALF ||
            storage->type == OC_BOOL);
}

// `later` is a copy with at most one stage; its input goes to `producer`.
static bool absorb(oc_builder *builder, const oc_step *producer, oc_step *later) {
    oc_step fused = *producer;
    if (later->call.launch.stage_count > 0) {
        epilogue_stage stage = later->call.launch.stages[0];
        oc_storage *operand = oc_stage_operand(later, &stage);
        if (!fold_into_constants(builder, &fused, later, stage)) {
            if (!has_room(builder, &fused, operand != NULL))
                return false;
            oc_step_add_stage(&fused, stage, operand);
        }
    }
    fused.bindings[0] = later->bindings[0];
    fused.bindings[0]->stays_wide |= producer->bindings[0]->stays_wide;
    fused.traits.any_layout = false;
    *later = fused;
    return true;
}

static void fuse_step(oc_builder *builder, oc_step *step) {
    if (can_take_epilogue(step->bindings[1]) && absorb(builder, step->bindings[1]->producer, step))
        return;
    oc_storage *operand = step->call.launch.operand_count ? step->bindings[2] : NULL;
    if (!operand || !can_take_epilogue(operand) ||
        !oc_same_layout(operand->layout, step->bindings[0]->layout))
        return;
    oc_step exchanged = *step;
    exchanged.bindings[1] = operand;
    exchanged.bindings[2] = step->bindings[1];
    exchanged.call.launch.stages[0].reversed ^= 1;
    if (absorb(builder, operand->producer, &exchanged))
        *step = exchanged;
}

void oc_fuse_steps(oc_builder *builder) {
    oc_prune_steps(builder);
    for (int i = 0; i < builder->steps.count; i++) {
        oc_step *step = builder->steps.items[i];
        if (step->call.kernel == &oc_kernel_copy && step->call.launch.stage_count <= 1)
            fuse_step(builder, step);
    }
    oc_prune_steps(builder);
}

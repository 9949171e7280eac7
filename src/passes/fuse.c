// An elementwise step becomes part of the step that produces its input, where nothing else reads
// that. The fused step takes the later one's place, so its operands are ready.
#include "ops/elementwise/elementwise.h"
#include "passes/passes.h"

#include <fp16.h>
#include <math.h>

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
    return stage->operand != OPERAND_KEPT && stage->keep == KEEP_SAME &&
           (stage->operation == commuting || (stage->operation == other && !stage->reversed)) &&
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

// Weights of both signs that were made infinite would sum to NaN. Below this factor, only those
// past 2^96 can overflow.
static bool keeps_finite(oc_builder *builder, epilogue_stage stage, oc_storage *operand) {
    int count = operand ? operand->layout.channels : 1;
    const float *factors = operand
                               ? oc_read_floats(builder, oc_whole(operand, (oc_shape){1, {count}}))
                               : &(float){fp32_from_bits(stage.constant)};
    for (int i = 0; i < count; i++)
        if (!(fabsf(stage.operation == OP_DIVIDE ? 1 / factors[i] : factors[i]) < 0x1p32f))
            return false;
    return true;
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
                  is_per_channel(later, &stage, OP_MULTIPLY, OP_DIVIDE) &&
                  keeps_finite(builder, stage, operand);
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

static bool is_copy(const oc_step *step) {
    return step->call.kernel == &oc_kernel_copy;
}

// Whether the kept value is still the kernel's own result.
static bool keeps_result(const oc_step *step) {
    for (int i = 0; i < step->call.launch.stage_count; i++)
        if (step->call.launch.stages[i].keep != KEEP_SAME)
            return false;
    return true;
}

// Adds the stages of the copy `later`. `keep` is for the first of them.
static bool append_stages(oc_builder *builder, oc_step *step, const oc_step *later, int keep) {
    for (int i = 0; i < later->call.launch.stage_count; i++) {
        epilogue_stage stage = later->call.launch.stages[i];
        stage.keep = i == 0 ? keep : stage.keep;
        oc_storage *operand = oc_stage_operand(later, &stage);
        if (is_copy(step) && operand == step->bindings[1] && stage.keep == KEEP_SAME &&
            keeps_result(step)) {
            stage.operand = OPERAND_KEPT;
            operand = NULL;
        }
        if (fold_into_constants(builder, step, later, stage))
            continue;
        if (!has_room(builder, step, operand != NULL))
            return false;
        oc_step_add_stage(step, stage, operand);
    }
    return true;
}

static void count_reads(const oc_step *step, int change) {
    for (int slot = 1; slot < oc_call_binding_count(&step->call); slot++)
        step->bindings[slot]->readers += change;
}

static void retire(const oc_step *absorbed, oc_step *heir) {
    count_reads(absorbed, -1);
    heir->bindings[0]->stays_wide |= absorbed->bindings[0]->stays_wide;
}

static void replace(oc_step *step, oc_step fused) {
    fused.bindings[0] = step->bindings[0];
    fused.traits.any_layout = false;
    count_reads(step, -1);
    count_reads(&fused, 1);
    *step = fused;
}

// `copy` computes what `step` does. Joins it to the producer of its input, in the place of `step`.
static bool absorb(oc_builder *builder, oc_step *step, const oc_step *copy) {
    if (!can_take_epilogue(copy->bindings[1]))
        return false;
    const oc_step *producer = copy->bindings[1]->producer;
    oc_step fused = *producer;
    if (!append_stages(builder, &fused, copy, oc_step_uses_kept(copy) ? KEEP_VALUE : KEEP_SAME))
        return false;
    retire(producer, step);
    replace(step, fused);
    return true;
}

// Where the two arguments of `copy` are chains from one source, as in x / 2 * (1 + erf(x)), the
// first is kept while the second is computed.
static bool absorb_both(oc_builder *builder, oc_step *step, const oc_step *copy) {
    if (!can_take_epilogue(copy->bindings[1]) || !can_take_epilogue(copy->bindings[2]))
        return false;
    const oc_step *second = copy->bindings[1]->producer;
    const oc_step *first = copy->bindings[2]->producer;
    if (!is_copy(first) || !is_copy(second) || first->bindings[1] != second->bindings[1] ||
        !keeps_result(first) || oc_step_uses_kept(second) || second->call.launch.stage_count == 0)
        return false;
    oc_step fused = *first;
    if (!append_stages(builder, &fused, second, KEEP_EXCHANGE) || !has_room(builder, &fused, false))
        return false;
    epilogue_stage stage = copy->call.launch.stages[0];
    stage.operand = OPERAND_KEPT;
    oc_step_add_stage(&fused, stage, NULL);
    retire(first, step);
    retire(second, step);
    replace(step, fused);
    return true;
}

// `step` is a copy with at most one stage.
static bool absorb_an_argument(oc_builder *builder, oc_step *step) {
    oc_storage *operand = step->call.launch.operand_count ? step->bindings[2] : NULL;
    if (!operand || !oc_same_layout(operand->layout, step->bindings[0]->layout))
        return absorb(builder, step, step);
    if (operand == step->bindings[1]) {
        oc_step alone = oc_copy_step(operand);
        alone.name = step->name;
        append_stages(builder, &alone, step, KEEP_SAME);
        replace(step, alone);
        return true;
    }
    oc_step exchanged = *step;
    exchanged.bindings[1] = operand;
    exchanged.bindings[2] = step->bindings[1];
    exchanged.call.launch.stages[0].reversed ^= 1;
    // The argument that is ready last takes it, so that the other can be computed meanwhile.
    bool exchanges = operand->depth > step->bindings[1]->depth;
    return absorb_both(builder, step, step) || absorb_both(builder, step, &exchanged) ||
           absorb(builder, step, exchanges ? &exchanged : step) ||
           absorb(builder, step, exchanges ? step : &exchanged);
}

void oc_fuse_steps(oc_builder *builder) {
    oc_prune_steps(builder);
    for (int i = 0; i < builder->steps.count; i++) {
        oc_step *step = builder->steps.items[i];
        // A chain that now keeps its input may have become that input's only reader.
        if (is_copy(step) && step->call.launch.stage_count <= 1 &&
            absorb_an_argument(builder, step) && is_copy(step))
            absorb(builder, step, step);
    }
    oc_prune_steps(builder);
}

#include "ops/step.h"

int64_t oc_storage_count(const oc_storage *storage) {
    return (int64_t)storage->layout.outer * storage->layout.channels * storage->layout.inner;
}

size_t oc_storage_bytes(const oc_storage *storage) {
    return (size_t)oc_layout_vectors(storage->layout) * oc_format_words(storage->format) * 4;
}

size_t oc_element_bytes(const oc_storage *storage) {
    return (size_t)oc_storage_count(storage) * oc_format_words(storage->format);
}

bool oc_same_layout(tensor_layout a, tensor_layout b) {
    return a.outer == b.outer && a.channels == b.channels && a.inner == b.inner;
}

oc_kernel_call oc_step_call(oc_scope *scope, const oc_step *step) {
    oc_kernel_call call = step->call;
    call.params = oc_copy(scope, call.params, call.params_bytes);
    for (int slot = 0; slot < oc_call_binding_count(&call); slot++) {
        const oc_storage *storage = step->bindings[slot];
        *oc_call_binding(&call, slot) = (tensor){.format = storage->format,
                                                 .layout = storage->layout,
                                                 .quantised = step->quantised[slot]};
    }
    return call;
}

void oc_step_add_stage(oc_step *step, epilogue_stage stage, oc_storage *operand) {
    kernel_launch *launch = &step->call.launch;
    if (stage.operand != OPERAND_KEPT)
        stage.operand = operand ? launch->operand_count : OPERAND_CONSTANT;
    if (operand) {
        step->bindings[oc_call_binding_count(&step->call)] = operand;
        launch->operand_count++;
    }
    launch->stages[launch->stage_count++] = stage;
}

oc_storage *oc_stage_operand(const oc_step *step, const epilogue_stage *stage) {
    if (stage->operand < 0)
        return NULL;
    return step->bindings[1 + step->call.input_count + stage->operand];
}

bool oc_step_uses_kept(const oc_step *step) {
    for (int i = 0; i < step->call.launch.stage_count; i++)
        if (step->call.launch.stages[i].operand == OPERAND_KEPT)
            return true;
    return false;
}

void oc_inherit_ending(oc_step *step, const oc_step *from) {
    step->name = from->name;
    step->bindings[0] = from->bindings[0];
    step->call.launch = from->call.launch;
    for (int i = 1; i <= from->call.launch.operand_count; i++) {
        step->bindings[step->call.input_count + i] = from->bindings[from->call.input_count + i];
        step->quantised[step->call.input_count + i] = from->quantised[from->call.input_count + i];
    }
}

// Half storage. Kernels compute in 32 bits whatever the format, so only what is stored changes.
// A half has 11 bits and ends at 65504, so values that are known to be at risk stay as they are.
#include "kernel/operation_codes.kernel.h"
#include "ops/elementwise/elementwise.h"
#include "passes/passes.h"

enum {
    SMALL_CONSTANT = 256 // elements; halving so few gains nothing
};

static bool is_square(const oc_step *step, const epilogue_stage *product) {
    if (product->operand != OPERAND_KEPT)
        return oc_stage_operand(step, product) == step->bindings[1];
    return product->keep == KEEP_VALUE || product == step->call.launch.stages;
}

// Whether the stage keeps its result in range, and does not magnify the error of what it reads.
static bool is_tame(const oc_step *step, const epilogue_stage *stage) {
    const oc_storage *operand = oc_stage_operand(step, stage);
    switch (stage->operation) {
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_MINIMUM:
    case OP_MAXIMUM:
    case OP_LEAKY_RELU:
    case OP_SIGMOID:
    case OP_TANH:
    case OP_HARD_SWISH:
    case OP_SWISH:
    case OP_GELU:
    case OP_TANH_GELU:
    case OP_ELU:
    case OP_CELU:
    case OP_SOFTPLUS:
    case OP_SOFTSIGN:
    case OP_MISH:
    case OP_ERF:
    case OP_ABSOLUTE:
    case OP_NEGATE:
    case OP_MINIMUM_OR_NAN:
    case OP_MAXIMUM_OR_NAN:
        return true;
    case OP_MULTIPLY:
        return !is_square(step, stage);
    case OP_DIVIDE:
        return !stage->reversed &&
               (operand ? operand->is_constant : stage->operand == OPERAND_CONSTANT);
    default:
        return false;
    }
}

// A step that sums nothing only moves elements, or maps them one by one.
static bool is_pointwise(const oc_step *step) {
    return step->traits.turns == 0 && step->traits.terms == 0;
}

static void mark_delicate(const oc_step *step) {
    // A host-only kernel is plain C, which takes memory to be of its storage's type.
    for (int slot = 0; !step->call.kernel->path && slot < oc_call_binding_count(&step->call);
         slot++)
        step->bindings[slot]->stays_wide = true;
    for (int i = 0; i < step->call.launch.stage_count; i++) {
        const epilogue_stage *stage = &step->call.launch.stages[i];
        oc_storage *operand = oc_stage_operand(step, stage);
        if (is_tame(step, stage))
            continue;
        step->bindings[0]->stays_wide = true;
        if (operand)
            operand->stays_wide = true;
    }
}

static bool reads_only_wide(const oc_step *step) {
    for (int slot = 1; slot < oc_call_binding_count(&step->call); slot++) {
        const oc_storage *input = step->bindings[slot];
        if (!input->is_constant && !input->is_input && !input->stays_wide)
            return false;
    }
    return true;
}

// A value that is at risk is so on both sides of a pointwise step. That includes the model's inputs
// and outputs, which may be coordinates.
static void mark_wide(const oc_builder *builder) {
    for (int i = 0; i < builder->steps.count; i++) {
        const oc_step *step = builder->steps.items[i];
        oc_storage *output = step->bindings[0];
        mark_delicate(step);
        output->stays_wide |= output->is_output || (is_pointwise(step) && reads_only_wide(step));
    }
    for (int i = builder->steps.count - 1; i >= 0; i--) {
        const oc_step *step = builder->steps.items[i];
        if (is_pointwise(step) && step->bindings[0]->stays_wide)
            for (int slot = 1; slot < oc_call_binding_count(&step->call); slot++)
                step->bindings[slot]->stays_wide = true;
    }
}

static bool may_narrow(const oc_storage *storage) {
    return oc_is_float(storage->type) && storage->format == FORMAT_WORD && !storage->stays_wide;
}

typedef struct narrowing {
    oc_builder *builder;
    oc_device *device;
    oc_upload_test *is_uploaded;
    oc_map chosen; // the weights to use, by the number of their storage in floats
} narrowing;

// Below 2^-14 a half loses bits, or is flushed to zero. That must be small beside the largest.
static bool is_in_range(const uint16_t *halves, size_t count) {
    enum {
        MAGNITUDE = 0x7fff,
        ONE_64TH = 0x2400,
        LARGEST_FINITE = 0x7bff // which is also what anything larger may be clamped to
    };
    int largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = (halves[i] & MAGNITUDE) > largest ? halves[i] & MAGNITUDE : largest;
    return largest >= ONE_64TH && largest < LARGEST_FINITE;
}

// The halves that are judged are those that will be uploaded, so weights are packed once.
static bool fits_halves(const narrowing *job, oc_storage *halves) {
    if (job->is_uploaded(job->device, halves))
        return true;
    oc_scope *scratch = oc_subscope(job->builder->scope);
    const uint16_t *values = oc_evaluate(job->builder, halves, scratch);
    bool fits = is_in_range(values, oc_storage_bytes(halves) / sizeof *values);
    if (fits)
        oc_keep_result(halves, values, scratch);
    else
        oc_scope_release(scratch);
    return fits;
}

// The weights' own step stores halves, which spares a pass over them.
static oc_storage *narrow_weights(narrowing *job, oc_storage *weights) {
    if (!weights->is_constant || !weights->producer || !may_narrow(weights) ||
        oc_storage_count(weights) <= SMALL_CONSTANT)
        return weights;
    oc_builder *builder = job->builder;
    void **chosen = oc_map_place(builder->scope, &job->chosen, &weights->number, sizeof(int));
    if (!*chosen) {
        oc_storage *halves = oc_emit(builder, weights->producer, OC_FLOAT16, weights->layout);
        *chosen = fits_halves(job, halves) ? halves : weights;
    }
    return *chosen;
}

void oc_store_halves(oc_builder *builder, oc_device *device, oc_upload_test *is_uploaded) {
    narrowing job = {builder, device, is_uploaded, {0}};
    mark_wide(builder);
    for (int i = 0; i < builder->steps.count; i++) {
        oc_step *step = builder->steps.items[i];
        if (may_narrow(step->bindings[0]))
            step->bindings[0]->format = FORMAT_HALF;
        int slot = step->traits.scaled_binding;
        if (slot)
            step->bindings[slot] = narrow_weights(&job, step->bindings[slot]);
    }
    oc_prune_steps(builder);
}

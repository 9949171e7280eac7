// Joining the reductions of a norm or a softmax with the step that uses them. It goes by the steps,
// so it also finds the norms that a model spells out.
#include "base/numbers.h"
#include "ops/elementwise/elementwise.h"
#include "ops/reduce/reduce.h"
#include "ops/reduce/rows.kernel.h"

extern const oc_kernel oc_kernel_reduce, oc_kernel_rows;

enum {
    BLOCK_THREADS = 128, // two vectors of shared memory each
    TERMS_A_THREAD = 4,
    // The gather form, which checks the other, reads a whole row for each vector. Past this, the
    // launches that are saved are a small part of the time.
    MOST_GATHERED = 1 << 23
};

typedef struct found_rows {
    const oc_storage *input;
    const oc_storage *statistics[2];
    int count;
} found_rows;

static bool is_statistic_of(const oc_storage *storage, const oc_storage *input) {
    const oc_step *step = storage ? storage->producer : NULL;
    if (!step || step->call.kernel != &oc_kernel_reduce || step->bindings[1] != input ||
        storage->is_output || storage->type != OC_FLOAT32 || storage->format != FORMAT_WORD)
        return false;
    const reduce_params *params = step->call.params;
    return params->term < TERM_POSITION &&
           (params->length == 0 || params->length == input->layout.inner);
}

static const reduce_params *reduction_of(const oc_storage *statistic) {
    return statistic->producer->call.params;
}

static int position_of(const found_rows *found, const oc_storage *storage) {
    for (int k = 0; k < found->count; k++)
        if (found->statistics[k] == storage)
            return k;
    return -1;
}

// Takes the step's first stages, if they need only constants and the statistics.
static bool take_stages(const found_rows *found, const oc_step *step, int count,
                        row_stages *taken) {
    if (count > MAX_ROW_STAGES || oc_step_uses_kept(step))
        return false;
    for (taken->count = 0; taken->count < count; taken->count++) {
        epilogue_stage stage = step->call.launch.stages[taken->count];
        const oc_storage *operand = oc_stage_operand(step, &stage);
        stage.operand = operand ? position_of(found, operand) : OPERAND_CONSTANT;
        if ((operand && stage.operand < 0) || stage.keep != KEEP_SAME ||
            oc_response_of(stage.operation) == OC_MAY_JUMP)
            return false;
        taken->items[taken->count] = stage;
    }
    return true;
}

// Returns how many of the stages lead up to the last use of a statistic; 0 if there is none.
static int find_statistics(const oc_step *use, found_rows *found) {
    *found = (found_rows){.input = use->bindings[1]};
    for (int count = use->call.launch.stage_count; count > 0; count--) {
        const oc_storage *last = oc_stage_operand(use, &use->call.launch.stages[count - 1]);
        if (!is_statistic_of(last, found->input))
            continue;
        if (reduction_of(last)->is_centred) {
            const oc_storage *centre = last->producer->bindings[2];
            if (!is_statistic_of(centre, found->input) || reduction_of(centre)->is_centred ||
                reduction_of(centre)->length != reduction_of(last)->length)
                return 0;
            found->statistics[found->count++] = centre;
        }
        found->statistics[found->count++] = last;
        return count;
    }
    return 0;
}

static int uses_of(const oc_step *step, const oc_storage *storage) {
    int uses = 0;
    for (int slot = 1; slot < oc_call_binding_count(&step->call); slot++)
        uses += step->bindings[slot] == storage;
    return uses;
}

static bool describe_statistics(const found_rows *found, const oc_step *use, rows_params *params) {
    params->statistic_count = found->count;
    for (int k = 0; k < found->count; k++) {
        const oc_storage *statistic = found->statistics[k];
        const oc_step *step = statistic->producer;
        params->statistics[k].reduction = *reduction_of(statistic);
        if (statistic->readers !=
                uses_of(use, statistic) +
                    uses_of(found->statistics[found->count - 1]->producer, statistic) ||
            !take_stages(found, step, step->call.launch.stage_count, &params->statistics[k].ending))
            return false;
    }
    return true;
}

bool oc_join_rows(oc_builder *builder, const oc_step *use, oc_step *joined) {
    found_rows found;
    rows_params params = {0};
    int taken = use->call.kernel == &oc_kernel_copy ? find_statistics(use, &found) : 0;
    if (!taken || !oc_reads_only_floats(use) || !describe_statistics(&found, use, &params) ||
        !take_stages(&found, use, taken, &params.use))
        return false;
    tensor_layout layout = found.input->layout;
    int terms = found.statistics[0]->producer->traits.terms;
    if (!oc_same_layout(layout, use->bindings[0]->layout) ||
        oc_layout_vectors(layout) * terms > MOST_GATHERED)
        return false;

    params.block_rows = OC_LEAST_BLOCK_THREADS;
    while (params.block_rows > 2 && BLOCK_THREADS / params.block_rows * TERMS_A_THREAD < terms)
        params.block_rows /= 2;
    *joined = oc_new_step(&oc_kernel_rows, oc_copy(builder->scope, &params, sizeof params),
                          sizeof params, (oc_storage *[]){use->bindings[1]}, 1);
    joined->name = use->name;
    joined->bindings[0] = use->bindings[0];
    for (int i = taken; i < use->call.launch.stage_count; i++) {
        const epilogue_stage *stage = &use->call.launch.stages[i];
        oc_step_add_stage(joined, *stage, oc_stage_operand(use, stage));
    }
    joined->traits = (oc_step_traits){
        .turns = found.count + 1,
        .takes_exponential = params.statistics[found.count - 1].reduction.term == TERM_EXP,
        .blocks = (int)oc_divide_up(oc_layout_vectors(layout) / terms, params.block_rows),
        .block_threads = BLOCK_THREADS,
        .finishes_blocks = true};
    return true;
}

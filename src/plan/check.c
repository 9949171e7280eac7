// The check that a plan passes before it is trusted. It finds faults that repeat, not rare ones.
#include "plan/check.h"

#include "base/hash.h"
#include "device/trial.h"
#include "ops/elementwise/elementwise.h"

// A device that no longer returns what it is given is lost, and no other variant will help.
static void check_device_lives(oc_scope *scope, const oc_plan *plan, const planned_step *planned,
                               const oc_error *refusal) {
    oc_memory *memory = placement_of(plan, planned->step->bindings[0])->memory;
    uint32_t word = OC_POISON;
    oc_device_wait(plan->device, NULL); // takes the rest of the errors
    if (refusal->status == OC_OUT_OF_MEMORY ||
        oc_memory_write(memory, &word, sizeof word, NULL) != OC_OK ||
        oc_device_wait(plan->device, NULL) != OC_OK ||
        oc_memory_read(memory, &word, sizeof word, NULL) != OC_OK)
        oc_throw(scope, refusal->status, "%s failed in step \"%.200s\": %s", plan->device->info.gpu,
                 planned->step->name, refusal->message);
}

typedef struct launch_job {
    oc_scope *scope;
    const oc_plan *plan;
    const planned_step *planned;
} launch_job;

static void launch(void *context) {
    const launch_job *job = context;
    oc_scope *scope = job->scope;
    oc_check(scope, oc_commands_submit(oc_record_steps(scope, job->plan, job->planned, 1, 1),
                                       scope->error));
    oc_check(scope, oc_device_wait(job->plan->device, scope->error));
}

oc_status oc_launch_alone(oc_scope *scope, const oc_plan *plan, const planned_step *planned,
                          oc_error *refusal) {
    if (planned->is_on_cpu) {
        oc_check(scope, oc_run_cpu_step(plan, planned, scope->error));
        return OC_OK;
    }
    oc_scope *scratch = oc_subscope(scope);
    oc_status status = oc_try(scratch, launch, &(launch_job){scratch, plan, planned}, refusal);
    if (status != OC_OK)
        check_device_lives(scope, plan, planned, refusal);
    oc_scope_release(scratch);
    return status;
}

// Weights come back from the device, so the host need not pack them again.
static const void *download_constant(oc_scope *scope, const oc_plan *plan, const oc_step *step,
                                     const oc_storage *constant) {
    const void *contents = oc_download(scope, plan, constant);
    if (!oc_is_on_host(plan) &&
        oc_hash_weights(plan->device, 0, contents, oc_storage_bytes(constant)) !=
            placement_of(plan, constant)->checksum)
        oc_throw(scope, OC_DEVICE_FAILED,
                 "%s does not return the weights that it was given for step \"%.200s\"",
                 plan->device->info.gpu, step->name);
    return contents;
}

// Elementwise arithmetic is where drivers differ on negative integers.
static seeded_signs signs_for(const oc_step *step, int slot) {
    bool is_elementwise = step->call.kernel == &oc_kernel_copy || slot > step->call.input_count;
    return is_elementwise ? SIGNS_OF_ALL : SIGNS_OF_FLOATS;
}

// Weights that a run computes are seeded before they are packed, since kernels count on the zeros
// that packing puts between them.
static const void *seed_input(oc_scope *scope, const oc_plan *plan, const oc_step *step, int slot,
                              bool positive) {
    const oc_storage *input = step->bindings[slot];
    if (slot != step->traits.scaled_binding)
        return oc_seeded_contents(scope, input, input->number,
                                  positive ? SIGNS_NONE : signs_for(step, slot));
    const oc_step *packing = input->producer;
    const void *unpacked[] = {NULL, seed_input(scope, plan, packing, 1, positive)};
    return oc_run_on_host(scope, plan, oc_host_call(scope, packing), unpacked);
}

// Returns how many lanes could not be judged.
static int64_t check_with_seeded_inputs(oc_scope *scope, const oc_plan *plan,
                                        const planned_step *planned, bool positive) {
    const oc_step *step = planned->step;
    const void *inputs[OC_MAX_BINDINGS];
    for (int slot = 1; slot < oc_call_binding_count(&step->call); slot++) {
        const oc_storage *input = step->bindings[slot];
        inputs[slot] = input->is_constant ? download_constant(scope, plan, step, input)
                                          : seed_input(scope, plan, step, slot, positive);
        if (!input->is_constant)
            oc_upload(scope, plan, input, inputs[slot]);
    }
    oc_poison(scope, placement_of(plan, step->bindings[0])->memory);
    oc_error refusal;
    if (oc_launch_alone(scope, plan, planned, &refusal) != OC_OK) {
        oc_program_fail(planned->program, OC_DEVICE_FAILED, "does not launch: %s", refusal.message);
        return 0;
    }
    oc_judgement judgement =
        oc_judge_step(scope, plan, step, inputs, oc_download(scope, plan, step->bindings[0]));
    if (judgement.fault != OC_FAULT_NONE && (positive || !judgement.unjudged))
        oc_program_fail(planned->program, OC_WRONG_RESULT, "gives %s",
                        oc_judgement_text(scope, step, &judgement));
    return judgement.unjudged;
}

bool oc_check_step(oc_plan *plan, const planned_step *planned) {
    if (planned->is_on_cpu)
        return true;
    if (!planned->program->was_launched) {
        planned->program->was_launched = true;
        oc_scope *scope = oc_subscope(&plan->scope);
        oc_begin_trial(scope, plan->device,
                       oc_form_of(planned->step->call.kernel, planned->variant));
        // Negative inputs are outside the domain of roots and logarithms.
        if (check_with_seeded_inputs(scope, plan, planned, false) > 0)
            check_with_seeded_inputs(scope, plan, planned, true);
        oc_scope_release(scope);
    }
    return planned->program->status == OC_OK;
}

bool oc_check_programs(oc_plan *plan) {
    bool all_pass = true;
    for (int i = 0; i < plan->info.steps; i++)
        all_pass &= oc_check_step(plan, &plan->steps[i]);
    return all_pass;
}

static void seed_inputs(oc_scope *scope, const oc_plan *plan) {
    for (int i = 0; i < plan->input_count; i++) {
        const oc_storage *input = plan->inputs[i].storage;
        if (input->readers > 0)
            oc_upload(scope, plan, input, oc_seeded_contents(scope, input, i, SIGNS_OF_FLOATS));
    }
}

static bool is_new(oc_scope *scope, oc_map *seen, oc_memory *memory) {
    void **place = oc_map_place(scope, seen, &memory, sizeof(oc_memory *));
    bool was_empty = !*place;
    *place = memory;
    return memory && was_empty;
}

// The outputs alone would not do: an arg-max, or an empty list of boxes, hides most faults.
uint64_t oc_hash_results(oc_scope *scope, const oc_plan *plan) {
    uint64_t hash = 0;
    oc_map seen = {0};
    for (int i = plan->info.steps - 1; i >= 0; i--) {
        const oc_storage *result = plan->steps[i].step->bindings[0];
        if (is_new(scope, &seen, placement_of(plan, result)->memory) || result->is_output)
            hash = oc_hash(hash, oc_download(scope, plan, result), oc_storage_bytes(result));
    }
    return hash;
}

uint64_t oc_fingerprint(oc_plan *plan) {
    oc_scope *scope = oc_subscope(&plan->scope);
    seed_inputs(scope, plan);
    oc_check(scope, oc_run_steps(plan, scope->error));
    uint64_t hash = oc_hash_results(scope, plan);
    oc_scope_release(scope);
    return hash;
}

void oc_poison_results(oc_scope *scope, const oc_plan *plan) {
    oc_map done = {0};
    for (int i = 0; i < plan->info.steps; i++) {
        oc_memory *memory = placement_of(plan, plan->steps[i].step->bindings[0])->memory;
        if (is_new(scope, &done, memory))
            oc_poison(scope, memory);
    }
}

bool oc_check_recording(oc_plan *plan, uint64_t *fingerprint) {
    oc_scope *scope = oc_subscope(&plan->scope);
    seed_inputs(scope, plan);
    for (int i = 0; i < plan->info.steps; i++)
        oc_check(scope, oc_launch_alone(scope, plan, &plan->steps[i], scope->error));
    *fingerprint = oc_hash_results(scope, plan);
    bool agrees = true;
    for (int run = 0; run < 2 && agrees; run++) {
        oc_poison_results(scope, plan);
        oc_check(scope, oc_run_steps(plan, scope->error));
        agrees = oc_hash_results(scope, plan) == *fingerprint;
    }
    oc_scope_release(scope);
    return agrees;
}

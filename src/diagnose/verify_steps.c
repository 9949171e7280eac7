// Each step against the host, on the values that really reach it.
#include "diagnose/verify.h"

#include "device/trial.h"

#include <math.h>

static oc_tensor words_tensor(oc_scope *scope, const char *name, const void *data, size_t bytes) {
    return (oc_tensor){.name = name,
                       .type = OC_UINT32,
                       .rank = 1,
                       .shape = {(int64_t)(bytes / 4)},
                       .data = oc_copy(scope, data, bytes),
                       .bytes = bytes};
}

// Channels last, as they are stored: [outer, group, inner, lane].
static oc_tensor values_tensor(oc_scope *scope, const char *name, const oc_storage *storage,
                               const void *contents) {
    int64_t lanes = 4 * oc_layout_vectors(storage->layout);
    double *values = OC_NEW(scope, double, lanes);
    for (int64_t lane = 0; lane < lanes; lane++)
        values[lane] = oc_lane_value(storage, contents, lane);
    return (oc_tensor){.name = name,
                       .type = OC_FLOAT64,
                       .rank = 4,
                       .shape = {storage->layout.outer, (storage->layout.channels + 3) / 4,
                                 storage->layout.inner, 4},
                       .data = values,
                       .bytes = lanes * sizeof *values};
}

static void describe_binding(oc_scope *scope, oc_text *text, int slot, const oc_storage *storage,
                             oc_memory_shape shape) {
    oc_append(scope, text, "binding%d: %s, %d-bit %s in (outer %d, channels %d, inner %d); ", slot,
              slot ? "read" : "written", 8 * oc_format_words(storage->format),
              oc_is_float(storage->type) ? "floats" : "integers", storage->layout.outer,
              storage->layout.channels, storage->layout.inner);
    if (shape.width)
        oc_append(scope, text,
                  "a %dx%d array texture of %d layers, with %d unsigned words a texel\n",
                  shape.width, shape.height, shape.layers, shape.texel_words);
    else
        oc_append(scope, text, "a buffer of %zu bytes\n", oc_storage_bytes(storage));
}

static void keep_unbuilt_program(verification *job, const planned_step *planned) {
    const oc_program *program = planned->failed_program;
    oc_step_info *step = oc_copy(&job->scope, &planned->info, sizeof *step);
    step->variant = oc_variant_text(&job->scope, program->call.launch.variant);
    step->source = program->shader.code;
    step->source_bytes = program->shader.code_bytes;
    job->report.reproduction = (oc_reproduction){.step = step};
}

static void keep_reproduction(verification *job, const planned_step *planned, const void *expected,
                              const void *actual) {
    oc_scope *scope = &job->scope;
    const oc_step *step = planned->step;
    const oc_kernel_call *call = &planned->program->call;
    int bindings = oc_call_binding_count(call);
    oc_tensor *tensors = OC_NEW(scope, oc_tensor, bindings + 1);
    oc_text launch = {0};
    oc_append(scope, &launch,
              oc_uses_textures(job->plan->device) ? "%d rows of %d fragments"
                                                  : "%d work-groups of %d threads",
              oc_call_blocks(call), oc_call_threads(call));
    oc_append(scope, &launch, ", with first_block 0\n");
    for (int slot = 0; slot < bindings; slot++) {
        oc_memory *memory = placement_of(job->plan, step->bindings[slot])->memory;
        describe_binding(scope, &launch, slot, step->bindings[slot], memory->shape);
        size_t bytes =
            memory->shape.width ? memory->shape.bytes : oc_storage_bytes(step->bindings[slot]);
        if (slot == 0)
            continue;
        void *words = oc_allocate(scope, bytes, 1);
        oc_check(scope, oc_memory_read(memory, words, bytes, scope->error));
        tensors[slot - 1] = words_tensor(scope, oc_format(scope, "binding%d", slot), words, bytes);
    }
    tensors[bindings - 1] = values_tensor(scope, "expected", step->bindings[0], expected);
    tensors[bindings] = values_tensor(scope, "actual", step->bindings[0], actual);
    job->report.reproduction =
        (oc_reproduction){&planned->info, launch.chars, tensors, bindings + 1};
}

// Whether the host's result is infinite in places only because the plan stores it as halves.
static bool overflows(oc_scope *scope, const oc_plan *plan, const oc_step *step,
                      const void *const *inputs, const oc_judgement *narrow) {
    oc_storage output = *step->bindings[0];
    if (!narrow->unjudged || output.format != FORMAT_HALF || output.type == OC_FLOAT16)
        return false;
    oc_step wide = *step;
    output.format = FORMAT_WORD;
    wide.bindings[0] = &output;
    const void *zeros = oc_allocate(scope, oc_storage_bytes(&output), 1);
    return oc_judge_step(scope, plan, &wide, inputs, zeros).unjudged < narrow->unjudged;
}

// What building it has shown already.
static void note_history(oc_scope *scope, const planned_step *planned, oc_finding *finding) {
    if (planned->fault) {
        finding->fault = OC_FAULT_REFUSED;
        finding->detail = planned->fault;
    } else if (planned->thread_limit) {
        finding->detail = oc_format(scope, "was refitted: its program allows only %d threads",
                                    planned->thread_limit);
    } else if (!planned->is_on_cpu && planned->program->binary.data &&
               !planned->program->is_from_binary) {
        finding->detail = "was built anew: the driver refused its own stored program";
    }
}

// After a wrong step the right values go on, so that later steps are judged on their own.
static void verify_step(verification *job, oc_scope *scope, const planned_step *planned,
                        oc_finding *finding) {
    const oc_plan *plan = job->plan;
    const oc_step *step = planned->step;
    const oc_storage *output = step->bindings[0];
    const void *inputs[OC_MAX_BINDINGS];
    for (int slot = 1; slot < oc_call_binding_count(&step->call); slot++)
        inputs[slot] = oc_download(scope, plan, step->bindings[slot]);
    if (!planned->is_on_cpu) {
        oc_poison(scope, placement_of(plan, output)->memory);
        oc_begin_trial(scope, plan->device, oc_form_of(step->call.kernel, planned->variant));
    }
    oc_error refusal;
    bool was_refused = oc_launch_alone(scope, plan, planned, &refusal) != OC_OK;
    oc_end_trial(plan->device);
    const void *actual = oc_download(scope, plan, output);
    oc_judgement judgement = oc_judge_step(scope, plan, step, inputs, actual);
    finding->error = judgement.error;
    if (was_refused) {
        finding->fault = OC_FAULT_REFUSED;
        finding->detail = oc_format(&job->scope, "does not launch: %s", refusal.message);
    } else if (judgement.fault != OC_FAULT_NONE) {
        finding->fault = judgement.fault;
        finding->detail =
            oc_format(&job->scope, "gives %s", oc_judgement_text(scope, step, &judgement));
    } else {
        if (overflows(scope, plan, step, inputs, &judgement))
            *finding = (oc_finding){step->name, INFINITY, OC_FAULT_OVERFLOW,
                                    "gives values beyond 65504, the largest that fp16 holds"};
        return;
    }
    if (!job->report.reproduction.step && !planned->is_on_cpu)
        keep_reproduction(job, planned, judgement.expected, actual);
    oc_upload(scope, plan, output, judgement.expected);
}

void oc_verify_steps(verification *job) {
    oc_plan *plan = job->plan;
    oc_scope *scope = &job->scope;
    oc_finding *findings = OC_NEW(scope, oc_finding, plan->info.steps);
    job->report.steps = findings;
    job->report.step_count = plan->info.steps;
    oc_check(scope, oc_upload_inputs(plan, scope->error));
    for (int i = 0; i < plan->info.steps; i++) {
        findings[i].name = plan->steps[i].step->name;
        note_history(scope, &plan->steps[i], &findings[i]);
        if (plan->steps[i].failed_program && !job->report.reproduction.step)
            keep_unbuilt_program(job, &plan->steps[i]);
        oc_scope *scratch = oc_subscope(scope);
        verify_step(job, scratch, &plan->steps[i], &findings[i]);
        oc_scope_release(scratch);
        if (findings[i].fault != OC_FAULT_NONE && !job->report.first_wrong)
            job->report.first_wrong = &findings[i];
    }
}

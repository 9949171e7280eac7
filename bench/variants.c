// Times many variants of each distinct step of a model, to check and refit plan/estimate.c.
//
//     bench_variants MODEL DEVICE VARIANTS > times.csv
//
// The variants are the best few by the estimate, and a seeded sample of the rest. Each one's
// output is compared with that of the variant that the plan chose.
#include "base/numbers.h"
#include "plan/plan.h"
#include "plan/variant.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct sweep {
    oc_scope scope;
    oc_plan *plan;
    const planned_step *chosen;
    int count;
    bool found_wrong;
} sweep;

static const float *read_output(sweep *job) {
    const oc_storage *output = job->chosen->step->bindings[0];
    oc_memory *memory = placement_of(job->plan, output)->memory;
    float *values = oc_allocate(&job->scope, oc_storage_bytes(output), 1);
    oc_check(&job->scope,
             oc_memory_read(memory, values, oc_storage_bytes(output), job->scope.error));
    return values;
}

static bool agrees(const float *values, const float *expected, size_t count) {
    float largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = fmaxf(largest, fabsf(expected[i]));
    for (size_t i = 0; i < count; i++)
        if (!(fabsf(values[i] - expected[i]) <= 1e-4f * largest))
            return false;
    return true;
}

static void print_row(const sweep *job, kernel_variant variant, double milliseconds) {
    const oc_step *step = job->chosen->step;
    tensor_layout layout = step->bindings[0]->layout;
    printf("%d,%s,%d,%d,%d,%d,%d,%d,%d,%d,%d,%d,%d,%d,%.0f,%.3f\n",
           (int)(job->chosen - job->plan->steps), step->call.kernel->name,
           layout.outer * layout.inner, layout.channels, step->traits.turns, step->traits.terms,
           step->traits.pixel_loads, step->traits.group_loads, variant.tile_pixels,
           variant.tile_groups, variant.pixel_threads, variant.group_threads, variant.slices,
           variant.unroll, oc_estimate_cycles(job->plan->info.device, step, variant),
           milliseconds * 1e3);
}

static void sweep_step(void *context) {
    sweep *job = context;
    oc_scope *scope = &job->scope;
    oc_device *device = job->plan->device;
    oc_variants variants = oc_list_variants(scope, device, job->chosen->step, 0, true);
    int count = (int)oc_min(job->count, variants.count);
    oc_program **programs = OC_NEW(scope, oc_program *, count);
    for (int i = 0; i < count; i++) {
        double draw = i < count / 4 ? 0 : pow(drand48(), 3);
        int picked = i + (int)(draw * (variants.count - i));
        oc_kernel_call call = job->chosen->program->call;
        call.launch.variant = variants.items[picked];
        variants.items[picked] = variants.items[i];
        programs[i] = oc_program_create(scope, device, &call);
    }
    oc_programs_build(scope, device, programs, count);
    const float *expected = NULL;
    for (int i = 0; i < count; i++) {
        if (programs[i]->status != OC_OK)
            continue;
        planned_step candidate = {.step = job->chosen->step, .program = programs[i]};
        double milliseconds;
        oc_check(scope, oc_time_planned_step(job->plan, &candidate, &milliseconds, scope->error));
        const float *values = read_output(job);
        expected = expected ? expected : values;
        job->found_wrong |= !agrees(values, expected,
                                    oc_storage_bytes(candidate.step->bindings[0]) / sizeof(float));
        print_row(job, programs[i]->call.launch.variant, milliseconds);
    }
}

static bool is_repeat(const oc_plan *plan, int index) {
    for (int earlier = 0; earlier < index; earlier++)
        if (plan->steps[earlier].program == plan->steps[index].program)
            return true;
    return false;
}

static oc_status sweep_plan(oc_plan *plan, int count, oc_error *error) {
    size_t bytes = oc_plan_input(plan, 0)->bytes;
    float *input = malloc(bytes);
    for (size_t i = 0; input && i < bytes / sizeof *input; i++)
        input[i] = (float)drand48();
    oc_plan_bind_input(plan, 0, input, bytes, error);
    oc_status status = oc_plan_run(plan, error);
    free(input);
    printf(
        "step,kernel,pixels,channels,turns,terms,pixel_loads,group_loads,tile_pixels,tile_groups,"
        "pixel_threads,group_threads,slices,unroll,estimate,microseconds\n");
    for (int i = 0; i < plan->info.steps && status == OC_OK; i++) {
        sweep job = {.plan = plan, .chosen = &plan->steps[i], .count = count};
        status = oc_device_enter(plan->device, error);
        if (status == OC_OK && !is_repeat(plan, i))
            status = oc_try(&job.scope, sweep_step, &job, error);
        oc_scope_release(&job.scope);
        oc_device_leave(plan->device);
        if (job.found_wrong)
            status = oc_fail(error, OC_WRONG_RESULT, "the variants of step %d disagree", i);
    }
    return status;
}

int main(int argument_count, char **arguments) {
    oc_error error = {.message = "usage: bench_variants MODEL DEVICE VARIANTS"};
    oc_graph *graph = argument_count == 4 ? oc_graph_load(arguments[1], &error) : NULL;
    oc_device *device =
        graph ? oc_device_open(&(oc_device_params){.name = arguments[2]}, &error) : NULL;
    oc_plan *plan = device ? oc_plan_create(device, graph, NULL, &error) : NULL;
    bool is_done = plan && sweep_plan(plan, (int)strtol(arguments[3], NULL, 10), &error) == OC_OK;
    if (!is_done)
        fprintf(stderr, "%s\n", error.message);
    oc_plan_destroy(plan);
    oc_device_close(device);
    oc_graph_destroy(graph);
    return is_done ? 0 : 1;
}

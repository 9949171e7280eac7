// Times many variants of each distinct step of a model, to check and refit plan/estimate.c.
//
//     bench_variants MODEL DEVICE VARIANTS [fp16] > times.csv
//
// The variants are the best few by the estimate, and a seeded sample of the rest. Each is checked
// against the host.
#include "base/numbers.h"
#include "plan/check.h"
#include "plan/variant.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct sweep {
    oc_plan *plan;
    const planned_step *chosen;
    int count;
    bool found_wrong;
} sweep;

static void print_row(const sweep *job, kernel_variant variant, double milliseconds) {
    const oc_step *step = job->chosen->step;
    tensor_layout layout = step->bindings[0]->layout;
    printf("%d,%s,%d,%d,%d,%d,%d,%d,%d,%d,%d,%d,%d,%d,%d,%.0f,%.3f\n",
           (int)(job->chosen - job->plan->steps), step->call.kernel->name,
           layout.outer * layout.inner, layout.channels, step->traits.turns, step->traits.terms,
           step->traits.pixel_loads, step->traits.group_loads, variant.tile_pixels,
           variant.tile_groups, variant.pixel_threads, variant.group_threads, variant.slices,
           variant.unroll, variant.matrix.rows,
           oc_estimate_cycles(job->plan->info.device, step, variant), milliseconds * 1e3);
}

static void sweep_step(void *context) {
    sweep *job = context;
    oc_scope *scope = &job->plan->scope;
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
    oc_time_plan(job->plan, 100); // the clocks have dropped while the programs were built
    for (int i = 0; i < count; i++) {
        planned_step candidate = {.step = job->chosen->step, .program = programs[i]};
        double milliseconds;
        if (programs[i]->status != OC_OK)
            continue;
        oc_check(scope, oc_time_planned_step(job->plan, &candidate, &milliseconds, scope->error));
        print_row(job, programs[i]->call.launch.variant, milliseconds);
    }
    for (int i = 0; i < count; i++)
        job->found_wrong |= programs[i]->status == OC_OK &&
                            !oc_check_step(job->plan, &(planned_step){.step = job->chosen->step,
                                                                      .program = programs[i]});
}

static bool is_repeat(const oc_plan *plan, int index) {
    for (int earlier = 0; earlier < index; earlier++)
        if (plan->steps[earlier].program == plan->steps[index].program)
            return true;
    return false;
}

static oc_status sweep_plan(oc_plan *plan, int count, oc_error *error) {
    if (oc_uses_textures(plan->device))
        return oc_fail(error, OC_INVALID, "for fragment shaders, use bench_tiles");
    size_t bytes = oc_plan_input(plan, 0)->bytes;
    float *input = malloc(bytes);
    for (size_t i = 0; input && i < bytes / sizeof *input; i++)
        input[i] = (float)drand48();
    oc_plan_bind_input(plan, 0, input, bytes, error);
    oc_status status = oc_plan_run(plan, error);
    free(input);
    printf(
        "step,kernel,pixels,channels,turns,terms,pixel_loads,group_loads,tile_pixels,tile_groups,"
        "pixel_threads,group_threads,slices,unroll,matrix,estimate,microseconds\n");
    for (int i = 0; i < plan->info.steps && status == OC_OK; i++) {
        sweep job = {.plan = plan, .chosen = &plan->steps[i], .count = count};
        status = oc_device_enter(plan->device, error);
        if (status == OC_OK && !is_repeat(plan, i))
            status = oc_try(&plan->scope, sweep_step, &job, error);
        oc_device_leave(plan->device);
        if (job.found_wrong)
            status = oc_fail(error, OC_WRONG_RESULT, "a variant of step %d is wrong", i);
    }
    return status;
}

int main(int argument_count, char **arguments) {
    oc_error error = {.message = "usage: bench_variants MODEL DEVICE VARIANTS [fp16]"};
    oc_graph *graph = argument_count >= 4 ? oc_graph_load(arguments[1], &error) : NULL;
    oc_device *device =
        graph ? oc_device_open(&(oc_device_params){.name = arguments[2]}, &error) : NULL;
    oc_plan_params params = {.precision =
                                 argument_count > 4 ? OC_PRECISION_FP16 : OC_PRECISION_FP32};
    oc_plan *plan = device ? oc_plan_create(device, graph, &params, &error) : NULL;
    bool is_done = plan && sweep_plan(plan, (int)strtol(arguments[3], NULL, 10), &error) == OC_OK;
    if (!is_done)
        fprintf(stderr, "%s\n", error.message);
    oc_plan_destroy(plan);
    oc_device_close(device);
    oc_graph_destroy(graph);
    return is_done ? 0 : 1;
}

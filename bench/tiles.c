// Times each distinct step of a model with one tile, to check and refit the estimate for fragment
// shaders. A tile decides how its result is stored, so the whole model is planned with it.
//
//     bench_tiles MODEL DEVICE BITS PIXELS GROUPS UNROLL > times.csv
//
// BITS is 16 or 32. The outputs are compared with those of the plan that the estimate chose, in
// fp32. Several of these may be started at once: they plan together, and then time in turn.
#include "diagnose/seeded.h"
#include "plan/plan.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>

static int choose_tile(void *context, const oc_step *step, const kernel_variant *variants,
                       int count) {
    const kernel_variant *wanted = context;
    (void)step;
    for (int i = 0; i < count; i++)
        if (variants[i].tile_pixels == wanted->tile_pixels &&
            variants[i].tile_groups == wanted->tile_groups && variants[i].unroll == wanted->unroll)
            return i;
    return 0;
}

static oc_status print_times(oc_plan *plan, oc_error *error) {
    printf("step,uses,kernel,pixels,channels,turns,terms,tile_pixels,tile_groups,unroll,"
           "microseconds\n");
    for (int i = 0; i < plan->info.steps; i++) {
        const planned_step *planned = &plan->steps[i];
        int uses = 0;
        int first = i;
        for (int k = plan->info.steps - 1; k >= 0; k--) {
            uses += plan->steps[k].program == planned->program;
            first = plan->steps[k].program == planned->program ? k : first;
        }
        double milliseconds;
        if (first < i)
            continue;
        if (oc_plan_time_step(plan, i, &milliseconds, error) != OC_OK)
            return error->status;
        tensor_layout layout = planned->step->bindings[0]->layout;
        printf("%d,%d,%s,%d,%d,%d,%d,%d,%d,%d,%.1f\n", i, uses, planned->info.kernel,
               layout.outer * layout.inner, layout.channels, planned->step->traits.turns,
               planned->step->traits.terms, planned->variant.tile_pixels,
               planned->variant.tile_groups, planned->variant.unroll, milliseconds * 1e3);
    }
    return OC_OK;
}

static oc_status compare(oc_plan *plan, oc_plan *expected, oc_error *error) {
    if (oc_run_seeded(plan, error) != OC_OK || oc_run_seeded(expected, error) != OC_OK)
        return error->status;
    for (int i = 0; i < plan->output_count; i++)
        if (oc_tensor_error(oc_plan_output(plan, i), oc_plan_output(expected, i)) >
            plan->info.tolerance)
            return oc_fail(error, OC_WRONG_RESULT, "output %d is wrong with that tile", i);
    return OC_OK;
}

static int number(const char *text) {
    return (int)strtol(text, NULL, 10);
}

int main(int argument_count, char **arguments) {
    if (argument_count != 7) {
        fprintf(stderr, "usage: bench_tiles MODEL DEVICE BITS PIXELS GROUPS UNROLL\n");
        return 2;
    }
    oc_plan_params params = {.unchecked = true,
                             .precision = number(arguments[3]) == 16 ? OC_PRECISION_FP16
                                                                     : OC_PRECISION_FP32};
    kernel_variant wanted = {.tile_pixels = number(arguments[4]),
                             .tile_groups = number(arguments[5]),
                             .unroll = number(arguments[6])};
    int turn = open(arguments[1], O_RDONLY | O_CLOEXEC);
    flock(turn, LOCK_SH);
    oc_error error;
    oc_graph *graph = oc_graph_load(arguments[1], &error);
    oc_device *device =
        graph ? oc_device_open(&(oc_device_params){.name = arguments[2]}, &error) : NULL;
    oc_plan *expected =
        device ? oc_plan_create(device, graph, &(oc_plan_params){.unchecked = true}, &error) : NULL;
    plan_advice advice = {.choose = choose_tile, .context = &wanted};
    oc_plan *plan =
        expected ? oc_plan_create_advised(device, graph, &params, advice, &error) : NULL;
    bool is_done = plan && compare(plan, expected, &error) == OC_OK && flock(turn, LOCK_EX) == 0 &&
                   print_times(plan, &error) == OC_OK;
    if (!is_done)
        fprintf(stderr, "%s\n", error.message);
    oc_plan_destroy(plan);
    oc_plan_destroy(expected);
    oc_device_close(device);
    oc_graph_destroy(graph);
    return is_done ? 0 : 1;
}

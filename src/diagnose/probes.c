// Probes for the faults that drivers are known to have. Each is a small plan, which its own check
// compares with the host. Faults that would hang or reset a GPU are not probed.
#include "base/numbers.h"
#include "device/trial.h"
#include "diagnose/cases.h"
#include "diagnose/probe.kernel.h"
#include "ops/operator.h"
#include "plan/check.h"

extern const oc_kernel oc_kernel_probe;

enum {
    LONG_LOOP = 100000,
    CHAIN_LINKS = 24
};

typedef struct probe_row {
    oc_probe described;
    void (*compose)(oc_graph *graph, const oc_device *device);
    // The variant to try; any field that is zero is free.
    int threads;
    int slices;
    int tile_vectors;
    bool uses_matrices;
    oc_precision precision;
    void (*examine)(oc_plan *plan); // further, under the plan's scope
} probe_row;

static void lower_experiment(const oc_lowering *op) {
    probe_params params = {.experiment = (int)oc_int_attribute(op, "experiment", 0),
                           .loop_turns = (int)oc_int_attribute(op, "turns", 0)};
    oc_step step = OC_STEP(probe, params, oc_input(op, 0).storage);
    oc_shape shape = OC_SHAPE(op->builder, 4 * oc_int_attribute(op, "vectors", 1));
    op->outputs[0] =
        oc_whole(oc_emit(op->builder, &step, OC_FLOAT32, oc_plain_layout(oc_count(shape))), shape);
}

static void compose_experiment(oc_graph *graph, int experiment, int vectors, int turns) {
    static const oc_operator row = {.name = "Probe", .lower = lower_experiment};
    oc_compose_output(graph, OC_NODE(graph, row.name, OC_INPUT(graph, OC_FLOAT32, 4)));
    graph->nodes.items[0].own_operator = &row;
    OC_INTS(graph, "experiment", experiment);
    OC_INTS(graph, "vectors", vectors);
    OC_INTS(graph, "turns", turns);
}

#define EXPERIMENT(name, experiment, vectors)                                                      \
    static void name(oc_graph *graph, const oc_device *device) {                                   \
        (void)device;                                                                              \
        compose_experiment(graph, experiment, vectors, 0);                                         \
    }
EXPERIMENT(one_vector, PROBE_POSITION, 1)
EXPERIMENT(many_vectors, PROBE_POSITION, 70001)
EXPERIMENT(precision, PROBE_PRECISION, 1)
EXPERIMENT(large_tanh, PROBE_TANH, 1)

// Up to the cap that the driver is known to have, if any.
static void long_loop(oc_graph *graph, const oc_device *device) {
    int cap = device->info.limits.loop_iterations;
    compose_experiment(graph, PROBE_LOOP, 1, cap ? cap - 2 : LONG_LOOP);
}

// The convolution in the middle reads and writes halves in fp16.
static void convolutions(oc_graph *graph, const oc_device *device) {
    (void)device;
    const oc_value *x = OC_NODE(graph, "Conv", OC_INPUT(graph, OC_FLOAT32, 1, 4, 19, 23),
                                OC_SEEDED(graph, OC_FLOAT32, 68, 4, 1, 1));
    x = OC_NODE(graph, "Conv", x, OC_SEEDED(graph, OC_FLOAT32, 37, 68, 3, 3));
    OC_INTS(graph, "pads", 1, 1, 1, 1);
    oc_compose_output(graph, OC_NODE(graph, "Conv", x, OC_SEEDED(graph, OC_FLOAT32, 4, 37, 1, 1)));
}

static void chain(oc_graph *graph, const oc_device *device) {
    (void)device;
    const oc_value *x = OC_INPUT(graph, OC_FLOAT32, 1, 8, 48, 48);
    for (int link = 0; link < CHAIN_LINKS; link++) {
        x = OC_NODE(graph, "AveragePool", x);
        OC_INTS(graph, "kernel_shape", 3, 3);
        OC_INTS(graph, "pads", 2, 2, 0, 0);
    }
    oc_compose_output(graph, x);
}

static void examine_thread_limit(oc_plan *plan) {
    for (int i = 0; i < plan->info.steps; i++)
        if (plan->steps[i].thread_limit)
            oc_throw(&plan->scope, OC_UNSUPPORTED,
                     "the device allows %d threads in a work-group, but a built %s kernel only %d",
                     plan->device->info.limits.group_threads,
                     plan->steps[i].step->call.kernel->name, plan->steps[i].thread_limit);
}

static void examine_stored_program(oc_plan *plan) {
    oc_scope *scope = oc_subscope(&plan->scope);
    oc_device *device = plan->device;
    planned_step planned = plan->steps[0];
    oc_blob binary = device->backend->save_program
                         ? device->backend->save_program(scope, planned.program)
                         : (oc_blob){0};
    if (binary.bytes == 0)
        return;
    planned.program = oc_program_create(scope, device, &planned.program->call);
    planned.program->binary = binary;
    oc_begin_trial(scope, device, OC_STORED_FORM);
    oc_programs_build(scope, device, &planned.program, 1);
    oc_end_trial(device);
    if (!planned.program->is_from_binary)
        oc_throw(scope, OC_DEVICE_FAILED, "the driver refuses a program that it has just saved");
    if (planned.program->status != OC_OK || !oc_check_step(plan, &planned))
        oc_throw(scope, OC_WRONG_RESULT, "a program that was saved and loaded %s",
                 planned.program->log);
}

#define MOVES                                                                                      \
    "Each plan's check finds the steps that it affects, and moves them to a plainer variant or "   \
    "to the CPU."
#define GROUPS "Steps are refitted to smaller work-groups; every kernel is right at any size."

static const probe_row probes[] = {
    {{"one_vector", "Even the smallest launch is dropped or wrong, or data does not come back.",
      MOVES},
     .compose = one_vector},
    {{"every_tile", "Parts of a large launch are dropped, or land in the wrong place.", MOVES},
     .compose = many_vectors},
    {{"precision", "Floats or integers have fewer than 32 bits, as when highp runs as mediump.",
      MOVES},
     .compose = precision},
    {{"tanh", "The driver's tanh overflows on large arguments.",
      "Nothing is needed: Ocellus has its own tanh. Clamp the argument in your own shaders."},
     .compose = large_tanh},
    {{"long_loop", "Long loops silently stop short.",
      "No kernel loops more than a few thousand times; longer sums take several steps."},
     .compose = long_loop},
    {{"group_of_64", "A work-group of 64 threads is refused or wrong.", GROUPS},
     convolutions,
     .threads = 64,
     .slices = 1,
     .examine = examine_thread_limit},
    {{"group_of_128",
      "A work-group of 128 threads is refused or wrong, though the device states a higher limit.",
      GROUPS},
     convolutions,
     .threads = 128,
     .slices = 1,
     .examine = examine_thread_limit},
    {{"group_of_256",
      "A work-group of 256 threads is refused or wrong, though the device states a higher limit.",
      GROUPS},
     convolutions,
     .threads = 256,
     .slices = 1,
     .tile_vectors = 1,
     .examine = examine_thread_limit},
    {{"tiles",
      "Kernels that keep many values in registers, or write several render targets, go wrong.",
      MOVES},
     convolutions,
     .slices = 1,
     .tile_vectors = 4},
    {{"shared_memory", "Shared memory or barriers go wrong.",
      "Steps fall back to the gather form, which needs neither."},
     convolutions,
     .slices = 8},
    {{"halves", "Packing or unpacking halves goes wrong.",
      "fp32, the default, does not use them. " MOVES},
     convolutions,
     .slices = 1,
     .precision = OC_PRECISION_FP16},
    {{"matrix_unit", "Cooperative matrices go wrong.", "Steps fall back to ordinary arithmetic."},
     convolutions,
     .uses_matrices = true,
     .precision = OC_PRECISION_FP16},
    {{"dependent_chain", "A step can see stale data from the one before.",
      "Such plans wait for each step, which is slower."},
     .compose = chain},
    {{"stored_programs", "Programs that the driver saves do not work when they are loaded again.",
      "Every start confirms its stored programs by one run, and builds them from source if that "
      "differs."},
     one_vector,
     .examine = examine_stored_program},
};

bool oc_probe_at(int index, oc_probe *probe) {
    const oc_case *chosen = index >= OC_COUNT(probes) ? oc_case_at(index - OC_COUNT(probes)) : NULL;
    if (chosen)
        *probe = (oc_probe){chosen->name,
                            "This operator case is wrong, or cannot run on the device.", MOVES};
    else if (index >= 0 && index < OC_COUNT(probes))
        *probe = probes[index].described;
    return chosen || (index >= 0 && index < OC_COUNT(probes));
}

typedef struct probing {
    const probe_row *row;
    oc_device *device;
    oc_plan *plan;
} probing;

static int choose_probed(void *context, const oc_step *step, const kernel_variant *variants,
                         int count) {
    const probe_row *row = ((const probing *)context)->row;
    (void)step;
    for (int i = 0; i < count; i++) {
        kernel_variant variant = variants[i];
        if ((!row->threads || oc_variant_threads(variant) == row->threads) &&
            (!row->slices || variant.slices == row->slices) &&
            (!row->tile_vectors ||
             variant.tile_pixels * variant.tile_groups == row->tile_vectors) &&
            row->uses_matrices == (variant.matrix.threads > 0))
            return i;
    }
    return 0;
}

static void fill_probe(oc_graph *graph, void *context) {
    const probing *job = context;
    job->row->compose(graph, job->device);
}

static void examine(void *context) {
    const probing *job = context;
    job->row->examine(job->plan);
}

static bool applies(const probe_row *row, const oc_device *device) {
    const oc_limits *limits = &device->info.limits;
    return row->threads <= limits->group_threads && (row->slices <= 1 || limits->shared_bytes) &&
           (!row->uses_matrices || device->matrix.threads);
}

oc_status oc_probe_run(oc_device *device, int index, oc_error *error) {
    if (!oc_probe_at(index, &(oc_probe){0}))
        return oc_fail(error, OC_INVALID, "there is no probe %d", index);
    if (index >= OC_COUNT(probes))
        return oc_case_check(oc_case_at(index - OC_COUNT(probes)), device, NULL, error);
    probing job = {.row = &probes[index], .device = device};
    if (!applies(job.row, device))
        return OC_OK;
    oc_error why = {0};
    oc_graph *graph = oc_graph_build(fill_probe, &job, &why);
    oc_plan_params params = {.strict = true, .precision = job.row->precision};
    job.plan = graph ? oc_plan_create_advised(device, graph, &params,
                                              (plan_advice){choose_probed, &job, true}, &why)
                     : NULL;
    if (job.plan && job.row->examine)
        oc_device_try(device, &job.plan->scope, examine, &job, &why);
    oc_plan_destroy(job.plan);
    oc_graph_destroy(graph);
    return why.status == OC_OK ? OC_OK : oc_fail(error, why.status, "%s", why.message);
}

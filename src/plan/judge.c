// Telling a driver's fault from honest rounding.
#include "base/numbers.h"
#include "device/cpu/team.h"
#include "kernel/operation_codes.kernel.h"
#include "plan/check.h"

#include <fp16.h>
#include <math.h>
#include <string.h>

// Of the largest value. Sums in another order differ by a hundredth of this, and arithmetic in
// half precision by ten times it.
static const double tolerance = 1e-4;
// Of the sum of a result's terms without their signs: what rounding may have moved it by.
static const float rounding = 4e-6f;
// Of each value: storing a half may round either way.
static const double half_step = 1.0 / 1024;

enum {
    WIDEST_SHIFT = 64
};

typedef struct comparison {
    oc_scope *scope;
    const oc_plan *plan;
    const oc_step *step;
    const void *const *inputs;
    const oc_storage *output;
    int64_t lanes;
    const void *actual;
    const void *expected;
    const void *nudged[2]; // the host's results with the kernel's own moved down and up
    double largest;
} comparison;

static inline double lane_value(const oc_storage *storage, const void *contents, int64_t lane) {
    if (storage->format == FORMAT_WORD)
        return oc_is_float(storage->type) ? (double)((const float *)contents)[lane]
                                          : ((const int32_t *)contents)[lane];
    if (storage->format == FORMAT_HALF)
        return fp16_ieee_to_fp32_value(((const uint16_t *)contents)[lane]);
    return storage->format == FORMAT_SIGNED_BYTE ? ((const int8_t *)contents)[lane]
                                                 : ((const uint8_t *)contents)[lane];
}

double oc_lane_value(const oc_storage *storage, const void *contents, int64_t lane) {
    return lane_value(storage, contents, lane);
}

void *oc_run_on_host(oc_scope *scope, const oc_plan *plan, oc_kernel_call call,
                     const void *const *inputs) {
    tensor *output = &call.launch.output;
    void *result = output->memory.address =
        oc_allocate(scope, oc_layout_vectors(output->layout), oc_vector_bytes(output));
    for (int slot = 1; slot < oc_call_binding_count(&call); slot++)
        oc_call_binding(&call, slot)->memory.address = (void *)inputs[slot];
    oc_run_call(scope, &call, plan->device->cpu_set, plan->device->threads);
    return result;
}

static double largest_finite(const oc_storage *storage, const void *contents, int64_t lanes) {
    double largest = 0;
    for (int64_t lane = 0; lane < lanes; lane++) {
        double magnitude = fabs(lane_value(storage, contents, lane));
        largest = magnitude > largest && isfinite(magnitude) ? magnitude : largest;
    }
    return largest;
}

// How many stages pass before the value is a float; -1 if it never is one.
static int stages_before_floats(const oc_step *step) {
    const kernel_launch *launch = &step->call.launch;
    for (int i = 0; i < launch->stage_count; i++)
        if (takes_floats(launch->stages[i].operation))
            return i;
    return oc_is_float(step->bindings[0]->type) ? launch->stage_count : -1;
}

static const void *without_signs(oc_scope *scope, const oc_storage *storage, const void *contents) {
    if (!oc_is_float(storage->type) || oc_format_words(storage->format) == 1)
        return contents;
    uint32_t *words = oc_copy(scope, contents, oc_storage_bytes(storage));
    for (size_t i = 0; i < oc_storage_bytes(storage) / sizeof *words; i++)
        words[i] &= storage->format == FORMAT_HALF ? 0x7fff7fffu : 0x7fffffffu;
    return words;
}

// Terms may cancel, and an epilogue may magnify what is left or jump at it. So the host works out
// how far rounding can move the kernel's result, and what the epilogue makes of both extremes.
static void find_extremes(comparison *job, int position) {
    const void *magnitudes[OC_MAX_BINDINGS];
    oc_kernel_call call = oc_host_call(job->scope, job->step);
    for (int slot = 1; slot < oc_call_binding_count(&call); slot++)
        magnitudes[slot] = without_signs(job->scope, job->step->bindings[slot], job->inputs[slot]);
    oc_kernel_call bare = call;
    bare.launch.stage_count = position;
    bare.launch.output.format = FORMAT_WORD;
    double scale =
        largest_finite(&(oc_storage){.type = OC_FLOAT32},
                       oc_run_on_host(job->scope, job->plan, bare, magnitudes), job->lanes);

    epilogue_stage *stages = call.launch.stages;
    memmove(&stages[position + 1], &stages[position],
            (call.launch.stage_count++ - position) * sizeof *stages);
    for (int side = 0; side < 2; side++) {
        float nudge = fmaxf(rounding, job->step->traits.rounding) * (float)(side ? scale : -scale);
        stages[position] = (epilogue_stage){
            .operation = OP_ADD, .operand = OPERAND_CONSTANT, .constant = fp32_to_bits(nudge)};
        job->nudged[side] = oc_run_on_host(job->scope, job->plan, call, job->inputs);
    }
}

static inline bool is_allowed(const comparison *job, int64_t lane, double actual, double expected) {
    const oc_storage *output = job->output;
    double slack = oc_is_float(output->type) ? tolerance * job->largest + 1e-37 : 0;
    if (output->format == FORMAT_HALF)
        slack += half_step * fabs(expected) + 6.2e-5; // below that, halves may be flushed to zero
    double lowest = expected;
    double highest = expected;
    for (int side = 0; side < 2 && job->nudged[side]; side++) {
        double extreme = lane_value(output, job->nudged[side], lane);
        if (!isfinite(extreme))
            return true;
        lowest = fmin(lowest, extreme);
        highest = fmax(highest, extreme);
    }
    return actual >= lowest - slack && actual <= highest + slack;
}

static bool is_poison(const comparison *job, int64_t lane) {
    return ((const uint32_t *)job->actual)[lane * oc_format_words(job->output->format) / 4] ==
           OC_POISON;
}

typedef struct tally {
    oc_judgement judgement;
    double worst; // of the finite differences
    int64_t zeros;
    int64_t nans;
    int64_t unwritten;
} tally;

static tally count_wrong(const comparison *job) {
    tally found = {.judgement = {.expected = job->expected}};
    for (int64_t lane = 0; lane < job->lanes; lane++) {
        double actual = lane_value(job->output, job->actual, lane);
        double expected = lane_value(job->output, job->expected, lane);
        found.zeros += actual == 0;
        found.judgement.unjudged += !isfinite(expected);
        if (actual == expected || (!isfinite(expected) && !is_poison(job, lane)))
            continue;
        found.worst = fabs(actual - expected) > found.worst ? fabs(actual - expected) : found.worst;
        if (is_allowed(job, lane, actual, expected))
            continue;
        found.judgement.first_wrong =
            found.judgement.wrong_count++ ? found.judgement.first_wrong : lane;
        found.nans += isnan(actual);
        found.unwritten += is_poison(job, lane);
    }
    return found;
}

static bool is_shifted_by(const comparison *job, int64_t shift) {
    int64_t misses = 0;
    for (int64_t lane = oc_max(-shift, 0); lane < oc_min(job->lanes - shift, job->lanes); lane++) {
        double expected = lane_value(job->output, job->expected, lane);
        misses +=
            !is_allowed(job, lane, lane_value(job->output, job->actual, lane + shift), expected);
        if (misses > oc_min(job->lanes, lane + 200) / 8)
            return false;
    }
    return true;
}

static oc_fault classify(const comparison *job, const tally *found) {
    // First, since a shift leaves an edge unwritten.
    for (int64_t shift = 1; shift <= oc_min(4 * WIDEST_SHIFT, job->lanes / 4);
         shift += shift < 4 ? 1 : 4)
        if (found->judgement.wrong_count > job->lanes / 4 &&
            (is_shifted_by(job, shift) || is_shifted_by(job, -shift)))
            return OC_FAULT_SHIFTED;
    if (found->unwritten)
        return OC_FAULT_UNWRITTEN;
    if (found->zeros == job->lanes)
        return OC_FAULT_ZEROS;
    if (found->nans)
        return OC_FAULT_NAN;
    return OC_FAULT_WRONG;
}

oc_judgement oc_judge_step(oc_scope *scope, const oc_plan *plan, const oc_step *step,
                           const void *const *inputs, const void *actual) {
    const oc_storage *output = step->bindings[0];
    comparison job = {.scope = scope,
                      .plan = plan,
                      .step = step,
                      .inputs = inputs,
                      .output = output,
                      .lanes = 4 * oc_layout_vectors(output->layout),
                      .actual = actual};
    job.expected = oc_run_on_host(scope, plan, oc_host_call(scope, step), inputs);
    job.largest = largest_finite(output, job.expected, job.lanes);
    tally found = count_wrong(&job);
    int position = stages_before_floats(step);
    // A few quantised values always fall on the other side of a tie.
    bool is_ties = position >= 0 && (output->type == OC_INT8 || output->type == OC_UINT8) &&
                   found.worst <= 1 && found.judgement.wrong_count <= job.lanes / 100;
    if (is_ties) {
        found.judgement.wrong_count = 0;
    } else if (found.judgement.wrong_count && position >= 0 && step->call.kernel->path) {
        find_extremes(&job, position);
        found = count_wrong(&job);
    }
    if (step->traits.may_jump && !found.unwritten && !found.nans &&
        found.judgement.wrong_count <= job.lanes / 100)
        found.judgement.wrong_count = 0;
    found.judgement.error =
        found.nans ? INFINITY : found.worst / (job.largest > 0 ? job.largest : 1);
    found.judgement.fault = found.judgement.wrong_count ? classify(&job, &found) : OC_FAULT_NONE;
    return found.judgement;
}

const char *oc_judgement_text(oc_scope *scope, const oc_step *step, const oc_judgement *judgement) {
    static const char *const texts[] = {[OC_FAULT_NONE] = "right values",
                                        [OC_FAULT_WRONG] = "wrong values",
                                        [OC_FAULT_ZEROS] = "all zeros",
                                        [OC_FAULT_NAN] = "NaN",
                                        [OC_FAULT_UNWRITTEN] = "unwritten values",
                                        [OC_FAULT_SHIFTED] = "shifted values"};
    if (judgement->fault == OC_FAULT_NONE || judgement->fault == OC_FAULT_ZEROS)
        return texts[judgement->fault];
    return oc_format(scope, "%s in %lld of %lld places", texts[judgement->fault],
                     (long long)judgement->wrong_count,
                     4 * (long long)oc_layout_vectors(step->bindings[0]->layout));
}

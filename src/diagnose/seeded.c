#include "diagnose/seeded.h"

#include "graph/image.h"
#include "plan/check.h"

#include <fp16.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static uint32_t seeded_bits(oc_type type, unsigned short state[3]) {
    if (oc_is_float(type)) {
        float value = (float)(2 * erand48(state) - 1);
        return type == OC_FLOAT16 ? fp16_ieee_from_fp32_value(value) : fp32_to_bits(value);
    }
    uint32_t random = (uint32_t)nrand48(state) >> 8;
    if (oc_type_size(type) == 1)
        return random & (type == OC_BOOL ? 1 : 255);
    bool is_signed = type == OC_INT16 || type == OC_INT32 || type == OC_INT64;
    return is_signed && random % 2 ? -(1 + random % 3) : 1 + random % 3;
}

void *oc_seeded_values(oc_scope *scope, oc_type type, int64_t count, int seed) {
    unsigned short state[3] = {1, seed, 3};
    size_t size = oc_type_size(type);
    char *values = oc_allocate(scope, count, size);
    for (int64_t i = 0; i < count; i++) {
        uint32_t bits = seeded_bits(type, state);
        if (oc_needs_conversion(type))
            oc_widen_elements(type, &bits, 1, values + i * size);
        else
            memcpy(values + i * size, &bits, size);
    }
    return values;
}

static void bind_seeded(oc_plan *plan, int index) {
    oc_scope *scope = &plan->scope;
    if (plan->inputs[index].image) {
        oc_image image = *plan->inputs[index].image;
        oc_tensor pixels = oc_image_tensor(&image);
        image.data = oc_seeded_values(scope, pixels.type, oc_tensor_count(&pixels), index);
        oc_check(scope, oc_plan_bind_image(plan, index, &image, scope->error));
        return;
    }
    const oc_tensor *input = oc_plan_input(plan, index);
    const void *values = oc_seeded_values(scope, input->type, oc_tensor_count(input), index);
    oc_check(scope, oc_plan_bind_input(plan, index, values, input->bytes, scope->error));
}

static void poison_and_run(void *context) {
    oc_plan *plan = context;
    oc_poison_results(&plan->scope, plan);
    for (int i = 0; i < plan->input_count; i++)
        bind_seeded(plan, i);
    oc_check(&plan->scope, oc_plan_run(plan, plan->scope.error));
}

oc_status oc_run_seeded(oc_plan *plan, oc_error *error) {
    return oc_device_try(plan->device, &plan->scope, poison_and_run, plan, error);
}

static oc_status compare_output(const oc_tensor *actual, const oc_tensor *expected,
                                double tolerance, int levels, oc_error *error) {
    if (oc_is_float(expected->type)) {
        double off = oc_tensor_error(actual, expected);
        if (off > tolerance)
            return oc_fail(error, OC_WRONG_RESULT,
                           "%s is off the reference by %.2g of its largest value; %g is allowed",
                           actual->name, off, tolerance);
        return OC_OK;
    }
    if (actual->bytes != expected->bytes)
        return oc_fail(error, OC_WRONG_RESULT, "%s has %lld elements instead of %lld", actual->name,
                       (long long)oc_tensor_count(actual), (long long)oc_tensor_count(expected));
    for (int64_t i = 0; i < oc_tensor_count(expected); i++)
        if (fabs(oc_tensor_element(actual, i) - oc_tensor_element(expected, i)) > levels)
            return oc_fail(error, OC_WRONG_RESULT, "element %lld of %s is %.0f instead of %.0f",
                           (long long)i, actual->name, oc_tensor_element(actual, i),
                           oc_tensor_element(expected, i));
    return OC_OK;
}

oc_status oc_compare_outputs(const oc_plan *actual, const oc_plan *expected, double tolerance,
                             int levels, oc_error *error) {
    oc_status status = OC_OK;
    for (int i = 0; status == OC_OK && oc_plan_output(actual, i); i++)
        status = compare_output(oc_plan_output(actual, i), oc_plan_output(expected, i), tolerance,
                                levels, error);
    return status;
}

#include "base/numbers.h"
#include "graph/graph.h"

#include <fp16.h>
#include <math.h>
#include <string.h>

static const struct {
    const char *name;
    size_t size;
    int onnx_code;
} types[] = {
    [OC_FLOAT32] = {"float32", 4, 1},  [OC_FLOAT16] = {"float16", 2, 10},
    [OC_FLOAT64] = {"float64", 8, 11}, [OC_INT8] = {"int8", 1, 3},
    [OC_INT16] = {"int16", 2, 5},      [OC_INT32] = {"int32", 4, 6},
    [OC_INT64] = {"int64", 8, 7},      [OC_UINT8] = {"uint8", 1, 2},
    [OC_UINT16] = {"uint16", 2, 4},    [OC_UINT32] = {"uint32", 4, 12},
    [OC_UINT64] = {"uint64", 8, 13},   [OC_BOOL] = {"bool", 1, 9},
};

const char *oc_type_name(oc_type type) {
    return (unsigned)type < OC_COUNT(types) ? types[type].name : "unknown";
}

size_t oc_type_size(oc_type type) {
    return (unsigned)type < OC_COUNT(types) ? types[type].size : 0;
}

bool oc_is_float(oc_type type) {
    return type == OC_FLOAT32 || type == OC_FLOAT16 || type == OC_FLOAT64;
}

bool oc_type_from_onnx(int64_t code, oc_type *type) {
    for (int i = 0; i < OC_COUNT(types); i++) {
        if (types[i].onnx_code == code) {
            *type = (oc_type)i;
            return true;
        }
    }
    return false;
}

int64_t oc_tensor_count(const oc_tensor *tensor) {
    if (tensor->rank < 0 || tensor->rank > OC_MAX_RANK)
        return -1;
    int64_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->shape[axis] < 0 || __builtin_mul_overflow(count, tensor->shape[axis], &count))
            return -1;
    return count;
}

double oc_tensor_element(const oc_tensor *tensor, int64_t index) {
    const void *data = tensor->data;
    switch (tensor->type) {
    case OC_FLOAT32:
        return ((const float *)data)[index];
    case OC_FLOAT16:
        return fp16_ieee_to_fp32_value(((const uint16_t *)data)[index]);
    case OC_FLOAT64:
        return ((const double *)data)[index];
    case OC_INT8:
        return ((const int8_t *)data)[index];
    case OC_INT16:
        return ((const int16_t *)data)[index];
    case OC_INT32:
        return ((const int32_t *)data)[index];
    case OC_INT64:
        return (double)((const int64_t *)data)[index];
    case OC_UINT16:
        return ((const uint16_t *)data)[index];
    case OC_UINT32:
        return ((const uint32_t *)data)[index];
    case OC_UINT64:
        return (double)((const uint64_t *)data)[index];
    case OC_UINT8:
    case OC_BOOL:
        break;
    }
    return ((const uint8_t *)data)[index];
}

double oc_tensor_error(const oc_tensor *actual, const oc_tensor *expected) {
    if (actual->type != expected->type || actual->rank != expected->rank || actual->rank < 0 ||
        memcmp(actual->shape, expected->shape, actual->rank * sizeof *actual->shape) != 0)
        return INFINITY;
    double largest = 0;
    double worst = 0;
    for (int64_t i = 0, count = oc_tensor_count(expected); i < count; i++) {
        double got = oc_tensor_element(actual, i);
        double wanted = oc_tensor_element(expected, i);
        if (isfinite(got) && isfinite(wanted)) {
            largest = fmax(largest, fabs(wanted));
            worst = fmax(worst, fabs(got - wanted));
        } else if (got != wanted && !(isnan(got) && isnan(wanted))) {
            return INFINITY;
        }
    }
    return worst > 0 ? worst / largest : 0;
}

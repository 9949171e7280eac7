#include "base/numbers.h"
#include "graph/graph.h"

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

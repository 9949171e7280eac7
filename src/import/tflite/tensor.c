#include "base/numbers.h"
#include "import/tflite/reader.h"

#include <math.h>
#include <string.h>

enum {
    TENSOR_SHAPE,
    TENSOR_TYPE,
    TENSOR_BUFFER,
    TENSOR_NAME,
    TENSOR_QUANTISATION,
    TENSOR_IS_VARIABLE,
    TENSOR_SPARSITY,
    TENSOR_SHAPE_SIGNATURE,
    TENSOR_EXTERNAL_BUFFER = 10,
};
enum {
    QUANTISATION_SCALE = 2,
    QUANTISATION_ZERO_POINT,
    QUANTISATION_DETAILS_TYPE,
    QUANTISATION_AXIS = 6,
};
enum {
    BUFFER_DATA,
    BUFFER_OFFSET,
    BUFFER_SIZE,
};

// By TFLite's number for them. Those that are supported are spelt as oc_type_name spells them.
static const char *const type_names[] = {
    "float32",  "float16",  "int32",     "uint8",         "int64",       "string",
    "bool",     "int16",    "complex64", "int8",          "float64",     "complex128",
    "uint64",   "resource", "variant",   "uint32",        "uint16",      "int4",
    "bfloat16", "int2",     "uint4",     "float8_e4m3fn", "float8_e5m2",
};

oc_bytes oc_tflite_buffer(oc_flat_list buffers, int64_t index) {
    if (index == 0)
        return (oc_bytes){0};
    oc_flat_table buffer = oc_flat_table_at(buffers, index);
    // A model past FlatBuffers' 2 GB has its weights after the tables. An offset of 1 means none.
    uint64_t offset = oc_flat_int(buffer, BUFFER_OFFSET, 8, 0);
    return offset > 1 ? oc_flat_range(buffer.file, offset, oc_flat_int(buffer, BUFFER_SIZE, 8, 0))
                      : oc_flat_bytes(buffer, BUFFER_DATA);
}

static const char *read_type(oc_scope *scope, oc_tflite_tensor *read) {
    uint8_t code = (uint8_t)oc_flat_int(read->table, TENSOR_TYPE, 1, 0);
    const char *name =
        code < OC_COUNT(type_names) ? type_names[code] : oc_format(scope, "number %d", code);
    for (oc_type type = 0; oc_type_size(type); type++) {
        if (!strcmp(oc_type_name(type), name)) {
            read->tensor.type = type;
            return NULL;
        }
    }
    return oc_format(scope, "its type %s is not supported", name);
}

static const char *read_shape(oc_scope *scope, oc_tflite_tensor *read) {
    oc_flat_list sizes = oc_flat_items(read->table, TENSOR_SHAPE, 4);
    if (sizes.count > OC_MAX_RANK)
        return oc_format(scope, "its rank is %d, and the limit is %d", sizes.count, OC_MAX_RANK);
    read->tensor.rank = sizes.count;
    for (int axis = 0; axis < sizes.count; axis++)
        read->tensor.shape[axis] = oc_max(oc_flat_int_at(sizes, axis), -1);
    return NULL;
}

static const oc_value *read_zero_points(oc_graph *graph, oc_flat_list points, oc_tensor tensor) {
    size_t width = oc_type_size(tensor.type);
    int64_t count = oc_tensor_count(&tensor);
    uint8_t *data = oc_allocate(&graph->scope, count, width);
    for (int i = 0; points.count && i < count; i++) {
        int64_t point = oc_flat_int_at(points, points.count == 1 ? 0 : i);
        memcpy(data + i * width, &point, width);
    }
    tensor.data = data;
    tensor.bytes = count * width;
    return oc_graph_add_value(graph, tensor);
}

static const char *read_quantisation(oc_graph *graph, oc_tflite_tensor *read) {
    oc_flat_table table = oc_flat_child(read->table, TENSOR_QUANTISATION);
    if (oc_flat_int(table, QUANTISATION_DETAILS_TYPE, 1, 0))
        return "its quantisation, which is custom or by blocks, is not supported";
    oc_flat_list scales = oc_flat_items(table, QUANTISATION_SCALE, 4);
    oc_type type = read->tensor.type;
    // Converters leave a scale on some floats, and a scale of 0 on plain integers.
    if (type == OC_FLOAT32 || type == OC_FLOAT16 || type == OC_FLOAT64 || type == OC_BOOL ||
        scales.count == 0 || (scales.count == 1 && oc_flat_float_at(scales, 0) == 0))
        return NULL;
    for (int i = 0; i < scales.count; i++)
        if (!isfinite(oc_flat_float_at(scales, i)))
            oc_throw(&graph->scope, OC_INVALID, "tensor \"%.200s\" has the scale %g",
                     read->tensor.name, oc_flat_float_at(scales, i));
    oc_tensor list = {.name = read->tensor.name,
                      .rank = scales.count > 1,
                      .shape = {scales.count},
                      .data = scales.data,
                      .bytes = scales.count * sizeof(float)};
    read->scale = oc_graph_add_value(graph, list);
    list.type = type;
    oc_flat_list points = oc_flat_items(table, QUANTISATION_ZERO_POINT, 8);
    read->zero_point = read_zero_points(graph, points, list);
    if (scales.count == 1) {
        read->tensor.scale = oc_flat_float_at(scales, 0);
        read->tensor.zero_point = points.count ? (int)oc_flat_int_at(points, 0) : 0;
    }
    // Some converters give a bias the axis of its weights.
    read->axis = read->tensor.rank == 1 ? 0 : (int)oc_flat_int(table, QUANTISATION_AXIS, 4, 0);
    return NULL;
}

oc_tflite_tensor *oc_tflite_read_tensor(oc_graph *graph, oc_flat_table table, oc_flat_list buffers,
                                        int index) {
    oc_scope *scope = &graph->scope;
    oc_tflite_tensor *read = OC_NEW(scope, oc_tflite_tensor, 1);
    read->table = table;
    const char *name = oc_flat_text(table, TENSOR_NAME);
    read->tensor.name = *name ? name : oc_format(scope, "tensor_%d", index);
    const char *problem = read_type(scope, read);
    problem = problem ? problem : read_shape(scope, read);
    problem = problem ? problem : read_quantisation(graph, read);
    read->is_variable = oc_flat_int(table, TENSOR_IS_VARIABLE, 1, 0);
    if (read->is_variable)
        problem = "it keeps its value between runs, which is not supported";
    if (oc_flat_int(table, TENSOR_EXTERNAL_BUFFER, 4, 0))
        problem = "its values are in another file, which is not supported";
    if (problem)
        read->problem = oc_format(scope, "tensor \"%.200s\": %s", read->tensor.name, problem);
    oc_bytes data = oc_tflite_buffer(buffers, oc_flat_int(table, TENSOR_BUFFER, 4, 0));
    read->tensor.data = data.size ? data.data : NULL;
    read->tensor.bytes = data.size;
    return read;
}

oc_tensor oc_tflite_describe(const oc_tflite_tensor *tensor) {
    oc_tensor described = tensor->tensor;
    described.data = NULL;
    described.bytes = 0;
    oc_flat_list signature = oc_flat_items(tensor->table, TENSOR_SHAPE_SIGNATURE, 4);
    for (int axis = 0; signature.count == described.rank && axis < described.rank; axis++)
        if (oc_flat_int_at(signature, axis) < 0)
            described.shape[axis] = -1;
    return described;
}

static const oc_value *constant_of(oc_graph *graph, const oc_tflite_tensor *read) {
    oc_tensor tensor = read->tensor;
    oc_flat_table sparsity = oc_flat_child(read->table, TENSOR_SPARSITY);
    if (sparsity.position)
        return oc_tflite_densify(graph, tensor, sparsity);
    int64_t count = oc_tensor_count(&tensor);
    tensor.data = count == 0 ? "" : tensor.data;
    if (!tensor.data)
        oc_throw(&graph->scope, OC_INVALID, "tensor \"%.200s\" is read before it is written",
                 tensor.name);
    if (count < 0 || (uint64_t)count > tensor.bytes / oc_type_size(tensor.type))
        oc_throw(&graph->scope, OC_INVALID,
                 "tensor \"%.200s\" has %zu bytes, which are too few for its shape", tensor.name,
                 tensor.bytes);
    tensor.bytes = count * oc_type_size(tensor.type);
    return oc_graph_add_value(graph, tensor);
}

const oc_value *oc_tflite_value(oc_graph *graph, oc_tflite_tensor *tensor) {
    if (!tensor->value)
        tensor->value = constant_of(graph, tensor);
    return tensor->value;
}

// ONNX's element types, shapes and the places where a tensor's data may be.
#include "base/numbers.h"
#include "import/onnx/reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    LOCATION_EXTERNAL = 1,
    // A few bytes can declare a sparse tensor of any size.
    LARGEST_SPARSE_BYTES = 1 << 30,
};

// By TensorProto.DataType.
static const char *const unsupported_types[] = {
    [8] = "string",   [14] = "complex64", "complex128",     "bfloat16", "float8e4m3fn",
    "float8e4m3fnuz", "float8e5m2",       "float8e5m2fnuz", "uint4",    "int4",
    "float4e2m1",     "float8e8m0",       "uint2",          "int2",     "float6e2m3",
    "float6e3m2"};

static oc_type element_type(oc_scope *scope, int64_t code) {
    oc_type type;
    if (oc_type_from_onnx(code, &type))
        return type;
    if (code <= 0)
        oc_throw(scope, OC_INVALID, "it has no element type");
    if (code >= OC_COUNT(unsupported_types))
        oc_throw(scope, OC_UNSUPPORTED, "element type %" PRId64 " is not supported", code);
    oc_throw(scope, OC_UNSUPPORTED, "the type %s is not supported", unsupported_types[code]);
}

// The one that holds the elements when raw_data does not.
static int field_of(oc_type type) {
    if (type == OC_FLOAT32 || type == OC_FLOAT64)
        return type == OC_FLOAT32 ? TENSOR_FLOAT_DATA : TENSOR_DOUBLE_DATA;
    if (type == OC_UINT32 || type == OC_UINT64)
        return TENSOR_UINT64_DATA;
    return type == OC_INT64 ? TENSOR_INT64_DATA : TENSOR_INT32_DATA;
}

static void set_rank(oc_scope *scope, oc_tensor *tensor, int rank) {
    if (rank > OC_MAX_RANK)
        oc_throw(scope, OC_UNSUPPORTED, "rank %d is not supported; the most is %d", rank,
                 OC_MAX_RANK);
    tensor->rank = rank;
}

// Sets the shape and, from the type, the size in bytes.
static void read_dims(oc_scope *scope, oc_bytes message, int field, oc_tensor *tensor) {
    int rank;
    const int64_t *dims =
        oc_wire_numbers(scope, message, field, OC_WIRE_VARINT, sizeof *dims, &rank);
    set_rank(scope, tensor, rank);
    memcpy(tensor->shape, dims, rank * sizeof *dims);
    int64_t count = oc_tensor_count(tensor);
    if (count < 0 || __builtin_mul_overflow(count, oc_type_size(tensor->type), &tensor->bytes))
        oc_throw(scope, OC_INVALID, "its sizes are negative or too large");
}

static uint64_t parse_byte_count(oc_scope *scope, const char *text) {
    if (!*text || text[strspn(text, "0123456789")])
        oc_throw(scope, OC_INVALID, "'%s' is not a number of bytes", text);
    return strtoull(text, NULL, 10);
}

static oc_bytes read_external(oc_onnx_reader *reader, oc_bytes message, size_t needed) {
    oc_scope *scope = reader->scope;
    const char *location = "";
    uint64_t offset = 0;
    uint64_t length = needed;
    for (oc_bytes entry; oc_wire_next(scope, &message, TENSOR_EXTERNAL_DATA, &entry);) {
        const char *key = oc_wire_text(scope, entry, ENTRY_KEY);
        const char *value = oc_wire_text(scope, entry, ENTRY_VALUE);
        if (!strcmp(key, "location"))
            location = value;
        else if (!strcmp(key, "offset"))
            offset = parse_byte_count(scope, value);
        else if (!strcmp(key, "length"))
            length = parse_byte_count(scope, value);
    }

    const char *subject = scope->subject;
    scope->subject = oc_format(scope, "weight file '%s'", location);
    if (!reader->path)
        oc_throw(scope, OC_INVALID, "a model in memory has no folder; load it by its path");
    oc_bytes file = oc_map_companion(reader->graph, &reader->weight_files, reader->path, location);
    if (offset > file.size || length > file.size - offset)
        oc_throw(scope, OC_INVALID,
                 "it is cut short: %" PRIu64 " bytes are needed at %" PRIu64 ", but it has %zu",
                 length, offset, file.size);
    scope->subject = subject;
    return (oc_bytes){file.data + offset, length};
}

static oc_bytes read_data(oc_onnx_reader *reader, oc_bytes message, oc_type type, size_t needed) {
    oc_scope *scope = reader->scope;
    if (oc_wire_integer(scope, message, TENSOR_DATA_LOCATION, 0) == LOCATION_EXTERNAL)
        return read_external(reader, message, needed);
    oc_bytes raw = oc_wire_bytes(scope, message, TENSOR_RAW_DATA);
    oc_wire_encoding encoding = type == OC_FLOAT32   ? OC_WIRE_FIXED32
                                : type == OC_FLOAT64 ? OC_WIRE_FIXED64
                                                     : OC_WIRE_VARINT;
    if (!raw.size && encoding != OC_WIRE_VARINT)
        raw = oc_wire_packed(scope, message, field_of(type));
    if (raw.size)
        return raw;
    size_t size = oc_type_size(type);
    int count;
    void *items = oc_wire_numbers(scope, message, field_of(type), encoding, size, &count);
    return (oc_bytes){items, count * size};
}

oc_tensor oc_onnx_tensor(oc_onnx_reader *reader, oc_bytes message) {
    oc_scope *scope = reader->scope;
    oc_tensor tensor = {.name = oc_wire_text(scope, message, TENSOR_NAME)};
    const char *subject = scope->subject;
    if (*tensor.name)
        scope->subject = oc_format(scope, "tensor '%s'", tensor.name);
    tensor.type = element_type(scope, oc_wire_integer(scope, message, TENSOR_DATA_TYPE, 0));
    read_dims(scope, message, TENSOR_DIMS, &tensor);
    oc_bytes data = read_data(reader, message, tensor.type, tensor.bytes);
    if (data.size != tensor.bytes)
        oc_throw(scope, OC_INVALID, "its shape needs %zu bytes, but it has %zu", tensor.bytes,
                 data.size);
    tensor.data = data.data;
    scope->subject = subject;
    return tensor;
}

// An entry's index is either one flat position or a coordinate for each axis.
static int64_t sparse_position(oc_scope *scope, const oc_tensor *dense, const oc_tensor *indices,
                               int64_t entry) {
    bool flat = indices->rank == 1;
    int axes = flat ? 1 : dense->rank;
    int64_t position = 0;
    for (int axis = 0; axis < axes; axis++) {
        int64_t size = flat ? oc_tensor_count(dense) : dense->shape[axis];
        int64_t index;
        memcpy(&index, (const char *)indices->data + (entry * axes + axis) * sizeof index,
               sizeof index);
        if (index < 0 || index >= size)
            oc_throw(scope, OC_INVALID, "index %" PRId64 " is outside its shape", index);
        position = position * size + index;
    }
    return position;
}

oc_tensor oc_onnx_sparse_tensor(oc_onnx_reader *reader, oc_bytes message) {
    oc_scope *scope = reader->scope;
    oc_tensor values = oc_onnx_tensor(reader, oc_wire_bytes(scope, message, SPARSE_VALUES));
    oc_bytes listed = oc_wire_bytes(scope, message, SPARSE_INDICES); // absent if all are zero
    oc_tensor indices =
        listed.data ? oc_onnx_tensor(reader, listed) : (oc_tensor){.type = OC_INT64, .rank = 1};
    const char *subject = scope->subject;
    scope->subject = oc_format(scope, "sparse tensor '%s'", values.name);
    oc_tensor dense = {.name = values.name, .type = values.type};
    read_dims(scope, message, SPARSE_DIMS, &dense);
    if (dense.bytes > LARGEST_SPARSE_BYTES)
        oc_throw(scope, OC_UNSUPPORTED, "it fills %zu bytes; the most is %d", dense.bytes,
                 LARGEST_SPARSE_BYTES);
    bool indices_fit = indices.rank == 1 || (indices.rank == 2 && indices.shape[1] == dense.rank);
    if (indices.type != OC_INT64 || !indices_fit || indices.shape[0] != oc_tensor_count(&values))
        oc_throw(scope, OC_INVALID, "its indices do not match its values");

    size_t size = oc_type_size(dense.type);
    char *data = oc_allocate(scope, dense.bytes, 1);
    for (int64_t entry = 0; entry < indices.shape[0]; entry++)
        memcpy(data + sparse_position(scope, &dense, &indices, entry) * size,
               (const char *)values.data + entry * size, size);
    dense.data = data;
    scope->subject = subject;
    return dense;
}

static void refuse_containers(oc_scope *scope, oc_bytes type) {
    static const struct {
        int field;
        const char *name;
    } containers[] = {{TYPE_SEQUENCE, "sequence"},
                      {TYPE_MAP, "map"},
                      {TYPE_OPAQUE, "opaque"},
                      {TYPE_SPARSE_TENSOR, "sparse tensor"},
                      {TYPE_OPTIONAL, "optional"}};
    for (int i = 0; i < OC_COUNT(containers); i++)
        if (oc_wire_bytes(scope, type, containers[i].field).data)
            oc_throw(scope, OC_UNSUPPORTED, "the type %s is not supported", containers[i].name);
}

bool oc_onnx_declared_type(oc_scope *scope, oc_bytes value_info, oc_tensor *tensor) {
    oc_bytes type = oc_wire_bytes(scope, value_info, VALUE_INFO_TYPE);
    refuse_containers(scope, type);
    oc_bytes tensor_type = oc_wire_bytes(scope, type, TYPE_TENSOR);
    int64_t code = oc_wire_integer(scope, tensor_type, TENSOR_TYPE_ELEMENT, 0);
    if (code == 0)
        return false;
    tensor->type = element_type(scope, code);

    oc_bytes shape = oc_wire_bytes(scope, tensor_type, TENSOR_TYPE_SHAPE);
    int rank = shape.data ? 0 : -1;
    for (oc_bytes dim; oc_wire_next(scope, &shape, SHAPE_DIM, &dim); rank++)
        if (rank < OC_MAX_RANK)
            tensor->shape[rank] = oc_max(oc_wire_integer(scope, dim, DIM_VALUE, -1), -1);
    set_rank(scope, tensor, rank);
    return true;
}

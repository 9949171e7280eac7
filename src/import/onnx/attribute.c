#include "import/onnx/reader.h"

#include <string.h>

// AttributeProto.AttributeType
enum {
    HOLDS_UNDEFINED = 0,
    HOLDS_FLOAT = 1,
    HOLDS_INT = 2,
    HOLDS_STRING = 3,
    HOLDS_TENSOR = 4,
    HOLDS_GRAPH = 5,
    HOLDS_FLOATS = 6,
    HOLDS_INTS = 7,
    HOLDS_STRINGS = 8,
    HOLDS_SPARSE_TENSOR = 11,
};

static void read_floats(oc_scope *scope, oc_bytes message, int field, oc_attribute *attribute) {
    attribute->kind = OC_ATTRIBUTE_FLOATS;
    attribute->floats =
        oc_wire_numbers(scope, message, field, OC_WIRE_FIXED32, sizeof(float), &attribute->count);
    if (field == ATTRIBUTE_FLOAT && attribute->count == 0)
        attribute->floats = OC_NEW(scope, float, ++attribute->count);
}

static void read_ints(oc_scope *scope, oc_bytes message, int field, oc_attribute *attribute) {
    attribute->kind = OC_ATTRIBUTE_INTS;
    attribute->ints =
        oc_wire_numbers(scope, message, field, OC_WIRE_VARINT, sizeof(int64_t), &attribute->count);
    if (field == ATTRIBUTE_INT && attribute->count == 0)
        attribute->ints = OC_NEW(scope, int64_t, ++attribute->count);
}

static void read_texts(oc_scope *scope, oc_bytes message, int field, oc_attribute *attribute) {
    OC_LIST(const char *) texts = {0};
    for (oc_bytes text; oc_wire_next(scope, &message, field, &text);) {
        if (memchr(text.data, 0, text.size))
            return; // custom operators keep binary data here
        OC_PUSH(scope, texts, oc_wire_to_text(scope, text));
    }
    if (field == ATTRIBUTE_STRING && texts.count == 0)
        OC_PUSH(scope, texts, "");
    attribute->kind = OC_ATTRIBUTE_TEXTS;
    attribute->texts = texts.items;
    attribute->count = texts.count;
}

static void keep_tensor(oc_scope *scope, oc_tensor tensor, oc_attribute *attribute) {
    attribute->kind = OC_ATTRIBUTE_TENSOR;
    attribute->tensor = oc_copy(scope, &tensor, sizeof tensor);
    attribute->count = 1;
}

// Writers that follow proto3 leave out a single value that is zero or empty.
oc_attribute oc_onnx_attribute(oc_onnx_reader *reader, oc_bytes message) {
    oc_scope *scope = reader->scope;
    oc_attribute attribute = {.name = oc_wire_text(scope, message, ATTRIBUTE_NAME),
                              .kind = OC_ATTRIBUTE_OTHER};
    int64_t holds = oc_wire_integer(scope, message, ATTRIBUTE_TYPE, HOLDS_UNDEFINED);
    switch (holds) {
    case HOLDS_UNDEFINED:
        oc_throw(scope, OC_INVALID, "attribute '%s' has no type", attribute.name);
    case HOLDS_FLOAT:
    case HOLDS_FLOATS:
        read_floats(scope, message, holds == HOLDS_FLOAT ? ATTRIBUTE_FLOAT : ATTRIBUTE_FLOATS,
                    &attribute);
        break;
    case HOLDS_INT:
    case HOLDS_INTS:
        read_ints(scope, message, holds == HOLDS_INT ? ATTRIBUTE_INT : ATTRIBUTE_INTS, &attribute);
        break;
    case HOLDS_STRING:
    case HOLDS_STRINGS:
        read_texts(scope, message, holds == HOLDS_STRING ? ATTRIBUTE_STRING : ATTRIBUTE_STRINGS,
                   &attribute);
        break;
    case HOLDS_TENSOR:
        message = oc_wire_bytes(scope, message, ATTRIBUTE_TENSOR);
        keep_tensor(scope, oc_onnx_tensor(reader, message), &attribute);
        break;
    case HOLDS_SPARSE_TENSOR:
        message = oc_wire_bytes(scope, message, ATTRIBUTE_SPARSE_TENSOR);
        keep_tensor(scope, oc_onnx_sparse_tensor(reader, message), &attribute);
        break;
    case HOLDS_GRAPH:
        attribute.kind = OC_ATTRIBUTE_GRAPH;
        attribute.count = 1;
        break;
    default:
        break;
    }
    return attribute;
}

oc_tensor oc_onnx_constant(oc_scope *scope, const oc_attribute *attribute) {
    if (attribute->kind == OC_ATTRIBUTE_TENSOR)
        return *attribute->tensor;
    if (attribute->kind == OC_ATTRIBUTE_TEXTS)
        oc_throw(scope, OC_UNSUPPORTED, "the type string is not supported");
    bool is_float = attribute->kind == OC_ATTRIBUTE_FLOATS;
    bool is_list = !strcmp(attribute->name, is_float ? "value_floats" : "value_ints");
    bool is_scalar = !strcmp(attribute->name, is_float ? "value_float" : "value_int");
    bool is_numbers = is_float || attribute->kind == OC_ATTRIBUTE_INTS;
    if (!is_numbers || !(is_list || (is_scalar && attribute->count == 1)))
        oc_throw(scope, OC_INVALID, "attribute '%s' is not a constant's value", attribute->name);
    oc_type type = is_float ? OC_FLOAT32 : OC_INT64;
    return (oc_tensor){.type = type,
                       .rank = is_list,
                       .shape = {is_list ? attribute->count : 0},
                       .data = is_float ? (const void *)attribute->floats : attribute->ints,
                       .bytes = attribute->count * oc_type_size(type)};
}

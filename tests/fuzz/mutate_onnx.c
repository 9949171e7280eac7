// Takes an ONNX file apart into fields, changes one by its meaning, and puts it together again.
#include "fuzz/fuzz.h"

#include "base/numbers.h"
#include "import/onnx/fields.h"
#include "support/extremes.h"

#include <string.h>

typedef enum message_kind {
    LEAF,
    MODEL,
    OPSET,
    FUNCTION,
    GRAPH,
    NODE,
    ATTRIBUTE,
    TENSOR,
    SPARSE,
    VALUE_INFO,
    TYPE,
    TENSOR_TYPE,
    SHAPE,
    DIM,
} message_kind;

enum {
    VARINT = 0,
    DELIMITED = 2,
    FIXED32 = 5,
    MOST_DATA_BYTES = 4096
};

// The fields that are messages, and those that are worth more than the usual share of changes.
static const struct {
    message_kind parent;
    int number;
    message_kind kind;
    int extra_share;
} schema[] = {
    {MODEL, MODEL_GRAPH, GRAPH, -1},
    {MODEL, MODEL_OPSET_IMPORT, OPSET, -1},
    {MODEL, MODEL_FUNCTIONS, FUNCTION, 0},
    {OPSET, OPSET_VERSION, LEAF, 4},
    {FUNCTION, FUNCTION_NODE, NODE, 0},
    {FUNCTION, FUNCTION_ATTRIBUTE_PROTO, ATTRIBUTE, 0},
    {GRAPH, GRAPH_NODE, NODE, 0},
    {GRAPH, GRAPH_INITIALIZER, TENSOR, 0},
    {GRAPH, GRAPH_SPARSE_INITIALIZER, SPARSE, 0},
    {GRAPH, GRAPH_INPUT, VALUE_INFO, 0},
    {NODE, NODE_INPUT, LEAF, 3},
    {NODE, NODE_OUTPUT, LEAF, 1},
    {NODE, NODE_OP_TYPE, LEAF, 6},
    {NODE, NODE_ATTRIBUTE, ATTRIBUTE, 2},
    {ATTRIBUTE, ATTRIBUTE_INT, LEAF, 20},
    {ATTRIBUTE, ATTRIBUTE_INTS, LEAF, 12},
    {ATTRIBUTE, ATTRIBUTE_FLOAT, LEAF, 10},
    {ATTRIBUTE, ATTRIBUTE_FLOATS, LEAF, 6},
    {ATTRIBUTE, ATTRIBUTE_STRING, LEAF, 4},
    {ATTRIBUTE, ATTRIBUTE_TENSOR, TENSOR, 0},
    {ATTRIBUTE, ATTRIBUTE_GRAPH, GRAPH, 0},
    {ATTRIBUTE, ATTRIBUTE_SPARSE_TENSOR, SPARSE, 0},
    {TENSOR, TENSOR_DIMS, LEAF, 6},
    {TENSOR, TENSOR_DATA_TYPE, LEAF, 3},
    {TENSOR, TENSOR_RAW_DATA, LEAF, 20},
    {SPARSE, SPARSE_VALUES, TENSOR, 0},
    {SPARSE, SPARSE_INDICES, TENSOR, 0},
    {VALUE_INFO, VALUE_INFO_TYPE, TYPE, -1},
    {TYPE, TYPE_TENSOR, TENSOR_TYPE, -1},
    {TENSOR_TYPE, TENSOR_TYPE_ELEMENT, LEAF, 4},
    {TENSOR_TYPE, TENSOR_TYPE_SHAPE, SHAPE, 0},
    {SHAPE, SHAPE_DIM, DIM, 2},
    {DIM, DIM_VALUE, LEAF, 5},
};

typedef struct field {
    struct field *parent;
    message_kind kind;
    int number;
    int encoding;
    int copies; // that are written
    uint64_t integer;
    oc_bytes bytes;
    OC_LIST(struct field *) children;
} field;

// A field stands here once for each share.
typedef OC_LIST(field *) field_list;
typedef OC_LIST(uint8_t) byte_list;

static oc_bytes take_bytes(oc_scope *scope, oc_bytes *rest, uint64_t size) {
    if (size > rest->size)
        oc_throw(scope, OC_INVALID, "it is cut short");
    *rest = (oc_bytes){rest->data + size, rest->size - size};
    return (oc_bytes){rest->data - size, size};
}

static uint64_t take_varint(oc_scope *scope, oc_bytes *rest) {
    uint64_t value = 0;
    for (int shift = 0, byte = 0x80; byte & 0x80 && shift < 64; shift += 7) {
        byte = *take_bytes(scope, rest, 1).data;
        value |= (uint64_t)(byte & 0x7f) << shift;
    }
    return value;
}

static void parse(oc_scope *scope, field *message, field_list *all) {
    for (oc_bytes rest = message->bytes; rest.size > 0;) {
        uint64_t key = take_varint(scope, &rest);
        field *child = OC_NEW(scope, field, 1);
        *child = (field){message, LEAF, (int)(key >> 3 & 0xffff), (int)(key & 7), .copies = 1};
        if (child->encoding == VARINT)
            child->integer = take_varint(scope, &rest);
        else
            child->bytes = take_bytes(scope, &rest,
                                      child->encoding == DELIMITED ? take_varint(scope, &rest) : 4);
        int shares = 1;
        for (int i = 0; i < OC_COUNT(schema); i++) {
            if (schema[i].parent == message->kind && schema[i].number == child->number) {
                child->kind = child->encoding == DELIMITED ? schema[i].kind : LEAF;
                shares += schema[i].extra_share;
            }
        }
        while (shares-- > 0)
            OC_PUSH(scope, *all, child);
        OC_PUSH(scope, message->children, child);
        if (child->kind != LEAF)
            parse(scope, child, all);
    }
}

static void put_varint(oc_scope *scope, byte_list *written, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        OC_PUSH(scope, *written, (uint8_t)(value | 0x80));
    OC_PUSH(scope, *written, (uint8_t)value);
}

static oc_bytes serialise(oc_scope *scope, const field *message) {
    byte_list written = {0};
    for (int i = 0; i < message->children.count; i++) {
        const field *child = message->children.items[i];
        oc_bytes bytes = child->kind == LEAF ? child->bytes : serialise(scope, child);
        for (int copy = 0; copy < child->copies; copy++) {
            put_varint(scope, &written, child->number << 3 | child->encoding);
            if (child->encoding == VARINT || child->encoding == DELIMITED)
                put_varint(scope, &written,
                           child->encoding == VARINT ? child->integer : bytes.size);
            for (size_t k = 0; k < bytes.size; k++)
                OC_PUSH(scope, written, bytes.data[k]);
        }
    }
    return (oc_bytes){written.items, written.count};
}

static bool is(const field *candidate, message_kind parent, int number) {
    return candidate->parent->kind == parent && candidate->number == number;
}

static bool is_size(const field *candidate) {
    return is(candidate, DIM, DIM_VALUE) || is(candidate, TENSOR, TENSOR_DIMS);
}

static oc_type type_of(const field *message) {
    oc_type type = OC_UINT8;
    for (int i = 0; i < message->children.count; i++)
        if (is(message->children.items[i], TENSOR, TENSOR_DATA_TYPE))
            oc_type_from_onnx((int64_t)message->children.items[i]->integer, &type);
    return type;
}

// Repeats or cuts a tensor's data to what its shape needs.
static void fit_data(oc_scope *scope, field *data) {
    uint64_t needed = oc_type_size(type_of(data->parent));
    for (int i = 0; i < data->parent->children.count; i++) {
        const field *sibling = data->parent->children.items[i];
        for (int copy = 0; is_size(sibling) && copy < sibling->copies; copy++)
            needed *= sibling->integer;
    }
    if (needed > MOST_DATA_BYTES || needed == data->bytes.size)
        return;
    uint8_t *fitted = oc_allocate(scope, needed, 1);
    for (size_t i = 0; data->bytes.size && i < needed; i++)
        fitted[i] = data->bytes.data[i % data->bytes.size];
    data->bytes = (oc_bytes){fitted, needed};
}

static void change_integer(field *chosen, field_list all) {
    uint64_t old = chosen->integer;
    bool is_code = is(chosen, OPSET, OPSET_VERSION) || is(chosen, TENSOR, TENSOR_DATA_TYPE) ||
                   is(chosen, TENSOR_TYPE, TENSOR_TYPE_ELEMENT);
    chosen->integer = is_code ? 1 + choose(chosen->parent->kind == OPSET ? OC_NEWEST_OPSET : 13)
                              : (uint64_t)awkward_integer((int64_t)old);
    // Sizes that were equal often have to stay so.
    if (is_size(chosen) && choose(2))
        for (int i = 0; i < all.count; i++)
            if (is_size(all.items[i]) && all.items[i]->integer == old)
                all.items[i]->integer = chosen->integer;
}

static void change_bytes(oc_scope *scope, field *chosen, field_list all) {
    bool is_data = is(chosen, TENSOR, TENSOR_RAW_DATA);
    uint8_t *copy = oc_copy(scope, chosen->bytes.data, chosen->bytes.size);
    chosen->bytes.data = copy;
    if (is_data || chosen->encoding == FIXED32) {
        oc_type type = is_data ? type_of(chosen->parent) : OC_FLOAT32;
        size_t count = chosen->bytes.size / oc_type_size(type);
        if (count > 0)
            make_awkward(type, copy + choose(count) * oc_type_size(type));
    } else if (is(chosen, NODE, NODE_OP_TYPE)) {
        const char *name = oc_supported_operator((int)choose(256));
        chosen->bytes = name ? (oc_bytes){(const uint8_t *)name, strlen(name)} : chosen->bytes;
    } else if (choose(4) == 0) {
        chosen->bytes.size = 0;
    } else if (is(chosen, ATTRIBUTE, ATTRIBUTE_STRING)) {
        chosen->bytes = mutate_text(scope, chosen->bytes);
    } else {
        for (int tries = 0; tries < 30; tries++) {
            const field *other = all.items[choose(all.count)];
            if (other->parent->kind == chosen->parent->kind && other->number == chosen->number)
                chosen->bytes = other->bytes;
        }
    }
}

oc_bytes mutate_onnx(oc_scope *scope, oc_bytes input) {
    field model = {.kind = MODEL, .bytes = input};
    field_list all = {0};
    parse(scope, &model, &all);
    if (all.count == 0)
        oc_throw(scope, OC_INVALID, "it is empty");
    field *chosen = all.items[choose(all.count)];
    if (chosen->kind != LEAF || choose(chosen->parent->kind == NODE ? 3 : 8) == 0)
        chosen->copies = choose(2) ? 0 : 2 + (int)choose(choose(8));
    else if (chosen->encoding == VARINT)
        change_integer(chosen, all);
    else
        change_bytes(scope, chosen, all);
    for (int i = 0; i < all.count; i++)
        if (is(all.items[i], TENSOR, TENSOR_RAW_DATA) && all.items[i] != all.items[i - 1])
            fit_data(scope, all.items[i]);
    return serialise(scope, &model);
}

#include "import/onnx/wire.h"

#include <limits.h>
#include <pb_decode.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "ONNX's bytes are used as they are");

typedef struct wire_field {
    pb_wire_type_t type;
    uint64_t number; // unless the type is PB_WT_STRING
    oc_bytes bytes;  // if it is
} wire_field;

static _Noreturn void throw_damaged(oc_scope *scope, const char *detail) {
    oc_throw(scope, OC_INVALID, "the file is cut short, damaged or not an ONNX model (%s)", detail);
}

static void advance(oc_bytes *rest, size_t bytes) {
    rest->data += bytes;
    rest->size -= bytes;
}

static uint64_t take_number(oc_scope *scope, oc_bytes *rest, pb_wire_type_t type) {
    pb_istream_t stream = pb_istream_from_buffer(rest->data, rest->size);
    uint64_t number = 0;
    bool decoded = type == PB_WT_VARINT  ? pb_decode_varint(&stream, &number)
                   : type == PB_WT_64BIT ? pb_decode_fixed64(&stream, &number)
                   : type == PB_WT_32BIT ? pb_decode_fixed32(&stream, &number)
                                         : false;
    if (!decoded)
        throw_damaged(scope, stream.errmsg ? stream.errmsg : "a field has an unknown encoding");
    advance(rest, rest->size - stream.bytes_left);
    return number;
}

static oc_bytes take_bytes(oc_scope *scope, oc_bytes *rest) {
    uint64_t size = take_number(scope, rest, PB_WT_VARINT);
    if (size > rest->size)
        throw_damaged(scope, oc_format(scope, "a field needs %llu bytes, but %zu are left",
                                       (unsigned long long)size, rest->size));
    oc_bytes bytes = {rest->data, size};
    advance(rest, size);
    return bytes;
}

static bool next_field(oc_scope *scope, oc_bytes *rest, int wanted, wire_field *field) {
    while (rest->size) {
        uint64_t tag = take_number(scope, rest, PB_WT_VARINT);
        if (tag >> 3 == 0)
            throw_damaged(scope, "a field has no number");
        *field = (wire_field){.type = (pb_wire_type_t)(tag & 7)};
        if (field->type == PB_WT_STRING)
            field->bytes = take_bytes(scope, rest);
        else
            field->number = take_number(scope, rest, field->type);
        if (tag >> 3 == (uint64_t)wanted)
            return true;
    }
    return false;
}

static void expect_type(oc_scope *scope, const wire_field *field, pb_wire_type_t type) {
    if (field->type != type)
        throw_damaged(scope, "a field has the wrong encoding");
}

bool oc_wire_next(oc_scope *scope, oc_bytes *rest, int field, oc_bytes *found) {
    wire_field next;
    if (!next_field(scope, rest, field, &next))
        return false;
    expect_type(scope, &next, PB_WT_STRING);
    *found = next.bytes;
    return true;
}

oc_bytes oc_wire_bytes(oc_scope *scope, oc_bytes message, int field) {
    oc_bytes last = {0};
    for (oc_bytes found; oc_wire_next(scope, &message, field, &found);)
        last = found;
    return last;
}

int64_t oc_wire_integer(oc_scope *scope, oc_bytes message, int field, int64_t if_absent) {
    int64_t last = if_absent;
    for (wire_field next; next_field(scope, &message, field, &next);) {
        expect_type(scope, &next, PB_WT_VARINT);
        last = (int64_t)next.number;
    }
    return last;
}

const char *oc_wire_to_text(oc_scope *scope, oc_bytes bytes) {
    if (bytes.size == 0)
        return "";
    if (memchr(bytes.data, 0, bytes.size))
        throw_damaged(scope, "a name holds a zero byte");
    return oc_copy(scope, bytes.data, bytes.size);
}

const char *oc_wire_text(oc_scope *scope, oc_bytes message, int field) {
    return oc_wire_to_text(scope, oc_wire_bytes(scope, message, field));
}

oc_bytes oc_wire_packed(oc_scope *scope, oc_bytes message, int field) {
    wire_field first, second;
    bool is_whole = next_field(scope, &message, field, &first) && first.type == PB_WT_STRING &&
                    !next_field(scope, &message, field, &second);
    return is_whole ? first.bytes : (oc_bytes){0};
}

typedef struct number_list {
    char *items; // null to count only
    size_t item_bytes;
    size_t count;
} number_list;

static void add_number(number_list *list, uint64_t number) {
    if (list->items)
        memcpy(list->items + list->count * list->item_bytes, &number, list->item_bytes);
    list->count++;
}

static void collect_numbers(oc_scope *scope, oc_bytes message, int field, pb_wire_type_t type,
                            number_list *list) {
    for (wire_field next; next_field(scope, &message, field, &next);) {
        if (next.type == type) {
            add_number(list, next.number);
        } else {
            expect_type(scope, &next, PB_WT_STRING);
            while (next.bytes.size)
                add_number(list, take_number(scope, &next.bytes, type));
        }
    }
}

void *oc_wire_numbers(oc_scope *scope, oc_bytes message, int field, oc_wire_encoding encoding,
                      size_t item_bytes, int *count) {
    number_list counted = {0};
    collect_numbers(scope, message, field, (pb_wire_type_t)encoding, &counted);
    if (counted.count > INT_MAX)
        oc_throw(scope, OC_UNSUPPORTED, "a list has more than %d numbers", INT_MAX);
    number_list list = {oc_allocate(scope, counted.count, item_bytes), item_bytes, 0};
    collect_numbers(scope, message, field, (pb_wire_type_t)encoding, &list);
    *count = (int)list.count;
    return list.items;
}

#include "import/tflite/flatbuffer.h"

#include <fp16.h>
#include <limits.h>
#include <math.h>
#include <string.h>

oc_flat_file *oc_flat_open(oc_scope *scope, oc_bytes bytes) {
    oc_flat_file file = {scope, bytes, 4 * (uint64_t)bytes.size + (1 << 20)};
    return oc_copy(scope, &file, sizeof file);
}

_Noreturn static void throw_damaged(const oc_flat_file *file) {
    oc_throw(file->scope, OC_INVALID, "the TFLite file is cut short or damaged");
}

void oc_flat_spend(oc_flat_file *file, uint64_t amount) {
    if (amount > file->allowance || amount > INT_MAX)
        oc_throw(file->scope, OC_INVALID,
                 "the TFLite file describes far more than it holds, by using its parts repeatedly");
    file->allowance -= amount;
}

oc_bytes oc_flat_range(const oc_flat_file *file, uint64_t position, uint64_t size) {
    if (position > file->bytes.size || size > file->bytes.size - position)
        throw_damaged(file);
    return (oc_bytes){file->bytes.data + position, size};
}

uint64_t oc_flat_unsigned(const oc_flat_file *file, uint64_t position, int width) {
    const uint8_t *data = oc_flat_range(file, position, width).data;
    uint64_t value = 0;
    while (width--)
        value = value << 8 | data[width];
    return value;
}

int64_t oc_flat_signed(const oc_flat_file *file, uint64_t position, int width) {
    uint64_t sign = UINT64_C(1) << (8 * width - 1);
    return (int64_t)((oc_flat_unsigned(file, position, width) ^ sign) - sign);
}

static float float_at(const oc_flat_file *file, uint64_t position) {
    return fp32_from_bits((uint32_t)oc_flat_unsigned(file, position, 4));
}

static uint64_t follow(const oc_flat_file *file, uint64_t position) {
    uint64_t offset = oc_flat_unsigned(file, position, 4);
    if (offset == 0)
        throw_damaged(file);
    return position + offset;
}

oc_flat_table oc_flat_root(oc_flat_file *file) {
    return (oc_flat_table){file, follow(file, 0)};
}

// 0 if the table does not have the field.
static uint64_t locate(oc_flat_table table, int field) {
    if (!table.position)
        return 0;
    uint64_t directory = table.position - oc_flat_signed(table.file, table.position, 4);
    uint64_t entry = 4 + 2 * (uint64_t)field;
    if (entry + 2 > oc_flat_unsigned(table.file, directory, 2))
        return 0;
    uint64_t offset = oc_flat_unsigned(table.file, directory + entry, 2);
    return offset ? table.position + offset : 0;
}

int64_t oc_flat_int(oc_flat_table table, int field, int width, int64_t absent) {
    uint64_t position = locate(table, field);
    return position ? oc_flat_signed(table.file, position, width) : absent;
}

float oc_flat_float(oc_flat_table table, int field) {
    return fp32_from_bits((uint32_t)oc_flat_int(table, field, 4, 0));
}

oc_flat_table oc_flat_child(oc_flat_table table, int field) {
    uint64_t position = locate(table, field);
    return (oc_flat_table){table.file, position ? follow(table.file, position) : 0};
}

static oc_bytes bytes_of_list(oc_flat_table table, int field, int width) {
    uint64_t position = oc_flat_child(table, field).position;
    if (!position)
        return oc_flat_range(table.file, 0, 0);
    return oc_flat_range(table.file, position + 4,
                         oc_flat_unsigned(table.file, position, 4) * width);
}

oc_bytes oc_flat_bytes(oc_flat_table table, int field) {
    return bytes_of_list(table, field, 1);
}

oc_flat_list oc_flat_items(oc_flat_table table, int field, int width) {
    oc_bytes bytes = bytes_of_list(table, field, width);
    oc_flat_spend(table.file, bytes.size);
    return (oc_flat_list){table.file, bytes.data, (int)(bytes.size / width), width};
}

const char *oc_flat_text(oc_flat_table table, int field) {
    oc_flat_list list = oc_flat_items(table, field, 1);
    if (list.count == 0)
        return "";
    if (oc_flat_unsigned(list.file, list.data + list.count - list.file->bytes.data, 1) != 0)
        throw_damaged(list.file);
    return (const char *)list.data;
}

static uint64_t locate_item(oc_flat_list list, int64_t index) {
    if (index < 0 || index >= list.count)
        oc_throw(list.file->scope, OC_INVALID,
                 "the TFLite file is damaged: it refers to item %lld of a list of %d",
                 (long long)index, list.count);
    return list.data - list.file->bytes.data + index * list.width;
}

int64_t oc_flat_int_at(oc_flat_list list, int64_t index) {
    return oc_flat_signed(list.file, locate_item(list, index), list.width);
}

float oc_flat_float_at(oc_flat_list list, int64_t index) {
    return float_at(list.file, locate_item(list, index));
}

oc_flat_table oc_flat_table_at(oc_flat_list list, int64_t index) {
    return (oc_flat_table){list.file, follow(list.file, locate_item(list, index))};
}

// ---- FlexBuffers: offsets lead backwards, and a value's type byte also gives its width.

enum {
    FLEX_INT = 1,
    FLEX_UNSIGNED = 2,
    FLEX_FLOAT = 3,
    FLEX_MAP = 9,
    FLEX_BOOL = 26,
    LONGEST_KEY = 128,
};

static int flex_width(const oc_flat_file *file, uint64_t position, int width) {
    uint64_t found = oc_flat_unsigned(file, position, width);
    if (found != 1 && found != 2 && found != 4 && found != 8)
        throw_damaged(file);
    return (int)found;
}

static uint64_t follow_back(const oc_flat_file *file, uint64_t position, int width) {
    return position - oc_flat_unsigned(file, position, width);
}

static double flex_value(const oc_flat_file *file, uint64_t position, int width, uint64_t type) {
    if (type == FLEX_INT)
        return (double)oc_flat_signed(file, position, width);
    if (type == FLEX_UNSIGNED || type == FLEX_BOOL)
        return (double)oc_flat_unsigned(file, position, width);
    if (type != FLEX_FLOAT || width < 4)
        return NAN;
    double wide;
    uint64_t bits = oc_flat_unsigned(file, position, width);
    memcpy(&wide, &bits, sizeof wide);
    return width == 4 ? float_at(file, position) : wide;
}

const char *oc_flex_entry(const oc_flat_file *file, uint64_t index, double *number) {
    uint64_t end = file->bytes.size;
    int root_width = flex_width(file, end - 1, 1);
    uint64_t root_type = oc_flat_unsigned(file, end - 2, 1);
    if (root_type >> 2 != FLEX_MAP)
        throw_damaged(file);
    int width = 1 << (root_type & 3);
    uint64_t values = follow_back(file, end - 2 - root_width, root_width);
    uint64_t count = oc_flat_unsigned(file, values - width, width);
    if (index >= count)
        return NULL;
    int key_width = flex_width(file, values - 2 * width, width);
    uint64_t keys = follow_back(file, values - 3 * width, width);
    uint64_t name = follow_back(file, keys + index * key_width, key_width);
    const char *key = (const char *)oc_flat_range(file, name, 1).data;
    *number = flex_value(file, values + index * width, width,
                         oc_flat_unsigned(file, values + count * width + index, 1) >> 2);
    return memchr(key, 0, end - name < LONGEST_KEY ? end - name : LONGEST_KEY) ? key : "";
}

double oc_flex_number(const oc_flat_file *file, const char *key) {
    double number;
    const char *found;
    for (uint64_t i = 0; (found = oc_flex_entry(file, i, &number)); i++)
        if (!strcmp(found, key))
            return number;
    return NAN;
}

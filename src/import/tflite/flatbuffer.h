// Reads FlatBuffers in place. Every access is checked against the bytes, and throws if it leads
// outside them. A table that is absent reads as one with no fields.
#pragma once

#include "import/file.h"

typedef struct oc_flat_file {
    oc_scope *scope;
    oc_bytes bytes;
    // Offsets may lead to the same list any number of times. Each reading is taken off this, which
    // keeps the work in proportion to the file.
    uint64_t allowance;
} oc_flat_file;

typedef struct oc_flat_table {
    oc_flat_file *file;
    uint64_t position; // 0 if it is absent
} oc_flat_table;

typedef struct oc_flat_list {
    oc_flat_file *file;
    const uint8_t *data;
    int count;
    int width; // of an item, in bytes
} oc_flat_list;

oc_flat_file *oc_flat_open(oc_scope *scope, oc_bytes bytes);
void oc_flat_spend(oc_flat_file *file, uint64_t amount);
oc_bytes oc_flat_range(const oc_flat_file *file, uint64_t position, uint64_t size);
// A little-endian number of 1 to 8 bytes.
uint64_t oc_flat_unsigned(const oc_flat_file *file, uint64_t position, int width);
int64_t oc_flat_signed(const oc_flat_file *file, uint64_t position, int width);

oc_flat_table oc_flat_root(oc_flat_file *file);

// `field` counts a table's fields in the order of its schema.
int64_t oc_flat_int(oc_flat_table table, int field, int width, int64_t absent);
float oc_flat_float(oc_flat_table table, int field);
oc_flat_table oc_flat_child(oc_flat_table table, int field);
const char *oc_flat_text(oc_flat_table table, int field); // empty if it is absent
oc_flat_list oc_flat_items(oc_flat_table table, int field, int width);
// For bytes that are pointed to and not read, so they cost no allowance.
oc_bytes oc_flat_bytes(oc_flat_table table, int field);

int64_t oc_flat_int_at(oc_flat_list list, int64_t index);
float oc_flat_float_at(oc_flat_list list, int64_t index);
oc_flat_table oc_flat_table_at(oc_flat_list list, int64_t index);

// The number or truth value under `key` in a FlexBuffer that is a map; NaN if there is none.
double oc_flex_number(const oc_flat_file *file, const char *key);
// The key of one of that map's entries, whose value goes to `number`; null past the last one.
const char *oc_flex_entry(const oc_flat_file *file, uint64_t index, double *number);

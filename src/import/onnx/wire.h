// Protocol Buffers messages, read in place. Each call scans one message's own fields and steps over
// what is nested in them, so time is linear and depth costs no stack. Damage is thrown.
#pragma once

#include "import/file.h"

typedef enum oc_wire_encoding {
    OC_WIRE_VARINT = 0,
    OC_WIRE_FIXED64 = 1,
    OC_WIRE_FIXED32 = 5,
} oc_wire_encoding;

// Finds the next string or message numbered `field`, and moves `rest` past it.
bool oc_wire_next(oc_scope *scope, oc_bytes *rest, int field, oc_bytes *found);

// These read a single field: its last occurrence, as the format demands.
oc_bytes oc_wire_bytes(oc_scope *scope, oc_bytes message, int field); // null data if absent
int64_t oc_wire_integer(oc_scope *scope, oc_bytes message, int field, int64_t if_absent);
const char *oc_wire_text(oc_scope *scope, oc_bytes message, int field); // "" if absent

// A copy of `bytes`, which must hold no zero.
const char *oc_wire_to_text(oc_scope *scope, oc_bytes bytes);

// A repeated field's bytes if it is packed in one piece, and else none.
oc_bytes oc_wire_packed(oc_scope *scope, oc_bytes message, int field);

// The numbers of a repeated field, packed or not, each cut to its low `item_bytes`.
void *oc_wire_numbers(oc_scope *scope, oc_bytes message, int field, oc_wire_encoding encoding,
                      size_t item_bytes, int *count);

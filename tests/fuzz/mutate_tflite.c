// Finds the numbers of a TFLite file that mean something, and changes one in place.
#include "fuzz/fuzz.h"

#include "base/numbers.h"
#include "import/tflite/flatbuffer.h"
#include "support/extremes.h"

#include <string.h>

// For each kind of table, a letter for each of its fields in the order of the schema:
//     b  a byte              i  an int32            l  a list of int32    w  a list of int64
//     f  a list of floats    d  a list of bytes     -  passed over
// A capital is a table of that kind, and after `*` a list of them.
static const char *const schema[] = {
    ['M'] = "-*C*G-*B",      // the model
    ['C'] = "b--i",          // an operator's code
    ['G'] = "*Tll*O",        // a subgraph
    ['B'] = "d",             // a buffer
    ['T'] = "lbi-Q-Sl",      // a tensor
    ['Q'] = "--fw--i",       // its quantisation
    ['S'] = "ll*D",          // its sparsity
    ['D'] = "bi-L-L",        // and that of one axis
    ['L'] = "d",             // a list of indices
    ['O'] = "illbPd------P", // an operator
    ['P'] = "iiiiiiii",      // its options, whatever they are
};

typedef struct slot {
    size_t position;
    oc_type type;
    bool is_length;
} slot;

typedef struct survey {
    oc_flat_file *file;
    OC_LIST(slot) slots;
} survey;

static void note(survey *job, size_t position, oc_type type, bool is_length) {
    if (position + oc_type_size(type) <= job->file->bytes.size)
        OC_PUSH(job->file->scope, job->slots, (slot){position, type, is_length});
}

static void note_number(survey *job, oc_flat_table table, int field, oc_type type) {
    uint64_t directory = table.position - oc_flat_signed(job->file, table.position, 4);
    uint64_t entry = 4 + 2 * (uint64_t)field;
    uint64_t offset = entry < oc_flat_unsigned(job->file, directory, 2)
                          ? oc_flat_unsigned(job->file, directory + entry, 2)
                          : 0;
    if (offset)
        note(job, table.position + offset, offset % 4 ? OC_UINT8 : type, false);
}

// Its length, and a few of its items.
static void note_list(survey *job, oc_flat_table table, int field, int width, oc_type type) {
    oc_flat_list list = oc_flat_items(table, field, width);
    if (list.count == 0)
        return;
    size_t start = list.data - job->file->bytes.data;
    size_t size = oc_type_size(type);
    note(job, start - 4, OC_INT32, true);
    for (int i = 0; i < oc_min(list.count, 4); i++)
        note(job, start + choose((size_t)list.count * width / size) * size, type, false);
}

static void walk(survey *job, oc_flat_table table, int kind) {
    int field = 0;
    for (const char *letter = schema[kind]; table.position && *letter; letter++, field++) {
        if (*letter == '*') {
            oc_flat_list tables = oc_flat_items(table, field, 4);
            letter++;
            for (int i = 0; i < tables.count; i++)
                walk(job, oc_flat_table_at(tables, i), *letter);
        } else if (*letter >= 'A' && *letter <= 'Z') {
            walk(job, oc_flat_child(table, field), *letter);
        } else if (*letter == 'b' || *letter == 'i') {
            for (int share = 0; share < (kind == 'P' ? 4 : 1); share++)
                note_number(job, table, field, *letter == 'b' ? OC_UINT8 : OC_INT32);
        } else if (*letter == 'w') {
            note_list(job, table, field, 8, OC_INT64);
        } else if (*letter == 'd') {
            note_list(job, table, field, 1, OC_INT32);
            note_list(job, table, field, 1, choose(2) ? OC_INT32 : OC_UINT8);
        } else if (*letter != '-') {
            note_list(job, table, field, 4, *letter == 'f' ? OC_FLOAT32 : OC_INT32);
        }
    }
}

oc_bytes mutate_tflite(oc_scope *scope, oc_bytes input) {
    uint8_t *copy = oc_copy(scope, input.data, input.size);
    survey job = {.file = oc_flat_open(scope, input)};
    walk(&job, oc_flat_root(job.file), 'M');
    if (job.slots.count == 0)
        oc_throw(scope, OC_INVALID, "it is empty");
    slot chosen = job.slots.items[choose(job.slots.count)];
    size_t size = oc_type_size(chosen.type);
    if (chosen.is_length)
        copy[chosen.position] = (uint8_t)choose(copy[chosen.position] + 2);
    else if (choose(8) == 0)
        copy[chosen.position] = (uint8_t)choose(chosen.type == OC_UINT8 ? 128 : 210);
    else
        make_awkward(chosen.type, copy + chosen.position);
    // Numbers that were equal often have to stay so.
    for (int i = choose(4) ? job.slots.count : 0; i < job.slots.count; i++) {
        slot other = job.slots.items[i];
        if (other.type == chosen.type && !other.is_length && choose(2) &&
            !memcmp(input.data + other.position, input.data + chosen.position, size))
            memmove(copy + other.position, copy + chosen.position, size);
    }
    return (oc_bytes){copy, input.size};
}

// A user's kernel apart from any device: what its text declares, and its functions as routines that
// the host can interpret. Making a routine also holds the text to the limits for users' kernels, so
// it comes before any shader.
#pragma once

#include "base/scope.h"
#include "kernel/call.h"

enum {
    OC_MAX_ROUTINE_TURNS = 16000, // four calls of that fit the loop cap of llvmpipe
    OC_MAX_ROUTINE_OPERATIONS = 8192,
};

typedef enum oc_field_kind {
    OC_FIELD_INPUT,
    OC_FIELD_BOOL,
    OC_FIELD_INT,
    OC_FIELD_UINT,
    OC_FIELD_FLOAT,
} oc_field_kind;

typedef struct oc_field {
    const char *name;
    oc_field_kind kind;
    int count; // above 1 only for an array of numbers
    int offset;
} oc_field;

typedef struct oc_signature {
    OC_LIST(oc_field) fields; // of the arguments
    int bytes;
    bool gives_pixels;
    bool has_output_size;
} oc_signature;

// These throw OC_INVALID with file, line and column.
oc_signature oc_read_signature(oc_scope *scope, const oc_kernel *kernel);

// A call of read_input, and where the user's text makes it.
typedef struct oc_read_site {
    int slot;
    int form;
    int line;
    int column;
} oc_read_site;

typedef struct oc_routine {
    OC_LIST(struct routine_step) steps;
    OC_LIST(oc_read_site) reads;
    int first_variable; // among the values, after those of the steps
    int value_count;
    int turns;     // of its loops, at most
    bool may_jump; // it rounds or compares floats
} oc_routine;

// `entry` gives its result to write_target, and its block is from 0 to `count` - 1.
oc_routine *oc_compile_routine(oc_scope *scope, const oc_kernel_call *call, const char *entry,
                               int count);

// ---- interpret.c

typedef float4 oc_input_reader(const oc_read_site *site, int4 first, int4 rest);

// `values` has room for the routine's `value_count`, and serves any number of runs.
void oc_start_routine(const oc_routine *routine, uint4 *values);
uint4 oc_run_routine(const oc_routine *routine, uint4 *values, int block, oc_input_reader *read);

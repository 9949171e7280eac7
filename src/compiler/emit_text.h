// Printing a program in a language of the C family. Only the dullest constructs come out: named
// temporaries, if, counted for, and vectors made from scalars.
#pragma once

#include "compiler/ir.h"

// In a pattern $0 to $3 are the operands, $V the value itself, $C a cast or constructor of its
// type, $I the immediate, $L that as a lane letter, and $S the swizzle that takes a buffer item
// from a uint4.
typedef struct text_dialect {
    const char *types[IR_TYPE_COUNT];
    const char *patterns[IR_OPCODE_COUNT]; // where they differ from C's, or C has none
    const char *float_suffix;
    const char *float_from_bits; // the names of four functions
    const char *float4_from_bits;
    const char *bits_from_float;
    const char *bits4_from_float4;
    const char *cast_open; // around a type's name, to convert or to construct
    const char *cast_close;
    bool has_fmin; // and fmax, since its min and max are undefined for infinities
} text_dialect;

// The variables and the statements, without the function's braces.
void oc_print_body(const ir_program *program, const text_dialect *dialect, oc_text *text);

void oc_emit_opencl(const ir_program *program, oc_text *text);
void oc_emit_glsl_compute(const ir_program *program, oc_text *text);
void oc_emit_glsl_fragment(const ir_program *program, oc_text *text);

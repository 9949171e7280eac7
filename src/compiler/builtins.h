// The functions that a kernel cannot write for itself. kernel/host_builtins.h has the host's.
#pragma once

#include "compiler/syntax.h"

typedef struct builtin {
    const char *name;
    // The result and then the parameters, a letter each: v void, i int, u uint, f float, U uint4,
    // I int4, F float4, m tensor_memory, p const void *, and n for any number or vector, the same
    // wherever it stands.
    const char *signature;
    ir_opcode opcode;
    uint32_t immediate;
} builtin;

const builtin *oc_find_builtin(const char *name);
// Only those that reach no memory and promise nothing are.
bool oc_is_for_users(const builtin *function);
// The type that a letter of a signature stands for; null for n, and void for p.
const kernel_type *oc_signature_type(char letter);
ir_value oc_emit_builtin(ir_program *program, const token *at, const builtin *function,
                         const ir_value *arguments);

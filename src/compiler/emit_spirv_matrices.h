// Cooperative matrices, which live in numbered variables and move to and from shared memory.
#pragma once

#include "compiler/emit_spirv_module.h"

typedef struct spirv_matrices {
    matrix_unit unit;
    spirv_id types[IR_MATRIX_ROLES];
    spirv_id variables[IR_MATRIX_ROLES][IR_MAX_MATRICES];
} spirv_matrices;

// The capabilities and extensions. The memory model must be Vulkan's.
void spirv_require_matrices(spirv_module *module);
// `pointer` is to the first item in shared memory, where the operation has one.
void spirv_emit_matrix_operation(spirv_module *module, spirv_matrices *matrices,
                                 const ir_operation *operation, spirv_id pointer, spirv_id stride);

// What the parts of the SPIR-V emitter share.
#pragma once

#include "compiler/emit_spirv_matrices.h"

// An `if` or a loop that has begun.
typedef struct construct {
    const ir_operation *loop; // null for an `if`
    spirv_id header;
    spirv_id next; // the else branch, or the loop's step
    spirv_id merge;
    spirv_id counter;
} construct;

typedef struct emitter {
    const ir_program *program;
    spirv_module module;
    spirv_id *values;
    spirv_id *variables;
    OC_LIST(construct) constructs;
    bool in_block; // false after a branch
    spirv_id maths;
    spirv_id group_id;
    spirv_id thread_id; // in the subgroup, if the next is set
    spirv_id subgroup_id;
    spirv_id constants;
    spirv_id shared;
    spirv_id counters;
    spirv_matrices matrices;
    spirv_id buffers[OC_MAX_BINDINGS];
} emitter;

#define PUT(state, section, opcode, ...)                                                           \
    spirv_put(&(state)->module, section, opcode, SPIRV_WORDS(__VA_ARGS__))
#define DO(state, ...) PUT(state, SPIRV_BODY, __VA_ARGS__)
#define DECORATE(state, ...) PUT(state, SPIRV_DECORATIONS, SpvOpDecorate, __VA_ARGS__)
#define DECORATE_MEMBER(state, block, ...)                                                         \
    PUT(state, SPIRV_DECORATIONS, SpvOpMemberDecorate, block, 0, __VA_ARGS__)
#define NEW_TYPE(state, opcode, ...)                                                               \
    spirv_define(&(state)->module, SPIRV_DECLARATIONS, opcode, 0, SPIRV_WORDS(__VA_ARGS__))
#define COMPUTE(state, opcode, type, ...)                                                          \
    spirv_define(&(state)->module, SPIRV_BODY, opcode, type, SPIRV_WORDS(__VA_ARGS__))

static inline spirv_id type_id(emitter *state, ir_type type) {
    return spirv_type(&state->module, type);
}

static inline spirv_id int_constant(emitter *state, int value) {
    return spirv_constant(&state->module, IR_INT, (uint32_t)value);
}

static inline spirv_id operand(const emitter *state, const ir_operation *operation, int index) {
    return state->values[operation->operands[index]];
}

static inline spirv_id load(emitter *state, ir_type type, spirv_id pointer) {
    return COMPUTE(state, SpvOpLoad, type_id(state, type), pointer);
}

// Matrices bring Vulkan's memory model, in which sharing is stated at each access and barrier.
static inline bool states_sharing(const emitter *state) {
    return state->program->matrix.threads > 0;
}

static inline bool uses_subgroups(const emitter *state) {
    return state->program->has_opcode[IR_SHUFFLE] || state->program->matrix.threads > 0;
}

// ---- emit_spirv_memory.c

spirv_id spirv_add_variable(emitter *state, SpvStorageClass storage, spirv_id type);
void spirv_add_globals(emitter *state);
// For the indices of the block and the thread, and whatever reaches a buffer or shared memory.
// Returns the value, if the operation has one.
spirv_id spirv_access(emitter *state, const ir_operation *operation);

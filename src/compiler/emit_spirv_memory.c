// What a shader reaches outside its function: its place, buffers and shared memory.
#include "compiler/emit_spirv_state.h"

spirv_id spirv_add_variable(emitter *state, SpvStorageClass storage, spirv_id type) {
    spirv_section section = storage == SpvStorageClassFunction ? SPIRV_LOCALS : SPIRV_DECLARATIONS;
    return spirv_define(&state->module, section, SpvOpVariable,
                        spirv_pointer_type(&state->module, storage, type), SPIRV_WORDS(storage));
}

static spirv_id add_built_in(emitter *state, SpvBuiltIn built_in, int lanes) {
    spirv_id variable = spirv_add_variable(state, SpvStorageClassInput,
                                           spirv_vector_type(&state->module, IR_UINT, lanes));
    DECORATE(state, variable, SpvDecorationBuiltIn, built_in);
    return variable;
}

static spirv_id add_block_type(emitter *state, SpvDecoration kind, spirv_id member) {
    spirv_id block = NEW_TYPE(state, SpvOpTypeStruct, member);
    DECORATE(state, block, kind);
    DECORATE_MEMBER(state, block, SpvDecorationOffset, 0);
    return block;
}

static spirv_id item_type(emitter *state, uint32_t slot) {
    return spirv_vector_type(&state->module, IR_UINT, state->program->buffer_words[slot]);
}

static spirv_id add_buffer(emitter *state, int slot) {
    spirv_id items = NEW_TYPE(state, SpvOpTypeRuntimeArray, item_type(state, slot));
    DECORATE(state, items, SpvDecorationArrayStride,
             state->program->buffer_words[slot] * sizeof(uint32_t));
    spirv_id block = add_block_type(state, SpvDecorationBufferBlock, items);
    DECORATE_MEMBER(state, block, slot ? SpvDecorationNonWritable : SpvDecorationNonReadable);
    spirv_id buffer = spirv_add_variable(state, SpvStorageClassUniform, block);
    DECORATE(state, buffer, SpvDecorationRestrict);
    DECORATE(state, buffer, SpvDecorationDescriptorSet, 0);
    DECORATE(state, buffer, SpvDecorationBinding, slot);
    return buffer;
}

static spirv_id add_shared_array(emitter *state, ir_type item, int count) {
    spirv_id length = int_constant(state, count);
    spirv_id array = NEW_TYPE(state, SpvOpTypeArray, type_id(state, item), length);
    return spirv_add_variable(state, SpvStorageClassWorkgroup, array);
}

void spirv_add_globals(emitter *state) {
    const ir_program *program = state->program;
    state->group_id = add_built_in(state, SpvBuiltInWorkgroupId, 3);
    if (uses_subgroups(state)) {
        state->thread_id = add_built_in(state, SpvBuiltInSubgroupLocalInvocationId, 1);
        state->subgroup_id = add_built_in(state, SpvBuiltInSubgroupId, 1);
    } else {
        state->thread_id = add_built_in(state, SpvBuiltInLocalInvocationId, 3);
    }
    state->constants =
        spirv_add_variable(state, SpvStorageClassPushConstant,
                           add_block_type(state, SpvDecorationBlock, type_id(state, IR_INT)));
    for (int slot = 0; slot < program->binding_count; slot++)
        if (program->buffer_words[slot])
            state->buffers[slot] = add_buffer(state, slot);
    if (program->shared_vectors)
        state->shared = add_shared_array(state, IR_UINT4, program->shared_vectors);
    if (program->counters)
        state->counters = add_shared_array(state, IR_UINT, program->counters);
}

static spirv_id point_into(emitter *state, SpvStorageClass storage, spirv_id variable, ir_type type,
                           spirv_id index) {
    spirv_id pointer = spirv_pointer_type(&state->module, storage, type_id(state, type));
    return COMPUTE(state, SpvOpAccessChain, pointer, variable, index);
}

static spirv_id load_x(emitter *state, spirv_id built_in) {
    spirv_id x = point_into(state, SpvStorageClassInput, built_in, IR_UINT, int_constant(state, 0));
    return COMPUTE(state, SpvOpBitcast, type_id(state, IR_INT), load(state, IR_UINT, x));
}

static spirv_id first_block(emitter *state) {
    return load(state, IR_INT,
                point_into(state, SpvStorageClassPushConstant, state->constants, IR_INT,
                           int_constant(state, 0)));
}

// A driver may deal a work-group's threads out to its subgroups in any order.
static spirv_id thread_index(emitter *state) {
    if (!state->subgroup_id)
        return load_x(state, state->thread_id);
    spirv_id type = type_id(state, IR_INT);
    spirv_id first = COMPUTE(state, SpvOpIMul, type, load(state, IR_UINT, state->subgroup_id),
                             int_constant(state, state->program->subgroup_threads));
    return COMPUTE(state, SpvOpIAdd, type, first, load(state, IR_UINT, state->thread_id));
}

static spirv_id point_into_shared(emitter *state, const ir_operation *access) {
    return point_into(state, SpvStorageClassWorkgroup, state->shared, IR_UINT4,
                      operand(state, access, 0));
}

static spirv_id point_at_counter(emitter *state, const ir_operation *access) {
    return point_into(state, SpvStorageClassWorkgroup, state->counters, IR_UINT,
                      operand(state, access, 0));
}

static spirv_id point_into_buffer(emitter *state, const ir_operation *access) {
    spirv_id pointer = spirv_pointer_type(&state->module, SpvStorageClassUniform,
                                          item_type(state, access->immediate));
    return COMPUTE(state, SpvOpAccessChain, pointer, state->buffers[access->immediate],
                   int_constant(state, 0), operand(state, access, 0));
}

static spirv_id read_buffer(emitter *state, const ir_operation *read) {
    int words = state->program->buffer_words[read->immediate];
    spirv_id pointer = point_into_buffer(state, read);
    spirv_id item = COMPUTE(state, SpvOpLoad, item_type(state, read->immediate), pointer);
    if (words == 4)
        return item;
    spirv_id zero = spirv_constant(&state->module, IR_UINT, 0);
    return spirv_define(&state->module, SPIRV_BODY, SpvOpCompositeConstruct,
                        type_id(state, IR_UINT4), (spirv_id[]){item, zero, zero, zero}, 5 - words);
}

static void write_buffer(emitter *state, const ir_operation *write) {
    int words = state->program->buffer_words[write->immediate];
    spirv_id type = item_type(state, write->immediate);
    spirv_id item = operand(state, write, 1);
    if (words == 1)
        item = COMPUTE(state, SpvOpCompositeExtract, type, item, 0);
    if (words == 2)
        item = COMPUTE(state, SpvOpVectorShuffle, type, item, item, 0, 1);
    DO(state, SpvOpStore, point_into_buffer(state, write), item);
}

static spirv_id read_shared(emitter *state, const ir_operation *read) {
    const uint32_t words[] = {point_into_shared(state, read), SpvMemoryAccessNonPrivatePointerMask};
    return spirv_define(&state->module, SPIRV_BODY, SpvOpLoad, type_id(state, IR_UINT4), words,
                        1 + states_sharing(state));
}

static void write_shared(emitter *state, const ir_operation *write) {
    const uint32_t words[] = {point_into_shared(state, write), operand(state, write, 1),
                              SpvMemoryAccessNonPrivatePointerMask};
    spirv_put(&state->module, SPIRV_BODY, SpvOpStore, words, 2 + states_sharing(state));
}

static void add_to_counter(emitter *state, const ir_operation *addition) {
    spirv_id counter = point_at_counter(state, addition);
    COMPUTE(state, SpvOpAtomicIAdd, type_id(state, IR_UINT), counter,
            spirv_constant(&state->module, IR_UINT, SpvScopeDevice),
            spirv_constant(&state->module, IR_UINT, SpvMemorySemanticsMaskNone),
            operand(state, addition, 1));
}

static void barrier(emitter *state) {
    spirv_id group = spirv_constant(&state->module, IR_UINT, SpvScopeWorkgroup);
    uint32_t semantics =
        SpvMemorySemanticsAcquireReleaseMask | SpvMemorySemanticsWorkgroupMemoryMask;
    if (states_sharing(state))
        semantics |= SpvMemorySemanticsMakeAvailableMask | SpvMemorySemanticsMakeVisibleMask;
    DO(state, SpvOpControlBarrier, group, group,
       spirv_constant(&state->module, IR_UINT, semantics));
}

spirv_id spirv_access(emitter *state, const ir_operation *operation) {
    spirv_id type = type_id(state, operation->type);
    switch (operation->opcode) {
    case IR_BLOCK_INDEX:
        return COMPUTE(state, SpvOpIAdd, type, first_block(state), load_x(state, state->group_id));
    case IR_HIDDEN_ZERO:
        return COMPUTE(state, SpvOpShiftRightLogical, type, first_block(state),
                       int_constant(state, 31));
    case IR_THREAD_INDEX:
        return thread_index(state);
    case IR_READ_BUFFER:
        return read_buffer(state, operation);
    case IR_READ_SHARED:
        return read_shared(state, operation);
    case IR_READ_COUNTER:
        return load(state, IR_UINT, point_at_counter(state, operation));
    case IR_WRITE_BUFFER:
        write_buffer(state, operation);
        break;
    case IR_WRITE_SHARED:
        write_shared(state, operation);
        break;
    case IR_WRITE_COUNTER:
        DO(state, SpvOpStore, point_at_counter(state, operation), operand(state, operation, 1));
        break;
    case IR_ADD_TO_COUNTER:
        add_to_counter(state, operation);
        break;
    case IR_LOAD_LEFT_MATRIX:
    case IR_LOAD_RIGHT_MATRIX:
    case IR_MULTIPLY_MATRICES:
    case IR_STORE_MATRIX:
        spirv_emit_matrix_operation(&state->module, &state->matrices, operation,
                                    operation->operands[0] ? point_into_shared(state, operation)
                                                           : 0,
                                    operand(state, operation, 1));
        break;
    case IR_BARRIER:
        barrier(state);
        break;
    default:
        oc_throw(state->program->scope, OC_UNSUPPORTED,
                 "the kernel uses a kind of memory that the SPIR-V emitter lacks");
    }
    return 0;
}

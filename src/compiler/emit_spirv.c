// The code has the shapes that glslang gives, since those are what drivers are tested on: variables
// instead of phi nodes, and a loop's test in a block of its own. Nothing is marked NoContraction,
// so a driver may fuse a product into the sum that it feeds.
#include "compiler/emit_spirv.h"

#include "compiler/emit_spirv_state.h"

#include <spirv/unified1/GLSL.std.450.h>

// By the lane type of the first operand: bool, int, uint, float.
typedef uint32_t by_lane_type[IR_FLOAT - IR_BOOL + 1];

static const by_lane_type core_opcodes[IR_OPCODE_COUNT] = {
    [IR_ADD] = {0, SpvOpIAdd, SpvOpIAdd, SpvOpFAdd},
    [IR_SUBTRACT] = {0, SpvOpISub, SpvOpISub, SpvOpFSub},
    [IR_MULTIPLY] = {0, SpvOpIMul, SpvOpIMul, SpvOpFMul},
    [IR_DIVIDE] = {0, 0, SpvOpUDiv, SpvOpFDiv},
    [IR_REMAINDER] = {0, 0, SpvOpUMod},
    [IR_AND] = {SpvOpLogicalAnd, SpvOpBitwiseAnd, SpvOpBitwiseAnd},
    [IR_OR] = {SpvOpLogicalOr, SpvOpBitwiseOr, SpvOpBitwiseOr},
    [IR_XOR] = {0, SpvOpBitwiseXor, SpvOpBitwiseXor},
    [IR_SHIFT_LEFT] = {0, SpvOpShiftLeftLogical, SpvOpShiftLeftLogical},
    [IR_SHIFT_RIGHT] = {0, SpvOpShiftRightArithmetic, SpvOpShiftRightLogical},
    [IR_LESS] = {0, SpvOpSLessThan, SpvOpULessThan, SpvOpFOrdLessThan},
    [IR_LESS_EQUAL] = {0, SpvOpSLessThanEqual, SpvOpULessThanEqual, SpvOpFOrdLessThanEqual},
    [IR_EQUAL] = {0, SpvOpIEqual, SpvOpIEqual, SpvOpFOrdEqual},
    [IR_NOT_EQUAL] = {0, SpvOpINotEqual, SpvOpINotEqual, SpvOpFUnordNotEqual},
    [IR_NEGATE] = {0, 0, 0, SpvOpFNegate},
    [IR_BITCAST] = {0, SpvOpBitcast, SpvOpBitcast, SpvOpBitcast},
    [IR_MAKE_VECTOR] = {0, SpvOpCompositeConstruct, SpvOpCompositeConstruct,
                        SpvOpCompositeConstruct},
};

static const by_lane_type maths_functions[IR_OPCODE_COUNT] = {
    [IR_MINIMUM] = {0, GLSLstd450SMin, GLSLstd450UMin, GLSLstd450FMin},
    [IR_MAXIMUM] = {0, GLSLstd450SMax, GLSLstd450UMax, GLSLstd450FMax},
    [IR_ABSOLUTE] = {0, 0, 0, GLSLstd450FAbs},
    [IR_FLOOR] = {0, 0, 0, GLSLstd450Floor},
    [IR_CEILING] = {0, 0, 0, GLSLstd450Ceil},
    [IR_ROUND_EVEN] = {0, 0, 0, GLSLstd450RoundEven},
    [IR_SQUARE_ROOT] = {0, 0, 0, GLSLstd450Sqrt},
    [IR_EXP] = {0, 0, 0, GLSLstd450Exp},
    [IR_LOG] = {0, 0, 0, GLSLstd450Log},
    [IR_SINE] = {0, 0, 0, GLSLstd450Sin},
    [IR_COSINE] = {0, 0, 0, GLSLstd450Cos},
    [IR_TANH] = {0, 0, 0, GLSLstd450Tanh},
};

static ir_type first_operand_type(const emitter *state, const ir_operation *operation) {
    return ir_at(state->program, operation->operands[0])->type;
}

// ---- Arithmetic

static spirv_id look_up(emitter *state, const ir_operation *operation) {
    uint32_t words[6] = {state->maths};
    int count = 0;
    for (; count < 4 && operation->operands[count]; count++)
        words[2 + count] = operand(state, operation, count);
    int column = count ? (int)ir_lane_type(first_operand_type(state, operation)) - IR_BOOL : 0;
    SpvOp opcode = core_opcodes[operation->opcode][column];
    spirv_id type = type_id(state, operation->type);
    if (opcode)
        return spirv_define(&state->module, SPIRV_BODY, opcode, type, words + 2, count);
    words[1] = maths_functions[operation->opcode][column];
    if (!words[1])
        oc_throw(state->program->scope, OC_UNSUPPORTED,
                 "the kernel uses an operation (%d) that the SPIR-V emitter lacks",
                 operation->opcode);
    return spirv_define(&state->module, SPIRV_BODY, SpvOpExtInst, type, words, 2 + count);
}

static SpvOp conversion(ir_type from, ir_type to) {
    if (from == IR_FLOAT)
        return to == IR_INT ? SpvOpConvertFToS : SpvOpConvertFToU;
    if (to == IR_FLOAT)
        return from == IR_INT ? SpvOpConvertSToF : SpvOpConvertUToF;
    return SpvOpBitcast;
}

// Before SPIR-V 1.4, vectors are selected by a vector of conditions.
static spirv_id choose(emitter *state, const ir_operation *selection) {
    spirv_id test = operand(state, selection, 0);
    if (ir_is_vector(selection->type))
        test = COMPUTE(state, SpvOpCompositeConstruct,
                       spirv_vector_type(&state->module, IR_BOOL, 4), test, test, test, test);
    return COMPUTE(state, SpvOpSelect, type_id(state, selection->type), test,
                   operand(state, selection, 1), operand(state, selection, 2));
}

static spirv_id pack_halves(emitter *state, const ir_operation *packing) {
    spirv_id pair =
        COMPUTE(state, SpvOpCompositeConstruct, spirv_vector_type(&state->module, IR_FLOAT, 2),
                operand(state, packing, 0), operand(state, packing, 1));
    return COMPUTE(state, SpvOpExtInst, type_id(state, IR_UINT), state->maths,
                   GLSLstd450PackHalf2x16, pair);
}

static spirv_id unpack_half(emitter *state, const ir_operation *unpacking) {
    spirv_id pair = COMPUTE(state, SpvOpExtInst, spirv_vector_type(&state->module, IR_FLOAT, 2),
                            state->maths, GLSLstd450UnpackHalf2x16, operand(state, unpacking, 0));
    return COMPUTE(state, SpvOpCompositeExtract, type_id(state, IR_FLOAT), pair,
                   unpacking->immediate);
}

static spirv_id emit_value(emitter *state, const ir_operation *operation) {
    spirv_id type = type_id(state, operation->type);
    spirv_id first = operand(state, operation, 0);
    switch (operation->opcode) {
    case IR_CONSTANT:
        return spirv_constant(&state->module, operation->type, operation->immediate);
    case IR_SELECT:
        return choose(state, operation);
    case IR_COPY:
        return first;
    case IR_CONVERT:
        return COMPUTE(state, conversion(first_operand_type(state, operation), operation->type),
                       type, first);
    case IR_LANE:
        return COMPUTE(state, SpvOpCompositeExtract, type, first, operation->immediate);
    case IR_PACK_HALVES:
        return pack_halves(state, operation);
    case IR_UNPACK_HALF:
        return unpack_half(state, operation);
    case IR_DOT_BYTES:
        return COMPUTE(state, SpvOpSDot, type, first, operand(state, operation, 1),
                       SpvPackedVectorFormatPackedVectorFormat4x8Bit);
    case IR_SHUFFLE:
        return COMPUTE(
            state, SpvOpGroupNonUniformShuffleXor, type,
            spirv_constant(&state->module, IR_UINT, SpvScopeSubgroup), first,
            COMPUTE(state, SpvOpBitcast, type_id(state, IR_UINT), operand(state, operation, 1)));
    case IR_BLOCK_INDEX:
    case IR_THREAD_INDEX:
    case IR_HIDDEN_ZERO:
    case IR_READ_BUFFER:
    case IR_READ_SHARED:
    case IR_READ_COUNTER:
        return spirv_access(state, operation);
    case IR_LOAD:
        return load(state, operation->type, state->variables[operation->immediate]);
    default:
        return look_up(state, operation);
    }
}

// ---- Control flow

static void branch(emitter *state, spirv_id label) {
    if (state->in_block)
        DO(state, SpvOpBranch, label);
    state->in_block = false;
}

static void begin_block(emitter *state, spirv_id label) {
    DO(state, SpvOpLabel, label);
    state->in_block = true;
}

static void continue_in(emitter *state, spirv_id label) {
    branch(state, label);
    begin_block(state, label);
}

static void continue_if(emitter *state, spirv_id condition, spirv_id otherwise) {
    spirv_id label = spirv_new_id(&state->module);
    DO(state, SpvOpBranchConditional, condition, label, otherwise);
    begin_block(state, label);
}

static construct *innermost(emitter *state) {
    return &state->constructs.items[state->constructs.count - 1];
}

static construct *begin_construct(emitter *state, const ir_operation *loop) {
    spirv_id next = spirv_new_id(&state->module);
    spirv_id merge = spirv_new_id(&state->module);
    OC_PUSH(state->program->scope, state->constructs, {.loop = loop, .next = next, .merge = merge});
    return innermost(state);
}

static void begin_if(emitter *state, spirv_id condition) {
    const construct *branches = begin_construct(state, NULL);
    DO(state, SpvOpSelectionMerge, branches->merge, SpvSelectionControlMaskNone);
    continue_if(state, condition, branches->next);
}

// Returns the counter's value.
static spirv_id begin_loop(emitter *state, const ir_operation *operation) {
    construct *loop = begin_construct(state, operation);
    loop->header = spirv_new_id(&state->module);
    loop->counter = spirv_add_variable(state, SpvStorageClassFunction, type_id(state, IR_INT));
    DO(state, SpvOpStore, loop->counter, operand(state, operation, 0));
    continue_in(state, loop->header);
    DO(state, SpvOpLoopMerge, loop->merge, loop->next, SpvLoopControlMaskNone);
    continue_in(state, spirv_new_id(&state->module));
    spirv_id counter = load(state, IR_INT, loop->counter);
    continue_if(state,
                COMPUTE(state, SpvOpSLessThan, type_id(state, IR_BOOL), counter,
                        operand(state, operation, 1)),
                loop->merge);
    return counter;
}

static void end_construct(emitter *state) {
    const construct *ended = innermost(state);
    if (ended->loop) {
        continue_in(state, ended->next);
        spirv_id counter = load(state, IR_INT, ended->counter);
        DO(state, SpvOpStore, ended->counter,
           COMPUTE(state, SpvOpIAdd, type_id(state, IR_INT), counter,
                   operand(state, ended->loop, 2)));
        branch(state, ended->header);
    }
    continue_in(state, ended->merge);
    state->constructs.count--;
}

static void break_loop(emitter *state) {
    const construct *around = innermost(state);
    while (!around->loop)
        around--;
    branch(state, around->merge);
}

static void emit_instruction(emitter *state, ir_value value) {
    const ir_operation *operation = ir_at(state->program, value);
    switch (operation->opcode) {
    case IR_NOTHING:
        break;
    case IR_STORE:
        DO(state, SpvOpStore, state->variables[operation->immediate], operand(state, operation, 0));
        break;
    case IR_IF:
        begin_if(state, operand(state, operation, 0));
        break;
    case IR_ELSE:
        branch(state, innermost(state)->merge);
        begin_block(state, innermost(state)->next);
        break;
    case IR_LOOP:
        state->values[value] = begin_loop(state, operation);
        break;
    case IR_BREAK:
        break_loop(state);
        break;
    case IR_END_IF:
    case IR_END_LOOP:
        end_construct(state);
        break;
    default:
        state->values[value] = operation->opcode < IR_WRITE_BUFFER ? emit_value(state, operation)
                                                                   : spirv_access(state, operation);
    }
}

// ---- The module

static spirv_id emit_function(emitter *state) {
    const ir_program *program = state->program;
    spirv_module *module = &state->module;
    spirv_id nothing = type_id(state, IR_VOID);
    spirv_id signature = NEW_TYPE(state, SpvOpTypeFunction, nothing);
    spirv_id function = spirv_define(module, SPIRV_LOCALS, SpvOpFunction, nothing,
                                     SPIRV_WORDS(SpvFunctionControlMaskNone, signature));
    spirv_define(module, SPIRV_LOCALS, SpvOpLabel, 0, NULL, 0);
    state->in_block = true;
    for (int i = 0; i < program->variables.count; i++) {
        ir_type type = program->variables.items[i].type;
        if (!program->variables.items[i].is_used)
            continue;
        state->variables[i] =
            spirv_add_variable(state, SpvStorageClassFunction, type_id(state, type));
        DO(state, SpvOpStore, state->variables[i], spirv_constant(module, type, 0));
    }
    for (ir_value value = 1; value < program->instructions.count; value++)
        emit_instruction(state, value);
    spirv_put(module, SPIRV_BODY, SpvOpReturn, NULL, 0);
    spirv_put(module, SPIRV_BODY, SpvOpFunctionEnd, NULL, 0);
    return function;
}

static void require_features(emitter *state) {
    const bool *has_opcode = state->program->has_opcode;
    PUT(state, SPIRV_PREAMBLE, SpvOpCapability, SpvCapabilityShader);
    if (uses_subgroups(state)) {
        state->module.version = SPIRV_VERSION_1_3;
        PUT(state, SPIRV_PREAMBLE, SpvOpCapability,
            has_opcode[IR_SHUFFLE] ? SpvCapabilityGroupNonUniformShuffle
                                   : SpvCapabilityGroupNonUniform);
    }
    // No kernel has both, and each ends in extensions, which follow all capabilities.
    if (states_sharing(state))
        spirv_require_matrices(&state->module);
    else if (has_opcode[IR_DOT_BYTES]) {
        PUT(state, SPIRV_PREAMBLE, SpvOpCapability, SpvCapabilityDotProduct);
        PUT(state, SPIRV_PREAMBLE, SpvOpCapability, SpvCapabilityDotProductInput4x8BitPacked);
        spirv_put_named(&state->module, SpvOpExtension, NULL, 0, "SPV_KHR_integer_dot_product",
                        NULL, 0);
    }
}

void oc_emit_spirv(const ir_program *program, oc_text *text) {
    oc_scope *scope = program->scope;
    emitter state = {.program = program,
                     .module.scope = scope,
                     .matrices.unit = program->matrix,
                     .values = OC_NEW(scope, spirv_id, program->instructions.count),
                     .variables = OC_NEW(scope, spirv_id, program->variables.count)};
    spirv_module *module = &state.module;
    state.maths = spirv_new_id(module);
    spirv_add_globals(&state);
    spirv_id function = emit_function(&state);

    require_features(&state);
    spirv_put_named(module, SpvOpExtInstImport, &state.maths, 1, "GLSL.std.450", NULL, 0);
    PUT(&state, SPIRV_PREAMBLE, SpvOpMemoryModel, SpvAddressingModelLogical,
        states_sharing(&state) ? SpvMemoryModelVulkan : SpvMemoryModelGLSL450);
    spirv_put_named(module, SpvOpEntryPoint, SPIRV_WORDS(SpvExecutionModelGLCompute, function),
                    "main", (spirv_id[]){state.group_id, state.thread_id, state.subgroup_id},
                    state.subgroup_id ? 3 : 2);
    // A literal size: old Mali and Adreno drivers mishandle a specialisation constant here.
    PUT(&state, SPIRV_PREAMBLE, SpvOpExecutionMode, function, SpvExecutionModeLocalSize,
        program->threads, 1, 1);
    spirv_finish(module, text);
}

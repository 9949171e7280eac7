#include "compiler/emit_spirv_matrices.h"

// SPV_KHR_cooperative_matrix is newer than the oldest headers that Ocellus builds with.
enum {
    MATRIX_CAPABILITY = 6022,
    MATRIX_TYPE = 4456,
    MATRIX_LOAD = 4457,
    MATRIX_STORE = 4458,
    MATRIX_MULTIPLY_ADD = 4459,
    ROW_MAJOR = 0,
};

void spirv_require_matrices(spirv_module *module) {
    static const uint32_t capabilities[] = {SpvCapabilityFloat16, SpvCapabilityVulkanMemoryModel,
                                            MATRIX_CAPABILITY};
    for (int i = 0; i < 3; i++)
        spirv_put(module, SPIRV_PREAMBLE, SpvOpCapability, &capabilities[i], 1);
    spirv_put_named(module, SpvOpExtension, NULL, 0, "SPV_KHR_vulkan_memory_model", NULL, 0);
    spirv_put_named(module, SpvOpExtension, NULL, 0, "SPV_KHR_cooperative_matrix", NULL, 0);
}

static spirv_id number(spirv_module *module, int value) {
    return spirv_constant(module, IR_UINT, (uint32_t)value);
}

// The roles have the numbers that SPIR-V gives a matrix's uses.
static void declare_types(spirv_module *module, spirv_matrices *matrices) {
    const matrix_unit *unit = &matrices->unit;
    spirv_id half = spirv_define(module, SPIRV_DECLARATIONS, SpvOpTypeFloat, 0, SPIRV_WORDS(16));
    for (int role = 0; role < IR_MATRIX_ROLES; role++) {
        spirv_id component = role == IR_MATRIX_SUM ? spirv_type(module, IR_FLOAT) : half;
        spirv_id scope = number(module, SpvScopeSubgroup);
        spirv_id rows = number(module, role == IR_MATRIX_RIGHT ? unit->depth : unit->rows);
        spirv_id columns = number(module, role == IR_MATRIX_LEFT ? unit->depth : unit->columns);
        matrices->types[role] =
            spirv_define(module, SPIRV_DECLARATIONS, (SpvOp)MATRIX_TYPE, 0,
                         SPIRV_WORDS(component, scope, rows, columns, number(module, role)));
    }
}

static spirv_id variable_of(spirv_module *module, spirv_matrices *matrices, int role,
                            uint32_t slot) {
    spirv_id *variable = &matrices->variables[role][slot];
    if (*variable)
        return *variable;
    spirv_id type = matrices->types[role];
    uint32_t operands[2] = {SpvStorageClassFunction};
    if (role == IR_MATRIX_SUM)
        operands[1] = spirv_define(module, SPIRV_DECLARATIONS, SpvOpConstantComposite, type,
                                   SPIRV_WORDS(spirv_constant(module, IR_FLOAT, 0)));
    return *variable = spirv_define(module, SPIRV_LOCALS, SpvOpVariable,
                                    spirv_pointer_type(module, SpvStorageClassFunction, type),
                                    operands, operands[1] ? 2 : 1);
}

static spirv_id value_of(spirv_module *module, spirv_matrices *matrices, int role, uint32_t slots) {
    return spirv_define(
        module, SPIRV_BODY, SpvOpLoad, matrices->types[role],
        SPIRV_WORDS(variable_of(module, matrices, role, ir_matrix_slot(slots, role))));
}

void spirv_emit_matrix_operation(spirv_module *module, spirv_matrices *matrices,
                                 const ir_operation *operation, spirv_id pointer, spirv_id stride) {
    if (!matrices->types[0])
        declare_types(module, matrices);
    uint32_t slots = operation->immediate;
    spirv_id layout = number(module, ROW_MAJOR);
    if (operation->opcode == IR_STORE_MATRIX) {
        spirv_put(module, SPIRV_BODY, (SpvOp)MATRIX_STORE,
                  SPIRV_WORDS(pointer, value_of(module, matrices, IR_MATRIX_SUM, slots), layout,
                              stride, SpvMemoryAccessNonPrivatePointerMask));
        return;
    }
    int role = operation->opcode - IR_LOAD_LEFT_MATRIX;
    spirv_id result;
    if (role == IR_MATRIX_SUM) {
        spirv_id terms[IR_MATRIX_ROLES];
        for (int each = 0; each < IR_MATRIX_ROLES; each++)
            terms[each] = value_of(module, matrices, each, slots);
        result = spirv_define(module, SPIRV_BODY, (SpvOp)MATRIX_MULTIPLY_ADD, matrices->types[role],
                              terms, IR_MATRIX_ROLES);
    } else {
        result = spirv_define(
            module, SPIRV_BODY, (SpvOp)MATRIX_LOAD, matrices->types[role],
            SPIRV_WORDS(pointer, layout, stride, SpvMemoryAccessNonPrivatePointerMask));
    }
    spirv_put(
        module, SPIRV_BODY, SpvOpStore,
        SPIRV_WORDS(variable_of(module, matrices, role, ir_matrix_slot(slots, role)), result));
}

#include "compiler/ir.h"

enum {
    MAX_INSTRUCTIONS = 1 << 18
};

void ir_start(ir_program *program, oc_scope *scope) {
    *program = (ir_program){.scope = scope};
    OC_PUSH(scope, program->instructions, (ir_instruction){0});
}

static ir_value push(ir_program *program, ir_operation operation, ir_range range) {
    if (program->instructions.count >= MAX_INSTRUCTIONS)
        oc_throw(program->scope, OC_UNSUPPORTED, "the kernel unrolls to more than %d instructions",
                 MAX_INSTRUCTIONS);
    ir_opcode opcode = operation.opcode;
    if (opcode == IR_ELSE || opcode == IR_END_IF || opcode == IR_END_LOOP) {
        ir_instruction *opener = &program->instructions.items[program->block];
        opener->is_closed = true;
        program->block = opener->block;
    }
    ir_value value = program->instructions.count;
    ir_value block = opcode == IR_CONSTANT ? 0 : program->block;
    OC_PUSH(program->scope, program->instructions,
            (ir_instruction){.operation = operation, .range = range, .block = block});
    if (opcode == IR_IF || opcode == IR_ELSE || opcode == IR_LOOP)
        program->block = value;
    return value;
}

static ir_value reuse_or_push(ir_program *program, ir_operation operation, ir_range range) {
    if (operation.opcode >= IR_READ_SHARED)
        return push(program, operation, range);
    void **place = oc_map_place(program->scope, &program->known, &operation, sizeof operation);
    if (!*place)
        *place = OC_NEW(program->scope, ir_value, 1);
    ir_value *known = *place;
    const ir_instruction *instructions = program->instructions.items;
    if (!*known || instructions[instructions[*known].block].is_closed)
        *known = push(program, operation, range);
    return *known;
}

ir_value ir_constant(ir_program *program, ir_type type, uint32_t bits) {
    ir_operation operation = {IR_CONSTANT, type, bits, {0}};
    return reuse_or_push(program, operation, ir_infer_range(program, &operation));
}

ir_value ir_bounded(ir_program *program, ir_operation operation, ir_range range) {
    if (range.lowest == range.highest && operation.opcode != IR_LOOP)
        return ir_constant(program, operation.type, (uint32_t)range.lowest);
    return reuse_or_push(program, operation, range);
}

ir_value ir_append(ir_program *program, ir_operation operation) {
    ir_range range = ir_infer_range(program, &operation);
    bool is_integer = operation.type == IR_INT || operation.type == IR_UINT;
    return is_integer ? ir_bounded(program, operation, range)
                      : reuse_or_push(program, operation, range);
}

int ir_add_variable(ir_program *program, ir_type type) {
    OC_PUSH(program->scope, program->variables, (ir_variable){.type = type});
    return program->variables.count - 1;
}

void ir_flatten_if(ir_program *program, ir_value start, ir_value middle) {
    ir_instruction *instructions = program->instructions.items;
    ir_value end = program->instructions.count - 1;
    for (ir_value value = start; value < end; value++)
        if (instructions[value].block == start || instructions[value].block == middle)
            instructions[value].block = program->block;
    instructions[start].operation = (ir_operation){0};
    instructions[middle].operation = (ir_operation){0};
    instructions[end].operation = (ir_operation){0};
}

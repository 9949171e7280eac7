#include "base/numbers.h"
#include "compiler/ir.h"

static bool is_boundary(ir_opcode opcode) {
    return opcode >= IR_IF;
}

// A store is dead if the next thing that happens to its variable, in straight code, is a store.
static void remove_overwritten_stores(ir_program *program) {
    ir_value *pending = OC_NEW(program->scope, ir_value, program->variables.count);
    ir_instruction *instructions = program->instructions.items;
    for (ir_value value = 1, boundary = 0; value < program->instructions.count; value++) {
        const ir_operation *operation = &instructions[value].operation;
        if (is_boundary(operation->opcode)) {
            boundary = value;
        } else if (operation->opcode == IR_LOAD) {
            pending[operation->immediate] = 0;
        } else if (operation->opcode == IR_STORE) {
            if (pending[operation->immediate] > boundary)
                instructions[pending[operation->immediate]].operation = (ir_operation){0};
            pending[operation->immediate] = value;
        }
    }
}

static bool has_effect(const ir_program *program, const ir_instruction *instruction,
                       const bool *is_live) {
    const ir_operation *operation = &instruction->operation;
    if (operation->opcode == IR_STORE)
        return program->variables.items[operation->immediate].is_used;
    if (operation->opcode != IR_BREAK)
        return operation->opcode >= IR_WRITE_BUFFER && operation->opcode <= IR_BARRIER;
    ir_value loop = instruction->block;
    while (ir_at(program, loop)->opcode != IR_LOOP)
        loop = program->instructions.items[loop].block;
    return is_live[loop];
}

// For an IR_ELSE, IR_END_IF or IR_END_LOOP: the instruction that began the whole statement.
static ir_value *find_openers(const ir_program *program) {
    ir_value *openers = OC_NEW(program->scope, ir_value, program->instructions.count);
    ir_value *stack = OC_NEW(program->scope, ir_value, program->instructions.count);
    for (ir_value value = 1, depth = 0; value < program->instructions.count; value++) {
        ir_opcode opcode = ir_at(program, value)->opcode;
        if (opcode == IR_IF || opcode == IR_LOOP)
            stack[depth++] = value;
        else if (opcode == IR_ELSE)
            openers[value] = stack[depth - 1];
        else if (opcode == IR_END_IF || opcode == IR_END_LOOP)
            openers[value] = stack[--depth];
    }
    return openers;
}

// Passes run backwards, so only what goes round a loop needs another.
static bool *find_live(ir_program *program, const ir_value *openers) {
    int count = program->instructions.count;
    bool *is_live = OC_NEW(program->scope, bool, count);
    bool *is_followed = OC_NEW(program->scope, bool, count);
    for (bool changed = true; changed;) {
        changed = false;
        for (ir_value value = count - 1; value > 0; value--) {
            const ir_instruction *instruction = &program->instructions.items[value];
            if (is_followed[value] ||
                !(is_live[value] || has_effect(program, instruction, is_live)))
                continue;
            changed = is_followed[value] = is_live[value] = true;
            is_live[instruction->block] = is_live[openers[value]] = true;
            for (int i = 0; i < 4; i++)
                is_live[instruction->operation.operands[i]] = true;
            if (instruction->operation.opcode == IR_LOAD)
                program->variables.items[instruction->operation.immediate].is_used = true;
        }
    }
    return is_live;
}

// Counted as llvmpipe does, which stops all loops after a total: the test that ends one counts.
static int64_t count_iterations(const ir_program *program, ir_value *position) {
    int64_t total = 0;
    while (++*position < program->instructions.count) {
        const ir_operation *operation = ir_at(program, *position);
        if (operation->opcode == IR_END_LOOP)
            break;
        if (operation->opcode == IR_LOOP) {
            int64_t trips = oc_min(ir_most_trips(program, operation), INT32_MAX);
            total =
                oc_min(total + trips * (1 + count_iterations(program, position)) + 1, INT32_MAX);
        }
    }
    return total;
}

void ir_finish(ir_program *program) {
    remove_overwritten_stores(program);
    const ir_value *openers = find_openers(program);
    const bool *is_live = find_live(program, openers);
    ir_instruction *instructions = program->instructions.items;
    for (ir_value value = 1; value < program->instructions.count; value++) {
        ir_operation *operation = &instructions[value].operation;
        if (!is_live[openers[value] ? openers[value] : value])
            *operation = (ir_operation){0};
        program->has_opcode[operation->opcode] = true;
        for (int i = 0; i < 4; i++)
            instructions[operation->operands[i]].uses++;
    }
    program->loop_iterations = count_iterations(program, &(ir_value){0});
}

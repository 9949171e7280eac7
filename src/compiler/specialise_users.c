// What applies only to a user's kernel. Its text is untrusted, so the work that it can cause is
// bounded, and its arithmetic leaves a driver no undefined case from which to drop a bounds check.
#include "compiler/routine.h"
#include "compiler/specialiser.h"

#include <fp16.h>
#include <math.h>
#include <string.h>

enum {
    MAX_WORK = 1 << 21,         // statements, expressions and cells
    MAX_INSTRUCTIONS = 1 << 16, // before the dead ones are removed
    MAX_OPERAND_DEPTH = 1000,   // through all the calls that are open
};

void spend(specialiser *state, int work) {
    if (!state->is_bounded)
        return;
    const ir_program *program = state->program;
    state->work += work;
    if (state->work > MAX_WORK || program->instructions.count > MAX_INSTRUCTIONS)
        oc_reject_at(program->scope, program->users_statement,
                     "the kernel is too large once its calls are inlined and its loops unrolled");
    if (state->operand_depth > MAX_OPERAND_DEPTH)
        oc_reject_at(program->scope, program->users_statement,
                     "expressions and calls nest more than %d deep", MAX_OPERAND_DEPTH);
}

void spend_turns(specialiser *state, const statement *loop, const ir_operation *header) {
    const ir_program *program = state->program;
    if (!state->is_bounded)
        return;
    int64_t trips = ir_most_trips(program, header);
    state->turns += state->repeats * (trips + 1);
    if (state->turns > OC_MAX_ROUTINE_TURNS)
        oc_reject_at(program->scope, loop->at,
                     "this loop may turn %lld times, and a call's loops may turn %d times in all; "
                     "count between constants, or bound the end with min",
                     (long long)trips * state->repeats, OC_MAX_ROUTINE_TURNS);
    if (ir_range_of(program, header->operands[1]).highest - 1 +
            ir_range_of(program, header->operands[2]).highest >
        INT32_MAX)
        oc_reject_at(program->scope, loop->at, "this loop's counter may overflow");
    state->repeats *= trips;
}

static ir_value lane_or_scalar(ir_program *program, ir_value value, int lane) {
    return ir_is_vector(ir_at(program, value)->type) ? ir_lane(program, value, lane) : value;
}

ir_value defined_binary(ir_program *program, ir_opcode opcode, ir_value a, ir_value b) {
    ir_type type = ir_at(program, a)->type;
    if (ir_lane_type(type) == IR_FLOAT || opcode >= IR_LESS)
        return ir_binary(program, opcode, a, b);
    if (ir_is_vector(type) || ir_is_vector(ir_at(program, b)->type)) {
        ir_value lanes[4];
        for (int lane = 0; lane < 4; lane++) {
            ir_value left = lane_or_scalar(program, a, lane);
            lanes[lane] = defined_binary(program, opcode, left, lane_or_scalar(program, b, lane));
        }
        return ir_make_vector(program, lanes);
    }
    if (opcode == IR_DIVIDE || opcode == IR_REMAINDER) {
        ir_value is_zero = ir_binary(program, IR_EQUAL, b, ir_constant(program, type, 0));
        b = ir_select(program, is_zero, ir_constant(program, type, 1), b);
    }
    if (opcode == IR_SHIFT_LEFT || opcode == IR_SHIFT_RIGHT)
        b = ir_binary(program, IR_AND, b, ir_constant(program, type, 31));
    return ir_wrapping(program, opcode, a, b);
}

ir_value defined_convert(ir_program *program, ir_type type, ir_value value) {
    if (ir_at(program, value)->type != IR_FLOAT || type == IR_FLOAT)
        return ir_convert(program, type, value);
    ir_value size = ir_binary(program, IR_AND, ir_bitcast(program, IR_UINT, value),
                              ir_constant(program, IR_UINT, INT32_MAX));
    ir_value is_nan =
        ir_binary(program, IR_LESS, ir_constant(program, IR_UINT, fp32_to_bits(INFINITY)), size);
    value = ir_select(program, is_nan, ir_constant(program, IR_FLOAT, 0), value);
    bool is_signed = type == IR_INT;
    ir_value lowest = ir_constant(program, IR_FLOAT, is_signed ? fp32_to_bits(-0x1p31f) : 0);
    ir_value highest =
        ir_constant(program, IR_FLOAT, fp32_to_bits(is_signed ? 0x1p31f : 0x1p32f) - 1);
    ir_value held =
        ir_binary(program, IR_MINIMUM, ir_binary(program, IR_MAXIMUM, value, lowest), highest);
    ir_value converted = ir_convert(program, type, held);
    ir_value is_above = ir_binary(program, IR_LESS, highest, value);
    return ir_select(program, is_above,
                     ir_constant(program, type, is_signed ? INT32_MAX : UINT32_MAX), converted);
}

void blame_users_statement(const ir_program *program, const oc_error *error) {
    const token *at = program->users_statement;
    size_t length = strlen(at->path);
    if (error->status == OC_OUT_OF_MEMORY ||
        (!strncmp(error->message, at->path, length) && error->message[length] == ':'))
        oc_throw(program->scope, error->status, "%s", error->message);
    oc_reject_at(program->scope, at, "in what this calls: %s", error->message);
}

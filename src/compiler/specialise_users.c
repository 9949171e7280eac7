// What applies only to a user's kernel. Its text is untrusted, so the work that it can cause is
// bounded, and its arithmetic leaves a driver no undefined case from which to drop a bounds check.
#include "compiler/routine.h"
#include "compiler/specialiser.h"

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

static bool may_wrap(const ir_program *program, ir_opcode opcode, ir_value a, ir_value b) {
    ir_range range = ir_infer_range(program, &(ir_operation){opcode, IR_INT, 0, {a, b}});
    return (opcode <= IR_MULTIPLY || opcode == IR_SHIFT_LEFT) && range.lowest == INT32_MIN &&
           range.highest == INT32_MAX;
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
    if (type != IR_INT || !may_wrap(program, opcode, a, b))
        return ir_binary(program, opcode, a, b);
    a = ir_convert(program, IR_UINT, a);
    return ir_convert(program, IR_INT,
                      ir_binary(program, opcode, a, ir_convert(program, IR_UINT, b)));
}

void blame_users_statement(const ir_program *program, const oc_error *error) {
    const token *at = program->users_statement;
    size_t length = strlen(at->path);
    if (error->status == OC_OUT_OF_MEMORY ||
        (!strncmp(error->message, at->path, length) && error->message[length] == ':'))
        oc_throw(program->scope, error->status, "%s", error->message);
    oc_reject_at(program->scope, at, "in what this calls: %s", error->message);
}

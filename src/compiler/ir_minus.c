// For Hopper, NVIDIA's compiler joins two nested integer mins or maxes into one instruction, and
// drops a minus from their operands: max(a, max(b, -x)) becomes max(a, max(b, x)). It finds mins
// and maxes in comparisons too, and through the loops that it unrolls. An exclusive or with a zero
// that it cannot see makes it compute the negation first.
#include "compiler/ir.h"

static bool has_lane(const ir_program *program, ir_value value, uint32_t bits) {
    const ir_operation *source = ir_at(program, value);
    for (int lane = 0; source->opcode == IR_MAKE_VECTOR && lane < 4; lane++)
        if (has_lane(program, source->operands[lane], bits))
            return true;
    return source->opcode == IR_CONSTANT && source->immediate == bits;
}

static bool has_operand(const ir_program *program, const ir_operation *operation, uint32_t bits) {
    return has_lane(program, operation->operands[0], bits) ||
           has_lane(program, operation->operands[1], bits);
}

static bool is_complement(const ir_program *program, ir_value value) {
    const ir_operation *source = ir_at(program, value);
    if (source->opcode == IR_CONVERT)
        return is_complement(program, source->operands[0]);
    return source->opcode == IR_XOR && has_operand(program, source, UINT32_MAX);
}

static bool is_negation(const ir_program *program, ir_value value) {
    const ir_operation *source = ir_at(program, value);
    const ir_value *from = source->operands;
    if (ir_lane_type(source->type) != IR_INT && ir_lane_type(source->type) != IR_UINT)
        return false;
    switch (source->opcode) {
    case IR_SUBTRACT:
        return has_lane(program, from[0], 0);
    case IR_MULTIPLY:
        return has_operand(program, source, UINT32_MAX);
    case IR_ADD:
        return has_operand(program, source, 1) &&
               (is_complement(program, from[0]) || is_complement(program, from[1]));
    case IR_COPY:
    case IR_CONVERT:
    case IR_LANE:
    case IR_MAKE_VECTOR:
        for (int i = 0; i < 4; i++)
            if (is_negation(program, from[i]))
                return true;
        return false;
    default:
        return false;
    }
}

ir_value ir_hide_minus(ir_program *program, ir_value value) {
    if (!is_negation(program, value))
        return value;
    ir_type type = ir_at(program, value)->type;
    ir_value zero = ir_append(program, (ir_operation){IR_HIDDEN_ZERO, ir_lane_type(type), 0, {0}});
    if (ir_is_vector(type))
        zero = ir_make_vector(program, (ir_value[]){zero, zero, zero, zero});
    return ir_bounded(program, (ir_operation){IR_XOR, type, 0, {value, zero}},
                      ir_range_of(program, value));
}

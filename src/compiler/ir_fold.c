// Folding. Float arithmetic is left to the driver, so that it rounds as it does at run time.
#include "compiler/ir.h"

#include <fp16.h>
#include <math.h>

static ir_type type_of(const ir_program *program, ir_value value) {
    return ir_at(program, value)->type;
}

static bool equals(const ir_program *program, ir_value value, uint32_t bits) {
    return ir_is_constant(program, value) && ir_at(program, value)->immediate == bits;
}

static ir_value boolean(ir_program *program, bool truth) {
    return ir_constant(program, IR_BOOL, truth);
}

static ir_value append_binary(ir_program *program, ir_opcode opcode, ir_type type, ir_value a,
                              ir_value b) {
    if (opcode >= IR_MINIMUM && opcode <= IR_LESS_EQUAL) {
        a = ir_hide_minus(program, a);
        b = ir_hide_minus(program, b);
    }
    return ir_append(program, (ir_operation){opcode, type, 0, {a, b}});
}

// 1 or 0 if the comparison has the same result over both ranges, else -1.
static int compare_ranges(ir_opcode opcode, ir_range a, ir_range b) {
    if (opcode == IR_LESS)
        return a.highest < b.lowest ? 1 : a.lowest >= b.highest ? 0 : -1;
    if (opcode == IR_LESS_EQUAL)
        return a.highest <= b.lowest ? 1 : a.lowest > b.highest ? 0 : -1;
    if (a.highest < b.lowest || b.highest < a.lowest)
        return opcode == IR_NOT_EQUAL;
    return a.lowest == a.highest && b.lowest == b.highest ? opcode == IR_EQUAL : -1;
}

// Floats that are not negative are in the order of their bits. Denormals are the driver's matter.
static int compare_floats(const ir_program *program, ir_opcode opcode, ir_value a, ir_value b) {
    ir_range ranges[2];
    for (int i = 0; i < 2; i++) {
        const ir_operation *side = ir_at(program, i ? b : a);
        float value = fp32_from_bits(side->immediate);
        if (side->opcode != IR_CONSTANT || (side->immediate && !(isnormal(value) && value > 0)))
            return -1;
        ranges[i] = (ir_range){side->immediate, side->immediate};
    }
    return compare_ranges(opcode, ranges[0], ranges[1]);
}

static ir_value compare(ir_program *program, ir_opcode opcode, ir_value a, ir_value b) {
    if (a == b && type_of(program, a) != IR_FLOAT)
        return boolean(program, opcode == IR_EQUAL || opcode == IR_LESS_EQUAL);
    int result = type_of(program, a) == IR_FLOAT
                     ? compare_floats(program, opcode, a, b)
                     : compare_ranges(opcode, ir_range_of(program, a), ir_range_of(program, b));
    return result >= 0 ? boolean(program, result) : append_binary(program, opcode, IR_BOOL, a, b);
}

static ir_value fold_logic(const ir_program *program, ir_opcode opcode, ir_value a, ir_value b) {
    uint32_t deciding = opcode == IR_OR;
    if (ir_is_constant(program, a))
        return equals(program, a, deciding) ? a : b;
    if (ir_is_constant(program, b))
        return equals(program, b, deciding) ? b : a;
    return 0;
}

static ir_value fold_constants(ir_program *program, ir_opcode opcode, ir_value left,
                               ir_value right) {
    ir_type type = type_of(program, left);
    uint32_t a = ir_at(program, left)->immediate;
    uint32_t b = ir_at(program, right)->immediate;
    switch (opcode) {
    case IR_ADD:
        return ir_constant(program, type, a + b);
    case IR_SUBTRACT:
        return ir_constant(program, type, a - b);
    case IR_MULTIPLY:
        return ir_constant(program, type, a * b);
    case IR_REMAINDER:
        return b ? ir_constant(program, type, a % b) : 0;
    case IR_AND:
        return ir_constant(program, type, a & b);
    case IR_OR:
        return ir_constant(program, type, a | b);
    case IR_XOR:
        return ir_constant(program, type, a ^ b);
    case IR_SHIFT_LEFT:
        return b < 32 ? ir_constant(program, type, a << b) : 0;
    default:
        return 0; // the result's range is a single number
    }
}

static bool negates(const ir_program *program, ir_value value, ir_value other) {
    const ir_operation *source = ir_at(program, value);
    return source->opcode == IR_SUBTRACT && source->type == IR_INT &&
           equals(program, source->operands[0], 0) && source->operands[1] == other;
}

// max(x, -x) as a selection, which drivers take for an absolute value: no minus needs hiding.
static ir_value fold_magnitude(ir_program *program, ir_value a, ir_value b) {
    if (!negates(program, b, a))
        return negates(program, a, b) ? fold_magnitude(program, b, a) : 0;
    ir_value is_negative = compare(program, IR_LESS, a, ir_constant(program, IR_INT, 0));
    return ir_bounded(program, (ir_operation){IR_SELECT, IR_INT, 0, {is_negative, b, a}},
                      ir_infer_range(program, &(ir_operation){IR_MAXIMUM, IR_INT, 0, {a, b}}));
}

static ir_value fold_integers(ir_program *program, ir_opcode opcode, ir_value a, ir_value b) {
    ir_range left = ir_range_of(program, a);
    ir_range right = ir_range_of(program, b);
    switch (opcode) {
    case IR_ADD:
    case IR_OR:
    case IR_XOR:
        return equals(program, a, 0) ? b : equals(program, b, 0) ? a : 0;
    case IR_SUBTRACT:
    case IR_SHIFT_LEFT:
    case IR_SHIFT_RIGHT:
        return equals(program, b, 0) ? a : 0;
    case IR_MULTIPLY:
        return equals(program, a, 1) ? b : equals(program, b, 1) ? a : 0;
    case IR_DIVIDE:
        return equals(program, b, 1) ? a : 0;
    case IR_REMAINDER:
        return left.highest < right.lowest ? a : 0;
    case IR_MINIMUM:
        return left.highest <= right.lowest ? a : right.highest <= left.lowest ? b : 0;
    case IR_MAXIMUM:
        return left.highest <= right.lowest   ? b
               : right.highest <= left.lowest ? a
                                              : fold_magnitude(program, a, b);
    default:
        return 0;
    }
}

// The constant that an int sum ends in, or 0.
static ir_value offset_of(const ir_program *program, ir_value value) {
    const ir_operation *sum = ir_at(program, value);
    return sum->opcode == IR_ADD && ir_is_constant(program, sum->operands[1]) ? sum->operands[1]
                                                                              : 0;
}

// Moves constant terms outwards, so that neighbouring loads share an address and differ only in
// the offset, which is free in a load instruction.
static ir_value hoist_offset(ir_program *program, ir_opcode opcode, ir_value a, ir_value b) {
    bool by_constant = ir_is_constant(program, b);
    if (!by_constant &&
        (ir_is_constant(program, a) || (!offset_of(program, a) && offset_of(program, b))))
        return ir_binary(program, opcode, b, a);
    ir_value offset = offset_of(program, a);
    if (!offset || (opcode == IR_MULTIPLY && !by_constant))
        return 0;
    ir_value base = ir_at(program, a)->operands[0];
    if (opcode == IR_MULTIPLY || by_constant)
        offset = ir_binary(program, opcode, offset, b);
    if (opcode == IR_MULTIPLY || !by_constant)
        base = ir_binary(program, opcode, base, b);
    ir_value sum = ir_binary(program, IR_ADD, base, offset);
    // In this order it may overflow, which OpenCL C leaves undefined.
    ir_range range = ir_range_of(program, sum);
    bool has_lost_range = range.lowest == INT32_MIN && range.highest == INT32_MAX;
    return has_lost_range && !ir_may_wrap(program, opcode, a, b) ? 0 : sum;
}

static ir_value negate_if(ir_program *program, ir_value condition, ir_value value) {
    if (equals(program, condition, false))
        return value;
    ir_value negated = ir_wrapping(program, IR_SUBTRACT, ir_constant(program, IR_INT, 0), value);
    return ir_select(program, condition, negated, value);
}

// Shading languages leave / and % of negative numbers undefined; this gives C's result.
static ir_value divide_signed(ir_program *program, ir_opcode opcode, ir_value a, ir_value b) {
    ir_value zero = ir_constant(program, IR_INT, 0);
    ir_value a_is_negative = compare(program, IR_LESS, a, zero);
    ir_value b_is_negative = compare(program, IR_LESS, b, zero);
    ir_value dividend = ir_convert(program, IR_UINT, negate_if(program, a_is_negative, a));
    ir_value divisor = ir_convert(program, IR_UINT, negate_if(program, b_is_negative, b));
    ir_value result = ir_convert(program, IR_INT, ir_binary(program, opcode, dividend, divisor));
    result = negate_if(program, a_is_negative, result);
    return opcode == IR_DIVIDE ? negate_if(program, b_is_negative, result) : result;
}

// A value as whole * divisor + rest. Neither part is negative.
typedef struct division {
    ir_value whole;
    ir_value rest;
} division;

static bool is_multiple(const ir_program *program, ir_value value, uint32_t divisor) {
    return ir_is_constant(program, value) && ir_range_of(program, value).lowest >= 0 &&
           ir_at(program, value)->immediate % divisor == 0;
}

// Takes out of a sum the terms that are plainly multiples of the constant `divisor`. It looks
// `depth` additions deep.
static division take_multiples(ir_program *program, ir_value value, ir_value divisor, int depth) {
    ir_operation source = *ir_at(program, value);
    const ir_value *parts = source.operands;
    uint32_t by = ir_at(program, divisor)->immediate;
    ir_value zero = ir_constant(program, IR_INT, 0);
    if (source.opcode == IR_CONSTANT)
        return (division){ir_constant(program, IR_INT, source.immediate / by),
                          ir_constant(program, IR_INT, source.immediate % by)};
    if (source.opcode == IR_MULTIPLY && is_multiple(program, parts[1], by)) {
        ir_value factor = ir_binary(program, IR_DIVIDE, parts[1], divisor);
        return (division){ir_binary(program, IR_MULTIPLY, parts[0], factor), zero};
    }
    if (source.opcode == IR_LOOP && is_multiple(program, parts[0], by) &&
        is_multiple(program, parts[2], by))
        return (division){divide_signed(program, IR_DIVIDE, value, divisor), zero};
    if (source.opcode != IR_ADD || depth == 0 || ir_range_of(program, parts[0]).lowest < 0 ||
        ir_range_of(program, parts[1]).lowest < 0)
        return (division){zero, value};
    division first = take_multiples(program, parts[0], divisor, depth - 1);
    division second = take_multiples(program, parts[1], divisor, depth - 1);
    ir_value whole = ir_binary(program, IR_ADD, first.whole, second.whole);
    return (division){whole, ir_binary(program, IR_ADD, first.rest, second.rest)};
}

// An index is often taken apart again by the sizes that it was put together with.
static ir_value divide_ints(ir_program *program, ir_opcode opcode, ir_value a, ir_value b) {
    if (!ir_is_constant(program, b) || ir_range_of(program, b).lowest < 2 ||
        ir_range_of(program, a).lowest < 0)
        return divide_signed(program, opcode, a, b);
    division parts = take_multiples(program, a, b, 4);
    ir_value result = divide_signed(program, opcode, parts.rest, b);
    return opcode == IR_DIVIDE ? ir_binary(program, IR_ADD, parts.whole, result) : result;
}

static ir_value as_vector(ir_program *program, ir_value value) {
    if (ir_is_vector(type_of(program, value)))
        return value;
    return ir_make_vector(program, (ir_value[]){value, value, value, value});
}

static ir_value binary_of_vectors(ir_program *program, ir_opcode opcode, ir_value a, ir_value b) {
    ir_type type = type_of(program, a);
    if (type != IR_INT4 || (opcode != IR_DIVIDE && opcode != IR_REMAINDER))
        return append_binary(program, opcode, type, a, b);
    ir_value lanes[4];
    for (int lane = 0; lane < 4; lane++) {
        ir_value dividend = ir_lane(program, a, lane);
        lanes[lane] = divide_signed(program, opcode, dividend, ir_lane(program, b, lane));
    }
    return ir_make_vector(program, lanes);
}

ir_value ir_binary(ir_program *program, ir_opcode opcode, ir_value a, ir_value b) {
    ir_type type = type_of(program, a);
    if (ir_is_vector(type) || ir_is_vector(type_of(program, b))) {
        a = as_vector(program, a);
        return binary_of_vectors(program, opcode, a, as_vector(program, b));
    }
    if (opcode >= IR_LESS)
        return compare(program, opcode, a, b);
    if (type == IR_INT && (opcode == IR_DIVIDE || opcode == IR_REMAINDER))
        return divide_ints(program, opcode, a, b);
    ir_value folded = 0;
    if (type == IR_BOOL)
        folded = fold_logic(program, opcode, a, b);
    else if (type != IR_FLOAT && ir_is_constant(program, a) && ir_is_constant(program, b))
        folded = fold_constants(program, opcode, a, b);
    else if (type != IR_FLOAT)
        folded = fold_integers(program, opcode, a, b);
    if (!folded && type == IR_INT && (opcode == IR_ADD || opcode == IR_MULTIPLY))
        folded = hoist_offset(program, opcode, a, b);
    return folded ? folded : append_binary(program, opcode, type, a, b);
}

ir_value ir_wrapping(ir_program *program, ir_opcode opcode, ir_value a, ir_value b) {
    if (type_of(program, a) != IR_INT || !ir_may_wrap(program, opcode, a, b))
        return ir_binary(program, opcode, a, b);
    a = ir_convert(program, IR_UINT, a);
    return ir_convert(program, IR_INT,
                      ir_binary(program, opcode, a, ir_convert(program, IR_UINT, b)));
}

ir_value ir_negate_floats(ir_program *program, ir_value value) {
    ir_operation operand = *ir_at(program, value);
    if (operand.opcode == IR_CONSTANT)
        return ir_constant(program, IR_FLOAT, operand.immediate ^ 0x80000000u);
    return ir_append(program, (ir_operation){IR_NEGATE, operand.type, 0, {value}});
}

// As a selection, because some Adreno compilers get `!` wrong.
ir_value ir_not(ir_program *program, ir_value condition) {
    ir_value no = boolean(program, false);
    return ir_select(program, condition, no, boolean(program, true));
}

ir_value ir_select(ir_program *program, ir_value condition, ir_value if_true, ir_value if_false) {
    if (ir_is_constant(program, condition))
        return equals(program, condition, true) ? if_true : if_false;
    if (if_true == if_false)
        return if_true;
    ir_type type = type_of(program, if_true);
    if (type == IR_BOOL && equals(program, if_false, false))
        return ir_binary(program, IR_AND, condition, if_true);
    if (type == IR_BOOL && equals(program, if_true, true))
        return ir_binary(program, IR_OR, condition, if_false);
    return ir_append(program, (ir_operation){IR_SELECT, type, 0, {condition, if_true, if_false}});
}

ir_value ir_convert(ir_program *program, ir_type type, ir_value value) {
    ir_operation source = *ir_at(program, value);
    if (source.type == type)
        return value;
    if (source.type == IR_BOOL) {
        ir_value one = ir_constant(program, type, type == IR_FLOAT ? fp32_to_bits(1.0f) : 1);
        return ir_select(program, value, one, ir_constant(program, type, 0));
    }
    if (source.type != IR_FLOAT && source.opcode == IR_CONSTANT) {
        float rounded = (float)ir_range_of(program, value).lowest;
        return ir_constant(program, type,
                           type == IR_FLOAT ? fp32_to_bits(rounded) : source.immediate);
    }
    bool keeps_bits = source.type != IR_FLOAT && type != IR_FLOAT;
    if (keeps_bits && source.opcode == IR_CONVERT && type_of(program, source.operands[0]) == type)
        return source.operands[0];
    return ir_append(program, (ir_operation){IR_CONVERT, type, 0, {value}});
}

static bool lanes_recast_freely(const ir_program *program, const ir_operation *vector) {
    for (int lane = 0; lane < 4; lane++) {
        ir_opcode opcode = ir_at(program, vector->operands[lane])->opcode;
        if (opcode != IR_CONSTANT && opcode != IR_BITCAST)
            return false;
    }
    return true;
}

ir_value ir_bitcast(ir_program *program, ir_type type, ir_value value) {
    ir_operation source = *ir_at(program, value);
    if (source.opcode == IR_BITCAST)
        return source.operands[0];
    if (source.opcode == IR_CONSTANT)
        return ir_constant(program, type, source.immediate);
    if (source.opcode == IR_MAKE_VECTOR && lanes_recast_freely(program, &source)) {
        for (int lane = 0; lane < 4; lane++)
            source.operands[lane] = ir_bitcast(program, ir_lane_type(type), source.operands[lane]);
        return ir_make_vector(program, source.operands);
    }
    return ir_append(program, (ir_operation){IR_BITCAST, type, 0, {value}});
}

ir_value ir_make_vector(ir_program *program, const ir_value lanes[4]) {
    ir_value whole = ir_at(program, lanes[0])->operands[0];
    for (uint32_t lane = 0; lane < 4; lane++) {
        const ir_operation *part = ir_at(program, lanes[lane]);
        if (part->opcode != IR_LANE || part->immediate != lane || part->operands[0] != whole)
            whole = 0;
    }
    if (whole)
        return whole;
    ir_type type = ir_vector_type(type_of(program, lanes[0]));
    return ir_append(
        program, (ir_operation){IR_MAKE_VECTOR, type, 0, {lanes[0], lanes[1], lanes[2], lanes[3]}});
}

ir_value ir_lane(ir_program *program, ir_value vector, int lane) {
    ir_operation source = *ir_at(program, vector);
    ir_type type = ir_lane_type(source.type);
    if (source.opcode == IR_MAKE_VECTOR)
        return source.operands[lane];
    if (source.opcode == IR_BITCAST && type == IR_UINT)
        return ir_bitcast(program, type, ir_lane(program, source.operands[0], lane));
    return ir_append(program, (ir_operation){IR_LANE, type, lane, {vector}});
}

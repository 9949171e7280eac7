// Arithmetic, comparisons, logic and conversions.
#include "ops/elementwise/elementwise.h"

#include "ops/guard.h"
#include "ops/operator.h"

#include <math.h>

// The second setting of most rows: which types the operator takes.
enum {
    ANY_TYPE,
    FLOATS,
    INTEGERS,
};

static oc_view first_input(const oc_lowering *op) {
    oc_view input = op->settings[1] == FLOATS ? oc_float_input(op, 0) : oc_input(op, 0);
    if (op->settings[1] == INTEGERS && oc_is_float(oc_type_of(input)))
        OC_INVALID_MODEL(op->builder, "it does not take %s", oc_type_name(oc_type_of(input)));
    return input;
}

static oc_view second_input(const oc_lowering *op) {
    if (op->input_count != 2)
        OC_INVALID_MODEL(op->builder, "it has %d inputs instead of 2", op->input_count);
    if (oc_attribute_of(op, "axis", OC_ATTRIBUTE_INTS))
        OC_NOT_SUPPORTED(op->builder,
                         "broadcasting from an axis, as before version 7, is not supported");
    return oc_input_like(op, 1, 0);
}

static void lower_unary(const oc_lowering *op) {
    op->outputs[0] = oc_apply_number(op->builder, op->settings[0], first_input(op), 0);
}

// Near -1 the result depends on the bits that a float64 loses, and may even turn into an infinity.
static void lower_log1p(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    if (oc_type_of(first_input(op)) == OC_FLOAT64) {
        oc_view sum = oc_apply_number(builder, OP_ADD, op->inputs[0], 1);
        oc_view is_near =
            oc_compare(builder, OP_LESS, oc_apply_number(builder, OP_ABSOLUTE, sum, 0),
                       oc_filled(builder, OC_FLOAT32, (oc_shape){0}, 1e-4));
        oc_guard(builder, is_near, NULL, OC_UNSUPPORTED,
                 "a float64 within 1e-4 of -1 needs more than 32 bits");
    }
    lower_unary(op);
}

static void lower_binary(const oc_lowering *op) {
    op->outputs[0] = oc_apply(op->builder, op->settings[0], first_input(op), second_input(op));
}

static void lower_chain(const oc_lowering *op) {
    op->outputs[0] = first_input(op);
    for (int i = 1; i < op->input_count; i++)
        op->outputs[0] =
            oc_apply(op->builder, op->settings[0], op->outputs[0], oc_input_like(op, i, 0));
}

static void lower_mean(const oc_lowering *op) {
    lower_chain(op);
    op->outputs[0] = oc_apply_number(op->builder, OP_DIVIDE, op->outputs[0], op->input_count);
}

static void lower_less(const oc_lowering *op) {
    op->outputs[0] = oc_compare(op->builder, op->settings[0], first_input(op), second_input(op));
}

static void lower_greater(const oc_lowering *op) {
    op->outputs[0] = oc_compare(op->builder, op->settings[0], second_input(op), first_input(op));
}

static void lower_not(const oc_lowering *op) {
    oc_view input = first_input(op);
    op->outputs[0] =
        oc_apply_number(op->builder, OP_XOR, input, oc_type_of(input) == OC_BOOL ? 1 : -1);
}

static void lower_mod(const oc_lowering *op) {
    int operation = oc_int_attribute(op, "fmod", 0) ? OP_REMAINDER : OP_MODULO;
    op->outputs[0] = oc_apply(op->builder, operation, first_input(op), second_input(op));
}

static void lower_shift(const oc_lowering *op) {
    static const char *const directions[] = {"LEFT", "RIGHT", NULL};
    // Of the unsigned types, only uint32 can have the highest of the 32 bits set.
    int right = oc_type_of(first_input(op)) == OC_UINT32 ? OP_SHIFT_RIGHT : OP_SHIFT_RIGHT_SIGNED;
    int operation = oc_choice_attribute(op, "direction", directions) ? right : OP_SHIFT_LEFT;
    op->outputs[0] = oc_apply(op->builder, operation, first_input(op), second_input(op));
}

// An integer to a power that is a float. The factor keeps 8 to the 1/3 from being cut to 1.
static oc_view truncated_power(oc_builder *builder, oc_view base, oc_view exponent) {
    oc_type type = oc_type_of(base);
    oc_view real = oc_apply(builder, OP_POWER, oc_cast(builder, base, OC_FLOAT32), exponent);
    real = oc_apply_number(builder, OP_MULTIPLY, real, 1 + 5e-7);
    oc_view whole = oc_apply(builder, OP_POWER, base, oc_cast(builder, exponent, OC_INT32));
    oc_view is_whole =
        oc_compare(builder, OP_EQUAL, exponent, oc_apply_number(builder, OP_FLOOR, exponent, 0));
    return oc_where(builder, is_whole, whole, oc_cast(builder, real, type));
}

static void lower_power(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view base = oc_input(op, 0);
    oc_view exponent = oc_input(op, 1);
    bool is_real = oc_is_float(oc_type_of(exponent));
    if (oc_is_float(oc_type_of(base)))
        op->outputs[0] = oc_apply(builder, OP_POWER, base,
                                  is_real ? exponent : oc_cast(builder, exponent, OC_FLOAT32));
    else
        op->outputs[0] = is_real ? truncated_power(builder, base, exponent)
                                 : oc_apply(builder, OP_POWER, base, exponent);
}

static void lower_where(const oc_lowering *op) {
    oc_view condition = oc_input(op, 0);
    if (oc_type_of(condition) != OC_BOOL)
        OC_INVALID_MODEL(op->builder, "its condition is %s, not bool",
                         oc_type_name(oc_type_of(condition)));
    op->outputs[0] = oc_where(op->builder, condition, oc_input(op, 1), oc_input_like(op, 2, 1));
}

static void lower_is_nan(const oc_lowering *op) {
    oc_view zero = oc_filled(op->builder, OC_FLOAT32, (oc_shape){0}, 0);
    op->outputs[0] = oc_apply_as(op->builder, OC_BOOL, OP_IS_NAN, oc_float_input(op, 0), zero);
}

// By the bits, since a driver may assume that floats are finite.
static void lower_is_infinite(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view x = oc_float_input(op, 0);
    bool positive = oc_int_attribute(op, "detect_positive", 1);
    bool negative = oc_int_attribute(op, "detect_negative", 1);
    if (positive && negative)
        x = oc_apply_number(builder, OP_ABSOLUTE, x, 0);
    oc_view wanted = oc_filled(builder, OC_FLOAT32, (oc_shape){0}, positive ? INFINITY : -INFINITY);
    op->outputs[0] = positive || negative ? oc_apply_as(builder, OC_BOOL, OP_INT_EQUAL, x, wanted)
                                          : oc_filled(builder, OC_BOOL, x.shape, 0);
}

static oc_type target_type(const oc_lowering *op) {
    return oc_named_type(op, oc_int_attribute(op, "to", 0));
}

// The setting is 1 where the type is that of a second input.
static void lower_cast(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view x = oc_input(op, 0);
    oc_type type = op->settings[0] ? oc_type_of(oc_input(op, 1)) : target_type(op);
    if (type == OC_FLOAT16 && oc_type_of(x) != type)
        x = oc_apply_number(builder, OP_ROUND_TO_HALF, oc_cast(builder, x, OC_FLOAT32), 0);
    op->outputs[0] = oc_cast(builder, x, type);
}

static void lower_bit_cast(const oc_lowering *op) {
    oc_view x = oc_input(op, 0);
    oc_type from = oc_type_of(x);
    oc_type to = target_type(op);
    if (oc_type_size(from) != oc_type_size(to))
        OC_INVALID_MODEL(op->builder, "%s and %s differ in size", oc_type_name(from),
                         oc_type_name(to));
    if (from != to &&
        (oc_type_size(to) == 8 || from == OC_FLOAT16 || to == OC_FLOAT16 || to == OC_BOOL))
        OC_NOT_SUPPORTED(op->builder, "devices do not hold the bits of %s as those of %s",
                         oc_type_name(from), oc_type_name(to));
    op->outputs[0] = oc_retype(op->builder, x, to);
}

const oc_operator oc_elementwise_operators[] = {
    {"Abs", lower_unary, {OP_ABSOLUTE}},
    {"Acos", lower_unary, {OP_ACOS, FLOATS}},
    {"Acosh", lower_unary, {OP_ACOSH, FLOATS}},
    {"Add", lower_binary, {OP_ADD}},
    {"And", lower_binary, {OP_AND, INTEGERS}},
    {"Asin", lower_unary, {OP_ASIN, FLOATS}},
    {"Asinh", lower_unary, {OP_ASINH, FLOATS}},
    {"Atan", lower_unary, {OP_ATAN, FLOATS}},
    {"Atanh", lower_unary, {OP_ATANH, FLOATS}},
    {"BitCast", lower_bit_cast, {0}},
    {"BitShift", lower_shift, {0, INTEGERS}},
    {"BitwiseAnd", lower_binary, {OP_AND, INTEGERS}},
    {"BitwiseNot", lower_not, {0, INTEGERS}},
    {"BitwiseOr", lower_binary, {OP_OR, INTEGERS}},
    {"BitwiseXor", lower_binary, {OP_XOR, INTEGERS}},
    {"Cast", lower_cast, {0}},
    {"CastLike", lower_cast, {1}},
    {"Ceil", lower_unary, {OP_CEILING, FLOATS}},
    {"Cos", lower_unary, {OP_COS, FLOATS}},
    {"Cosh", lower_unary, {OP_COSH, FLOATS}},
    {"Div", lower_binary, {OP_DIVIDE}},
    {"Equal", lower_less, {OP_EQUAL}},
    {"Erf", lower_unary, {OP_ERF, FLOATS}},
    {"Exp", lower_unary, {OP_EXP, FLOATS}},
    {"Expm1", lower_unary, {OP_EXP_MINUS_ONE, FLOATS}},
    {"Floor", lower_unary, {OP_FLOOR, FLOATS}},
    {"Greater", lower_greater, {OP_LESS}},
    {"GreaterOrEqual", lower_greater, {OP_LESS_OR_EQUAL}},
    {"HardSwish", lower_unary, {OP_HARD_SWISH, FLOATS}},
    {"IsInf", lower_is_infinite, {0}},
    {"IsNaN", lower_is_nan, {0}},
    {"Less", lower_less, {OP_LESS}},
    {"LessOrEqual", lower_less, {OP_LESS_OR_EQUAL}},
    {"Log", lower_unary, {OP_LOG, FLOATS}},
    {"Log1p", lower_log1p, {OP_LOG_OF_ONE_PLUS, FLOATS}},
    {"Max", lower_chain, {OP_MAXIMUM_OR_NAN}},
    {"Mean", lower_mean, {OP_ADD, FLOATS}},
    {"Min", lower_chain, {OP_MINIMUM_OR_NAN}},
    {"Mish", lower_unary, {OP_MISH, FLOATS}},
    {"Mod", lower_mod, {0}},
    {"Mul", lower_binary, {OP_MULTIPLY}},
    {"Neg", lower_unary, {OP_NEGATE}},
    {"Not", lower_not, {0, INTEGERS}},
    {"Or", lower_binary, {OP_OR, INTEGERS}},
    {"Pow", lower_power, {0}},
    {"Reciprocal", lower_unary, {OP_RECIPROCAL, FLOATS}},
    {"Relu", lower_unary, {OP_MAXIMUM}},
    {"Round", lower_unary, {OP_ROUND, FLOATS}},
    {"Sigmoid", lower_unary, {OP_SIGMOID, FLOATS}},
    {"Sign", lower_unary, {OP_SIGN}},
    {"Sin", lower_unary, {OP_SIN, FLOATS}},
    {"Sinh", lower_unary, {OP_SINH, FLOATS}},
    {"Softplus", lower_unary, {OP_SOFTPLUS, FLOATS}},
    {"Softsign", lower_unary, {OP_SOFTSIGN, FLOATS}},
    {"Sqrt", lower_unary, {OP_SQRT, FLOATS}},
    {"Sub", lower_binary, {OP_SUBTRACT}},
    {"Sum", lower_chain, {OP_ADD}},
    {"Tan", lower_unary, {OP_TAN, FLOATS}},
    {"Tanh", lower_unary, {OP_TANH, FLOATS}},
    {"Where", lower_where, {0}},
    {"Xor", lower_binary, {OP_XOR, INTEGERS}},
    {0},
};

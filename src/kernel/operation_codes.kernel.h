// The elementwise operations. Each takes two 32-bit values, a and b, of which some ignore b.
// Plans name an operation by its line here, so each has one line and no number of its own.
#pragma once

#include <stdbool.h>

enum {
    // Floats to floats. The first six work on whole vectors.
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_MINIMUM, // these two pass on a NaN in a, unless the driver rewrites them
    OP_MAXIMUM,
    OP_LEAKY_RELU, // b is the slope
    OP_SIGMOID,
    OP_HARD_SWISH,
    OP_SWISH, // a * sigmoid(a * b)
    OP_TANH,
    OP_GELU,
    OP_TANH_GELU,
    OP_EXP_MINUS_ONE,
    OP_ELU, // b is alpha, in the next two as well
    OP_CELU,
    OP_THRESHOLDED_RELU,
    OP_SOFTPLUS,
    OP_LOG_ADD_EXP, // log(exp(a) + exp(b))
    OP_SOFTSIGN,
    OP_MISH,
    OP_EXP,
    OP_SQRT,
    OP_ROUND,
    OP_FLOOR,
    OP_CEILING,
    OP_ABSOLUTE,
    OP_NEGATE,
    OP_SIGN,
    OP_RECIPROCAL,
    OP_LOG,
    OP_LOG_OF_ONE_PLUS,
    OP_ERF,
    OP_POWER,
    OP_DIVIDE_EXACTLY,
    OP_REMAINDER, // has the sign of a
    OP_MODULO,    // has the sign of b
    OP_MINIMUM_OR_NAN,
    OP_MAXIMUM_OR_NAN,
    OP_ROUND_TO_HALF,
    OP_SIN,
    OP_COS,
    OP_TAN,
    OP_ASIN,
    OP_ACOS,
    OP_ATAN,
    OP_SINH,
    OP_COSH,
    OP_ASINH,
    OP_ACOSH,
    OP_ATANH,

    // Floats to integers and truths, and back.
    OP_TO_INT,
    OP_QUANTISE_UINT8, // rounds, adds a zero point that is a float, and saturates
    OP_QUANTISE_INT8,
    OP_DEQUANTISE, // an integer, less a zero point that is a float
    OP_TO_UINT,
    OP_TO_WIDE,
    OP_IS_NONZERO,
    OP_IS_NAN,
    OP_EQUAL,
    OP_LESS,
    OP_LESS_OR_EQUAL,

    // Integers, truths, and the bits of any type.
    OP_INT_ADD,
    OP_INT_SUBTRACT,
    OP_INT_MULTIPLY,
    OP_INT_MINIMUM,
    OP_INT_MAXIMUM,
    OP_INT_TO_FLOAT,
    OP_INT_IS_NONZERO,
    OP_INT_EQUAL,
    OP_INT_LESS,
    OP_INT_LESS_OR_EQUAL,
    OP_AND,
    OP_OR,
    OP_XOR,
    OP_KEEP_IF, // a if b is true, else 0
    OP_KEEP_UNLESS,
    OP_INT_DIVIDE,
    OP_INT_REMAINDER,
    OP_INT_MODULO,
    OP_INT_POWER,
    OP_INT_ABSOLUTE,
    OP_INT_NEGATE,
    OP_INT_SIGN,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_SHIFT_RIGHT_SIGNED,
    OP_WRAP_TO_INT16,
    OP_LOSE_NEGATIVE,
    OP_WIDE_TO_FLOAT,
    OP_UINT_DIVIDE,
    OP_UINT_REMAINDER,
    OP_UINT_MINIMUM,
    OP_UINT_MAXIMUM,
    OP_UINT_LESS,
    OP_UINT_LESS_OR_EQUAL,
    OP_UINT_TO_FLOAT,
    OP_COUNT,
};

// A 64-bit integer is held in 32 bits. WIDE_OPERATION, added to an operation on integers, makes it
// give WIDE_LOST where the result does not fit or an argument is lost. No run returns that value.
enum {
    WIDE_OPERATION = 256,
    WIDE_LOST = -2147483647 - 1,
};

// Whether the value that an operation is applied to is a float. The check of a plan relies on this.
static inline bool takes_floats(int operation) {
    return operation < OP_INT_ADD && operation != OP_DEQUANTISE;
}

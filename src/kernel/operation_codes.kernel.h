// The elementwise operations. Each takes two 32-bit values, of which some ignore the second.
#pragma once

enum {
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_MINIMUM,
    OP_MAXIMUM,
    OP_LEAKY_RELU,
    OP_EXP,
    OP_SQRT,
    OP_ROUND,
    OP_SIGMOID,
    OP_TANH,
    OP_HARD_SWISH,
    OP_TO_INT,
    OP_QUANTISE_UINT8, // rounds, adds a zero point that is a float, and saturates
    OP_QUANTISE_INT8,
    OP_DEQUANTISE, // an integer, less a zero point that is a float
    OP_IS_NONZERO,
    OP_INT_ADD,
    OP_INT_SUBTRACT,
    OP_INT_MULTIPLY,
    OP_INT_DIVIDE,
    OP_INT_MINIMUM,
    OP_INT_MAXIMUM,
    OP_INT_TO_FLOAT,
    OP_INT_IS_NONZERO,
    OP_COUNT,
};

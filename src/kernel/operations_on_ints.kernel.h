// The operations on integers. They are unsigned where that gives the same bits, since signed
// overflow is undefined on the host. A division by zero gives zero.
#pragma once

#include "kernel/functions.kernel.h"
#include "kernel/operation_codes.kernel.h"

static inline uint with_sign(uint value, uint sign) {
    return (int)sign < 0 ? 0u - value : value;
}

static inline uint magnitude(uint value) {
    return with_sign(value, value);
}

static inline uint int_remainder(uint a, uint b) {
    return with_sign(magnitude(a) % max(magnitude(b), 1u), a);
}

static inline uint int_modulo(uint a, uint b) {
    uint rest = int_remainder(a, b);
    return rest != 0u && (int)(a ^ b) < 0 ? rest + b : rest;
}

static inline uint int_power(uint base, uint exponent) {
    uint product = 1u;
    uint factor = base;
    for (int bit = 0; bit < 31; bit++) {
        product = (exponent >> (uint)bit & 1u) != 0u ? product * factor : product;
        factor *= factor;
    }
    return (int)exponent < 0 && magnitude(base) != 1u ? 0u : product;
}

static inline uint apply_common_to_ints(int operation, uint a, uint b) {
    if (operation == OP_INT_ADD)
        return a + b;
    if (operation == OP_INT_SUBTRACT)
        return a - b;
    if (operation == OP_INT_MULTIPLY)
        return a * b;
    if (operation == OP_INT_MINIMUM)
        return (uint)min((int)a, (int)b);
    if (operation == OP_INT_MAXIMUM)
        return (uint)max((int)a, (int)b);
    if (operation == OP_INT_TO_FLOAT)
        return to_bits((float)(int)a);
    if (operation == OP_INT_IS_NONZERO)
        return (uint)(a != 0u);
    if (operation == OP_INT_EQUAL)
        return (uint)(a == b);
    if (operation == OP_INT_LESS)
        return (uint)((int)a < (int)b);
    if (operation == OP_INT_LESS_OR_EQUAL)
        return (uint)((int)a <= (int)b);
    if (operation == OP_AND)
        return a & b;
    if (operation == OP_OR)
        return a | b;
    if (operation == OP_XOR)
        return a ^ b;
    if (operation == OP_KEEP_IF)
        return b != 0u ? a : 0u;
    return b != 0u ? 0u : a;
}

static inline uint apply_rare_to_ints(int operation, uint a, uint b) {
    if (operation == OP_INT_DIVIDE)
        return b == 0u ? 0u : with_sign(magnitude(a) / max(magnitude(b), 1u), a ^ b);
    if (operation == OP_INT_REMAINDER)
        return int_remainder(a, b);
    if (operation == OP_INT_MODULO)
        return int_modulo(a, b);
    if (operation == OP_INT_POWER)
        return int_power(a, b);
    if (operation == OP_INT_ABSOLUTE)
        return magnitude(a);
    if (operation == OP_INT_NEGATE)
        return 0u - a;
    if (operation == OP_INT_SIGN)
        return (uint)clamp((int)a, -1, 1);
    if (operation == OP_SHIFT_LEFT)
        return b < 32u ? a << (b & 31u) : 0u;
    if (operation == OP_SHIFT_RIGHT)
        return b < 32u ? a >> (b & 31u) : 0u;
    if (operation == OP_SHIFT_RIGHT_SIGNED)
        return (int)a < 0 ? ~(~a >> min(b, 31u)) : a >> min(b, 31u);
    if (operation == OP_WRAP_TO_INT16)
        return ((a & 0xffffu) ^ 0x8000u) - 0x8000u;
    if (operation == OP_LOSE_NEGATIVE)
        return (int)a < 0 ? (uint)WIDE_LOST : a;
    return to_bits((int)a == WIDE_LOST ? not_a_number() : (float)(int)a);
}

static inline uint apply_to_unsigned(int operation, uint a, uint b) {
    if (operation == OP_UINT_DIVIDE)
        return b == 0u ? 0u : a / max(b, 1u);
    if (operation == OP_UINT_REMAINDER)
        return a % max(b, 1u);
    if (operation == OP_UINT_MINIMUM)
        return min(a, b);
    if (operation == OP_UINT_MAXIMUM)
        return max(a, b);
    if (operation == OP_UINT_LESS)
        return (uint)(a < b);
    if (operation == OP_UINT_LESS_OR_EQUAL)
        return (uint)(a <= b);
    return to_bits((float)a);
}

// A result that has wrapped round is off by at least 2^32, which even a float shows.
static inline bool has_wrapped(int operation, uint a, uint b, uint result) {
    float first = (float)(int)a;
    float second = (float)(int)b;
    float wrapped = (float)(int)result;
    float estimate = wrapped;
    if (operation == OP_INT_ADD)
        estimate = first + second;
    if (operation == OP_INT_SUBTRACT)
        estimate = first - second;
    if (operation == OP_INT_MULTIPLY)
        estimate = first * second;
    if (operation == OP_INT_POWER)
        estimate = power(first, max(second, 0.0f));
    if (operation == OP_SHIFT_LEFT)
        estimate = b < 64u ? first * from_bits((b + 127u) << 23u) : 0.0f;
    return fabsf(estimate - wrapped) > 1e9f;
}

static inline uint apply_to_ints(int operation, uint a, uint b) {
    int narrow = operation % WIDE_OPERATION;
    uint result = narrow < OP_INT_DIVIDE    ? apply_common_to_ints(narrow, a, b)
                  : narrow < OP_UINT_DIVIDE ? apply_rare_to_ints(narrow, a, b)
                                            : apply_to_unsigned(narrow, a, b);
    if (operation < WIDE_OPERATION)
        return result;
    bool is_lost = (int)a == WIDE_LOST || (int)b == WIDE_LOST || has_wrapped(narrow, a, b, result);
    return is_lost ? (uint)WIDE_LOST : result;
}

// Runs a user's kernel that has no host build. Every value is four lanes of bits.
#include "compiler/interpret.h"

#include "kernel/host_maths.h"

#include <string.h>

static uint compare(ir_opcode opcode, ir_type type, uint a, uint b) {
    double left = type == IR_FLOAT ? (double)from_bits(a) : type == IR_INT ? (double)(int)a : a;
    double right = type == IR_FLOAT ? (double)from_bits(b) : type == IR_INT ? (double)(int)b : b;
    return opcode == IR_LESS         ? left < right
           : opcode == IR_LESS_EQUAL ? left <= right
                                     : (left == right) == (opcode == IR_EQUAL);
}

static float4 combine_floats(ir_opcode opcode, float4 a, float4 b) {
    switch (opcode) {
    case IR_ADD:
        return a + b;
    case IR_SUBTRACT:
        return a - b;
    case IR_MULTIPLY:
        return a * b;
    case IR_DIVIDE:
        return a / b;
    default:
        return opcode == IR_MINIMUM ? min(a, b) : max(a, b);
    }
}

// A zero divisor, which the lanes that a scalar leaves unused may hold, counts as 1.
static uint4 combine_integers(ir_opcode opcode, bool is_signed, uint4 a, uint4 b) {
    switch (opcode) {
    case IR_ADD:
        return a + b;
    case IR_SUBTRACT:
        return a - b;
    case IR_MULTIPLY:
        return a * b;
    case IR_DIVIDE:
        return a / (b - (uint4)(b == 0));
    case IR_REMAINDER:
        return a % (b - (uint4)(b == 0));
    case IR_AND:
        return a & b;
    case IR_OR:
        return a | b;
    case IR_XOR:
        return a ^ b;
    case IR_SHIFT_LEFT:
        return a << (b & 31);
    case IR_SHIFT_RIGHT:
        return is_signed ? (uint4)((int4)a >> (int4)(b & 31)) : a >> (b & 31);
    case IR_MINIMUM:
        return is_signed ? (uint4)min((int4)a, (int4)b) : min(a, b);
    default:
        return is_signed ? (uint4)max((int4)a, (int4)b) : max(a, b);
    }
}

static float (*const functions[IR_OPCODE_COUNT])(float) = {
    [IR_ABSOLUTE] = fabsf,   [IR_FLOOR] = floorf,      [IR_CEILING] = ceilf,
    [IR_ROUND_EVEN] = rintf, [IR_SQUARE_ROOT] = sqrtf, [IR_EXP] = expf,
    [IR_LOG] = logf,         [IR_SINE] = sinf,         [IR_COSINE] = cosf,
};

// A float that the integer cannot hold saturates.
static uint convert(ir_type to, ir_type from, uint bits) {
    if (to == IR_FLOAT)
        return to_bits(from == IR_INT ? (float)(int)bits : (float)bits);
    if (from != IR_FLOAT)
        return bits;
    double value = isnan(from_bits(bits)) ? 0 : from_bits(bits);
    return (uint)(int64_t)(to == IR_INT ? fmin(fmax(value, INT32_MIN), INT32_MAX)
                                        : fmin(fmax(value, 0), UINT32_MAX));
}

static uint4 scalar(uint bits) {
    return (uint4){bits, 0, 0, 0};
}

static uint4 compute(const routine_step *step, const uint4 *values) {
    const ir_operation *operation = &step->operation;
    ir_opcode opcode = operation->opcode;
    const ir_value *from = operation->operands;
    uint4 a = values[from[0]];
    uint4 b = values[from[1]];
    if (opcode <= IR_MAXIMUM)
        return step->operand_type == IR_FLOAT
                   ? to_bits4(combine_floats(opcode, from_bits4(a), from_bits4(b)))
                   : combine_integers(opcode, step->operand_type == IR_INT, a, b);
    if (opcode <= IR_NOT_EQUAL)
        return scalar(compare(opcode, step->operand_type, a[0], b[0]));
    if (functions[opcode])
        return scalar(to_bits(functions[opcode](from_bits(a[0]))));
    switch (opcode) {
    case IR_NEGATE:
        return a ^ 0x80000000u;
    case IR_SELECT:
        return a[0] ? b : values[from[2]];
    case IR_CONVERT:
        return scalar(convert(operation->type, step->operand_type, a[0]));
    case IR_MAKE_VECTOR:
        return (uint4){a[0], b[0], values[from[2]][0], values[from[3]][0]};
    case IR_LANE:
        return scalar(a[operation->immediate]);
    default: // a copy, or the same bits under another type
        return a;
    }
}

// Constants are set once, since they may be used outside the block that they stand in.
void oc_start_routine(const oc_routine *routine, uint4 *values) {
    for (int i = 0; i < routine->steps.count; i++)
        values[i] = scalar(routine->steps.items[i].operation.immediate);
}

uint4 oc_run_routine(const oc_routine *routine, uint4 *values, int block, oc_input_reader *read) {
    const routine_step *steps = routine->steps.items;
    memset(values + routine->first_variable, 0,
           (routine->value_count - routine->first_variable) * sizeof *values);
    uint4 result = {0};
    for (int i = 0; i < routine->steps.count; i++) {
        const ir_value *from = steps[i].operation.operands;
        int immediate = (int)steps[i].operation.immediate;
        switch (steps[i].operation.opcode) {
        case IR_CONSTANT:
        case IR_HIDDEN_ZERO:
        case IR_END_IF:
            break;
        case IR_BLOCK_INDEX:
            values[i] = scalar(block);
            break;
        case IR_READ_INPUT:
            values[i] = to_bits4(read(&routine->reads.items[immediate], (int4)values[from[0]],
                                      (int4)values[from[1]]));
            break;
        case IR_LOAD:
            values[i] = values[immediate];
            break;
        case IR_STORE:
            values[immediate] = values[from[0]];
            break;
        case IR_WRITE_TARGET:
            result = values[from[0]];
            break;
        case IR_IF:
            i = values[from[0]][0] ? i : immediate;
            break;
        case IR_ELSE:
            i = immediate;
            break;
        case IR_LOOP:
            values[i] = values[from[0]];
            i = (int)values[i][0] < (int)values[from[1]][0] ? i : immediate;
            break;
        case IR_BREAK:
            i = (int)steps[immediate].operation.immediate;
            break;
        case IR_END_LOOP:
            from = steps[immediate].operation.operands;
            values[immediate] += values[from[2]];
            i = (int)values[immediate][0] < (int)values[from[1]][0] ? immediate : i;
            break;
        default:
            values[i] = compute(&steps[i], values);
        }
    }
    return result;
}

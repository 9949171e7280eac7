// The values that an integer can take. Ranges remove bounds checks and signs from divisions, size
// shared memory, and bound how long a thread loops.
#include "base/numbers.h"
#include "compiler/ir.h"

static ir_range whole_range(ir_type type) {
    return type == IR_INT ? (ir_range){INT32_MIN, INT32_MAX} : (ir_range){0, UINT32_MAX};
}

static ir_range product_range(ir_range a, ir_range b, ir_range whole) {
    if (a.highest > INT32_MAX || b.highest > INT32_MAX)
        return whole;
    int64_t corners[] = {a.lowest * b.lowest, a.lowest * b.highest, a.highest * b.lowest,
                         a.highest * b.highest};
    return (ir_range){oc_min(oc_min(corners[0], corners[1]), oc_min(corners[2], corners[3])),
                      oc_max(oc_max(corners[0], corners[1]), oc_max(corners[2], corners[3]))};
}

int64_t ir_most_trips(const ir_program *program, const ir_operation *loop) {
    int64_t distance = ir_range_of(program, loop->operands[1]).highest -
                       ir_range_of(program, loop->operands[0]).lowest;
    return oc_divide_up(oc_max(distance, 0), ir_range_of(program, loop->operands[2]).lowest);
}

static ir_range counter_range(const ir_program *program, const ir_operation *loop) {
    ir_range begin = ir_range_of(program, loop->operands[0]);
    ir_range step = ir_range_of(program, loop->operands[2]);
    if (begin.lowest == begin.highest && step.lowest == step.highest)
        return (ir_range){begin.lowest,
                          begin.lowest + (ir_most_trips(program, loop) - 1) * step.lowest};
    return (ir_range){begin.lowest, ir_range_of(program, loop->operands[1]).highest - 1};
}

// As if nothing wrapped round.
static ir_range exact_range(const ir_program *program, const ir_operation *operation) {
    ir_range whole = whole_range(operation->type);
    ir_range a = ir_range_of(program, operation->operands[0]);
    ir_range b = ir_range_of(program, operation->operands[1]);
    ir_range c = ir_range_of(program, operation->operands[2]);
    int64_t constant = operation->type == IR_INT ? (int64_t)(int32_t)operation->immediate
                                                 : (int64_t)operation->immediate;
    switch (operation->opcode) {
    case IR_CONSTANT:
        return (ir_range){constant, constant};
    case IR_ADD:
        return (ir_range){a.lowest + b.lowest, a.highest + b.highest};
    case IR_SUBTRACT:
        return (ir_range){a.lowest - b.highest, a.highest - b.lowest};
    case IR_MULTIPLY:
        return product_range(a, b, whole);
    case IR_DIVIDE:
        return b.lowest > 0 ? (ir_range){a.lowest / b.highest, a.highest / b.lowest} : whole;
    case IR_REMAINDER:
        return b.lowest > 0 ? (ir_range){0, oc_min(a.highest, b.highest - 1)} : whole;
    case IR_AND:
        if (b.lowest < 0)
            return whole;
        return (ir_range){0, a.lowest < 0 ? b.highest : oc_min(a.highest, b.highest)};
    case IR_SHIFT_RIGHT:
        if (a.lowest < 0 || b.lowest < 0 || b.highest > 31)
            return whole;
        return (ir_range){a.lowest >> b.highest, a.highest >> b.lowest};
    case IR_MINIMUM:
        return (ir_range){oc_min(a.lowest, b.lowest), oc_min(a.highest, b.highest)};
    case IR_MAXIMUM:
        return (ir_range){oc_max(a.lowest, b.lowest), oc_max(a.highest, b.highest)};
    case IR_SELECT:
        return (ir_range){oc_min(b.lowest, c.lowest), oc_max(b.highest, c.highest)};
    case IR_CONVERT:
        return ir_at(program, operation->operands[0])->type == IR_FLOAT ? whole : a;
    case IR_LOOP:
        return counter_range(program, operation);
    default:
        return whole;
    }
}

ir_range ir_infer_range(const ir_program *program, const ir_operation *operation) {
    ir_range whole = whole_range(operation->type);
    if (operation->type != IR_INT && operation->type != IR_UINT)
        return whole;
    ir_range range = exact_range(program, operation);
    return range.lowest < whole.lowest || range.highest > whole.highest ? whole : range;
}

bool ir_may_wrap(const ir_program *program, ir_opcode opcode, ir_value a, ir_value b) {
    ir_range range = exact_range(program, &(ir_operation){opcode, IR_INT, 0, {a, b}});
    return opcode == IR_SHIFT_LEFT ||
           (opcode <= IR_MULTIPLY && (range.lowest < INT32_MIN || range.highest > INT32_MAX));
}

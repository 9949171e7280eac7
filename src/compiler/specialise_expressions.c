#include "base/numbers.h"
#include "compiler/builtins.h"
#include "compiler/specialiser.h"

enum {
    MAX_CANDIDATES = 1024
};

// With a run-time index a place is one of several, and reading or writing it is a chain of
// selections: some drivers miscompile an index that varies, and the rest spill the array.
typedef struct candidate {
    cell *cells;
    ir_value condition;
} candidate;

typedef OC_LIST(candidate) candidates;

static candidates only(specialiser *state, cell *cells) {
    candidate sole = {cells, ir_constant(state->program, IR_BOOL, true)};
    return (candidates){oc_copy(state->program->scope, &sole, sizeof sole), 1, 1};
}

static ir_value index_is(ir_program *program, ir_value index, int64_t number) {
    return ir_binary(program, IR_EQUAL, index, ir_constant(program, IR_INT, (uint32_t)number));
}

static ir_range possible_indices(specialiser *state, const token *at, ir_value index, int length) {
    ir_range range = ir_range_of(state->program, index);
    if (range.highest < 0 || range.lowest >= length)
        oc_reject_at(state->program->scope, at, "index %lld is outside 0 to %d",
                     (long long)(range.highest < 0 ? range.highest : range.lowest), length - 1);
    return (ir_range){oc_max(range.lowest, 0), oc_min(range.highest, length - 1)};
}

static candidates locate(specialiser *state, const expression *place);

static candidates locate_element(specialiser *state, const expression *place) {
    ir_program *program = state->program;
    candidates arrays = locate(state, place->operands[0]);
    ir_value index = evaluate(state, place->operands[1]);
    ir_range range = possible_indices(state, place->at, index, place->operands[0]->type->length);
    if (arrays.count * (range.highest - range.lowest + 1) > MAX_CANDIDATES)
        oc_reject_at(program->scope, place->at, "a run-time index reaches at most %d elements",
                     MAX_CANDIDATES);
    spend(state, arrays.count * (int)(range.highest - range.lowest + 1));
    candidates elements = {0};
    for (int i = 0; i < arrays.count; i++) {
        for (int64_t number = range.lowest; number <= range.highest; number++) {
            ir_value chosen = index_is(program, index, number);
            OC_PUSH(program->scope, elements,
                    (candidate){arrays.items[i].cells + number * place->type->cells,
                                ir_binary(program, IR_AND, arrays.items[i].condition, chosen)});
        }
    }
    return elements;
}

static cell *kernel_params(specialiser *state, const expression *pointer) {
    const kernel_type *type = pointer->type->target;
    const oc_kernel_call *call = state->call;
    cell *known = oc_map_get(&state->params, &type, sizeof(const kernel_type *));
    if (known)
        return known;
    // A user's kernel has two structs, one after the other.
    const expression *source = pointer->operands[0];
    size_t offset = source->kind == EXPRESSION_CALL
                        ? ir_at(state->program, evaluate(state, source->operands[0]))->immediate
                        : 0;
    size_t bytes = call->kernel->surroundings
                       ? (size_t)oc_min(type->bytes, (int64_t)(call->params_bytes - offset))
                       : call->params_bytes;
    known = decode_cells(state, pointer->at, type, (const char *)call->params + offset, bytes);
    *oc_map_place(state->program->scope, &state->params, &type, sizeof(const kernel_type *)) =
        known;
    return known;
}

// Of a place, or of what a pointer points to.
static candidates locate(specialiser *state, const expression *place) {
    if (place->kind == EXPRESSION_VARIABLE)
        return only(state, state->frame->variables[place->variable->number]);
    if (place->kind == EXPRESSION_RETYPED)
        return only(state, kernel_params(state, place));
    state->operand_depth++;
    spend(state, 1);
    candidates found = place->kind == EXPRESSION_INDEX ? locate_element(state, place)
                                                       : locate(state, place->operands[0]);
    state->operand_depth--;
    for (int i = 0; place->kind == EXPRESSION_FIELD && i < found.count; i++)
        found.items[i].cells += place->field->first_cell;
    return found;
}

static bool is_lane(const expression *value) {
    return value->kind == EXPRESSION_INDEX && value->operands[0]->type->kind == TYPE_VALUE;
}

static ir_value read_place(specialiser *state, const expression *place) {
    candidates found = locate(state, place);
    ir_value result = 0;
    for (int i = 0; i < found.count; i++) {
        cell *source = found.items[i].cells;
        bool is_last_hope = !result && i == found.count - 1;
        if (source->value == CELL_UNSET && !is_last_hope)
            continue;
        ir_value value = read_cell(state, place->at, source, place->type->value);
        result =
            result ? ir_select(state->program, found.items[i].condition, value, result) : value;
    }
    return result;
}

static ir_value read_lane(specialiser *state, const expression *place) {
    ir_program *program = state->program;
    ir_value vector = evaluate(state, place->operands[0]);
    ir_value index = evaluate(state, place->operands[1]);
    ir_range range = possible_indices(state, place->at, index, 4);
    ir_value result = ir_lane(program, vector, (int)range.lowest);
    for (int lane = (int)range.lowest + 1; lane <= range.highest; lane++) {
        ir_value value = ir_lane(program, vector, lane);
        result = ir_select(program, index_is(program, index, lane), value, result);
    }
    return result;
}

static void write_lane(specialiser *state, const expression *place, ir_value value) {
    ir_program *program = state->program;
    ir_value vector = evaluate(state, place->operands[0]);
    ir_value index = evaluate(state, place->operands[1]);
    possible_indices(state, place->at, index, 4);
    ir_value lanes[4];
    for (int lane = 0; lane < 4; lane++) {
        ir_value kept = ir_lane(program, vector, lane);
        lanes[lane] = ir_select(program, index_is(program, index, lane), value, kept);
    }
    assign(state, place->operands[0], ir_make_vector(program, lanes));
}

void assign(specialiser *state, const expression *place, ir_value value) {
    if (is_lane(place)) {
        write_lane(state, place, value);
        return;
    }
    candidates found = locate(state, place);
    for (int i = 0; i < found.count; i++) {
        cell *target = found.items[i].cells;
        ir_value kept = value;
        if (found.count > 1 && target->value == CELL_UNSET)
            forget_cells(state, target, 1);
        if (found.count > 1)
            kept = read_cell(state, place->at, target, place->type->value);
        write_cell(state, target, ir_select(state->program, found.items[i].condition, value, kept));
    }
}

cell *bind_cells(specialiser *state, const kernel_variable *variable, const expression *value) {
    if (variable->is_reference) {
        candidates found = locate(state, value);
        if (found.count > 1)
            oc_reject_at(state->program->scope, value->at,
                         "what a pointer points to cannot depend on a run-time index");
        return found.items[0].cells;
    }
    cell *cells = new_cells(state, variable->type->cells, variable->is_written);
    if (value)
        write_cell(state, cells, evaluate(state, value));
    return cells;
}

// Whether the instructions from `start` on may be unsafe or slow when their condition is false.
static bool needs_guard(const ir_program *program, ir_value start) {
    for (ir_value value = start; value < program->instructions.count; value++) {
        const ir_operation *operation = ir_at(program, value);
        ir_opcode opcode = operation->opcode;
        bool divides = (opcode == IR_DIVIDE || opcode == IR_REMAINDER) &&
                       ir_lane_type(operation->type) != IR_FLOAT;
        if (opcode == IR_LOOP || (opcode >= IR_READ_BUFFER && opcode <= IR_READ_COUNTER) ||
            (divides && ir_range_of(program, operation->operands[1]).lowest == 0))
            return true;
    }
    return false;
}

static ir_value evaluate_arm(specialiser *state, const expression *arm, cell *result) {
    int history_length = state->history.count;
    ir_value value = evaluate(state, arm);
    write_cell(state, result, value);
    undo_changes(state, history_length);
    return value;
}

static ir_value evaluate_choice(specialiser *state, const expression *choice) {
    ir_program *program = state->program;
    ir_value condition = evaluate(state, choice->operands[0]);
    if (ir_is_constant(program, condition))
        return evaluate(state, choice->operands[ir_at(program, condition)->immediate ? 1 : 2]);
    cell *result = new_cells(state, 1, true);
    ir_value start = ir_append(program, (ir_operation){IR_IF, IR_VOID, 0, {condition}});
    ir_value if_true = evaluate_arm(state, choice->operands[1], result);
    ir_value middle = ir_append(program, (ir_operation){.opcode = IR_ELSE});
    ir_value if_false = evaluate_arm(state, choice->operands[2], result);
    ir_append(program, (ir_operation){.opcode = IR_END_IF});
    if (needs_guard(program, start)) {
        forget_cells(state, result, 1);
        return read_cell(state, choice->at, result, choice->type->value);
    }
    ir_flatten_if(program, start, middle);
    return ir_select(program, condition, if_true, if_false);
}

static ir_value inline_call(specialiser *state, const expression *call) {
    const kernel_function *function = call->function;
    spend(state, function->variable_count);
    cell **variables = OC_NEW(state->program->scope, cell *, function->variable_count);
    for (int i = 0; i < call->operand_count; i++)
        variables[i] = bind_cells(state, function->parameters.items[i], call->operands[i]);
    return run_function(state, call->at, function, variables);
}

// For the kinds that take the values of all their operands.
static ir_value compute(specialiser *state, const expression *value) {
    ir_program *program = state->program;
    ir_value operands[4] = {0};
    for (int i = 0; i < value->operand_count; i++)
        operands[i] = evaluate(state, value->operands[i]);
    switch (value->kind) {
    case EXPRESSION_NEGATE:
        return ir_negate_floats(program, operands[0]);
    case EXPRESSION_NOT:
        return ir_not(program, operands[0]);
    case EXPRESSION_BINARY:
        return (value->at->origin == ORIGIN_LIBRARY ? ir_binary : defined_binary)(
            program, value->opcode, operands[0], operands[1]);
    case EXPRESSION_CAST:
        // Only a routine's work is bounded, and its conversions saturate by themselves.
        return (value->at->origin == ORIGIN_LIBRARY || state->is_bounded
                    ? ir_convert
                    : defined_convert)(program, value->type->value, operands[0]);
    case EXPRESSION_VECTOR:
        return ir_make_vector(program, operands);
    case EXPRESSION_CALL:
        return oc_emit_builtin(program, value->at, value->function->builtin, operands);
    default:
        return ir_constant(program, value->type->value, value->bits);
    }
}

static ir_value evaluate_by_kind(specialiser *state, const expression *value) {
    switch (value->kind) {
    case EXPRESSION_VARIABLE:
    case EXPRESSION_FIELD:
    case EXPRESSION_INDEX:
    case EXPRESSION_TARGET:
        return is_lane(value) ? read_lane(state, value) : read_place(state, value);
    case EXPRESSION_CHOICE:
        return evaluate_choice(state, value);
    case EXPRESSION_CALL:
        return value->function->builtin ? compute(state, value) : inline_call(state, value);
    default:
        return compute(state, value);
    }
}

ir_value evaluate(specialiser *state, const expression *value) {
    const token *outer = state->program->users_statement;
    if (value->kind == EXPRESSION_CALL && value->at->origin == ORIGIN_USER)
        state->program->users_statement = value->at;
    state->operand_depth++;
    spend(state, 1);
    ir_value result = evaluate_by_kind(state, value);
    state->operand_depth--;
    if (value->at->origin == ORIGIN_USER)
        state->program->users_statement = outer;
    return result;
}

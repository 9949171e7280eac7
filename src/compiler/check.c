// The type rules. They accept only what means the same to a C compiler and to every emitter.
#include "base/numbers.h"
#include "compiler/builtins.h"
#include "compiler/parser.h"

#include <string.h>

static expression *make(parser *state, expression_kind kind, const token *at,
                        const kernel_type *type, const expression *const *operands, int count) {
    expression *made = OC_NEW(state->scope, expression, 1);
    *made = (expression){.kind = kind, .at = at, .type = type, .operand_count = count};
    made->operands = oc_copy(state->scope, operands, count * sizeof(const expression *));
    for (int i = 0; i < count; i++) {
        // C leaves the order of operands open, so an effect among them has no one meaning.
        if (operands[i]->has_effects)
            REJECT(state, operands[i]->at,
                   "a call that changes something must stand alone, or be all of a value that is "
                   "assigned, tested or returned");
        made->depth = (int)oc_max(made->depth, operands[i]->depth + 1);
    }
    if (made->depth > MAX_NESTING)
        REJECT(state, at, "an expression is nested more than %d deep", MAX_NESTING);
    return made;
}

static bool is_number(const kernel_type *type) {
    return type->value >= IR_INT;
}

static bool is_integer(const kernel_type *type) {
    return is_number(type) && ir_lane_type(type->value) != IR_FLOAT;
}

static bool is_place(const expression *value) {
    if (value->kind == EXPRESSION_FIELD || value->kind == EXPRESSION_INDEX)
        return is_place(value->operands[0]);
    return value->kind == EXPRESSION_TARGET ||
           (value->kind == EXPRESSION_VARIABLE && value->type->kind != TYPE_POINTER);
}

static bool is_const(const expression *place) {
    if (place->kind == EXPRESSION_VARIABLE)
        return place->variable->is_const;
    if (place->kind == EXPRESSION_TARGET)
        return place->operands[0]->type->target_is_const;
    return is_const(place->operands[0]);
}

const expression *check_literal(parser *state, const token *at, ir_type type, uint32_t bits) {
    expression *literal = make(state, EXPRESSION_LITERAL, at, &oc_value_types[type], NULL, 0);
    literal->bits = bits;
    return literal;
}

const expression *check_variable(parser *state, const token *at, kernel_variable *variable) {
    expression *use = make(state, EXPRESSION_VARIABLE, at, variable->type, NULL, 0);
    use->variable = variable;
    return use;
}

const expression *check_field(parser *state, const token *name, const expression *structure) {
    for (int i = 0; i < structure->type->fields.count; i++) {
        const struct_field *field = &structure->type->fields.items[i];
        if (!strcmp(field->name, name->text)) {
            expression *use = make(state, EXPRESSION_FIELD, name, field->type, &structure, 1);
            use->field = field;
            return use;
        }
    }
    REJECT(state, name, "%s has no field %s%s", structure->type->name, name->text,
           ir_is_vector(structure->type->value) ? "; its lanes are [0] to [3]" : "");
}

const expression *check_index(parser *state, const token *at, const expression *array,
                              const expression *index) {
    const kernel_type *type = array->type;
    if (type->kind != TYPE_ARRAY && !ir_is_vector(type->value))
        REJECT(state, at, "only arrays and vectors are indexed, and this is %s", type->name);
    const expression *operands[] = {array, check_type(state, index, &oc_value_types[IR_INT])};
    return make(state, EXPRESSION_INDEX, at,
                type->kind == TYPE_ARRAY ? type->target
                                         : &oc_value_types[ir_lane_type(type->value)],
                operands, 2);
}

const expression *check_unary(parser *state, const token *at, char sign,
                              const expression *operand) {
    const kernel_type *type = operand->type;
    bool is_lane =
        operand->kind == EXPRESSION_INDEX && operand->operands[0]->type->value != IR_VOID;
    if (sign == '-' && is_integer(type))
        return check_binary(state, at, IR_SUBTRACT,
                            check_literal(state, at, ir_lane_type(type->value), 0), operand);
    if (sign == '-' && is_number(type))
        return make(state, EXPRESSION_NEGATE, at, type, &operand, 1);
    if (sign == '!' && type->value == IR_BOOL)
        return make(state, EXPRESSION_NOT, at, type, &operand, 1);
    if (sign == '~' && is_integer(type))
        return check_binary(state, at, IR_XOR, operand,
                            check_literal(state, at, ir_lane_type(type->value), UINT32_MAX));
    if (sign == '*' && type->kind == TYPE_POINTER && type->target->cells > 0)
        return make(state, EXPRESSION_TARGET, at, type->target, &operand, 1);
    if (sign == '&' && is_place(operand) && !is_lane)
        return make(state, EXPRESSION_ADDRESS, at,
                    pointer_type(state->scope, type, is_const(operand)), &operand, 1);
    REJECT(state, at, "%s does not apply to this %s", at->text, type->name);
}

const expression *check_binary(parser *state, const token *at, ir_opcode opcode,
                               const expression *a, const expression *b) {
    if (a->type->kind == TYPE_POINTER || b->type->kind == TYPE_POINTER)
        REJECT(state, at, "a kernel has no pointer arithmetic; use the load accessors");
    if (!is_number(a->type) || !is_number(b->type))
        REJECT(state, at, "%s needs numbers, not %s and %s", at->text, a->type->name,
               b->type->name);
    if (ir_lane_type(a->type->value) != ir_lane_type(b->type->value))
        REJECT(state, at, "%s mixes %s and %s; a kernel has no implicit conversion", at->text,
               a->type->name, b->type->name);
    const kernel_type *type = ir_is_vector(a->type->value) ? a->type : b->type;
    if (opcode >= IR_REMAINDER && opcode <= IR_SHIFT_RIGHT && !is_integer(type))
        REJECT(state, at, "%s needs integers, not %s", at->text, type->name);
    if (opcode >= IR_LESS && ir_is_vector(type->value))
        REJECT(state, at, "vectors are compared with less() and choose(), not %s", at->text);
    expression *made =
        make(state, EXPRESSION_BINARY, at, opcode >= IR_LESS ? &oc_value_types[IR_BOOL] : type,
             (const expression *[]){a, b}, 2);
    made->opcode = opcode;
    return made;
}

const expression *check_choice(parser *state, const token *at, const expression *condition,
                               const expression *if_true, const expression *if_false) {
    if (if_true->type->value == IR_VOID)
        REJECT(state, at, "%s chooses between scalars or vectors, not %s", at->text,
               if_true->type->name);
    check_type(state, condition, &oc_value_types[IR_BOOL]);
    check_type(state, if_false, if_true->type);
    return make(state, EXPRESSION_CHOICE, at, if_true->type,
                (const expression *[]){condition, if_true, if_false}, 3);
}

const expression *check_cast(parser *state, const token *at, const kernel_type *type,
                             const expression *operand) {
    if (ir_is_vector(type->value) || ir_is_vector(operand->type->value))
        REJECT(state, at,
               "a vector cast reinterprets bits in C; use to_float4, to_int4, splat or to_bits4");
    if (!is_number(type) || operand->type->value == IR_VOID)
        REJECT(state, at, "%s cannot be cast to %s", operand->type->name, type->name);
    return make(state, EXPRESSION_CAST, at, type, &operand, 1);
}

const expression *check_vector(parser *state, const token *at, const kernel_type *type,
                               const expression **lanes, int count) {
    if (!ir_is_vector(type->value))
        REJECT(state, at, "only vectors have compound literals, not %s", type->name);
    if (count != 4)
        REJECT(state, at, "a vector needs 4 lanes, not %d; splat() repeats one", count);
    for (int lane = 0; lane < 4; lane++)
        check_type(state, lanes[lane], &oc_value_types[ir_lane_type(type->value)]);
    return make(state, EXPRESSION_VECTOR, at, type, lanes, 4);
}

static const kernel_function *instantiate_builtin(parser *state, const token *name,
                                                  const kernel_type *first) {
    const builtin *found = oc_find_builtin(name->text);
    if (!found && state->function && !strcmp(state->function->name, name->text))
        REJECT(state, name, "%s calls itself; a kernel has no recursion", name->text);
    if (!found || (state->origin == ORIGIN_USER && !oc_is_for_users(found)))
        REJECT(state, name, "there is no function %s", name->text);
    const kernel_type *number = first && is_number(first) ? first : &oc_value_types[IR_FLOAT];
    kernel_function *function = OC_NEW(state->scope, kernel_function, 1);
    *function = (kernel_function){
        .name = found->name, .builtin = found, .has_effects = found->signature[0] == 'v'};
    for (const char *letter = found->signature; *letter; letter++) {
        kernel_variable slot = {.type = *letter == 'n' ? number : oc_signature_type(*letter)};
        if (*letter == 'p')
            slot.type = pointer_type(state->scope, slot.type, true);
        if (letter == found->signature)
            function->result = slot.type;
        else
            OC_PUSH(state->scope, function->parameters, oc_copy(state->scope, &slot, sizeof slot));
    }
    return function;
}

static bool may_write_through(const kernel_variable *variable) {
    if (variable->type->kind == TYPE_POINTER)
        return !variable->type->target_is_const;
    return variable->is_reference && !variable->is_const;
}

const expression *check_call(parser *state, const token *name, const expression **arguments,
                             int count) {
    const symbol *known = find_symbol(state, name->text);
    if (known && !known->function)
        REJECT(state, name, "%s is not a function", name->text);
    const kernel_function *function =
        known ? known->function
              : instantiate_builtin(state, name, count ? arguments[0]->type : NULL);
    if (count != function->parameters.count)
        REJECT(state, name, "%s takes %d arguments, not %d", name->text, function->parameters.count,
               count);
    bool has_effects = function->has_effects;
    for (int i = 0; i < count; i++) {
        arguments[i] = check_binding(state, arguments[i], function->parameters.items[i]);
        has_effects |= may_write_through(function->parameters.items[i]);
    }
    if (function->has_effects && state->function)
        state->function->has_effects = true;
    expression *call = make(state, EXPRESSION_CALL, name, function->result, arguments, count);
    call->function = function;
    call->has_effects = has_effects;
    return call;
}

const expression *check_type(parser *state, const expression *value, const kernel_type *type) {
    if (!same_type(value->type, type))
        REJECT(state, value->at,
               "this is %s where %s is needed; a kernel has no implicit conversion",
               value->type->name, type->name);
    return value;
}

static const expression *check_pointer(parser *state, const expression *value,
                                       const kernel_type *type) {
    const kernel_type *given = value->type;
    bool fits = given->kind == TYPE_POINTER && (type->target_is_const || !given->target_is_const);
    if (fits && same_type(given->target, type->target))
        return value;
    if (fits && given->target == &oc_value_types[IR_VOID] && type->target->kind == TYPE_STRUCT)
        return make(state, EXPRESSION_RETYPED, value->at, type, &value, 1);
    REJECT(state, value->at, "this is %s where %s is needed", given->name, type->name);
}

const expression *check_binding(parser *state, const expression *value,
                                const kernel_variable *variable) {
    bool is_pointer = variable->type->kind == TYPE_POINTER;
    value = is_pointer ? check_pointer(state, value, variable->type)
                       : check_type(state, value, variable->type);
    if (may_write_through(variable))
        check_write(state, is_pointer ? check_unary(state, value->at, '*', value) : value);
    return value;
}

static void note_write(parser *state, const token *at, statement *loop, kernel_variable *variable) {
    if (variable == loop->variable)
        REJECT(state, at, "a loop's counter cannot change in its body");
    for (int i = 0; i < loop->written.count; i++)
        if (loop->written.items[i] == variable)
            return;
    if (variable->number < loop->variable->number)
        OC_PUSH(state->scope, loop->written, variable);
}

void check_write(parser *state, const expression *place) {
    if (!is_place(place))
        REJECT(state, place->at, "this cannot be assigned to");
    if (is_const(place))
        REJECT(state, place->at, "this is const");
    const expression *root = place;
    while (root->kind != EXPRESSION_VARIABLE)
        root = root->operands[0];
    root->variable->is_written = true;
    for (const enclosing_loop *around = state->loops; around; around = around->outer)
        note_write(state, place->at, around->loop, root->variable);
}

static ir_value fold(parser *state, ir_program *program, const expression *value) {
    if (value->kind == EXPRESSION_LITERAL)
        return ir_constant(program, value->type->value, value->bits);
    if (value->kind != EXPRESSION_BINARY)
        REJECT(state, value->at, "a constant is needed here");
    ir_value first = fold(state, program, value->operands[0]);
    return ir_binary(program, value->opcode, first, fold(state, program, value->operands[1]));
}

int check_constant_int(parser *state, const expression *value) {
    ir_program program;
    ir_start(&program, state->scope);
    ir_value folded = fold(state, &program, check_type(state, value, &oc_value_types[IR_INT]));
    if (!ir_is_constant(&program, folded))
        REJECT(state, value->at, "this constant has no value");
    return (int)ir_at(&program, folded)->immediate;
}

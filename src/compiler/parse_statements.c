#include "base/numbers.h"
#include "compiler/parser.h"

static statement *parse_statement(parser *state);

static statement *new_statement(parser *state, statement_kind kind) {
    statement *made = OC_NEW(state->scope, statement, 1);
    *made = (statement){.kind = kind, .at = state->next};
    return made;
}

static const expression *parse_condition(parser *state) {
    return check_type(state, parse_expression(state), &oc_value_types[IR_BOOL]);
}

static void parse_initialiser(parser *state, statement *declaration) {
    const kernel_type *type = declaration->variable->type;
    const token *at = state->next;
    if (type->kind == TYPE_STRUCT)
        REJECT(state, at, "a struct is set field by field");
    if (type->kind != TYPE_ARRAY && !next_is(state, "{")) {
        declaration->value = check_binding(state, parse_expression(state), declaration->variable);
        return;
    }
    expect(state, "{");
    int count;
    const expression **items = parse_list(state, "}", &count);
    if (type->kind != TYPE_ARRAY) {
        declaration->value = check_vector(state, at, type, items, count);
        return;
    }
    if (count != type->length || type->target->value == IR_VOID)
        REJECT(state, at, "an array's initialiser lists all its scalars or vectors: %d, not %d",
               type->length, count);
    for (int i = 0; i < count; i++)
        check_type(state, items[i], type->target);
    declaration->items = items;
}

static statement *parse_declaration(parser *state) {
    statement *declaration = new_statement(state, STATEMENT_DECLARE);
    const token *name;
    declaration->variable = parse_variable(state, &name);
    if (take(state, "="))
        parse_initialiser(state, declaration);
    else if (declaration->variable->is_reference)
        REJECT(state, name, "a pointer is set where it is declared");
    reveal_variable(state, name, declaration->variable);
    return declaration;
}

static const expression *parse_new_value(parser *state, const expression *place) {
    const token *sign = state->next;
    if (take(state, "="))
        return parse_expression(state);
    if (take(state, "++") || take(state, "--"))
        return check_binary(state, sign, sign->text[0] == '+' ? IR_ADD : IR_SUBTRACT, place,
                            check_literal(state, sign, IR_INT, 1));
    ir_opcode opcode = compound_opcode(sign);
    if (opcode == IR_NOTHING)
        REJECT(state, sign, "a statement is an assignment or a call, but found %s", sign->text);
    state->next++;
    return check_binary(state, sign, opcode, place, parse_expression(state));
}

static statement *parse_action(parser *state) {
    statement *action = new_statement(state, STATEMENT_ASSIGN);
    const expression *first = parse_expression(state);
    if (first->kind == EXPRESSION_CALL) {
        action->kind = STATEMENT_CALL;
        action->value = first;
        return action;
    }
    action->place = first;
    action->value = check_type(state, parse_new_value(state, first), first->type);
    if (first->type->value == IR_VOID)
        REJECT(state, first->at, "only scalars and vectors are assigned, not %s",
               first->type->name);
    check_write(state, first);
    return action;
}

static statement *parse_if(parser *state) {
    statement *branch = new_statement(state, STATEMENT_IF);
    expect(state, "(");
    branch->condition = parse_condition(state);
    expect(state, ")");
    branch->body = parse_statement(state);
    branch->otherwise = take(state, "else") ? parse_statement(state) : NULL;
    branch->may_return =
        branch->body->may_return || (branch->otherwise && branch->otherwise->may_return);
    return branch;
}

static bool is_counter(const statement *loop, const expression *value) {
    return value->kind == EXPRESSION_VARIABLE && value->variable == loop->variable;
}

static bool uses_counter(const statement *loop, const expression *value) {
    for (int i = 0; i < value->operand_count; i++)
        if (uses_counter(loop, value->operands[i]))
            return true;
    return is_counter(loop, value);
}

static void check_bounded(parser *state, statement *loop) {
    const expression *test = loop->condition;
    const expression *next = loop->advance->value;
    bool counts_up = (test->opcode == IR_LESS || test->opcode == IR_LESS_EQUAL) &&
                     is_counter(loop, test->operands[0]) && next->opcode == IR_ADD &&
                     is_counter(loop, next->operands[0]);
    if (!counts_up)
        REJECT(state, loop->at, "a loop has the form: for (int i = BEGIN; i < END; i += STEP)");
    loop->end = test->operands[1];
    loop->step = next->operands[1];
    if (test->opcode == IR_LESS_EQUAL)
        loop->end = check_binary(state, test->at, IR_ADD, loop->end,
                                 check_literal(state, test->at, IR_INT, 1));
    if (uses_counter(loop, loop->end) || uses_counter(loop, loop->step))
        REJECT(state, loop->at, "a loop's end and step cannot use its counter");
}

static statement *parse_loop(parser *state, statement_kind kind) {
    statement *loop = new_statement(state, kind);
    int outer_locals = state->locals.count;
    expect(state, "(");
    const statement *start = next_is(state, "int") ? parse_declaration(state) : NULL;
    if (!start || !start->value || start->variable->type->value != IR_INT)
        REJECT(state, loop->at, "a loop declares and sets an int counter");
    loop->variable = start->variable;
    loop->value = start->value;
    expect(state, ";");
    loop->condition = parse_condition(state);
    expect(state, ";");
    loop->advance = parse_action(state);
    if (!loop->advance->place || !is_counter(loop, loop->advance->place))
        REJECT(state, loop->advance->at, "a loop's third part moves its counter");
    expect(state, ")");

    state->loops = &(enclosing_loop){loop, state->loops};
    loop->body = parse_statement(state);
    state->loops = state->loops->outer;
    state->locals.count = outer_locals;
    if (kind == STATEMENT_LOOP)
        check_bounded(state, loop);
    return loop;
}

static statement *parse_break(parser *state, const token *at) {
    if (!state->loops || state->loops->loop->kind != STATEMENT_LOOP)
        REJECT(state, at, "break belongs in a for, and not in an unrolled_for");
    state->loops->loop->may_break = true;
    return new_statement(state, STATEMENT_BREAK);
}

static statement *parse_return(parser *state, const token *at) {
    if (state->loops)
        REJECT(state, at, "a loop is left with break, not with return");
    statement *exit = new_statement(state, STATEMENT_RETURN);
    exit->may_return = true;
    if (state->function->result->value != IR_VOID)
        exit->value = check_type(state, parse_expression(state), state->function->result);
    return exit;
}

// One that ends in a semicolon.
static statement *parse_simple_statement(parser *state) {
    static const char *const absent[] = {"while", "do", "switch", "goto", "continue", "static"};
    const token *at = state->next;
    for (int i = 0; i < OC_COUNT(absent); i++)
        if (next_is(state, absent[i]))
            REJECT(state, at, "a kernel's functions have no %s", absent[i]);
    if (take(state, "break"))
        return parse_break(state, at);
    if (take(state, "return"))
        return parse_return(state, at);
    if (starts_type(state, at))
        return parse_declaration(state);
    if (take(state, "(") && take(state, "void")) { // (void)unused;
        expect(state, ")");
        expect_name(state);
        return new_statement(state, STATEMENT_BLOCK);
    }
    state->next = at;
    return parse_action(state);
}

static statement *parse_statement(parser *state) {
    nest(state);
    statement *parsed;
    if (next_is(state, "{")) {
        parsed = parse_block(state);
    } else if (take(state, "if")) {
        parsed = parse_if(state);
    } else if (take(state, "for")) {
        parsed = parse_loop(state, STATEMENT_LOOP);
    } else if (take(state, "unrolled_for")) {
        parsed = parse_loop(state, STATEMENT_UNROLLED);
    } else {
        parsed = parse_simple_statement(state);
        expect(state, ";");
    }
    if (parsed->kind == STATEMENT_DECLARE && parsed->at[-1].text[0] != ';' &&
        parsed->at[-1].text[0] != '{' && parsed->at[-1].text[0] != '}')
        REJECT(state, parsed->at, "a declaration belongs in braces");
    state->depth--;
    return parsed;
}

statement *parse_block(parser *state) {
    statement *block = new_statement(state, STATEMENT_BLOCK);
    int outer_locals = state->locals.count;
    expect(state, "{");
    for (const statement **link = &block->body; !take(state, "}");) {
        statement *inner = parse_statement(state);
        block->may_return |= inner->may_return;
        *link = inner;
        link = &inner->next;
    }
    state->locals.count = outer_locals;
    return block;
}

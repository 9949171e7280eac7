#include "base/numbers.h"
#include "compiler/parser.h"

#include <string.h>

typedef OC_LIST(const expression *) expression_list;

typedef struct binary_sign {
    const char *text;
    int precedence;
    ir_opcode opcode;
    bool is_reversed;
} binary_sign;

enum {
    LOGICAL_OR = 1,
    LOGICAL_AND = 2
};

static const binary_sign binary_signs[] = {
    {"||", LOGICAL_OR, IR_OR, false}, {"&&", LOGICAL_AND, IR_AND, false},
    {"|", 3, IR_OR, false},           {"^", 4, IR_XOR, false},
    {"&", 5, IR_AND, false},          {"==", 6, IR_EQUAL, false},
    {"!=", 6, IR_NOT_EQUAL, false},   {"<", 7, IR_LESS, false},
    {">", 7, IR_LESS, true},          {"<=", 7, IR_LESS_EQUAL, false},
    {">=", 7, IR_LESS_EQUAL, true},   {"<<", 8, IR_SHIFT_LEFT, false},
    {">>", 8, IR_SHIFT_RIGHT, false}, {"+", 9, IR_ADD, false},
    {"-", 9, IR_SUBTRACT, false},     {"*", 10, IR_MULTIPLY, false},
    {"/", 10, IR_DIVIDE, false},      {"%", 10, IR_REMAINDER, false},
};

static const binary_sign *find_binary_sign(const char *text, size_t length) {
    for (int i = 0; i < OC_COUNT(binary_signs); i++)
        if (strlen(binary_signs[i].text) == length && !strncmp(binary_signs[i].text, text, length))
            return &binary_signs[i];
    return NULL;
}

ir_opcode compound_opcode(const token *sign) {
    size_t stem = strlen(sign->text) - 1;
    const binary_sign *found = sign->text[stem] == '=' ? find_binary_sign(sign->text, stem) : NULL;
    return found && found->opcode < IR_LESS ? found->opcode : IR_NOTHING;
}

const expression **parse_list(parser *state, const char *closer, int *count) {
    expression_list list = {0};
    while (!take(state, closer)) {
        OC_PUSH(state->scope, list, parse_expression(state));
        if (!next_is(state, closer))
            expect(state, ",");
    }
    *count = list.count;
    return list.items;
}

static const expression *parse_name(parser *state) {
    const token *name = expect_name(state);
    if (take(state, "(")) {
        int count;
        const expression **arguments = parse_list(state, ")", &count);
        return check_call(state, name, arguments, count);
    }
    const symbol *known = find_symbol(state, name->text);
    if (known && known->variable)
        return check_variable(state, name, known->variable);
    if (known && known->constant)
        return check_literal(state, name, known->constant->type->value, known->constant->bits);
    REJECT(state, name, known ? "%s is not a value" : "%s is not declared", name->text);
}

static const expression *parse_primary(parser *state) {
    const token *at = state->next;
    if (at->kind >= TOKEN_INT) {
        state->next++;
        return check_literal(state, at, (ir_type)(at->kind - TOKEN_INT + IR_INT), at->bits);
    }
    if (at->kind == TOKEN_NAME)
        return parse_name(state);
    if (!take(state, "("))
        REJECT(state, at, "expected a value, but found %s", at->text);
    const expression *inner = parse_expression(state);
    expect(state, ")");
    return inner;
}

static const expression *parse_suffixes(parser *state, const expression *value) {
    for (;;) {
        const token *at = state->next;
        if (take(state, "[")) {
            value = check_index(state, at, value, parse_expression(state));
            expect(state, "]");
        } else if (take(state, ".")) {
            value = check_field(state, expect_name(state), value);
        } else if (take(state, "->")) {
            value = check_unary(state, at, '*', value);
            value = check_field(state, expect_name(state), value);
        } else {
            return value;
        }
    }
}

static const expression *parse_unary(parser *state);

static const expression *parse_cast(parser *state) {
    const token *at = expect(state, "(");
    const kernel_type *type = parse_type_name(state);
    expect(state, ")");
    if (!take(state, "{"))
        return check_cast(state, at, type, parse_unary(state));
    int count;
    const expression **lanes = parse_list(state, "}", &count);
    return parse_suffixes(state, check_vector(state, at, type, lanes, count));
}

static const expression *parse_unary(parser *state) {
    nest(state);
    const token *at = state->next;
    const expression *value;
    if (at->kind == TOKEN_SIGN && !at->text[1] && strchr("-!~*&", at->text[0])) {
        state->next++;
        value = check_unary(state, at, at->text[0], parse_unary(state));
    } else if (next_is(state, "(") && starts_type(state, at + 1)) {
        value = parse_cast(state);
    } else {
        value = parse_suffixes(state, parse_primary(state));
    }
    state->depth--;
    return value;
}

static const expression *join(parser *state, const token *at, const binary_sign *sign,
                              const expression *left, const expression *right) {
    if (sign->precedence > LOGICAL_AND)
        return sign->is_reversed ? check_binary(state, at, sign->opcode, right, left)
                                 : check_binary(state, at, sign->opcode, left, right);
    check_type(state, right, &oc_value_types[IR_BOOL]);
    bool is_or = sign->precedence == LOGICAL_OR;
    const expression *decided = check_literal(state, at, IR_BOOL, is_or);
    return check_choice(state, at, left, is_or ? decided : right, is_or ? right : decided);
}

static const expression *parse_binary(parser *state, int lowest_precedence) {
    const expression *left = parse_unary(state);
    for (;;) {
        const token *at = state->next;
        const binary_sign *sign =
            at->kind == TOKEN_SIGN ? find_binary_sign(at->text, strlen(at->text)) : NULL;
        if (!sign || sign->precedence < lowest_precedence)
            return left;
        state->next++;
        left = join(state, at, sign, left, parse_binary(state, sign->precedence + 1));
    }
}

const expression *parse_expression(parser *state) {
    const expression *condition = parse_binary(state, LOGICAL_OR);
    const token *at = state->next;
    if (!take(state, "?"))
        return condition;
    nest(state);
    const expression *if_true = parse_expression(state);
    expect(state, ":");
    const expression *if_false = parse_expression(state);
    state->depth--;
    return check_choice(state, at, condition, if_true, if_false);
}

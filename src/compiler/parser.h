// What the parts of the parser and the checker share.
#pragma once

#include "compiler/syntax.h"

typedef struct symbol {
    const char *name;
    const kernel_type *type; // one of these four is set
    const expression *constant;
    const kernel_function *function;
    kernel_variable *variable;
    token_origin origin;
} symbol;

typedef struct enclosing_loop {
    statement *loop;
    struct enclosing_loop *outer;
} enclosing_loop;

typedef struct parser {
    oc_scope *scope;
    const token *next;
    oc_map globals;
    oc_map users_globals;
    token_origin origin; // of the declaration that is being parsed
    OC_LIST(symbol) locals;
    kernel_function *function;
    enclosing_loop *loops;
    int depth;
} parser;

enum {
    MAX_NESTING = 200
};

#define REJECT(state, at, ...) oc_reject_at((state)->scope, at, __VA_ARGS__)

// ---- parse_declarations.c

bool next_is(const parser *state, const char *text);
bool take(parser *state, const char *text);
const token *expect(parser *state, const char *text);
const token *expect_name(parser *state);
// Guards the stack; each call is undone by `state->depth--`.
void nest(parser *state);
const symbol *find_symbol(const parser *state, const char *name);
bool starts_type(const parser *state, const token *at);
const kernel_type *parse_type_name(parser *state);
// A type, a name and any array lengths, entered among the locals by `reveal_variable`.
kernel_variable *parse_variable(parser *state, const token **name);
void reveal_variable(parser *state, const token *name, kernel_variable *variable);

// ---- parse_statements.c, parse_expressions.c

statement *parse_block(parser *state);
const expression *parse_expression(parser *state);
// Expressions between commas, up to and with `closer`.
const expression **parse_list(parser *state, const char *closer, int *count);
// IR_ADD for +=, and so on; IR_NOTHING for any other token.
ir_opcode compound_opcode(const token *sign);

// ---- types.c

const kernel_type *array_type(oc_scope *scope, const token *at, const kernel_type *element,
                              int length);
const kernel_type *pointer_type(oc_scope *scope, const kernel_type *target, bool is_const);
void add_field(oc_scope *scope, const token *name, kernel_type *structure, const kernel_type *type);
bool same_type(const kernel_type *a, const kernel_type *b);

// ---- check.c: each makes an expression, or rejects it

const expression *check_literal(parser *state, const token *at, ir_type type, uint32_t bits);
const expression *check_variable(parser *state, const token *at, kernel_variable *variable);
const expression *check_field(parser *state, const token *name, const expression *structure);
const expression *check_index(parser *state, const token *at, const expression *array,
                              const expression *index);
// `sign` is one of - ! ~ * &.
const expression *check_unary(parser *state, const token *at, char sign, const expression *operand);
const expression *check_binary(parser *state, const token *at, ir_opcode opcode,
                               const expression *a, const expression *b);
const expression *check_choice(parser *state, const token *at, const expression *condition,
                               const expression *if_true, const expression *if_false);
const expression *check_cast(parser *state, const token *at, const kernel_type *type,
                             const expression *operand);
const expression *check_vector(parser *state, const token *at, const kernel_type *type,
                               const expression **lanes, int count);
const expression *check_call(parser *state, const token *name, const expression **arguments,
                             int count);
const expression *check_type(parser *state, const expression *value, const kernel_type *type);
// As the first value of a variable or a parameter.
const expression *check_binding(parser *state, const expression *value,
                                const kernel_variable *variable);
// Notes that the place changes, in its variable and in the loops around.
void check_write(parser *state, const expression *place);
int check_constant_int(parser *state, const expression *value);

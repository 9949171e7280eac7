// Names, types, and what stands at the top level of a kernel's file.
#include "compiler/parser.h"

#include <string.h>

bool next_is(const parser *state, const char *text) {
    return state->next->text[0] == text[0] && !strcmp(state->next->text, text);
}

bool take(parser *state, const char *text) {
    bool found = next_is(state, text);
    state->next += found;
    return found;
}

const token *expect(parser *state, const char *text) {
    if (!next_is(state, text))
        REJECT(state, state->next, "expected %s, but found %s", text, state->next->text);
    return state->next++;
}

const token *expect_name(parser *state) {
    if (state->next->kind != TOKEN_NAME)
        REJECT(state, state->next, "expected a name, but found %s", state->next->text);
    return state->next++;
}

void nest(parser *state) {
    if (++state->depth > MAX_NESTING)
        REJECT(state, state->next, "this is nested more than %d deep", MAX_NESTING);
}

// A user's kernel and the library around it see only the names that are meant for each other.
static const symbol *find_global(const parser *state, const char *name) {
    const symbol *found = oc_map_get(&state->globals, name, strlen(name));
    const symbol *users = oc_map_get(&state->users_globals, name, strlen(name));
    if (state->origin == ORIGIN_USER)
        return found && found->origin == ORIGIN_SHARED ? found : users;
    return users && (!strcmp(name, "compute") || !strcmp(name, "output_size")) ? users : found;
}

const symbol *find_symbol(const parser *state, const char *name) {
    for (int i = state->locals.count - 1; i >= 0; i--)
        if (!strcmp(state->locals.items[i].name, name))
            return &state->locals.items[i];
    return find_global(state, name);
}

static void add_global(parser *state, const token *at, symbol added) {
    if (find_global(state, added.name))
        REJECT(state, at, "%s is declared already", added.name);
    added.origin = state->origin;
    oc_map *names = state->origin == ORIGIN_USER ? &state->users_globals : &state->globals;
    *oc_map_place(state->scope, names, added.name, strlen(added.name)) =
        oc_copy(state->scope, &added, sizeof added);
}

static void add_constant(parser *state, const token *at, const char *name, ir_type type,
                         int value) {
    add_global(state, at,
               (symbol){.name = name, .constant = check_literal(state, at, type, value)});
}

bool starts_type(const parser *state, const token *at) {
    const symbol *known = at->kind == TOKEN_NAME ? find_symbol(state, at->text) : NULL;
    return (known && known->type) || !strcmp(at->text, "const");
}

const kernel_type *parse_type_name(parser *state) {
    const token *name = expect_name(state);
    const symbol *known = find_symbol(state, name->text);
    if (!known || !known->type)
        REJECT(state, name, "%s is not a type of the kernel language", name->text);
    return known->type;
}

static const kernel_type *parse_lengths(parser *state, const kernel_type *element) {
    const token *at = state->next;
    if (!take(state, "["))
        return element;
    int length = check_constant_int(state, parse_expression(state));
    expect(state, "]");
    nest(state);
    element = parse_lengths(state, element);
    state->depth--;
    return array_type(state->scope, at, element, length);
}

kernel_variable *parse_variable(parser *state, const token **name) {
    kernel_variable *variable = OC_NEW(state->scope, kernel_variable, 1);
    variable->is_const = take(state, "const");
    const kernel_type *type = parse_type_name(state);
    variable->is_reference = take(state, "*");
    if (variable->is_reference)
        type = pointer_type(state->scope, type, variable->is_const);
    *name = expect_name(state);
    variable->type = parse_lengths(state, type);
    if (!variable->is_reference && type->cells == 0)
        REJECT(state, *name, "a variable cannot be void");
    variable->number = state->function->variable_count++;
    return variable;
}

// C would read a shadowed name in its own initialiser as the new variable; it is simply refused.
void reveal_variable(parser *state, const token *name, kernel_variable *variable) {
    const symbol *known = find_symbol(state, name->text);
    if (known && !known->function)
        REJECT(state, name, "%s is declared already", name->text);
    OC_PUSH(state->scope, state->locals, (symbol){.name = name->text, .variable = variable});
}

static void parse_enum(parser *state) {
    expect(state, "{");
    for (int64_t value = 0; !take(state, "}"); value++) {
        const token *name = expect_name(state);
        if (take(state, "="))
            value = check_constant_int(state, parse_expression(state));
        add_constant(state, name, name->text, IR_INT, (int)value);
        if (!next_is(state, "}"))
            expect(state, ",");
    }
    expect(state, ";");
}

static void parse_struct(parser *state) {
    expect(state, "struct");
    if (!next_is(state, "{"))
        expect_name(state);
    expect(state, "{");
    kernel_type *structure = OC_NEW(state->scope, kernel_type, 1);
    structure->kind = TYPE_STRUCT;
    do {
        const kernel_type *type = parse_type_name(state);
        const token *name = expect_name(state);
        add_field(state->scope, name, structure, parse_lengths(state, type));
        expect(state, ";");
    } while (!take(state, "}"));
    const token *name = expect_name(state);
    structure->name = name->text;
    add_global(state, name, (symbol){.name = name->text, .type = structure});
    expect(state, ";");
}

static void parse_parameters(parser *state, kernel_function *function) {
    const token *first = state->next;
    if (take(state, "void") && take(state, ")"))
        return;
    state->next = first;
    do {
        const token *name;
        kernel_variable *parameter = parse_variable(state, &name);
        if (parameter->type->kind == TYPE_STRUCT)
            REJECT(state, name, "a struct is passed by pointer");
        parameter->is_reference |= parameter->type->kind == TYPE_ARRAY;
        reveal_variable(state, name, parameter);
        OC_PUSH(state->scope, function->parameters, parameter);
    } while (take(state, ","));
    expect(state, ")");
}

static bool always_returns(const statement *first) {
    for (const statement *each = first; each; each = each->next) {
        bool returns = each->kind == STATEMENT_RETURN ||
                       (each->kind == STATEMENT_BLOCK && always_returns(each->body)) ||
                       (each->kind == STATEMENT_IF && always_returns(each->body) &&
                        always_returns(each->otherwise));
        if (returns)
            return true;
    }
    return false;
}

static void parse_function(parser *state) {
    take(state, "static");
    if (!take(state, "inline"))
        take(state, "out_of_line");
    kernel_function *function = state->function = OC_NEW(state->scope, kernel_function, 1);
    function->result = parse_type_name(state);
    const token *name = expect_name(state);
    function->name = name->text;
    function->at = name;
    if (!take(state, "("))
        REJECT(state, name, "the top level holds functions, enums and typedef structs only");
    if (function->result->kind != TYPE_VALUE)
        REJECT(state, name, "a function returns a scalar, a vector or nothing");
    parse_parameters(state, function);
    function->body = parse_block(state);
    if (function->result->value != IR_VOID && !always_returns(function->body))
        REJECT(state, state->next - 1, "%s can end without a return", name->text);
    state->locals.count = 0;
    state->function = NULL;
    add_global(state, name, (symbol){.name = name->text, .function = function});
}

const kernel_function *oc_parse_kernel(oc_scope *scope, const token *tokens, const char *name) {
    parser state = {.scope = scope, .next = tokens, .origin = ORIGIN_SHARED};
    for (int i = 0; i < IR_TYPE_COUNT; i++)
        add_global(&state, tokens,
                   (symbol){.name = oc_value_types[i].name, .type = &oc_value_types[i]});
    add_constant(&state, tokens, "false", IR_BOOL, false);
    add_constant(&state, tokens, "true", IR_BOOL, true);
    state.origin = ORIGIN_LIBRARY;
    add_global(&state, tokens, (symbol){.name = oc_memory_type.name, .type = &oc_memory_type});
    add_constant(&state, tokens, "HAS_TEXTURES", IR_INT, 1);
    add_constant(&state, tokens, "HAS_FEATURES", IR_INT, 1);
    while (state.next->kind != TOKEN_END) {
        state.origin = state.next->origin;
        if (take(&state, "enum"))
            parse_enum(&state);
        else if (take(&state, "typedef"))
            parse_struct(&state);
        else
            parse_function(&state);
    }
    state.origin = ORIGIN_LIBRARY;
    const symbol *found = find_symbol(&state, name);
    return found ? found->function : NULL;
}

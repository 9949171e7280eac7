// A kernel's text as a checked, typed tree. No size is known yet.
#pragma once

#include "compiler/ir.h"
#include "compiler/lexer.h"

typedef enum type_kind {
    TYPE_VALUE,  // void, a scalar or a vector
    TYPE_MEMORY, // tensor_memory
    TYPE_ARRAY,
    TYPE_STRUCT,
    TYPE_POINTER,
} type_kind;

typedef struct struct_field {
    const char *name;
    const struct kernel_type *type;
    int first_cell;
    int first_byte;
    const token *at;
} struct_field;

typedef struct kernel_type {
    type_kind kind;
    const char *name;
    ir_type value;                    // IR_VOID unless it is a TYPE_VALUE
    const struct kernel_type *target; // of a pointer, or an array's element
    bool target_is_const;
    int length;
    OC_LIST(struct_field) fields;
    int cells; // the scalars and vectors in it
    int bytes; // as the host compiler lays it out
    int alignment;
} kernel_type;

extern const kernel_type oc_value_types[IR_TYPE_COUNT];
extern const kernel_type oc_memory_type;

typedef struct kernel_variable {
    const kernel_type *type;
    int number; // among its function's
    bool is_const;
    bool is_reference; // a pointer or an array parameter, which stands for another's cells
    bool is_written;   // after its declaration
} kernel_variable;

typedef enum expression_kind {
    EXPRESSION_LITERAL,
    EXPRESSION_VARIABLE,
    EXPRESSION_FIELD,
    EXPRESSION_INDEX, // of an array or a vector
    EXPRESSION_ADDRESS,
    EXPRESSION_TARGET,  // *pointer
    EXPRESSION_RETYPED, // a pointer to void, seen as one to a struct
    EXPRESSION_NEGATE,  // of floats
    EXPRESSION_NOT,
    EXPRESSION_BINARY,
    EXPRESSION_CHOICE, // ?:, && and ||
    EXPRESSION_CAST,
    EXPRESSION_VECTOR,
    EXPRESSION_CALL,
} expression_kind;

typedef struct expression {
    expression_kind kind;
    const token *at;
    const kernel_type *type;
    const struct expression *const *operands;
    int operand_count;
    uint32_t bits;
    ir_opcode opcode;
    kernel_variable *variable;
    const struct_field *field;
    const struct kernel_function *function;
    bool has_effects;
    int depth;
} expression;

typedef enum statement_kind {
    STATEMENT_BLOCK,
    STATEMENT_DECLARE, // `value`, or an array's `items`, or neither
    STATEMENT_ASSIGN,
    STATEMENT_CALL,
    STATEMENT_IF,
    STATEMENT_LOOP,     // `variable` from `value` while below `end`, by `step`
    STATEMENT_UNROLLED, // `variable` from `value` while `condition`, doing `advance`
    STATEMENT_BREAK,
    STATEMENT_RETURN,
} statement_kind;

typedef struct statement {
    statement_kind kind;
    const token *at;
    const struct statement *next;
    kernel_variable *variable;
    const expression *place;
    const expression *value;
    const expression *const *items;
    const expression *condition;
    const expression *end;
    const expression *step;
    const struct statement *advance;
    const struct statement *body;
    const struct statement *otherwise;
    OC_LIST(kernel_variable *) written; // by a loop, and declared outside it
    bool may_return;
    bool may_break;
} statement;

typedef struct kernel_function {
    const char *name;
    const token *at; // of the name
    const kernel_type *result;
    OC_LIST(kernel_variable *) parameters;
    int variable_count;
    const statement *body;
    const struct builtin *builtin; // instead of a body
    bool has_effects;              // beyond what it writes through its parameters
} kernel_function;

// Parses and checks a whole file, and returns the function of that name; null if it has none.
const kernel_function *oc_parse_kernel(oc_scope *scope, const token *tokens, const char *name);

// Specialising runs a kernel with what is known (sizes, tiles, the epilogue) and writes down the
// rest as instructions. Calls are inlined, and arrays and structs fall apart into cells.
#pragma once

#include "compiler/syntax.h"

// One scalar or vector of a variable.
typedef struct cell {
    ir_value value; // what it is known to hold, or one of the two below
    int variable;   // the IR variable that backs it, plus one; 0 until it needs one
    bool changes;   // so each value is stored too, in case it is forgotten later
    uint16_t writes;
} cell;

enum {
    CELL_UNSET = 0,
    CELL_FORGOTTEN = -1
};

typedef struct cell_change {
    cell *changed;
    ir_value value;
} cell_change;

typedef OC_LIST(cell_change) cell_changes;

typedef struct call_frame {
    cell **variables; // the first cell of each, by its number
    cell result;
} call_frame;

typedef struct specialiser {
    ir_program *program;
    const oc_kernel_call *call;
    oc_map params; // their cells, by the type that they are seen as
    call_frame *frame;
    cell_changes history; // the earlier values, for undoing a branch
    // What loops' ends and steps have read, each with its number of writes at that time.
    cell_changes bounds;
    int open_bounds; // that are being evaluated
    int statements_run;
    int depth;
    // See specialise_users.c.
    bool is_bounded;
    int operand_depth;
    int64_t work;
    int64_t turns;
    int64_t repeats; // of the current statement, by the loops around it
} specialiser;

// Appends the entry function's instructions. Its parameters are the launch, the kernel's own
// struct as a pointer to void, the block and the thread.
void oc_specialise(ir_program *program, const kernel_function *entry, const oc_kernel_call *call,
                   bool is_bounded);

// ---- cells.c

cell *new_cells(specialiser *state, int count, bool changes);
// Constants from a struct of the host's.
cell *decode_cells(specialiser *state, const token *at, const kernel_type *type, const void *data,
                   size_t bytes);
ir_value read_cell(specialiser *state, const token *at, cell *source, ir_type type);
void write_cell(specialiser *state, cell *target, ir_value value);
void forget_cells(specialiser *state, cell *first, int count);
// Puts the cells back as they were when the history had that length, and returns what they held.
cell_changes undo_changes(specialiser *state, int history_length);
// After two undone branches, keeps what they agree on.
void merge_changes(specialiser *state, cell_changes first, cell_changes second);

// ---- specialise_expressions.c

ir_value evaluate(specialiser *state, const expression *value);
void assign(specialiser *state, const expression *place, ir_value value);
// The cells of a variable or parameter that starts as `value`.
cell *bind_cells(specialiser *state, const kernel_variable *variable, const expression *value);

// ---- specialise_users.c

// If the work is bounded, these throw at a bound. The second multiplies `repeats`.
void spend(specialiser *state, int work);
void spend_turns(specialiser *state, const statement *loop, const ir_operation *header);
// As ir_binary, but ints wrap, a zero divisor counts as 1, and a shift takes five bits.
ir_value defined_binary(ir_program *program, ir_opcode opcode, ir_value a, ir_value b);
// As ir_convert, but a float saturates and a NaN gives 0, as in the interpreter.
ir_value defined_convert(ir_program *program, ir_type type, ir_value value);
// Throws the error again, at the user's statement if it arose outside their text.
_Noreturn void blame_users_statement(const ir_program *program, const oc_error *error);

// ---- specialise_statements.c

ir_value run_function(specialiser *state, const token *at, const kernel_function *function,
                      cell **variables);

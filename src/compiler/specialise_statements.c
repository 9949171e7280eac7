#include "compiler/specialiser.h"

enum {
    MAX_STATEMENTS = 1 << 20,
    MAX_DEPTH = 250
};

// What runs after a list of statements. An `if` that may return takes it into both its branches,
// so that the emitted code has no early exit.
typedef struct continuation {
    const statement *next;
    const struct continuation *outer;
} continuation;

// Returns false if it ended in a return or a break.
static bool run(specialiser *state, const statement *first, const continuation *rest);

static void declare(specialiser *state, const statement *declaration) {
    const kernel_variable *variable = declaration->variable;
    cell *cells = bind_cells(state, variable, declaration->value);
    for (int i = 0; declaration->items && i < variable->type->length; i++)
        write_cell(state, &cells[i], evaluate(state, declaration->items[i]));
    state->frame->variables[variable->number] = cells;
}

static bool run_if(specialiser *state, const statement *branch, const continuation *rest) {
    ir_program *program = state->program;
    ir_value condition = evaluate(state, branch->condition);
    if (ir_is_constant(program, condition))
        return run(state, ir_at(program, condition)->immediate ? branch->body : branch->otherwise,
                   rest);
    int history_length = state->history.count;
    ir_append(program, (ir_operation){IR_IF, IR_VOID, 0, {condition}});
    run(state, branch->body, rest);
    cell_changes first = undo_changes(state, history_length);
    ir_append(program, (ir_operation){.opcode = IR_ELSE});
    run(state, branch->otherwise, rest);
    cell_changes second = undo_changes(state, history_length);
    ir_append(program, (ir_operation){.opcode = IR_END_IF});
    merge_changes(state, first, second);
    return true;
}

static cell *start_counter(specialiser *state, const statement *loop, ir_value value) {
    cell *counter = new_cells(state, 1, false);
    counter->value = value;
    return state->frame->variables[loop->variable->number] = counter;
}

static void run_unrolled(specialiser *state, const statement *loop) {
    cell *counter = start_counter(state, loop, evaluate(state, loop->value));
    for (;;) {
        ir_value goes_on = evaluate(state, loop->condition);
        if (!ir_is_constant(state->program, goes_on))
            oc_reject_at(state->program->scope, loop->at,
                         "an unrolled_for needs bounds that are known when the plan is made");
        if (!ir_at(state->program, goes_on)->immediate)
            return;
        run(state, loop->body, NULL);
        counter->value = evaluate(state, loop->advance->value);
    }
}

static void run_between(specialiser *state, const statement *loop, ir_operation header) {
    ir_program *program = state->program;
    if (ir_range_of(program, header.operands[2]).lowest < 1)
        oc_reject_at(program->scope, loop->step->at, "a loop's step must be known to be positive");
    int64_t trips = ir_most_trips(program, &header);
    bool always_starts = ir_range_of(program, header.operands[0]).highest <
                         ir_range_of(program, header.operands[1]).lowest;
    if (trips == 1 && always_starts && !loop->may_break) {
        start_counter(state, loop, header.operands[0]);
        run(state, loop->body, NULL);
    } else if (trips > 0) {
        int64_t repeats = state->repeats;
        spend_turns(state, loop, &header);
        for (int i = 0; i < loop->written.count; i++) {
            const kernel_variable *variable = loop->written.items[i];
            const kernel_type *type = variable->type;
            forget_cells(state, state->frame->variables[variable->number],
                         type->kind == TYPE_POINTER ? type->target->cells : type->cells);
        }
        int history_length = state->history.count;
        start_counter(state, loop, ir_append(program, header));
        run(state, loop->body, NULL);
        undo_changes(state, history_length);
        ir_append(program, (ir_operation){.opcode = IR_END_LOOP});
        state->repeats = repeats;
    }
}

// C evaluates the end and the step in each turn, and this only once. Pointers may give the body
// other names for what they read, so the cells themselves are watched.
static void run_loop(specialiser *state, const statement *loop) {
    ir_operation header = {IR_LOOP, IR_INT, 0, {evaluate(state, loop->value)}};
    int first = state->bounds.count;
    state->open_bounds++;
    header.operands[1] = evaluate(state, loop->end);
    header.operands[2] = evaluate(state, loop->step);
    state->open_bounds--;
    int end = state->bounds.count;
    for (int i = first; i < end; i++)
        state->bounds.items[i].value = state->bounds.items[i].changed->writes;
    run_between(state, loop, header);
    for (int i = first; i < end; i++)
        if (state->bounds.items[i].value != state->bounds.items[i].changed->writes)
            oc_reject_at(state->program->scope, loop->at,
                         "a loop's end and step cannot change while it runs");
}

static bool run_one(specialiser *state, const statement *current, const continuation *rest) {
    if (current->at->origin == ORIGIN_USER)
        state->program->users_statement = current->at;
    spend(state, 1);
    if (++state->statements_run > MAX_STATEMENTS)
        oc_reject_at(state->program->scope, current->at,
                     "the kernel unrolls to more than %d statements", MAX_STATEMENTS);
    switch (current->kind) {
    case STATEMENT_BLOCK:
        return run(state, current->body, rest);
    case STATEMENT_IF:
        return run_if(state, current, rest);
    case STATEMENT_DECLARE:
        declare(state, current);
        break;
    case STATEMENT_ASSIGN:
        assign(state, current->place, evaluate(state, current->value));
        break;
    case STATEMENT_CALL:
        evaluate(state, current->value);
        break;
    case STATEMENT_LOOP:
        run_loop(state, current);
        break;
    case STATEMENT_UNROLLED:
        run_unrolled(state, current);
        break;
    case STATEMENT_BREAK:
        ir_append(state->program, (ir_operation){.opcode = IR_BREAK});
        return false;
    case STATEMENT_RETURN:
        if (current->value)
            write_cell(state, &state->frame->result, evaluate(state, current->value));
        return false;
    }
    return true;
}

static bool run(specialiser *state, const statement *first, const continuation *rest) {
    if (++state->depth > MAX_DEPTH && first)
        oc_reject_at(state->program->scope, first->at, "calls and blocks nest more than %d deep",
                     MAX_DEPTH);
    bool goes_on = true;
    for (const statement *current = first; goes_on && (current || rest);) {
        if (!current) {
            current = rest->next;
            rest = rest->outer;
        } else if (current->may_return) {
            run_one(state, current, &(continuation){current->next, rest});
            goes_on = false;
        } else {
            goes_on = run_one(state, current, NULL);
            current = current->next;
        }
    }
    state->depth--;
    return goes_on;
}

ir_value run_function(specialiser *state, const token *at, const kernel_function *function,
                      cell **variables) {
    call_frame *caller = state->frame;
    call_frame *frame = state->frame = OC_NEW(state->program->scope, call_frame, 1);
    *frame = (call_frame){variables, {.changes = true}};
    run(state, function->body, NULL);
    state->frame = caller;
    ir_type type = function->result->value;
    return type == IR_VOID ? 0 : read_cell(state, at, &frame->result, type);
}

static bool is_entry(const kernel_function *function) {
    kernel_variable *const *parameters = function->parameters.items;
    return function->parameters.count == 4 && parameters[0]->type->target_is_const &&
           parameters[1]->type->target_is_const && parameters[1]->type->target->cells == 0 &&
           parameters[2]->type->value == IR_INT && parameters[3]->type->value == IR_INT;
}

typedef struct entry_job {
    specialiser state;
    const kernel_function *entry;
} entry_job;

static void run_entry(void *context) {
    specialiser *state = &((entry_job *)context)->state;
    const kernel_function *entry = ((entry_job *)context)->entry;
    ir_program *program = state->program;
    const oc_kernel_call *call = state->call;
    const token *at = entry->body->at;
    if (!is_entry(entry))
        oc_reject_at(program->scope, at, "%s takes (const kernel_launch *, const void *, int, int)",
                     entry->name);
    cell **variables = OC_NEW(program->scope, cell *, entry->variable_count);
    variables[0] = decode_cells(state, at, entry->parameters.items[0]->type->target, &call->launch,
                                sizeof call->launch);
    const ir_opcode opcodes[] = {IR_BLOCK_INDEX, IR_THREAD_INDEX};
    const int counts[] = {oc_call_blocks(call), oc_call_threads(call)};
    for (int i = 0; i < 2; i++) {
        variables[2 + i] = new_cells(state, 1, true);
        write_cell(state, variables[2 + i],
                   ir_bounded(program, (ir_operation){opcodes[i], IR_INT, 0, {0}},
                              (ir_range){0, counts[i] - 1}));
    }
    run_function(state, at, entry, variables);
}

void oc_specialise(ir_program *program, const kernel_function *entry, const oc_kernel_call *call,
                   bool is_bounded) {
    entry_job job = {{.program = program, .call = call, .is_bounded = is_bounded, .repeats = 1},
                     entry};
    if (!call->kernel->surroundings) {
        run_entry(&job);
        return;
    }
    token start = {.path = call->kernel->path, .line = 1, .column = 1};
    program->users_statement = oc_copy(program->scope, &start, sizeof start);
    oc_error error;
    if (oc_try(program->scope, run_entry, &job, &error) != OC_OK)
        blame_users_statement(program, &error);
}

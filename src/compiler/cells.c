// What is known about each variable at the current point of the specialised program.
#include "compiler/specialiser.h"

#include <string.h>

cell *new_cells(specialiser *state, int count, bool changes) {
    spend(state, count);
    cell *cells = OC_NEW(state->program->scope, cell, count);
    for (int i = 0; i < count; i++)
        cells[i].changes = changes;
    return cells;
}

static ir_value decode_value(ir_program *program, ir_type type, const char *data) {
    if (ir_is_vector(type)) {
        ir_value lanes[4];
        for (size_t lane = 0; lane < 4; lane++)
            lanes[lane] = decode_value(program, ir_lane_type(type), data + 4 * lane);
        return ir_make_vector(program, lanes);
    }
    if (type == IR_BOOL)
        return ir_constant(program, type, *data != 0);
    uint32_t bits;
    memcpy(&bits, data, sizeof bits);
    return ir_constant(program, type, bits);
}

static void decode(ir_program *program, const kernel_type *type, const char *data, cell *cells) {
    for (size_t i = 0; i < (size_t)type->length; i++)
        decode(program, type->target, data + i * type->target->bytes,
               cells + i * type->target->cells);
    for (int i = 0; i < type->fields.count; i++) {
        const struct_field *field = &type->fields.items[i];
        decode(program, field->type, data + field->first_byte, cells + field->first_cell);
    }
    if (type->kind == TYPE_VALUE || type->kind == TYPE_MEMORY)
        cells->value =
            decode_value(program, type->kind == TYPE_MEMORY ? IR_INT : type->value, data);
}

cell *decode_cells(specialiser *state, const token *at, const kernel_type *type, const void *data,
                   size_t bytes) {
    if (bytes != (size_t)type->bytes)
        oc_reject_at(state->program->scope, at, "%s has %d bytes, but the call gave %zu",
                     type->name, type->bytes, bytes);
    cell *cells = new_cells(state, type->cells, false);
    decode(state->program, type, data, cells);
    return cells;
}

static void remember(specialiser *state, cell *target, ir_value value) {
    OC_PUSH(state->program->scope, state->history, (cell_change){target, target->value});
    target->value = value;
}

static uint32_t variable_of(specialiser *state, cell *backed, ir_type type) {
    if (!backed->variable)
        backed->variable = 1 + ir_add_variable(state->program, type);
    return backed->variable - 1;
}

ir_value read_cell(specialiser *state, const token *at, cell *source, ir_type type) {
    if (source->value == CELL_UNSET)
        oc_reject_at(state->program->scope, at, "this is read before it is set");
    if (state->open_bounds)
        OC_PUSH(state->program->scope, state->bounds, (cell_change){source, 0});
    if (source->value == CELL_FORGOTTEN) {
        ir_operation load = {IR_LOAD, type, variable_of(state, source, type), {0}};
        remember(state, source, ir_append(state->program, load));
    }
    return source->value;
}

void write_cell(specialiser *state, cell *target, ir_value value) {
    target->writes++;
    if (!target->changes) {
        target->value = value;
        return;
    }
    uint32_t variable = variable_of(state, target, ir_at(state->program, value)->type);
    ir_append(state->program,
              (ir_operation){IR_STORE, IR_VOID, variable, {ir_hide_minus(state->program, value)}});
    remember(state, target, value);
}

void forget_cells(specialiser *state, cell *first, int count) {
    spend(state, count);
    for (int i = 0; i < count; i++)
        if (first[i].value != CELL_FORGOTTEN)
            remember(state, &first[i], CELL_FORGOTTEN);
}

cell_changes undo_changes(specialiser *state, int history_length) {
    int count = state->history.count - history_length;
    spend(state, count);
    cell_changes latest = {OC_NEW(state->program->scope, cell_change, count), count, count};
    for (int i = 0; i < count; i++) {
        cell *changed = state->history.items[history_length + i].changed;
        latest.items[i] = (cell_change){changed, changed->value};
    }
    while (state->history.count > history_length) {
        cell_change change = state->history.items[--state->history.count];
        change.changed->value = change.value;
    }
    return latest;
}

void merge_changes(specialiser *state, cell_changes first, cell_changes second) {
    int history_length = state->history.count;
    for (int i = 0; i < second.count; i++)
        remember(state, second.items[i].changed, second.items[i].value);
    for (int i = 0; i < first.count; i++)
        if (first.items[i].changed->value != first.items[i].value)
            first.items[i].value = CELL_FORGOTTEN;
    undo_changes(state, history_length);
    for (int i = 0; i < second.count; i++)
        forget_cells(state, second.items[i].changed, 1);
    for (int i = 0; i < first.count; i++)
        remember(state, first.items[i].changed, first.items[i].value);
}

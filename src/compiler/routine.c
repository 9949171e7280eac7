#include "base/numbers.h"
#include "compiler/compiler.h"
#include "compiler/interpret.h"
#include "compiler/specialiser.h"

#include <string.h>

static bool points_to_const(const kernel_variable *parameter, type_kind kind) {
    return parameter->type->target_is_const && parameter->type->target->kind == kind;
}

static oc_field describe_field(oc_scope *scope, const struct_field *field) {
    const kernel_type *type = field->type;
    const kernel_type *item = type->kind == TYPE_ARRAY ? type->target : type;
    bool is_input = type->kind == TYPE_STRUCT && !strcmp(type->name, "input");
    if (!is_input && (item->value < IR_BOOL || item->value > IR_FLOAT))
        oc_reject_at(scope, field->at,
                     "an argument is an input, a bool, an int, a uint, a float or an array of such "
                     "numbers, and not %s",
                     type->name);
    return (oc_field){field->name,
                      is_input ? OC_FIELD_INPUT : OC_FIELD_BOOL + (item->value - IR_BOOL),
                      type->kind == TYPE_ARRAY ? type->length : 1, field->first_byte};
}

oc_signature oc_read_signature(oc_scope *scope, const oc_kernel *kernel) {
    const token *tokens = oc_tokenise(scope, kernel);
    const kernel_function *compute = oc_parse_kernel(scope, tokens, "compute");
    if (!compute)
        oc_reject_at(scope, &(token){.path = kernel->path, .line = 1, .column = 1},
                     "a kernel defines a function compute");
    kernel_variable *const *given = compute->parameters.items;
    if (compute->parameters.count != 2 || !points_to_const(given[0], TYPE_STRUCT) ||
        !points_to_const(given[1], TYPE_STRUCT) ||
        strcmp(given[1]->type->target->name, "place") != 0 ||
        ir_lane_type(compute->result->value) != IR_FLOAT)
        oc_reject_at(scope, compute->at,
                     "compute takes (const arguments *, const place *), and returns a float for an "
                     "element or a float4 for a pixel");
    const kernel_type *arguments = given[0]->type->target;
    const kernel_function *size = oc_parse_kernel(scope, tokens, "output_size");
    if (size && (size->parameters.count != 2 || size->result->value != IR_INT ||
                 strcmp(size->parameters.items[0]->type->name, given[0]->type->name) != 0 ||
                 size->parameters.items[1]->type->value != IR_INT))
        oc_reject_at(scope, size->at, "output_size takes (%s, int axis), and returns an int",
                     given[0]->type->name);

    oc_signature signature = {.bytes = arguments->bytes,
                              .gives_pixels = compute->result->value == IR_FLOAT4,
                              .has_output_size = size != NULL};
    for (int i = 0; i < arguments->fields.count; i++)
        OC_PUSH(scope, signature.fields, describe_field(scope, &arguments->fields.items[i]));
    return signature;
}

static bool jumps(const routine_step *step) {
    ir_opcode opcode = step->operation.opcode;
    return step->operand_type == IR_FLOAT &&
           (opcode == IR_CONVERT || (opcode >= IR_LESS && opcode <= IR_NOT_EQUAL) ||
            (opcode >= IR_FLOOR && opcode <= IR_ROUND_EVEN));
}

// Gives each opener of a block the step that closes it, and the ends of loops and breaks their
// loop.
static void link_blocks(oc_scope *scratch, oc_routine *routine) {
    routine_step *steps = routine->steps.items;
    int *open = OC_NEW(scratch, int, routine->steps.count);
    for (int i = 0, depth = 0; i < routine->steps.count; i++) {
        ir_operation *operation = &steps[i].operation;
        ir_opcode opcode = operation->opcode;
        if (opcode == IR_ELSE || opcode == IR_END_IF || opcode == IR_END_LOOP) {
            operation->immediate = open[--depth];
            steps[open[depth]].operation.immediate = i;
        }
        if (opcode == IR_IF || opcode == IR_ELSE || opcode == IR_LOOP)
            open[depth++] = i;
        for (int level = 0; opcode == IR_BREAK && level < depth; level++)
            if (steps[open[level]].operation.opcode == IR_LOOP)
                operation->immediate = open[level];
    }
}

static void copy_steps(oc_scope *scope, const ir_program *program, oc_routine *routine) {
    int *numbers = OC_NEW(program->scope, int, program->instructions.count);
    for (ir_value value = 1; value < program->instructions.count; value++) {
        const ir_operation *operation = ir_at(program, value);
        if (operation->opcode == IR_NOTHING)
            continue;
        routine_step step = {*operation,
                             ir_lane_type(ir_at(program, operation->operands[0])->type)};
        for (int i = 0; i < 4; i++)
            step.operation.operands[i] = numbers[operation->operands[i]];
        if (operation->opcode == IR_READ_INPUT) {
            step.operation.immediate = routine->reads.count;
            OC_PUSH(scope, routine->reads,
                    (oc_read_site){(int)operation->immediate & 255, (int)operation->immediate >> 8,
                                   (int)ir_at(program, operation->operands[2])->immediate,
                                   (int)ir_at(program, operation->operands[3])->immediate});
        }
        routine->may_jump |= jumps(&step);
        numbers[value] = routine->steps.count;
        OC_PUSH(scope, routine->steps, step);
    }
}

static void number_variables(const ir_program *program, oc_routine *routine) {
    int *values = OC_NEW(program->scope, int, program->variables.count);
    routine->value_count = routine->first_variable = routine->steps.count;
    for (int i = 0; i < routine->steps.count; i++) {
        ir_operation *operation = &routine->steps.items[i].operation;
        if (operation->opcode != IR_LOAD && operation->opcode != IR_STORE)
            continue;
        if (!values[operation->immediate])
            values[operation->immediate] = routine->value_count++;
        operation->immediate = values[operation->immediate];
    }
}

oc_routine *oc_compile_routine(oc_scope *scope, const oc_kernel_call *call, const char *entry,
                               int count) {
    oc_scope *scratch = oc_subscope(scope);
    oc_kernel_call counted = *call;
    counted.launch.variant = (kernel_variant){1, 1, 1, 1, 1, 1, {0}, count};
    const kernel_function *function =
        oc_parse_kernel(scratch, oc_tokenise(scratch, call->kernel), entry);
    ir_program program;
    ir_start(&program, scratch);
    program.binding_count = oc_call_binding_count(call);
    oc_specialise(&program, function, &counted, true);
    ir_finish(&program);

    oc_routine *routine = OC_NEW(scope, oc_routine, 1);
    routine->turns = (int)program.loop_iterations;
    copy_steps(scope, &program, routine);
    if (routine->steps.count > OC_MAX_ROUTINE_OPERATIONS)
        oc_reject_at(scope, program.users_statement,
                     "the kernel unrolls to %d operations, and the limit is %d; use for rather "
                     "than unrolled_for",
                     routine->steps.count, OC_MAX_ROUTINE_OPERATIONS);
    link_blocks(scratch, routine);
    number_variables(&program, routine);
    oc_scope_release(scratch);
    return routine;
}

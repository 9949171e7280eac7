#include "compiler/builtins.h"

#include "base/numbers.h"

#include <string.h>

enum {
    MAX_SHARED_VECTORS = 1 << 16,
    MAX_TARGETS = 32
};

static const builtin builtins[] = {
    {"min", "nnn", IR_MINIMUM, 0},
    {"max", "nnn", IR_MAXIMUM, 0},
    {"fabsf", "ff", IR_ABSOLUTE, 0},
    {"floorf", "ff", IR_FLOOR, 0},
    {"ceilf", "ff", IR_CEILING, 0},
    {"rintf", "ff", IR_ROUND_EVEN, 0},
    {"sqrtf", "ff", IR_SQUARE_ROOT, 0},
    {"expf", "ff", IR_EXP, 0},
    {"logf", "ff", IR_LOG, 0},
    {"sinf", "ff", IR_SINE, 0},
    {"cosf", "ff", IR_COSINE, 0},
    {"tanhf", "ff", IR_TANH, 0},
    {"to_bits", "uf", IR_BITCAST, 0},
    {"from_bits", "fu", IR_BITCAST, 0},
    {"to_bits4", "UF", IR_BITCAST, 0},
    {"from_bits4", "FU", IR_BITCAST, 0},
    {"pack_halves", "uff", IR_PACK_HALVES, 0},
    {"unpack_low_half", "fu", IR_UNPACK_HALF, 0},
    {"unpack_high_half", "fu", IR_UNPACK_HALF, 1},
    {"known_below", "iii", IR_COPY, 0},
    {"read_buffer", "Umii", IR_READ_BUFFER, 0},
    {"write_buffer", "vmiiU", IR_WRITE_BUFFER, 0},
    {"read_texture", "Umiii", IR_READ_TEXTURE, 0},
    {"write_texture", "viiU", IR_WRITE_TEXTURE, 0},
    {"write_target", "viU", IR_WRITE_TARGET, 0},
    {"read_shared", "Ui", IR_READ_SHARED, 0},
    {"write_shared", "viU", IR_WRITE_SHARED, 0},
    {"read_counter", "ui", IR_READ_COUNTER, 0},
    {"write_counter", "viu", IR_WRITE_COUNTER, 0},
    {"add_to_counter", "viu", IR_ADD_TO_COUNTER, 0},
    {"load_left_matrix", "viii", IR_LOAD_LEFT_MATRIX, IR_MATRIX_LEFT},
    {"load_right_matrix", "viii", IR_LOAD_RIGHT_MATRIX, IR_MATRIX_RIGHT},
    {"multiply_matrices", "viii", IR_MULTIPLY_MATRICES, IR_MATRIX_SUM},
    {"store_matrix", "viii", IR_STORE_MATRIX, IR_MATRIX_SUM},
    {"shuffle_bits4", "UUi", IR_SHUFFLE, 0},
    {"dot_bytes", "iuu", IR_DOT_BYTES, 0},
    {"barrier", "v", IR_BARRIER, 0},
    // These two exist only around a user's kernel, and the host has neither.
    {"read_input", "FiiII", IR_READ_INPUT, 0},
    {"params_from", "pi", IR_NOTHING, 0}, // the call's parameters, from that byte on
};

const builtin *oc_find_builtin(const char *name) {
    for (int i = 0; i < OC_COUNT(builtins); i++)
        if (!strcmp(builtins[i].name, name))
            return &builtins[i];
    return NULL;
}

bool oc_is_for_users(const builtin *function) {
    return (function->opcode >= IR_MINIMUM && function->opcode < IR_TANH) ||
           function->opcode == IR_BITCAST;
}

const kernel_type *oc_signature_type(char letter) {
    static const char letters[IR_TYPE_COUNT + 1] = "vbiufIUF";
    if (letter == 'n')
        return NULL;
    if (letter == 'p')
        return &oc_value_types[IR_VOID];
    return letter == 'm' ? &oc_memory_type : &oc_value_types[strchr(letters, letter) - letters];
}

static int constant_below(ir_program *program, const token *at, ir_value value, int limit) {
    if (!ir_is_constant(program, value) || ir_at(program, value)->immediate >= (uint32_t)limit)
        oc_reject_at(program->scope, at, "%s needs a constant from 0 to %d here", at->text,
                     limit - 1);
    return (int)ir_at(program, value)->immediate;
}

static ir_value narrow_range(ir_program *program, ir_value value, ir_value bound) {
    ir_range range = ir_range_of(program, value);
    int64_t highest = ir_range_of(program, bound).highest - 1;
    bool never_runs = range.lowest > highest || range.highest < 0 || highest < 0;
    if ((range.lowest >= 0 && range.highest <= highest) || never_runs)
        return value;
    return ir_bounded(program, (ir_operation){IR_COPY, IR_INT, (uint32_t)highest, {value}},
                      (ir_range){oc_max(range.lowest, 0), oc_min(range.highest, highest)});
}

static ir_value access_buffer(ir_program *program, const token *at, ir_operation operation,
                              const ir_value *arguments) {
    int slot = constant_below(program, at, arguments[0], program->binding_count);
    int words = constant_below(program, at, arguments[1], 5);
    int *known_words = &program->buffer_words[slot];
    if (words % 3 == 0 || (*known_words && *known_words != words))
        oc_reject_at(program->scope, at, "a buffer's items are 1, 2 or 4 words, and all alike");
    if ((slot == 0) != (operation.opcode == IR_WRITE_BUFFER))
        oc_reject_at(program->scope, at, "a kernel writes its output and reads the rest");
    *known_words = words;
    return ir_append(program, (ir_operation){operation.opcode,
                                             operation.type,
                                             slot,
                                             {arguments[2], slot == 0 ? arguments[3] : 0}});
}

static void size_shared_memory(ir_program *program, const token *at, int *items, int64_t highest) {
    if (highest >= MAX_SHARED_VECTORS)
        oc_reject_at(program->scope, at,
                     "this index has no bound to size shared memory by; give it one with "
                     "known_below");
    *items = (int)oc_max(*items, highest + 1);
}

static void check_all_threads_arrive(const ir_program *program, const token *at) {
    for (ir_value block = program->block; block; block = program->instructions.items[block].block)
        if (ir_at(program, block)->opcode != IR_LOOP)
            oc_reject_at(
                program->scope, at,
                "a barrier under a run-time condition, or after a return, hangs some GPUs");
}

// The first argument is a slot for the role that the operation's immediate names.
static ir_value use_matrices(ir_program *program, const token *at, ir_operation operation,
                             const ir_value *arguments) {
    if (!program->matrix.threads)
        oc_reject_at(program->scope, at, "%s needs a variant with a matrix unit", at->text);
    operation.immediate = constant_below(program, at, arguments[0], IR_MAX_MATRICES)
                          << 8 * operation.immediate;
    for (int i = 0; i < 2; i++) {
        if (operation.opcode == IR_MULTIPLY_MATRICES)
            operation.immediate |= constant_below(program, at, arguments[1 + i], IR_MAX_MATRICES)
                                   << 8 * i;
        else
            operation.operands[i] = arguments[1 + i];
    }
    if (operation.opcode == IR_STORE_MATRIX)
        size_shared_memory(
            program, at, &program->shared_vectors,
            ir_range_of(program, arguments[1]).highest + program->matrix.columns / 4 - 1 +
                (program->matrix.rows - 1) * ir_range_of(program, arguments[2]).highest);
    return ir_append(program, operation);
}

static ir_value read_input(ir_program *program, const token *at, const ir_value *arguments) {
    const token *site = program->users_statement;
    if (!ir_is_constant(program, arguments[0]) || !ir_is_constant(program, arguments[1]))
        oc_reject_at(program->scope, site,
                     "which input is read, and how, cannot depend on the run");
    int slot = constant_below(program, at, arguments[0], program->binding_count - 1);
    int form = constant_below(program, at, arguments[1], 256);
    ir_value line = ir_constant(program, IR_INT, site->line);
    return ir_append(program, (ir_operation){IR_READ_INPUT,
                                             IR_FLOAT4,
                                             slot | form << 8,
                                             {arguments[2], arguments[3], line,
                                              ir_constant(program, IR_INT, site->column)}});
}

ir_value oc_emit_builtin(ir_program *program, const token *at, const builtin *function,
                         const ir_value *arguments) {
    if (function->opcode == IR_MINIMUM || function->opcode == IR_MAXIMUM)
        return ir_binary(program, function->opcode, arguments[0], arguments[1]);
    ir_operation operation = {function->opcode,
                              oc_signature_type(function->signature[0])->value,
                              function->immediate,
                              {0}};
    int first_operand = 0;
    switch (function->opcode) {
    case IR_BITCAST:
        return ir_bitcast(program, operation.type, arguments[0]);
    case IR_COPY:
        return narrow_range(program, arguments[0], arguments[1]);
    case IR_READ_BUFFER:
    case IR_WRITE_BUFFER:
        return access_buffer(program, at, operation, arguments);
    case IR_READ_INPUT:
        return read_input(program, at, arguments);
    case IR_READ_TEXTURE:
        operation.immediate =
            constant_below(program, at, arguments[first_operand++], program->binding_count);
        break;
    case IR_WRITE_TARGET:
        operation.immediate = constant_below(program, at, arguments[first_operand++], MAX_TARGETS);
        program->target_count = (int)oc_max(program->target_count, operation.immediate + 1);
        break;
    case IR_WRITE_SHARED:
        size_shared_memory(program, at, &program->shared_vectors,
                           ir_range_of(program, arguments[0]).highest);
        break;
    case IR_READ_COUNTER:
    case IR_WRITE_COUNTER:
    case IR_ADD_TO_COUNTER:
        size_shared_memory(program, at, &program->counters,
                           ir_range_of(program, arguments[0]).highest);
        break;
    case IR_LOAD_LEFT_MATRIX:
    case IR_LOAD_RIGHT_MATRIX:
    case IR_MULTIPLY_MATRICES:
    case IR_STORE_MATRIX:
        return use_matrices(program, at, operation, arguments);
    case IR_SHUFFLE:
    case IR_BARRIER:
        check_all_threads_arrive(program, at);
        break;
    default:
        break;
    }
    for (int i = first_operand; function->signature[1 + i]; i++)
        operation.operands[i - first_operand] = arguments[i];
    return ir_append(program, operation);
}

#include "compiler/emit_text.h"

#include <fp16.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct printer {
    const ir_program *program;
    const text_dialect *dialect;
    oc_text *text;
} printer;

#define PRINT(state, ...) oc_append((state)->program->scope, (state)->text, __VA_ARGS__)

static const char *const common_patterns[IR_OPCODE_COUNT] = {
    [IR_HIDDEN_ZERO] = "$C(first_block >> 31)",
    [IR_ADD] = "$0 + $1",
    [IR_SUBTRACT] = "$0 - $1",
    [IR_MULTIPLY] = "$0 * $1",
    [IR_DIVIDE] = "$0 / $1",
    [IR_REMAINDER] = "$0 % $1",
    [IR_AND] = "$0 & $1",
    [IR_OR] = "$0 | $1",
    [IR_XOR] = "$0 ^ $1",
    [IR_SHIFT_LEFT] = "$0 << $1",
    [IR_SHIFT_RIGHT] = "$0 >> $1",
    [IR_MINIMUM] = "min($0, $1)",
    [IR_MAXIMUM] = "max($0, $1)",
    [IR_LESS] = "$0 < $1",
    [IR_LESS_EQUAL] = "$0 <= $1",
    [IR_EQUAL] = "$0 == $1",
    [IR_NOT_EQUAL] = "$0 != $1",
    [IR_NEGATE] = "-$0",
    [IR_FLOOR] = "floor($0)",
    [IR_CEILING] = "ceil($0)",
    [IR_SQUARE_ROOT] = "sqrt($0)",
    [IR_EXP] = "exp($0)",
    [IR_LOG] = "log($0)",
    [IR_SINE] = "sin($0)",
    [IR_COSINE] = "cos($0)",
    [IR_TANH] = "tanh($0)",
    [IR_SELECT] = "$0 ? $1 : $2",
    [IR_COPY] = "$0",
    [IR_CONVERT] = "$C($0)",
    [IR_MAKE_VECTOR] = "$C($0, $1, $2, $3)",
    [IR_LANE] = "$0.$L",
    [IR_READ_SHARED] = "exchange[$0]",
    [IR_READ_COUNTER] = "counters[$0]",
    [IR_LOAD] = "r$I",
    [IR_WRITE_BUFFER] = "binding$I[$0] = $1$S;",
    [IR_WRITE_SHARED] = "exchange[$0] = $1;",
    [IR_WRITE_COUNTER] = "counters[$0] = $1;",
    [IR_STORE] = "r$I = $0;",
    [IR_IF] = "if ($0) {",
    [IR_ELSE] = "} else {",
    [IR_END_IF] = "}",
    [IR_LOOP] = "for (int $V = $0; $V < $1; $V += $2) {",
    [IR_BREAK] = "break;",
    [IR_END_LOOP] = "}",
};

static void print_float(const printer *state, uint32_t bits) {
    float value = fp32_from_bits(bits);
    if (!isnormal(value) && bits != 0) {
        PRINT(state, "%s(0x%08xu)", state->dialect->float_from_bits, bits);
        return;
    }
    // What stands between the first digit and the next follows the locale, so it is replaced.
    char digits[32];
    snprintf(digits, sizeof digits, "%.8e", (double)fabsf(value));
    const char *exponent = strrchr(digits, 'e');
    const char *fraction = exponent - 8;
    int places = 8;
    while (places > 1 && fraction[places - 1] == '0')
        places--;
    PRINT(state, value < 0 ? "(-%c.%.*s%s%s)" : "%c.%.*s%s%s", digits[0], places, fraction,
          strcmp(exponent, "e+00") != 0 ? exponent : "", state->dialect->float_suffix);
}

static void print_constant(const printer *state, ir_type type, uint32_t bits) {
    if (type == IR_BOOL)
        PRINT(state, "%s", bits ? "true" : "false");
    else if (type == IR_UINT)
        PRINT(state, "%uu", bits);
    else if (type == IR_FLOAT)
        print_float(state, bits);
    else if ((int32_t)bits == INT32_MIN)
        PRINT(state, "(-2147483647 - 1)");
    else
        PRINT(state, (int32_t)bits < 0 ? "(%d)" : "%d", (int32_t)bits);
}

static bool is_splat(const ir_operation *operation) {
    const ir_value *lanes = operation->operands;
    return operation->opcode == IR_MAKE_VECTOR && lanes[0] == lanes[1] && lanes[0] == lanes[2] &&
           lanes[0] == lanes[3];
}

// A product is written where the next line adds it, since compilers fuse only within a statement.
static bool is_inlined(const ir_program *program, ir_value value) {
    const ir_operation *operation = ir_at(program, value);
    if (operation->opcode == IR_CONSTANT || operation->opcode == IR_LANE || is_splat(operation))
        return true;
    if (operation->opcode != IR_MULTIPLY || program->instructions.items[value].uses != 1)
        return false;
    const ir_operation *next = ir_at(program, value + 1);
    return next->opcode == IR_ADD && (next->operands[0] == value || next->operands[1] == value);
}

static void print_operation(const printer *state, ir_value value);

static void print_operand(const printer *state, ir_value value, bool takes_suffix) {
    if (!is_inlined(state->program, value)) {
        PRINT(state, "v%d", value);
        return;
    }
    PRINT(state, "%s", takes_suffix ? "(" : "");
    print_operation(state, value);
    PRINT(state, "%s", takes_suffix ? ")" : "");
}

static void print_cast(const printer *state, ir_type type) {
    const text_dialect *dialect = state->dialect;
    PRINT(state, "%s%s%s", dialect->cast_open, dialect->types[type], dialect->cast_close);
}

static void print_pattern(const printer *state, const char *pattern, ir_value value) {
    static const char *const swizzles[] = {"", ".x", ".xy", "", ""};
    const ir_operation *operation = ir_at(state->program, value);
    for (const char *mark; (mark = strchr(pattern, '$')); pattern = mark + 2) {
        PRINT(state, "%.*s", (int)(mark - pattern), pattern);
        if (mark[1] == 'V')
            PRINT(state, "v%d", value);
        else if (mark[1] == 'C')
            print_cast(state, operation->type);
        else if (mark[1] == 'I')
            PRINT(state, "%u", operation->immediate);
        else if (mark[1] == 'L')
            PRINT(state, "%c", "xyzw"[operation->immediate]);
        else if (mark[1] == 'S')
            PRINT(state, "%s", swizzles[state->program->buffer_words[operation->immediate]]);
        else
            print_operand(state, operation->operands[mark[1] - '0'], mark[2] == '$');
    }
    PRINT(state, "%s", pattern);
}

static const char *bitcast_function(const text_dialect *dialect, ir_type type) {
    if (ir_is_vector(type))
        return type == IR_FLOAT4 ? dialect->float4_from_bits : dialect->bits4_from_float4;
    return type == IR_FLOAT ? dialect->float_from_bits : dialect->bits_from_float;
}

static const char *choose_pattern(const printer *state, const ir_operation *operation) {
    static const char *const reads[] = {
        [1] = "$C(binding$I[$0], 0u, 0u, 0u)", [2] = "widen(binding$I[$0])", [4] = "binding$I[$0]"};
    ir_opcode opcode = operation->opcode;
    if (opcode == IR_READ_BUFFER)
        return reads[state->program->buffer_words[operation->immediate]];
    if (opcode == IR_BITCAST)
        return oc_format(state->program->scope, "%s($0)",
                         bitcast_function(state->dialect, operation->type));
    if (operation->type == IR_BOOL && (opcode == IR_AND || opcode == IR_OR))
        return opcode == IR_AND ? "$0 && $1" : "$0 || $1";
    if (is_splat(operation))
        return "$C($0)";
    if (state->dialect->has_fmin && ir_lane_type(operation->type) == IR_FLOAT &&
        (opcode == IR_MINIMUM || opcode == IR_MAXIMUM))
        return opcode == IR_MINIMUM ? "fmin($0, $1)" : "fmax($0, $1)";
    const char *own = state->dialect->patterns[opcode];
    if (!own && !common_patterns[opcode])
        oc_throw(state->program->scope, OC_UNSUPPORTED,
                 "the kernel uses a kind of memory that this shader language lacks");
    return own ? own : common_patterns[opcode];
}

static void print_operation(const printer *state, ir_value value) {
    const ir_operation *operation = ir_at(state->program, value);
    if (operation->opcode == IR_CONSTANT)
        print_constant(state, operation->type, operation->immediate);
    else
        print_pattern(state, choose_pattern(state, operation), value);
}

static void print_variables(const printer *state) {
    for (int i = 0; i < state->program->variables.count; i++) {
        const ir_variable *variable = &state->program->variables.items[i];
        if (!variable->is_used)
            continue;
        PRINT(state, "  %s r%d = ", state->dialect->types[variable->type], i);
        print_cast(state, variable->type);
        PRINT(state, "(");
        print_constant(state, ir_lane_type(variable->type), 0);
        PRINT(state, ");\n");
    }
}

static bool is_empty_else(const ir_program *program, ir_value value) {
    if (ir_at(program, value)->opcode != IR_ELSE)
        return false;
    do
        value++;
    while (ir_at(program, value)->opcode <= IR_CONSTANT);
    return ir_at(program, value)->opcode == IR_END_IF;
}

void oc_print_body(const ir_program *program, const text_dialect *dialect, oc_text *text) {
    const printer state = {program, dialect, text};
    print_variables(&state);
    for (int value = 1, depth = 1; value < program->instructions.count; value++) {
        const ir_operation *operation = ir_at(program, value);
        ir_opcode opcode = operation->opcode;
        if (opcode == IR_NOTHING || is_inlined(program, value) || is_empty_else(program, value))
            continue;
        depth -= opcode == IR_ELSE || opcode == IR_END_IF || opcode == IR_END_LOOP;
        PRINT(&state, "%*s", 2 * depth, "");
        bool makes_value = opcode < IR_WRITE_BUFFER;
        if (makes_value)
            PRINT(&state, "%s v%d = ", dialect->types[operation->type], value);
        print_operation(&state, value);
        PRINT(&state, "%s\n", makes_value ? ";" : "");
        depth += opcode == IR_IF || opcode == IR_ELSE || opcode == IR_LOOP;
    }
}

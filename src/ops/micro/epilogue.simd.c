// Interprets the stages that follow an epilogue's head, one stage at a time over a short run.
#include "ops/micro/epilogue.h"

#include "kernel/operations.kernel.h"

enum {
    RUN_WIDES = 64,
    RUN_QUADS = RUN_WIDES * WIDE_QUADS
};

typedef struct argument {
    const char *address;
    ptrdiff_t step; // 0 repeats one register
} argument;

typedef struct run_place {
    const oc_part *part;
    int group;
    int pixel;
    int count;
} run_place;

INLINED wide quantise_wide(wide level, wide zero_point, float lowest) {
    wide_ints rounded = round_to_ints(lower(higher(level, splat_wide(-4e6f)), splat_wide(4e6f)));
    wide shifted = higher(ints_to_floats(rounded) + zero_point, splat_wide(lowest));
    // Cut off as the kernel does, since the check of a plan seeds zero points with fractions.
    return (wide) __builtin_convertvector(lower(shifted, splat_wide(lowest + 255)), wide_ints);
}

// Saturates, and gives 0 for NaN.
INLINED wide truncate_wide(wide value) {
    wide inside = lower(higher(value, splat_wide(-0x1p31f)), splat_wide(0x1.fffffep30f));
    wide_ints whole = __builtin_convertvector(inside, wide_ints) | ((value >= 0x1p31f) & INT32_MAX);
    return (wide)(whole & (magnitude_of(value) >= 0));
}

static wide apply_to_lanes(int operation, wide a, wide b) {
    wide_bits result = {0};
    for (int lane = 0; lane < WIDE_LANES; lane++)
        result[lane] = apply(operation, ((wide_bits)a)[lane], ((wide_bits)b)[lane]);
    return (wide)result;
}

#define EACH_WIDE(result)                                                                          \
    for (int i = 0; i < wides; i++) {                                                              \
        wide a = load_wide(first.address + i * first.step);                                        \
        __attribute__((unused)) wide b = load_wide(second.address + i * second.step);              \
        store_wide(target + i * WIDE_BYTES, result);                                               \
    }                                                                                              \
    return

static void apply_to_run(int operation, argument first, argument second, char *target, int wides) {
    // clang-format off
    switch (operation) {
    case OP_ADD: EACH_WIDE(a + b);
    case OP_SUBTRACT: EACH_WIDE(a - b);
    case OP_MULTIPLY: EACH_WIDE(a * b);
    case OP_DIVIDE_EXACTLY:
    case OP_DIVIDE: EACH_WIDE(a / b);
    case OP_MINIMUM: EACH_WIDE(lower(b, a));
    case OP_MAXIMUM: EACH_WIDE(higher(b, a));
    case OP_MINIMUM_OR_NAN: EACH_WIDE(select_wide(b == b, lower(b, a), b));
    case OP_MAXIMUM_OR_NAN: EACH_WIDE(select_wide(b == b, higher(b, a), b));
    case OP_LEAKY_RELU: EACH_WIDE(wide_leaky_relu(a, b));
    case OP_SIGMOID: EACH_WIDE(wide_sigmoid(a));
    case OP_HARD_SWISH: EACH_WIDE(wide_hard_swish(a));
    case OP_SWISH: EACH_WIDE(a * wide_sigmoid(a * b));
    case OP_TANH: EACH_WIDE(wide_tanh(a));
    case OP_GELU: EACH_WIDE(wide_gelu(a));
    case OP_TANH_GELU: EACH_WIDE(a * wide_sigmoid(a * (1.5957691f + 0.071354816f * a * a)));
    case OP_EXP: EACH_WIDE(wide_exponential(a));
    case OP_ERF: EACH_WIDE(wide_erf(a));
    case OP_ABSOLUTE: EACH_WIDE(magnitude_of(a));
    case OP_NEGATE: EACH_WIDE(-a);
    case OP_RECIPROCAL: EACH_WIDE(1 / a);
    case OP_QUANTISE_UINT8: EACH_WIDE(quantise_wide(a, b, 0));
    case OP_QUANTISE_INT8: EACH_WIDE(quantise_wide(a, b, -128));
    case OP_DEQUANTISE: EACH_WIDE(ints_to_floats((wide_ints)a) - b);
    case OP_INT_TO_FLOAT: EACH_WIDE(ints_to_floats((wide_ints)a));
    case OP_TO_INT: EACH_WIDE(truncate_wide(a));
    case OP_INT_ADD: EACH_WIDE((wide)((wide_bits)a + (wide_bits)b));
    case OP_INT_SUBTRACT: EACH_WIDE((wide)((wide_bits)a - (wide_bits)b));
    case OP_INT_MULTIPLY: EACH_WIDE((wide)((wide_bits)a * (wide_bits)b));
    case OP_IS_NAN: EACH_WIDE((wide)-(a != a));
    case OP_LESS: EACH_WIDE((wide)-(a < b));
    case OP_OR: EACH_WIDE((wide)((wide_bits)a | (wide_bits)b));
    case OP_KEEP_IF: EACH_WIDE((wide)((wide_ints)a & ((wide_ints)b != 0)));
    case OP_KEEP_UNLESS: EACH_WIDE((wide)((wide_ints)a & ((wide_ints)b == 0)));
    default: EACH_WIDE(apply_to_lanes(operation, a, b));
    }
    // clang-format on
}

// In place where that reads nothing past the run's end.
static const char *as_wides(decoder from, const char *values, int count, wide *buffer) {
    if (from.element_bytes == 4 && count % WIDE_QUADS == 0)
        return values;
    buffer[(count - 1) / WIDE_QUADS] = splat_wide(0);
    decode_quads(from, values, (char *)buffer, count);
    return (const char *)buffer;
}

static argument read_operand(const tensor *operand, bool is_along_groups, run_place at,
                             wide *buffer) {
    tensor_layout layout = operand->layout;
    oc_planes planes = oc_planes_of(operand, layout.outer > 1 ? at.part->outer % layout.outer : 0);
    const char *start = planes.address + (layout.channels > 1 ? at.group : 0) * planes.group_bytes +
                        (layout.inner > 1 ? at.pixel : 0) * oc_vector_bytes(operand);
    if ((is_along_groups ? layout.channels : layout.inner) == 1) {
        wide repeated = repeat_quad(decode_quad(decoder_of(operand), start));
        buffer[0] = layout.channels > 1 ? repeated : spread_lane(repeated, 0);
        return (argument){(const char *)buffer, 0};
    }
    const char *values = as_wides(decoder_of(operand), start, at.count, buffer);
    if (layout.channels > 1)
        return (argument){values, WIDE_BYTES};
    for (int i = 0; i * WIDE_QUADS < at.count; i++)
        buffer[i] = spread_lane(load_wide(values + i * WIDE_BYTES), 0);
    return (argument){(const char *)buffer, WIDE_BYTES};
}

static void store_run(const char *values, char *target, int count, bool as_bytes, int4 lanes) {
    wide_ints mask = (wide_ints)repeat_quad((float4)lanes);
    int whole = count / WIDE_QUADS * WIDE_QUADS;
    for (ptrdiff_t i = 0; i < whole; i += WIDE_QUADS) {
        wide_ints bits = (wide_ints)load_wide(values + i * QUAD_BYTES) & mask;
        if (as_bytes)
            store_bytes(target + i * 4, bits);
        else
            store_wide(target + i * QUAD_BYTES, (wide)bits);
    }
    for (ptrdiff_t i = whole; i < count; i++) {
        int4 bits = (int4)load_quad(values + i * QUAD_BYTES) & lanes;
        if (!as_bytes)
            store_quad(target + i * QUAD_BYTES, (float4)bits);
        for (int lane = 0; as_bytes && lane < 4; lane++)
            target[i * 4 + lane] = (char)bits[lane];
    }
}

// x * sigmoid(x), which is then one pass over the run.
static bool spells_swish(const kernel_launch *launch, int index) {
    const epilogue_stage *stages = &launch->stages[index];
    return index + 1 < launch->stage_count && stages[0].operation == OP_SIGMOID &&
           stages[0].keep == KEEP_VALUE && !stages[0].reversed &&
           stages[1].operation == OP_MULTIPLY && stages[1].operand == OPERAND_KEPT &&
           stages[1].keep == KEEP_SAME;
}

static void interpret(const epilogue *ending, int first_stage, run_place at, decoder from,
                      const char *values) {
    const kernel_launch *launch = ending->launch;
    const tensor *output = &launch->output;
    bool is_along_groups = output->layout.inner == 1;
    bool is_ragged = at.group + (is_along_groups ? at.count - 1 : 0) == ending->ragged_group;
    char *target = at.part->output.address + at.group * at.part->output.group_bytes +
                   at.pixel * oc_vector_bytes(output);
    bool is_direct = output->format == FORMAT_WORD && at.count % WIDE_QUADS == 0 && !is_ragged;
    wide buffers[3][RUN_WIDES];
    const char *value = as_wides(from, values, at.count, buffers[0]);
    const char *kept = value;
    for (int i = first_stage; i < launch->stage_count; i++) {
        const epilogue_stage *stage = &launch->stages[i];
        if (stage->keep != KEEP_SAME) {
            const char *earlier = kept;
            kept = value;
            value = stage->keep == KEEP_EXCHANGE ? earlier : value;
        }
        argument own = {value, WIDE_BYTES};
        argument other = {kept, WIDE_BYTES};
        if (stage->operand >= 0) {
            other =
                read_operand(&launch->operands[stage->operand], is_along_groups, at, buffers[2]);
        } else if (stage->operand == OPERAND_CONSTANT) {
            buffers[2][0] = (wide)splat_ints((int)stage->constant);
            other = (argument){(const char *)buffers[2], 0};
        }
        int operation = stage->operation;
        if (spells_swish(launch, i)) {
            buffers[2][0] = splat_wide(1);
            other = (argument){(const char *)buffers[2], 0};
            operation = OP_SWISH;
            i++;
        }
        char *result = is_direct && i == launch->stage_count - 1
                           ? target
                           : (char *)buffers[kept == (const char *)buffers[0]];
        apply_to_run(operation, stage->reversed ? other : own, stage->reversed ? own : other,
                     result, (at.count + WIDE_QUADS - 1) / WIDE_QUADS);
        value = result;
    }
    if (value == target)
        return;
    int unmasked = !is_ragged ? at.count : is_along_groups ? at.count - 1 : 0;
    bool as_bytes = output->format != FORMAT_WORD;
    store_run(value, target, unmasked, as_bytes, (int4){-1, -1, -1, -1});
    store_run(value + unmasked * QUAD_BYTES, target + unmasked * oc_vector_bytes(output),
              at.count - unmasked, as_bytes, ending->ragged_lanes);
}

static void interpret_all(const epilogue *ending, int first_stage, run_place at, decoder from,
                          const char *values) {
    int *moving = ending->launch->output.layout.inner == 1 ? &at.group : &at.pixel;
    for (int left = at.count; left > 0; left -= RUN_QUADS) {
        at.count = (int)oc_min(left, RUN_QUADS);
        interpret(ending, first_stage, at, from, values);
        *moving += at.count;
        values += from.element_bytes * 4 * at.count;
    }
}

sink open_sink(const epilogue *ending, const oc_part *part, stretch where, bool overruns,
               char *buffer) {
    sink into = {.head = &ending->head,
                 .steps = overruns ? 0 : ending->head.steps,
                 .target = {buffer, (ptrdiff_t)sink_bytes(1, where.count)},
                 .group = where.group,
                 .ragged_group = -1};
    if (into.steps & HEAD_RESIDUAL) {
        into.residual = oc_planes_of(ending->residual, part->outer);
        into.residual.address += where.group * into.residual.group_bytes +
                                 where.pixel * oc_vector_bytes(ending->residual);
    }
    if (ending->is_all_head && !overruns) {
        into.target = part->output;
        into.target.address += where.group * part->output.group_bytes +
                               where.pixel * oc_vector_bytes(&ending->launch->output);
        into.ragged_group = ending->ragged_group;
        into.ragged_lanes = ending->ragged_lanes;
    }
    return into;
}

void close_sink(const epilogue *ending, const oc_part *part, stretch where, bool overruns,
                const char *buffer) {
    if (ending->is_all_head && !overruns)
        return;
    for (int g = 0; g < where.groups; g++, buffer += sink_bytes(1, where.count))
        if (ending->rest && !overruns)
            finish_run(ending->rest, part, where.group + g, where.pixel, where.count,
                       ending->rest_decoder, buffer);
        else
            interpret_all(ending, overruns ? 0 : ending->head_stages,
                          (run_place){part, where.group + g, where.pixel, where.count},
                          WORD_DECODER, buffer);
}

INLINED void pour_run(const sink *into, decoder from, const char *values, int first, int wides) {
    wide tile[1][MOST_TILE_WIDES];
    inline_for (int i = 0; i < wides; i++)
        tile[0][i] = decode_wide(from, values + from.element_bytes * 4 * (first + i * WIDE_QUADS));
    pour_tile(into, tile, 1, wides, first, WIDE_QUADS);
}

void finish_run(const epilogue *ending, const oc_part *part, int group, int pixel, int count,
                decoder from, const char *values) {
    if (!ending->is_all_head || count < WIDE_QUADS) {
        interpret_all(ending, 0, (run_place){part, group, pixel, count}, from, values);
        return;
    }
    sink into = open_sink(ending, part, (stretch){group, 1, pixel, count}, false, NULL);
    int done = 0;
    for (; done + 4 * WIDE_QUADS <= count; done += 4 * WIDE_QUADS)
        pour_run(&into, from, values, done, 4);
    for (; done < count; done += WIDE_QUADS)
        pour_run(&into, from, values, (int)oc_min(done, count - WIDE_QUADS), 1);
}

void finish_part(const epilogue *ending, const oc_part *part, decoder from, oc_planes values,
                 int first_group) {
    bool is_along_groups = ending->launch->output.layout.inner == 1;
    for (int g = 0; g < (is_along_groups ? 1 : part->size.groups); g++)
        finish_run(ending, part, part->group + g, part->column,
                   is_along_groups ? part->size.groups : part->size.columns, from,
                   values.address + (first_group + g) * values.group_bytes +
                       from.element_bytes * 4 * part->column);
}

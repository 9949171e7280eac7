// Elementwise steps run in the order and layout that their main input is stored in, so they move
// nothing and can be fused into its producer.
#include "base/numbers.h"
#include "ops/elementwise/copy.kernel.h"
#include "ops/elementwise/elementwise.h"

oc_step oc_copy_step(oc_storage *input) {
    static const copy_params params;
    return oc_new_step(&oc_kernel_copy, (void *)&params, sizeof params, &input, 1);
}

// Which parts of a layout (inner, channels, outer) a broadcast operand's axes fall in.
typedef struct coverage {
    bool is_present[3];
    bool is_repeated[3];
} coverage;

static coverage cover(oc_view operand, tensor_layout layout) {
    const int starts[] = {1, layout.inner, layout.inner * layout.channels, oc_count(operand.shape)};
    coverage found = {0};
    for (int axis = 0; axis < operand.shape.rank; axis++) {
        int low = oc_product(operand.shape, axis + 1, operand.shape.rank);
        int high = low * operand.shape.size[axis];
        for (int part = 0; part < 3; part++)
            if (low < high && starts[part] < starts[part + 1] && low < starts[part + 1] &&
                high > starts[part])
                (operand.stride[axis] ? found.is_present : found.is_repeated)[part] = true;
    }
    return found;
}

// Whether the operand can be read as a tensor of that layout, whose pixels and channels are each
// all present or all repeated. If so, gives the least of it that must be stored, and its own
// layout.
static bool fits_layout(oc_view operand, tensor_layout layout, oc_view *stored,
                        tensor_layout *own) {
    coverage parts = cover(operand, layout);
    if ((parts.is_present[0] && parts.is_repeated[0]) ||
        (parts.is_present[1] && parts.is_repeated[1]))
        return false;
    *own = (tensor_layout){1, parts.is_present[1] ? layout.channels : 1,
                           parts.is_present[0] ? layout.inner : 1};
    *stored = oc_without_repeats(operand);
    // Repeats after an outer axis that is present are stored, as for a mask that all heads share.
    for (int axis = 0; axis < operand.shape.rank; axis++) {
        int high = oc_product(operand.shape, axis, operand.shape.rank);
        if (high <= layout.channels * layout.inner || operand.stride[axis] ||
            operand.shape.size[axis] == 1 || oc_product(stored->shape, 0, axis) == 1)
            continue;
        if (high / operand.shape.size[axis] % (layout.channels * layout.inner) != 0)
            return false;
        stored->shape.size[axis] = operand.shape.size[axis];
    }
    own->outer = oc_count(stored->shape) / (own->channels * own->inner);
    return layout.outer % oc_max(own->outer, 1) == 0 &&
           own->outer * own->channels * own->inner == oc_count(stored->shape);
}

// May change `layout`, where that spares repeating the operand in memory: to `natural` if it can.
static oc_storage *arrange_operand(oc_builder *builder, oc_view operand, tensor_layout natural,
                                   tensor_layout *layout) {
    oc_view stored;
    tensor_layout own;
    bool fits = fits_layout(operand, *layout, &stored, &own);
    for (int turn = 0; !fits && turn <= operand.shape.rank; turn++) {
        tensor_layout other =
            turn ? oc_layout_at(operand.shape, turn % operand.shape.rank) : natural;
        fits = other.channels > 1 && fits_layout(operand, other, &stored, &own);
        if (fits)
            *layout = other;
    }
    return fits ? oc_arrange(builder, stored, own) : oc_arrange(builder, operand, *layout);
}

// Higher for a view that makes the better main input.
static int merit(oc_view view) {
    bool is_full = oc_count(oc_without_repeats(view).shape) == oc_count(view.shape);
    bool is_in_place = oc_is_whole(oc_permute(view, oc_stored_order(view)));
    return 8 * is_full + 4 * !view.storage->is_constant + 2 * is_in_place +
           (view.storage->producer != NULL);
}

static bool makes_whole(int operation) {
    return operation == OP_FLOOR || operation == OP_CEILING || operation == OP_ROUND ||
           operation == OP_TO_INT || operation == OP_TO_UINT || operation == OP_TO_WIDE;
}

// A GPU's own quotient of 6 and 3 may be just below 2.
static oc_storage *with_exact_quotient(oc_builder *builder, oc_storage *values) {
    const oc_step *producer = values->producer;
    if (!producer || producer->call.kernel != &oc_kernel_copy ||
        producer->call.launch.stage_count != 1 ||
        producer->call.launch.stages[0].operation != OP_DIVIDE)
        return values;
    oc_step exact = *producer;
    exact.call.launch.stages[0].operation = OP_DIVIDE_EXACTLY;
    return oc_emit(builder, &exact, values->type, values->layout);
}

// Without an operation it only converts the format.
static oc_view emit_stage(oc_builder *builder, oc_type type, const epilogue_stage *stage,
                          oc_view main, const oc_view *operand) {
    if (oc_count(main.shape) == 0)
        return oc_filled(builder, type, main.shape, 0);
    if (stage && makes_whole(stage->operation))
        main.storage = with_exact_quotient(builder, main.storage);
    oc_shape shape = main.shape;
    // What is repeated is computed once.
    main = operand ? main : oc_without_repeats(main);
    oc_order order = oc_stored_order(main);
    main = oc_permute(main, order);
    tensor_layout natural = oc_natural_layout(main);
    tensor_layout layout = oc_is_whole(main) ? main.storage->layout : natural;
    oc_storage *other =
        operand ? arrange_operand(builder, oc_permute(*operand, order), natural, &layout) : NULL;
    oc_step step = oc_copy_step(oc_arrange(builder, main, layout));
    if (stage)
        oc_step_add_stage(&step, *stage, other);
    oc_view result = oc_whole(oc_emit(builder, &step, type, layout), main.shape);
    return oc_broadcast(builder, oc_permute(result, oc_inverse_order(order, shape.rank)), shape);
}

oc_view oc_wrap(oc_builder *builder, oc_view view) {
    oc_type type = oc_type_of(view);
    epilogue_stage stage = {.operation = type == OC_INT16 ? OP_WRAP_TO_INT16 : OP_LOSE_NEGATIVE};
    if (type == OC_UINT16)
        stage = (epilogue_stage){.operation = OP_AND, .constant = UINT16_MAX};
    else if (type != OC_INT16 && type != OC_UINT64)
        return view;
    return emit_stage(builder, type, &stage, view, NULL);
}

oc_view oc_apply_as(oc_builder *builder, oc_type type, int operation, oc_view a, oc_view b) {
    oc_shape shape = oc_broadcast_shapes(builder, a.shape, b.shape);
    a = oc_broadcast(builder, a, shape);
    b = oc_broadcast(builder, b, shape);
    epilogue_stage stage = {.operation = type == oc_type_of(a)
                                             ? oc_checked_operation(operation, type)
                                             : oc_operation_for(operation, oc_type_of(a)),
                            .reversed = merit(b) > merit(a)};
    oc_view main = stage.reversed ? b : a;
    oc_view operand = stage.reversed ? a : b;
    oc_view distinct = oc_without_repeats(operand);
    bool is_number = oc_count(distinct.shape) == 1 && operand.storage->is_constant &&
                     !operand.storage->was_clamped;
    if (is_number)
        stage.constant = *oc_read_bits(builder, distinct);
    return oc_wrap(builder, emit_stage(builder, type, &stage, main, is_number ? NULL : &operand));
}

oc_view oc_apply(oc_builder *builder, int operation, oc_view a, oc_view b) {
    return oc_apply_as(builder, oc_type_of(a), operation, a, b);
}

oc_view oc_apply_number(oc_builder *builder, int operation, oc_view view, double number) {
    oc_type type = oc_type_of(view);
    epilogue_stage stage = {.operation = oc_checked_operation(operation, type),
                            .constant = oc_bits_of(type, number)};
    return oc_wrap(builder, emit_stage(builder, type, &stage, view, NULL));
}

oc_view oc_retype(oc_builder *builder, oc_view view, oc_type type) {
    return type == oc_type_of(view) ? view
                                    : oc_wrap(builder, emit_stage(builder, type, NULL, view, NULL));
}

enum {
    KEEPS_BITS = -1
};

static int conversion(oc_type from, oc_type to) {
    if (to == OC_BOOL)
        return oc_operation_for(OP_IS_NONZERO, from);
    if (oc_is_float(from) && !oc_is_float(to))
        return oc_is_wide(to) ? OP_TO_WIDE : to == OC_UINT32 ? OP_TO_UINT : OP_TO_INT;
    if (!oc_is_float(from) && oc_is_float(to))
        return oc_is_wide(from)    ? OP_WIDE_TO_FLOAT
               : from == OC_UINT32 ? OP_UINT_TO_FLOAT
                                   : OP_INT_TO_FLOAT;
    return from == OC_UINT32 && to == OC_INT64 ? OP_LOSE_NEGATIVE : KEEPS_BITS;
}

oc_view oc_cast(oc_builder *builder, oc_view view, oc_type type) {
    epilogue_stage stage = {.operation = conversion(oc_type_of(view), type)};
    if (type == oc_type_of(view) || stage.operation == KEEPS_BITS)
        return oc_retype(builder, view, type);
    return oc_wrap(builder, emit_stage(builder, type, &stage, view, NULL));
}

oc_view oc_compare(oc_builder *builder, int operation, oc_view a, oc_view b) {
    return oc_apply_as(builder, OC_BOOL, operation, a, b);
}

oc_view oc_not(oc_builder *builder, oc_view truths) {
    return oc_apply_number(builder, OP_XOR, truths, 1);
}

static bool is_zero(oc_builder *builder, oc_view view) {
    view = oc_without_repeats(view);
    return view.storage->is_constant && oc_count(view.shape) == 1 &&
           *oc_read_bits(builder, view) == 0;
}

oc_view oc_where(oc_builder *builder, oc_view condition, oc_view if_true, oc_view if_false) {
    oc_shape sides = oc_broadcast_shapes(builder, if_true.shape, if_false.shape);
    if (is_zero(builder, if_false))
        return oc_apply(builder, OP_KEEP_IF, oc_broadcast(builder, if_true, sides), condition);
    if (is_zero(builder, if_true))
        return oc_apply_as(builder, oc_type_of(if_true), OP_KEEP_UNLESS,
                           oc_broadcast(builder, if_false, sides), condition);
    oc_view otherwise = oc_apply(builder, OP_KEEP_UNLESS, if_false, condition);
    return oc_apply(builder, OP_OR, oc_apply(builder, OP_KEEP_IF, if_true, condition), otherwise);
}

oc_view oc_along_axis(oc_builder *builder, oc_view vector, oc_shape shape, int axis) {
    if (oc_count(vector.shape) != shape.size[axis])
        OC_INVALID_MODEL(builder, "a vector %s does not match axis %d of %s",
                         oc_shape_text(builder, vector.shape), axis, oc_shape_text(builder, shape));
    for (int other = 0; other < shape.rank; other++)
        shape.size[other] = other == axis ? shape.size[axis] : 1;
    return oc_reshape(builder, vector, shape);
}

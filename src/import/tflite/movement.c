// Operators that move elements, or make them from shapes.
#include "base/numbers.h"
#include "import/tflite/translate.h"

static const oc_value *list_of(oc_graph *graph, oc_flat_list list) {
    int64_t *values = OC_NEW(&graph->scope, int64_t, list.count);
    for (int i = 0; i < list.count; i++)
        values[i] = oc_flat_int_at(list, i);
    return oc_tflite_ints(graph, values, list.count);
}

static const oc_value *take(oc_graph *graph, const oc_value *value, const oc_value *indices,
                            int64_t axis) {
    value = OC_NODE(graph, "Gather", value, indices);
    OC_INTS(graph, "axis", axis);
    return value;
}

static bool is_list(const oc_tflite_tensor *given) {
    bool is_computed = given->value && !given->tensor.data;
    return given->tensor.rank == 1 || (given->tensor.rank == 0 && is_computed);
}

// The options hold the shape unless an input does. There, [0] stands for a scalar. An input that is
// not int32 counts only if they are empty.
const oc_value *oc_tflite_reshape(const oc_translation *op) {
    oc_flat_list sizes = oc_flat_items(op->options, 0, 4);
    bool has_input = oc_tflite_has(op, 1) && (is_list(op->inputs[1]) || !op->options.position) &&
                     (op->inputs[1]->tensor.type == OC_INT32 || sizes.count == 0);
    if (sizes.count == 1 && oc_flat_int_at(sizes, 0) == 0)
        sizes.count = 0;
    const oc_value *shape = has_input ? oc_tflite_stored(op, 1) : list_of(op->graph, sizes);
    const oc_value *result = OC_NODE(op->graph, "Reshape", oc_tflite_stored(op, 0), shape);
    OC_INTS(op->graph, "allowzero", 1);
    return result;
}

const oc_value *oc_tflite_squeeze(const oc_translation *op) {
    oc_graph *graph = op->graph;
    const oc_value *value = oc_tflite_stored(op, 0);
    oc_flat_list axes = oc_flat_items(op->options, 0, 4);
    if (axes.count == 0)
        return OC_NODE(graph, "Squeeze", value);
    return OC_NODE(graph, "Squeeze", value,
                   OC_NODE(graph, "tflite.DistinctAxes", value, list_of(graph, axes)));
}

const oc_value *oc_tflite_permute(const oc_translation *op) {
    const oc_tensor *order = &list_of(op->graph, oc_tflite_known(op, 1))->tensor;
    return oc_tflite_transpose(op->graph, oc_tflite_stored(op, 0), order->data,
                               (int)order->shape[0]);
}

const oc_value *oc_tflite_reverse(const oc_translation *op) {
    oc_graph *graph = op->graph;
    oc_flat_list axes = oc_tflite_known(op, 1);
    const oc_value *value = oc_tflite_stored(op, 0);
    const oc_value *last = OC_TFLITE_INTS(graph, -1);
    const oc_value *before_first = OC_TFLITE_INTS(graph, INT32_MIN);
    for (int i = 0; i < axes.count; i++)
        value = OC_NODE(graph, "Slice", value, last, before_first,
                        OC_TFLITE_INTS(graph, oc_flat_int_at(axes, i)), last);
    return value;
}

const oc_value *oc_tflite_strided_slice(const oc_translation *op) {
    static const char *const masks[] = {"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask",
                                        "shrink_axis_mask"};
    const oc_value *result = oc_tflite_same(op);
    for (int i = 0; i < 5; i++)
        OC_INTS(op->graph, masks[i], oc_tflite_int(op, i));
    OC_INTS(op->graph, "offset", oc_tflite_byte(op, 5));
    return result;
}

const oc_value *oc_tflite_concatenate(const oc_translation *op) {
    const oc_value *result = oc_tflite_same(op);
    OC_INTS(op->graph, "axis", oc_tflite_int(op, 0));
    return result;
}

const oc_value *oc_tflite_pack(const oc_translation *op) {
    oc_graph *graph = op->graph;
    int64_t axis = oc_tflite_int(op, 1);
    const oc_value *axes = OC_TFLITE_INTS(graph, axis);
    const oc_value **parts = OC_NEW(&graph->scope, const oc_value *, op->input_count);
    for (int i = 0; i < op->input_count; i++)
        parts[i] = OC_NODE(graph, "Unsqueeze", oc_tflite_operand(op, i), axes);
    const oc_value *result = oc_compose_node(graph, "Concat", parts, op->input_count);
    OC_INTS(graph, "axis", axis);
    return result;
}

const oc_value *oc_tflite_unpack(const oc_translation *op) {
    const oc_value *whole = oc_tflite_stored(op, 0);
    for (int i = 0; i < op->output_count; i++)
        oc_tflite_write(
            op, i, take(op->graph, whole, oc_tflite_index(op->graph, i), oc_tflite_int(op, 1)));
    return NULL;
}

static void split(const oc_translation *op, const oc_value *whole, const oc_value *sizes,
                  const oc_value *axis) {
    oc_tflite_write(op, 0, OC_NODE(op->graph, "tflite.Split", whole, sizes, axis));
    for (int i = 1; i < op->output_count; i++)
        oc_tflite_write(op, i, oc_compose_next_output(op->graph));
}

const oc_value *oc_tflite_split(const oc_translation *op) {
    const oc_value *axis = oc_tflite_stored(op, 0);
    split(op, oc_tflite_stored(op, 1), NULL, axis);
    return NULL;
}

const oc_value *oc_tflite_split_sized(const oc_translation *op) {
    const oc_value *whole = oc_tflite_stored(op, 0);
    const oc_value *sizes = oc_tflite_stored(op, 1);
    split(op, whole, sizes, oc_tflite_stored(op, 2));
    return NULL;
}

// TFLite has a pair for each axis, and ONNX all beginnings and then all ends.
static const oc_value *pads_of(const oc_translation *op, int index) {
    const oc_value *pads = OC_TFLITE_TRANSPOSE(op->graph, oc_tflite_stored(op, index), 1, 0);
    return OC_NODE(op->graph, "Reshape", pads, OC_TFLITE_INTS(op->graph, -1));
}

static const oc_value *zero_of(const oc_translation *op) {
    return op->keeps_quantised ? op->outputs[0]->zero_point : NULL;
}

const oc_value *oc_tflite_pad(const oc_translation *op) {
    const oc_value *value = oc_tflite_operand(op, 0);
    const oc_value *fill = oc_tflite_has(op, 2) ? oc_tflite_operand(op, 2) : zero_of(op);
    return OC_NODE(op->graph, "Pad", value, pads_of(op, 1), fill);
}

const oc_value *oc_tflite_mirror_pad(const oc_translation *op) {
    const oc_value *value = oc_tflite_stored(op, 0);
    bool repeats_edge = oc_tflite_byte(op, 0);
    value = OC_NODE(op->graph, repeats_edge ? "tflite.SymmetricPad" : "Pad", value, pads_of(op, 1));
    oc_compose_text(op->graph, "mode", "reflect");
    return value;
}

const oc_value *oc_tflite_space_to_batch(const oc_translation *op) {
    static const int64_t spatial[] = {1, 2};
    const oc_value *value = oc_tflite_stored(op, 0);
    const oc_value *axes =
        oc_tflite_ints(op->graph, spatial, oc_tflite_stated(op, 1)->shape[0] == 1 ? 1 : 2);
    value = OC_NODE(op->graph, "Pad", value, pads_of(op, 2), zero_of(op), axes);
    return OC_NODE(op->graph, "tflite.SpaceToBatch", value, oc_tflite_stored(op, 1));
}

const oc_value *oc_tflite_gather(const oc_translation *op) {
    int64_t batch_axes = oc_tflite_int(op, 1);
    const oc_value *value = oc_tflite_stored(op, 0);
    value = OC_NODE(op->graph, batch_axes ? "tflite.BatchGather" : "Gather", value,
                    oc_tflite_stored(op, 1));
    OC_INTS(op->graph, "axis", oc_tflite_int(op, 0));
    OC_INTS(op->graph, "batch_dims", batch_axes);
    return value;
}

// Only the rows that are looked up are dequantised, so that the table stays small.
const oc_value *oc_tflite_embed(const oc_translation *op) {
    oc_graph *graph = op->graph;
    const oc_value *indices = oc_tflite_stored(op, 0);
    oc_tflite_tensor table = oc_tflite_weights(op, 1, op->outputs[0]->tensor.type);
    const oc_value *rows = take(graph, table.value, indices, 0);
    if (!table.scale || op->outputs[0]->tensor.type == table.tensor.type)
        return rows;
    if (table.scale->tensor.rank && table.axis == 0) {
        table.scale = take(graph, table.scale, indices, 0);
        table.zero_point = table.zero_point ? take(graph, table.zero_point, indices, 0) : NULL;
    }
    return oc_tflite_dequantise(graph, rows, &table);
}

static const oc_value *zeros(oc_graph *graph, const oc_value *like, const oc_value *shape) {
    return OC_NODE(graph, "Expand", oc_tflite_number(graph, 0, like), shape);
}

const oc_value *oc_tflite_zeros_like(const oc_translation *op) {
    const oc_value *like = oc_tflite_operand(op, 0);
    return zeros(op->graph, like, OC_NODE(op->graph, "Shape", like));
}

const oc_value *oc_tflite_fill(const oc_translation *op) {
    const oc_value *shape = oc_tflite_stored(op, 0);
    return OC_NODE(op->graph, "Expand", oc_tflite_stored(op, 1), shape);
}

const oc_value *oc_tflite_rank(const oc_translation *op) {
    return OC_NODE(op->graph, "Size", oc_tflite_same(op));
}

const oc_value *oc_tflite_broadcast_shapes(const oc_translation *op) {
    const oc_value *first = oc_tflite_stored(op, 0);
    first = zeros(op->graph, first, first);
    return OC_NODE(op->graph, "Shape",
                   OC_NODE(op->graph, "Expand", first, oc_tflite_stored(op, 1)));
}

const oc_value *oc_tflite_scatter(const oc_translation *op) {
    const oc_value *indices = oc_tflite_stored(op, 0);
    const oc_value *updates = oc_tflite_operand(op, 1);
    const oc_value *result = zeros(op->graph, updates, oc_tflite_stored(op, 2));
    result = OC_NODE(op->graph, "ScatterND", result, indices, updates);
    oc_compose_text(op->graph, "reduction", "add");
    return result;
}

// In version 9 of ONNX's operator a negative index sets nothing, as in TFLite's.
const oc_value *oc_tflite_one_hot(const oc_translation *op) {
    oc_graph *graph = op->graph;
    const oc_value *indices = oc_tflite_stored(op, 0);
    const oc_value *depth = oc_tflite_stored(op, 1);
    const oc_value *one = OC_TFLITE_INTS(graph, 1);
    const oc_value *on = OC_NODE(graph, "Reshape", oc_tflite_stored(op, 2), one);
    const oc_value *off = OC_NODE(graph, "Reshape", oc_tflite_stored(op, 3), one);
    const oc_value *values = OC_NODE(graph, "Concat", off, on);
    OC_INTS(graph, "axis", 0);
    const oc_value *result = OC_NODE(graph, "OneHot", indices, depth, values);
    graph->nodes.items[graph->nodes.count - 1].version = 9;
    OC_INTS(graph, "axis", oc_tflite_int(op, 0));
    return result;
}

static int rank_of_update(const oc_translation *op) {
    int64_t rank = oc_max(oc_tflite_stated(op, 0)->rank, oc_tflite_stated(op, 1)->rank);
    const oc_tensor *starts = oc_tflite_stated(op, 2);
    if (rank == 0 && starts->rank != 1)
        OC_TFLITE_UNSUPPORTED(op, "the file must state the shape of one of its inputs");
    return (int)(rank ? rank : oc_clamp(starts->shape[0], 0, OC_MAX_RANK));
}

// The start may change from run to run, so each position looks up its own place in the update.
const oc_value *oc_tflite_update_slice(const oc_translation *op) {
    oc_graph *graph = op->graph;
    const oc_value *whole = oc_tflite_stored(op, 0);
    const oc_value *update = oc_tflite_stored(op, 1);
    const oc_value *starts = oc_tflite_cast(graph, oc_tflite_stored(op, 2), OC_INT64);
    const oc_value *zero = oc_tflite_index(graph, 0);
    const oc_value *one = oc_tflite_index(graph, 1);
    const oc_value *is_inside = oc_tflite_cast(graph, one, OC_BOOL);
    for (int axis = 0, rank = rank_of_update(op); axis < rank; axis++) {
        const oc_value *which = oc_tflite_index(graph, axis);
        const oc_value *length = take(graph, OC_NODE(graph, "Shape", whole), which, 0);
        const oc_value *covered = take(graph, OC_NODE(graph, "Shape", update), which, 0);
        const oc_value *room = OC_NODE(graph, "Sub", length, covered);
        const oc_value *start = OC_NODE(graph, "Clip", take(graph, starts, which, 0), zero, room);
        const oc_value *places =
            OC_NODE(graph, "Sub", OC_NODE(graph, "Range", zero, length, one), start);
        const oc_value *nearest =
            OC_NODE(graph, "Clip", places, zero, OC_NODE(graph, "Sub", covered, one));
        update = take(graph, update, nearest, axis);
        is_inside = OC_NODE(graph, "Unsqueeze", is_inside, OC_TFLITE_INTS(graph, -1));
        is_inside = OC_NODE(graph, "And", is_inside, OC_NODE(graph, "Equal", places, nearest));
    }
    return OC_NODE(graph, "Where", is_inside, update, whole);
}

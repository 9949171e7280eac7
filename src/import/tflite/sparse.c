// A sparse tensor is a tree with a level for each axis, in which a level is dense or lists the
// positions that it has. Blocks add further axes. The values are the leaves, in order.
#include "graph/compose.h"
#include "import/tflite/reader.h"

enum {
    SPARSITY_ORDER,
    SPARSITY_BLOCKED_AXES,
    SPARSITY_LEVELS,
};
enum {
    LEVEL_IS_SPARSE,
    LEVEL_SIZE,
    LEVEL_SEGMENTS = 3, // each of these two follows the field with its type
    LEVEL_INDICES = 5,
};

typedef struct level {
    int64_t size;
    int64_t stride; // in the dense tensor
} level;

typedef struct branches {
    int32_t *positions; // in the dense tensor
    int64_t count;
} branches;

static void require(oc_scope *scope, bool holds) {
    if (!holds)
        oc_throw(scope, OC_INVALID, "a sparse tensor's indices do not fit its shape or its values");
}

static oc_flat_list read_indices(oc_flat_table table, int field) {
    static const int widths[] = {4, 2, 1};
    int64_t type = oc_flat_int(table, field - 1, 1, 0);
    require(table.file->scope, type >= 1 && type <= 3);
    return oc_flat_items(oc_flat_child(table, field), 0, widths[type - 1]);
}

static int64_t index_at(oc_flat_list list, int64_t index) {
    return oc_flat_int_at(list, index) & ((INT64_C(1) << 8 * list.width) - 1);
}

// No level of a sound tensor has more branches than the file has bytes for them.
static branches grow(oc_flat_table table, level axis, branches parents) {
    oc_scope *scope = table.file->scope;
    bool is_sparse = oc_flat_int(table, LEVEL_IS_SPARSE, 1, 0);
    oc_flat_list segments = is_sparse ? read_indices(table, LEVEL_SEGMENTS) : (oc_flat_list){0};
    oc_flat_list indices = is_sparse ? read_indices(table, LEVEL_INDICES) : (oc_flat_list){0};
    branches grown = {.count = is_sparse ? indices.count : parents.count * axis.size};
    oc_flat_spend(table.file, grown.count);
    grown.positions = OC_NEW(scope, int32_t, grown.count);
    int64_t next = 0;
    for (int64_t parent = 0; parent < parents.count; parent++) {
        int64_t end = is_sparse ? index_at(segments, parent + 1) : next + axis.size;
        require(scope, end >= next && end <= grown.count);
        for (int64_t first = next; next < end; next++) {
            int64_t index = is_sparse ? index_at(indices, next) : next - first;
            require(scope, index < axis.size);
            grown.positions[next] = (int32_t)(parents.positions[parent] + index * axis.stride);
        }
    }
    grown.count = next;
    return grown;
}

const oc_value *oc_tflite_densify(oc_graph *graph, oc_tensor tensor, oc_flat_table sparsity) {
    oc_scope *scope = &graph->scope;
    oc_flat_list order = oc_flat_items(sparsity, SPARSITY_ORDER, 4);
    oc_flat_list blocked = oc_flat_items(sparsity, SPARSITY_BLOCKED_AXES, 4);
    oc_flat_list tables = oc_flat_items(sparsity, SPARSITY_LEVELS, 4);
    int64_t count = oc_tensor_count(&tensor);
    require(scope, count > 0 && count <= INT32_MAX && blocked.count <= tensor.rank &&
                       order.count == tensor.rank + blocked.count);
    level axes[2 * OC_MAX_RANK] = {0};
    for (int axis = 0; axis < tensor.rank; axis++)
        axes[axis] = (level){tensor.shape[axis], count /= tensor.shape[axis]};
    for (int i = tensor.rank; i < order.count; i++) {
        int64_t block = oc_flat_int_at(order, i) - tensor.rank;
        int64_t axis = oc_flat_int_at(blocked, block);
        int64_t size = oc_flat_int(oc_flat_table_at(tables, i), LEVEL_SIZE, 4, 0);
        require(scope, axis >= 0 && axis < tensor.rank && size > 0 && axes[axis].size % size == 0);
        axes[tensor.rank + block] = (level){size, axes[axis].stride};
        axes[axis] = (level){axes[axis].size / size, axes[axis].stride * size};
    }
    branches tree = {(int32_t[]){0}, 1};
    for (int i = 0; i < order.count; i++) {
        int64_t axis = oc_flat_int_at(order, i);
        require(scope, axis >= 0 && axis < order.count && axes[axis].size > 0);
        tree = grow(oc_flat_table_at(tables, i), axes[axis], tree);
        axes[axis].size = 0; // it may not stand twice
    }
    require(scope, order.count > 0 && tree.count * oc_type_size(tensor.type) == tensor.bytes);
    oc_tensor values = {.name = tensor.name,
                        .type = tensor.type,
                        .rank = 1,
                        .shape = {tree.count},
                        .data = tensor.data ? tensor.data : "",
                        .bytes = tensor.bytes};
    oc_tensor positions = values;
    positions.type = OC_INT32;
    positions.data = tree.positions;
    positions.bytes = tree.count * sizeof(int32_t);
    const oc_value *dense = OC_NODE(graph, "tflite.Densify", oc_graph_add_value(graph, values),
                                    oc_graph_add_value(graph, positions));
    oc_compose_ints(graph, "shape", tensor.shape, tensor.rank);
    return dense;
}

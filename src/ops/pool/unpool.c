// Operators that put the values of windows back in their places.
#include "base/numbers.h"
#include "ops/elementwise/elementwise.h"
#include "ops/guard.h"
#include "ops/movement/movement.h"
#include "ops/reduce/reduce.h"
#include "ops/sort/sort.h"
#include "ops/sort/sort.kernel.h"
#include "ops/window_position.kernel.h"

static void lower_max_unpool(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view input = oc_input(op, 0);
    oc_check_rank(op, input, 3, OC_MAX_RANK);
    oc_window window =
        oc_read_transposed_window(op, input.shape, oc_ints_of(op, "kernel_shape", -1));
    oc_shape shape = oc_window_output(builder, &window, input.shape.size[0], input.shape.size[1]);
    oc_ints stated = oc_ints_of(op, "output_shape", 2);
    if (stated.count && !oc_same_shape(oc_make_shape(builder, stated.count, stated.items), shape))
        OC_NOT_SUPPORTED(builder,
                         "its output_shape is not %s, and ONNX and ONNX Runtime disagree on which "
                         "of the two its indices count in",
                         oc_shape_text(builder, shape));
    oc_guard_range(builder, oc_input(op, 1), 0, oc_count(shape) - 1, "an index");
    oc_shape listed = OC_SHAPE(builder, oc_count(input.shape));
    oc_view zeros = oc_filled(builder, oc_type_of(input), OC_SHAPE(builder, oc_count(shape)), 0);
    oc_view flat = oc_scatter_elements(builder, zeros, oc_reshape(builder, oc_input(op, 1), listed),
                                       oc_reshape(builder, input, listed), 0, SCATTER_REPLACES);
    op->outputs[0] = oc_reshape(builder, flat, shape);
}

// Deals the columns' values out to as few layers of the image as the blocks' overlap needs, and
// returns that number. `sources` may be null.
static int deal_to_layers(oc_builder *builder, const sliding_window *slide, oc_view columns,
                          int32_t *sources) {
    int positions = slide->input[0] * slide->input[1] * slide->input[2];
    int *depths = OC_NEW(builder->scope, int, positions);
    int layers = 1;
    for (int block = 0; block < columns.shape.size[2]; block++) {
        int corner[3];
        window_corner(slide, block, corner);
        for (int tap = 0; tap < oc_window_taps(slide); tap++) {
            int position = 0;
            if (!locate_numbered_tap(slide, corner, tap, &position))
                continue;
            if (sources)
                sources[depths[position] * positions + position] =
                    tap * columns.stride[1] + block * columns.stride[2];
            layers = (int)oc_max(layers, ++depths[position]);
        }
    }
    return layers;
}

static void lower_col2im(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view columns = oc_input(op, 0);
    oc_check_rank(op, columns, 3, 3);
    oc_ints image = oc_read_ints(builder, oc_input(op, 1));
    int64_t sizes[OC_MAX_RANK] = {columns.shape.size[0], 1};
    for (int axis = 0; axis < oc_min(image.count, OC_MAX_RANK - 2); axis++)
        sizes[2 + axis] = image.items[axis];
    oc_window window = oc_read_window(op, oc_make_shape(builder, 2 + image.count, sizes),
                                      oc_read_ints(builder, oc_input(op, 2)));
    int taps = oc_window_taps(&window.slide);
    sizes[1] = columns.shape.size[1] / taps;
    if (sizes[1] == 0 || sizes[1] * taps != columns.shape.size[1] ||
        columns.shape.size[2] != oc_count(oc_window_output(builder, &window, 1, 1)))
        OC_INVALID_MODEL(builder, "the columns %s do not fit its image and blocks",
                         oc_shape_text(builder, columns.shape));
    oc_shape shape = oc_make_shape(builder, 2 + image.count, sizes);
    int positions = oc_product(shape, 2, shape.rank);
    int layers = deal_to_layers(builder, &window.slide, columns, NULL);
    oc_view planes = {columns.storage,
                      OC_SHAPE(builder, sizes[0], sizes[1], (int64_t)layers * positions),
                      {columns.stride[0], columns.stride[1] * taps},
                      .offset = columns.offset};
    int32_t *sources = OC_NEW(builder->scope, int32_t, planes.shape.size[2]);
    for (int i = 0; i < planes.shape.size[2]; i++)
        sources[i] = NO_SOURCE;
    deal_to_layers(builder, &window.slide, columns, sources);
    planes = oc_reshape(builder, oc_pick(builder, planes, &(oc_picks){.offsets = {[2] = sources}}),
                        OC_SHAPE(builder, sizes[0], sizes[1], layers, positions));
    int add = oc_operation_for(OP_ADD, oc_type_of(columns));
    op->outputs[0] = oc_reshape(builder, oc_reduce(builder, add, planes, 1u << 2), shape);
}

const oc_operator oc_unpool_operators[] = {
    {"Col2Im", lower_col2im, {0}},
    {"MaxUnpool", lower_max_unpool, {0}},
    {0},
};

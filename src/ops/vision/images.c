#include "kernel/operation_codes.kernel.h"
#include "ops/vision/vision.h"

#include <math.h>

const void *oc_params_of(const oc_lowering *op) {
    return op->node->own_params;
}

const oc_image *oc_input_image(const oc_lowering *op, int index) {
    return op->node->inputs.items[index]->image;
}

const oc_image *oc_output_image(const oc_lowering *op) {
    return op->node->outputs.items[0]->image;
}

tensor_layout oc_row_layout(oc_shape shape) {
    if (shape.rank < 2)
        return oc_plain_layout(oc_count(shape));
    return (tensor_layout){shape.size[0], oc_product(shape, 1, shape.rank), 1};
}

oc_storage *oc_rows(oc_builder *builder, oc_view image) {
    return oc_arrange(builder, image, oc_row_layout(image.shape));
}

oc_view oc_emit_rows(oc_builder *builder, oc_step *step, oc_type type, oc_shape shape) {
    if (!step->traits.row_spacing)
        step->traits.row_spacing = 4 * oc_format_words(oc_format_of(type));
    return oc_keep_wide(oc_whole(oc_emit(builder, step, type, oc_row_layout(shape)), shape));
}

void oc_emit_result(const oc_lowering *op, oc_step *step) {
    oc_tensor result = oc_image_tensor(oc_output_image(op));
    op->outputs[0] = oc_emit_rows(op->builder, step, result.type,
                                  oc_make_shape(op->builder, result.rank, result.shape));
}

double oc_level_of(oc_type type, double value) {
    return oc_is_float(type)
               ? value
               : rint(fmin(fmax(value, 0), type == OC_UINT8 ? UINT8_MAX : UINT16_MAX));
}

oc_storage *oc_table_storage(oc_builder *builder, oc_tensor table) {
    oc_shape shape = oc_make_shape(builder, table.rank, table.shape);
    return oc_constant(builder, table.type, shape, table.data).storage;
}

void oc_add_constant_stage(oc_step *step, int operation, uint32_t bits) {
    oc_step_add_stage(step, (epilogue_stage){.operation = operation, .constant = bits}, NULL);
}

void oc_add_rounding(oc_step *step, oc_type type) {
    if (oc_is_float(type))
        return;
    oc_add_constant_stage(step, OP_MAXIMUM, 0);
    oc_add_constant_stage(step, OP_MINIMUM, oc_bits_of(OC_FLOAT32, oc_level_of(type, INFINITY)));
    oc_add_constant_stage(step, OP_ROUND, 0);
    oc_add_constant_stage(step, OP_TO_INT, 0);
}

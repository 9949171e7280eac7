#include "ops/operator.h"

#include <string.h>

bool oc_has_input(const oc_lowering *op, int index) {
    return index >= 0 && index < op->input_count && op->inputs[index].storage;
}

bool oc_wants_output(const oc_lowering *op, int index) {
    return index < op->output_count && op->node->outputs.items[index];
}

oc_view oc_input(const oc_lowering *op, int index) {
    if (!oc_has_input(op, index))
        OC_INVALID_MODEL(op->builder, "its input %d is missing", index);
    return op->inputs[index];
}

oc_view oc_float_input(const oc_lowering *op, int index) {
    oc_view input = oc_input(op, index);
    if (!oc_is_float(oc_type_of(input)))
        OC_NOT_SUPPORTED(op->builder, "its input %d is %s, and only floats are supported", index,
                         oc_type_name(oc_type_of(input)));
    return input;
}

oc_view oc_input_like(const oc_lowering *op, int index, int model) {
    oc_view input = oc_input(op, index);
    oc_type wanted = oc_type_of(oc_input(op, model));
    if (oc_type_of(input) != wanted)
        OC_INVALID_MODEL(op->builder, "its inputs are %s and %s, and must have one type",
                         oc_type_name(wanted), oc_type_name(oc_type_of(input)));
    return input;
}

void oc_check_rank(const oc_lowering *op, oc_view view, int lowest, int highest) {
    if (view.shape.rank < lowest || view.shape.rank > highest)
        OC_INVALID_MODEL(op->builder, "an input has the shape %s, where the rank must be %s %d",
                         oc_shape_text(op->builder, view.shape),
                         lowest == highest          ? "exactly"
                         : view.shape.rank < lowest ? "at least"
                                                    : "at most",
                         view.shape.rank < lowest ? lowest : highest);
}

const oc_attribute *oc_attribute_of(const oc_lowering *op, const char *name,
                                    oc_attribute_kind kind) {
    for (int i = 0; i < op->node->attributes.count; i++) {
        const oc_attribute *attribute = &op->node->attributes.items[i];
        if (strcmp(attribute->name, name) != 0)
            continue;
        if (attribute->kind != kind)
            OC_INVALID_MODEL(op->builder, "its attribute %s has the wrong type", name);
        return attribute;
    }
    return NULL;
}

static const oc_attribute *single(const oc_lowering *op, const char *name, oc_attribute_kind kind) {
    const oc_attribute *attribute = oc_attribute_of(op, name, kind);
    if (attribute && attribute->count != 1)
        OC_INVALID_MODEL(op->builder, "its attribute %s has %d values instead of one", name,
                         attribute->count);
    return attribute;
}

int64_t oc_int_attribute(const oc_lowering *op, const char *name, int64_t absent) {
    const oc_attribute *attribute = single(op, name, OC_ATTRIBUTE_INTS);
    return attribute ? attribute->ints[0] : absent;
}

float oc_float_attribute(const oc_lowering *op, const char *name, float absent) {
    const oc_attribute *attribute = single(op, name, OC_ATTRIBUTE_FLOATS);
    return attribute ? attribute->floats[0] : absent;
}

int oc_choice_attribute(const oc_lowering *op, const char *name, const char *const *choices) {
    const oc_attribute *attribute = single(op, name, OC_ATTRIBUTE_TEXTS);
    if (!attribute || !attribute->texts[0][0])
        return 0;
    for (int i = 0; choices[i]; i++)
        if (!strcmp(choices[i], attribute->texts[0]))
            return i;
    OC_NOT_SUPPORTED(op->builder, "its %s \"%s\" is not supported", name, attribute->texts[0]);
}

oc_ints oc_ints_of(const oc_lowering *op, const char *name, int input) {
    static const int64_t none[1];
    const oc_attribute *attribute = oc_attribute_of(op, name, OC_ATTRIBUTE_INTS);
    if (attribute)
        return (oc_ints){attribute->count ? attribute->ints : none, attribute->count};
    return oc_has_input(op, input) ? oc_read_ints(op->builder, op->inputs[input]) : (oc_ints){0};
}

oc_floats oc_floats_of(const oc_lowering *op, const char *name) {
    const oc_attribute *attribute = oc_attribute_of(op, name, OC_ATTRIBUTE_FLOATS);
    return attribute ? (oc_floats){attribute->floats, attribute->count} : (oc_floats){0};
}

int oc_axis(const oc_lowering *op, int64_t axis, int rank) {
    if (axis < -rank || axis >= rank)
        OC_INVALID_MODEL(op->builder, "axis %lld is outside a tensor of rank %d", (long long)axis,
                         rank);
    return (int)(axis < 0 ? axis + rank : axis);
}

unsigned oc_axis_set(const oc_lowering *op, oc_ints axes, int rank) {
    unsigned set = 0;
    for (int i = 0; i < axes.count; i++) {
        unsigned bit = 1u << oc_axis(op, axes.items[i], rank);
        if (set & bit)
            OC_INVALID_MODEL(op->builder, "it names axis %lld twice", (long long)axes.items[i]);
        set |= bit;
    }
    return set;
}

oc_ints oc_every_axis(int rank) {
    static const int64_t axes[] = {0, 1, 2, 3, 4, 5};
    return (oc_ints){axes, rank};
}

oc_ints oc_axes_or_all(const oc_lowering *op, int input, int rank) {
    oc_ints axes = oc_ints_of(op, "axes", input);
    oc_axis_set(op, axes, rank);
    return axes.items ? axes : oc_every_axis(rank);
}

oc_type oc_named_type(const oc_lowering *op, int64_t code) {
    oc_type type;
    if (!oc_type_from_onnx(code, &type))
        OC_NOT_SUPPORTED(op->builder, "ONNX's type %lld is not supported", (long long)code);
    return type;
}

// Making constants, and reading them while planning.
#include "base/hash.h"
#include "kernel/operation_codes.kernel.h"
#include "ops/view.h"

#include <fp16.h>
#include <string.h>

oc_view oc_constant(oc_builder *builder, oc_type type, oc_shape shape, const void *elements) {
    size_t bytes = oc_count(shape) * oc_type_size(type);
    const void *copy = oc_copy(builder->scope, elements, bytes);
    return oc_whole(
        oc_add_constant(builder, type, oc_count(shape), copy, oc_hash(type, copy, bytes)), shape);
}

uint32_t oc_bits_of(oc_type type, double value) {
    if (oc_is_float(type))
        return fp32_to_bits((float)value);
    return (uint32_t)(value >= INT32_MAX  ? INT32_MAX
                      : value > INT32_MIN ? (int32_t)value
                                          : INT32_MIN);
}

oc_view oc_filled(oc_builder *builder, oc_type type, oc_shape shape, double value) {
    return oc_filled_with_bits(builder, type, shape, oc_bits_of(type, value));
}

oc_view oc_filled_with_bits(oc_builder *builder, oc_type type, oc_shape shape, uint32_t bits) {
    union {
        uint64_t wide;
        uint32_t word;
        uint16_t half;
        uint8_t byte;
    } element = {.word = bits};
    if (oc_needs_conversion(type))
        oc_widen_elements(type, &bits, 1, &element);
    else if (type == OC_FLOAT16)
        element.half = fp16_ieee_from_fp32_value(fp32_from_bits(bits));
    else if (oc_type_size(type) == 1)
        element.byte = (uint8_t)bits;
    return oc_broadcast(builder, oc_constant(builder, type, (oc_shape){0}, &element), shape);
}

static uint32_t element_bits(int format, const char *data, size_t index) {
    if (format == FORMAT_SIGNED_BYTE)
        return (uint32_t)(int32_t)((const int8_t *)data)[index];
    if (format == FORMAT_UNSIGNED_BYTE)
        return (uint8_t)data[index];
    if (format == FORMAT_HALF) {
        uint16_t half;
        memcpy(&half, data + 2 * index, sizeof half);
        return fp32_to_bits(fp16_ieee_to_fp32_value(half));
    }
    uint32_t word;
    memcpy(&word, data + 4 * index, sizeof word);
    return word;
}

const uint32_t *oc_read_bits(oc_builder *builder, oc_view view) {
    int count = oc_count(view.shape);
    uint32_t *bits = OC_NEW(builder->scope, uint32_t, count);
    if (count == 0)
        return bits;
    if (!view.storage->is_known)
        OC_NOT_SUPPORTED(builder, "a size or an index that it needs when the plan is made depends "
                                  "on an input; give that input's values with the plan");
    oc_storage *plain = oc_arrange(builder, view, oc_plain_layout(count));
    oc_scope *scratch = oc_subscope(builder->scope);
    const char *data = oc_evaluate(builder, plain, scratch);
    for (int i = 0; i < count; i++)
        bits[i] = element_bits(plain->format, data, i);
    oc_scope_release(scratch);
    return bits;
}

oc_ints oc_read_ints(oc_builder *builder, oc_view view) {
    if (oc_is_float(oc_type_of(view)))
        OC_INVALID_MODEL(builder, "sizes, axes and indices are integers, not %s",
                         oc_type_name(oc_type_of(view)));
    const uint32_t *bits = oc_read_bits(builder, view);
    int count = oc_count(view.shape);
    int64_t *items = OC_NEW(builder->scope, int64_t, count);
    for (int i = 0; i < count; i++) {
        items[i] = (int32_t)bits[i];
        if (items[i] == WIDE_LOST && view.storage->may_be_lost)
            OC_NOT_SUPPORTED(builder, "it computes a size or an index that does not fit 32 bits");
    }
    return (oc_ints){items, count};
}

const float *oc_read_floats(oc_builder *builder, oc_view view) {
    const uint32_t *bits = oc_read_bits(builder, view);
    float *items = OC_NEW(builder->scope, float, oc_count(view.shape));
    for (int i = 0; i < oc_count(view.shape); i++)
        items[i] =
            oc_is_float(oc_type_of(view)) ? fp32_from_bits(bits[i]) : (float)(int32_t)bits[i];
    return items;
}

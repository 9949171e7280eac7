// Devices compute in 32 bits. Wider types, and 16-bit integers, are converted on the way in and
// out.
#include "base/numbers.h"
#include "kernel/operation_codes.kernel.h"
#include "ops/builder.h"

#include <fp16.h>
#include <math.h>
#include <string.h>

typedef union element {
    double float64;
    int64_t int64;
    uint64_t uint64;
    uint32_t uint32;
    int16_t int16;
    uint16_t uint16;
} element;

bool oc_is_wide(oc_type type) {
    return type == OC_INT64 || type == OC_UINT64;
}

int oc_format_of(oc_type type) {
    if (type == OC_FLOAT16)
        return FORMAT_HALF;
    if (type == OC_INT8)
        return FORMAT_SIGNED_BYTE;
    return type == OC_UINT8 || type == OC_BOOL ? FORMAT_UNSIGNED_BYTE : FORMAT_WORD;
}

bool oc_needs_conversion(oc_type type) {
    return oc_format_of(type) == FORMAT_WORD && type != OC_FLOAT32 && type != OC_INT32;
}

double oc_within_type(oc_type type, double value) {
    if (oc_is_float(type))
        return value;
    int bits = 8 * (int)oc_min((int64_t)oc_type_size(type), 4);
    bool is_unsigned = type == OC_UINT8 || type == OC_UINT16 || type == OC_UINT64;
    double highest = type == OC_BOOL ? 1 : ldexp(1, bits - (!is_unsigned || bits == 32)) - 1;
    double lowest = is_unsigned || type == OC_BOOL ? 0 : -highest - !oc_is_wide(type);
    return fmin(fmax(value, lowest), highest);
}

static int64_t integer_of(oc_type type, element value) {
    switch (type) {
    case OC_INT16:
        return value.int16;
    case OC_UINT16:
        return value.uint16;
    case OC_UINT32:
        return value.uint32;
    case OC_UINT64:
        return value.uint64 > INT64_MAX ? INT64_MAX : (int64_t)value.uint64;
    default:
        return value.int64;
    }
}

bool oc_narrow_elements(oc_type type, const void *elements, int64_t count, uint32_t *words) {
    size_t size = oc_type_size(type);
    bool fits = true;
    for (int64_t i = 0; i < count; i++) {
        element value = {0};
        memcpy(&value, (const char *)elements + i * size, size);
        if (type == OC_BOOL) {
            // Kernels count on 0 or 1, and a mask from elsewhere often has 255.
            ((uint8_t *)words)[i] = ((const uint8_t *)elements)[i] != 0;
        } else if (type == OC_FLOAT64) {
            words[i] = fp32_to_bits((float)value.float64);
        } else {
            int64_t integer = integer_of(type, value);
            fits &= integer > WIDE_LOST && integer <= INT32_MAX;
            words[i] = (uint32_t)oc_clamp(integer, INT32_MIN, INT32_MAX);
        }
    }
    return fits;
}

bool oc_widen_elements(oc_type type, const uint32_t *words, int64_t count, void *elements) {
    size_t size = oc_type_size(type);
    bool fits = true;
    for (int64_t i = 0; i < count; i++) {
        fits &= !oc_is_wide(type) || (int32_t)words[i] != WIDE_LOST;
        element value;
        if (type == OC_FLOAT64)
            value.float64 = fp32_from_bits(words[i]);
        else if (size == 8)
            value.int64 = (int32_t)words[i];
        else if (size == 4)
            value.uint32 = words[i];
        else
            value.uint16 = (uint16_t)words[i];
        memcpy((char *)elements + i * size, &value, size);
    }
    return fits;
}

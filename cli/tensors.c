#include "tensors.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *shape_text(const oc_tensor *tensor) {
    if (tensor->rank <= 0)
        return tensor->rank ? "any shape" : "scalar";
    const char *text = "";
    for (int axis = 0; axis < tensor->rank; axis++)
        text =
            formatted("%s%s%s", text, axis ? "x" : "",
                      tensor->shape[axis] < 0 ? "?" : formatted("%" PRId64, tensor->shape[axis]));
    return text;
}

void print_tensor(const char *role, const oc_tensor *tensor, const char *note) {
    print("%-9s%s: %s %s%s\n", role, printable(tensor->name), oc_type_name(tensor->type),
          shape_text(tensor), printable(note));
}

cJSON *append_tensor(cJSON *list, const oc_tensor *tensor) {
    cJSON *object = append_object(list);
    add_text(object, "name", tensor->name);
    cJSON *shape = tensor->rank < 0 ? cJSON_CreateNull() : cJSON_CreateArray();
    for (int axis = 0; axis < tensor->rank; axis++) {
        double size = (double)tensor->shape[axis];
        cJSON_AddItemToArray(shape, size < 0 ? cJSON_CreateNull() : cJSON_CreateNumber(size));
    }
    cJSON_AddItemToObject(object, "shape", shape);
    add_text(object, "type", oc_type_name(tensor->type));
    return object;
}

bool is_float(oc_type type) {
    return type == OC_FLOAT32 || type == OC_FLOAT16 || type == OC_FLOAT64;
}

static double from_half(uint16_t bits) {
    int exponent = bits >> 10 & 31;
    int fraction = bits & 1023;
    double size = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 31)
        size = fraction ? NAN : INFINITY;
    return bits >> 15 ? -size : size;
}

double element(const oc_tensor *tensor, int64_t index) {
    const void *data = tensor->data;
    switch (tensor->type) {
    case OC_FLOAT32:
        return ((const float *)data)[index];
    case OC_FLOAT16:
        return from_half(((const uint16_t *)data)[index]);
    case OC_FLOAT64:
        return ((const double *)data)[index];
    case OC_INT8:
        return ((const int8_t *)data)[index];
    case OC_INT16:
        return ((const int16_t *)data)[index];
    case OC_INT32:
        return ((const int32_t *)data)[index];
    case OC_INT64:
        return (double)((const int64_t *)data)[index];
    case OC_UINT16:
        return ((const uint16_t *)data)[index];
    case OC_UINT32:
        return ((const uint32_t *)data)[index];
    case OC_UINT64:
        return (double)((const uint64_t *)data)[index];
    case OC_UINT8:
    case OC_BOOL:
        break;
    }
    return ((const uint8_t *)data)[index];
}

// Floats lie in (0, 1], where roots and logarithms are defined. Wide integers tend to be indices,
// so they are 1.
static void set_seeded(void *data, oc_type type, int64_t index, long random) {
    double fraction = (double)(random % 65536 + 1) / 65536;
    if (type == OC_FLOAT32)
        ((float *)data)[index] = (float)fraction;
    else if (type == OC_FLOAT64)
        ((double *)data)[index] = fraction;
    else if (type == OC_FLOAT16)
        ((uint16_t *)data)[index] = 0x2C00 + random % 0x1000; // 1/16 to 1
    else if (oc_type_size(type) == 1)
        ((uint8_t *)data)[index] = type == OC_BOOL ? 1 : 1 + random % 255;
    else if (oc_type_size(type) == 2)
        ((uint16_t *)data)[index] = 1;
    else if (oc_type_size(type) == 4)
        ((uint32_t *)data)[index] = 1;
    else
        ((uint64_t *)data)[index] = 1;
}

void fill_seeded(oc_tensor *tensor, unsigned seed) {
    int64_t count = oc_tensor_count(tensor);
    void *data = allocate(count, oc_type_size(tensor->type));
    unsigned short state[3] = {0x330E, seed, seed >> 16};
    for (int64_t i = 0; i < count; i++)
        set_seeded(data, tensor->type, i, nrand48(state) >> 8);
    tensor->data = data;
    tensor->bytes = count * oc_type_size(tensor->type);
}

double relative_error(const oc_tensor *actual, const oc_tensor *expected) {
    if (actual->type != expected->type || strcmp(shape_text(actual), shape_text(expected)) != 0)
        return INFINITY;
    double largest = 0;
    double worst = 0;
    for (int64_t i = 0, count = oc_tensor_count(expected); i < count; i++) {
        double got = element(actual, i);
        double wanted = element(expected, i);
        if (isfinite(got) && isfinite(wanted)) {
            largest = fmax(largest, fabs(wanted));
            worst = fmax(worst, fabs(got - wanted));
        } else if (got != wanted && !(isnan(got) && isnan(wanted))) {
            return INFINITY;
        }
    }
    return worst > 0 ? worst / largest : 0;
}

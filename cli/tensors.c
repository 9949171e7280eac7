#include "tensors.h"

#include <inttypes.h>
#include <stdlib.h>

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
    const char *quantisation = tensor->scale != 0 ? formatted(" (scale %g, zero point %d)",
                                                              tensor->scale, tensor->zero_point)
                                                  : "";
    print("%-9s%s: %s %s%s%s\n", role, printable(tensor->name), oc_type_name(tensor->type),
          shape_text(tensor), quantisation, printable(note));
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
    if (tensor->scale != 0) {
        add_measure(object, "scale", tensor->scale);
        cJSON_AddNumberToObject(object, "zero_point", tensor->zero_point);
    }
    return object;
}

bool is_float(oc_type type) {
    return type == OC_FLOAT32 || type == OC_FLOAT16 || type == OC_FLOAT64;
}

oc_tensor dequantised(const oc_tensor *tensor) {
    oc_tensor floats = *tensor;
    if (tensor->scale == 0)
        return floats;
    int64_t count = oc_tensor_count(tensor);
    float *values = NEW(float, count);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)(oc_tensor_element(tensor, i) - tensor->zero_point) * tensor->scale;
    floats.type = OC_FLOAT32;
    floats.data = values;
    floats.bytes = count * sizeof(float);
    floats.scale = 0;
    floats.zero_point = 0;
    return floats;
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

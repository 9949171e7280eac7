// Describing, reading, making and comparing tensors of any type.
#pragma once

#include "output.h"

const char *shape_text(const oc_tensor *tensor); // as in 1x3x?x?
void print_tensor(const char *role, const oc_tensor *tensor, const char *note);
// Appends {name, shape, type}, with null for what is open.
cJSON *append_tensor(cJSON *list, const oc_tensor *tensor);

bool is_float(oc_type type);
// The floats that a quantised tensor stands for; any other tensor as it is.
oc_tensor dequantised(const oc_tensor *tensor);

// Gives a tensor of known shape data that is the same every time, and nowhere zero.
void fill_seeded(oc_tensor *tensor, unsigned seed);

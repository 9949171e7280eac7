// Describing, reading, making and comparing tensors of any type.
#pragma once

#include "output.h"

const char *shape_text(const oc_tensor *tensor); // as in 1x3x?x?
void print_tensor(const char *role, const oc_tensor *tensor, const char *note);
// Appends {name, shape, type}, with null for what is open.
cJSON *append_tensor(cJSON *list, const oc_tensor *tensor);

bool is_float(oc_type type);
double element(const oc_tensor *tensor, int64_t index);

// Gives a tensor of known shape data that is the same every time, and nowhere zero.
void fill_seeded(oc_tensor *tensor, unsigned seed);

// The largest difference, as a share of the largest finite value of `expected`. It is infinite
// where the shapes differ, or where only one side is finite.
double relative_error(const oc_tensor *actual, const oc_tensor *expected);

// Operators named "tflite.*" are made by the TFLite reader, as parts of its translations.
#pragma once

#include "ops/operator.h"

// The values of an input that must have `count` integers.
oc_ints oc_tflite_read_list(const oc_lowering *op, int input, int count);

// An operator of TFLite becomes a few nodes with ONNX's meanings. Its row in operators.c names a
// function, and says what is done around it: a quantised operator gets its inputs dequantised, and
// its result goes through the fused activation and is quantised again.
#pragma once

#include "graph/compose.h"
#include "import/tflite/reader.h"

typedef struct oc_translation oc_translation;
// Returns the first output. One that has several sets them all with oc_tflite_write, and returns
// null.
typedef const oc_value *oc_translator(const oc_translation *op);

enum {
    OC_TFLITE_MOVES = 1,  // quantised values pass through as they are
    OC_TFLITE_PICKS = 2,  // the same, unless their scales or zero points differ
    OC_TFLITE_CASTS = 4,  // the result is converted to the type of the output
    OC_TFLITE_SCALES = 8, // the scale of an int32 or int64 counts, which LiteRT otherwise ignores
};
// The field of the options that holds a fused activation.
#define OC_TFLITE_FUSES(field) (((field) + 1) << 4)

// The schema's ActivationFunctionType.
enum {
    OC_TFLITE_NO_ACTIVATION,
    OC_TFLITE_RELU,
    OC_TFLITE_RELU_N1_TO_1,
    OC_TFLITE_RELU6,
    OC_TFLITE_TANH,
};

typedef struct oc_tflite_row {
    const char *name;
    oc_translator *translate; // null if the operator is not supported
    const char *onnx;         // for functions that serve several operators
    int traits;
    int options_type; // in the schema's union BuiltinOptions, if options are read
} oc_tflite_row;

struct oc_translation {
    oc_graph *graph;
    const oc_tflite_row *row;
    oc_flat_table options;
    oc_bytes custom_options;
    oc_tflite_tensor **inputs; // null for one that is left out
    int input_count;
    oc_tflite_tensor **outputs; // at least one
    int output_count;
    bool keeps_quantised; // set by oc_tflite_translate
};

// ---- operators.c. Null if there is no such row.

const oc_tflite_row *oc_tflite_builtin(int64_t code);
const oc_tflite_row *oc_tflite_named(const char *name);

// ---- translate.c

void oc_tflite_translate(oc_translation *op);
void oc_tflite_write(const oc_translation *op, int index, const oc_value *value);

#define OC_TFLITE_INVALID(op, ...) oc_throw(&(op)->graph->scope, OC_INVALID, __VA_ARGS__)
#define OC_TFLITE_UNSUPPORTED(op, ...) oc_throw(&(op)->graph->scope, OC_UNSUPPORTED, __VA_ARGS__)

bool oc_tflite_has(const oc_translation *op, int index);
// These throw if the input is missing. `stated` is what the file says of it, `stored` its elements
// and `operand` what they stand for. A computed tensor whose stated rank is 0 may have any rank.
const oc_tensor *oc_tflite_stated(const oc_translation *op, int index);
const oc_value *oc_tflite_stored(const oc_translation *op, int index);
const oc_value *oc_tflite_operand(const oc_translation *op, int index);
bool oc_tflite_takes_floats(const oc_translation *op); // as its first operand
// An input of weights, with its `value` set, for an operator that computes in that type. Early
// dynamic-range models call their signed weights uint8.
oc_tflite_tensor oc_tflite_weights(const oc_translation *op, int index, oc_type computed);
// What those weights stand for, where the operator computes in the type of its first input.
const oc_value *oc_tflite_real_weights(const oc_translation *op, int index);
// The elements of an input that must be a constant of int32 or int64.
oc_flat_list oc_tflite_known(const oc_translation *op, int index);
const oc_value *oc_tflite_dequantise(oc_graph *graph, const oc_value *value,
                                     const oc_tflite_tensor *tensor);

// Of the options: an int, and a bool or an enumeration. Both are 0 if they are absent.
int64_t oc_tflite_int(const oc_translation *op, int field);
int64_t oc_tflite_byte(const oc_translation *op, int field);

const oc_value *oc_tflite_ints(oc_graph *graph, const int64_t *values, int count);
#define OC_TFLITE_INTS(graph, ...) oc_tflite_ints(graph, OC_ARRAY(int64_t, __VA_ARGS__))
const oc_value *oc_tflite_index(oc_graph *graph, int64_t value);
// A scalar with the type of `like`.
const oc_value *oc_tflite_number(oc_graph *graph, float value, const oc_value *like);
const oc_value *oc_tflite_cast(oc_graph *graph, const oc_value *value, oc_type type);
const oc_value *oc_tflite_clip(oc_graph *graph, const oc_value *value, float lowest, float highest);
const oc_value *oc_tflite_transpose(oc_graph *graph, const oc_value *value, const int64_t *order,
                                    int rank);
#define OC_TFLITE_TRANSPOSE(graph, value, ...)                                                     \
    oc_tflite_transpose(graph, value, OC_ARRAY(int64_t, __VA_ARGS__))

// ---- arithmetic.c

oc_translator oc_tflite_same, oc_tflite_add_all, oc_tflite_arg_extreme, oc_tflite_bounded,
    oc_tflite_change_type, oc_tflite_cumulative_sum, oc_tflite_fake_quantise,
    oc_tflite_floor_divide, oc_tflite_gelu, oc_tflite_leaky_relu, oc_tflite_mean,
    oc_tflite_normalise, oc_tflite_not_equal, oc_tflite_reciprocal_root, oc_tflite_reduce,
    oc_tflite_select, oc_tflite_select_broadcast, oc_tflite_softmax, oc_tflite_square,
    oc_tflite_top;

// ---- layers.c

oc_translator oc_tflite_batch_matmul, oc_tflite_blocks, oc_tflite_conv, oc_tflite_conv_3d,
    oc_tflite_depthwise, oc_tflite_detect, oc_tflite_fully_connected, oc_tflite_local_response,
    oc_tflite_pool, oc_tflite_resize_bilinear, oc_tflite_resize_nearest, oc_tflite_transpose_conv,
    oc_tflite_transpose_conv_bias;

// ---- movement.c

oc_translator oc_tflite_broadcast_shapes, oc_tflite_concatenate, oc_tflite_embed, oc_tflite_fill,
    oc_tflite_gather, oc_tflite_mirror_pad, oc_tflite_one_hot, oc_tflite_pack, oc_tflite_pad,
    oc_tflite_permute, oc_tflite_rank, oc_tflite_reshape, oc_tflite_reverse, oc_tflite_scatter,
    oc_tflite_space_to_batch, oc_tflite_split, oc_tflite_split_sized, oc_tflite_squeeze,
    oc_tflite_strided_slice, oc_tflite_unpack, oc_tflite_update_slice, oc_tflite_zeros_like;

// ---- custom.c: an operator that a user's kernel may serve

oc_translator oc_tflite_custom;

// ---- recurrent.c

oc_translator oc_tflite_lstm;
// Whether the operator keeps its state in that input, and so begins each run with zeros there.
bool oc_tflite_is_state(const oc_tflite_row *row, int index);

// ---- selection.c

oc_translator oc_tflite_find, oc_tflite_suppress;

// The attributes of each operator that has any, in its newest version. A test compares them with
// the schemas of ONNX and ONNX Runtime.
#include "base/numbers.h"
#include "ops/user/user.h"

#include <string.h>

static const struct {
    const char *name;
    const char *attributes;
} rows[] = {
    {"AffineGrid", "align_corners"},
    {"ArgMax", "axis, keepdims, select_last_index"},
    {"ArgMin", "axis, keepdims, select_last_index"},
    {"Attention", "is_causal, kv_num_heads, left_window_size, q_num_heads, qk_matmul_output_mode, "
                  "right_window_size, scale, softcap, softmax_precision"},
    {"AveragePool",
     "auto_pad, ceil_mode, count_include_pad, dilations, kernel_shape, pads, strides"},
    {"BatchNormalization", "epsilon, momentum, training_mode"},
    {"BitCast", "to"},
    {"BitShift", "direction"},
    {"BlackmanWindow", "output_datatype, periodic"},
    {"Cast", "round_mode, saturate, to"},
    {"CastLike", "round_mode, saturate"},
    {"Celu", "alpha"},
    {"CenterCropPad", "axes"},
    {"Col2Im", "dilations, pads, strides"},
    {"Compress", "axis"},
    {"Concat", "axis"},
    {"ConstantOfShape", "value"},
    {"Conv", "auto_pad, dilations, group, kernel_shape, pads, strides"},
    {"ConvInteger", "auto_pad, dilations, group, kernel_shape, pads, strides"},
    {"ConvTranspose",
     "auto_pad, dilations, group, kernel_shape, output_padding, output_shape, pads, strides"},
    {"CumProd", "exclusive, reverse"},
    {"CumSum", "exclusive, reverse"},
    {"DeformConv", "dilations, group, kernel_shape, offset_group, pads, strides"},
    {"DepthToSpace", "blocksize, mode"},
    {"DequantizeLinear", "axis, block_size, output_dtype"},
    {"Dropout", "seed"},
    {"Einsum", "equation"},
    {"Elu", "alpha"},
    {"EyeLike", "dtype, k"},
    {"Flatten", "axis"},
    {"GRU", "activation_alpha, activation_beta, activations, clip, direction, hidden_size, layout, "
            "linear_before_reset"},
    {"Gather", "axis"},
    {"GatherElements", "axis"},
    {"GatherND", "batch_dims"},
    {"GeGLU", "approximate"},
    {"Gelu", "approximate"},
    {"Gemm", "alpha, beta, transA, transB"},
    {"GlobalLpPool", "p"},
    {"GridSample", "align_corners, mode, padding_mode"},
    {"GroupNormalization", "epsilon, num_groups, stash_type"},
    {"HammingWindow", "alpha, beta, output_datatype, periodic"},
    {"HannWindow", "output_datatype, periodic"},
    {"HardSigmoid", "alpha, beta"},
    {"Hardmax", "axis"},
    {"If", "else_branch, then_branch"},
    {"InstanceNormalization", "epsilon"},
    {"IsInf", "detect_negative, detect_positive"},
    {"LRN", "alpha, beta, bias, size"},
    {"LSTM", "activation_alpha, activation_beta, activations, clip, direction, hidden_size, "
             "input_forget, layout"},
    {"LayerNormalization", "axis, epsilon, stash_type"},
    {"LeakyRelu", "alpha"},
    {"LogCumSumExp", "axis"},
    {"LogSoftmax", "axis"},
    {"Loop", "body"},
    {"LpNormalization", "axis, p"},
    {"LpPool", "auto_pad, ceil_mode, dilations, kernel_shape, p, pads, strides"},
    {"MaxPool", "auto_pad, ceil_mode, dilations, kernel_shape, pads, storage_order, strides"},
    {"MaxRoiPool", "pooled_shape, spatial_scale"},
    {"MaxUnpool", "kernel_shape, pads, strides"},
    {"MeanVarianceNormalization", "axes, epsilon"},
    {"Mod", "fmod"},
    {"NonMaxSuppression", "center_point_box"},
    {"OneHot", "axis"},
    {"Pad", "mode"},
    {"QLinearConv", "auto_pad, dilations, group, kernel_shape, pads, strides"},
    {"QuantizeLinear", "axis, block_size, output_dtype, precision, saturate"},
    {"RMSNormalization", "axis, epsilon, stash_type"},
    {"RNN", "activation_alpha, activation_beta, activations, clip, direction, hidden_size, layout"},
    {"Range", "stash_type"},
    {"ReduceL1", "keepdims, noop_with_empty_axes"},
    {"ReduceL2", "keepdims, noop_with_empty_axes"},
    {"ReduceLogSum", "keepdims, noop_with_empty_axes"},
    {"ReduceLogSumExp", "keepdims, noop_with_empty_axes"},
    {"ReduceMax", "keepdims, noop_with_empty_axes"},
    {"ReduceMean", "keepdims, noop_with_empty_axes"},
    {"ReduceMin", "keepdims, noop_with_empty_axes"},
    {"ReduceProd", "keepdims, noop_with_empty_axes"},
    {"ReduceSum", "keepdims, noop_with_empty_axes"},
    {"ReduceSumSquare", "keepdims, noop_with_empty_axes"},
    {"Reshape", "allowzero"},
    {"Resize", "antialias, axes, coordinate_transformation_mode, cubic_coeff_a, exclude_outside, "
               "extrapolation_value, keep_aspect_ratio_policy, mode, nearest_mode"},
    {"ReverseSequence", "batch_axis, time_axis"},
    {"RoiAlign", "coordinate_transformation_mode, mode, output_height, output_width, "
                 "sampling_ratio, spatial_scale"},
    {"RotaryEmbedding", "interleaved, num_heads, rotary_embedding_dim"},
    {"Scan", "body, num_scan_inputs, scan_input_axes, scan_input_directions, scan_output_axes, "
             "scan_output_directions"},
    {"Scatter", "axis"},
    {"ScatterElements", "axis, reduction"},
    {"ScatterND", "reduction"},
    {"Selu", "alpha, gamma"},
    {"Shape", "end, start"},
    {"Shrink", "bias, lambd"},
    {"SimplifiedLayerNormalization", "axis, epsilon, stash_type"},
    {"Softmax", "axis"},
    {"SpaceToDepth", "blocksize, mode"},
    {"Split", "axis, num_outputs"},
    {"SwiGLU", "alpha"},
    {"Swish", "alpha"},
    {"TensorScatter", "axis, mode"},
    {"ThresholdedRelu", "alpha"},
    {"TopK", "axis, largest, sorted"},
    {"Transpose", "perm"},
    {"Trilu", "upper"},
    {"Unique", "axis, sorted"},
    {"Upsample", "mode"},
    {"com.microsoft.Attention",
     "do_rotary, mask_filter_value, num_heads, past_present_share_buffer, qkv_hidden_sizes, "
     "rotary_embedding_dim, scale, unidirectional"},
    {"com.microsoft.DequantizeLinear", "axis"},
    {"com.microsoft.FusedConv",
     "activation, activation_params, auto_pad, dilations, group, kernel_shape, pads, strides"},
    {"com.microsoft.FusedMatMul", "alpha, transA, transB, transBatchA, transBatchB"},
    {"com.microsoft.MultiHeadAttention", "mask_filter_value, num_heads, scale, unidirectional"},
    {"com.microsoft.QGemm", "alpha, transA, transB"},
    {"com.microsoft.QLinearAveragePool",
     "auto_pad, ceil_mode, channels_last, count_include_pad, kernel_shape, pads, strides"},
    {"com.microsoft.QLinearConcat", "axis"},
    {"com.microsoft.QLinearGlobalAveragePool", "channels_last"},
    {"com.microsoft.QLinearLeakyRelu", "alpha"},
    {"com.microsoft.QLinearSoftmax", "axis, opset"},
    {"com.microsoft.QuantizeLinear", "axis"},
    {"com.microsoft.QuickGelu", "alpha"},
    {"com.microsoft.SkipLayerNormalization", "epsilon"},
    {"com.microsoft.SkipSimplifiedLayerNormalization", "epsilon"},
};

static bool lists(const char *list, const char *name) {
    for (size_t length; (length = strcspn(list, ",")); list += length + strspn(list + length, ", "))
        if (length == strlen(name) && !strncmp(list, name, length))
            return true;
    return false;
}

void oc_check_attribute_name(oc_scope *scope, const oc_node *node, const char *name) {
    if (oc_runs_user_kernel(node))
        return;
    const char *known = "none";
    for (int i = 0; i < OC_COUNT(rows) && !node->own_operator; i++) {
        if (strcmp(rows[i].name, node->operator_name) != 0)
            continue;
        known = rows[i].attributes;
        if (lists(known, name))
            return;
    }
    oc_throw(scope, OC_INVALID, "it has no attribute %.200s; %s has %s", name, node->operator_name,
             known);
}

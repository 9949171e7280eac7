// Operators on images, and matrix products. TFLite keeps channels last and ONNX first; the
// Transposes between them are views, so they move nothing.
#include "base/numbers.h"
#include "import/tflite/translate.h"

#include <math.h>

// The options of every operator with a window in two axes begin with these.
enum {
    PADDING,
    STRIDE_WIDTH,
    STRIDE_HEIGHT
};

static const oc_value *channels_first(const oc_translation *op, const oc_value *value) {
    return OC_TFLITE_TRANSPOSE(op->graph, value, 0, 3, 1, 2);
}

static const oc_value *channels_last(const oc_translation *op, const oc_value *value) {
    return OC_TFLITE_TRANSPOSE(op->graph, value, 0, 2, 3, 1);
}

static const oc_value *image_of(const oc_translation *op, int index) {
    return channels_first(op, oc_tflite_operand(op, index));
}

// A bias of integers is in the units of the products, whatever scale it states. Null if left out.
static const oc_value *bias_of(const oc_translation *op, int index, int data_index) {
    if (!oc_tflite_has(op, index))
        return NULL;
    oc_graph *graph = op->graph;
    const oc_value *data_scale = op->inputs[data_index]->scale;
    const oc_value *weight_scales = op->inputs[1]->scale;
    oc_type type = oc_tflite_stated(op, index)->type;
    bool is_units = data_scale && weight_scales && (type == OC_INT32 || type == OC_INT64);
    const oc_value *bias = is_units ? oc_tflite_stored(op, index) : oc_tflite_operand(op, index);
    if (oc_tflite_stated(op, index)->rank > 1) // only the number of its elements matters
        bias = OC_NODE(graph, "Reshape", bias, OC_TFLITE_INTS(graph, -1));
    if (!is_units)
        return bias;
    bias = oc_tflite_cast(graph, bias, OC_FLOAT32);
    return OC_NODE(graph, "Mul", bias, OC_NODE(graph, "Mul", data_scale, weight_scales));
}

static void set_padding(const oc_translation *op, int64_t padding) {
    if (padding != 0 && padding != 1)
        OC_TFLITE_INVALID(op, "its padding is neither SAME nor VALID");
    oc_compose_text(op->graph, "auto_pad", padding ? "VALID" : "SAME_UPPER");
}

static void set_window(const oc_translation *op) {
    set_padding(op, oc_tflite_byte(op, PADDING));
    OC_INTS(op->graph, "strides", oc_tflite_int(op, STRIDE_HEIGHT),
            oc_tflite_int(op, STRIDE_WIDTH));
}

static int64_t dilation_at(const oc_translation *op, int field) {
    return oc_flat_int(op->options, field, 4, 1);
}

static const oc_value *convolve(const oc_translation *op, const oc_value *weights,
                                int dilation_width) {
    const oc_value *image = image_of(op, 0);
    const oc_value *result = OC_NODE(op->graph, "tflite.Conv", image, weights, bias_of(op, 2, 0));
    set_window(op);
    OC_INTS(op->graph, "dilations", dilation_at(op, dilation_width + 1),
            dilation_at(op, dilation_width));
    return channels_last(op, result);
}

const oc_value *oc_tflite_conv(const oc_translation *op) {
    return convolve(op, channels_first(op, oc_tflite_real_weights(op, 1)), 4);
}

const oc_value *oc_tflite_depthwise(const oc_translation *op) {
    return convolve(op, OC_TFLITE_TRANSPOSE(op->graph, oc_tflite_operand(op, 1), 3, 0, 1, 2), 5);
}

const oc_value *oc_tflite_conv_3d(const oc_translation *op) {
    enum {
        DEPTH,
        WIDTH,
        HEIGHT,
        STRIDES = 1,
        DILATIONS = 5
    };
    oc_graph *graph = op->graph;
    const oc_value *volume = OC_TFLITE_TRANSPOSE(graph, oc_tflite_operand(op, 0), 0, 4, 1, 2, 3);
    const oc_value *weights = OC_TFLITE_TRANSPOSE(graph, oc_tflite_operand(op, 1), 4, 3, 0, 1, 2);
    volume = OC_NODE(graph, "Conv", volume, weights, bias_of(op, 2, 0));
    set_padding(op, oc_tflite_byte(op, PADDING));
    OC_INTS(graph, "strides", oc_tflite_int(op, STRIDES + DEPTH),
            oc_tflite_int(op, STRIDES + HEIGHT), oc_tflite_int(op, STRIDES + WIDTH));
    OC_INTS(graph, "dilations", dilation_at(op, DILATIONS + DEPTH),
            dilation_at(op, DILATIONS + HEIGHT), dilation_at(op, DILATIONS + WIDTH));
    return OC_TFLITE_TRANSPOSE(graph, volume, 0, 2, 3, 4, 1);
}

static const oc_value *spread(const oc_translation *op, int image_index, const oc_value *shape) {
    const oc_value *image = image_of(op, image_index);
    const oc_value *weights = OC_TFLITE_TRANSPOSE(op->graph, oc_tflite_operand(op, 1), 3, 0, 1, 2);
    const oc_value *bias = bias_of(op, shape ? 3 : 2, image_index);
    return OC_NODE(op->graph, "tflite.TransposeConv", image, weights, bias, shape);
}

const oc_value *oc_tflite_transpose_conv(const oc_translation *op) {
    const oc_value *result = spread(op, 2, oc_tflite_stored(op, 0));
    set_window(op);
    return channels_last(op, result);
}

// MediaPipe's. Its options are three plain int32, and it counts paddings from 1.
const oc_value *oc_tflite_transpose_conv_bias(const oc_translation *op) {
    const oc_flat_file *options = oc_flat_open(&op->graph->scope, op->custom_options);
    const oc_value *result = spread(op, 0, NULL);
    set_padding(op, oc_flat_signed(options, 4 * PADDING, 4) - 1);
    OC_INTS(op->graph, "strides", oc_flat_signed(options, 4 * STRIDE_HEIGHT, 4),
            oc_flat_signed(options, 4 * STRIDE_WIDTH, 4));
    return channels_last(op, result);
}

// A row without an ONNX operator is the root of the mean square.
const oc_value *oc_tflite_pool(const oc_translation *op) {
    enum {
        WIDTH = 3,
        HEIGHT
    };
    oc_graph *graph = op->graph;
    const char *onnx = op->row->onnx;
    const oc_value *image = image_of(op, 0);
    image = onnx ? OC_NODE(graph, onnx, image)
                 : OC_NODE(graph, "AveragePool", OC_NODE(graph, "Mul", image, image));
    set_window(op);
    OC_INTS(graph, "kernel_shape", oc_tflite_int(op, HEIGHT), oc_tflite_int(op, WIDTH));
    return channels_last(op, onnx ? image : OC_NODE(graph, "Sqrt", image));
}

// ONNX's alpha is that of the window's mean, and TFLite's that of its sum.
const oc_value *oc_tflite_local_response(const oc_translation *op) {
    enum {
        RADIUS,
        BIAS,
        ALPHA,
        BETA
    };
    int64_t size = 2 * oc_tflite_int(op, RADIUS) + 1;
    const oc_value *result = OC_NODE(op->graph, "LRN", image_of(op, 0));
    OC_INTS(op->graph, "size", size);
    oc_compose_float(op->graph, "bias", oc_flat_float(op->options, BIAS));
    oc_compose_float(op->graph, "alpha", oc_flat_float(op->options, ALPHA) * (float)size);
    oc_compose_float(op->graph, "beta", oc_flat_float(op->options, BETA));
    return channels_last(op, result);
}

const oc_value *oc_tflite_blocks(const oc_translation *op) {
    const oc_value *result = OC_NODE(op->graph, op->row->onnx, image_of(op, 0));
    OC_INTS(op->graph, "blocksize", oc_tflite_int(op, 0));
    return channels_last(op, result);
}

const oc_value *oc_tflite_resize_bilinear(const oc_translation *op) {
    enum {
        ALIGNS_CORNERS = 2,
        HAS_HALF_PIXELS
    };
    bool aligns = oc_tflite_byte(op, ALIGNS_CORNERS);
    bool halves = oc_tflite_byte(op, HAS_HALF_PIXELS);
    if (aligns && halves)
        OC_TFLITE_INVALID(op, "it has both align_corners and half_pixel_centers");
    const oc_value *image = image_of(op, 0);
    bool rounds = !oc_tflite_takes_floats(op); // where ONNX cuts the fraction off
    if (rounds)
        image = oc_tflite_cast(op->graph, image, OC_FLOAT32);
    image = OC_NODE(op->graph, "Resize", image, NULL, NULL, oc_tflite_stored(op, 1));
    OC_INTS(op->graph, "axes", 2, 3);
    oc_compose_text(op->graph, "mode", "linear");
    oc_compose_text(op->graph, "coordinate_transformation_mode",
                    aligns   ? "align_corners"
                    : halves ? "half_pixel"
                             : "asymmetric");
    if (rounds) {
        image = OC_NODE(op->graph, "Add", image, oc_tflite_number(op->graph, 0.5f, image));
        image = OC_NODE(op->graph, "Floor", image);
        image = oc_tflite_cast(op->graph, image, oc_tflite_stated(op, 0)->type);
    }
    return channels_last(op, image);
}

const oc_value *oc_tflite_resize_nearest(const oc_translation *op) {
    const oc_value *image = image_of(op, 0);
    image = OC_NODE(op->graph, "tflite.ResizeNearest", image, oc_tflite_stored(op, 1));
    OC_INTS(op->graph, "align_corners", oc_tflite_byte(op, 0));
    OC_INTS(op->graph, "half_pixel_centers", oc_tflite_byte(op, 1));
    return channels_last(op, image);
}

const oc_value *oc_tflite_fully_connected(const oc_translation *op) {
    enum {
        WEIGHTS_FORMAT = 1,
        KEEPS_AXES
    };
    oc_graph *graph = op->graph;
    if (oc_tflite_byte(op, WEIGHTS_FORMAT))
        OC_TFLITE_UNSUPPORTED(op, "shuffled weights are not supported");
    const oc_value *rows = oc_tflite_operand(op, 0);
    const oc_value *weights = oc_tflite_real_weights(op, 1);
    if (!oc_tflite_byte(op, KEEPS_AXES)) {
        const oc_value *depth = OC_NODE(graph, "Shape", weights);
        OC_INTS(graph, "start", 1);
        const oc_value *shape = OC_NODE(graph, "Concat", OC_TFLITE_INTS(graph, -1), depth);
        OC_INTS(graph, "axis", 0);
        rows = OC_NODE(graph, "Reshape", rows, shape);
    }
    rows = OC_NODE(graph, "MatMul", rows, OC_TFLITE_TRANSPOSE(graph, weights, 1, 0));
    return oc_tflite_has(op, 2) ? OC_NODE(graph, "Add", rows, bias_of(op, 2, 0)) : rows;
}

const oc_value *oc_tflite_batch_matmul(const oc_translation *op) {
    const oc_value *sides[2];
    for (int i = 0; i < 2; i++) {
        sides[i] = oc_tflite_operand(op, i);
        if (oc_tflite_byte(op, i))
            sides[i] = OC_NODE(op->graph, "tflite.Adjoint", sides[i]);
    }
    return oc_compose_node(op->graph, "MatMul", sides, 2);
}

const oc_value *oc_tflite_detect(const oc_translation *op) {
    static const struct {
        const char *key;
        float absent; // NaN if it is required
    } options[] = {
        {"max_detections", NAN},
        {"max_classes_per_detection", NAN},
        {"detections_per_class", 100},
        {"use_regular_nms", 0},
        {"nms_score_threshold", NAN},
        {"nms_iou_threshold", NAN},
        {"num_classes", NAN},
        {"y_scale", NAN},
        {"x_scale", NAN},
        {"h_scale", NAN},
        {"w_scale", NAN},
    };
    oc_graph *graph = op->graph;
    const oc_flat_file *map = oc_flat_open(&graph->scope, op->custom_options);
    const oc_value *results[4] = {oc_tflite_same(op)};
    for (int i = 1; i < OC_COUNT(results); i++)
        results[i] = oc_compose_next_output(graph);
    for (int i = 0; i < OC_COUNT(options); i++) {
        double value = oc_flex_number(map, options[i].key);
        value = isnan(value) ? options[i].absent : value;
        if (isnan(value))
            OC_TFLITE_INVALID(op, "its option %s is missing", options[i].key);
        oc_compose_float(graph, options[i].key, (float)value);
    }
    for (int i = 0; i < OC_COUNT(results); i++)
        oc_tflite_write(op, i, results[i]);
    return NULL;
}

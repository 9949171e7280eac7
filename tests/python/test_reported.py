"""Small inputs on which other engines have gone wrong, with results worked out by hand."""

import numpy as np
import pytest

from harness import assert_close, check, make_model, node, random, single_node


def floats(values, *shape):
    return np.array(values, np.float32).reshape(shape)


def expect(model, inputs, device, expected, *options):
    """The device agrees with ONNX Runtime, and with `expected` repeated to the output's shape."""
    actual = check(model, inputs, device, *options).outputs[0]
    assert_close(actual, np.broadcast_to(np.asarray(expected, np.float32), actual.shape))


def test_pointwise_convolution_of_one_pixel(device):
    inputs = {"x": floats([1, 2, 3, 4], 1, 4, 1, 1)}
    model = single_node("Conv", inputs, {"w": floats([1, 1, 1, 1, 1, -1, 2, -2], 2, 4, 1, 1)})
    expect(model, inputs, device, floats([10, -3], 2, 1, 1))


def test_classifier_after_a_global_average(device):
    inputs = {"x": np.ones((1, 2048, 7, 7), np.float32)}
    classes = np.arange(1, 1001, dtype=np.float32)
    nodes = [
        node("GlobalAveragePool", "x", "means"),
        node("Flatten", "means", "row"),
        node("Gemm", "row w", "y"),
    ]
    expect(
        make_model(nodes, inputs, {"w": np.tile(classes / 2048, (2048, 1))}),
        inputs,
        device,
        classes,
    )


def taps_inside(size):
    """How many taps of a padded 3x3 window lie inside a square."""
    along = np.array([2, *[3] * (size - 2), 2])
    return np.outer(along, along)


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_same_padding_adds_zeros(device, precision):
    inputs = {"x": np.ones((1, 32, 33, 33), np.float32)}
    model = single_node("Conv", inputs, {"w": np.ones((4, 32, 3, 3), "f")}, auto_pad="SAME_UPPER")
    expect(model, inputs, device, 32 * taps_inside(33), "--precision", precision)


def test_plain_convolution(device):
    inputs = {"x": np.ones((1, 24, 24, 20), np.float32), "w": np.ones((24, 24, 3, 3), np.float32)}
    model = single_node("Conv", inputs, pads=[1, 1, 1, 1])
    expect(model, inputs, device, 24 * taps_inside(24)[:, [*range(19), -1]])
    check(model, {name: random(*array.shape) for name, array in inputs.items()}, device)


def test_uneven_padding(device):
    inputs = {"x": np.ones((1, 1, 4, 4), np.float32)}
    weights = {"w": np.ones((1, 1, 3, 3), np.float32)}
    model = single_node("Conv", inputs, weights, strides=[2, 2], pads=[0, 0, 1, 1])
    expect(model, inputs, device, [[9, 6], [6, 4]])


def test_depthwise_convolution_of_many_channels(device):
    inputs = {"x": np.ones((1, 816, 12, 10), np.float32)}
    weights = np.zeros((816, 1, 3, 3), np.float32)
    weights[:, 0, 1, 1] = np.arange(1, 817)
    model = single_node("Conv", inputs, {"w": weights}, group=816, pads=[1, 1, 1, 1])
    expect(model, inputs, device, weights[:, :, 1, 1:2])


@pytest.mark.parametrize(
    ("mapping", "first_row"),
    [
        ("asymmetric", [5, 4.2, 3.4, 2.6, 1.8, 1, 1, 1, 1, 1]),
        ("align_corners", np.linspace(5, 1, 10)),
        ("half_pixel", [5, 5, 5, 4.2, 3.4, 2.6, 1.8, 1, 1, 1]),
    ],
)
def test_bilinear_conventions(device, mapping, first_row):
    inputs = {"x": floats([5, 1, 1, 5], 1, 1, 2, 2)}
    constants = {"roi": None, "scales": None, "sizes": np.array([1, 1, 10, 10])}
    model = single_node(
        "Resize", inputs, constants, mode="linear", coordinate_transformation_mode=mapping
    )
    assert_close(check(model, inputs, device).outputs[0][0, 0, 0], floats(first_row, 10))


def test_pool_that_rounds_up(device):
    inputs = {"x": floats(range(-1, -10, -1), 1, 1, 3, 3)}
    model = single_node("MaxPool", inputs, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1)
    expect(model, inputs, device, [[-1, -3], [-7, -9]])


def test_product_with_a_transposed_matrix(device):
    inputs = {"a": floats([1, 2, 3, 4], 1, 1, 4)}
    inputs["b"] = floats([1, 0, 0, 0, 0, 1, 0, 0, 1, 1, 1, 1], 1, 3, 4)
    nodes = [node("Transpose", "b", "t", perm=[0, 2, 1]), node("MatMul", "a t", "y")]
    expect(make_model(nodes, inputs), inputs, device, [1, 2, 10])


def test_tensor_wider_than_a_texture(device):
    inputs = {"x": random(1, 84, 2, 432)}
    expect(
        single_node("Relu", inputs),
        inputs,
        device,
        np.maximum(inputs["x"], 0),
        "--limits",
        "powervr-ge8320",
    )

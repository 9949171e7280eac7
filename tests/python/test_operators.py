"""Operators, layouts and fusion against ONNX Runtime. Related cases share one model."""

import numpy as np
import pytest

from harness import check, check_all, make_model, node, random, refusal, single_node


def ints(*values):
    return np.array(values, np.int64)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ((1, 10, 1), (1, 10, 3)),
        ((1, 10, 1), (3,)),
        ((2, 5, 3, 7), (5, 1, 1)),
        ((2, 1, 3, 1, 2), (4, 1, 5, 1)),
        ((), (7,)),
        ((0, 3), (1, 3)),
    ],
)
def test_broadcasting_in_both_orders(device, first, second):
    inputs = {"a": random(*first), "b": random(*second)}
    check_all([node("Sub", "a b", "y"), node("Sub", "b a", "z")], inputs, {}, device)


def test_activations_at_their_extremes(device):
    x = np.array([-200, -20, -13.24, -1, -1e-4, 0, 0.15, 1, 3, 20.625, 200], np.float32)
    names = ["Relu", "Sigmoid", "Tanh", "HardSigmoid", "HardSwish", "LeakyRelu"]
    nodes = [node(name, "x", name.lower()) for name in names]
    nodes += [node("Clip", ["x", "", "top"], "clipped")]
    check_all(nodes, {"x": x}, {"top": np.float32(6)}, device)


def test_integers_are_exact(device):
    inputs = {"a": ints(7, -7, 2**24 + 1, -1, 0), "b": ints(2, 2, -1, -3, 5)}
    nodes = [node("Div", "a b", "quotient"), node("Mul", "a b", "product")]
    nodes += [node("Cast", "product", "bytes", to=3), node("Cast", "bytes", "floats", to=1)]
    check_all([*nodes, node("Cast", "a", "truths", to=9)], inputs, {}, device)


def test_integers_beyond_32_bits_are_refused():
    x = ints(1, 2)
    model = single_node("Add", {"x": x}, {"big": ints(2**40)})
    assert "does not fit 32 bits" in refusal(model, {"x": x}, 3)
    model = single_node("Add", {"x": x}, {"one": ints(1)})
    assert "does not fit 32 bits" in refusal(model, {"x": ints(1, 2**40)}, 3)


def test_batch_norm_bias_and_residual_fuse_into_the_convolution(device):
    constants = {"w": random(6, 6, 3, 3), "v": random(6, low=0.5, high=2)}
    constants |= {name: random(6) for name in ("b", "scale", "shift", "mean")}
    nodes = [
        node("Conv", "x w b", "c", pads=[1, 1, 1, 1]),
        node("BatchNormalization", "c scale shift mean v", "n"),
        node("Add", "x n", "sum"),
        node("Relu", "sum", "y"),
    ]
    result = check_all(nodes, {"x": random(2, 6, 5, 7)}, constants, device)
    assert result.report["steps"] == 3  # in, the convolution, out


@pytest.mark.parametrize("shape", [(3, 5, 4, 2), (1, 6, 27), (7, 3)])
def test_batch_norm_in_training_measures_its_batch(shape):
    x = {"x": random(*shape)}
    constants = {name: random(shape[1], low=0.5) for name in ("scale", "shift", "mean", "variance")}
    model = single_node("BatchNormalization", x, constants, "y m v", training_mode=1, momentum=0.7)
    check(model, x, "reference")


@pytest.mark.parametrize(("operator", "extreme"), [("Mul", np.inf), ("Div", 0)])
def test_an_infinite_scale_stays_out_of_the_weights(operator, extreme):
    constants = {"w": random(3, 6, 1, 1), "all": np.float32(extreme)}
    constants["one"] = np.float32([2, extreme, 3]).reshape(3, 1, 1)
    for scale in "all", "one":
        nodes = [node("Conv", "x w", "c"), node(operator, ["c", scale], "y")]
        check_all(nodes, {"x": random(1, 6, 5, 7)}, constants, "reference")


@pytest.mark.parametrize(("operator", "extreme"), [("Mul", 3e38), ("Div", 2e-38)])
def test_a_scale_that_would_overflow_the_weights_stays_out(operator, extreme):
    constants = {"w": 9 * random(3, 6, 1, 1), "scale": np.float32(extreme)}
    nodes = [node("Conv", "x w", "c"), node(operator, "c scale", "y")]
    check_all(nodes, {"x": random(1, 6, 5, 7) / 100}, constants, "reference")


def test_a_value_with_two_readers_is_not_fused_away(device):
    nodes = [
        node("Conv", "x w", "c"),
        node("Sigmoid", "c", "gate"),
        node("Mul", "c gate", "swish"),
        node("GlobalAveragePool", "swish", "mean"),
        node("Div", "two mean", "inverse"),
        node("Mul", "inverse swish", "y"),
    ]
    constants = {"w": random(5, 3, 1, 1, low=0), "two": np.float32(2)}
    check_all(nodes, {"x": random(2, 3, 4, 5, low=0)}, constants, device)


@pytest.mark.parametrize(
    ("first", "second"),
    [((5, 7), (7, 3)), ((2, 3, 5, 6), (3, 6, 7)), ((2, 4, 9), (9,)), ((9,), (2, 9, 5))],
)
def test_matrix_products(device, first, second):
    inputs = {"a": random(*first), "b": random(*second)}
    check(single_node("MatMul", inputs), inputs, device)


def test_gemm(device):
    x = random(7, 3)
    constants = {"w": random(5, 7), "c": random(3, 1)}
    model = single_node("Gemm", {"x": x}, constants, transA=1, transB=1, alpha=0.5, beta=-2.0)
    check(model, {"x": x}, device)


def test_views_of_views(device):
    nodes = [
        node("Transpose", "x", "t", perm=[0, 2, 3, 1]),
        node("Slice", "t starts ends axes steps", "s"),
        node("Shape", "s", "shape"),
        node("Gather", "shape zero", "batch"),
        node("Unsqueeze", "batch axis", "batches"),
        node("Concat", "batches rest", "flat", axis=0),
        node("Reshape", "s flat", "r"),
        node("Gather", "r picks", "y", axis=1),
        node("DepthToSpace", "x", "dcr", blocksize=2),
        node("DepthToSpace", "x", "crd", blocksize=2, mode="CRD"),
    ]
    constants = {"starts": ints(-1, 1), "ends": ints(-(2**63), 2**63 - 1), "axes": ints(1, 3)}
    constants |= {"steps": ints(-2, 3), "zero": np.int64(0), "axis": ints(0), "rest": ints(-1)}
    inputs = {"x": random(2, 8, 5, 3), "picks": ints(3, -1, 0, 7).reshape(2, 2)}
    check_all(nodes, inputs, constants, device)


def test_concatenation(device):
    nodes = [node("Conv", "x w4", "a"), node("Conv", "x w3", "b")]
    nodes += [node("Concat", "a a b", "aligned", axis=1), node("Concat", "b a", "odd", axis=1)]
    nodes += [node("Concat", ["b", "x"] * 6, "many", axis=-1)]
    constants = {"w4": random(4, 3, 1, 1), "w3": random(3, 3, 1, 1)}
    check_all(nodes, {"x": random(2, 3, 2, 3)}, constants, device)


@pytest.mark.parametrize("opset", [11, 13])
def test_softmax_and_reductions(device, opset):
    nodes = [node("MaxPool", "x", "p", kernel_shape=[1, 1]), node("Softmax", "p", "y", axis=1)]
    if opset == 13:
        nodes += [node("ReduceMean", "p", "mean", axes=[0, 3], keepdims=0)]
        nodes += [node("ReduceMax", "p", "largest", axes=[1])]
    check_all(nodes, {"x": random(2, 7, 3, 5, low=-120, high=-90)}, {}, device, opset)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_resize(device, mode):
    mappings = ["asymmetric", "align_corners", "half_pixel", "pytorch_half_pixel"]
    nodes = [
        node("Resize", ["x", "", "scales"], name, mode=mode, coordinate_transformation_mode=name)
        for name in (mappings if device == "reference" else mappings[:2])
    ]
    scales = np.array([1, 1, 2.5, 0.75], np.float32)
    check_all(nodes, {"x": random(2, 3, 6, 8)}, {"scales": scales}, device)


def test_outputs_that_are_inputs_or_constants(device):
    nodes = [node("Identity", "x", "same"), node("Shape", "x", "shape"), node("Exp", "c", "e")]
    check_all(nodes, {"x": random(3, 2)}, {"c": random(5)}, device)


def test_shapes_from_the_values_of_an_input():
    inputs = {"x": random(2, 6), "shape": ints(4, -1)}
    check(single_node("Reshape", inputs), inputs, "reference")


def test_a_bad_node_is_named():
    x = random(1, 3, 5, 5)
    model = make_model([node("Conv", "x w", "y", name="stem")], {"x": x}, {"w": random(2, 4, 1, 1)})
    assert 'node "stem" (Conv): weights [2, 4, 1, 1]' in refusal(model, {"x": x}, 2)

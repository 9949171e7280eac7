"""--precision fp16: what is stored as halves, and what must not be."""

import json

import numpy as np
import onnx
import pytest

from harness import DRIVERS, make_model, node, ocellus, oracle, random, run, single_node

on_drivers = pytest.mark.parametrize("device", DRIVERS)
# Which values stay wide does not depend on the device.
on_one_driver = pytest.mark.parametrize("device", ["gles"])


def run_fp16(model, inputs, device):
    return run(model, inputs, device, "--precision", "fp16")


def ones(*shape):
    return np.ones(shape, np.float32)


def scalar(value):
    return np.array(value, np.float32)


def two_convolutions(scale=1):
    inputs = {"x": random(1, 8, 30, 30)}
    nodes = [node("Conv", "x v", "a"), node("Conv", "a w", "y")]
    weights = {"v": random(64, 8, 1, 1), "w": random(8, 64, 1, 1) * np.float32(scale)}
    return make_model(nodes, inputs, weights), inputs


def after_a_layer(x, nodes, **constants):
    """The nodes read `a`, a copy of x that has been through a step whose result may be halves."""
    first = node("MaxPool", "x", "a", kernel_shape=[1, 1])
    return make_model([first, *nodes], {"x": x}, constants, opset=13), {"x": x}


def test_halves_are_stored_and_the_result_says_so(device):
    model, inputs = two_convolutions()
    wide, narrow = run(model, inputs, device), run_fp16(model, inputs, device)
    assert narrow.outputs[0].dtype == np.float32
    assert wide.report["precision"] == "fp32"
    if device not in DRIVERS:
        assert narrow.report["precision"] == "fp32"
        np.testing.assert_array_equal(narrow.outputs[0], wide.outputs[0])
        return
    assert narrow.report["precision"] == "fp16"
    assert narrow.report["weight_bytes"] == wide.report["weight_bytes"] / 2
    assert narrow.report["activation_bytes"] < 0.75 * wide.report["activation_bytes"]
    error = np.abs(narrow.outputs[0] - wide.outputs[0]).max() / np.abs(wide.outputs[0]).max()
    assert 0 < error < 2e-3


@on_drivers
def test_same_padding(device):
    conv = node("Conv", "a w", "y", auto_pad="SAME_UPPER")
    model, inputs = after_a_layer(ones(1, 32, 33, 33), [conv], w=ones(32, 32, 3, 3))
    (y,) = run_fp16(model, inputs, device).outputs
    assert (y[0, 0, 0, 0], y[0, 0, 0, 1], y[0, 0, 1, 1]) == (128, 192, 288)
    np.testing.assert_array_equal(y, *oracle(model, inputs))


@on_drivers
def test_a_sum_beyond_the_largest_half(device):
    nodes = [
        node("ReduceSum", "a axes", "sum"),
        node("ReduceMean", "a", "mean", axes=[2, 3]),
        node("Concat", "sum mean", "y", axis=1),
    ]
    model, inputs = after_a_layer(6 * ones(1, 1, 112, 112), nodes, axes=np.array([2, 3]))
    assert run_fp16(model, inputs, device).outputs[0].ravel().tolist() == [75264, 6]


@on_drivers
def test_epsilon_under_a_root(device):
    """The sum has two readers, so it is stored."""
    nodes = [
        node("Add", "a epsilon", "b"),
        node("Sqrt", "b", "root"),
        node("Div", "root b", "c"),
        node("MaxPool", "c", "y", kernel_shape=[1, 1]),
    ]
    x = np.array([0.84, 0], np.float32).reshape(1, 1, 1, 2)
    model, inputs = after_a_layer(x, nodes, epsilon=scalar(1e-5))
    (y,) = run_fp16(model, inputs, device).outputs
    np.testing.assert_allclose(y.ravel(), [1.09108, 316.228], rtol=1e-5)


@on_one_driver
@pytest.mark.parametrize("size", [1e-4, 1e3])
def test_the_squares_of_a_variance(device, size):
    nodes = [node("Mul", "a a", "squares"), node("ReduceMean", "squares", "y", axes=[1, 3])]
    halves = (random(1, 5, 3, 40) * size).astype(np.float16)  # only their squares can be spoilt
    model, inputs = after_a_layer(halves.astype(np.float32), nodes)
    np.testing.assert_allclose(
        *run_fp16(model, inputs, device).outputs, *oracle(model, inputs), 1e-5
    )


@on_one_driver
def test_partial_sums_that_cancel(device):
    inputs = {"x": np.repeat(scalar([[10, -10]]), 8200, axis=1)}
    inputs["x"][0, 0] += 1
    model = make_model(
        [node("MatMul", "x v", "a"), node("MatMul", "a w", "y")],
        inputs,
        {"v": ones(16400, 1), "w": ones(1, 1)},
    )
    assert run_fp16(model, inputs, device).outputs[0].tolist() == [[1]]


@on_one_driver
@pytest.mark.parametrize("scale", [1e-7, 1e6])
def test_weights_that_halves_cannot_hold(device, scale):
    model, inputs = two_convolutions(scale)
    (expected,) = oracle(model, inputs)
    (y,) = run_fp16(model, inputs, device).outputs
    np.testing.assert_allclose(y, expected, atol=2e-3 * np.abs(expected).max())


@on_one_driver
def test_bench_allows_for_halves_only_where_there_are_some(device, tmp_path):
    def bench(model, *options):
        onnx.save(model, tmp_path / "model.onnx")
        options = [tmp_path / "model.onnx", "--device", device, "--runs", 1, "--json", *options]
        return json.loads(ocellus("bench", *options).stdout)

    model, _ = two_convolutions()
    assert bench(model)["tolerance"] == 1e-4
    report = bench(model, "--precision", "fp16")
    assert report["checked"]
    assert 1e-4 < report["error"] < report["tolerance"] == 1e-2
    scores = make_model([node("Sigmoid", "x", "y")], {"x": random(9, dtype=np.float16)})
    assert bench(scores)["tolerance"] == 1e-1
    assert bench(single_node("Tanh", {"x": random(999, dtype=np.float16)}))["checked"]

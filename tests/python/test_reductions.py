"""Reductions, scans and norms, in each layout that a tensor may arrive in."""

import itertools

import numpy as np
import pytest

from harness import (
    SWEPT_DEVICES,
    assert_close,
    check,
    check_all,
    make_model,
    node,
    random,
    run,
    single_node,
)

REDUCTIONS = ["L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]
# Row-major, with channels in vectors, and as a view that is not whole.
SOURCES = {
    "plain": node("Identity", "x", "s"),
    "channels": node("MaxPool", "x", "s", kernel_shape=[1, 1]),
    "transposed": node("Transpose", "x", "s", perm=[0, 3, 1, 2]),
}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("shape", [(2, 5, 3, 2), (1, 6, 1, 3)])
def test_every_set_of_axes(source, shape):
    nodes, constants = [SOURCES[source]], {}
    for count in range(1, 5):
        for axes in itertools.combinations(range(4), count):
            name = "".join(map(str, axes))
            constants[name] = np.array(axes)
            nodes += [node(f"Reduce{r}", ["s", name], r + name) for r in REDUCTIONS]
            nodes += [node("MeanVarianceNormalization", "s", f"norm{name}", axes=axes)] * (
                count > 2 and shape[0] > 1
            )
    for axis, last in itertools.product(range(4), range(2)):
        nodes += [
            node(n, "s", f"{n}{axis}{last}", axis=axis, select_last_index=last)
            for n in ("ArgMax", "ArgMin")
        ]
        nodes += [node("LpNormalization", "s", f"unit{axis}{last}", axis=axis, p=1 + last)]
        nodes += [node(("Hardmax", "LogSoftmax")[last], "s", f"max{axis}{last}", axis=axis)]
    x = random(*shape, dtype=np.int32, low=2, high=6).astype(np.float32) / 4  # with ties
    check_all(nodes, {"x": x}, constants, "reference", opset=18)


@pytest.mark.slow
@pytest.mark.parametrize("device", SWEPT_DEVICES)
def test_long_axes(device):
    x = random(2, 70001, dtype=np.int32, low=-50, high=50)
    nodes = [
        node("ArgMax", "x", "first", axis=1),
        node("CumSum", "x one", "sums", reverse=1, exclusive=1),
    ]
    check_all(nodes, {"x": x}, {"one": np.int64(1)}, device)


@pytest.mark.parametrize("length", [0, 1, 32, 33, 1025])
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_running_sums(length, dtype):
    flags = itertools.product(range(2), range(2))
    nodes = [node("CumSum", "x zero", f"y{r}{e}", reverse=r, exclusive=e) for r, e in flags]
    check_all(nodes, {"x": random(length, 5, dtype=dtype)}, {"zero": np.int64(0)}, "reference")


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "int32", "bool"])
def test_extremes_of_integers_and_of_nothing(dtype):
    lowest, highest = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    nodes = [node("ReduceMax", "x axes", "high"), node("ReduceMin", "x axes", "low")]
    for length in (0, 7):
        x = random(3, length, dtype=dtype, low=max(lowest, -99), high=min(highest, 99))
        model = make_model(nodes, {"x": x}, {"axes": np.array([1])}, ["high", "low"], opset=20)
        high, low = run(model, {"x": x}, "reference").outputs
        assert_close(high, x.max(1, keepdims=True, initial=lowest))
        assert_close(low, x.min(1, keepdims=True, initial=highest))


@pytest.mark.parametrize("device", SWEPT_DEVICES)
def test_log_sum_exp_at_the_extremes(device):
    x = np.array([[1000, 1000], [-1000, -1001], [-np.inf, -np.inf], [np.inf, 0]], np.float32)
    model = single_node("ReduceLogSumExp", {"x": x}, axes=[1], keepdims=0)
    assert_close(run(model, {"x": x}, device).outputs[0], np.logaddexp(*x.T))


@pytest.mark.parametrize(
    ("device", "operator"),
    [(d, "InstanceNormalization") for d in SWEPT_DEVICES]
    + [("reference", "GroupNormalization"), ("reference", "LayerNormalization")],
)
def test_a_large_mean_does_not_cancel_the_variance(device, operator):
    x = random(2, 6, 37, 41) + 100
    is_layer = operator == "LayerNormalization"
    constants = {
        name: np.full(41 if is_layer else 6, value, np.float32)
        for name, value in (("scale", 1), ("bias", 0))
    }
    groups = {"num_groups": 2} if operator == "GroupNormalization" else {}
    model = single_node(operator, {"x": x}, constants, opset=21, **groups)
    rows = x.astype(np.float64).reshape(-1, 41 if is_layer else 37 * 41 * (3 if groups else 1))
    expected = (rows - rows.mean(1, keepdims=True)) / np.sqrt(rows.var(1, keepdims=True) + 1e-5)
    (actual,) = run(model, {"x": x}, device).outputs
    np.testing.assert_allclose(actual, expected.reshape(x.shape), atol=5e-4)


def test_onnx_runtimes_own_norms():
    own = {"domain": "com.microsoft", "epsilon": 1e-3}
    nodes = [
        node("SkipLayerNormalization", "x skip scale shift bias", ["a", "", "", "sum"], **own),
        node("SkipSimplifiedLayerNormalization", "x skip scale bias", "b", **own),
        node("SimplifiedLayerNormalization", "x scale", "c"),
    ]
    constants = {name: random(9) for name in ("scale", "shift", "bias")}
    check_all(nodes, {"x": random(2, 3, 9), "skip": random(3, 9)}, constants, "reference")


@pytest.mark.parametrize("size", [1, 5, 31])
def test_local_response(size):
    nodes = [node("LRN", "x", "y", size=size, alpha=0.7, bias=1.5)]
    check_all(nodes, {"x": random(2, 17, 3, 2)}, {}, "reference")


@pytest.mark.parametrize(
    "last",
    [
        node("Softmax", "m", "n"),
        node("LayerNormalization", "m scale bias", "n"),
        node("RMSNormalization", "m scale", "n"),
    ],
    ids=lambda each: each.op_type,
)
def test_a_norm_between_products_takes_at_most_three_steps(last):
    constants = {"w": random(12, 12), "scale": random(12), "bias": random(12)}
    first, second = node("MatMul", "x w", "m"), node("MatMul", "n w", "y")
    steps = [
        check_all(
            [first, middle, second], {"x": random(2, 7, 12)}, constants, "reference", 23
        ).report["steps"]
        for middle in (node("Identity", "m", "n"), last)
    ]
    assert steps[1] - steps[0] <= 3


def test_cases_on_which_other_engines_failed(device):
    """A sum beyond float16's range, and one with fewer terms than a work-group has threads."""
    inputs = {"x": np.full((1, 112, 112, 1), 6, np.float32), "few": np.float32([range(1, 9)])}
    nodes = [node("ReduceSum", "x plane", "sum"), node("ReduceMean", "x plane", "mean")]
    nodes += [node("ReduceSum", "few row", "total")]
    result = check_all(nodes, inputs, {"plane": [1, 2], "row": [1]}, device, opset=18)
    assert [output.item() for output in result.outputs] == pytest.approx([75264, 6, 36], rel=1e-6)


@pytest.mark.parametrize("square", [node("Pow", "d two", "q"), node("Mul", "d d", "q")])
@pytest.mark.parametrize("shape", [(2, 7, 12), (3, 5)])
def test_a_layer_norm_that_is_spelt_out_takes_no_more_steps(square, shape):
    inputs = {"x": random(*shape) + 3}
    weights = {"scale": random(shape[-1]), "bias": random(shape[-1])}
    nodes = [
        node("ReduceMean", "x", "mean", axes=[-1]),
        node("Sub", "x mean", "d"),
        square,
        node("ReduceMean", "q", "variance", axes=[-1]),
        node("Add", "variance epsilon", "padded"),
        node("Sqrt", "padded", "deviation"),
        node("Div", "d deviation", "normal"),
        node("Mul", "normal scale", "scaled"),
        node("Add", "scaled bias", "y"),
    ]
    constants = weights | {"two": np.float32(2), "epsilon": np.float32(1e-5)}
    spelt = check(make_model(nodes, inputs, constants), inputs, "reference")
    short = check(single_node("LayerNormalization", inputs, weights), inputs, "reference")
    assert spelt.report["steps"] <= short.report["steps"]


@pytest.mark.parametrize("groups", [1, 2, 3, 12])
def test_a_group_norm_as_pytorch_exports_it(groups):
    constants = {"w": random(12, 3, 1, 1), "scale": random(groups), "bias": random(groups)}
    constants |= {"grouped": np.array([2, groups, -1]), "picture": np.array([2, 12, 5, 7])}
    nodes = [
        node("Conv", "x w", "c"),
        node("Reshape", "c grouped", "g"),
        node("InstanceNormalization", "g scale bias", "n"),
        node("Reshape", "n picture", "y"),
    ]
    check_all(nodes, {"x": random(2, 3, 5, 7)}, constants, "cpu")


@pytest.mark.parametrize("length", [2, 4, 5])
def test_a_sum_over_a_few_blocks_of_channels(length):
    constants = {"w": random(6 * length, 3, 1, 1), "axis": np.array([1])}
    constants |= {"split": np.array([2, length, 6, 5, 7])}
    nodes = [node("Conv", "x w", "c"), node("Reshape", "c split", "s")]
    check_all(
        [*nodes, node("ReduceSum", "s axis", "y")], {"x": random(2, 3, 5, 7)}, constants, "cpu"
    )

"""What operator sets later than the pinned onnx package's have added, against NumPy."""

import itertools

import numpy as np
import onnx
import pytest

from harness import also_on, assert_close, make_model, node, random, refusal, run

INF, NAN = np.inf, np.nan


def model_of(nodes, inputs, constants=None, opset=29):
    """The package cannot infer these types and shapes, so the outputs state none."""
    model = make_model([node("Identity", list(inputs)[:1], "unused")], inputs, constants)
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    model.graph.ClearField("output")
    model.graph.output.extend(onnx.ValueInfoProto(name=each.output[0]) for each in nodes)
    model.opset_import[0].version, model.ir_version = opset, 14
    return model


def results(operator, inputs, forms, device="reference", opset=29):
    """One for each set of attributes in `forms`."""
    nodes = [node(operator, inputs, f"y{i}", **form) for i, form in enumerate(forms)]
    return run(model_of(nodes, inputs, opset=opset), inputs, device).outputs


def pairs(first, second, dtype):
    a, b = np.array(list(itertools.product(first, second)), dtype).T
    return {"a": a, "b": b}


def assert_same_floats(actual, expected, rtol=0):
    np.testing.assert_allclose(actual, expected, rtol=rtol)
    np.testing.assert_array_equal(
        np.signbit(actual[actual == 0]), np.signbit(expected[actual == 0])
    )


@pytest.mark.parametrize(
    ("dtype", "device"),
    [("int8", "cpu"), ("int16", "reference"), ("int32", "reference"), ("int32", "gles")],
)
def test_signed_shifts(dtype, device):
    limits = np.iinfo(dtype)
    shifts = [-1, 0, 1, limits.bits - 1, limits.bits, 33, 100]
    inputs = pairs([limits.min, -5, -1, 0, 5, limits.max], shifts, dtype)
    left, right = results(
        "BitShift", inputs, [{"direction": "LEFT"}, {"direction": "RIGHT"}], device
    )
    np.testing.assert_array_equal(left, inputs["a"] << inputs["b"], strict=True)
    np.testing.assert_array_equal(right, inputs["a"] >> inputs["b"], strict=True)


def test_shifts_of_int64():
    inputs = pairs([-5, 5], [-1, 3, 64], np.int64)
    left, right = results("BitShift", inputs, [{"direction": "LEFT"}, {"direction": "RIGHT"}])
    assert left.tolist() == [0, -40, 0, 0, 40, 0]
    assert right.tolist() == [-1, -1, -1, 0, 0, 0]


@np.errstate(all="ignore")
@also_on("gles")
def test_the_modulo_of_floats(device):
    values = [0.0, -0.0, 2.5, -2.5, 5, -7, INF, -INF, NAN]
    inputs = pairs(values, values, np.float32)
    assert_same_floats(results("Mod", inputs, [{}], device)[0], inputs["a"] % inputs["b"])


@np.errstate(all="ignore")
@also_on("gles")
def test_expm1_and_log1p_are_accurate_near_zero(device):
    sizes = np.concatenate([np.geomspace(1e-30, 1e30, 400), np.linspace(0, 2, 81), [INF, NAN]])
    inputs = {"x": np.concatenate([sizes, -sizes]).astype(np.float32)}
    model = model_of([node("Expm1", "x", "a"), node("Log1p", "x", "b")], inputs)
    outputs = run(model, inputs, device).outputs
    for actual, function in zip(outputs, [np.expm1, np.log1p], strict=True):
        assert_same_floats(actual, function(inputs["x"]), rtol=2e-5)


@np.errstate(all="ignore")
@also_on("gles")
def test_log_cum_sum_exp(device):
    x = random(70, 5) + np.float32([0, 1000, -1000, 0, 0])
    x[:40, 3], x[[3, 5, 50], 4] = -INF, [INF, INF, NAN]
    (actual,) = results("LogCumSumExp", {"x": x}, [{}], device)
    np.testing.assert_allclose(actual, np.logaddexp.accumulate(np.float64(x)), 1e-6, 1e-5)


def test_gated_units():
    inputs = {"a": random(3, 5, low=-4, high=4), "b": random(3, 5)}
    for gated, plain, forms in [
        ("SwiGLU", "Swish", [{}, {"alpha": 0.5}]),
        ("GeGLU", "Gelu", [{}, {"approximate": "tanh"}]),
    ]:
        gates = results(plain, {"a": inputs["a"]}, forms)
        for actual, gate in zip(results(gated, inputs, forms), gates, strict=True):
            np.testing.assert_allclose(actual, gate * inputs["b"], rtol=1e-6)


@pytest.mark.parametrize("shape", [(4,), (2, 3, 4, 4)])
def test_gemm_of_any_rank(shape):
    a, b, c = random(*shape), random(5, 4), random(5)
    forms = [{"transB": 1}, {"transA": 1, "transB": 1, "alpha": 2.0}]
    plain, turned = results("Gemm", {"a": a, "b": b, "c": c}, forms)
    assert_close(plain, a @ b.T + c)
    assert_close(turned, 2 * (a.swapaxes(-1, -2) if a.ndim > 1 else a) @ b.T + c)


def test_space_to_depth_with_channels_first():
    x = random(2, 3, 4, 6)
    (actual,) = results("SpaceToDepth", {"x": x}, [{"blocksize": 2, "mode": "CRD"}])
    blocks = x.reshape(2, 3, 2, 2, 3, 2).transpose(0, 1, 3, 5, 2, 4)
    np.testing.assert_array_equal(actual, blocks.reshape(2, 12, 2, 3))


def test_normalising_over_no_axes_is_over_all():
    x = random(3, 5)
    only = node("MeanVarianceNormalization", "x", "y", epsilon=0.5)
    only.attribute.add(name="axes", type=onnx.AttributeProto.INTS)
    (actual,) = run(model_of([only], {"x": x}), {"x": x}, "reference").outputs
    assert_close(actual, (x - x.mean()) / (x.std() + np.float32(0.5)))


@pytest.mark.parametrize(
    ("opset", "form", "alpha", "beta"),
    [(28, {}, 25 / 46, 21 / 46), (29, {}, 0.54, 0.46), (29, {"alpha": 0.7, "beta": 0.2}, 0.7, 0.2)],
)
def test_hamming_window(opset, form, alpha, beta):
    (actual,) = results("HammingWindow", {"size": np.int32(9)}, [form], opset=opset)
    assert_close(actual, np.float32(alpha - beta * np.cos(2 * np.pi * np.arange(9) / 9)))


@pytest.mark.parametrize("dtype", [np.float32, np.int8])
@pytest.mark.parametrize("depth", [0, 1, 2])
def test_scatter_nd_takes_means(depth, dtype):
    data = random(4, 3, dtype=dtype, low=-128, high=127)
    indices = random(7, depth, dtype=np.int32, low=-3, high=2)
    updates = random(7, *data.shape[depth:], dtype=dtype, low=-128, high=127)
    sums, counts = np.float64(data), np.ones(data.shape)
    for index, update in zip(indices, updates, strict=True):
        sums[tuple(index)] += update
        counts[tuple(index)] += 1
    inputs = {"data": data, "indices": indices, "updates": updates}
    (actual,) = results("ScatterND", inputs, [{"reduction": "mean"}])
    assert_close(actual, dtype(sums / counts if dtype == np.float32 else sums // counts))


def test_scatter_elements_takes_means():
    inputs = {"x": np.float32([1, 2, 7]), "at": np.int64([0, 1, 0]), "new": np.float32([3, 4, 8])}
    assert results("ScatterElements", inputs, [{"reduction": "mean"}])[0].tolist() == [4, 3, 7]


@pytest.mark.parametrize("lengths", [None, [6, 2]])
def test_attention_windows_and_padded_caches(lengths):
    q, k, v = random(2, 1, 3, 4), random(2, 1, 6, 4), random(2, 1, 6, 4)
    inputs = {"q": q, "k": k, "v": v} | ({"lengths": np.int64(lengths)} if lengths else {})
    names = ["q", "k", "v", *(["", "", "", "lengths"] if lengths else [])]
    nodes = [
        node("Attention", names, "causal", is_causal=1),
        node("Attention", names, "window", left_window_size=1, right_window_size=2),
    ]
    ends = np.reshape(lengths or [6, 6], (2, 1, 1, 1))
    ahead = np.arange(6) - np.arange(3)[:, None] - (ends - 3 if lengths else 0)
    outputs = run(model_of(nodes, inputs, opset=25), inputs, "reference").outputs
    for actual, seen in zip(outputs, [ahead <= 0, (ahead >= -1) & (ahead <= 2)], strict=True):
        weights = np.exp(q @ k.swapaxes(2, 3) / 2) * (seen & (np.arange(6) < ends))
        assert_close(actual, weights / np.maximum(weights.sum(3, keepdims=True), 1e-30) @ v)


@pytest.mark.parametrize(
    ("operator", "arrays", "status", "words"),
    [
        ("SwiGLU", [random(2, 3), random(3)], 2, "must have one shape"),
        ("ScatterElements", [[True], [0], [True]], 2, "bools have no mean"),
        ("ScatterElements", np.int32([[2**30], [0], [2**30]]), 3, "does not fit 32 bits"),
        ("Log1p", [[2**-53 - 1]], 3, "within 1e-4 of -1"),
        ("GroupedMatMul", [random(2, 3)], 3, "GroupedMatMul"),
    ],
)
def test_refusals(operator, arrays, status, words):
    inputs = {f"x{i}": np.asarray(array) for i, array in enumerate(arrays)}
    form = {"reduction": "mean"} if operator == "ScatterElements" else {}
    assert words in refusal(model_of([node(operator, inputs, "y", **form)], inputs), inputs, status)

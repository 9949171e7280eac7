"""Operators that move, pad, pick and make elements, against ONNX Runtime and bit for bit."""

import numpy as np
import pytest
from onnx import numpy_helper

from harness import (
    also_on,
    check,
    draw,
    make_model,
    node,
    oracle,
    random,
    refusal,
    rounds,
    run,
    single_node,
)

TYPES = [np.float32, np.uint8, np.int64, np.float16, np.int8, np.int32]


def ints(*values):
    return np.array(values, np.int64)


def values_of(shape, index):
    dtype = TYPES[index % len(TYPES)]
    return random(*shape, dtype=dtype, low=0 if dtype == np.uint8 else -100, high=100)


def check_exactly(model, inputs, device):
    result = run(model, inputs, device)
    for actual, expected in zip(result.outputs, oracle(model, inputs), strict=True):
        np.testing.assert_array_equal(actual, expected, strict=True)
    return result


def stored_variously(shape, index):
    """Nodes that make "x" of `shape` from the input "given", as it is or as a view of channels."""
    if index % 3 == 0 or len(shape) < 3:
        return [node("Identity", "given", "x")], values_of(shape, index // 3)
    order = np.argsort(random(len(shape))) if index % 3 == 2 else np.arange(len(shape))
    nodes = [
        node("MaxPool", "given", "pooled", kernel_shape=[1] * (len(shape) - 2)),
        node("Transpose", "pooled", "x", perm=np.argsort(order).tolist()),
    ]
    return nodes, random(*np.array(shape)[order])


def random_shape(lowest=1):
    return [[1, 2, 3, 4, 5, 8, 12][draw(0, 6)] for _ in range(draw(lowest, 4))]


def check_on_x(nodes, shape, constants, index, device, inputs=None, opset=21):
    """Checks the last node's outputs as they are, and as a pool's input where they can be."""
    first, given = stored_variously(shape, index)
    inputs = {"given": given} | (inputs or {})
    if callable(constants):
        constants = constants(given.dtype)
    outputs = list(nodes[-1].output)
    result = oracle(make_model(first + nodes, inputs, constants, opset=opset), inputs)[0]
    if len(first) > 1 and 3 <= result.ndim <= 5 and result.size:
        nodes = [*nodes, node("MaxPool", outputs[:1], "z", kernel_shape=[1] * (result.ndim - 2))]
        outputs.append("z")
    return check_exactly(
        make_model(first + nodes, inputs, constants, outputs, opset), inputs, device
    )


@also_on("gles")
def test_random_pads(device):
    for index in rounds(device, 3):
        shape = random_shape(3 if index < 3 else 1)
        mode = ["constant", "reflect", "edge", "wrap", "constant"][index % 5]
        axes = [axis for axis in range(-len(shape), 0) if draw(0, 2)] or [0]
        pads = [draw(0, shape[axis] - 1 if mode == "reflect" else 4) for axis in axes + axes]
        if mode in ("constant", "edge") and shape[axes[0]] > 1:
            pads[0] -= 1
        constants = {"pads": ints(*pads), "axes": ints(*axes)}
        nodes = [node("Pad", "x pads value axes", "y", mode=mode)]
        check_on_x(
            nodes, shape, lambda t, c=constants: c | {"value": np.array(7, t)}, index, device
        )


@pytest.mark.parametrize("mode", ["reflect", "wrap", "edge"])
def test_pads_wider_than_the_input(mode):
    x = random(3, 1)
    model = single_node("Pad", {"x": x}, {"pads": ints(8, 2, 7, 3)}, opset=19, mode=mode)
    actual = run(model, {"x": x}, "reference").outputs[0]
    np.testing.assert_array_equal(actual, np.pad(x, [(8, 7), (2, 3)], mode))


def test_pads_of_old_and_empty_kinds():
    x = random(2, 3)
    check_exactly(
        single_node("Pad", {"x": x}, opset=7, pads=[1, 0, 0, 2], value=1.5), {"x": x}, "reference"
    )
    x = random(0, 3)
    check_exactly(single_node("Pad", {"x": x}, {"pads": ints(1, 0, 1, 2)}), {"x": x}, "reference")


@also_on("vulkan")
def test_channels_padded_by_whole_vectors(device):
    nodes = [node("Pad", "x pads", "y")]
    check_on_x(nodes, [2, 8, 3, 5], {"pads": ints(0, 4, 1, 0, 0, 8, 0, 2)}, 1, device)


@pytest.mark.parametrize(
    ("pads", "value", "is_folded"),
    [
        ((0, 1, 0, 0, 0, 2, 3, 0), 0, True),
        ((0, -1, 2, 0, 0, 1, -2, 0), 0, False),  # the crop takes a step
        ((0, 1, 0, 0, 0, 2, 3, 0), 1, False),
        ((1, 1, 0, 0, 0, 2, 3, 0), 0, False),
    ],
)
def test_zeros_before_a_convolution_become_its_padding(pads, value, is_folded):
    inputs = {"x": random(1, 6, 7, 5)}
    constants = {"pads": ints(*pads), "value": np.float32(value), "w": random(4, 5, 3, 3)}
    nodes = [
        node("Relu", "x", "r"),
        node("Transpose", "r", "t", perm=[0, 3, 1, 2]),
        node("MaxPool", "t", "m", kernel_shape=[1, 1]),
        node("Transpose", "m", "last", perm=[0, 2, 3, 1]),
        node("Pad", "last pads value", "padded"),
        node("Transpose", "padded", "first", perm=[0, 3, 1, 2]),
        node("Conv", "first w", "y", strides=[2, 1], pads=[1, 0, 0, 1]),
    ]
    padded = check(make_model(nodes, inputs, constants), inputs, "reference").report["steps"]
    nodes[4] = node("Identity", "last", "padded")
    bare = check(make_model(nodes, inputs, constants), inputs, "reference").report["steps"]
    assert padded == bare + (not is_folded)


@also_on("vulkan")
def test_random_tiles_expansions_and_crops(device):
    for index in rounds(device, 2):
        shape = random_shape()
        operator = ["Tile", "CenterCropPad", "Expand", "Tile"][index % 4]
        sizes = {
            "Tile": draw(1, 3, len(shape)),
            "CenterCropPad": draw(1, 9, len(shape)),
            "Expand": [2, *(draw(1, 3) if size == 1 else [1, size][draw(0, 1)] for size in shape)],
        }[operator]
        check_on_x([node(operator, "x sizes", "y")], shape, {"sizes": ints(*sizes)}, index, device)


@also_on("gles-fragment")
def test_random_splits_and_slices(device):
    for index in rounds(device, 2):
        shape = random_shape()
        axis = draw(-len(shape), len(shape) - 1)
        first = draw(0, shape[axis] // 4) * 4 if index % 2 else draw(0, shape[axis])
        constants = {"parts": ints(first, shape[axis] - first)}
        nodes = [node("Split", "x parts", "a b", axis=axis)]
        if index % 4 == 1:
            nodes.append(node("Concat", "a b b a", "y", axis=axis))
        elif index % 4 == 2:
            constants |= {
                "back": ints(-1),
                "front": ints(-99),
                "axis": ints(draw(0, len(shape) - 1)),
            }
            nodes.append(node("Slice", "b back front axis back", "y"))
        check_on_x(nodes, shape, constants, index, device)


def test_splits_without_sizes():
    x = random(7, 6)
    for opset, attributes in [
        (18, {"num_outputs": 3}),
        (13, {"axis": 1}),
        (7, {"split": [1, 2, 4]}),
    ]:
        model = single_node("Split", {"x": x}, outputs="a b c", opset=opset, **attributes)
        check_exactly(model, {"x": x}, "reference")


@also_on("gles")
def test_space_to_depth(device):
    check_on_x([node("SpaceToDepth", "x", "y", blocksize=2)], [2, 4, 6, 4], {}, 1, device)


def test_tensors_made_while_planning():
    x = random(3, 5)
    constants = {"a": np.int64(9), "b": np.int64(-4), "c": np.int64(-3)}
    constants |= {"d": np.float32(0.5), "e": np.float32(3), "f": np.float32(0.75)}
    nodes = [
        node("Size", "x", "size"),
        node("Shape", "x", "shape"),
        node("ConstantOfShape", "shape", "zeros"),
        node("ConstantOfShape", "shape", "sevens", value=numpy_helper.from_array(ints(7))),
        node("Range", "a b c", "down"),
        node("Range", "b a c", "none"),
        node("Range", "d e f", "up"),
        *(node("EyeLike", "x", f"eye{k}", k=k, dtype=7 if k else None) for k in (-3, -1, 0, 4, 5)),
    ]
    outputs = [each.output[0] for each in nodes]
    check_exactly(make_model(nodes, {"x": x}, constants, outputs), {"x": x}, "reference")


@also_on("gles-fragment")
def test_random_gathers(device):
    for index in rounds(device, 3):
        shape = random_shape(2)
        axis = draw(0, len(shape) - 1)
        operator = ["GatherND", "GatherElements", "Gather", "Gather"][index % 4]
        attributes = {"axis": axis}
        if operator == "GatherND":
            attributes = {"batch_dims": axis}
            lengths = shape[axis : draw(axis + 1, len(shape))]
            outer = shape[:axis] + draw(1, 3, draw(0, 2))
            parts = [random(*outer, dtype=np.int64, low=-n, high=n - 1) for n in lengths]
            indices = np.stack(parts, axis=-1)
        else:
            sizes = draw(1, 4, draw(0, 2))
            if operator == "GatherElements":
                sizes = [draw(1, 9 if i == axis else n) for i, n in enumerate(shape)]
            indices = random(*sizes, dtype=np.int32, low=-shape[axis], high=shape[axis] - 1)
        given = {"indices": indices}
        constants, inputs = (given, {}) if draw(0, 1) else ({}, given)
        nodes = [node(operator, "x indices", "y", **attributes)]
        check_on_x(nodes, shape, constants, index, device, inputs)


@also_on("vulkan")
def test_random_top_k(device):
    for index in rounds(device, 1):
        shape = random_shape()
        axis = draw(0, len(shape) - 1)
        shape[axis] = draw(1, 300) if device == "reference" else 13
        k = [draw(1, shape[axis]), min(3, shape[axis]), shape[axis], 0][index % 7 % 4]
        # Few distinct values, so that the order of equal ones counts.
        x = random(*shape, dtype=np.int32, low=-9, high=9).astype(["f", "i", "l", "e"][index % 4])
        model = single_node(
            "TopK", {"x": x}, {"k": ints(k)}, "values indices", axis=axis, largest=draw(0, 1)
        )
        check_exactly(model, {"x": x}, device)


def test_top_k_of_special_floats():
    x = np.array([0.0, -np.inf, -np.nan, -0.0, 1e-40, np.inf, np.nan, -1, 0.0], np.float32)
    model = single_node("TopK", {"x": x}, outputs="values indices", opset=9, k=9)
    values, indices = run(model, {"x": x}, "reference").outputs
    assert indices.tolist() == [2, 6, 5, 4, 0, 3, 8, 7, 1]
    assert values.tobytes() == x[indices].tobytes()


@also_on("gles")
def test_random_scatters(device):
    for index in rounds(device, 2):
        shape = random_shape(1 if device == "reference" else 3)
        reduction = ["add", "none", "max", "none", "min"][index % 5]
        most = 70 if device == "reference" else 4
        if index % 2:
            lengths = shape[: draw(1, len(shape))]
            outer = [draw(1, most), 1][: draw(0, 2)]
            parts = [random(*outer, dtype=np.int64, low=-n, high=n - 1) for n in lengths]
            indices, sizes = np.stack(parts, axis=-1), outer + shape[len(lengths) :]
            nodes = [node("ScatterND", "x indices updates", "y", reduction=reduction)]
        else:
            axis = draw(0, len(shape) - 1)
            sizes = [draw(1, most if i == axis else n) for i, n in enumerate(shape)]
            indices = random(*sizes, dtype=np.int64, low=-shape[axis], high=shape[axis] - 1)
            nodes = [
                node("ScatterElements", "x indices updates", "y", axis=axis, reduction=reduction)
            ]
        first, given = stored_variously(shape, index % 3)
        inputs = {"given": given, "updates": random(*sizes)}
        constants = {}
        (constants if index % 4 > 1 else inputs)["indices"] = indices
        check(make_model(first + nodes, inputs, constants, opset=18), inputs, device)


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32, np.bool_])
def test_scatter_products(dtype):
    inputs = {"x": random(3, dtype=np.int32, low=1, high=9).astype(dtype), "i": ints(2, 0, 2, 2)}
    inputs["u"] = np.array([7, 0, 9, 11]).astype(dtype)
    check_exactly(single_node("ScatterElements", inputs, reduction="mul"), inputs, "reference")


def test_constant_indices_are_inverted_while_planning():
    inputs = {"x": random(50, 6), "u": random(20, 6)}
    indices = np.argsort(random(50))[:20, None]
    model = make_model([node("ScatterND", "x i u", "y", reduction="add")], inputs, {"i": indices})
    assert check_exactly(model, inputs, "reference").report["steps"] == 1


@pytest.mark.slow
def test_long_sorts_and_scatters():
    x = random(200_000)
    check_exactly(single_node("TopK", {"x": x}, {"k": ints(150_000)}, "v i"), {"x": x}, "reference")
    inputs = {"x": ints(1, 2, 3), "i": random(200_000, dtype=np.int64, low=0, high=1)}
    inputs["u"] = random(200_000, dtype=np.int64, high=9)
    check_exactly(single_node("ScatterElements", inputs, reduction="add"), inputs, "reference")


@pytest.mark.parametrize(("mode", "starts"), [("linear", (0, 3)), ("circular", (4, 13))])
def test_tensor_scatter(mode, starts):
    inputs = {"cache": random(2, 3, 5, 4), "new": random(2, 3, 2, 4), "starts": ints(*starts)}
    expected = inputs["cache"].copy()
    for batch, start in enumerate(starts):
        expected[batch][:, [start % 5, (start + 1) % 5]] = inputs["new"][batch]
    model = single_node("TensorScatter", inputs, opset=24, mode=mode)
    np.testing.assert_array_equal(run(model, inputs, "reference").outputs[0], expected)


@also_on("gles-fragment")
def test_choices_by_position(device):
    inputs = {
        "x": random(3, 4, 5),
        "lengths": ints(3, 1, 2, 3),
        "classes": ints([0, -1, 4], [-5, 2, 3]),
    }
    inputs["x"][0, 3, 0] = np.nan
    constants = {"k": np.int64(-1), "depth": np.float32(4), "values": np.array([-1, 2.5], "f")}
    nodes = [
        node("Trilu", "x k", "upper"),
        node("Trilu", "x", "lower", upper=0),
        node("ReverseSequence", "x lengths", "reversed"),
        node("OneHot", "classes depth values", "hot", axis=1),
    ]
    outputs = [each.output[0] for each in nodes]
    check_exactly(make_model(nodes, inputs, constants, outputs), inputs, device)


@also_on("opencl")
def test_indices_out_of_range_fail_the_run(device):
    inputs = {"x": random(3, 4), "i": ints([2**31 - 1, 0], [1 - 2**31, 9])}
    message = refusal(single_node("GatherND", inputs), inputs, 2, device)
    assert "(GatherND): an index is outside the data [3, 4]" in message


@pytest.mark.parametrize(
    ("operator", "constants", "status", "cause"),
    [
        ("Pad", {"pads": ints(1, 1)}, 2, "pads has 2 values instead of 4"),
        ("Pad", {"pads": ints(-2, 0, -2, 0)}, 2, "would have the size -1"),
        ("Pad", {"pads": ints(2**28, 0, 0, 0)}, 3, "the limit is"),
        ("Tile", {"repeats": ints(-1, 1)}, 2, "would have the size -1"),
        ("Expand", {"shape": ints(2, 4)}, 2, "do not broadcast"),
        ("Split", {"parts": ints(2)}, 2, "do not add up"),
        ("GatherND", {"i": ints([0, 4])}, 2, "index 4 is outside"),
        ("GatherND", {"i": ints([0, 0, 0])}, 2, "do not fit"),
        ("ScatterND", {"i": ints([3]), "u": np.ones((1, 4), "f")}, 2, "index 3 is outside"),
        ("ScatterND", {"i": ints([2]), "u": np.ones((1, 3), "f")}, 2, "do not fit"),
        ("GatherElements", {"i": ints([0] * 5)}, 2, "do not fit"),
    ],
)
def test_bad_nodes_are_refused(operator, constants, status, cause):
    x = random(3, 4)
    assert cause in refusal(single_node(operator, {"x": x}, constants), {"x": x}, status)

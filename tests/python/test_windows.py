"""Seeded convolutions and pools, and sums too long for one shader, against ONNX Runtime."""

import numpy as np
import pytest

from harness import (
    also_on,
    check,
    draw,
    make_model,
    node,
    random,
    refusal,
    rounds,
    run,
    single_node,
)


def random_window(axes, dilates=True):
    size = draw(1, 4, axes)
    attributes = {"kernel_shape": size, "strides": draw(1, 3, axes)}
    if draw(0, 3) == 0:
        attributes["auto_pad"] = ["SAME_UPPER", "SAME_LOWER", "VALID"][draw(0, 2)]
        attributes["strides"] = np.minimum(attributes["strides"], size).tolist()
    else:
        attributes["pads"] = [draw(0, s - 1) for s in size + size]
        attributes["dilations"] = draw(1, 2, axes) if dilates else None
    return attributes, draw(7, 13, axes)


def test_random_convolutions(device):
    for index in rounds(device, 4):
        attributes, size = random_window([2, 2, 1, 3][index % 4])
        groups, inputs, outputs = draw(1, 5), draw(1, 9), draw(1, 9)
        if index % 5 == 1:
            groups, inputs, outputs = draw(2, 14), 1, draw(1, 2)
        x = random(draw(1, 3), groups * inputs, *size)
        constants = {
            "w": random(groups * outputs, inputs, *attributes["kernel_shape"]),
            "b": random(groups * outputs) if index % 3 else None,
        }
        model = single_node("Conv", {"x": x}, constants, group=groups, **attributes)
        check(model, {"x": x}, device)


@also_on("vulkan")
def test_random_transposed_convolutions(device):
    for index in rounds(device, 2):
        axes = [2, 1, 3, 2][index % 4]
        size, strides = draw(1, 5 - axes // 3, axes), draw(1, 4, axes)
        attributes = {"strides": strides, "dilations": draw(1, 1 + index % 3, axes)}
        attributes["output_padding"] = [draw(0, s - 1) for s in strides]
        spatial = draw(4, 6, axes)
        if index % 5 == 3:
            attributes["auto_pad"] = ["SAME_UPPER", "SAME_LOWER", "VALID"][index % 3]
            size = np.maximum(size, strides).tolist()
        elif index % 5 == 4:
            attributes["output_shape"] = [
                (n - 1) * s + 1 for n, s in zip(spatial, strides, strict=True)
            ]
        else:
            attributes["pads"] = [draw(0, min(s, 2) - 1) for s in size + size]
        groups, inputs, outputs = draw(1, 3), draw(1, 6), [1, 3, 4, 8][draw(0, 3)]
        x = random(draw(1, 2), groups * inputs, *spatial)
        constants = {"w": random(groups * inputs, outputs, *size), "b": random(groups * outputs)}
        model = single_node("ConvTranspose", {"x": x}, constants, group=groups, **attributes)
        check(model, {"x": x}, device)


def test_random_pools(device):
    for index in rounds(device, 4):
        attributes, size = random_window([2, 2, 1, 3, 2][index % 5])
        if "pads" in attributes:
            attributes["ceil_mode"] = draw(0, 1)
        if index % 2:
            attributes["count_include_pad"] = draw(0, 1)
        x = random(draw(1, 3), draw(1, 11), *size, high=0.2)
        operator = "AveragePool" if index % 2 else "MaxPool"
        check(single_node(operator, {"x": x}, opset=22, **attributes), {"x": x}, device)


@also_on("gles")
def test_random_norm_pools(device):
    for index in rounds(device, 1):
        attributes, size = random_window([2, 1, 3][index % 3])
        x = random(draw(1, 2), draw(1, 6), *size)
        operator, attributes = ("GlobalLpPool", {}) if index % 4 == 3 else ("LpPool", attributes)
        check(
            single_node(operator, {"x": x}, opset=18, p=draw(1, 4), **attributes), {"x": x}, device
        )


@also_on("gles-fragment")
def test_random_pool_indices(device):
    for index in rounds(device, 1):
        attributes, size = random_window([2, 1, 3][index % 3])
        x = random(draw(1, 2), draw(1, 6), *size, dtype=np.int8, low=-5, high=5)
        x = x if index % 4 == 3 else x.astype(np.float32)
        model = single_node(
            "MaxPool", {"x": x}, outputs="y i", storage_order=index % 2, **attributes
        )
        check(model, {"x": x}, device)


@pytest.mark.parametrize("size", [2, 3])
def test_unpooling(size):
    x = random(2, 3, 6 + size, 8 + size)
    window = {"kernel_shape": [size, size], "strides": [2, 2]}
    nodes = [node("MaxPool", "x", "m i", **window), node("MaxUnpool", "m i s", "y", **window)]
    check(make_model(nodes, {"x": x}, {"s": np.array(x.shape)}), {"x": x}, "reference")
    larger = make_model(nodes, {"x": x}, {"s": np.array(x.shape) + np.array([0, 0, 1, 1])})
    assert "disagree" in refusal(larger, {"x": x}, 3)


def positions_of(attributes, size):
    """How many places a window with explicit pads has along each axis."""
    pads = np.reshape(attributes["pads"], (2, -1)).sum(axis=0)
    reach = (np.array(attributes["kernel_shape"]) - 1) * attributes["dilations"] + 1
    return (size + pads - reach) // attributes["strides"] + 1


def padded_window(axes):
    while "pads" not in (window := random_window(axes))[0]:
        pass
    return window


@also_on("vulkan")
def test_random_columns_to_images(device):
    for index in rounds(device, 1):
        attributes, size = padded_window([2, 1, 3][index % 3])
        if len(size) != 2:  # there ONNX Runtime misplaces dilated blocks, by ONNX's own reference
            attributes["dilations"] = [1] * len(size)
        blocks = positions_of(attributes, size).prod()
        constants = {"image": np.array(size), "block": np.array(attributes.pop("kernel_shape"))}
        x = random(draw(1, 2), draw(1, 5) * constants["block"].prod(), blocks)
        check(single_node("Col2Im", {"x": x}, constants, opset=18, **attributes), {"x": x}, device)


@also_on("gles")
def test_random_deformable_convolutions(device):
    for _ in rounds(device, 1):
        attributes, size = padded_window(2)
        positions, taps = positions_of(attributes, size), np.prod(attributes["kernel_shape"])
        batch, groups, offset_groups = draw(1, 2, 3)
        inputs = {"x": random(batch, 6, *size)}
        inputs["w"] = random(10, 6 // groups, *attributes["kernel_shape"])
        inputs["offsets"] = random(batch, offset_groups * taps * 2, *positions, low=-3, high=3)
        inputs |= {"b": random(10), "mask": random(batch, offset_groups * taps, *positions)}
        attributes |= {"group": groups, "offset_group": offset_groups}
        check(single_node("DeformConv", inputs, opset=19, **attributes), inputs, device)


@pytest.mark.parametrize(("inputs", "outputs"), [(3, 4), (4, 3), (3, 2), (1, 2), (5, 8)])
@also_on("gles")
def test_a_nan_stays_in_its_group(device, inputs, outputs):
    x = random(1, 5 * inputs, 6)
    x[0, [inputs, 3 * inputs - 1, -1], [0, 2, 5]] = np.nan, np.inf, -np.inf
    model = single_node("Conv", {"x": x}, {"w": random(5 * outputs, inputs, 2)}, group=5)
    check(model, {"x": x}, device)


def test_weights_that_are_inputs(device):
    inputs = {"x": random(2, 6, 7, 5), "w": random(10, 3, 3, 2), "b": random(10)}
    check(single_node("Conv", inputs, group=2), inputs, device)


# Each sums more than 65,535 vectors. The values are small whole numbers, so the sums are exact.
LONG_SUMS = {
    "channels": ("Conv", (1, 270_000, 1, 2), (2, 270_000, 1, 1), {}),
    "taps": ("Conv", (1, 1, 260, 261), (1, 1, 260, 260), {}),
    "matrix": ("MatMul", (1, 270_000), (270_000, 3), {}),
    "reduction": ("ReduceSum", (1, 1, 300_000), None, {}),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", LONG_SUMS)
@pytest.mark.sliced
def test_long_sums(device, kind):
    operator, shape, weights, attributes = LONG_SUMS[kind]
    x = random(*shape, dtype=np.int32, low=0, high=3).astype(np.float32)
    constants = {"w": random(*weights, dtype=np.int32, high=2).astype("f")} if weights else {}
    check(single_node(operator, {"x": x}, constants, **attributes), {"x": x}, device)


@pytest.mark.slow
def test_pool_with_a_long_window(device):
    x = np.zeros((1, 1, 260, 261), np.float32)
    x[0, 0, -1, -1] = 260 * 260
    model = single_node("AveragePool", {"x": x}, kernel_shape=[260, 260])
    assert run(model, {"x": x}, device).outputs[0].ravel() == pytest.approx([0, 1], rel=1e-6)


@pytest.mark.parametrize("pads", [[0, 0, 0, 0], [0, 0, 1, 0]])
def test_a_window_over_the_whole_input(pads):
    x = random(2, 5, 40, 30)
    window = {"kernel_shape": [40, 30], "pads": pads, "count_include_pad": 1}
    check(single_node("AveragePool", {"x": x}, **window), {"x": x}, "cpu")

"""Seeded convolutions and pools, and sums too long for one shader, against ONNX Runtime."""

import numpy as np
import pytest

from harness import check, draw, random, rounds, run, single_node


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
def test_long_sums(device, kind):
    operator, shape, weights, attributes = LONG_SUMS[kind]
    x = random(*shape, dtype=np.int32, low=0, high=3).astype(np.float32)
    constants = {"w": random(*weights, dtype=np.int32, high=2).astype("f")} if weights else {}
    check(single_node(operator, {"x": x}, constants, **attributes), {"x": x}, device)


@pytest.mark.slow
def test_pool_with_a_long_window(device):
    x = np.zeros((1, 1, 260, 260), np.float32)
    x[0, 0, -1, -1] = 260 * 260
    model = single_node("AveragePool", {"x": x}, kernel_shape=[260, 260])
    assert run(model, {"x": x}, device).outputs[0].item() == pytest.approx(1, rel=1e-6)

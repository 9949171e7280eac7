"""The cpu device's micro-kernels, in each instruction set that this machine has."""

import json
import re
from functools import cache

import numpy as np
import pytest

import test_cascades
import test_heads
import test_surf
import test_windows
from harness import (
    check,
    data_file,
    draw,
    make_model,
    node,
    ocellus,
    random,
    run,
    single_node,
)
from test_models import PUBLISHED

f32 = np.float32


@cache
def instruction_sets():
    """From the message for a set that does not exist."""
    listed = ocellus("devices", "--json", environment={"OCELLUS_CPU_SET": "none"}).stdout
    return re.search(r"this processor has ([\w, ]+)", listed)[1].split(", ")


def pytest_generate_tests(metafunc):
    if "cpu" in metafunc.fixturenames:
        metafunc.parametrize("cpu", instruction_sets(), indirect=True)


@pytest.fixture
def cpu(request, monkeypatch):
    monkeypatch.setenv("OCELLUS_CPU_SET", request.param)
    return request.param


def check_with_threads(model, inputs):
    outputs = check(model, inputs, "cpu", "--threads", 1).outputs
    for threads in 2, 3:
        others = run(model, inputs, "cpu", "--threads", threads).outputs
        assert [each.tobytes() for each in others] == [each.tobytes() for each in outputs]


def test_the_device_names_its_set(cpu):
    devices = json.loads(ocellus("devices", "--json").stdout)["devices"]
    assert [device["api"] for device in devices if device["name"] == "cpu"] == [cpu]


@pytest.mark.parametrize("family", ["convolutions", "transposed_convolutions", "pools"])
def test_random_windows(cpu, family):
    getattr(test_windows, f"test_random_{family}")("cpu")


def test_random_attention(cpu):
    test_heads.test_random_attention("cpu")


def test_layers_in_three_dimensions(cpu):
    for _ in range(6):
        x = random(draw(1, 2), draw(3, 20), draw(3, 6), draw(5, 30), draw(5, 40))
        size = draw(1, 3, 3)
        window = {"pads": [draw(0, s) for s in size + size], "strides": draw(1, 2, 3)}
        weights = {"w": random(draw(4, 30), x.shape[1], *size)}
        check_with_threads(single_node("Conv", {"x": x}, weights, **window), {"x": x})


class Network:
    """Seeded layers, one after the other."""

    def __init__(self, *shape):
        self.inputs = {"x": random(*shape)}
        self.channels = shape[1]
        self.nodes, self.constants, self.last = [], {}, "x"

    def add(self, operator, *arguments, **attributes):
        names = [self.last]
        for argument in arguments:
            if not isinstance(argument, str):
                self.constants[f"c{len(self.constants)}"] = argument
            names.append(argument if isinstance(argument, str) else [*self.constants][-1])
        self.last = f"v{len(self.nodes)}"
        self.nodes.append(node(operator, names, [self.last], **attributes))

    def convolve(self, outputs, side, stride=1, dilation=1, groups=1):
        inputs = self.channels // groups
        weights = random(outputs, inputs, side, side) * f32(2 / np.sqrt(inputs) / side)
        window = {"pads": [side // 2 * dilation] * 4, "dilations": [dilation] * 2}
        self.add("Conv", weights, random(outputs), group=groups, strides=[stride] * 2, **window)
        self.channels = outputs

    def activate(self):
        operator = ["Relu", "Clip", "HardSwish", "LeakyRelu", "Sigmoid", "Tanh", "Erf"][draw(0, 6)]
        self.add(operator, *([f32(-0.5), f32(1)] if operator == "Clip" else []))

    def requantise(self, dtype):
        scaling = f32(draw(5, 20) / 1000), dtype(np.iinfo(dtype).min + draw(100, 150))
        self.add("QuantizeLinear", *scaling)
        self.add("DequantizeLinear", *scaling)

    def convolve_bytes(self, outputs, side, stride, groups, dtype):
        source, limits = self.last, np.iinfo(dtype)
        shape = outputs, self.channels // groups, side, side
        self.last = f"w{len(self.nodes)}"
        self.constants[self.last] = random(*shape, dtype=dtype, low=limits.min, high=limits.max)
        scale = f32(0.01 / np.sqrt(shape[1]) / side)
        self.add("DequantizeLinear", scale, dtype(limits.min + draw(127, 129)))
        weights, self.last = self.last, source
        window = {"pads": [side // 2] * 4, "strides": [stride] * 2}
        self.add("Conv", weights, random(outputs), group=groups, **window)
        self.channels = outputs

    def finish(self):
        return make_model(self.nodes, self.inputs, self.constants), self.inputs


def test_chains_of_large_layers(cpu):
    for _ in range(8):
        net = Network(draw(1, 2), draw(1, 6), draw(70, 130), draw(50, 110))
        net.convolve(draw(20, 36), draw(1, 5))
        for stride in draw(1, 2), 1, 2:
            net.activate()
            side, dilation = [3, 3, 5, 7][draw(0, 3)], [1, 1, 2][draw(0, 2)]
            net.convolve(net.channels, side, stride, dilation, groups=net.channels)
            shortcut = net.last
            net.convolve(net.channels if stride == 1 else draw(20, 70), 1)
            if stride == 1 and draw(0, 1):
                net.add("Add", shortcut)
        net.add("MaxPool", kernel_shape=[draw(2, 3)] * 2, strides=[2, 2])
        check_with_threads(*net.finish())


def test_wide_convolutions(cpu):
    """Most of the 3x3 ones take Winograd's method."""
    for index in range(12):
        size = [draw(5, 40, 2), [draw(1, 6), draw(200, 1300)], draw(1, 3, 2)][index % 4 % 3]
        net = Network(draw(1, 2), draw(30, 90), *size)
        net.convolve(draw(30, 70), 3)
        net.activate()
        net.convolve(32, draw(1, 3), draw(1, 2))
        net.convolve(48, 3, groups=draw(1, 2))
        check_with_threads(*net.finish())


def test_an_infinity_reaches_only_its_own_windows(cpu):
    x, weights = random(1, 32, 24, 24), random(32, 32, 3, 3)
    x[0, 3, 9, 10], x[0, 30, 0, 23], x[0, 7, 18, 2] = np.inf, -np.inf, np.nan
    check(single_node("Conv", {"x": x}, {"w": weights}, pads=[1] * 4), {"x": x}, "cpu")


def test_quantised_layers_equal_the_reference_exactly(cpu):
    for index in range(12):
        dtype, weight_type = ([np.uint8, np.int8][index >> bit & 1] for bit in (0, 1))
        net = Network(draw(1, 2), draw(1, 9), draw(5, 40), draw(5, 70))
        net.requantise(dtype)
        for is_depthwise, stride in (False, draw(1, 3)), (True, draw(1, 2)), (False, 1):
            shortcut, groups = net.last, net.channels if is_depthwise else 1
            outputs = draw(5, 40) if shortcut == "v1" else net.channels
            net.convolve_bytes(outputs, 2 * draw(0, 2) + 1, stride, groups, weight_type)
            if draw(0, 1):
                net.add("Relu")
            net.requantise(dtype)
        net.add("Add", shortcut)
        net.requantise(dtype)
        model, inputs = net.finish()
        actual = run(model, inputs, "cpu", "--threads", 1 + index % 3).outputs[0]
        np.testing.assert_array_equal(actual, run(model, inputs, "reference").outputs[0])
        assert len(np.unique(actual)) > 3


def test_small_groups_of_bytes_equal_the_reference_exactly(cpu):
    for inputs, outputs in (1, 2), (1, 11), (2, 2), (3, 5):
        net = Network(2, 3 * inputs, 9, 14)
        net.requantise(np.uint8)
        net.convolve_bytes(3 * outputs, 3, draw(1, 2), 3, np.int8)
        net.requantise(np.uint8)
        actual = run(*net.finish(), "cpu").outputs[0]
        np.testing.assert_array_equal(actual, run(*net.finish(), "reference").outputs[0])
        assert len(np.unique(actual)) > 3


@pytest.mark.parametrize(("inputs", "outputs"), [(1, 2), (1, 11), (3, 5), (2, 4)])
def test_small_groups_keep_each_outputs_scale(inputs, outputs):
    x = random(2, 3 * inputs, 5, 6)
    constants = {
        "bytes": random(3 * outputs, inputs, 3, 3, dtype=np.int8, low=-127, high=127),
        "scales": random(3 * outputs, low=0.001, high=0.02),
    }
    nodes = [
        node("DequantizeLinear", "bytes scales", "w", axis=0),
        node("Conv", "x w", "y", group=3),
    ]
    check(make_model(nodes, {"x": x}, constants), {"x": x}, "cpu")


def test_small_groups_keep_an_infinity():
    x = random(1, 2, 7)
    x[0, 1, 3] = np.inf
    check(single_node("Conv", {"x": x}, {"w": random(22, 1, 2)}, group=2), {"x": x}, "cpu")


def test_moves_and_reductions_of_long_rows(cpu):
    for index in range(24):
        net = Network(draw(1, 2), draw(1, 20), draw(2, 40), draw(2, 70))
        net.convolve(2 * draw(1, 15), 1)
        if index % 4 == 0:
            net.add("Concat", "x", net.last, axis=1)
        elif index % 4 == 1:
            net.add(
                "Pad", np.array([0, *draw(0, 3, 3)] * 2), mode=["constant", "edge"][index % 8 // 4]
            )
        elif index % 4 == 2:
            scales = np.array([1, 1, *draw(2, 12, 2)], f32) / np.array([1, 1, 4, 4], f32)
            net.add("Resize", "", scales, mode=["nearest", "linear", "cubic"][index % 3])
        else:
            net.add(
                "Slice",
                np.array([1]),
                np.array([99]),
                np.array([draw(1, 3)]),
                np.array([draw(1, 2)]),
            )
        net.add("Transpose", perm=[0, *(1 + random(3).argsort()).tolist()])
        if index % 3 == 0:
            net.add("Softmax", axis=draw(1, 3))
        elif index % 6 == 1:
            net.add("ReduceSumSquare", axes=[draw(1, 3)])
        check_with_threads(*net.finish())


def test_moves_whose_groups_share_a_table(cpu):
    for index in range(18):
        net = Network(draw(1, 2), draw(1, 5), 2 * draw(2, 9), 2 * draw(2, 20))
        net.convolve([4, 12, 16, 32, 36, 48][index % 6], 1)
        if index % 3 == 0:
            net.add("DepthToSpace", blocksize=2, mode=["DCR", "CRD"][index % 2])
        elif index % 3 == 1:
            net.add("Pad", np.array([0, 4 * draw(0, 1), *draw(0, 3, 2)] * 2))
            net.add("SpaceToDepth", blocksize=2)
        else:
            net.add("ConvTranspose", random(net.channels, draw(1, 12), 3, 2), strides=[2, 3])
        net.add("Pad", np.array([0, 0, *draw(0, 3, 2)] * 2), mode="reflect")
        net.add("MaxPool", kernel_shape=[2, 2])
        check_with_threads(*net.finish())


def test_a_picture_with_its_channels_last_is_one_matrix(cpu):
    for _ in range(4):
        net = Network(draw(1, 2), 3, draw(2, 9), draw(2, 9))
        net.convolve(4 * draw(1, 9), 1)
        net.add("Transpose", perm=[0, 2, 3, 1])
        net.add("MatMul", random(net.channels, 4 * draw(1, 40)))
        check_with_threads(*net.finish())


@pytest.mark.parametrize("operator", ["Exp", "Sigmoid", "Tanh", "Erf", "HardSwish"])
def test_functions_over_their_range(cpu, operator):
    for limit in 1e-3, 1, 20, 200:
        x = np.append(np.linspace(-limit, limit, 1001), [np.nan, np.inf]).astype(f32)
        model = single_node(operator, {"x": x})
        actual, expected = (run(model, {"x": x}, name).outputs[0] for name in ("cpu", "reference"))
        np.testing.assert_allclose(actual, expected, rtol=3e-6, atol=1e-37)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ultraface_rfb_320", "yunet_n_320"])
def test_a_network_is_the_same_on_any_number_of_threads(cpu, name):
    input_name, shape, low, high = PUBLISHED[name]
    inputs = {input_name: random(*shape, low=low, high=high)}
    check_with_threads(data_file(f"models/{name}.onnx"), inputs)


@pytest.mark.parametrize("name", ["FACES", "EYES", "LBP"])
def test_short_cascades(cpu, name, tmp_path):
    """The eyes' cascade has trees and tilted features."""
    short = test_cascades.first_stages(getattr(test_cascades, name), 3, tmp_path)
    sizes = (draw(120, 150), draw(60, 90)), (draw(26, 34), draw(90, 120))
    images = [test_cascades.texture(*size) for size in sizes]
    assert sum(len(test_cascades.check(x, short, "cpu", neighbors=0)) for x in images)


def test_surf_finds_the_points_of_the_reference(cpu):
    image = test_surf.texture(draw(200, 230), draw(170, 190))
    expected = test_surf.surf(image, "--upright")[0]
    assert len(expected) > 10
    np.testing.assert_array_equal(test_surf.surf(image, "--upright", device="cpu")[0], expected)

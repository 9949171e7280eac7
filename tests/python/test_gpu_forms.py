"""Textures beside compute shaders, subgroups, dot products of bytes and norms in one step."""

import json

import numpy as np
import onnx
import pytest

from fault_harness import Board, small_network
from harness import BINARY, DRIVERS, check, make_model, node, ocellus, oracle, random, run

VALIDATED = {"OCELLUS_VULKAN_LIBRARY": str(BINARY.parent / "libstrict_vulkan.so")}
ADRENO = ["--limits", "adreno-640"]


def steps_of(model, folder, device, *options, environment=None):
    onnx.save(model, folder / "planned.onnx")
    arguments = ["inspect", folder / "planned.onnx", "--plan", "--json", "--device", device]
    return json.loads(ocellus(*arguments, *options, environment=environment).stdout)["step_list"]


def check_strictly(model, inputs, device, *options, environment=None):
    check(model, inputs, device, "--strict", *options, environment=environment)


def integer_convolution(x_type, w_type, channels, group):
    limits = {dtype: np.iinfo(dtype) for dtype in (x_type, w_type)}
    x, w, x_zero, w_zero = (
        random(*shape, dtype=dtype, low=limits[dtype].min, high=limits[dtype].max)
        for dtype, shape in [
            (x_type, (2, channels * group, 7, 6)),
            (w_type, (6 * group, channels, 3, 2)),
            (x_type, ()),
            (w_type, ()),
        ]
    )
    nodes = [node("ConvInteger", "x w x_zero w_zero", "y", pads=[1, 0, 2, 1], group=group)]
    return make_model(nodes, {"x": x}, {"w": w, "x_zero": x_zero, "w_zero": w_zero}), {"x": x}


@pytest.mark.slow
@pytest.mark.parametrize("device", ["gles", "opencl"])
def test_adreno_keeps_words_halves_and_bytes_in_textures(device, tmp_path):
    model, inputs = small_network()
    assert any("textures" in step["variant"] for step in steps_of(model, tmp_path, device, *ADRENO))
    check_strictly(model, inputs, device, *ADRENO)
    check_strictly(*integer_convolution(np.int8, np.int8, 9, 1), device, *ADRENO)
    (halves,) = run(model, inputs, device, "--strict", "--precision", "fp16", *ADRENO).outputs
    assert 0 < np.abs(halves - oracle(model, inputs)[0]).max() < 1e-2


@pytest.mark.parametrize("device", ["gles"])
def test_a_tuning_chooses_the_storage(device, tmp_path):
    model, _ = small_network()
    onnx.save(model, tmp_path / "model.onnx")
    tuning = tmp_path / "tuning"
    ocellus("tune", tmp_path / "model.onnx", "--device", device, "--seconds", 1, "--save", tuning)
    heading, gpu, *lines = tuning.read_text().replace(", textures", "").splitlines()
    for ending in ["", ", textures"]:
        tuning.write_text("\n".join([heading, gpu, *(line + ending for line in lines)]))
        steps = steps_of(model, tmp_path, device, "--tuning", tuning, "--strict")
        assert any("textures" in step["variant"] for step in steps) == bool(ending)


@pytest.mark.parametrize("device", ["gles"])
def test_textures_that_read_as_zeros_give_way_to_buffers(device, tmp_path):
    board = Board(tmp_path, device)
    board.fault = "zeros"
    for _ in ["checked", "recalled"]:
        assert "all zeros" in board.run(*ADRENO)
    assert board.report("run", *ADRENO)["cpu_steps"] == 0


@pytest.mark.parametrize(
    ("device", "x_type", "w_type", "channels", "group"),
    [
        ("vulkan", np.uint8, np.uint8, 7, 1),
        ("vulkan", np.uint8, np.int8, 3, 3),
        ("vulkan", np.int8, np.int8, 8, 2),
        ("opencl", np.uint8, np.int8, 5, 1),
    ],
)
def test_dot_products_of_bytes_are_exact(device, x_type, w_type, channels, group, tmp_path):
    model, inputs = integer_convolution(x_type, w_type, channels, group)
    board = Board(tmp_path, device)
    board.fault = "arm_dots"
    environment = board.environment() if device == "opencl" else VALIDATED
    steps = steps_of(model, tmp_path, device, environment=environment)
    assert any("byte dots" in step["variant"] for step in steps)
    check_strictly(model, inputs, device, environment=environment)


@pytest.mark.parametrize("device", ["vulkan"])
@pytest.mark.parametrize("side", [3, 31])
def test_subgroups_join_a_sum(device, side, tmp_path):
    inputs = {"x": random(1, 4, side, side)}
    model = make_model(
        [node("GlobalMaxPool", "x", "a"), node("GlobalAveragePool", "x", "b")],
        inputs,
        outputs=["a", "b"],
    )
    environment = Board(tmp_path, device).environment()
    steps = steps_of(model, tmp_path, device, environment=environment)
    assert any("subgroups" in step["variant"] for step in steps)
    check_strictly(model, inputs, device, environment=environment)


NORMS = {
    "layer": ([node("LayerNormalization", "x scale bias", "y")], (3, 5, 70)),
    "softmax": ([node("Softmax", "x", "y")], (2, 9, 70)),
    "softmax_of_channels": (
        [node("Conv", "x weights", "a"), node("LogSoftmax", "a", "y", axis=1)],
        (2, 3, 70),
    ),
    "unit_length": ([node("LpNormalization", "x", "y")], (70, 70)),
}


@pytest.mark.slow
@pytest.mark.sliced
@pytest.mark.parametrize("device", [name for name in DRIVERS if name != "gles-fragment"])
@pytest.mark.parametrize("name", NORMS)
def test_a_norm_is_one_step(name, device, tmp_path):
    nodes, shape = NORMS[name]
    inputs = {"x": 30 + random(*shape, low=-3, high=3)}
    constants = {"scale": random(70), "bias": random(70), "weights": random(21, 3, 1) / 9}
    model = make_model(nodes, inputs, constants)
    mali = ["--limits", "mali-g610"]
    kernels = [step["kernel"].split("+")[0] for step in steps_of(model, tmp_path, device, *mali)]
    assert (kernels.count("rows"), kernels.count("reduce")) == (1, 0)
    check_strictly(model, inputs, device, *mali)


@pytest.mark.parametrize("device", ["vulkan"])
def test_a_softmax_in_one_step_still_widens_the_tolerance(device, tmp_path):
    inputs = {"x": random(1, 32, 1)}
    nodes = [node("Conv", "x w", "a"), node("Softmax", "a", "y", axis=1)]
    onnx.save(make_model(nodes, inputs, {"w": random(40, 32, 1)}), tmp_path / "model.onnx")
    options = ["--device", device, "--precision", "fp16", "--limits", "mali-g610", "--runs", 1]
    report = json.loads(
        ocellus("bench", tmp_path / "model.onnx", *options, "--steps", "--json").stdout
    )
    assert any(step["kernel"].startswith("rows") for step in report["step_list"])
    assert report["tolerance"] == pytest.approx(0.1)

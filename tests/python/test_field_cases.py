"""The examples that answer questions from the field, and the module that one of them needs."""

import json
import re
import shutil

import numpy as np
import onnx
import pytest
from PIL import Image

import networks
from harness import BINARY, TOLERANCE, oracle, output_of, random

PLAIN_ES30 = {
    "MESA_GLES_VERSION_OVERRIDE": "3.0",
    "MESA_EXTENSION_OVERRIDE": "-GL_EXT_color_buffer_float -GL_EXT_color_buffer_half_float "
    "-GL_EXT_float_blend",
}


@pytest.mark.parametrize("device", ["gles-fragment"])
def test_mesa_can_be_lowered_to_plain_es30(device):
    assert "float targets: yes, extensions: 3" in output_of("tests/float_targets")
    assert "float targets: no, extensions: 0" in output_of("tests/float_targets", **PLAIN_ES30)


@pytest.mark.slow
@pytest.mark.parametrize("device", ["gles-fragment"])
def test_resnet50_on_plain_es30(device, tmp_path):
    model = networks.build("resnet50")
    labels = "\n".join(f"class\x1b{index}" for index in range(networks.CLASSES))
    onnx.helper.set_model_props(model, {"mean": "128,128,128", "std": "64,64,64", "labels": labels})
    files = [tmp_path / "resnet50.onnx", tmp_path / "photo.png"]
    networks.save(model, files[0])
    pixels = random(224, 224, 3, dtype=np.uint8, low=0, high=255)
    Image.fromarray(pixels).save(files[1])
    normalised = (pixels.transpose(2, 0, 1)[None].astype(np.float32) - 128) / 64
    [[expected]] = oracle(files[0], {"input": normalised})

    text = output_of("classify_es30", *files, **PLAIN_ES30)
    assert "OpenGL ES 3.0, " in text
    best = re.findall(r"^(\d+) (\S+) class\?\1$", text, re.MULTILINE)
    order = np.argsort(-expected)[:5]
    assert [int(index) for index, _ in best] == list(order)
    np.testing.assert_allclose(
        [float(score) for _, score in best], expected[order], 0, TOLERANCE * np.abs(expected).max()
    )


@pytest.mark.parametrize("device", ["reference", "openacc"])
def test_a_gang_loop_over_a_worker_routine(device):
    x = (np.arange(75) * 7 % 11).reshape(3, 5, 5)
    filters = (np.arange(54) * 3 % 7 - 2).reshape(2, 3, 3, 3)
    windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (1, 2))
    expected = np.einsum("cyxij,fcij->fyx", windows, filters).reshape(2, 9)
    *planes, verdict = output_of("openacc_convolution", device).splitlines()
    np.testing.assert_array_equal(np.loadtxt(planes), expected)
    assert "agrees with Ocellus" in verdict


@pytest.mark.slow
@pytest.mark.parametrize("device", ["opencl"])
def test_work_groups_fit_a_mali_t628(device, tmp_path):
    Image.fromarray(random(480, 640, 3, dtype=np.uint8, low=0, high=255)).save(tmp_path / "in.png")
    text = output_of("small_work_groups", tmp_path / "in.png", POCL_MAX_WORK_GROUP_SIZE="64")
    groups = re.findall(r"group (\d+)x(\d+)", text)
    assert max(int(across) * int(down) for across, down in groups) == 64
    assert "every result equals the CPU's" in text


def crashing_probe(folder):
    (folder / "ocellus-openacc-probe").write_text("#!/bin/sh\nkill -KILL $$\n")


def other_kernels(folder):
    module = folder / "libocellus-openacc.so"
    module.write_bytes(re.sub(rb"[0-9a-f]{40}\0", b"0" * 40 + b"\0", module.read_bytes()))


@pytest.mark.parametrize("device", ["openacc"])
@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda folder: (folder / "libocellus-openacc.so").unlink(), "was not built"),
        (lambda folder: (folder / "libocellus-openacc.so").write_text("cut"), "file too short"),
        (lambda folder: (folder / "ocellus-openacc-probe").unlink(), "cannot start"),
        (crashing_probe, "it ended without a word"),
        (other_kernels, "is from another build"),
    ],
)
def test_a_bad_openacc_module_is_explained(device, damage, reason, tmp_path):
    for pattern in ["ocellus", "ocellus-openacc-probe", "libocellus*.so*"]:
        for file in BINARY.parent.glob(pattern):
            shutil.copy(file, tmp_path)
    damage(tmp_path)
    found = json.loads(output_of(tmp_path / "ocellus", "devices", "--json"))
    assert reason in {entry["name"]: entry["reason"] for entry in found["missing"]}[device]
    assert "reference" in [entry["name"] for entry in found["devices"]]

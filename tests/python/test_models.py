"""Whole networks, against ONNX Runtime."""

import json
from functools import cache
from pathlib import Path

import pytest
import skimage

import networks
import trained_resnet50
import yolov8
from harness import BINARY, assert_close, check, data_file, ocellus, oracle, random

SEEDED = [
    pytest.param("resnet18", marks=pytest.mark.slow),
    pytest.param("resnet50", marks=pytest.mark.slow),
    pytest.param("mobilenet_v2", marks=pytest.mark.slow),
    "squeezenet1_1",
]

# Each one's input: name, shape, and the range of values that it was trained on.
PUBLISHED = {
    "mnist_8": ("Input3", (1, 1, 28, 28), 0, 1),
    "super_resolution_x3": ("input", (1, 1, 224, 224), 0, 1),
    "ultraface_rfb_320": ("input", (1, 3, 240, 320), -1, 1),
    "yunet_n_320": ("input", (1, 3, 320, 320), 0, 255),
}

MODELS = [
    *SEEDED,
    *(
        pytest.param(name, marks=() if name == "mnist_8" else pytest.mark.slow)
        for name in PUBLISHED
    ),
]


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    """Gives a model's file and inputs for it."""

    @cache
    def seeded(name):
        path = tmp_path_factory.mktemp("networks") / f"{name}.onnx"
        networks.save(networks.build(name), path)
        return path

    def load(name):
        if name not in PUBLISHED:
            return seeded(name), {"input": random(*networks.INPUT_SHAPE, low=-2, high=2)}
        input_name, shape, low, high = PUBLISHED[name]
        return data_file(f"models/{name}.onnx"), {input_name: random(*shape, low=low, high=high)}

    return load


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.sliced
def test_agrees_with_onnx_runtime(load, name, device):
    report = check(*load(name), device).report
    if name == "resnet50":
        assert report["steps"] <= 60
        # A texture is reused only in its own shape, so each of the network's stages has its own.
        most = 24_000_000 if device == "gles-fragment" else 16_000_000
        assert report["activation_bytes"] <= most


@pytest.mark.slow
@pytest.mark.parametrize("device", ["opencl"])
@pytest.mark.parametrize("name", MODELS)
def test_agrees_with_groups_of_64(load, name, device):
    check(*load(name), device, environment={"POCL_MAX_WORK_GROUP_SIZE": "64"})


@pytest.mark.parametrize("device", ["vulkan"])
@pytest.mark.parametrize("name", MODELS)
def test_is_valid_vulkan(load, name, device, tmp_path):
    """The strict loader ends the process if spirv-val or the validation layer objects."""
    log = tmp_path / "modules"
    environment = {
        "OCELLUS_VULKAN_LIBRARY": str(BINARY.parent / "libstrict_vulkan.so"),
        "STRICT_VULKAN_DISCRETE": "1",
        "STRICT_VULKAN_LOG": str(log),
    }
    report = check(*load(name), device, environment=environment).report
    assert len(log.read_text().splitlines()) >= report["programs"] > 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("device", "size"),
    [("reference", (64, 96)), ("reference", (160, 128)), ("gles", (64, 96))],
)
def test_text_detector_with_open_sizes(device, size):
    page = skimage.transform.resize(skimage.data.page()[:80, :120], size).astype("f")
    x = (4 * page - 2)[None, None].repeat(3, axis=1)
    text = check(data_file("models/ppocr_v3_text_det.onnx"), {"x": x}, device).outputs[0]
    assert text.max() > 0.9


@pytest.mark.slow
@pytest.mark.sliced
def test_yolov8_shaped_detector(device):
    inputs = {"input": random(1, 3, 64, 96, low=0)}
    model = yolov8.build(64, 96, widths=yolov8.NARROW, depths=(1, 2, 1, 1))
    actual = check(model, inputs, device).outputs[0]
    assert actual.shape == (1, 84, 126)
    # The scores are far smaller than the boxes, and so are compared on their own.
    assert_close(actual[:, 4:], oracle(model, inputs)[0][:, 4:])


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    path = tmp_path_factory.mktemp("trained") / "resnet50.onnx"
    networks.save(trained_resnet50.build(), path)
    return path


@pytest.mark.slow
def test_trained_resnet50_names_the_cat(trained, device):
    photo = Path(skimage.__file__).parent / "data" / "chelsea.png"
    report = json.loads(ocellus("run", trained, photo, "--device", device, "--json").stdout)
    assert report["cpu_steps"] == 0
    assert report["top"][0]["index"] == 285
    assert report["top"][0]["label"] == "Egyptian cat"

"""Vision transformers, against ONNX Runtime."""

import json
from pathlib import Path

import pytest
import skimage

import networks
import trained_vit
from harness import RUN_ALL, check, ocellus, random

pytestmark = pytest.mark.slow


def saved(model, folders):
    path = folders.mktemp("vit") / "vit.onnx"
    networks.save(model, path)
    return path


@pytest.fixture(scope="module")
def seeded(tmp_path_factory):
    return saved(trained_vit.seeded(layers=2), tmp_path_factory)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    if not RUN_ALL:
        pytest.skip("OCELLUS_TEST_ALL is not 1")
    return saved(trained_vit.build(), tmp_path_factory)


def test_two_seeded_layers(seeded, device):
    report = check(seeded, {"input": random(*networks.INPUT_SHAPE)}, device).report
    assert report["steps"] <= 54


def test_the_trained_model_agrees_and_names_the_cat(trained, device):
    check(trained, {"input": random(*networks.INPUT_SHAPE)}, device)
    photo = Path(skimage.__file__).parent / "data" / "chelsea.png"
    report = json.loads(ocellus("run", trained, photo, "--device", device, "--json").stdout)
    assert report["top"][0]["label"] == "Egyptian cat"

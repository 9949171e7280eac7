"""`tune`, and the tunings that it leaves in the cache and in files."""

import json

import onnx
import pytest

from harness import check, make_model, node, ocellus, random

# As the first release writes it. Every later one must read this.
FORMAT_1 = """ocellus tuning 1
device gles Another GPU
conv 1x8x99w 1x4x99w 1x8x36w 9x1: tile 4x1, group 8x4, split 2, unroll 2
device reference {gpu}
conv 1x8x99w 1x4x99w 1x8x36w 9x1: tile 2x1, group 1x16
pool 1x8x20w 1x8x99w 0x4: tile 8x4, group 999x999
"""


@pytest.fixture
def small(tmp_path):
    inputs = {"x": random(1, 4, 9, 11)}
    nodes = [
        node("Conv", "x w", "c", pads=[1, 1, 1, 1]),
        node("MaxPool", "c", "y", kernel_shape=[2, 2], strides=[2, 2]),
    ]
    onnx.save(make_model(nodes, inputs, {"w": random(8, 4, 3, 3)}), tmp_path / "model.onnx")
    return tmp_path / "model.onnx", inputs


def plan_of(model, device, *options, environment=None):
    arguments = ("inspect", model, "--plan", "--json", "--device", device, *options)
    return json.loads(ocellus(*arguments, environment=environment).stdout)


@pytest.mark.slow
@pytest.mark.parametrize("device", ["gles", "gles-fragment"])
def test_a_tuning_is_found_in_the_cache_and_in_its_file(device, small, tmp_path):
    model, inputs = small
    cache = {"OCELLUS_CACHE_DIR": str(tmp_path / "cache")}
    file = tmp_path / "model.tuning"
    arguments = ("tune", model, "--device", device, "--seconds", 2, "--save", file, "--json")
    report = json.loads(ocellus(*arguments, environment=cache).stdout)
    assert report["tried"] >= report["steps"] == report["tuned_steps"]
    assert report["rejected"] == 0

    assert plan_of(model, device)["tuned_steps"] == 0
    cached = plan_of(model, device, environment=cache)
    assert cached["tuned_steps"] == cached["steps"]
    assert plan_of(model, device, "--tuning", file)["step_list"] == cached["step_list"]
    check(model, inputs, device, "--tuning", file)


@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", " \r\n\r\n")])
def test_format_1_is_read_and_what_does_not_apply_is_passed_over(small, tmp_path, save):
    model, _ = small
    file = tmp_path / "old.tuning"
    file.write_bytes(save(FORMAT_1.format(gpu=plan_of(model, "reference")["gpu"])).encode())
    plan = plan_of(model, "reference", "--tuning", file)
    assert plan["tuned_steps"] == 1
    assert plan["step_list"][1]["variant"] == "tile 2x1, group 1x16"


@pytest.mark.parametrize(
    ("text", "status", "cause"),
    [
        ("", 2, 'begins with "ocellus tuning 1"'),
        ("<html>", 2, 'begins with "ocellus tuning 1"'),
        ("ocellus tuning 1\nconv 1x8: tile 4x", 2, "line 2 of the tuning"),
        ("ocellus tuning 2\n", 3, "from a newer release"),
    ],
)
def test_bad_tunings_are_refused(small, tmp_path, text, status, cause):
    (tmp_path / "bad").write_text(text)
    arguments = ("bench", small[0], "--device", "reference", "--tuning", tmp_path / "bad")
    assert cause in ocellus(*arguments, status=status).stderr


def test_saving_never_replaces_the_model(small):
    before = small[0].read_bytes()
    ocellus("tune", small[0], "--device", "reference", "--save", small[0], status=2)
    assert small[0].read_bytes() == before

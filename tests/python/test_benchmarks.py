"""The benchmarks from end to end. Their times are not judged."""

import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import networks
import style_network
import trained_vit
import yolov8
from harness import BINARY, IS_SANITIZED, ROOT, check, random

CASE = "squeezenet1_1-1x3x224x224"


def benchmark(folder, *options):
    command = [sys.executable, ROOT / "bench" / "run.py", "--binary", BINARY, "--work", folder]
    command += [
        "--models",
        "squeezenet1_1",
        "--devices",
        "reference",
        "--usual-size",
        "--no-vision",
    ]
    command += ["--batches", "1", "--runs", "1", "--json", folder / "results.json", *options]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return done.returncode, json.loads((folder / "results.json").read_text())["results"]


@pytest.mark.slow
def test_engines_are_timed_and_a_wrong_output_is_caught(tmp_path):
    chart = tmp_path / "chart.svg"
    options = ["--peers", "onnxruntime", "litert", "--processes", "1", "--chart", chart]
    status, results = benchmark(tmp_path, *options)
    by_engine = {result["engine"]: result for result in results}
    assert status == 0
    assert {name: result["status"] for name, result in by_engine.items()} == {
        "ocellus": "ok",
        "onnxruntime": "ok",
        "litert": "unavailable",
    }
    own = by_engine["ocellus"]
    assert own["peak_bytes"] > own["weight_bytes"]
    assert own["operations"] == pytest.approx(2 * 349e6, rel=0.05)  # torchvision's count
    assert {"p99_ms", "over_arithmetic", "over_bandwidth"} <= own.keys()
    assert own["process"]["runs"] == 1
    labels = {element.text for element in ElementTree.parse(chart).iter()}
    assert {CASE, "ocellus reference fp32", "onnxruntime cpu fp32"} <= labels

    expected = tmp_path / CASE / "expected.npz"
    np.savez(expected, output=np.load(expected)["output"] * 1.01)
    status, results = benchmark(tmp_path, "--peers", "onnxruntime", "--no-limits", "--processes=0")
    assert status == 1
    assert [result["status"] for result in results] == ["wrong", "wrong"]


@pytest.mark.parametrize(
    ("build", "side"),
    [
        (lambda shape: networks.build("squeezenet1_1", shape), 64),
        (lambda shape: style_network.build(4, 1, shape), 32),
        (lambda shape: yolov8.build(*shape[2:], yolov8.NARROW, batch=shape[0]), 64),
        pytest.param(lambda shape: trained_vit.seeded(1, shape[0]), 224, marks=pytest.mark.slow),
    ],
    ids=["classifier", "style", "yolov8", "vit"],
)
def test_builders_take_a_batch(build, side):
    shape = (2, 3, side, side)
    check(build(shape), {"input": random(*shape)}, "reference")


@pytest.mark.slow
@pytest.mark.skipif(IS_SANITIZED, reason="that build has no Python package")
@pytest.mark.parametrize("script", ["cpu.py", "vision_calls.py"])
def test_the_comparisons_through_python_run(tmp_path, script):
    model = tmp_path / "model.onnx"
    networks.save(networks.build("squeezenet1_1", (1, 3, 64, 64)), model)
    options = [model, "--rounds=1", "--seconds=0"] if script == "cpu.py" else ["--only=Convert"]
    options += ["--threads=1"] + ["--sizes=VGA"] * (script != "cpu.py")
    environment = os.environ | {"PYTHONPATH": str(BINARY.parent / "python")}
    command = [sys.executable, ROOT / "bench" / script, *options]
    assert "Geometric mean" in subprocess.check_output(command, env=environment, text=True)

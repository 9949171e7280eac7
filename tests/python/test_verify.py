"""`verify` on sound drivers: other engines' tensors, fp16, and no false alarms."""

import json

import numpy as np
import pytest

from fault_harness import Board, small_network
from harness import RUN_ALL, assert_close, data_file, make_model, node, ocellus, oracle, random

on_gles = pytest.mark.parametrize("device", ["gles"])
MODELS = ["mlperf_tiny_resnet8_cifar10_int8.tflite", "mnist_8.onnx"]
MORE_MODELS = [
    "blazeface_short_range.tflite",
    "deeplabv3_257.tflite",
    "mobilenet_v1_0.25_128_uint8.tflite",
    "mobilenet_v1_0.25_224_float.tflite",
    "retinaface_int8_qdq.onnx",
    "selfie_segmentation.tflite",
    "shufflenet_v2_int8_qop.onnx",
    "ssd_mobilenet_v1_coco_uint8.tflite",
    "super_resolution_x3.onnx",
    "ultraface_rfb_320.onnx",
    "yunet_n_320.onnx",
]


def intermediates(board, names):
    model = type(board.model)()
    model.CopyFrom(board.model)
    del model.graph.output[:]
    for name in names:
        model.graph.output.add().name = name
    return dict(zip(names, oracle(model, board.inputs), strict=True))


@on_gles
def test_expected_tensors_name_the_first_wrong_node(tmp_path, device):
    board = Board(tmp_path, device)
    tensors = intermediates(board, ["a", "b", "y"])
    (tmp_path / "e").mkdir()
    for name, values in tensors.items():
        np.save(tmp_path / "e" / name, values)
    report = board.report("verify", "--expect", tmp_path / "e")
    assert [each["name"] for each in report["expected"]] == ["first", "second", "squash"]
    assert (report["ok"], report["first_wrong"]) == (True, None)

    for name in "by":
        tensors[name][0, 3, 5, 5] += 0.01
        np.save(tmp_path / "e" / name, tensors[name])
    assert board.report("verify", "--expect", tmp_path / "e", status=1)["first_wrong"] == "second"
    assert "no file" in board.call("verify", "--expect", tmp_path / "absent", status=2).stderr


@on_gles
def test_intermediate_tensors_are_written(tmp_path, device):
    board = Board(tmp_path, device)
    board.call("verify", "--tensor", "*", "--out", tmp_path / "all")
    for name, expected in (intermediates(board, ["a", "b", "y"]) | board.inputs).items():
        assert_close(np.load(tmp_path / "all" / f"{name}.npy"), expected)
    assert "absent" in board.call("run", "--tensor", "absent", status=2).stderr


@on_gles
def test_an_overflow_of_fp16_is_named(tmp_path, device):
    model, inputs = small_network()
    board = Board(tmp_path, device, (model, {"x": inputs["x"] * 6e4}))
    report = board.report("verify", "--precision", "fp16", status=1)
    assert (report["first_wrong"], report["fault"]) == ("first", "fp16 overflow")
    assert board.report("verify")["ok"]


@on_gles
@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_results_that_jump_raise_no_alarm(tmp_path, device, precision):
    ending = [
        node("ArgMax", "y", "best", axis=1),
        node("Greater", "y b", "above"),
        node("NonZero", "above", "places"),
    ]
    model, inputs = small_network(ending)
    model.graph.output.extend(each for each in model.graph.value_info if each.name == "best")
    board = Board(tmp_path, device, (model, inputs))
    assert board.report("run", "--precision", precision)["notice"] is None
    assert board.report("verify", "--precision", precision)["ok"]


@on_gles
def test_bench_lets_a_tie_round_the_other_way(tmp_path, device):
    """Every value lies within a bit of half-way between two steps."""
    nodes = [node("Conv", "x w", "a"), node("QuantizeLinear", "a scale zero", "y")]
    x = random(1, 256, 8, 8)
    x[:, 0] += random(8, 8, dtype=np.int32, low=0, high=5) + 0.5 - x.sum(axis=1)
    constants = {
        "w": np.ones((1, 256, 1, 1), np.float32),
        "scale": np.float32(1),
        "zero": np.uint8(0),
    }
    board = Board(tmp_path, device, (make_model(nodes, {"x": x}, constants), {"x": x}))
    report = board.report("bench", "--runs", 1)
    assert report["error"] > 0.1
    assert report["checked"]


@pytest.mark.slow
@on_gles
@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize("name", MODELS + MORE_MODELS * RUN_ALL)
def test_no_false_alarm_on_real_models(name, precision, device):
    options = [data_file(f"models/{name}"), "--device", device, "--precision", precision, "--json"]
    assert json.loads(ocellus("inspect", "--plan", *options).stdout)["notice"] is None
    assert json.loads(ocellus("verify", *options).stdout)["ok"]

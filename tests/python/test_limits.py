"""--limits: named profiles, files, and tensors beyond a GPU's limits."""

import json

import onnx
import pytest
from onnx import TensorProto, helper

from harness import check, ocellus, random, single_node


def listed(*options):
    report = json.loads(ocellus("devices", "--json", *options).stdout)
    return {device["name"]: device for device in report["devices"] + report["missing"]}


def test_devices_and_results_name_the_profile(tmp_path):
    devices = listed("--limits", "adreno-330")
    assert "adreno-330 has no gles" in devices["gles"]["reason"]
    assert devices["gles-fragment"]["profile"] == "adreno-330"
    assert devices["gles-fragment"]["limits"]["texture_size"] == 4096
    assert devices["reference"]["profile"] is None
    assert "adreno-330" in ocellus("devices", "--limits", "adreno-330").stdout

    path = tmp_path / "model.onnx"
    onnx.save(single_node("Relu", {"x": random(3)}), path)
    plan = ["inspect", path, "--plan", "--device", "gles", "--limits"]
    assert "limits   those of minimum" in ocellus(*plan, "minimum").stdout
    assert "has no gles" in ocellus(*plan, "adreno-330", status=4).stderr


def test_a_report_is_a_profile(tmp_path):
    path = tmp_path / "board.json"
    text = ocellus("devices", "--json", "--limits", "videocore-vi").stdout
    path.write_text(json.dumps(json.loads(text), indent=2), "utf-8-sig", newline="\r\n")
    expected, actual = listed("--limits", "videocore-vi"), listed("--limits", path)
    assert actual["gles"]["profile"] == str(path)
    for name, device in expected.items():
        for key in ("limits", "missing_extensions"):
            assert actual[name].get(key) == device.get(key)


def one_device(**fields):
    device = {"name": "gles", "gpu": "Mali", "limits": {}} | fields
    return json.dumps({"format": 1, "devices": [device]})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "takes mali-t628, mali-g71"),
        (one_device()[:-3], "not JSON"),
        ('{\r\n"format": 1,\r\n// a note\r\n"devices": []}', "see line 3"),
        ('{"format": 2, "devices": []}', '"format": 1'),
        ('{"format": 1, "devices": [3]}', '"name"'),
        (one_device(gpu=None), '"gpu"'),
        (one_device(limits=[]), '"limits"'),
        (one_device(limits={"group_size": 8}), '"group_size" is unknown'),
        (one_device(limits={"groups": -1}), "whole number"),
        (one_device(limits={"groups": 2**31}), "whole number"),
        (one_device(limits={"groups": "8"}), "whole number"),
        (one_device(limits={"bindings": 2}), "fewer than 4 bindings"),
    ],
)
def test_a_bad_profile_is_refused(tmp_path, text, message):
    if text:
        (tmp_path / "board.json").write_text(text)
    assert message in ocellus("devices", "--limits", tmp_path / "board.json", status=2).stderr


@pytest.mark.parametrize("device", ["gles-fragment"])
def test_a_tensor_wider_than_a_texture(device):
    inputs = {"x": random(1, 84, 2, 432)}
    report = check(single_node("Relu", inputs), inputs, device, "--limits", "minimum").report
    assert report["profile"] == "minimum"


@pytest.mark.slow
@pytest.mark.parametrize("device", ["gles-fragment"])
@pytest.mark.parametrize(("rows", "depth"), [(4100, 3), (1, 4100)], ids=["tensor", "weights"])
def test_more_vectors_than_the_largest_texture_has_texels(device, rows, depth):
    """4100 x 4100 floats are more than 2048 x 2048 texels of four."""
    inputs = {"x": random(rows, depth)}
    model = single_node("MatMul", inputs, {"w": random(depth, 4100)})
    check(model, inputs, device, "--limits", "minimum")


@pytest.mark.parametrize("device", ["opencl"])
def test_a_tensor_larger_than_a_buffer_is_refused(tmp_path, device):
    model = single_node("Relu", {"x": random(1)})
    model.graph.node[0].name = "large"
    for value in (model.graph.input[0], model.graph.output[0]):
        value.CopyFrom(helper.make_tensor_value_info(value.name, TensorProto.FLOAT, [2**25 + 1]))
    onnx.save(model, tmp_path / "model.onnx")
    options = ["--plan", "--device", device, "--limits", "minimum"]
    message = ocellus("inspect", tmp_path / "model.onnx", *options, status=3).stderr
    assert 'step "large": a tensor needs 134217744 bytes' in message
    assert "within the limits of minimum holds at most 134217728" in message

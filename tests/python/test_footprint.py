"""How much memory loading and planning take. On `reference` the device's copy is resident too."""

import subprocess
from itertools import pairwise

import numpy as np
import onnx
import pytest

import tflite_harness as tflite
from harness import BINARY, IS_SANITIZED, make_model, node, random

pytestmark = pytest.mark.skipif(IS_SANITIZED, reason="ASan keeps freed memory")
SLACK = 6 << 20  # for the library's code, steps and activations


def footprint(path, device="reference"):
    """Bytes at the peak and after planning."""
    command = [BINARY.parent / "tests" / "footprint", path, device]
    return [1024 * int(kib) for kib in subprocess.check_output(command, text=True).split()]


def save_onnx(folder, layers, form="raw"):
    nodes, constants = [], {"scale": np.float32(0.01)}
    for i, weights in enumerate(layers):
        constants[f"w{i}"] = weights
        nodes += [
            node("DequantizeLinear", f"w{i} scale", f"f{i}")
            if weights.dtype == np.int8
            else node("Cast", f"w{i}", f"f{i}", to=onnx.TensorProto.FLOAT),
            node("MatMul", f"x{i} f{i}", f"x{i + 1}"),
        ]
    model = make_model(nodes, {"x0": random(1, len(layers[0]))}, constants)
    for tensor in model.graph.initializer if form == "listed" else []:
        tensor.float_data.extend(np.frombuffer(tensor.raw_data, np.float32).tolist())
        tensor.ClearField("raw_data")
    onnx.save(model, folder / "model.onnx", save_as_external_data=form == "external")
    return folder / "model.onnx"


def save_tflite(folder, layers):
    operators, x = [], tflite.Tensor(random(1, len(layers[0])))
    for layer in layers:
        weights = tflite.constant(layer, 0.01 if layer.dtype == np.int8 else None)
        if layer.dtype == np.float16:
            operators.append(tflite.Operator("DEQUANTIZE", [weights], out=tflite.result()))
            (weights,) = operators[-1].outputs
        operators.append(tflite.Operator("FULLY_CONNECTED", [x, weights, None], "FullyConnected"))
        (x,) = operators[-1].outputs
    return tflite.save(folder, tflite.make_model(operators))


@pytest.mark.slow
@pytest.mark.parametrize("count", [1, 9])
@pytest.mark.parametrize(
    ("form", "dtype"),
    [(form, dtype) for form in ("raw", "tflite") for dtype in (np.float32, np.float16, np.int8)]
    + [("external", np.float32), ("listed", np.float32)],
)
def test_weights_are_held_twice_at_most_and_then_once(tmp_path, form, dtype, count):
    held = 1 if dtype == np.int8 else 4  # bytes of a weight in a plan of floats
    side = int(((20 << 20) / held / count) ** 0.5) | 1  # so it ends within a vector
    layers = [np.ones((side, side), dtype)] * count
    path = save_tflite(tmp_path, layers) if form == "tflite" else save_onnx(tmp_path, layers, form)
    peak, after = footprint(path)
    weights = count * side * side * held
    assert peak < 2 * weights + SLACK
    assert weights - SLACK / 2 < after < weights + SLACK


@pytest.mark.slow
@pytest.mark.parametrize("device", ["gles"])
def test_a_driver_does_not_make_a_third_copy(tmp_path, device):
    """What stays after planning is one copy and the driver's own code."""
    weights = np.ones((4001, 4001), np.float32)
    peak, after = footprint(save_onnx(tmp_path, [weights]), device)
    assert peak - after < 1.5 * weights.nbytes


@pytest.mark.slow
def test_memory_grows_with_the_number_of_nodes(tmp_path):
    counts = [1000, 2000, 4000]
    peaks = [footprint(save_onnx(tmp_path, [random(8, 8)] * count))[0] for count in counts]
    for (few, low), (many, high) in pairwise(zip(counts, peaks, strict=True)):
        assert (high - low) / (many - few) < 20 << 10

"""Makes small ONNX models, runs them through the command line and compares with ONNX Runtime.

def test_conv(device):
    x = random(1, 3, 9, 7)
    model = single_node("Conv", {"x": x}, {"w": random(5, 3, 3, 3)}, pads=[1, 1, 1, 1])
    check(model, {"x": x}, device)
"""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("OCELLUS_BINARY", ROOT / "build" / "ocellus")).resolve()
DRIVERS = ["vulkan", "opencl", "gles", "gles-fragment"]  # the devices that take a shader
HOSTS = ["reference", "cpu"]  # they build no programs, and leave no step to another device
DEVICES = [*HOSTS, "openacc", *DRIVERS]
RUN_ALL = os.environ.get("OCELLUS_TEST_ALL") == "1"  # sweeps that are too long for CI
IS_SANITIZED = "ASAN_OPTIONS" in os.environ
SWEPT_DEVICES = DEVICES if RUN_ALL else [*HOSTS, "gles"]  # for tests of many programs
TOLERANCE = 1e-4  # of an output's largest value

_generator = np.random.default_rng()


def seed(value):
    """Restarts `random`. Each test begins with a seed made from its name."""
    _generator.bit_generator.state = np.random.PCG64(value).state


def random(*shape, dtype=np.float32, low=-1, high=1):
    """Uniform values from `low` to `high`, both included for integers."""
    if np.issubdtype(dtype, np.floating):
        return _generator.uniform(low, high, shape).astype(dtype)
    return _generator.integers(low, high, shape, endpoint=True).astype(dtype)


def draw(low, high, count=None):
    """A whole number from `low` to `high`, or a list of `count` of them."""
    values = random(1 if count is None else count, dtype=np.int64, low=low, high=high).tolist()
    return values[0] if count is None else values


def rounds(device, on_gpu):
    """Host runs are cheap, and they test the same kernels and all the shape logic."""
    return range(60 if device in HOSTS else on_gpu)


def also_on(*drivers):
    """Runs a test on the hosts and those devices. The operator cases take each kernel to all."""
    return pytest.mark.parametrize("device", [*HOSTS, *drivers])


def data_file(relative_path):
    """A file of the outside test data. Skips the test where OCELLUS_TEST_DATA is unset."""
    folder = os.environ.get("OCELLUS_TEST_DATA")
    if not folder:
        pytest.skip("OCELLUS_TEST_DATA is not set")
    return Path(folder) / relative_path


def node(operator, inputs, outputs, **attributes):
    """`node("Add", "a b", "y")`. Names come as a list or as one string with spaces."""
    inputs, outputs = (n.split() if isinstance(n, str) else list(n) for n in (inputs, outputs))
    return helper.make_node(operator, inputs, outputs, **attributes)


def branch(only):
    """A subgraph of one node, for `If`."""
    return helper.make_graph([only], "branch", [], [onnx.ValueInfoProto(name=only.output[0])])


def make_model(nodes, inputs, constants=None, outputs=None, opset=17):
    """`inputs` and `constants` map names to arrays; `outputs` defaults to the last node's."""
    graph = helper.make_graph(
        nodes,
        "test",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
            for name, a in inputs.items()
        ],
        [onnx.ValueInfoProto(name=name) for name in outputs or nodes[-1].output if name],
        [numpy_helper.from_array(np.asarray(a), name) for name, a in (constants or {}).items()],
    )
    opsets = [helper.make_opsetid("", opset)]
    ir_version = max(helper.find_min_ir_version_for(opsets), 4)  # 3 lists constants as inputs
    opsets += [helper.make_opsetid(name, 1) for name in sorted({n.domain for n in nodes} - {""})]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=ir_version)
    return onnx.shape_inference.infer_shapes(model, data_prop=True)


def single_node(operator, inputs, constants=None, outputs=("y",), opset=17, **attributes):
    """A node that reads `inputs`, then `constants`. A constant that is None is left out."""
    constants = constants or {}
    names = [*inputs, *("" if value is None else name for name, value in constants.items())]
    present = {name: value for name, value in constants.items() if value is not None}
    return make_model([node(operator, names, outputs, **attributes)], inputs, present, opset=opset)


def ocellus(*arguments, status=0, environment=None):
    """Runs the command line, and fails the test unless it exits with `status`."""
    finished = subprocess.run(
        [BINARY, *map(str, arguments)],
        env=os.environ | (environment or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    assert finished.returncode == status, (
        f"exit status {finished.returncode}, not {status}:\n{finished.stderr}{finished.stdout}"
    )
    return finished


def preloading(library, **variables):
    """The environment in which the command line loads that library of the build first."""
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return {"LD_PRELOAD": str(BINARY.parent / library), "ASAN_OPTIONS": sanitizer, **variables}


def output_of(program, *arguments, **variables):
    """What a program of the build prints; it must succeed."""
    finished = subprocess.run(
        [BINARY.parent / program, *arguments],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        check=False,
    )
    assert finished.returncode == 0, finished.stderr + finished.stdout
    return finished.stdout


def run_arguments(folder, model, inputs, device):
    if isinstance(model, onnx.ModelProto):
        onnx.save(model, folder / "model.onnx")
        model = folder / "model.onnx"
    arguments = ["run", model, "--device", device, "--out", folder / "out"]
    for index, (name, array) in enumerate(inputs.items()):
        np.save(folder / f"{index}.npy", np.asarray(array, order="C"))
        arguments += ["--input", f"{name}={folder / f'{index}.npy'}"]
    return arguments


@dataclass
class Result:
    outputs: list  # arrays, in the model's order
    report: dict  # the JSON of `run`


def run(model, inputs, device, *options, environment=None, cpu_steps=0):
    """Runs a model or a model's file on named arrays, with `cpu_steps` left to the CPU."""
    with tempfile.TemporaryDirectory() as folder:
        arguments = run_arguments(Path(folder), model, inputs, device)
        report = json.loads(ocellus(*arguments, "--json", *options, environment=environment).stdout)
        assert report["notice"] is None
        assert report["cpu_steps"] == cpu_steps
        return Result([np.load(output["file"]) for output in report["outputs"]], report)


def refusal(model, inputs, status, device="reference"):
    """The message with which `run` refuses a model, exiting with `status` and writing nothing."""
    with tempfile.TemporaryDirectory() as folder:
        message = ocellus(*run_arguments(Path(folder), model, inputs, device), status=status).stderr
        assert not list(Path(folder).glob("out/*"))
        return message


def oracle(model, inputs):
    """ONNX Runtime's outputs, from the graph as it is written."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    return session.run(None, {name: np.asarray(array) for name, array in inputs.items()})


def assert_close(actual, expected):
    """Floats agree to TOLERANCE; shapes, types, integers, infinities and NaNs exactly."""
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    if np.issubdtype(expected.dtype, np.floating):
        largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
        np.testing.assert_allclose(actual, expected, rtol=0, atol=TOLERANCE * largest)
    else:
        np.testing.assert_array_equal(actual, expected)


def check(model, inputs, device, *options, environment=None):
    """Runs the model, compares each output with ONNX Runtime's and returns the Result."""
    expected = oracle(model, inputs)
    result = run(model, inputs, device, *options, environment=environment)
    for actual, wanted in zip(result.outputs, expected, strict=True):
        assert_close(actual, wanted)
    return result


def check_all(nodes, inputs, constants, device, opset=17):
    """Every node's output that no other node reads is compared."""
    read = {name for each in nodes for name in each.input}
    outputs = [name for each in nodes for name in each.output if name not in read]
    return check(make_model(nodes, inputs, constants, outputs, opset), inputs, device)

"""What passes a limit of docs/limits.md is refused by name, within 1 GB of address space."""

import io
import resource
import struct
import subprocess
import zlib

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from PIL import Image

import tflite_harness
from harness import BINARY, IS_SANITIZED, branch, node

pytestmark = pytest.mark.skipif(IS_SANITIZED, reason="the sanitizer reserves terabytes")

GIGABYTE = 10**9
CPU_SECONDS = 20  # far more than any takes; it ends one that would go on to do the work


def refusal(*arguments, status):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (GIGABYTE, GIGABYTE))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))

    command = [BINARY, *arguments, "--device", "reference", "--threads", "1"]
    finished = subprocess.run(command, preexec_fn=cap, capture_output=True, text=True, check=False)
    assert finished.returncode == status, finished.stderr
    return finished.stderr


def model(nodes, shape=(1,), **constants):
    inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)]
    tensors = [onnx.numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "", inputs, [onnx.ValueInfoProto(name="y")], tensors)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])


def too_many_nodes():
    made = model([node("Relu", "x", "y")])
    idle = onnx.GraphProto(node=[node("Relu", "x", "")])
    made.graph.MergeFromString(idle.SerializeToString() * 2**18)
    return made


def too_many_tensors():
    return model([node("Split", "x", ["y", *map(str, range(2**20))])])


def too_many_steps():
    weights = np.ones((1, 4, 1), np.float32)
    nodes = [node("LSTM", f"x w r{i}", f"h{i}", hidden_size=1) for i in range(40)]
    own = {f"r{i}": weights for i in range(40)}
    return model([*nodes, node("Relu", "x", "y")], (4096, 1, 1), w=weights, **own)


def too_deep():
    inner = node("Relu", "x", "y0")
    # Protobuf's own Python refuses to copy what nests this deep, so it is built in place.
    made = model([], c=np.array(True))
    graph = made.graph
    for level in range(33):
        choice = graph.node.add(op_type="If", input=["c"], output=["y" + "_" * level])
        choice.attribute.append(helper.make_attribute("else_branch", branch(inner)))
        graph = choice.attribute.add(name="then_branch", type=onnx.AttributeProto.GRAPH).g
        graph.output.add(name="y" + "_" * (level + 1))
    return made


def too_large_a_result():
    return model([node("Expand", "x s", "y")], s=np.array([2**14, 2**14 + 1]))


def too_large_a_sparse_tensor():
    made = model([node("Add", "x w", "y")])
    values = onnx.numpy_helper.from_array(np.ones(1, np.float32), "w")
    indices = onnx.numpy_helper.from_array(np.zeros(1, np.int64))
    made.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [2**28 + 1]))
    return made


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (too_many_nodes, "more than 262144 nodes"),
        pytest.param(too_many_tensors, "more than 1048576 tensors", marks=pytest.mark.slow),
        pytest.param(too_many_steps, "more than 524288 steps", marks=pytest.mark.slow),
        (too_deep, "nested more than 32 deep"),
        (
            lambda: model([node("Relu", "x", "y")], [1] * 7),
            "rank 7 is not supported; the most is 6",
        ),
        (lambda: model([node("Relu", "x", "y")], [2**28 + 1]), "the limit is 268435456"),
        (too_large_a_result, "the limit is 268435456"),
        (too_large_a_sparse_tensor, "the most is 1073741824"),
    ],
    ids=["nodes", "tensors", "steps", "nesting", "rank", "input", "result", "sparse"],
)
def test_onnx(tmp_path, make, message):
    (tmp_path / "model.onnx").write_bytes(make().SerializeToString())
    assert message in refusal("inspect", tmp_path / "model.onnx", "--plan", status=3)


@pytest.mark.parametrize(
    ("shape", "message"),
    [([1] * 7, "its rank is 7, and the limit is 6"), ([2**14, 2**15], "the limit is 268435456")],
)
def test_tflite(tmp_path, shape, message):
    x = tflite_harness.Tensor(np.zeros(1, np.float32), fields={"shape": shape})
    made = tflite_harness.make_model([tflite_harness.Operator("RELU", [x])])
    assert message in refusal("inspect", tflite_harness.save(tmp_path, made), "--plan", status=3)


def test_a_model_larger_than_the_address_space(tmp_path):
    with (tmp_path / "model.onnx").open("wb") as file:
        file.truncate(2 * GIGABYTE)
    assert "2000000000 bytes do not fit" in refusal("inspect", file.name, "--plan", status=3)


def oversized_photo(kind):
    """A small one, whose header says 16,385 pixels each way."""
    file = io.BytesIO()
    Image.new("RGB", (8, 8)).save(file, kind)
    data, side = bytearray(file.getvalue()), 2**14 + 1
    if kind == "PNG":
        struct.pack_into(">2I", data, 16, side, side)
        struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    elif kind == "JPEG":
        struct.pack_into(">2H", data, data.index(b"\xff\xc0") + 5, side, side)
    elif kind == "BMP":
        struct.pack_into("<2i", data, 18, side, side)
    return data.replace(b"\n8 8\n", b"\n%d %d\n" % (side, side))


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "BMP", "PPM"])
def test_pixels(tmp_path, kind):
    (tmp_path / "photo").write_bytes(oversized_photo(kind))
    command = ["image", "resize", tmp_path / "photo", tmp_path / "out.png", "--size", "4x4"]
    assert "268435456" in refusal(*command, status=2)


def test_an_array(tmp_path):
    onnx.save(model([node("Relu", "x", "y")], ["n"]), tmp_path / "model.onnx")
    np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.float32, (2**28 + 1,))
    message = refusal("run", tmp_path / "model.onnx", tmp_path / "x.npy", status=2)
    assert "268435457 elements, and the limit is 268435456" in message


@pytest.mark.parametrize(
    ("option", "message", "status"),
    [("--labels=", "16 MiB", 2), ("--kernel=own.Op=", "16 MiB", 3), ("--limits=", "4 MiB", 2)],
)
def test_texts_without_end(tmp_path, option, message, status):
    onnx.save(model([node("Relu", "x", "y")], [1, 4]), tmp_path / "model.onnx")
    np.save(tmp_path / "x.npy", np.zeros((1, 4), np.float32))
    with (tmp_path / "text").open("wb") as file:
        file.write(b"a\n" * (9 << 20))
        file.truncate(2 * GIGABYTE)
    files = [tmp_path / "model.onnx", tmp_path / "x.npy"]
    assert message in refusal("run", *files, option + file.name, status=status)

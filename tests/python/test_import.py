"""Model files as users have them, good and bad."""

import os

import numpy as np
import onnx
import pytest
import safetensors.numpy
from onnx import TensorProto, helper, numpy_helper

from harness import (
    assert_close,
    check,
    make_model,
    node,
    ocellus,
    random,
    refusal,
    run,
    single_node,
)

X = {"x": np.array([[1, -2, 3], [4, 5, -6]], np.float32)}
W = np.array([10, 20, 30], np.float32)


def adder():
    return single_node("Add", X, {"w": W})


def assert_adds(model, weights=W):
    assert_close(run(model, X, "reference").outputs[0], X["x"] + weights)


# ---- What is not a model


@pytest.mark.parametrize(
    ("content", "status", "words"),
    [
        pytest.param(b"", 2, "empty", id="empty"),
        pytest.param(adder().SerializeToString()[:-20], 2, "cut short", id="cut"),
        pytest.param(b"\x89PNG\r\n\x1a\n" + bytes(40), 2, "not an ONNX model", id="photo"),
        pytest.param(b"version https://git-lfs.github.com/spec/v1\n", 2, "git lfs pull", id="lfs"),
        pytest.param(b"\xef\xbb\xbf\n\n<!DOCTYPE html><html>", 2, "HTML", id="html"),
        pytest.param(b"PK\x03\x04" + bytes(40), 2, "PyTorch", id="pytorch"),
        pytest.param(b"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19.", 2, "PyTorch", id="pickle"),
        pytest.param(safetensors.numpy.save({"w": W}), 2, "safetensors", id="safetensors"),
        pytest.param(b"\x1c\0\0\0TFL3" + bytes(40), 2, "TFLite file holds no network", id="tflite"),
    ],
)
def test_other_files_are_named(tmp_path, content, status, words):
    path = tmp_path / "model.onnx"
    path.write_bytes(content)
    message = refusal(path, X, status)
    assert str(path) in message
    assert words in message.replace(str(path), "")


def test_paths_that_are_not_files(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    assert "No such file" in refusal(tmp_path / "missing.onnx", X, 2)
    assert "is a folder" in refusal(tmp_path, X, 2)
    assert "is a pipe" in refusal(tmp_path / "fifo", X, 2)


# ---- What is valid but unsupported


def test_every_unsupported_operator_is_listed_at_once():
    result = helper.make_tensor_value_info("z", TensorProto.FLOAT, (2, 3))
    branch = helper.make_graph([node("Multinomial", "x", "z")], "branch", [], [result])
    nodes = [
        node("If", "condition", "a", then_branch=branch, else_branch=branch),
        node("Relu", "a", "b"),
        node("Bernoulli", "b", "c"),
        node("Relu", "c", "y", domain="com.example"),
    ]
    model = make_model(nodes, X, {"condition": np.array(True)})
    message = refusal(model, X, 3)
    for name in ("Multinomial", "Bernoulli", "com.example.Relu"):
        assert name in message
    assert message.count("Relu") == 1


@pytest.mark.parametrize(("domain", "name"), [("tflite", "Adjoint"), ("", "tflite.Adjoint")])
def test_the_parts_of_tflites_translations_cannot_be_named(domain, name):
    model = make_model([node(name, "x", "y", domain=domain)], X)
    assert "tflite.Adjoint is in the domain that is kept for TFLite" in refusal(model, X, 3)


@pytest.mark.parametrize("opset", [6, 30])
def test_an_opset_whose_meanings_are_not_known(opset):
    model = adder()
    model.opset_import[0].version = opset
    assert f"opset {opset} is not supported" in refusal(model, X, 3)


def test_a_type_or_rank_that_tensors_cannot_hold():
    model = adder()
    model.graph.initializer[0].data_type = TensorProto.BFLOAT16
    assert "tensor 'w': the type bfloat16" in refusal(model, X, 3)
    deep = {"x": random(*[1] * 7)}
    assert "input 'x': rank 7" in refusal(single_node("Relu", deep), deep, 3)
    model = adder()
    model.graph.input[0].CopyFrom(
        helper.make_tensor_sequence_value_info("x", TensorProto.FLOAT, [])
    )
    assert "input 'x': the type sequence" in refusal(model, X, 3)
    model.graph.input[0].type.opaque_type.name = "handle"
    assert "input 'x': the type opaque" in refusal(model, X, 3)


# ---- The forms of a good model


def sparse(indices):
    values = numpy_helper.from_array(np.array([7, 8], np.float32), "w")
    return helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(indices)), (2, 3))


DENSE = np.array([[0, 7, 0], [0, 0, 8]], np.float32)


@pytest.mark.parametrize(
    ("attribute", "value", "expected"),
    [
        ("value", numpy_helper.from_array(W), W),
        ("value_float", 2.5, np.array(2.5, np.float32)),
        ("value_floats", [1.5], np.array([1.5], np.float32)),
        ("value_int", -3, np.array(-3, np.int64)),
        ("value_ints", [4, -5], np.array([4, -5], np.int64)),
        ("sparse_value", sparse([1, 5]), DENSE),
        ("sparse_value", sparse([[0, 1], [1, 2]]), DENSE),
    ],
)
def test_constant_nodes(attribute, value, expected):
    nodes = [node("Relu", "x", "y"), node("Constant", "", "c", **{attribute: value})]
    assert_close(run(make_model(nodes, X, outputs=["c", "y"]), X, "reference").outputs[0], expected)


@pytest.mark.parametrize(
    "dtype",
    [f"{kind}{bits}" for kind in ("int", "uint", "float") for bits in (16, 32, 64)]
    + ["int8", "uint8", "bool"],
)
def test_typed_fields(dtype):
    values = np.array([0, 100, 3 if dtype.startswith("u") else -3]).astype(dtype)
    tensor = helper.make_tensor("", helper.np_dtype_to_tensor_dtype(values.dtype), [3], values)
    assert not tensor.raw_data
    test_constant_nodes("value", tensor, values)


def test_sparse_weights():
    model = adder()
    model.graph.ClearField("initializer")
    model.graph.sparse_initializer.append(sparse([1, 5]))
    assert_adds(model, DENSE)
    model.graph.sparse_initializer[0].CopyFrom(sparse([[0, 1], [0, 3]]))
    assert "index 3 is outside" in refusal(model, X, 2)
    zeros = model.graph.sparse_initializer[0]
    zeros.ClearField("indices")
    assert "its indices do not match" in refusal(model, X, 2)
    zeros.values.CopyFrom(numpy_helper.from_array(np.zeros(0, np.float32), "w"))
    onnx.checker.check_sparse_tensor(zeros)
    assert_adds(model, np.float32(0))


def test_weights_listed_as_inputs_are_not_inputs():
    model = adder()
    model.graph.input.insert(0, helper.make_tensor_value_info("w", TensorProto.FLOAT, [3]))
    assert_adds(model)


def test_nodes_out_of_order():
    nodes = [node("Add", "a b", "y"), node("Sigmoid", "a", "b"), node("Relu", "x", "a")]
    model = make_model(nodes[::-1], X)
    model.graph.node.reverse()
    check(model, X, "reference")


@pytest.mark.parametrize("shape", [["batch", 3], [None, None], [-1, 3], None])
def test_open_sizes_come_from_the_input(shape):
    model = adder()
    model.graph.input[0].CopyFrom(helper.make_tensor_value_info("x", TensorProto.FLOAT, shape))
    assert_adds(model)


# ---- Weights in other files


def save_with_external_weights(path, **entries):
    model = adder()
    weight = model.graph.initializer[0]
    weight.ClearField("raw_data")
    weight.data_location = TensorProto.EXTERNAL
    for key, value in entries.items():
        weight.external_data.add(key=key, value=str(value))
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(model.SerializeToString())
    return path


def test_external_weights_as_onnx_saves_them(tmp_path):
    nodes = [node("Add", "x a", "sum"), node("Add", "sum b", "y")]
    model = make_model(nodes, X, {"a": W, "b": 2 * W})
    path = tmp_path / "model.onnx"
    onnx.save(model, path, save_as_external_data=True, location="weights", size_threshold=0)
    assert (tmp_path / "weights").stat().st_size >= 2 * W.nbytes
    assert_adds(path, 3 * W)


def test_external_weights_at_an_odd_offset_in_a_subfolder(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "w").write_bytes(b"?" + W.tobytes())
    assert_adds(save_with_external_weights(tmp_path / "model.onnx", location="data/w", offset=1))


def test_external_weights_linked_like_a_download_cache(tmp_path):
    save_with_external_weights(tmp_path / "blobs" / "1", location="weights")
    (tmp_path / "blobs" / "2").write_bytes(W.tobytes())
    (tmp_path / "snapshot").mkdir()
    (tmp_path / "snapshot" / "model.onnx").symlink_to("../blobs/1")
    (tmp_path / "snapshot" / "weights").symlink_to("../blobs/2")
    assert_adds(tmp_path / "snapshot" / "model.onnx")


@pytest.mark.parametrize("location", ["../model-private", "link", "{tmp_path}/model-private"])
def test_external_weights_stay_inside_the_folder(tmp_path, location):
    (tmp_path / "model-private").write_bytes(W.tobytes())
    path = tmp_path / "model" / "model.onnx"
    save_with_external_weights(path, location=location.format(tmp_path=tmp_path))
    (path.parent / "link").symlink_to("../model-private")
    assert "outside the model's folder" in refusal(path, X, 2)


@pytest.mark.parametrize(
    ("entries", "words"),
    [
        ({"location": "gone"}, "weight file 'gone': No such file"),
        ({"location": "w", "offset": 4}, "cut short"),
        ({"location": "w", "offset": 2**64 - 4}, "cut short"),
        ({"location": "w", "offset": -4}, "not a number of bytes"),
        ({"location": "w", "length": 8}, "needs 12 bytes"),
    ],
)
def test_bad_external_weights(tmp_path, entries, words):
    (tmp_path / "w").write_bytes(W.tobytes())
    path = save_with_external_weights(tmp_path / "model.onnx", **entries)
    assert words in ocellus("inspect", path, status=2).stderr

"""Faults that only a run can show must fail it."""

import numpy as np
import onnx
import pytest

from harness import branch, check, make_model, node, ocellus, random, refusal, run, single_node


@pytest.mark.parametrize("operator", ["Gather", "GatherElements", "ScatterElements"])
@pytest.mark.parametrize("index", [-6, -5, 4, 5])
def test_an_index_must_lie_within_its_axis(operator, index):
    inputs = {"x": random(1, 5), "i": np.array([[0, index]])}
    inputs |= {"updates": random(1, 2)} if operator == "ScatterElements" else {}
    model = single_node(operator, inputs, axis=1)
    if -5 <= index < 5:
        check(model, inputs, "reference")
    else:
        assert "an index is outside the data [1, 5]" in refusal(model, inputs, 2)


@pytest.mark.parametrize(
    "reader",
    [
        node("Less", "square x", "y"),
        node("Cast", "square", "y", to=onnx.TensorProto.INT32),
        node("Cast", "square", "y", to=onnx.TensorProto.BOOL),
    ],
    ids=["less", "int32", "bool"],
)
def test_an_overflow_is_not_read_as_a_number(reader):
    small, large = ({"x": np.array([3, value])} for value in (46340, 46341))
    model = make_model([node("Mul", "x x", "square"), reader], small)
    check(model, small, "reference")
    assert "it reads a value that does not fit 32 bits" in refusal(model, large, 3)


def test_a_fault_counts_only_in_the_branch_that_is_taken():
    choice = node(
        "If",
        "looks",
        "y",
        then_branch=branch(node("Gather", "x i", "found")),
        else_branch=branch(node("Neg", "x", "other")),
    )
    inputs = {"x": random(2), "i": np.array([0, 7]), "looks": np.array(False)}
    model = make_model([choice], inputs)
    check(model, inputs, "reference")
    assert "an index is outside" in refusal(model, inputs | {"looks": np.array(True)}, 2)


@pytest.mark.parametrize(
    ("operator", "shapes", "count", "highest", "attributes"),
    [
        ("RoiAlign", [(2, 1, 3, 3), (1, 4)], (1,), 1, {}),
        ("ReverseSequence", [(3, 1)], (1,), 3, {}),
        ("RNN", [(3, 1, 2), (1, 2, 2), (1, 2, 2), (1, 4)], (1,), 3, {"hidden_size": 2}),
        ("TensorScatter", [(1, 5, 2), (1, 2, 2)], (1,), 3, {}),
        ("MaxUnpool", [(1, 1, 1)], (1, 1, 1), 1, {"kernel_shape": [2]}),
        ("RotaryEmbedding", [(1, 1, 1, 2), (3, 1), (3, 1)], (1, 1), 2, {}),
    ],
)
def test_the_last_input_must_lie_in_its_range(operator, shapes, count, highest, attributes):
    inputs = {f"x{i}": random(*shape) for i, shape in enumerate(shapes)}
    for value in (-1, 0, highest, highest + 1):
        inputs["last"] = np.full(count, value, np.int32 if operator == "RNN" else np.int64)
        model = single_node(operator, inputs, opset=24, **attributes)
        if 0 <= value <= highest:
            run(model, inputs, "reference")
        else:
            assert f"is outside the range from 0 to {highest}" in refusal(model, inputs, 2)


@pytest.mark.parametrize("command", [["bench", "--runs=1"], ["verify"]], ids=lambda each: each[0])
def test_indices_that_no_file_gives_are_in_range(tmp_path, command):
    inputs = {"x": random(1, 2, 8, 8), "boxes": random(2, 4), "images": np.array([0, 1])}
    onnx.save(single_node("RoiAlign", inputs), model := tmp_path / "model.onnx")
    ocellus(*command, model, "--device=cpu")
    np.save(given := tmp_path / "images.npy", inputs["images"])
    finished = ocellus(*command, model, "--device=cpu", f"--input=images={given}", status=2)
    assert "outside the range" in finished.stderr


@pytest.mark.parametrize("index", [-3, -2, 1, 2])
def test_an_index_must_lie_within_a_count(index):
    inputs = {"x": random(4), "flags": np.array([1, 0, 1, 0], bool)}
    nodes = [node("Compress", "x flags", "kept"), node("Gather", "kept i", "y")]
    model = make_model(nodes, inputs, {"i": np.array([index])})
    if -2 <= index < 2:
        check(model, inputs, "reference")
    else:
        assert "an index is outside an axis" in refusal(model, inputs, 2)

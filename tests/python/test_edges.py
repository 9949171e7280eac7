"""What ONNX's text asks for and its node tests leave out."""

import numpy as np
import onnx
import pytest

from harness import also_on, check, make_model, node, random, refusal, run, single_node

EMPTY = {"x": random(0, 4, 2, 3)}


@pytest.mark.parametrize(
    "last",
    [
        node("Add", "same half", "y"),
        node("LpNormalization", "same", "y"),
        node("Resize", ["same", "", "scales"], "y"),
        node("Reshape", "same open", "y"),
    ],
    ids=lambda each: each.op_type,
)
def test_an_empty_batch(last):
    constants = {"shape": np.array([0, 4, 2, 3]), "open": np.array([0, 2, -1])}
    constants |= {"half": np.float32(0.5), "scales": np.float32([1, 1, 2, 2])}
    model = make_model([node("Reshape", "x shape", "same"), last], EMPTY, constants)
    shapes = {"Resize": (0, 4, 4, 6), "Reshape": (0, 2, 12)}
    assert run(model, EMPTY, "reference").outputs[0].shape == shapes.get(last.op_type, (0, 4, 2, 3))


def test_an_empty_list_resizes_every_axis():
    inputs = {"x": random(2, 5)}
    model = single_node("Resize", inputs, {"roi": None, "scales": np.float32([1, 2])}, opset=18)
    model.graph.node[0].attribute.add(name="axes", type=onnx.AttributeProto.INTS)
    check(model, inputs, "reference")


def test_no_channels_go_to_space():
    inputs = {"x": random(1, 0, 2, 3)}
    check(single_node("DepthToSpace", inputs, blocksize=2), inputs, "reference")


def test_no_times_end_in_zeros():
    inputs = {"x": random(0, 2, 3)}
    constants = {"w": random(1, 4, 3), "r": random(1, 4, 4), "b": None, "lengths": None}
    model = single_node("RNN", inputs, constants | {"h": random(1, 2, 4)}, "y last", hidden_size=4)
    np.testing.assert_array_equal(run(model, inputs, "reference").outputs[1], np.zeros((1, 2, 4)))


@pytest.mark.parametrize(("opset", "expected"), [(9, [0, 0, 0]), (11, [0, 0, 1])])
def test_a_negative_class_counts_from_the_end_from_version_11(opset, expected):
    inputs = {"x": np.array([-1])}
    constants = {"depth": np.int64(3), "values": np.float32([0, 1])}
    model = single_node("OneHot", inputs, constants, opset=opset)
    assert run(model, inputs, "reference").outputs[0].tolist() == [expected]


def test_a_vector_is_normalised_as_one_channel():
    inputs = {"x": random(5)}
    constants = {name: random(1, low=0.1) for name in ("scale", "bias", "mean", "variance")}
    check(single_node("BatchNormalization", inputs, constants), inputs, "reference")


@also_on("gles")
def test_the_index_of_a_maximum_passes_over_nan_as_its_value_does(device):
    inputs = {"x": np.float32([[[np.nan, 1, 3, 2]]])}
    model = single_node("MaxPool", inputs, outputs="y i", kernel_shape=[4])
    assert [each.item() for each in run(model, inputs, device).outputs] == [3, 2]


def test_a_fill_value_has_the_type_of_the_data():
    inputs = {"x": np.int32([1])}
    model = single_node("Pad", inputs, {"pads": np.array([1, 1]), "value": np.float32(1)})
    assert "must have one type" in refusal(model, inputs, 2)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("numbers", [(0, 0.3, 0.1), (0.7, -1.2, -0.1), (0.1, 1.1, 0.1)])
def test_the_length_of_a_range_of_floats(dtype, numbers):
    inputs = {"x": random(1)}
    constants = {name: dtype(value) for name, value in zip("abc", numbers, strict=True)}
    check(make_model([node("Range", "a b c", "y")], inputs, constants), inputs, "reference")


def test_scattered_sums_wrap_at_their_width():
    inputs = {"x": np.int16([30000]), "i": np.array([0]), "u": np.int16([30000])}
    nodes = [node("ScatterElements", "x i u", "s", reduction="add"), node("Cast", "s", "y", to=6)]
    assert run(make_model(nodes, inputs), inputs, "reference").outputs[0].tolist() == [-5536]


@pytest.mark.parametrize(
    "nodes",
    [
        [node("ScatterElements", "x places x", "y", reduction="mul")],
        [node("Mul", "x x", "square"), node("TopK", "square one", "y where")],
        [node("Mul", "x x", "square"), node("ArgMax", "square", "y")],
        [node("Mul", "large large", "end"), node("Slice", "x one end", "y")],
    ],
    ids=lambda nodes: nodes[-1].op_type,
)
def test_an_overflow_of_64_bit_integers_is_not_dropped(nodes):
    inputs = {"x": np.array([3, 65536])}
    constants = {"places": np.array([0, 1]), "one": np.array([1]), "large": np.array([65536])}
    assert "does not fit 32 bits" in refusal(make_model(nodes, inputs, constants), inputs, 3)

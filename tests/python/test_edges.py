"""What ONNX's text asks for and its node tests leave out."""

import numpy as np
import pytest

from harness import check, make_model, node, random, refusal, run, single_node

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


def test_no_channels_go_to_space():
    inputs = {"x": random(1, 0, 2, 3)}
    check(single_node("DepthToSpace", inputs, blocksize=2), inputs, "reference")


def test_no_times_end_in_zeros():
    inputs = {"x": random(0, 2, 3)}
    constants = {"w": random(1, 4, 3), "r": random(1, 4, 4), "b": None, "lengths": None}
    model = single_node("RNN", inputs, constants | {"h": random(1, 2, 4)}, "y last", hidden_size=4)
    np.testing.assert_array_equal(run(model, inputs, "reference").outputs[1], np.zeros((1, 2, 4)))

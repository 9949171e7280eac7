"""Attention as exporters spell it out: products of heads, biases, masks and windows."""

import numpy as np
import pytest

from harness import HOSTS, check, check_all, draw, make_model, node, random, rounds

f32 = np.float32


def attention(windows, heads, tokens, depth, addends=(), clears_nans=False):
    """Each of `addends` is the shape of something that is added to the scores."""
    width = heads * depth
    constants = {
        "w": random(width, 3 * width),
        "back": random(width, width),
        "split": np.array([windows, tokens, 3, heads, depth]),
        "merged": np.array([windows, tokens, width]),
        "zero": f32(0),
    }
    constants |= {f"part{i}": np.array(i) for i in range(3)}
    constants |= {f"addend{i}": random(*shape) for i, shape in enumerate(addends)}
    nodes = [
        node("MatMul", "x w", "packed"),
        node("Reshape", "packed split", "parts"),
        node("Transpose", "parts", "stack", perm=[2, 0, 3, 1, 4]),
        *(node("Gather", f"stack part{i}", name) for i, name in enumerate("qkv")),
        node("Transpose", "k", "turned", perm=[0, 1, 3, 2]),
        node("MatMul", "q turned", "scores0"),
        *(node("Add", f"scores{i} addend{i}", f"scores{i + 1}") for i in range(len(addends))),
        node("Softmax", f"scores{len(addends)}", "shares"),
    ]
    if clears_nans:
        nodes += [node("IsNaN", "shares", "blind"), node("Where", "blind zero shares", "cleared")]
    nodes += [
        node("MatMul", [nodes[-1].output[0], "v"], "mixed"),
        node("Transpose", "mixed", "rows", perm=[0, 2, 1, 3]),
        node("Reshape", "rows merged", "joined"),
        node("MatMul", "joined back", "y"),
    ]
    return nodes, {"x": random(windows, tokens, width) / f32(np.sqrt(width))}, constants


def test_random_attention(device):
    for index in rounds(device, 2):
        windows, heads, tokens = draw(1, 3), draw(2, 3), draw(1, 37)
        depth = 4 * draw(1, 3) if index % 3 else draw(1, 9)
        full = np.array([windows, heads, tokens, tokens])
        addends = [np.where(draw(0, 1, 4), full, 1) for _ in range(draw(0, 2))]
        check_all(*attention(windows, heads, tokens, depth, addends, index % 2), device)


@pytest.mark.parametrize("tokens", [9, 12])
def test_scores_move_once_whatever_is_done_to_them(tokens):
    addends = [(1, 2, tokens, tokens), (3, 1, tokens, tokens), (3, 1, 1, tokens)]
    for extras in (), (addends, True):
        assert check_all(*attention(3, 2, tokens, 8, *extras), "cpu").report["steps"] == 14


def test_a_query_that_sees_nothing_spoils_no_other(device):
    nodes, inputs, constants = attention(2, 2, 7, 4, [(2, 2, 7, 7)], clears_nans=True)
    constants["addend0"][1, 0, 3] = -np.inf
    assert np.isfinite(check_all(nodes, inputs, constants, device).outputs[0]).all()


@pytest.mark.parametrize("device", HOSTS)
def test_windows_of_a_picture(device):
    for _ in range(12):
        channels, side, down, across = draw(3, 14), draw(2, 4), draw(1, 3), draw(2, 3)
        constants = {
            "w": random(channels, 3, 1, 1),
            "cut": np.array([2, down, side, across, side, channels]),
            "windows": np.array([-1, side * side, channels]),
            "m": random(channels, 5),
        }
        nodes = [
            node("Conv", "x w", "c"),
            node("Transpose", "c", "last", perm=[0, 2, 3, 1]),
            node("Reshape", "last cut", "tiles"),
            node("Transpose", "tiles", "sorted", perm=[0, 1, 3, 2, 4, 5]),
            node("Reshape", "sorted windows", "tokens"),
            node("MatMul", "tokens m", "y"),
        ]
        inputs = {"x": random(2, 3, down * side, across * side)}
        check(make_model(nodes, inputs, constants, ["tokens", "y"]), inputs, device)

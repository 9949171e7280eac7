"""Tensors whose size depends on the data, against ONNX Runtime."""

from random import Random

import numpy as np
import pytest

from harness import (
    HOSTS,
    assert_close,
    branch,
    check,
    make_model,
    node,
    oracle,
    random,
    refusal,
    run,
    single_node,
)

CONSTANTS = {
    name: np.array(value, np.int64)
    for name, value in {
        "zero": [0],
        "one": [1],
        "three": [3],
        "last": [-1],
        "first": 0,
        "third": 2,
        "blocks": [-1, 2, 2],
        "rows": [4, -1],
        "halves": [2, 2],
    }.items()
} | {"level": np.float32(0), "offsets": np.arange(4, dtype=np.float32)}

# `kept` is [count, 4]: the rows of x whose score is positive.
SELECT = [
    node("Greater", "score level", "flags"),
    node("NonZero", "flags", "found"),
    node("Transpose", "found", "column"),
    node("GatherND", "x column", "kept"),
]


def selection(count):
    return {"x": random(9, 4), "score": np.where(np.arange(9) * 4 % 9 < count, 1, -1).astype("f")}


def model_after(nodes, inputs):
    read = {name for each in nodes for name in each.input}
    outputs = [name for each in nodes for name in each.output if name not in read]
    return make_model(SELECT + nodes, inputs, CONSTANTS, outputs)


@pytest.mark.parametrize("shape", [(1,), (7,), (3, 1, 5), (0, 2), (70, 73)])
@pytest.mark.parametrize("level", [-2, 0.3, 2])
def test_non_zero(shape, level):
    inputs = {"x": np.maximum(random(*shape), level) - np.float32(level)}
    check(single_node("NonZero", inputs), inputs, "reference")


def test_non_zero_of_a_constant_has_a_plain_size():
    nodes = [node("NonZero", "offsets", "found"), node("Softmax", "x", "soft")]
    nodes += [node("Cast", "found", "floats", to=1), node("Add", "floats soft", "y")]
    inputs = {"x": random(2, 3)}
    check(make_model(nodes, inputs, CONSTANTS), inputs, "reference")


@pytest.mark.parametrize("axis", [None, 0, -1])
def test_compress(axis):
    inputs = {"x": random(5, 2, 6), "flags": np.array([0, 1, 1, 0, 1], bool)}
    check(single_node("Compress", inputs, axis=axis), inputs, "reference")


@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("is_sorted", [0, 1])
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_unique(axis, is_sorted, dtype):
    x = random(3, 3, dtype=np.int64, low=-3, high=3)[[2, 0, 2, 1, 0]][:, [1, 1, 0, 2]]
    inputs = {"x": x.astype(dtype)}
    outputs = ["y", "first", "inverse", "counts"]
    check(
        single_node("Unique", inputs, {}, outputs, axis=axis, sorted=is_sorted), inputs, "reference"
    )


def test_unique_of_nothing_and_of_nans():
    for values, expected in (([], []), ([np.nan, 2, np.nan, -1], [-1, 2, np.nan])):
        inputs = {"x": np.float32(values)}
        result = run(single_node("Unique", inputs), inputs, "reference")
        assert_close(result.outputs[0], np.float32(expected))


def test_unique_has_a_limit():
    inputs = {"x": random(5000)}
    assert "the limit is 16777216" in refusal(single_node("Unique", inputs), inputs, 3)


@pytest.mark.parametrize("count", [0, 1, 4, 9])
def test_the_count_is_carried(count):
    nodes = [
        node("Squeeze", "found zero", "list"),
        node("Gather", "score list", "scores"),
        node("Unsqueeze", "scores last", "tall"),
        node("Cast", "column", "numbers", to=1),
        node("Add", "kept offsets", "moved"),
        node("Mul", "moved tall", "scaled"),
        node("Concat", "scaled tall numbers", "table", axis=1),
        node("Slice", "table one three zero", "some"),
        node("Slice", "table one three one", "narrow"),
        node("Transpose", "narrow", "wide"),
        node("Gather", "kept third", "picked", axis=1),
        node("Gather", "x column", "columns"),
        node("Reshape", "kept blocks", "blocked"),
        node("Flatten", "kept", "flat", axis=0),
        node("Split", "kept halves", "left right", axis=1),
        node("Exp", "kept", "powers"),
        node("ReduceSum", "powers zero", "sums"),
        node("ReduceMean", "kept", "means", axes=[1], keepdims=0),
        node("ArgMax", "kept", "best", axis=1),
        node("Shape", "kept", "shape"),
        node("Size", "kept", "size"),
        node("Greater", "picked level", "again"),
        node("Compress", "kept again", "fewer", axis=0),
        node("NonZero", "kept", "all"),
    ]
    if count:
        nodes += [node("Gather", "kept last", "final"), node("ReduceMax", "list", "highest")]
    inputs = selection(count)
    check(model_after(nodes, inputs), inputs, "reference")


@pytest.mark.parametrize(
    "after",
    [
        node("Softmax", "kept", "y", axis=0),
        node("ReduceMean", "kept", "y"),
        node("Add", "kept x", "y"),
        node("Gemm", "kept kept", "y", transA=1),
        node("Reshape", "kept rows", "y"),
        node("Squeeze", "kept", "y"),
        node("Slice", "kept zero last zero", "y"),
    ],
    ids=lambda each: each.op_type,
)
def test_what_would_read_the_padding_is_refused(after):
    inputs = selection(4)
    assert "has a size that depends on the data" in refusal(model_after([after], inputs), inputs, 3)


# `length` is [count].
LENGTH = [node("Shape", "kept", "shape"), node("Slice", "shape zero one", "length")]


@pytest.mark.parametrize("count", [0, 1, 4, 9])
def test_sizes_that_are_computed_from_the_count(count):
    nodes = [
        *LENGTH,
        node("GatherND", "score column", "scores"),
        node("Min", "length three", "k"),
        node("TopK", "scores k", "best where"),
        node("TopK", "scores length", "worst places", largest=0),
        node("TopK", "kept three", "in_rows columns"),
        node("Gather", "kept where", "boxes"),
        node("Concat", "boxes x kept", "joined", axis=0),
        node("ConstantOfShape", "k", "zeros"),
        node("Add", "zeros best", "sum"),
        node("Expand", "offsets shape", "repeated"),
        node("Concat", "length halves", "cubes", axis=0),
        node("Reshape", "kept cubes", "reshaped", allowzero=1),
        node("Softmax", "kept", "shares", axis=1),
        node("Slice", "shares zero k", "first_rows"),
        node("ScatterND", "x column shares", "updated"),
    ]
    inputs = selection(count)
    check(model_after(nodes, inputs), inputs, "reference")


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32])
def test_the_padding_of_narrow_integers_is_neutral(dtype):
    inputs = {"x": np.array([-9, -7, 9, 7]).astype(dtype), "low": np.arange(4) < 2}
    nodes = [
        node("Not", "low", "high"),
        node("Compress", "x low", "first"),
        node("Compress", "x high", "second"),
        node("ReduceMax", "first", "largest"),
        node("ReduceMin", "second", "least"),
    ]
    check(make_model(nodes, inputs, outputs=["largest", "least"]), inputs, "reference")


@pytest.mark.parametrize(
    "nodes",
    [
        [node("TopK", "kept three", "y where", axis=0)],
        [node("Compress", "x every", "all", axis=0), node("Add", "kept all", "y")],
    ],
    ids=["top_k", "add"],
)
def test_a_count_that_does_not_fit_fails_the_run(nodes):
    inputs = selection(2) | {"every": np.ones(9, bool)}
    assert "does not fit its other inputs" in refusal(model_after(nodes, inputs), inputs, 3)


@pytest.mark.parametrize("count", [0, 4])
def test_a_branch_may_give_a_count(count):
    branches = {
        "then_branch": branch(node("Slice", "x zero one", "row")),
        "else_branch": branch(node("Neg", "kept", "negated")),
    }
    nodes = [
        *LENGTH,
        node("Equal", "length zero", "is_empty"),
        node("If", "is_empty", "y", **branches),
    ]
    inputs = selection(count)
    check(model_after(nodes, inputs), inputs, "reference")


def check_suppression(model, inputs, device):
    result = run(model, inputs, device, cpu_steps=int(device not in HOSTS))
    for actual, expected in zip(result.outputs, oracle(model, inputs), strict=True):
        assert_close(actual, expected)


@pytest.mark.parametrize("seed", range(12))
def test_non_max_suppression(seed):
    pick = Random(seed)
    inputs = {"boxes": random(2, 40, 4, low=0), "scores": random(2, 3, 40).round(1)}
    constants = {
        "most": np.array([[0, 3, 50, 2**62][seed % 4]]),
        "overlap": np.array([pick.choice([0, 0.2, 0.5])], np.float32),
        "least": pick.choice([None, np.array([0.5], np.float32)]),
    }
    model = single_node("NonMaxSuppression", inputs, constants, center_point_box=pick.randrange(2))
    check_suppression(model, inputs, "reference")


@pytest.mark.parametrize(("device", "count"), [*(("cpu", n) for n in (0, 1, 9)), ("gles", 5)])
def test_the_second_stage_of_a_detector(device, count):
    """The wide and the narrow regions are pooled apart, put back in order and classified."""
    nodes = [
        node("Gather", "kept third", "widths", axis=1),
        node("Shape", "kept", "shape"),
        node("Slice", "shape zero one", "length"),
        node("Concat", "length cell", "all", axis=0),
        node("ConstantOfShape", "all", "pooled0"),
    ]
    for i, test in enumerate(["Greater", "LessOrEqual"]):
        nodes += [
            node(test, "widths middle", f"flags{i}"),
            node("NonZero", f"flags{i}", f"row{i}"),
            node("Squeeze", f"row{i} zero", f"list{i}"),
            node("Gather", f"kept list{i}", f"boxes{i}"),
            node("Mul", f"list{i} first", f"images{i}"),
            node(
                "RoiAlign", f"map boxes{i} images{i}", f"cells{i}", output_height=2, output_width=2
            ),
            node("Sub", f"list{i} length" if i else f"list{i} first", f"places{i}"),
            node("Reshape", f"places{i} column4", f"tall{i}"),
            node("Shape", f"cells{i}", f"size{i}"),
            node("Expand", f"tall{i} size{i}", f"spread{i}"),
            node("ScatterElements", f"pooled{i} spread{i} cells{i}", f"pooled{i + 1}"),
        ]
    nodes += [
        node("Conv", "pooled2 filter", "mixed"),
        node("Flatten", "mixed", "flat"),
        node("Gemm", "flat weights offsets", "scores"),
        node("Shape", "scores", "table"),
        node("Gather", "table second", "classes"),
        node("Range", "first classes second", "numbers"),
        node("Expand", "numbers table", "labels"),
    ]
    inputs = selection(count) | {"map": random(1, 3, 8, 8)}
    inputs["x"] = inputs["x"] + np.float32([2, 2, 5, 5])
    constants = {"cell": np.array([3, 2, 2]), "column4": np.array([-1, 1, 1, 1])}
    constants |= {"second": np.array(1), "middle": np.float32(5)}
    constants |= {"filter": random(2, 3, 1, 1), "weights": random(8, 4)}
    model = make_model(SELECT + nodes, inputs, CONSTANTS | constants, ["scores", "labels"])
    check(model, inputs, device)


@pytest.mark.slow
def test_a_detector_filters_suppresses_and_gathers(device):
    nodes = [
        node("GatherND", "score column", "scores"),
        node("Unsqueeze", "kept zero", "boxes"),
        node("Unsqueeze", "scores front", "classes"),
        node("NonMaxSuppression", "boxes classes many overlap", "rows_kept"),
        node("Gather", "rows_kept third", "chosen", axis=1),
        node("Gather", "kept chosen", "y"),
    ]
    inputs = {"x": random(30, 4), "score": random(30)}
    constants = {"front": np.array([0, 1]), "many": np.array([99]), "overlap": np.float32([0.2])}
    check_suppression(make_model(SELECT + nodes, inputs, CONSTANTS | constants), inputs, device)


@pytest.mark.parametrize("is_constant", [False, True])
def test_any_byte_but_zero_is_true(is_constant):
    mask = {"mask": np.array([255, 0, 2, 1, 0], np.uint8).view(bool)}
    inputs = {"x": np.arange(5, dtype=np.float32)} | ({} if is_constant else mask)
    nodes = [node("Compress", "x mask", "kept"), node("Not", "mask", "others")]
    model = make_model(nodes, inputs, mask if is_constant else {}, ["kept", "others"])
    kept, others = run(model, inputs, "reference").outputs
    assert kept.tolist() == [0, 2, 3]
    assert others.view(np.uint8).tolist() == [0, 1, 0, 0, 1]


def test_a_counted_input_that_the_result_does_not_follow():
    inputs = {"x": random(3), "scalar": random()}
    model = make_model([node("NonZero", "x", "found"), node("Relu", "scalar found", "y")], inputs)
    assert "its result has no such axis" in refusal(model, inputs, 3)

"""Single TFLite operators against LiteRT's reference kernels."""

import itertools
import zlib

import numpy as np
import pytest

import harness
from harness import random
from tflite_harness import (
    RELU,
    RELU6,
    RELU_N1_TO_1,
    SAME,
    VALID,
    Operator,
    Tensor,
    check,
    constant,
    make_model,
    result,
    save,
)

CASES = []
harness.seed(5)


def case(name, *arguments, **fields):
    CASES.append(Operator(name, *arguments, **fields))


def floats(*shape, low=-3, high=3):
    return Tensor(random(*shape, low=low, high=high))


def ints(*shape, low=-9, high=9, dtype=np.int32):
    return Tensor(random(*shape, dtype=dtype, low=low, high=high))


def truths(*shape):
    return Tensor(random(*shape) > 0)


def levels(dtype, *shape):
    return random(*shape, dtype=dtype, low=np.iinfo(dtype).min + 1, high=np.iinfo(dtype).max)


def middle(dtype):
    return 128 if dtype == np.uint8 else 0


def quantised(dtype, *shape, scale=0.03):
    return Tensor(levels(dtype, *shape), scale, middle(dtype) - 7)


def requantised(dtype, scale):
    return result(dtype, scale, middle(dtype) + 5)


def window(padding, height, width, **fields):
    return {"padding": padding, "strideH": height, "strideW": width} | fields


def elementwise_cases():
    for name in [
        "ABS",
        "CEIL",
        "COS",
        "ELU",
        "EXP",
        "FLOOR",
        "HARD_SWISH",
        "LOGISTIC",
        "LOG_SOFTMAX",
        "NEG",
        "RELU",
        "RELU6",
        "RELU_0_TO_1",
        "RELU_N1_TO_1",
        "ROUND",
        "SIGN",
        "SIN",
        "SQUARE",
        "TANH",
        "ZEROS_LIKE",
    ]:
        case(name, [floats(2, 3, 5, low=-8, high=8)])
    for name in ("LOG", "RSQRT", "SQRT"):
        case(name, [floats(3, 5, low=0.1)])
    for name, activation in zip(
        ("Add", "Sub", "Mul", "Div"), (RELU, RELU6, RELU_N1_TO_1, 0), strict=True
    ):
        fused = {"fusedActivationFunction": activation}
        case(name.upper(), [floats(1, 10, 1), floats(2, 1, 3, low=0.5)], name, **fused)
        case(name.upper(), [ints(4, 3), ints(3, low=1)], name, **fused)
    for name in ("FLOOR_DIV", "FLOOR_MOD", "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE"):
        case(name, [floats(6, 4), np.float32([0.7, -0.7, 2, -2])])
        case(name, [ints(6, 4), [3, -3, 2, -1]])
    case("FLOOR_DIV", [Tensor(np.int8([-128, 127, 5, -6])), np.int8([3, -3, -2, 2])])
    for name in ("EQUAL", "NOT_EQUAL", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL"):
        case(name, [ints(5, 4, low=-2, high=2), ints(4, low=-2, high=2)], out=result(bool))
    case("LOGICAL_AND", [truths(3, 5), truths(5)])
    case("LOGICAL_OR", [truths(3, 5), truths(5)])
    case("LOGICAL_NOT", [truths(3, 5)])
    case("BITWISE_XOR", [ints(3, 5), ints(5)])
    case("POW", [floats(3, 4), np.float32([2, 3, 0, -1])])
    case("PRELU", [floats(1, 3, 4, 5), random(1, 1, 5)])
    case("LEAKY_RELU", [floats(3, 5)], "LeakyRelu", alpha=0.3)
    case("ADD_N", [ints(2, 3), ints(2, 3), ints(2, 3)])
    case("SELECT", [truths(4), floats(4, 2, 4), floats(4, 2, 4)], out=result())
    case("SELECT_V2", [truths(4), floats(4, 2, 4), floats(2, 1)], out=result())
    for flag in (False, True):
        case("GELU", [floats(9, 9)], "Gelu", approximate=flag)
    case("FAKE_QUANT", [floats(9, 9)], "FakeQuant", min=-1.1, max=2.3, numBits=4)
    for source, target in ((floats(9), np.int32), (ints(9), np.float32), (ints(9), bool)):
        case("CAST", [source], out=result(target))
    case("DEQUANTIZE", [Tensor(random(3, 4, dtype=np.float16))], out=result())


def reduction_cases():
    for name in ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"):
        case(name, [floats(2, 3, 4, 5), [1, 2]], "Reducer", keepDims=True)
        case(name, [floats(2, 3, 4), [-1, 0, 2]], "Reducer")
    case("SUM", [ints(2, 3, 4), 1], "Reducer")
    case("SUM", [floats(2, 3), []], "Reducer")
    case("REDUCE_ANY", [truths(9, 2), [1]], "Reducer")
    case("REDUCE_ALL", [truths(9, 2), [1]], "Reducer")
    case("ARG_MAX", [ints(3, 9, 4), 1], "ArgMax", out=result(np.int64), outputType=4)
    case("ARG_MIN", [floats(3, 9, 4), [-1]], "ArgMin", out=result(np.int32), outputType=2)
    case("TOPK_V2", [floats(3, 9), 4], out=[result(), result(np.int32)])
    case("SOFTMAX", [floats(2, 3, 7)], "Softmax", beta=0.6)
    case("L2_NORMALIZATION", [Tensor(random(3, 5) * np.float32([[0], [1], [9]]))], "L2Norm")
    for exclusive, reverse in ((False, True), (True, False)):
        case("CUMSUM", [floats(3, 5, 2), -2], "Cumsum", exclusive=exclusive, reverse=reverse)


def layer_cases():
    for padding, stride, dilation in ((SAME, 2, 1), (VALID, 1, 2), (SAME, 1, 3), (VALID, 3, 1)):
        image = floats(2, 10, 9, 6)
        shape = window(padding, stride, 1, dilationHFactor=dilation, fusedActivationFunction=RELU6)
        case("CONV_2D", [image, random(5, 3, 2, 6), random(5)], "Conv2D", **shape)
        weights = [random(1, 3, 2, 6 * stride), random(6 * stride)]
        case("DEPTHWISE_CONV_2D", [image, *weights], "DepthwiseConv2D", **shape)
        shape = window(padding, 2, stride, filterHeight=3, filterWidth=dilation + 1)
        for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"):
            case(
                name,
                [image],
                "Pool2D",
                **shape,
                fusedActivationFunction=RELU_N1_TO_1 * (stride > 2),
            )
        shape = window(padding, 1, 2, strideD=stride, dilationWFactor=dilation)
        case(
            "CONV_3D", [floats(1, 5, 4, 6, 3), random(2, 3, 2, 3, 5), random(5)], "Conv3D", **shape
        )
    case(
        "CONV_2D", [floats(1, 5, 5, 6), random(4, 3, 3, 3), random(4)], "Conv2D", **window(0, 1, 1)
    )
    for padding, size, output in (
        (SAME, 3, (8, 9)),
        (SAME, 4, (7, 7)),
        (SAME, 1, (8, 8)),
        (VALID, 3, (9, 9)),
        (VALID, 3, (10, 11)),
    ):
        inputs = [[1, *output, 5], random(5, size, size, 6), floats(1, 4, 3, 6)]
        inputs += [random(5)] * (size == 3)
        shape = window(padding, 2, 3, fusedActivationFunction=RELU)
        case("TRANSPOSE_CONV", inputs, "TransposeConv", out=result(), **shape)
    for shape, keeps in (((2, 3, 4, 6), False), ((2, 3, 12), True)):
        fields = {"keepNumDims": keeps, "fusedActivationFunction": RELU}
        bias = random(5) if keeps else None
        case("FULLY_CONNECTED", [floats(*shape), random(5, 12), bias], "FullyConnected", **fields)
    for left, right in itertools.product((False, True), repeat=2):
        sides = [
            floats(2, 1, *((4, 3) if left else (3, 4))),
            floats(3, *((5, 4) if right else (4, 5))),
        ]
        case("BATCH_MATMUL", sides, "BatchMatMul", adjX=left, adjY=right)
    fields = {"radius": 2, "bias": 1.5, "alpha": 0.3, "beta": 0.75}
    case(
        "LOCAL_RESPONSE_NORMALIZATION", [floats(1, 2, 3, 9)], "LocalResponseNormalization", **fields
    )
    for aligns, halves in itertools.product((False, True), repeat=2):
        fields = {"alignCorners": aligns, "halfPixelCenters": halves}
        for size in ([21, 1], [4, 46]):
            image = floats(2, 6, 14, 3)
            case("RESIZE_NEAREST_NEIGHBOR", [image, size], "ResizeNearestNeighbor", **fields)
            if not (aligns and halves):
                case("RESIZE_BILINEAR", [image, size], "ResizeBilinear", **fields)


def strided_slice_cases():
    for begin, end, strides, masks in (
        ([1, -4, 0], [3, 99, -1], [1, 2, 3], {}),
        ([-1, 3, 99], [0, -99, 1], [-1, -1, -2], {}),
        ([1, 1, 2], [2, 2, 3], [1, -1, 1], {"beginMask": 3, "endMask": 6}),
        ([-1, 1], [0, 4], [1, 1], {"shrinkAxisMask": 1}),
        ([1, 2, 3], [2, 3, 4], [1, 1, 1], {"shrinkAxisMask": 7}),
        ([0, 1], [0, 5], [1, 2], {"ellipsisMask": 1}),
        (
            [1, 0, 0, 2],
            [3, 0, 0, 3],
            [1] * 4,
            {"newAxisMask": 2, "ellipsisMask": 4, "shrinkAxisMask": 8},
        ),
        ([1, 1, 2], [2, 3, 2], [1, 1, 1], {"offset": True}),
        ([2, 0, 0], [1, 5, 6], [1, 1, 1], {}),
    ):
        case("STRIDED_SLICE", [floats(4, 5, 6), begin, end, strides], "StridedSlice", **masks)


def moving_cases(data):
    """`data(*shape)` makes an input."""

    def parts(count):
        like = data(1)
        return [result(like.value.dtype, like.scale, like.zero_point) for _ in range(count)]

    pads = [[0, 0], [2, 1], [0, 3], [1, 1]]
    case("RESHAPE", [data(2, 3, 4), [4, -1]])
    case("RESHAPE", [data(2, 3, 4)], "Reshape", newShape=[-1, 2, 2])
    case("SQUEEZE", [data(1, 3, 1, 1)], "Squeeze", squeezeDims=[0, -1])
    case("EXPAND_DIMS", [data(2, 3), -1])
    case("TRANSPOSE", [data(2, 3, 4, 5), [3, 0, 2, 1]])
    case("CONCATENATION", [data(2, 3, 4), data(2, 1, 4)], "Concatenation", axis=-2)
    case("PACK", [data(2, 3), data(2, 3), data(2, 3)], "Pack", valuesCount=3, axis=-2)
    case("UNPACK", [data(2, 3, 4)], "Unpack", out=parts(3), num=3, axis=-2)
    case("SPLIT", [-1, data(2, 6)], "Split", out=parts(3), numSplits=3)
    case("SPLIT_V", [data(7, 2), [2, -1, 1], 0], "SplitV", out=parts(3), numSplits=3)
    case("SLICE", [data(4, 5, 6), [1, 0, 2], [2, -1, -1]])
    case("PAD", [data(1, 3, 4, 5), pads])
    case("PADV2", [data(1, 3, 4, 5), pads, data(1)])
    for mode in (0, 1):
        case("MIRROR_PAD", [data(1, 3, 4, 5), pads], "MirrorPad", mode=mode)
    case("TILE", [data(2, 3), [2, 3]])
    case("BROADCAST_TO", [data(3, 1), [2, 3, 4]])
    case("REVERSE_V2", [data(2, 3, 4), [1, 2]])
    case("DEPTH_TO_SPACE", [data(1, 2, 3, 12)], "DepthToSpace", blockSize=2)
    case("SPACE_TO_DEPTH", [data(1, 4, 6, 3)], "SpaceToDepth", blockSize=2)
    case("SPACE_TO_BATCH_ND", [data(2, 5, 7, 3), [2, 3], [[1, 0], [1, 1]]])
    case("SPACE_TO_BATCH_ND", [data(2, 5, 3), [3], [[0, 1]]])
    case("BATCH_TO_SPACE_ND", [data(12, 3, 2, 3), [2, 3], [[1, 0], [1, 2]]])
    case("BATCH_TO_SPACE_ND", [data(6, 3, 2), [3], [[0, 1]]])
    case("GATHER", [data(2, 5, 3), ints(2, 4, low=0, high=4)], "Gather", axis=-2)
    case("GATHER", [data(2, 3, 5, 2), ints(2, 4, low=0, high=4)], "Gather", axis=2, batchDims=1)
    case("GATHER_ND", [data(3, 4, 2), ints(5, 2, low=0, high=2)])


def making_cases():
    case("RESHAPE", [floats(1, 1)], "Reshape", newShape=[0])
    case("SQUEEZE", [floats(1, 3, 1)], "Squeeze")
    case("SHAPE", [floats(2, 3, 4)], "Shape", out=result(np.int32), outType=2)
    case("RANK", [floats(2, 3, 4)], out=result(np.int32))
    case("FILL", [[2, 3], floats()], out=result())
    case("RANGE", [9, -4, -3])
    case("RANGE", list(np.float32([0, 0.3, 0.1])))
    case("BROADCAST_ARGS", [[3, 1], [2, 1, 4]])
    on_and_off = [np.float32(2), np.float32(-1)]
    for axis in (-1, 1):
        case("ONE_HOT", [ints(3, 5, low=-2, high=4), 4, *on_and_off], "OneHot", result(), axis=axis)
    case("SCATTER_ND", [ints(6, 1, low=0, high=3), floats(6, 2), [4, 2]], out=result())
    for starts in ([0, 2, 1], [5, -1, 9]):
        case("DYNAMIC_UPDATE_SLICE", [floats(2, 6, 4), floats(2, 3, 2), Tensor(np.int32(starts))])
    for table in (
        constant(random(6, 5)),
        constant(levels(np.int8, 6, 5), 0.1),
        constant(levels(np.uint8, 6, 5), 0.1),
        constant(levels(np.uint8, 6, 5), random(6, low=0.1)),
        constant(levels(np.int8, 6, 5), random(6, low=0.1)),
    ):
        case("EMBEDDING_LOOKUP", [ints(4, low=0, high=5), table], out=result())


def weights_and_bias(dtype, shape, axis, input_scale=0.03):
    """Per-tensor for uint8, and per-channel for int8."""
    count = shape[axis]
    scale = 0.002 if dtype == np.uint8 else random(count, low=0.001, high=0.003)
    bias = random(count, dtype=np.int32, low=-9000, high=9000)
    return [
        constant(levels(dtype, *shape), scale, 119 if dtype == np.uint8 else 0, axis),
        constant(bias, np.float32(scale) * np.float32(input_scale)),
    ]


def quantised_cases(dtype):
    image = quantised(dtype, 1, 6, 7, 5)
    shape = window(SAME, 2, 1, fusedActivationFunction=RELU6)
    for name, options, weights, axis in (
        ("CONV_2D", "Conv2D", (6, 3, 3, 5), 0),
        ("DEPTHWISE_CONV_2D", "DepthwiseConv2D", (1, 3, 3, 10), 3),
    ):
        inputs = [image, *weights_and_bias(dtype, weights, axis)]
        case(name, inputs, options, requantised(dtype, 0.06), **shape)
    weights, bias = weights_and_bias(dtype, (6, 3, 3, 5), 0)
    inputs = [[1, 12, 7, 6], weights, image, bias]
    case("TRANSPOSE_CONV", inputs, "TransposeConv", requantised(dtype, 0.05), **window(SAME, 2, 1))
    inputs = [image, *weights_and_bias(dtype, (6, 35), 0)]
    case("FULLY_CONNECTED", inputs, "FullyConnected", requantised(dtype, 0.05))
    for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D"):
        case(name, [image], "Pool2D", **window(SAME, 2, 2, filterHeight=3, filterWidth=2))
    for name in ("Add", "Sub", "Mul"):
        inputs = [image, quantised(dtype, 5, scale=0.02)]
        case(name.upper(), inputs, name, requantised(dtype, 0.04), fusedActivationFunction=RELU)
    for name in ("RELU", "RELU6", "HARD_SWISH", "QUANTIZE"):
        case(name, [image], out=requantised(dtype, 0.02))
    case("LEAKY_RELU", [image], "LeakyRelu", requantised(dtype, 0.02), alpha=0.2)
    case("LOGISTIC", [image], out=result(dtype, 1 / 256, middle(dtype) - 128))
    case("SOFTMAX", [image], "Softmax", result(dtype, 1 / 256, middle(dtype) - 128), beta=1)
    for name, options in (("TANH", None), ("L2_NORMALIZATION", "L2Norm")):
        case(name, [image], options, result(dtype, 1 / 128, middle(dtype)))
    for name, scale in (("MEAN", 0.01), ("SUM", 0.3)):
        case(name, [image, [1, 2]], "Reducer", requantised(dtype, scale), keepDims=True)
    case("REDUCE_MAX", [image, [1]], "Reducer")
    case("MAXIMUM", [image, quantised(dtype, 5)])
    # LiteRT compares in steps of 1/256, so the values are equal or further apart than that.
    case("LESS", [image, quantised(dtype, 5, scale=0.06)], out=result(bool))
    case("ARG_MAX", [image, 3], "ArgMax", out=result(np.int32), outputType=2)
    case("RESIZE_BILINEAR", [image, [12, 14]], "ResizeBilinear", halfPixelCenters=True)
    case("RESIZE_NEAREST_NEIGHBOR", [image, [12, 9]], "ResizeNearestNeighbor")
    case("QUANTIZE", [floats(9, 9)], out=requantised(dtype, 0.02))
    case("DEQUANTIZE", [image], out=result())


elementwise_cases()
reduction_cases()
layer_cases()
strided_slice_cases()
moving_cases(floats)
moving_cases(lambda *shape: quantised(np.int8, *shape))
making_cases()
quantised_cases(np.uint8)
quantised_cases(np.int8)
case("QUANTIZE", [quantised(np.uint8, 9, 9)], out=requantised(np.int8, 0.03))
case("CONCATENATION", [quantised(np.uint8, 9, scale=s) for s in (0.03, 0.01)], "Concatenation")
case(
    "BATCH_MATMUL",
    [quantised(np.int8, 2, 3, 8), quantised(np.int8, 2, 5, 8)],
    "BatchMatMul",
    requantised(np.int8, 0.3),
    adjY=True,
)
case(
    "FULLY_CONNECTED",
    [
        Tensor(levels(np.int16, 3, 9), 1e-4),
        constant(levels(np.int8, 4, 9), 0.01),
        constant(random(4, dtype=np.int64, low=-99999, high=99999), 1e-6),
    ],
    "FullyConnected",
    result(np.int16, 1e-3),
)

for stated in (None, 0.0003):  # a bias's own scale does not count
    layer = [constant(levels(np.int8, 3, 8), [0.01, 0.02, 0.005])]
    layer += [constant(np.int32([9000, -9000, 5]), stated)]
    case(
        "FULLY_CONNECTED",
        [quantised(np.int8, 9, 8), *layer],
        "FullyConnected",
        requantised(np.int8, 0.2),
    )


def edge_cases():
    beyond = Tensor(np.float32([-1e10, -40000, -300.5, -1.5, 0.9, 255.9, 256, 40000, 3e9, np.inf]))
    for target in (np.uint8, np.int16, np.int32):
        case("CAST", [beyond], out=result(target))
    scaled = Tensor(np.int32([7, -9, 4, 5]), 0.25)  # only QUANTIZE heeds the scale of an int32
    for name in ("Mul", "Div"):
        case(name.upper(), [scaled, [2, 3, -1, 2]], name)
    case("FLOOR_DIV", [scaled, [2]])
    case("SUM", [scaled, [0]], "Reducer", result(np.int32, 2))
    case("LESS", [scaled, [5]], out=result(bool))
    case("QUANTIZE", [scaled], out=result(np.int8, 0.1))
    case("BITWISE_XOR", [quantised(np.int8, 9), quantised(np.int8, 9)])
    case("MEAN", [ints(9, 4), [1]], "Reducer")
    case("QUANTIZE", [floats(3, 3)], out=result(np.int8, [0.1, 0.2, 0.4], 0, 1))
    case("FULLY_CONNECTED", [floats(3, 5), random(3, 5), random(3, 1)], "FullyConnected")
    case("RESIZE_BILINEAR", [Tensor(levels(np.uint8, 1, 3, 3, 2)), [6, 12]], "ResizeBilinear")
    case("RESHAPE", [floats(2, 3), np.int64([3, 2])], "Reshape", newShape=[6])
    for name, stated in itertools.product(("SELECT", "SELECT_V2"), ((), (1, 1, 1), (2,))):
        case(name, [truths(), floats(1, 1), floats(1, 1)], out=result(shape=stated))


edge_cases()


def chosen_cases():
    """All on `reference`, and another thirtieth on each other device."""
    for index, operator in enumerate(CASES):
        name = f"{operator.name}-{operator.outputs[0].value.dtype}-{index}"
        for device in harness.DEVICES:
            if device == "reference" or zlib.crc32(f"{device} {name}".encode()) % 30 == 0:
                yield pytest.param(operator, device, id=f"{name}-{device}")


@pytest.mark.parametrize(("operator", "device"), list(chosen_cases()))
def test_operator(tmp_path, operator, device):
    check(tmp_path, [operator], device)


def test_ranks_that_the_file_does_not_state(tmp_path):
    values = Operator("ABS", [floats(3, 3)])
    choice = Operator("LOGICAL_NOT", [Tensor(np.array([True, False, True]))])
    shape = Operator("SHAPE", [floats(3, 2)], "Shape", result(np.int32), outType=2)
    whole = values.outputs[0]
    for operators in (
        [values, Operator("SELECT", [choice.inputs[0], whole, floats(3, 3)], out=result())],
        [choice, Operator("SELECT", [*choice.outputs, floats(3, 3), floats(3, 3)], out=result())],
        [values, Operator("DYNAMIC_UPDATE_SLICE", [whole, floats(1, 3), [1, 0]])],
        [shape, Operator("RESHAPE", [floats(2, 3), *shape.outputs], "Reshape", newShape=[6])],
    ):
        check(tmp_path, operators, "reference")


def test_whole_quotients_do_not_depend_on_a_gpus_division(tmp_path):
    divisors = np.arange(1, 200, dtype=np.float32)
    check(tmp_path, [Operator("FLOOR_DIV", [Tensor(divisors * 3), Tensor(divisors)])], "reference")
    plan = harness.ocellus("inspect", tmp_path / "model.tflite", "--plan", "--device", "reference")
    assert "divide_exactly" in plan.stdout


def test_a_mean_of_integers_does_not_wrap(tmp_path):
    large = Tensor(np.int32([2**30] * 4), name="x")
    path = save(tmp_path, make_model([Operator("MEAN", [large, [0]], "Reducer")]))
    assert "32 bits" in harness.refusal(path, {"x": large.value}, status=3)


@pytest.mark.parametrize(("name", "end"), [("REDUCE_MAX", -np.inf), ("REDUCE_MIN", np.inf)])
@pytest.mark.parametrize("count", [0, 3])
def test_an_extreme_may_be_infinite(tmp_path, name, end, count):
    values = Tensor(np.full(count, end, np.float32), name="x")
    path = save(tmp_path, make_model([Operator(name, [values, [0]], "Reducer")]))
    assert harness.run(path, {"x": values.value}, "reference").outputs[0] == end


def test_where_lists_the_true_positions(tmp_path):
    check(
        tmp_path, [Operator("WHERE", [Tensor(random(3, 4) > 0)], out=result(np.int64))], "reference"
    )


@pytest.mark.parametrize("name", ["SELECT", "SELECT_V2"])
@pytest.mark.parametrize("flags", [[1, 0, 1, 1, 0], [0, 1], [1]])
def test_a_choice_among_found_positions(tmp_path, name, flags):
    def column(dtype):
        return result(dtype, shape=(1, 1), fields={"shapeSignature": [-1, 1]})

    found = Operator("WHERE", [Tensor(np.array(flags, bool))], out=column(np.int64))
    places = Operator("CAST", found.outputs, out=column(np.float32))
    negated = Operator("NEG", places.outputs, out=column(np.float32))
    is_late = Operator("GREATER", [*places.outputs, np.float32(2)], out=column(bool))
    inputs = [*is_late.outputs, *places.outputs, *negated.outputs]
    choice = Operator(name, inputs, out=column(np.float32))
    check(tmp_path, [found, places, negated, is_late, choice], "reference")


@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize(
    ("rows", "overlap", "least"), [(3, 0.3, 0), (30, 0.3, 0), (3, 0.3, 2), (9, 0, 0)]
)
def test_non_max_suppression(tmp_path, version, rows, overlap, least):
    inputs = [Tensor(random(20, 4)), Tensor(random(20)), rows, *np.float32([overlap, least])]
    outputs = [result(np.int32), result(np.int32)]
    if version == 5:
        inputs.append(np.float32(0))
        outputs.insert(1, result())
    check(tmp_path, [Operator(f"NON_MAX_SUPPRESSION_V{version}", inputs, out=outputs)], "reference")

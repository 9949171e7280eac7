"""TFLite models as users bring them, and the parts of the format beyond single operators."""

import functools
import json
import struct

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from flatbuffers import flexbuffers
from PIL import Image

import harness
from harness import HOSTS, data_file, ocellus, random
from tflite_harness import (
    SAME,
    Operator,
    Tensor,
    check,
    constant,
    litert,
    make_model,
    result,
    save,
)

PHOTOS = ["grace_hopper.jpg", "chelsea.png", "coffee.png", "astronaut.png", "rocket.jpg"]
XNNPACK = OpResolverType.AUTO  # which alone has MediaPipe's operator
OPTIMISED = [OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES, XNNPACK]


def model_file(name):
    return data_file(f"models/{name}.tflite")


def pixels_for(path, photo):
    details = Interpreter(str(path)).get_input_details()[0]
    _, height, width, _ = details["shape"]
    image = Image.open(data_file(f"images/{photo}")).resize((width, height), Image.BILINEAR)
    pixels = np.asarray(image, np.float32)[None]
    scaled = {np.float32: pixels / 127.5 - 1, np.int8: pixels - 128, np.uint8: pixels}
    return scaled[details["dtype"]].astype(details["dtype"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "mobilenet_v1_0.25_224_float",
        "deeplabv3_257",
        "blazeface_short_range",
        "selfie_segmentation",
    ],
)
@pytest.mark.sliced
def test_float_model(name, device):
    path = model_file(name)
    expected, inputs = litert_on_photo(path, PHOTOS[0], XNNPACK)
    for actual, wanted in zip(harness.run(path, inputs, device).outputs, expected, strict=True):
        harness.assert_close(actual, wanted)


def distance(first, second):
    return [np.abs(a.astype(int) - b).max() for a, b in zip(first, second, strict=True)]


def overlaps(box, others):
    sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    shared = sides.clip(0).prod(1)
    return shared / ((box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(1) - shared)


def box_distance(first, second):
    """How far the confident boxes of either are from their best matches in the other, in overlap
    and in score. A box that a better one all but suppresses (at an overlap of 0.6) is left out,
    since one step in either decides whether it is there."""
    distances = []
    for own, other in ((first, second), (second, first)):
        (boxes,), (classes,), (scores,), _ = own
        for i, box in enumerate(boxes):
            if scores[i] > 0.55 and overlaps(box, boxes[:i]).max(initial=0) < 0.55:
                found = overlaps(box, other[0][0]) * (other[1][0] == classes[i])
                distances.append([1 - found.max(), abs(scores[i] - other[2][0][found.argmax()])])
    return np.max(distances or [[0, 0]], 0)


@functools.cache
def litert_on_photo(path, photo, kernels=OpResolverType.BUILTIN_REF):
    return litert(path, [pixels_for(path, photo)], kernels)


def check_within_spread(path, device, measure, cpu_steps=0, photos=PHOTOS):
    """Within twice the spread between LiteRT's own kernels."""
    spreads, errors = [], []
    for photo in photos:
        expected, inputs = litert_on_photo(path, photo)
        spreads += [
            measure(litert_on_photo(path, photo, kernels)[0], expected) for kernels in OPTIMISED
        ]
        if device == "reference" or photo == photos[0]:
            outputs = harness.run(path, inputs, device, cpu_steps=cpu_steps).outputs
            errors.append(measure(outputs, expected))
    assert np.all(np.max(errors, 0) <= 2 * np.max(spreads, 0))


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["mobilenet_v1_0.25_128_uint8", "mlperf_tiny_resnet8_cifar10_int8"]
)
@pytest.mark.sliced
def test_quantised_classifier(name, device):
    check_within_spread(model_file(name), device, distance)


@pytest.mark.slow
@pytest.mark.sliced
def test_ssd(device):
    path = model_file("ssd_mobilenet_v1_coco_uint8")
    check_within_spread(
        path, device, box_distance, cpu_steps=int(device not in HOSTS), photos=PHOTOS[:3]
    )


@pytest.mark.slow
def test_ssd_before_the_choice_of_boxes(tmp_path):
    content = model_file("ssd_mobilenet_v1_coco_uint8").read_bytes()
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    model.subgraphs[0].outputs = model.subgraphs[0].operators.pop().inputs[:2]
    check_within_spread(save(tmp_path, model), "reference", distance, photos=PHOTOS[:1])


@pytest.mark.parametrize("name", ["mobilenet_v1_0.25_224_float", "mobilenet_v1_0.25_128_uint8"])
def test_a_photo_gets_its_label_with_no_options(name):
    printed = ocellus("run", model_file(name), data_file("images/chelsea.png")).stdout
    assert printed.split("score  class\n")[1].splitlines()[0].endswith("286  Egyptian cat")


def test_labels_that_are_compressed_are_reported(tmp_path):
    data = bytearray(model_file("mobilenet_v1_0.25_128_uint8").read_bytes())
    data[data.rindex(b"PK\1\2") + 10] = 8  # the entry's method becomes "deflated"
    (tmp_path / "model.tflite").write_bytes(data)
    photo = data_file("images/chelsea.png")
    finished = ocellus("run", tmp_path / "model.tflite", photo, "--device", "reference")
    assert "is compressed or missing in its archive" in finished.stderr


@pytest.mark.parametrize("name", ["mobilenet_v1_0.25_224_float", "mobilenet_v1_0.25_128_uint8"])
def test_a_layer_is_one_step_with_the_name_of_its_tensor(name):
    path = model_file(name)
    printed = ocellus("inspect", path, "--plan", "--device", "reference").stdout
    assert "15  tflite.CONV_2D" in printed
    assert "Transpose" not in printed
    steps = printed.split("\nstep ")[1].splitlines()[1:]
    network = schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0).subgraphs[0]
    layers = [network.tensors[op.outputs[0]].name.decode() for op in network.operators[:29]]
    first = next(i for i, step in enumerate(steps) if " conv" in step)
    assert first <= 1  # the input's layout
    assert [step.split()[-1] for step in steps[first : first + 29]] == layers


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_classes_per_detection": 3},
        {"nms_score_threshold": 0.99},
        {"use_regular_nms": True, "detections_per_class": 4},
        {"use_regular_nms": True, "nms_score_threshold": 0.99},
    ],
    ids=str,
)
def test_detection(tmp_path, options):
    scales = {"y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4.0}
    limits = {"max_detections": 12, "nms_score_threshold": 0.3, "nms_iou_threshold": 0.3}
    options = {"num_classes": 5, "max_classes_per_detection": 1} | scales | limits | options
    # Scores in steps, as a quantised model has them, so that there are ties. LiteRT leaves the
    # order of tied classes within one box to its sort.
    digits = 2 if options["max_classes_per_detection"] == 1 else 6
    arrays = [random(1, 70, 6), random(1, 70, 6, low=0).round(digits)]
    operator = Operator(
        "TFLite_Detection_PostProcess",
        [*map(Tensor, arrays), random(70, 4, low=0.2, high=0.6)],
        bytes(flexbuffers.Dumps(options)),
        [result() for _ in range(4)],
    )
    path = save(tmp_path, make_model([operator]))
    expected, inputs = litert(path, arrays)
    outputs = harness.run(path, inputs, "reference").outputs
    assert outputs[3] == expected[3]
    filled = int(expected[3][0]) * options["max_classes_per_detection"]
    assert filled > 0
    for actual, wanted in zip(outputs[:3], expected[:3], strict=True):
        wanted[:, filled:] = 0  # LiteRT leaves these as they were
        harness.assert_close(actual, wanted)


def test_detection_takes_one_background_class_at_most(tmp_path):
    options = dict.fromkeys(["y_scale", "x_scale", "h_scale", "w_scale", "nms_iou_threshold"], 1.0)
    options |= {"num_classes": 2, "max_classes_per_detection": 1, "max_detections": 3}
    operator = Operator(
        "TFLite_Detection_PostProcess",
        [Tensor(random(1, 5, 4)), random(1, 5, 4), random(5, 4)],
        bytes(flexbuffers.Dumps(options | {"nms_score_threshold": 0.0})),
        [result() for _ in range(4)],
    )
    path = save(tmp_path, make_model([operator]))
    assert "4 scores an anchor for 2 classes" in harness.refusal(path, {"t0": random(1, 5, 4)}, 2)


@pytest.mark.parametrize(("padding", "output"), [(0, (10, 12)), (1, (11, 13))])
def test_mediapipes_transposed_convolution(tmp_path, padding, output):
    image, weights, bias = Tensor(random(1, 5, 4, 3)), random(2, 3, 4, 3), random(2)
    options = struct.pack("<3i", padding + 1, 3, 2)
    custom = Operator("Convolution2DTransposeBias", [image, weights, bias], options)
    inputs = [[1, *output, 2], weights, image, bias]
    window = {"padding": padding, "strideH": 2, "strideW": 3}
    builtin = Operator("TRANSPOSE_CONV", inputs, "TransposeConv", result(), **window)
    expected, _ = litert(save(tmp_path, make_model([builtin])), [image.value])
    path = save(tmp_path, make_model([custom]))
    harness.assert_close(harness.run(path, {"t0": image.value}, "reference").outputs[0], *expected)


def convolution(image, weights, **fields):
    inputs = [image, weights, np.float32([1, 2, 3, 4])]
    return Operator("CONV_2D", inputs, "Conv2D", padding=SAME, strideH=1, strideW=1, **fields)


@pytest.mark.parametrize("form", ["per tensor", "per channel", "called uint8"])
def test_dynamic_range_weights_are_dequantised(tmp_path, form):
    image = Tensor(random(1, 5, 5, 3))
    levels = random(4, 3, 3, 3, dtype=np.int8, low=-127, high=127)
    scale = random(4, low=0.01, high=0.02) if form == "per channel" else np.float32(0.01)
    weights = constant(levels.view(np.uint8) if form == "called uint8" else levels, scale)
    floats = convolution(image, levels * scale.reshape(-1, 1, 1, 1))
    check(tmp_path, [convolution(image, weights)], "reference", same_as=[floats])


def sparse_level(rows):
    level = schema.DimensionMetadataT()
    level.format = schema.DimensionType.SPARSE_CSR
    level.arraySegmentsType = schema.SparseIndexVector.Int32Vector
    level.arraySegments = schema.Int32VectorT()
    level.arraySegments.values = [0, *np.cumsum(rows.sum(-1))]
    level.arrayIndicesType = schema.SparseIndexVector.Uint8Vector
    level.arrayIndices = schema.Uint8VectorT()
    level.arrayIndices.values = list(np.nonzero(rows)[1])
    return level


def dense_level(size):
    level = schema.DimensionMetadataT()
    level.denseSize = size
    return level


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("block", [1, 2])
def test_sparse_weights(tmp_path, block, dtype):
    present = random(4, 150) > 0.5
    sparsity = schema.SparsityParametersT()
    sparsity.traversalOrder = [0, 1, 2][: 1 + block]
    sparsity.blockMap = [1][: block - 1]
    sparsity.dimMetadata = [dense_level(4), sparse_level(present), dense_level(block)][: 1 + block]
    fields = {"sparsity": sparsity, "shape": [4, 150 * block]}
    values = constant(random(present.sum() * block, dtype=dtype), fields=fields)
    operators = [Operator("DENSIFY", [values])]
    if dtype == np.float16:
        operators.append(Operator("DEQUANTIZE", operators[0].outputs, out=result()))
    operators.append(Operator("MUL", [Tensor(random(4, 1)), *operators[-1].outputs], "Mul"))
    check(tmp_path, operators, "reference")


def test_an_index_does_not_reach_the_next_of_a_batch(tmp_path):
    inputs = {"t0": random(2, 3), "t1": np.int32([[3], [0]])}
    gather = Operator("GATHER", map(Tensor, inputs.values()), "Gather", axis=1, batchDims=1)
    path = save(tmp_path, make_model([gather]))
    assert "an index is outside the range from 0 to 2" in harness.refusal(path, inputs, 2)


def test_raw_sums_of_quantised_products_are_refused(tmp_path):
    x = Tensor(np.ones((2, 2), np.int8), 0.1)
    product = Operator("BATCH_MATMUL", [x, x], "BatchMatMul", result(np.int32))
    path = save(tmp_path, make_model([product]))
    assert "plain integers from quantised ones" in harness.refusal(path, {"t0": x.value}, 3)


def test_a_composite_runs_as_its_decomposition(tmp_path):
    first, second = Tensor(random(2, 3)), Tensor(random(3))
    difference = Operator("SUB", [first, second], "Sub")
    body = [difference, Operator("TANH", difference.outputs)]
    composite = Operator("STABLEHLO_COMPOSITE", [first, second], body)
    check(tmp_path, [composite], "reference", same_as=body)


def test_open_sizes_follow_the_input(tmp_path):
    image = Tensor(random(1, 1, 1, 3), fields={"shapeSignature": [-1, -1, -1, 3]})
    layer = convolution(image, random(4, 3, 3, 3))
    shape = Operator("SHAPE", layer.outputs, "Shape", result(np.int32), outType=2)
    sides = Operator("STRIDED_SLICE", [*shape.outputs, [1], [3], [1]], "StridedSlice")
    doubled = Operator("MUL", [*sides.outputs, 2], "Mul")
    resized = Operator("RESIZE_BILINEAR", layer.outputs + doubled.outputs, "ResizeBilinear")
    path = save(tmp_path, make_model([layer, shape, sides, doubled, resized]))
    for array in (random(2, 5, 7, 3), random(1, 4, 3, 3)):
        expected, inputs = litert(path, [array])
        harness.assert_close(harness.run(path, inputs, "reference").outputs[0], *expected)


def test_weights_may_lie_past_4_gigabytes(tmp_path):
    x, weights = random(5), random(5)
    model = make_model([Operator("ADD", [Tensor(x), weights], "Add")])
    buffer = model.buffers[1]
    buffer.data, buffer.offset, buffer.size = None, (1 << 32) + 1, weights.nbytes
    path = save(tmp_path, model)
    assert "cut short" in harness.refusal(path, {"t0": x}, 2)
    with path.open("r+b") as file:
        file.seek(buffer.offset)  # leaves a hole, which takes no room
        file.write(weights.tobytes())
    harness.assert_close(harness.run(path, {"t0": x}, "reference").outputs[0], x + weights)
    path.unlink()


def test_all_unsupported_operators_are_listed_at_once(tmp_path):
    x = Tensor(random(3))
    names = ["SVDF", "RELU", "FlexErf", "LSTM", "SVDF", "Relu"]
    path = save(tmp_path, make_model([Operator(name, [x]) for name in names]))
    listed = "tflite.LSTM (1), tflite.SVDF (2), tflite.custom.FlexErf (1), tflite.custom.Relu (1)"
    assert listed in harness.refusal(path, {"t0": x.value}, 3)


@pytest.mark.parametrize(
    ("fields", "status", "words"),
    [
        ({"type": schema.TensorType.INT4}, 3, 'tensor "w": its type int4 is not supported'),
        ({"isVariable": True}, 3, "keeps its value between runs"),
        ({"shape": [1] * 7}, 3, "its rank is 7"),
        ({"shape": [4, 3, 3, 4]}, 2, "too few for its shape"),
        ({"buffer": 0}, 2, "read before it is written"),
        ({"buffer": 9}, 2, "item 9 of a list of 3"),
        ({"shape": [4, 3, 3, 2]}, 2, 'node "out" (tflite.CONV_2D): weights [4, 2, 3, 3]'),
    ],
)
def test_a_bad_tensor_is_named(tmp_path, fields, status, words):
    image = Tensor(random(1, 5, 5, 3))
    weights = constant(random(4, 3, 3, 3), name="w", fields=fields)
    path = save(tmp_path, make_model([convolution(image, weights, out=result(name="out"))]))
    assert words in harness.refusal(path, {"t0": image.value}, status)


def test_a_composite_cannot_contain_itself(tmp_path):
    x = Tensor(random(3))
    model = make_model([Operator("STABLEHLO_COMPOSITE", [x], [Operator("RELU", [x])])])
    model.subgraphs[0].operators[0].builtinOptions2.decompositionSubgraphIndex = 0
    assert "8 deep" in harness.refusal(save(tmp_path, model), {"t0": x.value}, 3)


def test_a_small_file_cannot_describe_a_huge_graph(tmp_path):
    """Each of 30,000 operators is the same table, with the same 30,000 inputs."""
    x = Tensor(random(3))
    unusable = result(fields={"isVariable": True})  # so that writing it twice is not noticed first
    model = make_model([Operator("ADD_N", [x] * 30000, out=unusable), Operator("RELU", [x])])
    operator = model.subgraphs[0].operators[0]
    pack, offsets = operator.Pack, []

    def pack_once(builder):
        offsets.append(offsets[0] if offsets else pack(builder))
        return offsets[0]

    operator.Pack = pack_once
    model.subgraphs[0].operators *= 30000
    assert "far more than it holds" in harness.refusal(save(tmp_path, model), {"t0": x.value}, 2)


def test_inputs_and_outputs_state_their_quantisation():
    path = model_file("mlperf_tiny_resnet8_cifar10_int8")
    report = json.loads(ocellus("inspect", path, "--json").stdout)
    stated = [(end["scale"], end["zero_point"]) for end in report["inputs"] + report["outputs"]]
    assert stated == [(1, -128), (pytest.approx(1 / 256, rel=1e-4), -128)]

"""Quantised operators and networks, against ONNX Runtime."""

import json
import os
from functools import cache

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.reference import ReferenceEvaluator
from PIL import Image

from harness import (
    DEVICES,
    check,
    data_file,
    make_model,
    node,
    ocellus,
    oracle,
    random,
    refusal,
    run,
    single_node,
)

MICROSOFT = {"domain": "com.microsoft"}
f32, u8, i8 = np.float32, np.uint8, np.int8


def integers(*shape, dtype=u8):
    limits = np.iinfo(dtype)
    return random(*shape, dtype=dtype, low=max(limits.min, -99999), high=min(limits.max, 99999))


def scales(*shape):
    return random(*shape, low=0.004, high=0.01)


def check_levels(model, inputs, device, expected=None):
    """Integers are within one step, and nearly all are equal."""
    expected = oracle(model, inputs)[0] if expected is None else expected
    result = run(model, inputs, device)
    actual = result.outputs[0]
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert len(np.unique(expected)) > 8
    assert np.abs(actual.astype(int) - expected).max() <= 1
    assert (actual != expected).mean() < 0.02
    return result.report


GRANULARITIES = {
    "tensor": ((), {}),
    "channels": ((6,), {}),
    "last_axis": ((7,), {"axis": -1}),
    "blocks": ((2, 6, 3), {"axis": 2, "block_size": 3}),
}


@pytest.mark.parametrize("granularity", GRANULARITIES)
@pytest.mark.parametrize("dtype", [u8, i8, np.int16, np.uint16])
@pytest.mark.parametrize("constant", [True, False])
def test_quantise_and_dequantise(granularity, dtype, constant):
    shape, attributes = GRANULARITIES[granularity]
    scaling = {"s": scales(*shape), "z": integers(*shape, dtype=dtype) // dtype(2)}
    extent = np.iinfo(dtype).max / 100

    def model_and_inputs(operator, x):
        inputs, constants = ({"x": x}, scaling) if constant else ({"x": x} | scaling, {})
        return single_node(operator, inputs, constants, opset=21, **attributes), inputs

    floats = random(2, 6, 7, low=-extent, high=extent)
    check_levels(*model_and_inputs("QuantizeLinear", floats), "reference")
    check(*model_and_inputs("DequantizeLinear", integers(2, 6, 7, dtype=dtype)), "reference")


def test_ties_go_to_even_and_the_rest_saturates(device):
    x = {"x": f32([-np.inf, -1e30, -5, -3, -1, 1, 3, 5, 1e30, np.inf])}
    model = single_node("QuantizeLinear", x, {"s": f32(2), "z": i8(3)})
    assert run(model, x, device).outputs[0].tolist() == [-128, -128, 1, 1, 3, 3, 5, 5, 127, 127]


def test_dequantises_32_bit_integers():
    x = {"x": integers(3, 5, dtype=np.int32)}
    check(single_node("DequantizeLinear", x, {"s": scales(5)}), x, "reference")


@pytest.mark.parametrize("x", [random(3, 50), random(7, low=1, high=2), np.zeros(3, f32)])
def test_dynamic_quantise(x):
    check(single_node("DynamicQuantizeLinear", {"x": x}, outputs="y s z"), {"x": x}, "reference")


def test_a_computed_zero_point_passes_the_check(device):
    x = {"x": random(50, low=-3, high=5)}
    check(single_node("DynamicQuantizeLinear", x, outputs=("y", "scale", "zero")), x, device)


def test_computed_scales_divide_as_ieee_does(device):
    scale = random(4000, low=1e-3, high=50)
    halves = np.floor(random(4000, low=-128, high=127)) + f32(0.5)
    values = {"x": halves * scale, "s": scale}
    model = single_node("QuantizeLinear", values, {"z": np.zeros(4000, i8)}, axis=0)
    expected = np.rint(values["x"] / scale).astype(i8)
    np.testing.assert_array_equal(run(model, values, device).outputs[0], expected)


@pytest.mark.parametrize(
    ("constants", "attributes", "cause"),
    [
        ({"s": scales(4)}, {}, "does not match axis 1"),
        ({"s": scales(5)}, {"axis": 2}, "axis 2 is outside"),
        ({"s": scales(3, 2)}, {"block_size": 2}, "need scales of the shape [3, 3]"),
        ({"s": f32(1), "z": i8(0)}, {}, "the zero point of uint8 values is int8"),
    ],
)
def test_refuses_scales_that_do_not_fit(constants, attributes, cause):
    x = {"x": integers(3, 5)}
    assert cause in refusal(
        single_node("DequantizeLinear", x, constants, opset=21, **attributes), x, 2
    )


def scaling(name, scale, zero_point):
    return {f"{name}_scale": f32(scale), f"{name}_zero": zero_point}


def operand(name, *shape):
    return {name: integers(*shape)} | scaling(name, 0.02, u8(120))


def weights(*shape, outputs):
    """Seven bits, since ONNX Runtime saturates pairs of larger products on some CPUs."""
    values = integers(*shape, dtype=i8) // i8(2)
    return {"w": values} | scaling("w", scales(outputs), np.zeros(outputs, i8))


def result(scale):
    return scaling("y", scale, u8(100))


def bias(count):
    return {"bias": integers(count, dtype=np.int32) // 20}


def wrapped_cases():
    image = operand("x", 2, 6, 9, 7)
    rows = operand("x", 5, 22)
    other = operand("b", 6, 1, 7)
    window = {"kernel_shape": [3, 2], "pads": [1, 0, 1, 1]}
    shifted = operand("w", 10, 3, 3, 2)
    return {
        "QLinearConv": (image | weights(5, 6, 3, 2, outputs=5) | result(0.03) | bias(5), window),
        "QLinearConv groups": (image | shifted | result(0.1), window | {"group": 2}),
        "QLinearConv depthwise": (
            image | weights(6, 1, 3, 2, outputs=6) | result(0.02) | bias(6),
            window | {"group": 6},
        ),
        "QLinearMatMul": (rows | weights(22, 9, outputs=9) | result(0.03), {}),
        "QGemm": (
            rows | weights(9, 22, outputs=9) | bias(9) | result(0.02),
            MICROSOFT | {"transB": 1, "alpha": 0.5},
        ),
        "QLinearAdd": (image | other | result(0.0317), MICROSOFT),
        "QLinearMul": (image | other | result(0.0317), MICROSOFT),
        "QLinearSigmoid": (image | result(0.007), MICROSOFT),
        "QLinearLeakyRelu": (image | result(0.0173), MICROSOFT | {"alpha": 0.3}),
        "QLinearAveragePool": (image | result(0.0173), MICROSOFT | window),
        "QLinearAveragePool last": (
            image | result(0.0173),
            MICROSOFT | window | {"channels_last": 1},
        ),
        "QLinearGlobalAveragePool": (image | result(0.0031), MICROSOFT | {"channels_last": 0}),
        "QLinearConcat": (
            result(0.0173) | image | operand("b", 2, 3, 9, 7) | operand("c", 2, 1, 9, 7),
            MICROSOFT | {"axis": 1},
        ),
        "QLinearSoftmax": (
            image | scaling("y", 1 / 256, u8(0)),
            MICROSOFT | {"axis": 1, "opset": 13},
        ),
        "QLinearWhere": ({"c": random(9, 7) > 0} | image | other | result(0.0173), MICROSOFT),
    }


def one_node(name, values, dtype, attributes):
    """A model of a node that reads all the values, of which only x is not constant."""
    inputs = {"x": values["x"]}
    constants = {key: value for key, value in values.items() if key != "x"}
    model = make_model([node(name, values, "y", **attributes)], inputs, constants)
    model.graph.output[0].type.tensor_type.elem_type = onnx.helper.np_dtype_to_tensor_dtype(
        np.dtype(dtype)
    )
    return model, inputs


@pytest.mark.parametrize("name", wrapped_cases())
def test_quantised_operator(name):
    values, attributes = wrapped_cases()[name]
    check_levels(*one_node(name.split()[0], values, u8, attributes), "reference")


@pytest.mark.parametrize("name", ["QLinearConv groups", "QLinearConv depthwise"])
def test_quantised_operator_on_each_device(name, device):
    values, attributes = wrapped_cases()[name]
    check_levels(*one_node(name.split()[0], values, u8, attributes), device)


def test_products_with_float_results():
    w = weights(22, 9, outputs=9)
    x = operand("x", 5, 22)
    added = {"bias": random(9)}
    interleaved = {key: (x | w)[key] for pair in zip(x, w, strict=True) for key in pair}
    for name, values in {
        "QGemm": x | w | bias(9),
        "MatMulIntegerToFloat": interleaved | added,
        "DynamicQuantizeMatMul": {"x": random(2, 5, 22)} | w | added,
    }.items():
        check(*one_node(name, values, f32, MICROSOFT), "reference")


def test_integer_products_are_exact_beyond_24_bits(device):
    x = random(3, 500, dtype=u8, low=230, high=255)
    w = random(500, 5, dtype=u8, low=230, high=255)
    values = {"x": x, "w": w, "x_zero": u8(1), "w_zero": u8(2)}
    expected = (x.astype(int) - 1) @ (w.astype(int) - 2)
    assert expected.min() > 1 << 24
    actual = run(*one_node("MatMulInteger", values, np.int32, {}), device).outputs[0]
    np.testing.assert_array_equal(actual, expected.astype(np.int32), strict=True)


@pytest.mark.parametrize(("dtype", "zero_shape"), [(u8, ()), (i8, (2, 3, 1))])
def test_a_zero_point_from_the_run_is_exact(device, dtype, zero_shape):
    low = np.iinfo(dtype).min
    inputs = {
        "x": random(2, 3, 1100, dtype=dtype, low=low, high=low + 2),
        "x_zero": random(*zero_shape, dtype=dtype, low=low + 250, high=low + 255),
    }
    w = random(1100, 5, dtype=i8, low=-128, high=-126)
    model = make_model([node("MatMulInteger", "x w x_zero", "y")], inputs, {"w": w})
    expected = (inputs["x"].astype(int) - inputs["x_zero"]) @ w.astype(int)
    assert expected.min() > 1 << 24
    np.testing.assert_array_equal(run(model, inputs, device).outputs[0], expected)


@pytest.mark.parametrize("device", ["cpu", "gles"])
def test_a_product_of_two_inputs_passes_the_self_check_with_a_ragged_depth(device):
    inputs = {
        "a": random(3, 5, 6, dtype=u8, low=0, high=255),
        "b": random(3, 6, 7, dtype=u8, low=0, high=255),
    }
    zeros = {"a_zero": u8(100), "b_zero": u8(120)}
    check(single_node("MatMulInteger", inputs, zeros), inputs, device, "--strict")


def test_weights_that_become_floats_keep_a_scaled_product_in_one_pass():
    def steps(depth):
        constants = {
            "w": random(depth, 3, dtype=u8, low=0, high=255),
            "x_scale": f32(0.02),
            "w_scale": f32([0.01, 0.02, 0.03]),
            "w_zero": u8([100, 120, 140]),
        }
        inputs = {"x": random(5, depth, dtype=u8, low=0, high=255), "x_zero": u8(90)}
        names = "x w x_scale w_scale x_zero w_zero"
        nodes = [node("MatMulIntegerToFloat", names, "y", domain="com.microsoft")]
        return check(make_model(nodes, inputs, constants), inputs, "reference").report["steps"]

    assert steps(1200) == steps(200)


@pytest.mark.parametrize("w_zero", [u8(2), u8([0, 3, 9])])
def test_conv_integer_is_exact(w_zero):
    x = random(1, 70, 5, 4, dtype=u8, low=230, high=255)
    w = random(3, 70, 3, 3, dtype=u8, low=230, high=255)
    values = {"x": x, "w": w, "x_zero": u8(1), "w_zero": w_zero}
    model, inputs = one_node("ConvInteger", values, np.int32, {"pads": [1, 1, 1, 1]})
    expected = ReferenceEvaluator(model).run(None, inputs)[0]
    np.testing.assert_array_equal(run(model, inputs, "reference").outputs[0], expected, strict=True)


def test_a_network_stays_in_8_bits(device):
    x = {"x": integers(1, 32, 64, 64)}
    constants = weights(32, 64, 3, 3, outputs=32) | scaling("x", 0.02, u8(120)) | result(0.11)
    nodes = [
        node("DequantizeLinear", "x x_scale x_zero", "a"),
        node("MaxPool", "a", "pooled", kernel_shape=[3, 3], pads=[1, 1, 1, 1]),
        node("Concat", "a pooled", "joined", axis=1),
        node("DequantizeLinear", "w w_scale w_zero", "floats", axis=0),
        node("Conv", "joined floats", "sums", pads=[1, 1, 1, 1]),
        node("QuantizeLinear", "sums y_scale y_zero", "levels"),
        node("DequantizeLinear", "levels y_scale y_zero", "b"),
        node("Add", "a b", "c"),
        node("QuantizeLinear", "c y_scale y_zero", "y"),
    ]
    report = check_levels(make_model(nodes, x, constants), x, device)
    assert report["steps"] <= 6  # with the layouts of the input and the output
    if device != "gles-fragment":  # whose textures are rounded up, and share less
        assert report["weight_bytes"] == constants["w"].nbytes + constants["w_scale"].nbytes
        assert report["activation_bytes"] <= 7 * x["x"].size
    assert report["weight_bytes"] < 1.5 * constants["w"].nbytes
    assert report["activation_bytes"] <= 8 * x["x"].size


def test_a_chain_that_reads_rounded_values_twice_is_one_step(device):
    x = {"x": random(300, low=-9, high=9)}
    nodes = [
        node("QuantizeLinear", "x x_scale x_zero", "levels"),
        node("DequantizeLinear", "levels x_scale x_zero", "a"),
        node("Sigmoid", "a", "gate"),
        node("Mul", "a gate", "y"),
    ]
    assert check(make_model(nodes, x, scaling("x", 0.25, i8(3))), x, device).report["steps"] == 1


def test_an_input_states_no_zero_point_that_only_the_run_gives():
    inputs = {"x": u8([[1, 2]]), "x_zero": u8(9)}
    model = make_model([node("MatMulInteger", "x w x_zero", "y")], inputs, {"w": u8([[3], [4]])})
    assert "zero_point" not in check(model, inputs, "reference").report["inputs"][0]


def test_outputs_carry_their_quantisation():
    x = {"x": f32([[0.125, 0.75, 0.0625]])}
    model = single_node("QuantizeLinear", x, scaling("y", 1 / 256, i8(-128)))
    stored = run(model, x, "reference")
    assert stored.outputs[0].tolist() == [[-96, 64, -112]]
    assert stored.report["outputs"][0]["scale"] == 1 / 256
    assert stored.report["outputs"][0]["zero_point"] == -128
    assert stored.report["top"][0] == {"index": 1, "label": None, "score": 0.75}
    floats = run(model, x, "reference", "--dequantize")
    np.testing.assert_array_equal(floats.outputs[0], x["x"], strict=True)
    assert floats.report["outputs"][0]["type"] == "float32"


# Each one's input name and size; a photo; its channels' direction, mean and std.
NETWORKS = {
    "retinaface_int8_qdq": ("RetinaFace::input_0", 640, "grace_hopper.jpg", -1, [104, 117, 123], 1),
    "shufflenet_v2_int8_qop": ("input", 224, "chelsea.png", 1, [124, 116, 104], 57.6),
}


@cache
def load_network(name):
    """The file, a real photo for it, and ONNX Runtime's outputs without and with optimisation."""
    input_name, size, photo, direction, mean, std = NETWORKS[name]
    path = data_file(f"models/{name}.onnx")
    pixels = Image.open(data_file(f"images/{photo}")).resize((size, size), Image.BILINEAR)
    values = (np.asarray(pixels)[..., ::direction] - f32(mean)) / f32(std)
    inputs = {input_name: values.transpose(2, 0, 1)[None].copy()}
    return path, inputs, oracle(path, inputs), onnxruntime.InferenceSession(path).run(None, inputs)


# Each network takes a GPU driver about 80 programs.
@pytest.mark.slow
@pytest.mark.parametrize(
    "device", DEVICES if os.environ.get("OCELLUS_TEST_ALL") == "1" else ["reference", "gles"]
)
@pytest.mark.parametrize("name", NETWORKS)
def test_network_is_within_twice_the_oracles_spread(name, device):
    path, inputs, plain, optimised = load_network(name)
    result = run(path, inputs, device)
    for actual, expected, other in zip(result.outputs, plain, optimised, strict=True):
        assert np.abs(actual - expected).max() <= 2 * np.abs(other - expected).max()
    rounded_up = 1.5 if device == "gles-fragment" else 1.05
    assert result.report["weight_bytes"] < rounded_up * path.stat().st_size


@pytest.mark.parametrize(
    ("name", "layers", "label"),
    [("mobilenet_v1_0.25_128_uint8", 29, 286), ("mlperf_tiny_resnet8_cifar10_int8", 11, 3)],
)
def test_tflite_has_a_step_for_each_layer_and_stores_bytes(name, layers, label):
    path = data_file(f"models/{name}.tflite")
    options = "--device", "reference", "--json"
    plan = json.loads(ocellus("inspect", path, "--plan", *options).stdout)
    assert plan["steps"] <= layers + 5  # the input's layout, and softmax
    assert plan["weight_bytes"] < path.stat().st_size
    assert plan["activation_bytes"] < 4 * max(step["output_count"] for step in plan["step_list"])
    photo = data_file("images/chelsea.png")
    assert json.loads(ocellus("run", path, photo, *options).stdout)["top"][0]["index"] == label


def test_a_normalised_photo_is_quantised_for_its_input():
    files = data_file("models/mobilenet_v1_0.25_128_uint8.tflite"), data_file("images/chelsea.png")

    def top(*options):
        return json.loads(ocellus("run", *files, "--device=reference", "--json", *options).stdout)

    assert top("--mean", 128, "--std", 128)["top"] == top()["top"]
    assert top("--normalize", "none")["top"] == top()["top"]
    assert top("--normalize", "unit")["top"] != top()["top"]

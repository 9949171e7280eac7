"""Users' kernels as models' operators, and the examples of kernels and of the builder."""

import json
import re

import numpy as np
import onnx
import pytest
from flatbuffers import flexbuffers
from PIL import Image

import tflite_harness as lite
from harness import (
    also_on,
    assert_close,
    branch,
    make_model,
    node,
    ocellus,
    oracle,
    output_of,
    random,
    run,
    run_arguments,
)

BLEND = """typedef struct arguments { input x; input gains; float bias; int shift; } arguments;

static float compute(const arguments *given, const place *at) {
    int channel = at->coordinate[1];
    int x = (at->x + given->shift) % at->width;
    return element4(&given->x, 0, channel, at->y, x) * element(&given->gains, channel)
        + given->bias;
}
"""

DOUBLE = """typedef struct arguments { input x; int axis; } arguments;

static int output_size(const arguments *given, int axis) {
    return given->x.shape[axis] * (axis == given->axis || axis == given->axis + 1 ? 2 : 1);
}

static float compute(const arguments *given, const place *at) {
    return sample_tensor(&given->x, SAMPLE_LINEAR, at->coordinate, given->axis,
                         ((float)at->coordinate[given->axis + 1] + 0.5f) * 0.5f,
                         ((float)at->coordinate[given->axis] + 0.5f) * 0.5f);
}
"""


def kernel_option(folder, operator, text):
    path = folder / "my kernel.c"
    path.write_text(text)
    return ["--kernel", f"{operator}={path}"]


def custom(inputs, output, name="Mine", **attributes):
    return node(name, inputs, output, domain="com.example", **attributes)


@also_on("gles-fragment", "vulkan")
def test_an_onnx_operator_between_others(device, tmp_path):
    inputs = {"x": random(1, 3, 5, 6)}
    constants = {"w": random(5, 3, 1, 1), "gains": random(5)}
    before = [node("Conv", "x w", "c"), node("Transpose", "c", "t", perm=[0, 1, 3, 2])]
    [t] = oracle(make_model(before, inputs, {"w": constants["w"]}), inputs)
    nodes = [*before, custom("t gains", "m", bias=0.25, shift=2, note="x"), node("Relu", "m", "y")]
    model = make_model(nodes, inputs, constants)
    result = run(model, inputs, device, *kernel_option(tmp_path, "com.example.Mine", BLEND))
    expected = np.roll(t, -2, 3) * constants["gains"][:, None, None] + np.float32(0.25)
    assert_close(result.outputs[0], np.maximum(expected, 0))


@pytest.mark.parametrize("device", ["gles", pytest.param("opencl", marks=pytest.mark.slow)])
def test_a_kernel_between_textures_of_halves(device, tmp_path):
    inputs = {"x": random(1, 8, 9, 10)}
    constants = {"w": random(8, 8, 1, 1), "gains": random(8)}
    mine = custom("c gains", "m", bias=0.25, shift=0)
    model = make_model(
        [node("Conv", "x w", "c"), mine, node("Conv", "m w", "y")], inputs, constants
    )
    options = kernel_option(tmp_path, "com.example.Mine", BLEND)
    result = run(model, inputs, device, *options, "--limits", "adreno-640", "--precision", "fp16")
    weights = constants["w"][:, :, 0, 0]
    middle = np.einsum("oi,nihw,o->nohw", weights, inputs["x"], constants["gains"]) + 0.25
    expected = np.einsum("oi,nihw->nohw", weights, middle)
    np.testing.assert_allclose(result.outputs[0], expected, atol=2**-8 * np.abs(expected).max())


@also_on("gles")
def test_a_kernel_gives_its_own_size_inside_a_branch(device, tmp_path):
    inputs = {"x": random(1, 2, 3, 5)}
    scales = {"scales": np.float32([1, 1, 2, 2])}
    resize = node("Resize", ["x", "", "scales"], "y", mode="linear")
    [expected] = oracle(make_model([resize], inputs, scales), inputs)
    arms = {"then_branch": branch(custom("x", "a", axis=2)), "else_branch": branch(resize)}
    model = make_model([node("If", "yes", "z", **arms)], inputs, scales | {"yes": np.True_})
    model.opset_import.add(domain="com.example", version=1)
    options = kernel_option(tmp_path, "com.example.Mine", DOUBLE)
    assert_close(run(model, inputs, device, *options, "--precision", "fp16").outputs[0], expected)


@pytest.mark.parametrize("quantisation", [(), (0.05, 3)])
@also_on("gles")
def test_a_tflite_operator_takes_its_options(device, quantisation, tmp_path):
    kind = np.int8 if quantisation else np.float32
    x = lite.Tensor(random(1, 3, 4, 2, dtype=kind, low=-99, high=99), *quantisation)
    resize = lite.Operator("RESIZE_BILINEAR", [x, [6, 8]], "ResizeBilinear", halfPixelCenters=True)
    [expected], inputs = lite.litert(lite.save(tmp_path, lite.make_model([resize])), [x.value])
    mine = lite.Operator("Mine", [x], bytes(flexbuffers.Dumps({"axis": 1, "label": "unused"})))
    path = lite.save(tmp_path, lite.make_model([mine]))
    options = kernel_option(tmp_path, "tflite.custom.Mine", DOUBLE)
    [actual] = run(path, inputs, device, *options).outputs
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1 if quantisation else 1e-4)


def test_a_tflite_operator_with_other_options_and_a_stated_result(tmp_path):
    x = lite.Tensor(random(4, 3, low=0, high=50), name="x")
    mine = lite.Operator("Mine", [x], b"\xff\x01\x02", lite.result(np.int32, shape=[4]))
    path = lite.save(tmp_path, lite.make_model([mine]))
    text = """typedef struct a { input x; } a;
        float compute(const a *g, const place *at) { return element2(&g->x, at->x, 2); }"""
    options = kernel_option(tmp_path, "tflite.custom.Mine", text)
    assert_close(run(path, {"x": x.value}, "cpu", *options).outputs[0], np.int32(x.value[:, 2]))


@pytest.mark.parametrize("device", ["gles"])
def test_inspect_and_verify_know_the_kernel(device, tmp_path):
    inputs = {"x": random(1, 2, 3, 4), "gains": random(2)}
    model = make_model([custom("x gains", "y", bias=1, shift=1), custom("y", "z", "Other")], inputs)
    onnx.save(model, tmp_path / "model.onnx")
    options = kernel_option(tmp_path, "com.example.Mine", BLEND)
    found = json.loads(ocellus("inspect", tmp_path / "model.onnx", "--json", *options).stdout)
    assert [use["name"] for use in found["operators"]] == ["com.example.Mine", "com.example.Other"]
    assert found["unsupported"] == ["com.example.Other"]

    def verify(shift, status):
        model = make_model([custom("x gains", "y", bias=1, shift=shift)], inputs)
        onnx.save(model, tmp_path / "model.onnx")
        return ocellus(
            "verify", tmp_path / "model.onnx", "--device", device, "--json", *options, status=status
        )

    assert json.loads(verify(1, 0).stdout)["ok"]
    assert re.search(r'kernel.c:6:12: it reads x \("x"\) at \[0, \d, \d, -1]', verify(-1, 2).stderr)


@pytest.mark.slow
@pytest.mark.parametrize("device", ["cpu"])
def test_only_the_callers_inputs_can_be_out_of_range(device, tmp_path):
    """Tuning and the race between devices run on seeded values, which are no valid indices."""
    text = """typedef struct a { input x; input picks; } a;
        float compute(const a *g, const place *at) {
            return element(&g->x, (int)element(&g->picks, at->index) - 100); }"""
    inputs = {"x": random(3), "picks": np.float32([102, 100, 100])}
    model = make_model([custom("x picks", "y")], inputs)
    options = kernel_option(tmp_path, "com.example.Mine", text)
    assert_close(run(model, inputs, "auto", *options).outputs[0], inputs["x"][[2, 0, 0]])
    onnx.save(model, tmp_path / "model.onnx")
    ocellus("tune", tmp_path / "model.onnx", "--device", device, "--seconds", 1, *options)


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        ("com.example.Mine", BLEND.replace("int x", "float x"), "my kernel.c:5:"),
        ("com.example.Mine", BLEND.replace("shift", "turn"), "needs the number turn"),
        ("com.example.Mine", "\0", "not UTF-8"),
        ("Mine", BLEND, "no operator Mine that a kernel can serve; it needs com.example.Mine"),
        ("", BLEND, "--kernel takes an operator's name"),
    ],
)
def test_a_kernel_that_does_not_fit_is_explained(option, text, message, tmp_path):
    inputs = {"x": random(1, 2, 3, 4), "gains": random(2)}
    model = make_model([custom("x gains", "y", bias=1.0, shift=1)], inputs)
    arguments = run_arguments(tmp_path, model, inputs, "cpu")
    assert message in ocellus(*arguments, *kernel_option(tmp_path, option, text), status=2).stderr


@also_on("gles", "opencl")
def test_a_sampler_shrinks_a_photo(device, tmp_path):
    pixels = random(301, 451, 3, dtype=np.uint8, low=0, high=255)
    Image.fromarray(pixels).save(tmp_path / "in.png")
    output_of("sample_photo", tmp_path / "in.png", tmp_path / "out.png", device)
    inputs = {"x": np.float32(pixels)}
    resize = node("Resize", ["x", "", "", "sizes"], "y", mode="linear")
    [expected] = oracle(make_model([resize], inputs, {"sizes": np.int64([128, 256, 3])}), inputs)
    np.testing.assert_allclose(Image.open(tmp_path / "out.png"), expected, rtol=0, atol=0.55)


@pytest.mark.parametrize("device", ["cpu", "gles"])
def test_a_network_built_by_calls(device):
    sure = 1 / (1 + np.exp(-4))  # one filter finds an edge of 4 everywhere, and the other none
    scores = np.float32(re.findall(r"\d\.\d+", output_of("build_network", device)))
    np.testing.assert_allclose(scores, [sure, 1 - sure, 1 - sure, sure], atol=1e-4)

"""Resizing, sampling at a grid and pooling of regions, against ONNX Runtime."""

import numpy as np
import pytest

from harness import also_on, check, draw, oracle, random, rounds, run, single_node


def resize(x, sizes, **attributes):
    constants = {"roi": None, "scales": None, "sizes": np.array(sizes)}
    return single_node("Resize", {"x": x}, constants, opset=19, **attributes)


@pytest.mark.parametrize(("mode", "antialias"), [("linear", 0), ("linear", 1), ("cubic", 1)])
@also_on("gles")
def test_bytes_are_resized_as_onnx_runtime_rounds(device, mode, antialias):
    x = random(1, 3, 19, 23, dtype=np.uint8, low=0, high=255)
    x[0, 0] = 201
    x[0, 1] = (x[0, 1] > 127) * 255
    model = resize(x, [1, 3, 31, 14], mode=mode, antialias=antialias)
    actual = run(model, {"x": x}, device).outputs[0]
    difference = np.abs(actual.astype(int) - oracle(model, {"x": x})[0])
    assert (actual[0, 0] == 201).all()
    assert difference.max() <= 1
    assert difference[0, 2].mean() < 0.02


@pytest.mark.parametrize("mode", ["linear", "cubic"])
@also_on("gles")
def test_an_infinity_reaches_only_the_samples_that_weigh_it(device, mode):
    x = random(1, 1, 7, 7)
    model = resize(x, [1, 1, 13, 13], mode=mode, coordinate_transformation_mode="align_corners")
    impulse = np.zeros_like(x)
    impulse[0, 0, 3, 3] = 1
    weights = oracle(model, {"x": impulse})[0]
    expected = oracle(model, {"x": x})[0]
    expected[np.abs(weights) > 1e-6] = np.inf * weights[np.abs(weights) > 1e-6]
    x[0, 0, 3, 3] = np.inf
    np.testing.assert_allclose(run(model, {"x": x}, device).outputs[0], expected, atol=1e-5)


@also_on("vulkan")
def test_random_grids(device):
    for index in rounds(device, 3):
        mode = ["linear", "cubic", "nearest", "linear", "nearest"][index % 5]
        axes = 2 if mode == "cubic" else draw(2, 3)
        batch = draw(1, 2)
        inputs = {"x": random(batch, draw(1, 6), *draw(2, 7, axes))}
        inputs["grid"] = random(batch, *draw(1, 6, axes), axes) * [1.3, 9][draw(0, 1)]
        attributes = {"mode": mode, "padding_mode": ["reflection", "zeros", "border"][index % 3]}
        model = single_node("GridSample", inputs, opset=20, align_corners=draw(0, 1), **attributes)
        check(model, inputs, device)


@pytest.mark.parametrize("padding", ["zeros", "reflection"])
@also_on("gles")
def test_wild_coordinates_stay_inside_the_tensor(device, padding):
    wild = np.array([np.nan, np.inf, -np.inf, 3e38, -3e38, 1e10], np.float32)
    inputs = {"x": np.ones((1, 1, 1, 3), "f"), "grid": np.stack([wild, wild[::-1]], -1)[None, None]}
    actual = run(single_node("GridSample", inputs, padding_mode=padding), inputs, device).outputs[0]
    np.testing.assert_allclose(actual, float(padding == "reflection"), atol=1e-6)


@pytest.mark.parametrize("size", [(2, 3, 4, 5), (1, 1, 3, 2, 5)])
@pytest.mark.parametrize("aligns", [0, 1])
def test_affine_grids(size, aligns):
    inputs = {"theta": random(size[0], len(size) - 2, len(size) - 1)}
    model = single_node(
        "AffineGrid", inputs, {"size": np.array(size)}, opset=20, align_corners=aligns
    )
    check(model, inputs, "reference")


def random_boxes(count, low, high):
    return np.sort(random(count, 2, 2, low=low, high=high), axis=1).reshape(count, 4)


@also_on("gles-fragment")
def test_random_aligned_regions(device):
    for index in rounds(device, 2):
        inputs = {"x": random(2, draw(1, 6), *draw(1, 12, 2), high=0.2)}
        inputs["boxes"] = random_boxes(5, *[(0, 12), (-40, 60)][draw(0, 1)])
        inputs["images"] = random(5, dtype=np.int64, low=0)
        attributes = {
            "mode": ["avg", "max"][index % 2],
            "sampling_ratio": [0, 0, 2][index % 3],
            "spatial_scale": [1.0, 0.25][draw(0, 1)],
            "output_height": draw(1, 4),
            "output_width": draw(1, 4),
        }
        check(
            single_node("RoiAlign", inputs, opset=[16, 10][draw(0, 1)], **attributes),
            inputs,
            device,
        )


@also_on("vulkan")
def test_random_pooled_regions(device):
    for _ in rounds(device, 1):
        images = random(5, 1, dtype=np.int64, low=0).astype(np.float32)
        inputs = {"x": random(2, draw(1, 6), *draw(1, 12, 2), high=0.2)}
        inputs["regions"] = np.hstack([images, random_boxes(5, -6, 30)])
        model = single_node("MaxRoiPool", inputs, pooled_shape=draw(1, 4, 2), spatial_scale=0.5)
        check(model, inputs, device)


@also_on("gles")
def test_a_bin_with_more_samples_than_one_step_takes(device):
    inputs = {"x": random(1, 2, 70, 75, low=0), "boxes": np.array([[-300, -9, 200, 140]], "f")}
    check(single_node("RoiAlign", inputs, {"images": np.array([0])}), inputs, device)


@pytest.mark.parametrize(("opset", "last"), [(18, 4), (19, 22 / 7), (29, 4)])
def test_corners_aligned_with_a_fractional_length(opset, last):
    x = np.array([[1, 2, 3, 4]], np.float32)
    constants = {"roi": None, "scales": np.array([1, 0.6], np.float32)}
    attributes = {"mode": "linear", "coordinate_transformation_mode": "align_corners"}
    model = single_node("Resize", {"x": x}, constants, **attributes)
    model.opset_import[0].version = opset
    np.testing.assert_allclose(run(model, {"x": x}, "reference").outputs[0], [[1, last]], rtol=1e-6)


@pytest.mark.parametrize("shape", [(0, 2, 3), (2, 0, 3)])
def test_resize_beside_an_empty_axis(shape):
    inputs = {"x": random(*shape)}
    constants = {"roi": None, "scales": np.float32([2])}
    model = single_node("Resize", inputs, constants, opset=19, axes=[2], mode="linear")
    assert run(model, inputs, "reference").outputs[0].shape == (*shape[:2], 6)

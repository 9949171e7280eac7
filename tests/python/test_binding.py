"""The Python package, as the build assembles it in build/python."""

import gc
import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest

import harness
from harness import assert_close, data_file, make_model, node, oracle, random, single_node

if harness.IS_SANITIZED:
    pytest.skip("Python cannot load a library that is built with ASan", allow_module_level=True)

import ocellus
from ocellus import Image, Network, vision

CASCADE = "/usr/share/opencv4/haarcascades/haarcascade_frontalface_default.xml"


def pixels(*shape):
    return random(*shape, dtype=np.uint8, low=0, high=255)


def network_of(model, device="cpu", **options):
    return Network(model.SerializeToString(), device, **options)


def convolution(x):
    return single_node("Conv", {"x": x}, {"w": random(5, 3, 3, 3)})


@pytest.fixture
def difference():
    inputs = {"a": random(2, 3), "b": random(2, 3)}
    return network_of(single_node("Sub", inputs)), inputs["a"], inputs["b"]


def test_a_network_runs_and_verifies(device):
    x = random(1, 3, 9, 7)
    model = convolution(x)
    network = network_of(model, device, strict=True)
    assert network.inputs == (ocellus.Tensor("x", np.dtype("float32"), (1, 3, 9, 7), 0, 0),)
    (expected,) = oracle(model, {"x": x})
    assert_close(network.run(x)[0], expected)
    info = network.plan(x)
    assert (info.device.name, info.cpu_steps, info.notice) == (device, 0, None)
    report = network.verify(x, expected={"y": expected})
    assert (report.ok, report.first_wrong, len(report.steps)) == (True, None, info.steps)


def test_with_no_device_a_plan_chooses_and_says_why():
    x = random(1, 3, 9, 7)
    model = convolution(x)
    network = network_of(model, None)
    assert_close(network.run(x)[0], oracle(model, {"x": x})[0])
    assert network.plan(x).choice
    assert network.verify(x).ok


def test_verify_names_a_tensor_that_differs():
    x = random(1, 3, 9, 7)
    model = convolution(x)
    report = network_of(model).verify(x, expected={"y": oracle(model, {"x": x})[0] + 1})
    assert (report.ok, report.first_wrong.name, report.tensors[0].fault) == (False, "y", "wrong")


@pytest.mark.parametrize("dtype", ["float16", "float64", "int8", "int64", "uint16", "bool"])
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 2)])
def test_types_and_shapes_survive(dtype, shape):
    x = np.asarray(random(*shape, low=0, high=100).round() % 7).astype(dtype)
    (y,) = network_of(single_node("Identity", {"x": x})).run(x)
    np.testing.assert_array_equal(y, x, strict=True)


def test_inputs_by_name_and_in_any_layout(difference):
    network, a, b = difference
    unaligned = np.frombuffer(b"\0" + a.tobytes(), a.dtype, offset=1).reshape(a.shape)
    for same in (a, np.asfortranarray(a), a.astype(">f4"), a.repeat(2, 1)[:, ::2], unaligned):
        np.testing.assert_array_equal(network.run({"b": b, "a": same})[0], a - b)


def test_open_sizes_and_sizes_that_depend_on_data():
    model = single_node("NonZero", {"x": random(4)})
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "n"
    network = network_of(model)
    assert network.inputs[0].shape == (None,)
    for length in [1, 5, 5, 9, 2, 30, 7, 5]:
        x = random(length).round()
        np.testing.assert_array_equal(network.run(x)[0], np.nonzero(x))


def test_new_values_that_decide_shapes_make_a_new_plan():
    x = random(12)
    network = network_of(single_node("Reshape", {"x": x, "shape": np.int64([3, 4])}))
    for shape in [(3, 4), (2, 6), (3, 4), (1, 12), (12, 1), (6, 2), (4, 3), (2, 6)]:
        x = random(12)
        np.testing.assert_array_equal(network.run(x, np.int64(shape))[0], x.reshape(shape))
    (seen,) = network.run(x, np.int64([2, 6]), copy=False)
    network.run(-x, np.int64([2, 6]))  # the same plan, so it overwrites the view
    np.testing.assert_array_equal(seen, -x.reshape(2, 6))


def test_results_outlive_later_runs_and_their_network(difference):
    _, a, b = difference
    network = network_of(single_node("Sub", {"a": a, "b": b}))
    (kept,), (seen,) = network.run(a, b), network.run(a, b, copy=False)
    network.run(b, a)
    del network
    gc.collect()
    np.testing.assert_array_equal(kept, a - b)
    np.testing.assert_array_equal(seen, b - a)
    assert (kept.flags.writeable, seen.flags.writeable) == (True, False)


def test_mistakes_are_named(difference, tmp_path):
    network, a, b = difference
    grey = pixels(6, 4)
    for mistake, words in [
        (lambda: network.run(a), r"1 inputs were given.*\['a', 'b'\]"),
        (lambda: network.run({"a": a, "c": b}), r"\['a', 'c'\] were given"),
        (lambda: network.run(a, b.astype(np.int32)), '"b" takes float32, not int32'),
        (lambda: network.run(a, b.T), r"shape \[2, 3\], not \[3, 2\]"),
        (lambda: Network(tmp_path / "absent.onnx", "cpu"), "absent.onnx"),
        (lambda: Network("a\0b", "cpu"), "null character"),
        (lambda: Network(b"", "cpu", precision="fp8"), "model|file"),
        (lambda: ocellus.Device("glide"), "unknown device"),
        (lambda: vision.resize(grey, width=2, height=2, filter="sinc"), "linear, nearest"),
        (lambda: vision.resize(grey, width=-2, height=2), "-2"),
        (lambda: vision.equalise(grey.astype(float)), "not float64"),
        (lambda: vision.equalise(pixels(2, 2, 5)), r"not \(2, 2, 5\)"),
        (lambda: vision.equalise(pixels(0, 2)), r"not \(0, 2\)"),
        (lambda: vision.equalise(Image(grey, "bgr")), "cannot be bgr"),
        (lambda: vision.equalise(Image(grey, "nv12")), "matrix"),
        (lambda: vision.equalise(Image(grey[:5], "nv12", "bt601", "full")), "even size"),
        (lambda: vision.warp_affine(grey, matrix=[1, 0, 0]), r"matrix has the shape \(3,\)"),
        (lambda: vision.warp_perspective(grey, matrix=np.eye(2, 3)), "matrix"),
        (lambda: vision.erode(grey, element=[1, 1]), r"not \(2,\)"),
    ]:
        with pytest.raises(ocellus.InvalidError, match=words):
            mistake()
    with pytest.raises(ocellus.NoDeviceError, match="gles:99"):
        ocellus.Device("gles:99")
    with pytest.raises(ocellus.UnsupportedError, match="Unheard"):
        network_of(make_model([node("Unheard", "a", "y", domain="x")], {"a": a})).run(a)
    np.testing.assert_array_equal(network.run(a, b)[0], a - b)


@pytest.mark.parametrize("device", ["cpu", "gles"])
def test_threads_share_a_network_and_a_device(device):
    x = random(1, 3, 16, 16)
    network = network_of(convolution(x), device)
    inputs = [(x * i, pixels(9, 11)) for i in range(64)]

    def work(pair):
        return network.run(pair[0])[0], vision.turn(pair[1], degrees=180, device=network.device)

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(work, inputs))
    for (tensor, image), (output, turned) in zip(inputs, results, strict=True):
        np.testing.assert_array_equal(output, network.run(tensor)[0])
        np.testing.assert_array_equal(turned, image[::-1, ::-1])


def test_the_gil_is_released(tmp_path):
    """The call reads a pipe that only this thread can fill."""
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    loaded = []
    reader = threading.Thread(target=lambda: loaded.append(ocellus.load_photo(pipe)))
    reader.start()
    pipe.write_bytes(b"P5 2 1 255 \x07\x09")
    reader.join()
    assert loaded[0].tolist() == [[7, 9]]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_opens_its_own_device(difference):
    network, a, b = difference

    def child():
        with pytest.raises(ocellus.Error, match="before a fork"):
            network.run(a, b)
        assert network_of(single_node("Neg", {"a": a})).run(a)[0].tolist() == (-a).tolist()

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    assert process.exitcode == 0


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (
            lambda x: vision.resize(x, width=9, height=5, filter="nearest"),
            lambda x: cv2.resize(x, (9, 5), interpolation=cv2.INTER_NEAREST),
        ),
        (
            lambda x: vision.convert(Image(x, "bgr"), format="grey"),
            lambda x: cv2.cvtColor(x, cv2.COLOR_BGR2GRAY),
        ),
        (
            lambda x: vision.warp_affine(x, matrix=[[1, 0, 2], [0, 1, 1]], fill=(1, 2, 3)),
            lambda x: cv2.warpAffine(
                x, np.float32([[1, 0, 2], [0, 1, 1]]), x.shape[1::-1], borderValue=(1, 2, 3)
            ),
        ),
        (
            lambda x: vision.erode(x, element=np.eye(3, 5)),
            lambda x: cv2.erode(x, np.eye(3, 5, dtype=np.uint8)),
        ),
        (lambda x: vision.sobel(x, dx=1), lambda x: cv2.Sobel(x, cv2.CV_32F, 1, 0)),
        (vision.integral, lambda x: cv2.integral(x).astype(np.uint32)),
        (
            lambda x: vision.normalise(x, mean=128, std=2, has_channels_last=True),
            lambda x: (np.float32(x)[None] - 128) / 2,
        ),
    ],
)
def test_vision_calls_on_any_view(ours, theirs):
    whole = pixels(24, 30, 3)
    for x in (whole, whole[3:, 5:26], whole[::2], whole[::-1], whole[:, :, ::-1]):
        np.testing.assert_array_equal(ours(x), theirs(np.ascontiguousarray(x)), strict=True)


@pytest.mark.parametrize(
    ("name", "code"), [("nv12", "NV12"), ("i420", "I420"), ("yuyv", "YUY2")], ids=str
)
def test_yuv_has_opencvs_shapes(name, code):
    yuv = vision.convert(pixels(8, 6, 3), format=name, matrix="bt601", range="limited")
    expected = cv2.cvtColor(yuv, getattr(cv2, f"COLOR_YUV2RGB_{code}"))
    in_wider_rows = np.concatenate([yuv, yuv], axis=1)[:, :6]
    for same in (yuv, in_wider_rows):
        rgb = vision.convert(Image(same, name, "bt601", "limited"), format="rgb")
        np.testing.assert_allclose(rgb, expected, rtol=0, atol=1, strict=True)  # as documented


def test_every_single_call_has_a_function():
    declared = (harness.ROOT / "include" / "ocellus").glob("*.h")
    words = " ".join(map(Path.read_text, declared)).replace("(", " ").split()
    calls = {word.removeprefix("*oc_image_") for word in words if word.startswith("*oc_image_")}
    assert len(calls) > 20
    assert calls <= set(dir(vision))


def test_photos_go_to_files_and_back(tmp_path):
    deep = random(5, 7, 4, dtype=np.uint16, low=0, high=65535)
    ocellus.save_photo(tmp_path / "ü.png", deep)
    np.testing.assert_array_equal(ocellus.load_photo(tmp_path / "ü.png", unchanged=True), deep)
    np.testing.assert_array_equal(ocellus.load_photo(tmp_path / "ü.png"), deep[..., :3] >> 8)


def test_a_photo_is_classified_and_objects_are_found():
    path = data_file("images/grace_hopper.jpg")
    photo = ocellus.load_photo(path)
    np.testing.assert_array_equal(photo, PIL.Image.open(path))
    network = Network(data_file("models/mobilenet_v1_0.25_224_float.tflite"), "cpu")
    (scores,) = network.run(Image(photo))
    assert network.labels[scores.argmax()] in ("military uniform", "suit")
    assert_close(network.run(Image(photo[..., ::-1], "bgr"))[0], scores)

    detector = Network(data_file("models/ssd_mobilenet_v1_coco_uint8.tflite"), network.device)
    best = detector.detect(photo)[0]
    assert detector.labels[best["index"]] in ("person", "tie")
    assert len(detector.detect(photo, threshold=0.999)) == 0
    (face,) = vision.detect(photo, cascade=vision.Cascade(CASCADE), min_width=100, min_height=100)
    assert face["x"] < 260 < face["x"] + face["width"]


def test_preprocessing_is_applied():
    photo = pixels(4, 6, 3)
    model = single_node("Identity", {"x": random(1, 3, 4, 6)})
    how = ocellus.Preprocessing(mean=[1, 2, 3], std=4, model_order="bgr")
    expected = (np.float32(photo[..., ::-1]) - np.float32([1, 2, 3])) / 4
    (tensor,) = network_of(model, preprocessing=how).run(Image(photo))
    assert_close(tensor, expected.transpose(2, 0, 1)[None])


def test_keypoints_match_their_shifted_selves():
    photo = ocellus.load_photo(data_file("images/camera.png"))
    left, right = vision.surf(photo[:200, :240]), vision.surf(photo[:200, 16:256])
    matches = vision.match(left, right)
    shifts = left.points["x"][matches["query"]] - right.points["x"][matches["candidate"]]
    assert len(matches) > 20
    assert np.median(shifts) == pytest.approx(16)
    nothing = vision.surf(photo[:200, :240], mask=np.zeros((200, 240), np.uint8))
    assert nothing.descriptors.shape == (0, 64)


def test_devices_and_doctor(monkeypatch):
    assert set(harness.DEVICES) <= {info.name for info in ocellus.devices()}
    monkeypatch.setenv("OCELLUS_VULKAN_LIBRARY", "/absent/libvulkan.so")
    assert "OCELLUS_VULKAN_LIBRARY" in ocellus.missing_devices()["vulkan"]
    with pytest.raises(ocellus.NoDeviceError, match="OCELLUS_VULKAN_LIBRARY"):
        ocellus.doctor("vulkan")
    report = ocellus.doctor("cpu")
    assert report["ok"]
    assert len(report["devices"][0]["probes"]) > 20

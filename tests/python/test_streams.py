"""Streams of frames: a camera behind a mock of V4L2, standard input, and a folder of photos."""

import io
import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
import skimage.data
from onnx import TensorProto, helper
from PIL import Image

from harness import BINARY, make_model, node, ocellus, preloading, random

WIDTH, HEIGHT = 32, 24
SIZE = f"{WIDTH}x{HEIGHT}"
RUN = ["run", "model.onnx", "--normalize", "none", "--out", "out", "--device", "cpu"]
CAMERA = ["--camera", "video0"]
FACES = "/usr/share/opencv4/haarcascades/haarcascade_frontalface_default.xml"
SRGB, REC709, JPEG, BT2020 = 8, 3, 7, 10  # V4L2's colorspaces


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    """The model gives back a picture of any size."""
    monkeypatch.chdir(tmp_path)
    model = make_model([node("Neg", "x", "n"), node("Neg", "n", "y")], {})
    shape = [1, 3, "height", "width"]
    model.graph.input.append(helper.make_tensor_value_info("x", TensorProto.FLOAT, shape))
    onnx.save(model, "model.onnx")
    Path("video0").touch()
    Path("frames").mkdir()


def mock(formats, events, frames, traits="", colour=(SRGB, 0, 0)):
    for number, frame in enumerate(frames):
        Path("frames", str(number)).write_bytes(frame)
    return preloading(
        "libmock_camera.so",
        MOCK_FORMATS=formats,
        MOCK_EVENTS=events,
        MOCK_FRAMES="frames",
        MOCK_TRAITS=traits,
        MOCK_COLOUR=" ".join(map(str, colour)),
    )


def lines_of(finished):
    return [json.loads(line) for line in finished.stdout.splitlines()]


def picture(line):
    return np.load(line["outputs"][0]["file"])[0].transpose(1, 2, 0)


def yuv_frame(layout, is_709=False, is_full=False):
    """The bytes of a random frame, and the RGB that the standards make of it."""
    y = random(HEIGHT, WIDTH, dtype=np.uint8, low=16, high=235)
    rows = HEIGHT if layout in ("YUYV", "UYVY") else HEIGHT // 2
    u, v = random(2, rows, WIDTH // 2, dtype=np.uint8, low=70, high=190)
    if rows == HEIGHT:
        parts = {"Y": [y[:, 0::2], u, y[:, 1::2], v], "U": [u, y[:, 0::2], v, y[:, 1::2]]}
        data = np.stack(parts[layout[0]], -1).tobytes()
    else:
        data = y.tobytes() + np.stack([u, v], 0 if layout == "I420" else -1).tobytes()
    red, blue = (0.2126, 0.0722) if is_709 else (0.299, 0.114)
    luma = y * 1.0 if is_full else (y - 16.0) * 255 / 219
    scale = np.ones((HEIGHT // rows, 2)) * (1 if is_full else 255 / 224)
    r = luma + 2 * (1 - red) * np.kron(v - 128.0, scale)
    b = luma + 2 * (1 - blue) * np.kron(u - 128.0, scale)
    g = (luma - red * r - blue * b) / (1 - red - blue)
    return data, np.clip(np.stack([r, g, b], -1), 0, 255)


def numbered_frames(count):
    """Grey YUYV whose level is the frame's number, at full range."""
    return [bytes([number, 128]) * (WIDTH * HEIGHT) for number in range(count)]


def jpeg(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", subsampling=1)
    return file.getvalue(), np.asarray(Image.open(file))


def without_huffman_tables(data):
    position = 2
    while data[position + 1] != 0xDA:
        end = position + 2 + int.from_bytes(data[position + 2 : position + 4], "big")
        data, position = (
            (data[:position] + data[end:], position) if data[position + 1] == 0xC4 else (data, end)
        )
    return data


@pytest.mark.parametrize("traits", ["", "padded", "planar padded"])
@pytest.mark.parametrize("layout", ["YUYV", "UYVY", "NV12", "NM12"])
def test_each_layout_of_a_camera(layout, traits):
    frames, expected = zip(*(yuv_frame(layout) for _ in range(8)), strict=True)
    traits += " planar" * (layout == "NM12")
    camera = mock(f"{layout} {SIZE} 25", "." * 8, frames, traits)
    finished = ocellus(*RUN, *CAMERA, "--frames", 8, environment=camera)
    lines = lines_of(finished)
    np.testing.assert_allclose([picture(line) for line in lines], expected, atol=1.01)
    assert [(line["frame"], line["dropped"]) for line in lines] == [(i, 0) for i in range(8)]
    np.testing.assert_allclose([line["time"] for line in lines], 500 + np.arange(8) / 25)
    assert lines[0]["fps"] is None
    assert lines[-1]["fps"] > 0
    assert "Mock \\x1b camera: 32x24" in finished.stderr
    assert "8 frames, " in finished.stderr


@pytest.mark.parametrize(
    ("colour", "options", "is_709", "is_full"),
    [
        ((REC709, 0, 0), [], True, False),
        ((JPEG, 0, 0), [], False, True),
        ((SRGB, 2, 1), [], True, True),
        ((REC709, 1, 2), [], False, False),
        ((BT2020, 0, 0), ["--yuv", "bt709-full"], True, True),
    ],
)
@pytest.mark.parametrize("traits", ["", "planar"])
def test_the_cameras_own_colorimetry(colour, options, is_709, is_full, traits):
    frame, expected = yuv_frame("NV12", is_709, is_full)
    camera = mock(f"NV12 {SIZE} 30", ".", [frame], traits, colour)
    [line] = lines_of(ocellus(*RUN, *CAMERA, "--frames", 1, *options, environment=camera))
    np.testing.assert_allclose(picture(line), expected, atol=1.01)


def test_mjpeg_as_cameras_write_it():
    whole, expected = jpeg(random(HEIGHT, WIDTH, 3, dtype=np.uint8, low=0, high=255))
    bare = without_huffman_tables(whole)
    assert len(bare) < len(whole) - 400
    other_size, _ = jpeg(np.zeros((8, 8, 3), np.uint8))
    frames = [whole, bare, bare[:-2], bare + bytes(99), b"P5", other_size, whole, bare]
    camera = mock(f"MJPG {SIZE} 30", "......s.", frames)
    lines = lines_of(ocellus(*RUN, *CAMERA, "--frames", 5, environment=camera))
    np.testing.assert_array_equal([picture(line) for line in lines], [expected] * 5)
    assert [line["damaged"] for line in lines] == [0, 0, 0, 0, 3]


@pytest.mark.parametrize(
    ("events", "delivered", "damaged"),
    [
        (".s.e.", [0, 2, 4], [0, 1, 1]),
        (".[...].", [0, 3, 4], [0, 0, 0]),  # behind: the oldest go
        (".[..s].", [0, 2, 4], [0, 1, 0]),  # the newest that is whole
        (".[............]..", [0, 13, 14], [0, 0, 0]),  # the driver's buffers are all old
    ],
)
def test_which_frames_are_delivered(events, delivered, damaged):
    camera = mock(f"YUYV {SIZE} 30", events, numbered_frames(16), colour=(JPEG, 0, 0))
    lines = lines_of(ocellus(*RUN, *CAMERA, "--frames", 3, environment=camera))
    assert [set(picture(line).flat) for line in lines] == [{level} for level in delivered]
    assert [line["damaged"] for line in lines] == damaged
    assert sum(line["dropped"] for line in lines) == delivered[-1] - 2


@pytest.mark.parametrize(
    ("events", "layout", "message"),
    [
        ("..u", "YUYV", "video0: the camera was unplugged"),
        ("..[u]", "YUYV", "video0: the camera was unplugged"),
        ("..c..", "YUYV", "video0: its signal has changed or was lost"),
        ("..i", "YUYV", "cannot deliver a frame: Input/output error"),
        (".." + "s" * 100, "NV12", "100 frames in a row were damaged; of the last: 768 bytes"),
        (".." + "s" * 100, "NM12", "100 frames in a row were damaged; of the last: a plane"),
        pytest.param("..", "YUYV", "has given no frame for 10 s", marks=pytest.mark.slow),
    ],
)
def test_a_camera_that_fails_keeps_the_lines_before(events, layout, message):
    camera = mock(f"{layout} {SIZE} 30", events, [yuv_frame(layout)[0]], "planar input")
    finished = ocellus(*RUN, *CAMERA, status=4, environment=camera)
    assert len(lines_of(finished)) == 2
    assert message in finished.stderr


WEBCAM = "H264 64x48 30, YUYV 32x24 30, YUYV 32x24 10, YUYV 64x48 5, MJPG 64x48 30"


@pytest.mark.parametrize(
    ("options", "traits", "message"),
    [
        ([], "", "64x48 YUYV, BT.601 limited range, 5 frames a second"),
        (["--frame-size", "64x48", "--frame-rate", "29.97"], "", "64x48 MJPEG, 30 frames"),
        (["--frame-size", SIZE, "--frame-rate", "10"], "", "32x24 YUYV, BT.601 limited range, 10"),
        (["--frame-format", "mjpeg"], "fixed-rate", "64x48 MJPEG\n"),
        (["--frame-format", "yuyv422"], "", "64x48 YUYV"),
    ],
)
def test_size_format_and_rate_are_agreed(options, traits, message):
    camera = mock(WEBCAM, "u", [], traits)
    assert message in ocellus(*RUN, *CAMERA, *options, status=4, environment=camera).stderr


@pytest.mark.parametrize(
    ("options", "traits", "status", "message"),
    [
        (["--frame-size", "70x50"], "", 3, "YUYV 64x48 at 5 frames a second; MJPEG 64x48 at 30"),
        (["--frame-rate", "5"], "fixed-rate", 3, "at a rate of its own"),
        (["--frame-format", "nv12"], "", 3, "its formats are H264, YUYV, MJPG"),
        (["--frame-format", "h264"], "", 2, "and not h264"),
        (["--frame-rate", "0"], "", 2, "a number above 0"),
        (["--draw", "a.png"], "", 2, "--draw is for one photo"),
        (["photo.png"], "", 2, "no input is left for photo.png"),
        ([], "busy", 4, "another program is using the camera"),
        ([], "metadata", 4, "it streams no video"),
    ],
)
def test_what_a_camera_cannot_do_is_refused(options, traits, status, message):
    camera = mock(WEBCAM, "", [], traits)
    assert message in ocellus(*RUN, *CAMERA, *options, status=status, environment=camera).stderr


def test_a_refusal_leaves_the_camera_as_it_was():
    camera = mock("YUYV 32x24 10, YUYV 32x24 30, MJPG 64x48 30", "", [])
    finished = ocellus(*RUN, *CAMERA, "--frame-size", "70x50", status=3, environment=camera)
    assert "left at YUYV 32x24 10" in finished.stderr


def test_the_rate_that_a_camera_was_set_to_stays():
    camera = mock("YUYV 32x24 10, YUYV 32x24 30", "u", [])
    assert "10 frames a second" in ocellus(*RUN, *CAMERA, status=4, environment=camera).stderr


def test_fields_that_share_a_number_hide_no_lost_frames():
    camera = mock(f"YUYV {SIZE} 30", "f.f.[............].", numbered_frames(1))
    lines = lines_of(ocellus(*RUN, *CAMERA, "--frames", 5, environment=camera))
    assert [line["dropped"] for line in lines] == [0, 0, 0, 0, 12]


def test_rgb_of_limited_range_is_not_taken_for_full():
    frame = random(HEIGHT, WIDTH, 3, dtype=np.uint8, low=16, high=235)
    camera = mock(f"RGB3 {SIZE} 30", ".", [frame.tobytes()], colour=(SRGB, 0, 2))
    assert "limited range" in ocellus(*RUN, *CAMERA, status=3, environment=camera).stderr
    [line] = lines_of(ocellus(*RUN, *CAMERA, "--frames", 1, "--yuv", "bt709", environment=camera))
    np.testing.assert_array_equal(picture(line), frame)


def test_what_is_no_usable_camera():
    assert "not a V4L2 device" in ocellus(*RUN, *CAMERA, status=4).stderr
    assert "No such file" in ocellus(*RUN, "--camera", "video1", status=4).stderr
    camera = mock(WEBCAM, "", [], colour=(BT2020, 0, 0))
    assert "neither BT.601 nor" in ocellus(*RUN, *CAMERA, status=3, environment=camera).stderr


@pytest.mark.parametrize("source", [CAMERA, ["-", "--frame-format", "gray", "--frame-size", SIZE]])
def test_lines_come_at_once_and_ctrl_c_stops_cleanly(source):
    with subprocess.Popen(
        [BINARY, *RUN, *source],
        env=os.environ | mock(f"YUYV {SIZE} 1", "..", numbered_frames(1)),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(bytes(WIDTH * HEIGHT * 5 // 2))
        process.stdin.flush()
        assert [json.loads(process.stdout.readline())["frame"] for _ in range(2)] == [0, 1]
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
        message = process.stderr.read().decode()
    assert "2 frames, " in message
    assert ("mock: stopped" in message) == (source == CAMERA)


def piped(data, *arguments, status=0):
    finished = subprocess.run([BINARY, *arguments], input=data, capture_output=True, check=False)
    assert finished.returncode == status, finished.stderr
    return finished


@pytest.mark.parametrize("device", ["cpu", "gles", "vulkan"])
def test_raw_frames_on_standard_input(device):
    frames, expected = zip(*(yuv_frame("I420", is_709=True) for _ in range(5)), strict=True)
    options = ["-", "--frame-size", SIZE, "--frame-format", "yuv420p", "--frame-rate", "4"]
    options += ["--yuv", "bt709", "--device", device]
    lines = lines_of(piped(b"".join(frames), *RUN, *options))
    np.testing.assert_allclose([picture(line) for line in lines], expected, atol=1.01)
    assert [line["time"] for line in lines] == [0, 0.25, 0.5, 0.75, 1]


@pytest.mark.parametrize(
    ("data", "options", "count", "message"),
    [
        (bytes(3 * 27 + 5), ["5x3", "--frame-format", "nv12", "--yuv", "bt601"], 3, "5 of a frame"),
        (bytes(2 * 36 + 1), ["5x3", "--frame-format", "uyvy422", "--yuv", "bt601"], 2, "36 bytes"),
        (b"", ["5x3", "--frame-format", "bgr24"], 0, "is empty"),
        (b"YUV4MPEG2 W5 H3 F25:1", ["5x3", "--frame-format", "gray"], 0, "-f rawvideo"),
        (bytes(27), ["5x3", "--frame-format", "nv12"], 0, "needs --yuv"),
        (bytes(27), ["5x3"], 0, "and a --frame-format"),
    ],
)
def test_raw_frames_that_do_not_fit(data, options, count, message):
    finished = piped(data, *RUN, "-", "--frame-size", *options, status=2)
    assert len(lines_of(finished)) == count
    assert message in finished.stderr.decode()


@pytest.mark.parametrize("choice", ["cpu", "auto"])
def test_a_folder_of_photos_of_many_sizes(choice):
    widths = [4, 5, 4, 6, 7, 8, 9, 4, 9, 9, 5]
    photos = [random(3, width, 3, dtype=np.uint8, low=0, high=255) for width in widths]
    for number, photo in enumerate(photos):
        Image.fromarray(photo).save(f"frames/{number}.PNG")
    for name in ["._0.PNG", "notes.txt", "5a.jpg"]:
        Path("frames", name).write_text("no photo")
    finished = ocellus(*RUN, "frames", "--device", choice, status=2)
    lines = lines_of(finished)
    assert "5a.jpg: not a JPEG" in lines.pop(6)["error"]
    assert [line["file"] for line in lines] == [f"frames/{i}.PNG" for i in range(len(photos))]
    for line, photo in zip(lines, photos, strict=True):
        np.testing.assert_array_equal(picture(line), photo)
    assert "1 could not be read" in finished.stderr
    assert "need a stream" in ocellus(*RUN, "frames/0.PNG", "--frames", 1, status=2).stderr
    assert "has no JPEG" in ocellus(*RUN, ".", status=2).stderr


def test_faces_from_a_camera_are_those_of_the_photo():
    data, _ = jpeg(skimage.data.astronaut()[:256, 96:352])
    blank, _ = jpeg(np.zeros((256, 256, 3), np.uint8))
    Path("photo.jpg").write_bytes(data)
    detect = ["image", "detect", "--cascade", FACES, "--device", "cpu", "--json"]
    expected = json.loads(ocellus(*detect, "photo.jpg").stdout)["objects"]
    assert expected
    camera = mock("MJPG 256x256 30", "...", [data, blank, data])
    lines = lines_of(ocellus(*detect, *CAMERA, "--frames", 3, environment=camera))
    assert [line["objects"] for line in lines] == [expected, [], expected]
    assert "no other file" in ocellus(*detect, *CAMERA, "out.png", status=2).stderr

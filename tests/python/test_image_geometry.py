"""Resizing, warping, turning and converting, against OpenCV."""

import subprocess

import cv2
import numpy as np
import pytest

from harness import BINARY, data_file, draw, ocellus, random
from vision_harness import assert_within, check_image, noise, odd_noise, on_each_target, run_image

FILTERS = {
    "nearest": cv2.INTER_NEAREST,
    "linear": cv2.INTER_LINEAR,
    "area": cv2.INTER_AREA,
    "cubic": cv2.INTER_CUBIC,
}
DEPTHS = [np.uint8, np.uint16, np.float32]


def size_text(width, height):
    return f"{width}x{height}"


def check_resize(x, width, height, name, device="reference", limits=None):
    expected = cv2.resize(x, (width, height), interpolation=FILTERS[name])
    options = ["--size", size_text(width, height), "--filter", name]
    levels = int(name != "nearest")
    return check_image(
        "resize", x, device, *options, expected=expected, levels=levels, limits=limits
    )


def check_warp(x, name, rows, device="reference", limits=None):
    height, width = x.shape[:2]
    matrix = np.eye(3) + random(3, 3, dtype=np.float64) * [
        [0.6, 0.6, width / 3],
        [0.3, 0.3, height / 3],
        [0.002, 0.002, 0],
    ]
    size = (draw(1, 60), draw(1, 60))
    inverse, border = draw(0, 1), draw(0, 1)
    fill = draw(0, 1 if x.dtype == np.float32 else 255, np.atleast_3d(x).shape[2])
    expected = (cv2.warpAffine if rows == 2 else cv2.warpPerspective)(
        x,
        matrix[:rows],
        size,
        flags=FILTERS[name] | inverse * cv2.WARP_INVERSE_MAP,
        borderMode=[cv2.BORDER_CONSTANT, cv2.BORDER_REPLICATE][border],
        borderValue=fill,
    )
    options = [
        *("--matrix", ",".join(map(repr, matrix[:rows].ravel().tolist()))),
        *("--size", size_text(*size), "--filter", name, *["--inverse"] * inverse),
        *("--border", ["constant", "replicate"][border], "--fill", ",".join(map(str, fill))),
    ]
    levels = int(name != "nearest")
    check_image("warp", x, device, *options, expected=expected, levels=levels, limits=limits)


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("depth", DEPTHS)
def test_resize_odd_sizes(name, depth):
    for _ in range(15):
        check_resize(odd_noise(dtype=depth), draw(1, draw(1, 70)), draw(1, draw(1, 70)), name)


@pytest.mark.parametrize("name", FILTERS)
def test_resize_photos(name):
    for photo in ["rocket", "grace_hopper"]:
        for size in [(256, 128), (701, 533)]:
            check_resize(cv2.imread(str(data_file(f"images/{photo}.jpg"))), *size, name)


def test_half_of_an_odd_width_takes_its_scale_from_the_sizes(device):
    x = np.tile(4 * np.arange(55, dtype=np.uint8), (2, 1))
    assert run_image("resize", x, device, "--size", "28x1")[0][0, -1] == 214


@pytest.mark.parametrize("depth", DEPTHS)
def test_long_means_take_several_steps(depth):
    ramp = np.linspace(0.2, 1, 2000)[:, None] * noise(2000, 70, dtype=depth).T
    assert check_resize(ramp.astype(depth), 2, 2, "area")["steps"] == 3


@pytest.mark.slow
def test_the_timed_resizes_are_one_step():
    x = noise(3840, 2160, 4)
    assert check_resize(x, 256, 128, "linear")["steps"] == 1
    assert check_resize(x, 224, 224, "area")["steps"] == 1


@pytest.mark.parametrize("name", FILTERS)
def test_a_flat_picture_stays_flat(name):
    x = np.full((97, 211, 3), 255, np.uint8)
    assert (run_image("resize", x, "reference", "--size", "5x7", "--filter", name)[0] == 255).all()


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("depth", DEPTHS)
def test_letterbox(name, depth):
    x = noise(61, 23, 3, depth)
    inside = cv2.resize(x, (30, 11), interpolation=FILTERS[name])
    expected = cv2.copyMakeBorder(inside, 9, 10, 0, 0, cv2.BORDER_CONSTANT, value=(1, 0, 114))
    options = ["--size", "30x30", "--filter", name, "--fill", "1,0,114"]
    check_image("letterbox", x, "reference", *options, expected=expected, levels=1)


@pytest.mark.parametrize("depth", DEPTHS)
def test_crop_and_turn(depth):
    flips = {"none": (), "left-right": (1,), "top-bottom": (0,), "both": (0, 1)}
    for flip, axes in flips.items():
        for quarters in range(4):
            x = odd_noise(dtype=depth)
            expected = np.rot90(np.flip(x, axes), -quarters)
            options = ["--flip", flip, "--degrees", 90 * quarters]
            check_image("turn", x, "reference", *options, expected=expected)
        left, top = draw(0, x.shape[1] - 1), draw(0, x.shape[0] - 1)
        part = x[top : top + draw(1, 9), left : left + draw(1, 9)]
        options = ["--x", left, "--y", top, "--size", size_text(*part.shape[1::-1])]
        check_image("crop", x, "reference", *options, expected=part)


@pytest.mark.parametrize("name", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("rows", [2, 3])
def test_warp(name, rows):
    for depth in DEPTHS * 8:
        check_warp(odd_noise(dtype=depth), name, rows)


@pytest.mark.parametrize("depth", DEPTHS)
def test_channel_orders_and_grey(depth):
    formats = {"rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4, "grey": 1}
    for source, channels in formats.items():
        for target in formats.keys() - {source}:
            x = noise(13, 3, channels, depth)
            code = getattr(cv2, f"COLOR_{source}2{target}".upper().replace("GREY", "GRAY"))
            options = ["--from", source, "--to", target]
            check_image("convert", x, "reference", *options, expected=cv2.cvtColor(x, code))


def check_from_yuv(name, target, device="reference", limits=None):
    width, height = 2 * draw(1, 20), 2 * draw(1, 20)
    x = noise(width, height, 2) if name in {"yuyv", "uyvy"} else noise(width, height * 3 // 2)
    code = getattr(cv2, f"COLOR_YUV2{target}_{name}".upper().replace("GREY", "GRAY"))
    options = ["--from", name, "--to", target]
    expected = cv2.cvtColor(x, code)
    check_image("convert", x, device, *options, expected=expected, levels=1, limits=limits)


def check_to_yuv(name, device="reference", limits=None):
    x = noise(2 * draw(1, 20), 2 * draw(1, 20), 3)
    expected = cv2.cvtColor(x, getattr(cv2, f"COLOR_RGB2YUV_{name.upper()}"))
    check_image("convert", x, device, "--to", name, expected=expected, levels=1, limits=limits)


@pytest.mark.parametrize("name", ["nv12", "nv21", "i420", "yuyv", "uyvy"])
def test_yuv(name):
    for target in ["rgb", "bgr", "rgba", "grey"]:
        check_from_yuv(name, target)
    if not name.startswith("nv"):
        check_to_yuv(name)


@pytest.mark.parametrize(("name", "order"), [("nv12", [0, 1]), ("nv21", [1, 0])])
def test_planes_are_interleaved_without_loss(name, order):
    x = noise(14, 9)
    chroma = x[6:].reshape(2, -1)[order].T.reshape(3, 14)
    options = ["--from", "i420", "--to", name]
    check_image("convert", x, "reference", *options, expected=np.vstack([x[:6], chroma]))


@pytest.mark.parametrize("name", ["nv12", "nv21", "i420", "yuyv", "uyvy"])
@pytest.mark.parametrize(("width", "height"), [(1, 1), (5, 3), (4, 7), (7, 2)])
def test_yuv_of_odd_sizes(name, width, height):
    x = noise(4, 4, 3).repeat(2, 0).repeat(2, 1)[:height, :width]
    coded = run_image("convert", x, "reference", "--to", name, "--range", "full")[0]
    options = ["--from", name, "--to", "rgb", "--range", "full", "--size", size_text(width, height)]
    check_image("convert", coded, "reference", *options, expected=x, levels=1)


# Y, U and V of pure red, green and blue, from the standards.
@pytest.mark.parametrize(
    ("matrix", "span", "coded"),
    [
        ("bt601", "limited", [[81, 90, 240], [145, 54, 34], [41, 240, 110]]),
        ("bt709", "limited", [[63, 102, 240], [173, 42, 26], [32, 240, 118]]),
        ("bt601", "full", [[76, 85, 255], [150, 44, 21], [29, 255, 107]]),
        ("bt709", "full", [[54, 99, 255], [182, 30, 12], [18, 255, 116]]),
    ],
)
def test_matrices_and_ranges(matrix, span, coded):
    x = (255 * np.eye(3, dtype=np.uint8))[:, None].repeat(2, 1)
    yuyv = np.array(coded, np.uint8)[:, [0, 1, 0, 2]].reshape(3, 2, 2)
    options = ["--matrix", matrix, "--range", span]
    check_image("convert", x, "reference", "--to", "yuyv", *options, expected=yuyv)
    options += ["--from", "yuyv", "--to", "rgb"]
    check_image("convert", yuyv, "reference", *options, expected=x, levels=1)


@pytest.mark.parametrize("depth", DEPTHS)
def test_normalise(depth):
    x = noise(7, 3, 4, depth)
    expected = ((x[None, ..., 2::-1] - [1.0, 2, 3]) / [4, 5, 6]).astype(np.float32)
    options = ["--mean", "1,2,3", "--std", "4,5,6", "--order", "bgr"]
    check_image("normalise", x, "reference", *options, "--layout", "nhwc", expected=expected)
    check_image("normalise", x, "reference", *options, expected=expected.transpose(0, 3, 1, 2))


@pytest.mark.slow
@on_each_target
def test_a_slice_on_each_gpu(device, limits):
    check_resize(noise(333, 127, draw(1, 4)), 23, 11, "area", device, limits)
    check_resize(odd_noise(3), 45, 31, "cubic", device, limits)
    check_resize(odd_noise(dtype=DEPTHS[draw(1, 2)]), 9, 40, "linear", device, limits)
    check_warp(odd_noise(), ["linear", "cubic"][draw(0, 1)], draw(2, 3), device, limits)
    check_from_yuv(["nv12", "i420", "uyvy"][draw(0, 2)], "bgr", device, limits)
    check_to_yuv(["i420", "yuyv"][draw(0, 1)], device, limits)


def test_the_example_shrinks_a_photo_and_explains_two_mistakes(tmp_path, device):
    x = noise(403, 301, 3)
    files = [tmp_path / "in.png", tmp_path / "out.png"]
    cv2.imwrite(str(files[0]), x)
    command = [BINARY.parent / "resize_photo", *files, device]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert_within(cv2.imread(str(files[1])), cv2.resize(x, (256, 128)), 1)
    assert lines[0].endswith("121303 too few; it fits RGB, so is RGB declared as RGBA?")
    assert lines[1].endswith("it fits 403x301, so are width and height swapped?")


def test_bench_reports_a_time_and_keeps_the_result():
    x = noise(40, 30, 4)
    result, report = run_image("resize", x, "gles", "--size", "8x8", "--bench")
    assert report["queued_ms"] > 0
    assert_within(result, cv2.resize(x, (8, 8)), 1)


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("resize", 2, "needs --size"),
        ("resize --size 0x4", 2, "WIDTHxHEIGHT"),
        ("resize --size 4", 2, "WIDTHxHEIGHT"),
        ("resize --size 100000x100000", 3, "the limit"),
        ("resize --size 100000000x1", 3, "pixels a side"),
        ("crop --size 4x4 --x 3", 2, "is not inside an image of 6x5"),
        ("warp --matrix 1,2,3,4,5", 2, "6 or 9 numbers"),
        ("warp --matrix 1,2,0,2,4,0", 2, "no inverse"),
        ("warp --matrix 1,0,nan,0,1,0", 2, "not finite"),
        ("convert --from rgba --to grey", 2, "not the shape of RGBA"),
        ("convert --from rgba --to grey --size 6x5", 2, "is RGB declared as RGBA"),
        ("convert --to grey --size 3x3", 2, "--size goes with --from"),
        ("letterbox --size 9x9 --fill 1,2", 2, "one for each colour"),
        ("normalise --std 1,0,1", 2, "std 0"),
        ("sharpen", 2, "is one of resize"),
    ],
)
def test_mistakes_are_named_and_write_nothing(tmp_path, words, status, message):
    np.save(tmp_path / "in.npy", noise(6, 5, 3))
    files = [tmp_path / "in.npy", tmp_path / "out.npy"]
    assert message in ocellus("image", *words.split(), *files, status=status).stderr
    assert not files[1].exists()

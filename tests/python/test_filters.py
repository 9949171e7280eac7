"""Integral images, morphology, blurs, thresholds and histograms against OpenCV."""

import cv2
import numpy as np
import pytest

from harness import data_file, draw, ocellus, random
from vision_harness import check_image, noise, odd_noise, on_each_target, run_image

DEPTHS = [np.uint8, np.uint16, np.float32]
SHAPES = {"rect": cv2.MORPH_RECT, "cross": cv2.MORPH_CROSS, "ellipse": cv2.MORPH_ELLIPSE}
MORPHOLOGY = {
    "erode": cv2.MORPH_ERODE,
    "dilate": cv2.MORPH_DILATE,
    "open": cv2.MORPH_OPEN,
    "close": cv2.MORPH_CLOSE,
}
SUMS = ["values", "squares", "tilted"]
THRESHOLDS = ["binary", "binary-inverted", "truncate", "to-zero", "to-zero-inverted"]
METHODS = {"otsu": cv2.THRESH_OTSU, "triangle": cv2.THRESH_TRIANGLE}
ROUNDS = range(16)

each_depth = pytest.mark.parametrize("dtype", DEPTHS)


def pick(choices):
    return list(choices)[draw(0, len(choices) - 1)]


def photo(name, flags=cv2.IMREAD_GRAYSCALE):
    return cv2.imread(str(data_file(f"images/{name}")), flags)


def check_integral(x, kind="values", device="reference", limits=None):
    """Doubles hold all of these sums exactly."""
    sums = cv2.integral3(x.astype(np.float64), sdepth=cv2.CV_64F)[SUMS.index(kind)]
    dtype = np.float32
    if x.dtype != np.float32:
        white = x.shape[0] * x.shape[1] * int(np.iinfo(x.dtype).max) ** (1 + (kind == "squares"))
        dtype = np.uint32 if white < 2**32 else np.uint64
    check_image("integral", x, device, "--sum", kind, expected=sums.astype(dtype), limits=limits)


def check_morphology(x, name, size, shape="rect", iterations=1, device="reference", limits=None):
    element = cv2.getStructuringElement(SHAPES[shape], size)
    expected = cv2.morphologyEx(x, MORPHOLOGY[name], element, iterations=iterations)
    options = ["--size", f"{size[0]}x{size[1]}", "--shape", shape, "--iterations", iterations]
    actual, _ = run_image(name, x, device, *options, limits=limits)
    np.testing.assert_array_equal(actual, expected, strict=True)


def check_blur(x, size, sigma=0, device="reference", limits=None):
    options = ["--sigma", sigma, *(["--size", f"{size[0]}x{size[1]}"] if size[0] else [])]
    expected = cv2.GaussianBlur(x, size, sigma)
    levels = int(x.dtype == np.uint16)
    check_image("blur", x, device, *options, expected=expected, levels=levels, limits=limits)


def check_clahe(x, clip=40, tiles=(8, 8), device="reference", limits=None):
    options = ["--clip", clip, "--tiles", f"{tiles[0]}x{tiles[1]}"]
    expected = cv2.createCLAHE(clip, tiles).apply(x)
    check_image("clahe", x, device, *options, expected=expected, levels=1, limits=limits)


def check_histogram(x, bins, low, high, device="reference", limits=None):
    channels = range(x.shape[2] if x.ndim == 3 else 1)
    counts = [cv2.calcHist([x], [channel], None, [bins], [low, high]) for channel in channels]
    expected = np.uint32(counts).reshape((-1, bins) if x.ndim == 3 else bins)
    options = ["--bins", bins, f"--range={low},{high}"]
    check_image("histogram", x, device, *options, expected=expected, limits=limits)


def check_method(x, method, kind="binary", device="reference", limits=None):
    top = int(np.iinfo(x.dtype).max)
    _, expected = cv2.threshold(x, 0, top, THRESHOLDS.index(kind) | METHODS[method])
    options = ["--method", method, "--type", kind]
    check_image("threshold", x, device, *options, expected=expected, limits=limits)


@each_depth
@pytest.mark.parametrize("kind", SUMS)
def test_integral(dtype, kind):
    check_integral(noise(1, 1, 1, dtype), kind)
    for _ in range(6):
        check_integral(odd_noise(dtype=dtype), kind)


@pytest.mark.parametrize("kind", SUMS)
@pytest.mark.parametrize("size", [(4111, 19), (3, 4400), (303, 257)])
def test_integral_in_more_steps(kind, size):
    check_integral(noise(*size, 1, np.uint16), kind)


@pytest.mark.parametrize(
    ("size", "kind", "total", "dtype"),
    [
        ((257, 257), "values", 16_842_495, np.uint32),
        ((257, 257), "squares", 4_294_836_225, np.uint32),
        ((258, 257), "squares", 4_311_547_650, np.uint64),
        ((512, 512), "squares", 17_045_913_600, np.uint64),
        pytest.param((4096, 2160), "values", 2_256_076_800, np.uint32, marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize("device", ["reference", "gles"])
def test_white_sums_never_wrap(size, kind, total, dtype, device):
    """https://github.com/opencv/opencv/issues/20162"""
    sums, _ = run_image("integral", np.full(size[::-1], 255, np.uint8), device, "--sum", kind)
    assert (sums[-1, -1], sums.dtype) == (total, dtype)


@each_depth
@pytest.mark.parametrize("shape", SHAPES)
def test_morphology(dtype, shape):
    for _ in ROUNDS:
        size = draw(1, pick([4, 11, 17]), 2)
        x = odd_noise(dtype=dtype)
        x = x - dtype(0.5) if dtype == np.float32 else x
        check_morphology(x, pick(MORPHOLOGY), size, shape, draw(1, 3))


def test_an_element_of_more_taps_than_one_step_takes():
    check_morphology(noise(90, 80, 1, np.uint16), "dilate", (81, 75), "ellipse")


@each_depth
def test_any_element(dtype, tmp_path):
    for _ in ROUNDS:
        element = random(*draw(1, pick([3, 14]), 2), dtype=np.uint8, low=0, high=1)
        element[-1, 0] = 200
        np.save(tmp_path / "element.npy", element)
        x, name = odd_noise(dtype=dtype), pick(MORPHOLOGY)
        expected = cv2.morphologyEx(x, MORPHOLOGY[name], element)
        actual, _ = run_image(name, x, "reference", "--element", tmp_path / "element.npy")
        np.testing.assert_array_equal(actual, expected, strict=True)


@each_depth
def test_gaussian(dtype):
    check_blur(odd_noise(dtype=dtype), (0, 0), 2.5)
    for _ in ROUNDS:
        size = [2 * half + 1 for half in draw(0, pick([5, 12]), 2)]
        check_blur(odd_noise(dtype=dtype), size, pick([0, 0, 0.5, 1.75, 6]))


@pytest.mark.parametrize(("name", "value"), [("erode", np.inf), ("dilate", -np.inf)])
@pytest.mark.parametrize(
    ("device", "size"), [("reference", "3x3"), ("cpu", "3x15"), ("gles", "3x3")]
)
def test_morphology_keeps_an_infinity(name, value, device, size):
    x = np.full((5, 7), value, np.float32)
    check_image(name, x, device, "--size", size, expected=x)


def test_the_element_is_not_overwritten(tmp_path):
    np.save(tmp_path / "in.npy", noise(5, 4))
    np.save(element := tmp_path / "element.npy", noise(3, 3))
    words = ["image", "erode", tmp_path / "in.npy", element, "--element", element]
    assert "would overwrite the input" in ocellus(*words, status=2).stderr


def test_an_infinity_spreads_no_further_than_the_window():
    x = noise(9, 9, 1, np.float32)
    x[4, 3] = np.inf
    blurred, _ = run_image("box", x, "reference", "--size", "2x3")
    assert np.argwhere(~np.isfinite(blurred)).tolist() == [
        [y, x] for y in (3, 4, 5) for x in (3, 4)
    ]


@each_depth
def test_box(dtype):
    for _ in ROUNDS:
        x, size = odd_noise(dtype=dtype), draw(1, pick([11, 30]), 2)
        option = f"--size={size[0]}x{size[1]}"
        check_image("box", x, "reference", option, expected=cv2.blur(x, size), levels=1)


@each_depth
@pytest.mark.parametrize(
    ("dx", "dy", "taps"),
    [(1, 0, 1), (0, 2, 1), (1, 0, 3), (1, 1, 3), (0, 2, 3), (3, 1, 5), (0, 1, 7), (0, 1, "scharr")],
)
def test_sobel(dtype, dx, dy, taps):
    x = noise(draw(2, 30), draw(2, 30), draw(1, 4), dtype)
    expected = cv2.Sobel(x, cv2.CV_32F, dx, dy, ksize=-1 if taps == "scharr" else taps)
    check_image("sobel", x, "reference", "--dx", dx, "--dy", dy, "--taps", taps, expected=expected)


@each_depth
@pytest.mark.parametrize("kind", THRESHOLDS)
def test_threshold(dtype, kind):
    x = odd_noise(dtype=dtype)
    for level in [float(x.flat[0]), float(x.flat[-1]) - 0.5, -3, 70000]:
        _, expected = cv2.threshold(x, level, 99.6, THRESHOLDS.index(kind))
        options = [f"--level={level}", "--value", 99.6, "--type", kind]
        check_image("threshold", x, "reference", *options, expected=expected)


@pytest.mark.parametrize("method", METHODS)
def test_chosen_thresholds(method):
    check_method(np.full((3, 5), 77, np.uint8), method)
    for _ in ROUNDS:
        x = cv2.blur(noise(draw(20, 70), draw(20, 70)), (2, 2)) // draw(1, 3)
        check_method(pick([x, 255 - x]), method, pick(THRESHOLDS))


def test_otsu_with_16_bits():
    check_method(cv2.blur(noise(150, 101, 1, np.uint16), (3, 3)), "otsu")


@each_depth
def test_histogram(dtype):
    top = 1 if dtype == np.float32 else int(np.iinfo(dtype).max) + 1
    x = odd_noise(1, dtype)
    expected = np.histogram(x, 256, (0, top))[0].astype(np.uint32)
    check_image("histogram", x, "reference", expected=expected)
    for _ in range(8):
        low, high = (top * draw(*eighths) / 8 for eighths in [(-2, 3), (4, 10)])
        check_histogram(odd_noise(dtype=dtype), draw(1, 300), low, high)


def test_a_histogram_leaves_out_what_is_no_number():
    x = np.float32([[np.nan, np.inf, -np.inf, -0.0, 0.5, 1]])
    check_image("histogram", x, "reference", "--bins", 2, expected=np.uint32([1, 1]))


def test_equalise():
    for x in [np.full((2, 3), 9, np.uint8), *(odd_noise(1) // draw(1, 9) for _ in ROUNDS)]:
        check_image("equalise", x, "reference", expected=cv2.equalizeHist(x), levels=1)


def test_clahe():
    check_clahe(noise(1, 1))
    check_clahe(noise(64, 48) // 4, 2)
    check_clahe(noise(700, 300) // 9, 3, (1, 2))
    for _ in ROUNDS:
        check_clahe(odd_noise(1, longest=200) // draw(1, 9), pick([0, 1, 2.5, 40]), draw(1, 9, 2))


@pytest.mark.slow
def test_clahe_with_16_bits():
    """The ramp is https://github.com/opencv/opencv/issues/5953."""
    check_clahe(np.linspace(0, 65535, 65 * 63).astype(np.uint16).reshape(63, 65))
    check_clahe(noise(600, 260, 1, np.uint16) // 40, 900, (2, 1))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["camera.png", "coins.png", "text.png", "rocket.jpg"])
def test_photos(name):
    grey, colour = photo(name), photo(name, cv2.IMREAD_COLOR)
    check_integral(grey, "tilted")
    check_morphology(colour, "close", (5, 5), "ellipse")
    check_blur(colour, (7, 7))
    check_histogram(colour, 256, 0, 256)
    check_clahe(grey, 2)
    for method in METHODS:
        check_method(grey, method)


@pytest.mark.parametrize("device", ["cpu"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_micro_kernels(device, channels):
    for _ in range(3):
        x = noise(draw(64, 200), draw(1, draw(1, 70)), channels)
        check_integral(x, pick(SUMS[:2]), device)
        check_morphology(x, pick(MORPHOLOGY), draw(1, 11, 2), pick(SHAPES), 1, device)
        check_blur(x, [2 * half + 1 for half in draw(0, 5, 2)], pick([0, 0.25, 3]), device)
        size = draw(1, 11, 2)
        check_image(
            "box", x, device, f"--size={size[0]}x{size[1]}", expected=cv2.blur(x, size), levels=1
        )
        check_histogram(x, 256, 0, 256, device)
        check_clahe(odd_noise(1, longest=300) // draw(1, 5), pick([0, 2]), draw(1, 5, 2), device)


@pytest.mark.slow
@on_each_target
def test_on_gpus(device, limits):
    """The operator cases take the other kernels to every device."""
    check_integral(noise(draw(520, 600), draw(33, 70)), "squares", device, limits)
    check_blur(noise(draw(30, 70), draw(9, 30), draw(3, 4)), (7, 7), 0, device, limits)
    check_clahe(noise(512, 96) // 3, 2, (2, 2), device, limits)


@pytest.mark.slow
@pytest.mark.parametrize("device", ["gles", "gles-fragment"])
def test_rarer_paths_on_gpus(device):
    check_integral(noise(21, 35, 3, np.float32), "tilted", device)
    check_blur(noise(21, 9, 2, np.uint16), (5, 3), 0, device)
    check_morphology(noise(21, 9, 4, np.float32), "dilate", (13, 5), "cross", 1, device)
    check_method(noise(33, 20), "otsu", "to-zero", device)
    check_clahe(noise(5, 3, 1, np.uint16), 40, (1, 1), device)


@pytest.mark.slow
@pytest.mark.parametrize("device", ["opencl"])
@pytest.mark.parametrize(
    ("limits", "width", "height", "channels", "side"),
    [
        ("mali-t628", 640, 480, 1, 5),
        ("mali-t628", 1280, 720, 4, 3),
        ("minimum", 1920, 1080, 1, 3),
        ("minimum", 640, 480, 4, 5),
        (None, 1920, 1080, 1, 5),
        (None, 1920, 1080, 4, 3),
    ],
)
def test_erode_with_small_work_groups(device, limits, width, height, channels, side, monkeypatch):
    """https://github.com/opencv/opencv/issues/13108"""
    if not limits:
        monkeypatch.setenv("POCL_MAX_WORK_GROUP_SIZE", "64")
    x = noise(width, height, channels, np.uint8 if channels == 1 else np.float32)
    check_morphology(x, "erode", (side, side), device=device, limits=limits)


@pytest.mark.slow
@pytest.mark.parametrize("device", ["opencl"])
def test_sums_with_work_groups_of_one_thread(device):
    check_integral(noise(70, 35), "values", device, "minimum")
    check_clahe(noise(70, 35), 2, (3, 2), device, "minimum")


@pytest.mark.parametrize(
    ("dtype", "words", "complaint"),
    [
        (np.uint8, "blur --size 4x3", "width is 4, and must be odd"),
        (np.uint8, "blur --sigma 0", "needs a size or a sigma"),
        (np.uint8, "blur --sigma 1e9", "sigma is 1e+09, and must be from 0 to 170"),
        (np.uint8, "erode --size 3x2000000000", "height is 2e+09, and must be from 1 to 1023"),
        (np.uint8, "open --iterations 257", "iterations is 257"),
        (np.uint8, "sobel", "total order is 0"),
        (np.uint8, "sobel --dx 3", "order in x is 3"),
        (np.uint8, "threshold", "either --level or --method"),
        (np.uint8, "histogram --range 5,5", "the lower first"),
        (np.uint8, "clahe --tiles 300x1", "tiles across is 300"),
        (np.uint16, "box --size 300x300", "area for a 16-bit image is 90000"),
        (np.uint16, "equalise", "takes 8-bit images, and this one is uint16"),
        (np.float32, "clahe", "takes 8-bit and 16-bit images"),
        (np.float32, "threshold --method otsu", "takes 8-bit and 16-bit images"),
    ],
)
def test_bad_parameters_are_named(dtype, words, complaint, tmp_path):
    np.save(tmp_path / "in.npy", noise(5, 4, 1, dtype))
    files = [tmp_path / "in.npy", tmp_path / "out.npy"]
    assert complaint in ocellus("image", *words.split(), *files, status=2).stderr
    assert not files[1].exists()

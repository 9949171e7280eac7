"""Each single call beside OpenCV's, from the caller's memory to a new result."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from struct import pack
from typing import Any

import cv2
import numpy as np
from PIL import Image

from library import FORMATS, Array, Device, describe

SIZES = {"VGA": (640, 480), "1080p": (1920, 1080), "4K": (3840, 2160)}
COLOURS = {"grey": 1, "rgb": 3, "rgba": 4}
FILTERS = {
    "linear": cv2.INTER_LINEAR,
    "nearest": cv2.INTER_NEAREST,
    "area": cv2.INTER_AREA,
    "cubic": cv2.INTER_CUBIC,
}
CASCADES = {
    "Haar faces": "/usr/share/opencv4/haarcascades/haarcascade_frontalface_alt.xml",
    "LBP faces": "/usr/share/opencv4/lbpcascades/lbpcascade_frontalface.xml",
}
TURN_SECONDS = 0.008
REST_SECONDS = 0.04  # until the other side's threads have stopped spinning


@dataclass
class Call:
    title: str
    name: str  # after oc_image_
    params: bytes | None
    peer: Callable[[Array], Any]
    levels: float = 0  # by which the results may differ
    formats: tuple[str, ...] = tuple(COLOURS)
    expected: Callable[[Array], Any] | None = None  # if that is not the peer's result


def picture(width: int, height: int, channels: int) -> Array:
    """Smooth shapes under noise, so that neither a blur nor a histogram of it is flat."""
    generator = np.random.default_rng(0)
    shapes = cv2.resize(generator.uniform(0, 224, (9, 16, channels)), (width, height))
    return np.asarray(shapes + generator.uniform(0, 32, shapes.shape), np.uint8)


def frame(name: str, width: int, height: int) -> Array:
    if name in COLOURS:
        return picture(width, height, COLOURS[name])
    return picture(width, height, 2) if name == "yuyv" else picture(width, height * 3 // 2, 1)


def resize(title: str, size: tuple[int, int], kind: str) -> Call:
    flag = FILTERS[kind]
    return Call(
        f"Resize {title}, {kind}",
        "resize",
        pack("3i", *size, [*FILTERS].index(kind)),
        lambda x: cv2.resize(x, size, interpolation=flag),
        kind != "nearest",
    )


def warp(name: str, size: tuple[int, int], kind: str) -> Call:
    turn = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), 17, 1.1)
    is_affine = name == "affine"
    matrix = np.vstack([turn, [0, 0, 1] if is_affine else [0.1 / size[0], 0.05 / size[1], 1]])
    peer: Any = cv2.warpAffine if is_affine else cv2.warpPerspective
    return Call(
        f"Warp {name}, {kind}",
        f"warp_{name}",
        pack("9d5i4fi", *matrix.flat, 0, *size, [*FILTERS].index(kind), *[0] * 6),
        lambda x: peer(x, turn if is_affine else matrix, size, flags=FILTERS[kind]),
        kind != "nearest",
    )


def letterbox(image: Array) -> Array:
    rows = round(image.shape[0] * 416 / image.shape[1])
    edge = (416 - rows) // 2
    small = cv2.resize(image, (416, rows))
    return cv2.copyMakeBorder(small, edge, 416 - rows - edge, 0, 0, cv2.BORDER_CONSTANT)


def geometry(width: int, height: int) -> Iterator[Call]:
    for kind in FILTERS:
        yield resize("to 224x224", (224, 224), kind)
        yield resize("by 1/2", (width // 2, height // 2), kind)
        yield resize("by 1.3", (width * 13 // 10, height * 13 // 10), kind)
    yield Call("Letterbox", "letterbox", pack("3i4f", 416, 416, *[0] * 5), letterbox, 1)
    part = pack("4i", 7, 9, width // 2, height // 2)
    yield Call("Crop", "crop", part, lambda x: x[9 : 9 + height // 2, 7 : 7 + width // 2].copy())
    yield Call("Flip", "turn", pack("2i", 1, 0), lambda x: cv2.flip(x, 1))
    yield Call("Turn", "turn", pack("2i", 0, 90), lambda x: cv2.rotate(x, cv2.ROTATE_90_CLOCKWISE))
    for kind in "nearest", "linear", "cubic":
        yield warp("affine", (width, height), kind)
    yield warp("perspective", (width, height), "linear")


def convert(source: str, target: str, code: int) -> Call:
    is_yuv = max(FORMATS.index(source), FORMATS.index(target)) >= FORMATS.index("nv12")
    params = pack("3i", FORMATS.index(target), 1, 1)
    title = f"Convert to {target}"
    return Call(title, "convert", params, lambda x: cv2.cvtColor(x, code), is_yuv, (source,))


def colour() -> Iterator[Call]:
    yield convert("rgb", "grey", cv2.COLOR_RGB2GRAY)
    yield convert("rgba", "grey", cv2.COLOR_RGBA2GRAY)
    yield convert("rgb", "bgr", cv2.COLOR_RGB2BGR)
    yield convert("rgb", "rgba", cv2.COLOR_RGB2RGBA)
    yield convert("rgba", "rgb", cv2.COLOR_RGBA2RGB)
    yield convert("grey", "rgb", cv2.COLOR_GRAY2RGB)
    yield convert("nv12", "rgb", cv2.COLOR_YUV2RGB_NV12)
    yield convert("i420", "rgb", cv2.COLOR_YUV2RGB_I420)
    yield convert("yuyv", "rgb", cv2.COLOR_YUV2RGB_YUYV)
    yield convert("rgb", "i420", cv2.COLOR_RGB2YUV_I420)
    yield Call(
        "Normalise",
        "normalise",
        pack("6f2i", *[128] * 3, *[64] * 3, 0, 0),
        lambda x: cv2.dnn.blobFromImage(x, 1 / 64, mean=(128, 128, 128)),
        formats=("grey", "rgb"),
    )
    # OpenCV's nearest to this antialiased filter is its area filter; Pillow's is the same.
    size = 224, 224
    yield Call(
        "Photo to tensor",
        "photo",
        pack("5i7f2i", *[0] * 5, 0, 0, 0, 1, 1, 1, 0, 0, 0),
        lambda x: cv2.dnn.blobFromImage(cv2.resize(x, size, interpolation=cv2.INTER_AREA)),
        1.1,
        ("rgb",),
        lambda x: np.moveaxis(
            np.array(Image.fromarray(x).resize(size, Image.Resampling.BILINEAR)), 2, 0
        ),
    )


def morphology(name: str, side: int, shape: int = cv2.MORPH_RECT) -> Call:
    element = cv2.getStructuringElement(shape, (side, side))
    kind = getattr(cv2, f"MORPH_{name.upper()}")
    title = f"{name.title()} {side}x{side}{', ellipse' if shape else ''}"
    params = pack("4iP", side, side, shape, 1, 0)
    return Call(title, name, params, lambda x: cv2.morphologyEx(x, kind, element))


def blurs(side: int) -> Iterator[Call]:
    size = side, side
    params = pack("2i2f", *size, 0, 0)
    title = f"{side}x{side}"
    yield Call(f"Gaussian {title}", "gaussian_blur", params, lambda x: cv2.GaussianBlur(x, size, 0))
    yield Call(f"Box {title}", "box_blur", params, lambda x: cv2.blur(x, size), 1)


def histograms(image: Array) -> list[Any]:
    channels = range(np.atleast_3d(image).shape[2])
    return [cv2.calcHist([image], [channel], None, [256], [0, 256]) for channel in channels]


def filters() -> Iterator[Call]:
    yield Call("Integral", "integral", pack("i", 0), cv2.integral)
    yield morphology("erode", 3)
    yield morphology("dilate", 5)
    yield morphology("open", 7, cv2.MORPH_ELLIPSE)
    yield morphology("erode", 21)
    for side in 3, 7, 21:
        yield from blurs(side)
    yield Call("Sobel", "sobel", pack("3i", 1, 0, 3), lambda x: cv2.Sobel(x, cv2.CV_32F, 1, 0))
    given, otsu = (pack("2f2i", 100, 255, 0, method) for method in (0, 1))
    yield Call("Threshold", "threshold", given, lambda x: cv2.threshold(x, 100, 255, 0)[1])
    yield Call("Histogram", "histogram", bytes(12), histograms)
    grey = ("grey",)
    flag = cv2.THRESH_OTSU
    yield Call("Otsu", "threshold", otsu, lambda x: cv2.threshold(x, 0, 255, flag)[1], 0, grey)
    yield Call("Equalise", "equalise", None, cv2.equalizeHist, 1, grey)
    yield Call("CLAHE", "clahe", bytes(12), cv2.createCLAHE().apply, 1, grey)


def cascade(device: Device, title: str) -> Call:
    peer = cv2.CascadeClassifier(CASCADES[title]).detectMultiScale
    return Call(
        title,
        "detect",
        pack("Pd6i", device.load_cascade(CASCADES[title]), *[0] * 7),
        peer,
        formats=("grey",),
        expected=lambda x: sorted(peer(x), key=lambda box: (box[1], box[0], box[2])),
    )


def least_time(function: Callable[[], object]) -> float:
    least = np.inf
    end = time.perf_counter() + TURN_SECONDS
    while (start := time.perf_counter()) < end:
        function()
        least = min(least, time.perf_counter() - start)
    return 1000 * least


def race(ours: Callable[[], object], theirs: Callable[[], object], rests: bool) -> list[float]:
    """The least milliseconds of each, over three turns."""
    times: list[list[float]] = [[], []]
    for _ in range(3):
        for side, function in zip(times, (ours, theirs), strict=True):
            time.sleep(REST_SECONDS if rests else 0)
            side.append(least_time(function))
    return [min(side) for side in times]


def measure(device: Device, call: Call, pixels: Array, *frame_of: Any) -> list[float] | None:
    """None if the result is wrong."""
    actual, again = device.call(call.name, describe(pixels, *frame_of), call.params)
    expected = np.asarray((call.expected or call.peer)(pixels)).astype(actual.dtype).ravel()
    if actual.size != expected.size:
        return None
    errors = np.maximum(actual.ravel(), expected) - np.minimum(actual.ravel(), expected)
    if errors.max(initial=0) > call.levels:
        return None
    return race(again, lambda: call.peer(pixels), cv2.getNumThreads() > 1)


def compare(folder: Path, name: str, threads: int, only: str, sizes: list[str], photo: Any) -> int:
    """Prints the table, and gives the number of wrong results. `photo` is grey, or None."""
    cv2.ocl.setUseOpenCL(False)
    cv2.setNumThreads(threads)
    device = Device(folder, name, threads)
    detectors = [] if photo is None else [cascade(device, title) for title in CASCADES]
    rows: dict[str, list[str]] = {}
    ratios: dict[str, list[float]] = {}
    wrong = 0
    for size in sizes:
        width, height = SIZES[size]
        frames = {each: frame(each, width, height) for each in (*COLOURS, "nv12", "i420", "yuyv")}
        for call in (*geometry(width, height), *colour(), *filters(), *detectors):
            for each in call.formats if only.lower() in call.title.lower() else ():
                pixels = frames[each]
                if call.name == "detect":
                    pixels = np.pad(photo, ((0, height), (0, width)), "wrap")
                    pixels = pixels[:height, :width].copy()
                times = measure(device, call, pixels, each, width, height)
                wrong += times is None
                cell = "WRONG"
                if times:
                    ratios.setdefault(call.name, []).append(times[1] / times[0])
                    cell = f"{times[0]:.3f} / {times[1]:.3f} = {times[1] / times[0]:.2f}"
                rows.setdefault(f"{call.title} | {each}", []).append(cell)
    device.close()
    print(f"\n`{name}` / OpenCV {cv2.__version__} in ms, and the speed-up; threads: {threads}\n")
    print("| Operator | From |", " | ".join(sizes), "|")
    print("|---" * (2 + len(sizes)) + "|")
    for title, cells in rows.items():
        print(f"| {title} |", " | ".join(cells), "|")
    ratios["all"] = [ratio for listed in ratios.values() for ratio in listed]
    print("\n| Call | Cases | Geometric mean | Least |\n|---|---|---|---|")
    for title, listed in ratios.items():
        if listed:
            print(f"| {title} | {len(listed)} | {geometric_mean(listed):.2f} | {min(listed):.2f} |")
    return wrong

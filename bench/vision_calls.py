"""Times each single call beside OpenCV's, both from Python, from an array to a new one.

PYTHONPATH=build/python .venv/bin/python bench/vision_calls.py [--photo faces.jpg]
"""

import argparse
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from statistics import geometric_mean
from typing import Any

import cv2
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from onnx import TensorProto, helper
from PIL import Image

import ocellus
from ocellus import vision
from pictures import CASCADES, Array, picture, tiled_photo

SIZES = {"VGA": (640, 480), "1080p": (1920, 1080), "4K": (3840, 2160)}
COLOURS = {"grey": 1, "rgb": 3, "rgba": 4}
FILTERS = {
    "linear": cv2.INTER_LINEAR,
    "nearest": cv2.INTER_NEAREST,
    "area": cv2.INTER_AREA,
    "cubic": cv2.INTER_CUBIC,
}
CAMERA: dict[str, Any] = {"matrix": "bt601", "range": "limited"}
TURN_SECONDS = 0.008
REST_SECONDS = 0.04  # until the other side's threads have stopped spinning


@dataclass
class Call:
    title: str
    function: Callable[..., Any]  # of the image, the device and the options
    options: dict[str, Any]
    peer: Callable[[Array], Any]
    levels: float = 0  # by which the results may differ
    formats: tuple[str, ...] = tuple(COLOURS)
    expected: Callable[[Array], Any] | None = None  # if that is not the peer's result


def frame(name: str, width: int, height: int) -> Array:
    if name in COLOURS:
        return picture(width, height, COLOURS[name])
    return picture(width, height, 2) if name == "yuyv" else picture(width, height * 3 // 2, 1)


def resize(title: str, size: tuple[int, int], kind: str) -> Call:
    flag = FILTERS[kind]
    return Call(
        f"Resize {title}, {kind}",
        vision.resize,
        {"width": size[0], "height": size[1], "filter": kind},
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
        vision.warp_affine if is_affine else vision.warp_perspective,
        {"matrix": matrix, "filter": kind},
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
    yield Call("Letterbox", vision.letterbox, {"width": 416, "height": 416}, letterbox, 1)
    part = {"x": 7, "y": 9, "width": width // 2, "height": height // 2}
    yield Call(
        "Crop", vision.crop, part, lambda x: x[9 : 9 + height // 2, 7 : 7 + width // 2].copy()
    )
    yield Call("Flip", vision.turn, {"flip": "left_right"}, lambda x: cv2.flip(x, 1))
    yield Call(
        "Turn", vision.turn, {"degrees": 90}, lambda x: cv2.rotate(x, cv2.ROTATE_90_CLOCKWISE)
    )
    for kind in "nearest", "linear", "cubic":
        yield warp("affine", (width, height), kind)
    yield warp("perspective", (width, height), "linear")


def convert(source: str, target: str, code: int) -> Call:
    options = {"format": target} | ({} if target in (*COLOURS, "bgr") else CAMERA)
    is_yuv = source not in COLOURS or len(options) > 1
    return Call(
        f"Convert to {target}",
        vision.convert,
        options,
        lambda x: cv2.cvtColor(x, code),
        is_yuv,
        (source,),
    )


def way_into_network(device: ocellus.Device) -> Callable[..., Array]:
    """A network of 224x224 that gives its input back."""
    x, y = ([helper.make_tensor_value_info(n, TensorProto.FLOAT, [1, 3, 224, 224])] for n in "xy")
    graph = helper.make_graph([helper.make_node("Identity", "x", "y")], "", x, y)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    preprocessing = ocellus.Preprocessing(std=1)
    network = ocellus.Network(model.SerializeToString(), device, preprocessing=preprocessing)

    def photo_to_tensor(image: Array, **_: object) -> Array:
        return network.run(ocellus.Image(image))[0]

    return photo_to_tensor


def colour(device: ocellus.Device) -> Iterator[Call]:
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
        vision.normalise,
        {"mean": 128, "std": 64},
        lambda x: cv2.dnn.blobFromImage(x, 1 / 64, mean=(128, 128, 128)),
        formats=("grey", "rgb"),
    )
    # OpenCV's nearest to this antialiased filter is its area filter; Pillow's is the same.
    size = 224, 224
    yield Call(
        "Photo to tensor",
        way_into_network(device),
        {},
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
    options = {"width": side, "height": side, "shape": "ellipse" if shape else "rectangle"}
    return Call(title, getattr(vision, name), options, lambda x: cv2.morphologyEx(x, kind, element))


def blurs(side: int) -> Iterator[Call]:
    size = side, side
    options = {"width": side, "height": side}
    title = f"{side}x{side}"
    yield Call(
        f"Gaussian {title}", vision.gaussian_blur, options, lambda x: cv2.GaussianBlur(x, size, 0)
    )
    yield Call(f"Box {title}", vision.box_blur, options, lambda x: cv2.blur(x, size), 1)


def histograms(image: Array) -> list[Any]:
    channels = range(np.atleast_3d(image).shape[2])
    return [cv2.calcHist([image], [channel], None, [256], [0, 256]) for channel in channels]


def filters() -> Iterator[Call]:
    yield Call("Integral", vision.integral, {}, cv2.integral)
    yield morphology("erode", 3)
    yield morphology("dilate", 5)
    yield morphology("open", 7, cv2.MORPH_ELLIPSE)
    yield morphology("erode", 21)
    for side in 3, 7, 21:
        yield from blurs(side)
    yield Call("Sobel", vision.sobel, {"dx": 1}, lambda x: cv2.Sobel(x, cv2.CV_32F, 1, 0))
    given, otsu = {"level": 100}, {"method": "otsu"}
    yield Call("Threshold", vision.threshold, given, lambda x: cv2.threshold(x, 100, 255, 0)[1])
    yield Call("Histogram", vision.histogram, {}, histograms)
    grey = ("grey",)
    flag = cv2.THRESH_OTSU
    yield Call("Otsu", vision.threshold, otsu, lambda x: cv2.threshold(x, 0, 255, flag)[1], 0, grey)
    yield Call("Equalise", vision.equalise, {}, cv2.equalizeHist, 1, grey)
    yield Call("CLAHE", vision.clahe, {}, cv2.createCLAHE().apply, 1, grey)


def cascade(title: str) -> Call:
    peer = cv2.CascadeClassifier(CASCADES[title]).detectMultiScale
    return Call(
        title,
        vision.detect,
        {"cascade": vision.Cascade(CASCADES[title])},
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


def measure(device: ocellus.Device, call: Call, pixels: Array, name: Any) -> list[float] | None:
    """None if the result is wrong."""
    image = pixels if name in COLOURS else ocellus.Image(pixels, name, **CAMERA)
    again = partial(call.function, image, device=device, **call.options)
    actual = again()
    if actual.dtype.names:
        actual = structured_to_unstructured(actual)[:, :4]
    expected = np.asarray((call.expected or call.peer)(pixels)).astype(actual.dtype).ravel()
    if actual.size != expected.size:
        return None
    errors = np.maximum(actual.ravel(), expected) - np.minimum(actual.ravel(), expected)
    if errors.max(initial=0) > call.levels:
        return None
    return race(again, lambda: call.peer(pixels), cv2.getNumThreads() > 1)


def compare(name: str, threads: int, only: str, sizes: list[str], photo: str | None) -> int:
    """Prints the table, and gives the number of wrong results."""
    cv2.ocl.setUseOpenCL(False)
    cv2.setNumThreads(threads)
    device = ocellus.Device(name, threads=threads)
    detectors = [] if photo is None else [cascade(title) for title in CASCADES]
    rows: dict[str, list[str]] = {}
    ratios: dict[str, list[float]] = {}
    wrong = 0
    for size in sizes:
        width, height = SIZES[size]
        frames = {each: frame(each, width, height) for each in (*COLOURS, "nv12", "i420", "yuyv")}
        for call in (*geometry(width, height), *colour(device), *filters(), *detectors):
            for each in call.formats if only.lower() in call.title.lower() else ():
                pixels = frames[each]
                if photo and call.function is vision.detect:
                    pixels = tiled_photo(photo, width, height)
                times = measure(device, call, pixels, each)
                wrong += times is None
                cell = "WRONG"
                if times:
                    ratios.setdefault(call.function.__name__, []).append(times[1] / times[0])
                    cell = f"{times[0]:.3f} / {times[1]:.3f} = {times[1] / times[0]:.2f}"
                rows.setdefault(f"{call.title} | {each}", []).append(cell)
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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--only", default="", help="the rows whose name has this text")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=[*SIZES])
    parser.add_argument("--photo", help="for the cascades, which are left out without one")
    given = parser.parse_args()
    wrong = [compare(given.device, n, given.only, given.sizes, given.photo) for n in given.threads]
    return int(any(wrong))


if __name__ == "__main__":
    raise SystemExit(main())

"""The models that the benchmarks time, and the folder in which each waits with its input."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import skimage.data
import skimage.transform

import peers

sys.path.append(str(Path(__file__).resolve().parents[1] / "scripts"))
import networks as networks  # engine.py builds with it too
import style_network
import trained_vit
import yolov8

Shape = tuple[int, ...]
UNIT, SIGNED, BYTES = (0, 1), (-1, 1), (0, 255)


class Model(NamedTuple):
    source: str | Callable[[Shape], onnx.ModelProto]  # a file of the test data, or a builder
    shapes: list[Shape]  # at batch 1: the usual input, then one of another size if it takes any
    levels: tuple[int, int] = SIGNED  # of black and white
    batches: bool = False
    element: str = "float32"
    quantised: bool = False


def squares(*sides: int) -> list[Shape]:
    return [(1, 3, side, side) for side in sides]


def interleaved(side: int) -> list[Shape]:
    return [(1, side, side, 3)]


MODELS = {
    **{
        name: Model(partial(networks.build, name), squares(224, 512), batches=True)
        for name in networks.ARCHITECTURES
    },
    "yolov8": Model(
        lambda shape: yolov8.build(shape[2], shape[3], batch=shape[0]),
        squares(640, 320),
        UNIT,
        batches=True,
    ),
    "style": Model(
        lambda shape: style_network.build(input_shape=shape), squares(224, 720), BYTES, batches=True
    ),
    "vit": Model(
        lambda shape: trained_vit.seeded(trained_vit.LAYERS, shape[0]), squares(224), batches=True
    ),
    "ultraface": Model("ultraface_rfb_320.onnx", [(1, 3, 240, 320)]),
    "yunet": Model("yunet_n_320.onnx", squares(320), BYTES),
    "ppocr": Model("ppocr_v3_text_det.onnx", squares(640, 1280), (-2, 2)),
    "super_resolution": Model("super_resolution_x3.onnx", [(1, 1, 224, 224)], UNIT, batches=True),
    "mnist": Model("mnist_8.onnx", [(1, 1, 28, 28)], UNIT),
    "retinaface": Model("retinaface_int8_qdq.onnx", squares(640), (-115, 140), quantised=True),
    "shufflenet": Model("shufflenet_v2_int8_qop.onnx", squares(224), (-2, 2), quantised=True),
    "deeplab": Model("deeplabv3_257.tflite", interleaved(257)),
    "selfie": Model("selfie_segmentation.tflite", interleaved(256), UNIT),
    "blazeface": Model("blazeface_short_range.tflite", interleaved(128)),
    "mobilenet_v1": Model("mobilenet_v1_0.25_224_float.tflite", interleaved(224)),
    **{
        name: Model(file, interleaved(side), levels, element=element, quantised=True)
        for name, file, side, levels, element in (
            ("mobilenet_v1_uint8", "mobilenet_v1_0.25_128_uint8.tflite", 128, BYTES, "uint8"),
            ("ssd", "ssd_mobilenet_v1_coco_uint8.tflite", 300, BYTES, "uint8"),
            ("resnet8", "mlperf_tiny_resnet8_cifar10_int8.tflite", 32, (-128, 127), "int8"),
        )
    },
}


class Case(NamedTuple):
    name: str
    shape: Shape

    @property
    def label(self) -> str:
        return f"{self.name}-{'x'.join(map(str, self.shape))}"


def cases(names: list[str], batches: list[int], every_size: bool) -> Iterator[Case]:
    for name in names:
        model = MODELS[name]
        for shape in model.shapes if every_size else model.shapes[:1]:
            yield from (Case(name, (n, *shape[1:])) for n in batches if n == 1 or model.batches)


def photos(case: Case) -> peers.Array:
    """A face over a page of text, so that detectors find something; shifted for each batch item."""
    model = MODELS[case.name]
    planar = not str(model.source).endswith(".tflite")
    batch, channels, height, width = case.shape if planar else np.take(case.shape, [0, 3, 1, 2])
    photo = skimage.data.astronaut()[..., :channels].copy()  # type: ignore[no-untyped-call]
    page = skimage.data.page()  # type: ignore[no-untyped-call]
    photo[-page.shape[0] :, : page.shape[1]] = page[..., None]
    photo = skimage.transform.resize(photo, (height, width))  # type: ignore[no-untyped-call]
    items = np.stack([np.roll(photo, 5 * index, axis=1) for index in range(batch)])
    values = np.interp(items, UNIT, model.levels)
    return np.ascontiguousarray(values.transpose(0, 3, 1, 2) if planar else values, model.element)


def prepare(case: Case, folder: Path) -> None:
    """Writes whichever of the model, its input and the expected outputs the folder lacks."""
    source = MODELS[case.name].source
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"model{Path(source).suffix if isinstance(source, str) else '.onnx'}"
    if not path.exists():
        if not isinstance(source, str):
            networks.save(source(case.shape), path)
        elif data := os.environ.get("OCELLUS_TEST_DATA"):
            shutil.copyfile(Path(data) / "models" / source, path)
        else:
            raise peers.Unavailable("OCELLUS_TEST_DATA is not set")
    np.save(folder / peers.INPUT, photos(case))
    if not (folder / peers.EXPECTED).exists():
        peers.save_expected(folder)

"""The single calls of libocellus, through ctypes."""

import ctypes
from collections.abc import Callable
from ctypes import POINTER, c_char, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

Array = NDArray[Any]
FORMATS = ["rgb", "bgr", "rgba", "bgra", "grey", "grey_alpha", "nv12", "nv21", "i420", "yuyv"]
CHANNELS = [3, 3, 4, 4, 1, 2]
DEPTHS = [np.dtype(name) for name in ("u1", "u2", "f4")]
TYPES = ["f4", "f2", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]


class Error(ctypes.Structure):
    _fields_ = (("status", c_int), ("message", c_char * 4096))


class Image(ctypes.Structure):
    _fields_ = (
        *((name, c_int) for name in ("format", "width", "height")),
        ("stride", c_size_t),
        ("data", c_void_p),
        ("bytes", c_size_t),
        *((name, c_int) for name in ("depth", "matrix", "range")),
        ("chroma", c_size_t * 4),
    )

    def value(self) -> Array:
        samples = np.frombuffer(ctypes.string_at(self.data, self.bytes), DEPTHS[self.depth])
        is_yuv = self.format >= len(CHANNELS)
        return samples if is_yuv else samples.reshape(self.height, self.width, -1)


class Tensor(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("type", c_int),
        ("rank", c_int),
        ("shape", c_int64 * 6),
        ("data", c_void_p),
        ("bytes", c_size_t),
    )

    def value(self) -> Array:
        values = np.frombuffer(ctypes.string_at(self.data, self.bytes), TYPES[self.type])
        return values.reshape(self.shape[: self.rank])


class Detections(ctypes.Structure):
    _fields_ = (("count", c_int), ("items", c_void_p))

    def value(self) -> Array:
        fields = np.frombuffer(ctypes.string_at(self.items, 20 * self.count), np.int32)
        return fields.reshape(-1, 5)[:, :4]


class Stage(ctypes.Structure):
    _fields_ = (("pipeline", c_void_p), ("value", c_void_p))


class DeviceParams(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("threads", c_int), ("rest", c_void_p * 16))


RESULTS: dict[str, Any] = dict.fromkeys(("normalise", "integral", "histogram"), Tensor) | {
    "detect": Detections
}


def describe(pixels: Array, name: str, width: int, height: int) -> Image:
    """YUV is BT.601 in the limited range."""
    code = FORMATS.index(name)
    stated = int(code >= len(CHANNELS))
    depth = DEPTHS.index(pixels.dtype)
    return Image(code, width, height, 0, pixels.ctypes.data, pixels.nbytes, depth, stated, stated)


class Device:
    def __init__(self, folder: Path, name: str, threads: int) -> None:
        self.library = ctypes.CDLL(str(folder / "libocellus.so"))
        self.files = ctypes.CDLL(str(folder / "libocellus-io.so"))
        self.error = Error()
        self.plans: list[c_void_p] = []
        self.library.oc_device_open.restype = self.files.oc_cascade_load.restype = c_void_p
        params = ctypes.byref(DeviceParams(name.encode(), threads))
        self.handle = c_void_p(self.checked(self.library.oc_device_open, params))

    def checked(self, function: Any, *arguments: Any) -> Any:
        result = function(*arguments, ctypes.byref(self.error))
        if not result:
            raise RuntimeError(self.error.message.decode())
        return result

    def load_cascade(self, path: str) -> int:
        return int(self.checked(self.files.oc_cascade_load, path.encode()))

    def call(
        self, name: str, image: Image, params: bytes | None
    ) -> tuple[Array, Callable[[], None]]:
        """The result of oc_image_NAME, and a function that makes and frees it again."""
        if name == "photo" and params:
            return self.photo_call(image, params)
        kind = RESULTS.get(name, Image)
        function = self.library[f"oc_image_{name}"]
        function.restype = POINTER(kind)
        destroy = self.library[f"oc_{kind.__name__.lower()}_destroy"]
        arguments = [self.handle, ctypes.byref(image), *([] if params is None else [params])]
        first = self.checked(function, *arguments)
        value = first.contents.value()
        destroy(first)
        return value, lambda: destroy(self.checked(function, *arguments))

    def photo_call(self, image: Image, params: bytes) -> tuple[Array, Callable[[], None]]:
        """The same for the way into a network of 224x224 that gives its input back."""
        ends = [
            [helper.make_tensor_value_info(x, TensorProto.FLOAT, [1, 3, 224, 224])] for x in "xy"
        ]
        graph = helper.make_graph([helper.make_node("Identity", "x", "y")], "", ends[0], ends[1])
        data = helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", 17)]
        ).SerializeToString()
        own = self.library
        own.oc_graph_load_memory.restype = own.oc_plan_create.restype = c_void_p
        own.oc_pipeline_finish_in_network.restype = c_void_p
        own.oc_pipeline_begin.restype = Stage
        own.oc_plan_output.restype = POINTER(Tensor)
        model = c_void_p(self.checked(own.oc_graph_load_memory, data, c_size_t(len(data))))
        stage = own.oc_pipeline_begin(ctypes.byref(image))
        whole = c_void_p(self.checked(own.oc_pipeline_finish_in_network, stage, model, params))
        plan = c_void_p(self.checked(own.oc_plan_create, self.handle, whole, None))
        self.plans.append(plan)
        own.oc_graph_destroy(whole)
        own.oc_graph_destroy(model)

        def run() -> None:
            error = ctypes.byref(self.error)
            if own.oc_plan_bind_image(plan, 0, ctypes.byref(image), error) or own.oc_plan_run(
                plan, error
            ):
                raise RuntimeError(self.error.message.decode())

        run()
        return own.oc_plan_output(plan, 0).contents.value(), run

    def close(self) -> None:
        for plan in self.plans:
            self.library.oc_plan_destroy(plan)
        self.library.oc_device_close(self.handle)

"""Loading, planning, running and verifying a model."""

import functools
import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import types
from ._arrays import (
    DTYPES,
    Array,
    Tensor,
    copy_rows,
    describe_tensor,
    packed,
    row_type,
    view_tensor,
)
from ._device import Device, check_process
from ._images import Image, describe_image
from ._library import FilePath, InvalidError, call, chars, ffi, lib, numbers, owned, text

KEPT_PLANS = 4
_OBJECT = row_type("oc_object")

Input = ArrayLike | Image
# An oc_image and what it borrows, or None and a packed array.
_Prepared = tuple[Any, Any]


@dataclass(frozen=True, kw_only=True)
class Preprocessing:
    """How an Image becomes a model's input, as in oc_photo_params. By default the model says."""

    fit: types.Fit = "default"
    model_order: types.ChannelOrder = "default"
    mean: ArrayLike | None = None
    std: ArrayLike | None = None
    pad: float = 0

    def _describe(self, image: Any) -> Any:
        of_image = ["format", "width", "height", "matrix", "range"]
        c = ffi.new("oc_photo_params *", {name: getattr(image, name) for name in of_image})
        c.fit = types._Fit(self.fit, "fit")
        c.model_order = types._ChannelOrder(self.model_order, "model_order")
        c.mean, c.std = numbers(self.mean, (3,), "mean"), numbers(self.std, (3,), "std")
        c.pad = self.pad
        return c


class _Plan:
    def __init__(self, handle: Any, output_count: int) -> None:
        self.handle = owned(handle, lib.oc_plan_destroy)
        self.outputs = [lib.oc_plan_output(handle, i) for i in range(output_count)]
        self.detector: tuple[object, Any] = None, None  # the latest, and its parameters

    def bind(self, inputs: list[_Prepared]) -> None:
        for i, (image, array) in enumerate(inputs):
            if image is None:
                call(lib.oc_plan_bind_input, self.handle, i, ffi.from_buffer(array), array.nbytes)
            else:
                call(lib.oc_plan_bind_image, self.handle, i, image)


class Network:
    """An ONNX or TFLite model on a device. Calls from several threads take turns.

    Inputs are given in the model's order, or as one mapping by name. Each is an array of the type
    that the model takes, or an Image, which is resized and normalised on the device. The first call
    with new shapes, or new values that decide shapes, makes a plan, and the latest KEPT_PLANS are
    kept. With no device, or "auto", each plan takes the one that runs it fastest; `plan()` says
    which.
    """

    def __init__(
        self,
        model: FilePath | bytes,
        device: Device | str | None = None,
        *,
        preprocessing: Preprocessing | None = None,
        precision: types.Precision = "fp32",
        strict: bool = False,
        tuning: str | None = None,
    ) -> None:
        named = None if device == "auto" else device
        self.device = Device(named) if isinstance(named, str) else named
        self._process = os.getpid()
        self._model = model  # the graph borrows it
        if isinstance(model, bytes):
            graph = call(lib.oc_graph_load_memory, ffi.from_buffer(model), len(model))
        else:
            graph = call(lib.oc_graph_load, chars(model))
        self._graph = ffi.gc(graph, lib.oc_graph_destroy)
        inputs, outputs = lib.oc_graph_input_count(graph), lib.oc_graph_output_count(graph)
        self.inputs = tuple(Tensor._read(lib.oc_graph_input(graph, i)) for i in range(inputs))
        self.outputs = tuple(Tensor._read(lib.oc_graph_output(graph, i)) for i in range(outputs))
        self._preprocessing = preprocessing or Preprocessing()
        self._options = {
            "precision": types._Precision(precision, "precision"),
            "strict": strict,
            "tuning": chars(tuning),
        }
        self._plans: dict[object, _Plan] = {}  # the latest last
        self._deciding: set[int] = set()  # the inputs whose values have decided shapes
        self._lock = threading.Lock()

    def metadata(self, key: str) -> str | None:
        """The text that the model stores under that key."""
        found = lib.oc_graph_metadata(self._graph, chars(key))
        return text(found) if found else None

    @functools.cached_property
    def labels(self) -> tuple[str, ...]:
        """The names of the classes; none unless the model holds them."""
        stored = chars(self.metadata("labels"))
        if not stored:
            return ()
        labels = ffi.gc(call(lib.oc_labels_parse, stored), lib.oc_labels_destroy)
        return tuple(text(labels.names[i]) for i in range(labels.count))

    def run(self, *inputs: Input | Mapping[str, Input], copy: bool = True) -> list[Array]:
        """The outputs, in the model's order.

        With `copy=False` they are read-only views, which this network's next call overwrites.
        """
        prepared = self._prepare(inputs)
        with self._lock:
            plan = self._run(prepared)
            if copy:
                return [_copy_output(output) for output in plan.outputs]
            views = [view_tensor(output, lambda: plan) for output in plan.outputs]
        for each in views:
            each.flags.writeable = False
        return views

    def detect(
        self,
        image: Array | Image,
        *,
        layout: types.BoxLayout = "unknown",
        threshold: float = 0,
        overlap: float = 0,
        most_objects: int = 0,
    ) -> Array:
        """A detector's finds, the best first, with the fields index, score and box of oc_object."""
        options = [types._BoxLayout(layout, "layout"), threshold, overlap, most_objects]
        prepared = self._prepare((image if isinstance(image, Image) else Image(image),))
        with self._lock:
            plan = self._run(prepared)
            if plan.detector[0] != options:
                params = ffi.new("oc_detector_params *", options)
                made = call(lib.oc_detector_create, plan.handle, params)
                plan.detector = options, ffi.gc(made, lib.oc_detector_destroy)
            return copy_rows(call(lib.oc_detector_read, plan.detector[1]), _OBJECT)

    def plan(self, *inputs: Input | Mapping[str, Input]) -> types.PlanInfo:
        """Makes the plan for such inputs ahead of the first run, and describes it."""
        prepared = self._prepare(inputs)
        with self._lock:
            return types.PlanInfo._read(lib.oc_plan_describe(self._kept_plan(prepared).handle))

    def verify(
        self, *inputs: Input | Mapping[str, Input], expected: Mapping[str, ArrayLike] | None = None
    ) -> types.Report:
        """Compares every step with the CPU, and named tensors with those of another engine."""
        prepared = self._prepare(inputs)
        kept = [(chars(name), packed(array)) for name, array in (expected or {}).items()]
        tensors = ffi.new("oc_tensor[]", len(kept))
        for tensor, (name, array) in zip(tensors, kept, strict=True):
            tensor.name = name
            describe_tensor(tensor, array)
        chosen = None if self.device else self.plan(*inputs).device
        device = Device(chosen.name) if chosen else self.device
        plan = self._make_plan(prepared, device, unchecked=True)
        plan.bind(prepared)
        report = call(lib.oc_verify, plan.handle, self._graph, tensors, len(kept))
        with ffi.gc(report, lib.oc_report_destroy):
            return types.Report._read(report)

    def _prepare(self, inputs: tuple[Any, ...]) -> list[_Prepared]:
        check_process(self._process)
        if len(inputs) == 1 and not isinstance(inputs[0], np.ndarray | Image):
            inputs = self._in_order(inputs[0]) if isinstance(inputs[0], Mapping) else inputs
        if len(inputs) != len(self.inputs):
            names = [each.name for each in self.inputs]
            raise InvalidError(f"{len(inputs)} inputs were given, and the model takes {names}")
        return [describe_image(x) if isinstance(x, Image) else (None, packed(x)) for x in inputs]

    def _in_order(self, named: Mapping[str, Input]) -> tuple[Input, ...]:
        names = [each.name for each in self.inputs]
        if set(named) != set(names):
            raise InvalidError(f"the inputs {list(named)} were given, and the model takes {names}")
        return tuple(named[name] for name in names)

    def _run(self, inputs: list[_Prepared]) -> _Plan:
        plan = self._kept_plan(inputs)
        plan.bind(inputs)
        call(lib.oc_plan_run, plan.handle)
        return plan

    def _key(self, inputs: list[_Prepared]) -> object:
        return tuple(
            [
                (x.shape, x.dtype, i in self._deciding and x.tobytes())
                if c is None
                else (c.format, c.width, c.height, c.matrix, c.range)
                for i, (c, x) in enumerate(inputs)
            ]
        )

    def _kept_plan(self, inputs: list[_Prepared]) -> _Plan:
        key = self._key(inputs)
        plan = self._plans.pop(key, None)
        if plan is None:
            plan = self._make_plan(inputs, self.device)
            decides = functools.partial(lib.oc_plan_input_decides_shapes, plan.handle)
            self._deciding.update(filter(decides, range(len(inputs))))
            key = self._key(inputs)
        self._plans[key] = plan
        if len(self._plans) > KEPT_PLANS:
            del self._plans[next(iter(self._plans))]
        return plan

    def _make_plan(
        self, inputs: list[_Prepared], device: Device | None, *, unchecked: bool = False
    ) -> _Plan:
        given = ffi.new("oc_input_params[]", len(inputs))
        photos = []
        for each, declared, (image, array) in zip(given, self.inputs, inputs, strict=True):
            if image is not None:
                photos.append(self._preprocessing._describe(image))
                each.photo = photos[-1]
            elif array.dtype == declared.dtype:
                describe_tensor(each.tensor, array)
            else:
                hint = "; wrap a photo in ocellus.Image" if array.dtype == np.uint8 else ""
                raise InvalidError(
                    f'input "{declared.name}" takes {declared.dtype}, not {array.dtype}{hint}'
                )
        params = ffi.new("oc_plan_params *", self._options)
        params.inputs, params.input_count, params.unchecked = given, len(inputs), unchecked
        handle = call(
            lib.oc_plan_create, device._usable() if device else ffi.NULL, self._graph, params
        )
        return _Plan(handle, len(self.outputs))


def _copy_output(c: Any) -> Array:
    array = np.empty(ffi.unpack(c.shape, c.rank), DTYPES[c.type])
    ffi.memmove(array, c.data, c.bytes)
    return array

"""What a call through Python costs more than the same call from C.

    PYTHONPATH=build/python .venv/bin/python bench/python_calls.py [DEVICE]

Both sides use the same plan and the same memory, and take turns. The figure is the median of the
differences between neighbouring turns.
"""

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cffi
import numpy as np
from onnx import TensorProto, helper

import ocellus
from ocellus import _arrays, _images, _library

SECONDS = 2  # for each case
TURN_SECONDS = 0.001
MOST_MICROSECONDS = 20

ffi = cffi.FFI()
ffi.cdef("int run_plan(void *, void *, void *, bool, int);")
ffi.cdef("int resize(void *, void *, int, int, int);")
native: Any = ffi.dlopen(str(Path(_library.FOLDER, "libbench_calls.so")))


def seconds_each(work: Callable[[int], object], calls: int) -> float:
    start = time.perf_counter()
    status = work(calls)
    elapsed = time.perf_counter() - start
    if status:
        raise RuntimeError(f"status {status}")
    return elapsed / calls


def compare(name: str, in_python: Callable[[], object], in_c: Callable[[int], object]) -> bool:
    def repeat(calls: int) -> None:
        for _ in range(calls):
            in_python()

    calls = max(2, int(TURN_SECONDS / seconds_each(repeat, 3)))
    turns = []
    end = time.perf_counter() + SECONDS
    while time.perf_counter() < end:
        turns.append((seconds_each(in_c, calls), seconds_each(repeat, calls)))
    alone = statistics.median(c for c, _ in turns) * 1e6
    more = statistics.median(python - c for c, python in turns) * 1e6
    print(f"| {name} | {alone:.1f} | {more:.1f} |", flush=True)
    return more <= MOST_MICROSECONDS


def relu(shape: tuple[int, ...], device: ocellus.Device) -> ocellus.Network:
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "relu", [x], [y])
    as_is = ocellus.Preprocessing(std=1)
    return ocellus.Network(
        helper.make_model(graph).SerializeToString(), device, preprocessing=as_is
    )


def time_network(device: ocellus.Device, side: int, is_photo: bool, copy: bool) -> bool:
    network = relu((1, 3, side, side), device)
    photo = np.random.default_rng(0).integers(0, 256, (side, side, 3), np.uint8)
    values = np.ascontiguousarray(photo.transpose(2, 0, 1)[None], np.float32)
    given = ocellus.Image(photo) if is_photo else values
    np.testing.assert_allclose(network.run(given, copy=copy)[0], values, atol=1e-3)

    (plan,) = network._plans.values()
    image = _images.describe_image(photo)[0] if is_photo else ffi.NULL
    tensor = _library.ffi.new("oc_tensor *")
    _arrays.describe_tensor(tensor, values)
    return compare(
        f"`run`, {side}x{side} {'photo' if is_photo else 'tensor'}, `copy={copy}`",
        lambda: network.run(given, copy=copy),
        lambda calls: native.run_plan(plan.handle, image, tensor, copy, calls),
    )


def time_resize(device: ocellus.Device, width: int, height: int) -> bool:
    half = np.random.default_rng(0).integers(0, 256, (height // 2, width // 2, 3), np.uint8)
    photo = half.repeat(2, 0).repeat(2, 1)

    def resize() -> ocellus.Array:
        return ocellus.vision.resize(photo, width=width // 2, height=height // 2, device=device)

    np.testing.assert_array_equal(resize(), half)
    image = _images.describe_image(photo)[0]
    return compare(
        f"`vision.resize`, {width}x{height} to half",
        resize,
        lambda calls: native.resize(device._handle, image, width // 2, height // 2, calls),
    )


def main() -> None:
    device = ocellus.Device(sys.argv[1] if len(sys.argv) > 1 else "cpu", threads=1)
    print(f"{device}\n\n| Call | From C, µs | More from Python, µs |\n|---|---|---|")
    met = [time_network(device, side, False, copy) for side in (4, 640) for copy in (True, False)]
    met += [time_network(device, side, True, True) for side in (4, 640)]
    met += [time_resize(device, *size) for size in ((8, 8), (1920, 1080))]
    sys.exit(None if all(met) else f"A call costs over {MOST_MICROSECONDS} µs more")


if __name__ == "__main__":
    main()

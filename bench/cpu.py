"""Times the cpu device side by side with ONNX Runtime, or with LiteRT for a TFLite file.

Each measurement is a process of its own, since idle threads of one runtime spin and would slow the
other. The two take turns, and the least of each figure is kept. The time to the first result and
the peak memory count from when the runtime's library has been loaded.
"""

import argparse
import ctypes
import importlib
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import peers
from peers import Array, Session

ROOT = Path(__file__).resolve().parents[1]
OPEN_SIZE = 640  # of a picture whose model leaves it open
TOLERANCE = 1e-3  # of an output's largest value
TYPES = [
    "float32",
    "float16",
    "float64",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "bool",
]


class Tensor(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("type", ctypes.c_int),
        ("rank", ctypes.c_int),
        ("shape", ctypes.c_int64 * 6),
        ("data", ctypes.c_void_p),
        ("bytes", ctypes.c_size_t),
        ("scale", ctypes.c_float),
        ("zero_point", ctypes.c_int),
    )


def parameters(pointer: Any, count: int) -> Any:
    """A struct that begins with a pointer and an int, and leaves the rest at their defaults."""

    class Parameters(ctypes.Structure):
        _fields_ = (
            ("pointer", type(pointer)),
            ("count", ctypes.c_int),
            ("rest", ctypes.c_char * 256),
        )

    return ctypes.byref(Parameters(pointer, count))


class Ocellus:
    def __init__(self, path: Path) -> None:
        self.library = ctypes.CDLL(str(path))
        self.error = ctypes.create_string_buffer(8192)
        self.library.oc_graph_input.restype = ctypes.POINTER(Tensor)
        self.library.oc_plan_output.restype = ctypes.POINTER(Tensor)

    def check(self, succeeded: object) -> None:
        if not succeeded:
            raise RuntimeError(self.error.raw[4:].split(b"\0")[0].decode())

    def create(self, name: str, *arguments: object) -> ctypes.c_void_p:
        function = self.library[name]
        function.restype = ctypes.c_void_p
        made = function(*arguments, self.error)
        self.check(made)
        return ctypes.c_void_p(made)

    def input_for(self, model: Path) -> Array:
        """Smooth, as a photo is, with some noise."""
        graph = self.create("oc_graph_load", bytes(model))
        stated = self.library.oc_graph_input(graph, 0).contents
        sizes = enumerate(stated.shape[: stated.rank])
        shape = [size if size > 0 else OPEN_SIZE if axis else 1 for axis, size in sizes]
        dtype = np.dtype(TYPES[stated.type])
        self.library.oc_graph_destroy(graph)
        waves = np.sin(np.indices(shape).sum(axis=0) / 9)
        values = 0.8 * waves + np.random.default_rng(0).uniform(-0.2, 0.2, shape)
        if dtype.kind != "f":
            values = values * 127 + (128 if dtype.kind == "u" else 0)
        return np.asarray(values, dtype)

    def load(self, model: Path, x: Array, threads: int, name: bytes = b"cpu") -> Session:
        library = self.library
        device = self.create("oc_device_open", parameters(ctypes.c_char_p(name), threads))
        graph = self.create("oc_graph_load", bytes(model))
        described = (Tensor * 2)(Tensor(rank=x.ndim, shape=x.shape))  # zeros follow the tensor
        plan = self.create(
            "oc_plan_create", device, graph, parameters(ctypes.pointer(described), 1)
        )
        count = library.oc_graph_output_count(graph)
        library.oc_graph_destroy(graph)
        data = ctypes.c_void_p(x.ctypes.data), ctypes.c_size_t(x.nbytes)
        self.check(library.oc_plan_bind_input(plan, 0, *data, self.error) == 0)

        def output(index: int) -> Array:
            tensor = library.oc_plan_output(plan, index).contents
            return np.frombuffer(ctypes.string_at(tensor.data, tensor.bytes), TYPES[tensor.type])

        return Session(
            lambda: self.check(library.oc_plan_run(plan, self.error) == 0),
            lambda _: [output(index) for index in range(count)],
        )


def resident_megabytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def measure(job: dict[str, Any]) -> None:
    """The body of a measuring process."""
    model, folder = Path(job["model"]), Path(job["folder"])
    x = np.load(folder / "input.npy")
    peers.THREADS = job["threads"]
    if job["runtime"] == "ocellus":
        load = partial(Ocellus(Path(job["library"])).load, model, x, job["threads"])
    elif peers.is_tflite(folder):
        importlib.import_module("ai_edge_litert.interpreter")
        load = partial(peers.load_litert, folder, x, "fp32")
    else:
        importlib.import_module("onnxruntime")
        load = partial(peers.load_onnxruntime, folder, x, "fp32")
    before = resident_megabytes("VmRSS")
    start = time.perf_counter()
    runner = load()
    runner.run()
    first = time.perf_counter() - start
    times: list[float] = []
    end = time.perf_counter() + job["seconds"]
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        runner.run()
        times.append(time.perf_counter() - start)
    peak = resident_megabytes("VmHWM") - before
    np.savez(folder / job["runtime"], *runner.arrays(runner.run()))
    print(json.dumps({"run": 1e3 * min(times), "first": 1e3 * first, "peak": peak}))


def agree(model: Path, folder: Path, library: Path) -> bool:
    """Runtimes round a quantised network differently, so the reference device judges those."""
    ours, theirs = (np.load(folder / f"{name}.npz").values() for name in ("ocellus", "peer"))
    if "int8" in model.stem:
        x = np.load(folder / "input.npy")
        reference = Ocellus(library).load(model, x, 1, b"reference")
        theirs = reference.arrays(reference.run())
    return all(
        np.abs(actual - expected.ravel().astype(float)).max()
        <= TOLERANCE * max(np.abs(expected).max(), 1e-2)
        for actual, expected in zip(ours, theirs, strict=True)
    )


def compare(model: Path, threads: int, options: argparse.Namespace) -> tuple[float, bool]:
    """Prints a row, and returns how many times faster Ocellus is and whether the outputs agree."""
    best: dict[str, dict[str, float]] = {"ocellus": {}, "peer": {}}
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder) / "input.npy", Ocellus(options.library).input_for(model))
        (Path(folder) / f"model{model.suffix}").symlink_to(model.resolve())
        job = {"model": str(model), "folder": folder, "threads": threads}
        job |= {"library": str(options.library), "seconds": options.seconds}
        for runtime in [*best] * options.rounds:
            command = [
                sys.executable,
                __file__,
                "--measure",
                json.dumps(job | {"runtime": runtime}),
            ]
            environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
            finished = subprocess.run(command, capture_output=True, text=True, env=environment)
            if finished.returncode:
                sys.exit(f"{model.name} failed in {runtime}:\n{finished.stderr}")
            for name, value in json.loads(finished.stdout).items():
                best[runtime][name] = min(value, best[runtime].get(name, math.inf))
        is_right = agree(model, Path(folder), options.library)
    ours, theirs = best.values()
    ratio = theirs["run"] / ours["run"]
    print(
        f"| {model.name} | {ours['run']:.3f} / {theirs['run']:.3f} | {ratio:.2f} "
        f"| {ours['first']:.1f} / {theirs['first']:.1f} "
        f"| {ours['peak']:.1f} / {theirs['peak']:.1f} "
        f"| {'yes' if is_right else 'NO'} |",
        flush=True,
    )
    return ratio, is_right


def main() -> None:
    if sys.argv[1:2] == ["--measure"]:
        measure(json.loads(sys.argv[2]))
        return
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "models", nargs="+", type=Path, help="with one input; int8 in the name if quantised"
    )
    parser.add_argument("--threads", type=int, action="append", help="default: 1, then 2")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.3, help="of runs in each round")
    parser.add_argument("--library", type=Path, default=ROOT / "build" / "libocellus.so")
    options = parser.parse_args()
    all_agree = True
    for threads in options.threads or [1, 2]:
        print(f"\nThreads: {threads}. Load: {os.getloadavg()[0]:.1f}. Ocellus / its peer:\n")
        print("| Model | Fastest run, ms | Speed-up | First result, ms | Peak, MB | Agree |")
        print("|---|---|---|---|---|---|")
        ratios, verdicts = zip(
            *(compare(model, threads, options) for model in options.models), strict=True
        )
        print(f"\nGeometric mean {np.exp(np.log(ratios).mean()):.2f}, least {min(ratios):.2f}")
        all_agree &= all(verdicts)
    sys.exit(0 if all_agree else "some outputs differ from the peer's")


if __name__ == "__main__":
    main()

"""Times the cpu device side by side with ONNX Runtime, or with LiteRT for a TFLite file.

    PYTHONPATH=build/python .venv/bin/python bench/cpu.py MODEL...

Each measurement is a process of its own, since idle threads of one runtime spin and would slow the
other. The two take turns, and the least of each figure is kept. The time to the first result and
the peak memory count from when the runtime's library has been loaded.
"""

import argparse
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

import ocellus
import peers
from ocellus._library import call, lib
from peers import Array, Session

OPEN_SIZE = 640  # of a picture whose model leaves it open
TOLERANCE = 1e-3  # of an output's largest value


def input_for(model: Path) -> Array:
    """Smooth, as a photo is, with some noise."""
    stated = ocellus.Network(model).inputs[0]
    shape = [size or (OPEN_SIZE if axis else 1) for axis, size in enumerate(stated.shape or ())]
    waves = np.sin(np.indices(shape).sum(axis=0) / 9)
    values = 0.8 * waves + np.random.default_rng(0).uniform(-0.2, 0.2, shape)
    if stated.dtype.kind != "f":
        values = values * 127 + (128 if stated.dtype.kind == "u" else 0)
    return np.asarray(values, stated.dtype)


def load_ocellus(model: Path, x: Array, threads: int) -> Session:
    """A run is the C call on what is bound; python_calls.py times what Python adds."""
    network = ocellus.Network(model, ocellus.Device("cpu", threads=threads))
    inputs = network._prepare((x,))
    plan = network._kept_plan(inputs)
    plan.bind(inputs)
    return Session(partial(call, lib.oc_plan_run, plan.handle), lambda _: network.run(x))


def resident_megabytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def measure(job: dict[str, Any]) -> None:
    """The body of a measuring process."""
    model, folder = Path(job["model"]), Path(job["folder"])
    x = np.load(folder / "input.npy")
    peers.THREADS = job["threads"]
    if job["runtime"] == "ocellus":
        load = partial(load_ocellus, model, x, job["threads"])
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


def agree(model: Path, folder: Path) -> bool:
    """Runtimes round a quantised network differently, so the reference device judges those."""
    ours, theirs = (np.load(folder / f"{name}.npz").values() for name in ("ocellus", "peer"))
    if "int8" in model.stem:
        theirs = ocellus.Network(model, "reference").run(np.load(folder / "input.npy"))
    return all(
        np.abs(actual.ravel() - expected.ravel().astype(float)).max()
        <= TOLERANCE * max(np.abs(expected).max(), 1e-2)
        for actual, expected in zip(ours, theirs, strict=True)
    )


def compare(model: Path, threads: int, options: argparse.Namespace) -> tuple[float, bool]:
    """Prints a row, and returns how many times faster Ocellus is and whether the outputs agree."""
    best: dict[str, dict[str, float]] = {"ocellus": {}, "peer": {}}
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder) / "input.npy", input_for(model))
        (Path(folder) / f"model{model.suffix}").symlink_to(model.resolve())
        job = {"model": str(model), "folder": folder, "threads": threads}
        job |= {"seconds": options.seconds}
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
        is_right = agree(model, Path(folder))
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

"""Runs jobs at a usual size and at ten times that, and prints their CPU time and peak memory.

Each figure is of a whole `ocellus` process with no cache, whose output is checked.
"""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

from peers import Array

ROOT = Path(__file__).resolve().parents[1]
TOLERANCE = 1e-3  # of the largest value
Job = tuple[list[object], Array]  # the command's arguments, and what it must write


def model_job(
    folder: Path, nodes: list[onnx.NodeProto], constants: dict[str, Array], x: Array, y: Array
) -> Job:
    """The nodes read x, and the last one's output is the model's."""
    nodes.append(helper.make_node("Identity", nodes[-1].output, ["y"]))
    inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, x.shape)]
    graph = helper.make_graph(nodes, "scale", inputs, [onnx.ValueInfoProto(name="y")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    model.graph.initializer.extend(numpy_helper.from_array(a, n) for n, a in constants.items())
    onnx.save(model, folder / "model.onnx")
    np.save(folder / "x.npy", x)
    return ["run", folder / "model.onnx", folder / "x.npy", "--out", folder], y


def layers(folder: Path, count: int, width: int) -> Job:
    """Each multiplies by a matrix of its own, which rotates the vector, and applies Relu."""
    x = np.arange(width, dtype=np.float32)[None]
    turn = np.roll(np.eye(width, dtype=np.float32), 1, 1)
    nodes = []
    for i in range(count):
        nodes.append(helper.make_node("MatMul", [f"r{i - 1}" if i else "x", f"w{i}"], [f"m{i}"]))
        nodes.append(helper.make_node("Relu", [f"m{i}"], [f"r{i}"]))
    weights: dict[str, Array] = {f"w{i}": turn for i in range(count)}
    return model_job(folder, nodes, weights, x, np.roll(x, count))


def deep_graph(folder: Path, nodes: int) -> Job:
    return layers(folder, nodes // 2, 8)


def wide_graph(folder: Path, count: int) -> Job:
    """Every branch is alive until they are joined."""
    x = np.arange(8, dtype=np.float32)[None]
    nodes = [helper.make_node("Add", ["x", f"c{i}"], [f"a{i}"]) for i in range(count)]
    nodes.append(helper.make_node("Concat", [f"a{i}" for i in range(count)], ["joined"], axis=0))
    terms: dict[str, Array] = {f"c{i}": np.full(1, i, np.float32) for i in range(count)}
    return model_job(folder, nodes, terms, x, x + np.arange(count, dtype=np.float32)[:, None])


def weights(folder: Path, megabytes: int) -> Job:
    return layers(folder, megabytes // 4, 1000)


def photo(folder: Path, height: int) -> Job:
    """From a PNG of 16:9 to one of half the width and height."""
    half = (np.indices((height // 2, height * 8 // 9, 3), np.uint16).sum(0) % 256).astype(np.uint8)
    Image.fromarray(half.repeat(2, 0).repeat(2, 1)).save(folder / "x.png", compress_level=1)
    options = ["--size", f"{half.shape[1]}x{half.shape[0]}", "--filter", "area"]
    return ["image", "resize", folder / "x.png", folder / "y.ppm", *options], half


JOBS: dict[str, tuple[Callable[[Path, int], Job], str, int, int]] = {
    "deep": (deep_graph, "nodes in a chain", 1000, 10000),
    "wide": (wide_graph, "nodes side by side", 1000, 10000),
    "weights": (weights, "MB of weights", 100, 1000),
    "photo": (photo, "rows of a photo", 1368, 4320),
}


def measure(binary: Path, device: str, make: Callable[[Path, int], Job], size: int) -> str:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        arguments, expected = make(folder, size)
        # Through GNU time, since a child of this process would inherit its peak memory.
        timer: list[object] = ["time", "--format", "%U %S %M", "--output", folder / "usage"]
        command = map(str, [*timer, binary, *arguments, "--device", device])
        environment = os.environ | {"OCELLUS_CACHE_DIR": ""}
        subprocess.run(list(command), env=environment, stdout=subprocess.DEVNULL, check=True)
        result = next(folder.glob("y.*"))
        actual = np.load(result) if result.suffix == ".npy" else np.asarray(Image.open(result))
        np.testing.assert_allclose(actual, expected, rtol=0, atol=TOLERANCE * expected.max())
        user, system, kibibytes = map(float, (folder / "usage").read_text().split())
    return f"{user + system:.2f} s, {kibibytes * 1024 / 1e6:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help=", ".join(JOBS))
    parser.add_argument("--binary", type=Path, default=ROOT / "build" / "ocellus")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--times", type=int, default=1, help="multiplies both sizes")
    options = parser.parse_args()
    for name in options.jobs:
        make, unit, *sizes = JOBS[name]
        for size in (size * options.times for size in sizes):
            print(f"{size} {unit}: {measure(options.binary, options.device, make, size)}")


if __name__ == "__main__":
    main()

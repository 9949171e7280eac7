"""Times the vision operators through the command line, and checks each result against OpenCV.

    .venv/bin/python bench/vision.py --device opencl vulkan gles [--only resize]

A row is the mean of 20 queued calls with the data on the device, in milliseconds.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from pictures import Array, picture

SIZES = {"1080p": (1920, 1080), "4K": (3840, 2160)}


@dataclass
class Row:
    name: str
    command: str  # after `ocellus image`, without IN and OUT
    channels: int
    expected: Callable[[Array], Array]
    levels: int  # by which the result may differ
    targets: tuple[float, float]  # on an NVIDIA H100, for each of SIZES


ROWS = [
    Row(
        "Linear resize, RGBA to 256x128",
        "resize --size 256x128",
        4,
        lambda x: cv2.resize(x, (256, 128)),
        1,
        (0.010, 0.010),
    ),
    Row(
        "Area resize, RGBA to 224x224",
        "resize --size 224x224 --filter area",
        4,
        lambda x: cv2.resize(x, (224, 224), interpolation=cv2.INTER_AREA),
        1,
        (0.020, 0.040),
    ),
    Row("Integral, grey", "integral", 1, cv2.integral, 0, (0.040, 0.100)),
    Row(
        "Erode 5x5, grey",
        "erode --size 5x5",
        1,
        lambda x: cv2.erode(x, np.ones((5, 5), np.uint8)),
        0,
        (0.015, 0.035),
    ),
    Row("CLAHE, 8x8 tiles", "clahe", 1, lambda x: cv2.createCLAHE().apply(x), 1, (0.023, 0.060)),
    Row(
        "Gaussian 7x7, RGBA",
        "blur --size 7x7",
        4,
        lambda x: cv2.GaussianBlur(x, (7, 7), 0),
        0,
        (0.040, 0.120),
    ),
]


def measure(binary: Path, row: Row, device: str, folder: Path, expected: Array) -> float | None:
    """None if the result is wrong."""
    files = [str(folder / "in.npy"), str(folder / "out.npy")]
    options = ["--device", device, "--strict", "--bench", "--json"]
    command = [str(binary), "image", *row.command.split(), *files, *options]
    report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    actual = np.load(files[1]).astype(np.float64)
    is_right = actual.shape == expected.shape and np.abs(actual - expected).max() <= row.levels
    return float(report["queued_ms"]) if is_right else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", nargs="+", default=["gpu"])
    parser.add_argument("--only", default="", help="the rows whose name has this text")
    parser.add_argument("--binary", type=Path, default=Path(__file__).parents[1] / "build/ocellus")
    given = parser.parse_args()
    print("| Operator | Size | Target |", " | ".join(given.device), "|")
    print("|---" * (3 + len(given.device)) + "|")
    wrong = 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for row in (row for row in ROWS if given.only.lower() in row.name.lower()):
            for (size, sides), target in zip(SIZES.items(), row.targets, strict=True):
                image = picture(*sides, row.channels)
                np.save(folder / "in.npy", image)
                expected = row.expected(image)
                times = [measure(given.binary, row, d, folder, expected) for d in given.device]
                wrong += times.count(None)
                cells = " | ".join("WRONG" if time is None else f"{time:.4f}" for time in times)
                print(f"| {row.name} | {size} | {target:.3f} | {cells} |", flush=True)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())

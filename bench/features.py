"""Times cascades and SURF on a photo, tiled to 1080p, beside OpenCV and dlib on one core.

    PYTHONPATH=scripts .venv/bin/python bench/features.py PHOTO --device opencl vulkan gles

Ours is the mean of 20 queued calls with the data on the device; a peer's is its least CPU time of
three. Boxes are checked against OpenCV's, and keypoints against the reference device's.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from dlib_surf import dlib_surf
from pictures import CASCADES, tiled_photo

SURF = ["surf", "--threshold", "1000"]  # about as many points as dlib's default gives


def run(binary: Path, words: list[str], image: Any, *options: str) -> tuple[list[Any], float]:
    """Where the findings are, and the milliseconds if --bench is among the options."""
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, image)
        command = [str(binary), "image", *words, file.name, "--strict", "--json", *options]
        report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    boxes = [(box["y"], box["x"], box["width"], box["height"]) for box in report.get("objects", [])]
    points = [(point["y"], point["x"], point["size"]) for point in report.get("keypoints", [])]
    return [*boxes, *points], report.get("queued_ms", 0)


def opencv_detect(path: str, image: Any) -> tuple[list[Any], float]:
    cascade = cv2.CascadeClassifier(path)
    boxes = sorted((y, x, width, height) for x, y, width, height in cascade.detectMultiScale(image))
    timer = timeit.Timer(lambda: cascade.detectMultiScale(image), timer=time.process_time)
    return boxes, 1000 * min(timer.repeat(3, 1))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo")
    parser.add_argument("--device", nargs="+", default=["gpu"])
    parser.add_argument("--binary", type=Path, default=Path(__file__).parents[1] / "build/ocellus")
    given = parser.parse_args()
    cv2.setNumThreads(1)
    image = tiled_photo(given.photo, 1920, 1080)
    rows = [
        (name, ["detect", "--cascade", path], *opencv_detect(path, image))
        for name, path in CASCADES.items()
    ]
    points, _ = run(given.binary, SURF, image, "--device", "reference")
    rows.append(("SURF", SURF, points, min(dlib_surf(image)[2] for _ in range(3))))

    print("| Operator | Peer |", " | ".join(given.device), "|")
    print("|---" * (2 + len(given.device)) + "|")
    wrong = 0
    for name, words, expected, peer in rows:
        results = [run(given.binary, words, image, "--bench", "--device", d) for d in given.device]
        cells = [f"{took:.2f}" if found == expected else "WRONG" for found, took in results]
        wrong += cells.count("WRONG")
        print(f"| {name} | {peer:.0f} | {' | '.join(cells)} |", flush=True)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())

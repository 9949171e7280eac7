"""dlib's SURF, as a peer for the tests and the benchmark. It needs g++ and libdlib-dev."""

import functools
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


@functools.cache
def build() -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory()
    source = Path(__file__).with_suffix(".cpp")
    command = ["g++", "-O3", str(source), "-o", f"{folder.name}/surf", "-ldlib", "-lblas"]
    subprocess.run(command, check=True)
    return folder


def dlib_surf(grey: NDArray[np.uint8]) -> tuple[NDArray[np.float64], NDArray[np.float64], float]:
    """Rows of x and y with the strongest first, their descriptors, and the milliseconds."""
    command = [f"{build().name}/surf", *map(str, grey.shape[::-1])]
    done = subprocess.run(command, input=grey.tobytes(), capture_output=True, check=True)
    rows = np.frombuffer(done.stdout, np.float64).reshape(-1, 66)
    return rows[:, :2], rows[:, 2:], float(done.stderr)

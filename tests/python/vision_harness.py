"""Runs `ocellus image` on arrays, and compares with OpenCV.

def test_resize(device):
    x = noise(31, 17, 3)
    check_image("resize", x, device, "--size", "9x7", expected=cv2.resize(x, (9, 7)), levels=1)
"""

import json
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pytest

from harness import DRIVERS, assert_close, draw, ocellus, random

cv2.setNumThreads(1)
cv2.ocl.setUseOpenCL(False)
cv2.ipp.setUseIPP(False)  # its results are not those of OpenCV's own code

# Runs a test on each GPU device, and under the tightest profiles.
on_each_target = pytest.mark.parametrize(
    ("device", "limits"),
    [*((name, None) for name in DRIVERS), ("opencl", "mali-t628"), ("gles", "minimum")],
)
# For operators of many programs: each GPU device once.
under_tight_limits = pytest.mark.parametrize(
    ("device", "limits"),
    [(name, "mali-t628" if name == "opencl" else "minimum") for name in DRIVERS],
)


def noise(width, height, channels=1, dtype=np.uint8):
    """Seeded values over the whole range; 0 to 1 for floats. One channel has no axis."""
    high = 1 if dtype == np.float32 else np.iinfo(dtype).max
    shape = (height, width) if channels == 1 else (height, width, channels)
    return random(*shape, dtype=dtype, low=0, high=high)


def odd_noise(channels=None, dtype=np.uint8, longest=70):
    """The same in a seeded size, from 1x1 on."""
    width, height = (draw(1, draw(1, longest)) for _ in range(2))
    return noise(width, height, channels or draw(1, 4), dtype)


def run_image(operation, image, device, *options, limits=None, out="out.npy"):
    """The array that OUT gets, or None without `out`, and the JSON. `image` may be a path."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if isinstance(image, np.ndarray):
            np.save(folder / "in.npy", image)
            image = folder / "in.npy"
        arguments = [image, *([folder / out] if out else []), "--device", device, *options]
        arguments += ["--limits", limits] if limits else []
        report = json.loads(ocellus("image", operation, *arguments, "--strict", "--json").stdout)
        return np.load(folder / out) if out else None, report


def assert_within(actual, expected, levels=0):
    """Integers differ by at most `levels`; floats are compared as a network's outputs are."""
    if levels == 0 or np.issubdtype(expected.dtype, np.floating):
        assert_close(actual, expected)
    else:
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        assert np.abs(actual.astype(np.int64) - expected).max() <= levels


def check_image(operation, image, device, *options, expected, levels=0, limits=None):
    """Compares with `expected`, and an 8-bit image's result on a GPU with `reference` exactly."""
    actual, report = run_image(operation, image, device, *options, limits=limits)
    assert_within(actual, expected, levels)
    if device != "reference" and levels and actual.dtype == np.uint8:
        assert_within(actual, run_image(operation, image, "reference", *options)[0])
    return report

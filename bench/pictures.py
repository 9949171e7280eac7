"""What the vision benchmarks work on."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
CASCADES = {
    "Haar faces": "/usr/share/opencv4/haarcascades/haarcascade_frontalface_alt.xml",
    "LBP faces": "/usr/share/opencv4/lbpcascades/lbpcascade_frontalface.xml",
}


def picture(width: int, height: int, channels: int) -> Array:
    """Smooth shapes under noise, so that neither a blur nor a histogram of it is flat."""
    generator = np.random.default_rng(0)
    shapes = cv2.resize(generator.uniform(0, 224, (9, 16, channels)), (width, height))
    return np.asarray(shapes + generator.uniform(0, 32, shapes.shape), np.uint8)


def tiled_photo(path: str, width: int, height: int) -> Array:
    """In grey, and repeated to fill that size."""
    grey = cv2.imread(path, cv2.IMREAD_GRAYSCALE)
    if grey is None:
        raise SystemExit(f"{path} cannot be read")
    return np.pad(np.asarray(grey, np.uint8), ((0, height), (0, width)), "wrap")[
        :height, :width
    ].copy()

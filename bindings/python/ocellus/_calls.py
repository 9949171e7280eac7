"""What the generated vision functions share, and the calls that do not fit their pattern."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, copy_rows, packed, row_type, view, view_tensor
from ._device import Device, default_device
from ._images import view_image
from ._library import FilePath, InvalidError, call, chars, ffi, lib

_DETECTION = row_type("oc_detection")
_KEYPOINT = row_type("oc_keypoint")
_MATCH = row_type("oc_match")


class Cascade:
    """A Haar or LBP cascade, from OpenCV's XML."""

    def __init__(self, path: FilePath) -> None:
        self._handle = ffi.gc(call(lib.oc_cascade_load, chars(path)), lib.oc_cascade_destroy)


class Keypoints(NamedTuple):
    """`points` has the fields of oc_keypoint, and `descriptors` a row for each."""

    points: Array
    descriptors: Array


def single(function: Callable[..., Any], device: Device | None, *arguments: Any) -> Any:
    return call(function, (device or default_device())._usable(), *arguments)


def attach_cascade(params: Any, cascade: Cascade) -> Cascade:
    params.cascade = cascade._handle
    return cascade


def attach_element(params: Any, element: ArrayLike | None) -> Any:
    if element is None:
        return None
    cells = packed(np.asarray(element) != 0)
    if cells.ndim != 2 or not cells.size:
        raise InvalidError(f"an element is (height, width), not {cells.shape}")
    params.height, params.width = cells.shape
    params.element = kept = ffi.from_buffer("uint8_t[]", cells)
    return kept


def take_image(c: Any) -> Array:
    return view_image(c, partial(lib.oc_image_destroy, c))


def take_tensor(c: Any) -> Array:
    return view_tensor(c, partial(lib.oc_tensor_destroy, c))


def take_detections(c: Any) -> Array:
    return copy_rows(ffi.gc(c, lib.oc_detections_destroy), _DETECTION)


def take_keypoints(c: Any) -> Keypoints:
    c = ffi.gc(c, lib.oc_keypoints_destroy)
    shape = c.count, c.length
    descriptors = view(c.descriptors, 4 * c.count * c.length, shape, np.float32, lambda: c)
    return Keypoints(copy_rows(c, _KEYPOINT), descriptors)


def _describe_keypoints(keypoints: Keypoints) -> tuple[Any, Any]:
    descriptors = packed(np.asarray(keypoints.descriptors, np.float32))
    points = packed(np.asarray(keypoints.points, _KEYPOINT))
    if descriptors.ndim != 2 or points.shape != descriptors.shape[:1]:
        raise InvalidError(f"{points.shape} points have descriptors of shape {descriptors.shape}")
    items, values = (
        ffi.from_buffer("oc_keypoint[]", points),
        ffi.from_buffer("float[]", descriptors),
    )
    described = ffi.new("oc_keypoints *", [len(points), items, descriptors.shape[1], values])
    return described, (items, values)


def match(
    queries: Keypoints, candidates: Keypoints, *, ratio: float = 0, device: Device | None = None
) -> Array:
    """Calls oc_keypoints_match. The result has the fields query, candidate and distance."""
    sides = _describe_keypoints(queries), _describe_keypoints(candidates)
    params = ffi.new("oc_match_params *", [ratio])
    found = single(lib.oc_keypoints_match, device, sides[0][0], sides[1][0], params)
    return copy_rows(ffi.gc(found, lib.oc_matches_destroy), _MATCH)

"""Images as arrays, and photos in files."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import types
from ._arrays import Array, packed, view
from ._library import FilePath, InvalidError, call, chars, ffi, lib

_DEPTHS = {
    np.dtype(np.uint8): lib.OC_DEPTH_8,
    np.dtype(np.uint16): lib.OC_DEPTH_16,
    np.dtype(np.float32): lib.OC_DEPTH_FLOAT,
}
_DTYPES = {depth: dtype for dtype, depth in _DEPTHS.items()}
_CHANNELS = {code: lib.oc_pixel_channels(code) for code in ffi.typeof("oc_pixel_format").elements}
_USUAL = [lib.OC_PIXELS_GREY, lib.OC_PIXELS_GREY_ALPHA, lib.OC_PIXELS_RGB, lib.OC_PIXELS_RGBA]
_PAIRED = (lib.OC_PIXELS_YUYV, lib.OC_PIXELS_UYVY)
_CHANNELS |= dict.fromkeys(_PAIRED, 2)


class Image(NamedTuple):
    """An array of pixels, and what they are. To a network it is a photo rather than a tensor.

    Without a format, 1 to 4 channels are grey, grey and alpha, RGB and RGBA. YUV is shaped as in
    OpenCV: (height * 3 / 2, width) for planes, and (height, width, 2) for yuyv and uyvy.
    """

    pixels: Array
    format: types.PixelFormat | None = None
    matrix: types.YuvMatrix = "unstated"
    range: types.YuvRange = "unstated"


def _rows(pixels: Array) -> tuple[Any, int, int]:
    """The first pixel, the stride and the bytes spanned; no pixel unless rows are packed."""
    flags = pixels.flags
    if flags.c_contiguous and flags.aligned:
        return ffi.from_buffer(pixels), 0, pixels.nbytes
    first, stride = pixels[0], pixels.strides[0]
    if flags.aligned and first.flags.c_contiguous and stride >= first.nbytes:
        return ffi.from_buffer(first), stride, stride * (len(pixels) - 1) + first.nbytes
    return None, 0, 0


def describe_image(image: Array | Image) -> tuple[Any, Any]:
    """An oc_image, and what must be kept for as long as that is used."""
    pixels, name, matrix, levels = image if isinstance(image, Image) else (image, None, None, None)
    pixels = np.asarray(pixels)
    shape = pixels.shape
    channels = shape[2] if len(shape) == 3 else 1
    if not (2 <= len(shape) <= 3 and 1 <= channels <= 4 and pixels.size):
        raise InvalidError(f"an image is (height, width) and up to 4 channels, not {shape}")
    code = _USUAL[channels - 1] if name is None else types._PixelFormat(name, "format")
    height, has_planes = shape[0], not _CHANNELS[code]
    if channels != (_CHANNELS[code] or 1):
        raise InvalidError(f"an array of the shape {shape} cannot be {name}")
    if has_planes or code in _PAIRED:
        if shape[1] % 2 or (has_planes and height % 3):
            raise InvalidError(f"an array of the shape {shape} is not {name} of an even size")
        height = height // 3 * 2 if has_planes else height

    data, stride, size = _rows(pixels)
    if data is None or pixels.dtype not in _DEPTHS or (has_planes and stride):
        pixels = packed(pixels)
        data, stride, size = _rows(pixels)
        if pixels.dtype not in _DEPTHS:
            raise InvalidError(f"pixels are uint8, uint16 or float32, not {pixels.dtype}")
    c = ffi.new("oc_image *", [code, shape[1], height, stride, data, size, _DEPTHS[pixels.dtype]])
    if matrix and levels:
        c.matrix, c.range = types._YuvMatrix(matrix, "matrix"), types._YuvRange(levels, "range")
    return c, data


def view_image(c: Any, release: Callable[[], object]) -> Array:
    """Of an image with no gaps. YUV of an odd size has no shape, and so is flat."""
    channels, height, width, size = _CHANNELS[c.format], c.height, c.width, c.bytes
    shape: tuple[int, ...] = (height, width, channels) if channels > 1 else (height, width)
    if not channels:
        shape = (size,) if height % 2 or width % 2 else (height // 2 * 3, width)
    elif c.format in _PAIRED and width % 2:
        shape = (size,)
    return view(c.data, size, shape, _DTYPES[c.depth], release)


def load_photo(path: FilePath, *, unchanged: bool = False) -> Array:
    """A JPEG, PNG, BMP or PNM file as upright RGB or grey. `unchanged` keeps alpha and 16 bits."""
    file = call(lib.oc_file_load_unchanged if unchanged else lib.oc_file_load, chars(path))
    file = ffi.gc(file, lib.oc_file_destroy)
    if not file.photo:
        raise InvalidError(f"{path}: it holds an array, not a photo")
    return view_image(file.photo, lambda: file)


def save_photo(path: FilePath, image: Array | Image) -> None:
    """As PNG, JPEG, BMP or PNM, by the name. After a failure the path holds what it held before."""
    described = describe_image(image)
    call(lib.oc_photo_save, described[0], chars(path))

"""The C libraries, their errors, and plain values on the way in and out.

cffi releases the GIL for every call.
"""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._declarations import ffi as ffi

FOLDER = Path(__file__).parent / "lib"
# It brings the core with it. Neither may be unloaded while a driver's threads can call back.
lib = ffi.dlopen(str(FOLDER / "libocellus-io.so"), ffi.RTLD_NOW | ffi.RTLD_NODELETE)

FilePath = str | os.PathLike[str]


class Error(Exception):
    """Whatever Ocellus refuses or fails to do."""


class WrongResultError(Error):
    """A check found a wrong value."""


class InvalidError(Error, ValueError):
    """A bad argument or a bad file."""


class UnsupportedError(Error):
    """Valid, but beyond Ocellus or this device."""


class NoDeviceError(Error):
    """The device asked for is not there."""


class DeviceFailedError(Error):
    """The driver refused a call, or the device was lost."""


class OutOfMemoryError(Error, MemoryError):
    """On the host or on the device."""


_ERRORS = {
    lib.OC_WRONG_RESULT: WrongResultError,
    lib.OC_INVALID: InvalidError,
    lib.OC_UNSUPPORTED: UnsupportedError,
    lib.OC_NO_DEVICE: NoDeviceError,
    lib.OC_DEVICE_FAILED: DeviceFailedError,
    lib.OC_OUT_OF_MEMORY: OutOfMemoryError,
}


def text(chars: Any) -> str:
    """A model's names may hold any bytes."""
    return str(ffi.string(chars), "utf-8", "replace")


def chars(value: FilePath | None) -> Any:
    if value is None:
        return ffi.NULL
    encoded = os.fsencode(value)
    if b"\0" in encoded:
        raise InvalidError(f"{value!r} has a null character")
    return ffi.new("char[]", encoded)


def call(function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls a function whose last parameter is an oc_error, and raises if it fails."""
    error = ffi.new("oc_error *")
    result = function(*arguments, error)
    if result if isinstance(result, int) else not result:
        raise _ERRORS.get(error.status, Error)(text(error.message))
    return result


def owned(pointer: Any, destroy: Callable[[Any], object]) -> Any:
    """Destroys it with its last reference. A forked child lacks the threads that this may join."""
    owner = os.getpid()
    return ffi.gc(pointer, lambda same, now=os.getpid: now() == owner and destroy(same))


def choose(values: Mapping[str, int], name: str, what: str) -> int:
    if name not in values:
        raise InvalidError(f"{what} is {name!r}; it may be {', '.join(values)}")
    return values[name]


def numbers(given: ArrayLike | None, shape: tuple[int, ...], what: str) -> Any:
    """For an array in a struct. One number fills a list, and only the last entry may be missing."""
    if given is None:
        return ()
    array = np.asarray(given, np.float64)
    if array.ndim == 0 and len(shape) == 1:
        return [float(array)] * shape[0]
    short = (shape[0] - 1, *shape[1:])
    if array.shape not in (shape, short) or array.shape == (2,):
        raise InvalidError(f"{what} has the shape {array.shape}, where {shape} is expected")
    return array.tolist()

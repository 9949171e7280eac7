"""NumPy arrays over the library's memory, and the other way round."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._library import InvalidError, UnsupportedError, ffi, lib, text

Array = NDArray[Any]

DTYPES = {code: np.dtype(text(lib.oc_type_name(code))) for code in ffi.typeof("oc_type").elements}
_CODES = {dtype: code for code, dtype in DTYPES.items()}


@dataclass(frozen=True)
class Tensor:
    """An input or output as the model declares it. None is a size or a rank that is open.

    A quantised element stands for (element - zero_point) * scale; the scale is 0 for any other.
    """

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | None, ...] | None
    scale: float
    zero_point: int

    @classmethod
    def _read(cls, c: Any) -> "Tensor":
        shape = None if c.rank < 0 else tuple(n if n >= 0 else None for n in c.shape[0 : c.rank])
        return cls(text(c.name), DTYPES[c.type], shape, c.scale, c.zero_point)


def packed(given: ArrayLike) -> Array:
    """Row-major, aligned and in this machine's byte order; a copy only where it must be."""
    array = np.asarray(given)
    flags = array.flags
    if flags.c_contiguous and flags.aligned and array.dtype.isnative:
        return array
    return np.array(array, array.dtype.newbyteorder("="), order="C")


def describe_tensor(c: Any, array: Array) -> None:
    """Fills in an oc_tensor, which borrows the packed array."""
    if array.dtype not in _CODES:
        raise InvalidError(f"Ocellus has no tensors of {array.dtype}")
    if array.ndim > lib.OC_MAX_RANK:
        raise UnsupportedError(f"an array has {array.ndim} axes; the limit is {lib.OC_MAX_RANK}")
    c.type, c.rank, c.shape = _CODES[array.dtype], array.ndim, array.shape
    c.data, c.bytes = ffi.from_buffer(array), array.nbytes


def view(data: Any, size: int, shape: Any, dtype: Any, release: Callable[[], object]) -> Array:
    """An array over `size` bytes at `data`. `release` is called once no array uses them."""
    return np.ndarray(shape, dtype, ffi.buffer(ffi.gc(data, lambda _: release()), size))


def view_tensor(c: Any, release: Callable[[], object]) -> Array:
    return view(c.data, c.bytes, ffi.unpack(c.shape, c.rank), DTYPES[c.type], release)


def row_type(struct: str | Any) -> np.dtype[Any]:
    """The structured dtype of a struct of ints, floats and such structs."""
    kind = ffi.typeof(struct) if isinstance(struct, str) else struct
    if kind.kind == "primitive":
        return np.dtype({"int": np.intc, "float": np.float32}[kind.cname])
    return np.dtype([(name, row_type(field.type)) for name, field in kind.fields])


def copy_rows(c: Any, dtype: np.dtype[Any]) -> Array:
    """The `items` of a struct that has a `count` of them."""
    return np.frombuffer(bytearray(ffi.buffer(c.items, c.count * dtype.itemsize)), dtype)

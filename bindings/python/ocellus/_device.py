"""Opening and listing devices."""

import os
import threading
from typing import Any

from ._library import Error, FilePath, call, chars, ffi, lib, owned, text
from .types import DeviceInfo


def check_process(opener: int) -> None:
    if opener != os.getpid():
        raise Error("this device was opened before a fork, which its threads did not survive")


class Device:
    """A GPU through one API, or the CPU. Calls that reach it from several threads take turns.

    `name` is one from `devices()`, "gpu" for the best real GPU, or "auto" for that or else the CPU.
    `limits` names the profile of another GPU to keep within. An empty `cache_folder` is no cache.
    """

    def __init__(
        self,
        name: str = "auto",
        *,
        threads: int = 0,
        limits: str | None = None,
        cache_folder: FilePath | None = None,
    ) -> None:
        texts = {"name": chars(name), "limits": chars(limits), "cache_folder": chars(cache_folder)}
        params = ffi.new("oc_device_params *", {"threads": threads, **texts})
        self._handle = owned(call(lib.oc_device_open, params), lib.oc_device_close)
        self._process = os.getpid()
        self.info = DeviceInfo._read(lib.oc_device_describe(self._handle))

    def __repr__(self) -> str:
        return f"<ocellus.Device {self.info.name}: {self.info.gpu}>"

    def _usable(self) -> Any:
        check_process(self._process)
        return self._handle


_defaults: dict[int, Device] = {}  # by process
_opening = threading.Lock()


def default_device() -> Device:
    process = os.getpid()
    if process not in _defaults:
        with _opening:
            _defaults[process] = _defaults.get(process) or Device()
    return _defaults[process]


def _list_devices() -> list[tuple[DeviceInfo, str | None]]:
    found = []

    def visit(_: Any, info: Any, missing: Any) -> None:
        found.append((DeviceInfo._read(info), text(missing) if missing else None))

    call(lib.oc_device_list, ffi.NULL, ffi.callback("oc_device_visitor", visit), ffi.NULL)
    return found


def devices() -> list[DeviceInfo]:
    """Every device that can be opened."""
    return [info for info, missing in _list_devices() if missing is None]


def missing_devices() -> dict[str, str]:
    """For each API that has no device, why not."""
    return {info.name: missing for info, missing in _list_devices() if missing is not None}

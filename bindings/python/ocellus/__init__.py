"""Neural networks and vision kernels on any GPU, with NumPy arrays in and out.

network = ocellus.Network("mobilenet.tflite")
(scores,) = network.run(ocellus.Image(ocellus.load_photo("cat.jpg")))
print(network.labels[scores.argmax()])
"""

from . import types, vision
from ._arrays import Array, Tensor
from ._command import doctor
from ._device import Device, devices, missing_devices
from ._images import Image, load_photo, save_photo
from ._library import (
    DeviceFailedError,
    Error,
    InvalidError,
    NoDeviceError,
    OutOfMemoryError,
    UnsupportedError,
    WrongResultError,
    lib,
    text,
)
from ._network import Network, Preprocessing

__version__ = text(lib.oc_version())
__all__ = [
    "Array",
    "Device",
    "DeviceFailedError",
    "Error",
    "Image",
    "InvalidError",
    "Network",
    "NoDeviceError",
    "OutOfMemoryError",
    "Preprocessing",
    "Tensor",
    "UnsupportedError",
    "WrongResultError",
    "devices",
    "doctor",
    "load_photo",
    "missing_devices",
    "save_photo",
    "types",
    "vision",
]

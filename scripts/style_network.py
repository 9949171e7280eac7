"""Writes the style-transfer network of Johnson, Alahi and Fei-Fei (2016) with seeded weights.

It takes `input` and gives `output`, both 1x3x224x224 images by default.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import onnx

from networks import INPUT_SHAPE, LINEAR, Builder, Value, save, square_window


def reflected_conv(
    net: Builder, layer: str, x: Value, channels: int, size: int, stride: int = 1
) -> Value:
    pads = net.integers(f"{layer}.pads", *[0, 0, size // 2, size // 2] * 2)
    x = net.apply("Pad", layer, x, pads, mode="reflect")
    return net.conv(layer, x, channels, size, stride, padded=False, biased=True)


def normalised(net: Builder, layer: str, x: Value, *, activated: bool = True) -> Value:
    scale = net.factors(f"{layer}.norm.weight", x.channels)
    bias = net.offsets(f"{layer}.norm.bias", x.channels)
    x = net.apply("InstanceNormalization", layer, x, scale, bias, epsilon=1e-5)
    return net.apply("Relu", layer, x) if activated else x


def build(
    width: int = 32, blocks: int = 5, input_shape: Sequence[int] = INPUT_SHAPE
) -> onnx.ModelProto:
    net = Builder(input_shape)
    x = normalised(net, "stem", reflected_conv(net, "stem", net.input, width, 9))
    for layer in ("down1", "down2"):
        x = normalised(net, layer, reflected_conv(net, layer, x, 2 * x.channels, 3, 2))
    for index in range(blocks):
        y = x
        for layer, activated in ((f"block{index}.1", True), (f"block{index}.2", False)):
            y = normalised(
                net, layer, reflected_conv(net, layer, y, y.channels, 3), activated=activated
            )
        x = net.apply("Add", f"block{index}", x, y.name)
    for layer in ("up1", "up2"):
        channels = x.channels // 2
        weights = net.filters(layer, (x.channels, channels, 3, 3), LINEAR)
        window = square_window(3, 2, 1)
        name = net.node("ConvTranspose", layer, [x.name, weights], output_padding=[1, 1], **window)
        x = normalised(net, layer, Value(name, channels))
    net.apply("Tanh", "image", reflected_conv(net, "image", x, 3, 9))
    return net.finish("style", input_shape[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the ONNX file to write")
    save(build(), parser.parse_args().output)


if __name__ == "__main__":
    main()

"""Writes a detector of YOLOv8n's shape as an ONNX file with seeded weights.

It takes `input` (1x3xHxW, from 0 to 1) and gives `output` (1x84xN): for each cell of three grids,
a box's centre and size in pixels, and 80 scores. Batch normalisation is folded, as in exports.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

from networks import LINEAR, RESIDUAL, Builder, Value, save, square_window

CLASSES = 80
BINS = 16  # of the distribution from which each side's distance is taken
STRIDES = (8, 16, 32)
NANO = (16, 32, 64, 128, 256)
NARROW = (8, 16, 16, 16, 16)  # repeats its layers' shapes, so that a test builds few programs
BEFORE_SILU = 1.6


class Detector(Builder):
    def activated(
        self,
        layer: str,
        x: Value,
        channels: int,
        size: int,
        stride: int = 1,
        gain: float = BEFORE_SILU,
    ) -> Value:
        x = self.conv(layer, x, channels, size, stride, biased=True, gain=gain)
        return self.apply("Mul", layer, x, self.apply("Sigmoid", layer, x).name)

    def join(self, layer: str, parts: Sequence[Value]) -> Value:
        name = self.node("Concat", layer, [part.name for part in parts], axis=1)
        return Value(name, sum(part.channels for part in parts))

    def split(self, layer: str, x: Value, *sizes: int) -> list[Value]:
        parts = [Value(f"/{layer}/Split_output_{i}", size) for i, size in enumerate(sizes)]
        inputs = [x.name, self.integers(f"{layer}.sizes", *sizes)]
        outputs = [part.name for part in parts]
        self.nodes.append(helper.make_node("Split", inputs, outputs, f"/{layer}/Split", axis=1))
        return parts

    def reshape(self, layer: str, x: Value, *shape: int) -> Value:
        sizes = self.integers(f"{layer}.shape", *shape)
        return Value(self.node("Reshape", layer, [x.name, sizes]), shape[1])

    def c2f(self, layer: str, x: Value, channels: int, depth: int, shortcut: bool) -> Value:
        half = channels // 2
        parts = self.split(layer, self.activated(f"{layer}.cv1", x, channels, 1), half, half)
        for index in range(depth):
            block = f"{layer}.m.{index}"
            y = self.activated(f"{block}.cv1", parts[-1], half, 3)
            y = self.activated(
                f"{block}.cv2", y, half, 3, gain=RESIDUAL if shortcut else BEFORE_SILU
            )
            parts.append(self.apply("Add", block, parts[-1], y.name) if shortcut else y)
        return self.activated(f"{layer}.cv2", self.join(layer, parts), channels, 1)

    def sppf(self, layer: str, x: Value) -> Value:
        parts = [self.activated(f"{layer}.cv1", x, x.channels // 2, 1)]
        for index in range(3):
            parts.append(
                self.apply("MaxPool", f"{layer}.m{index}", parts[-1], **square_window(5, 1, 2))
            )
        return self.activated(f"{layer}.cv2", self.join(layer, parts), x.channels, 1, gain=LINEAR)

    def upsample(self, layer: str, x: Value) -> Value:
        scales = self.weight(f"{layer}.scales", [1, 1, 2, 2])
        modes = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return self.apply("Resize", layer, x, "", scales, mode="nearest", **modes)

    def branch(self, layer: str, x: Value, width: int, channels: int) -> Value:
        x = self.activated(f"{layer}.1", self.activated(f"{layer}.0", x, width, 3), width, 3)
        return self.conv(f"{layer}.2", x, channels, 1, biased=True, gain=LINEAR)

    def distances(self, bins: Value) -> Value:
        """The mean of each side's distribution."""
        x = self.reshape("dfl.sides", bins, self.batch, 4, BINS, -1)
        x = self.apply(
            "Softmax", "dfl", self.apply("Transpose", "dfl", x, perm=[0, 2, 1, 3]), axis=1
        )
        x = self.apply(
            "Conv", "dfl", x, self.weight("dfl.weight", np.arange(BINS).reshape(1, -1, 1, 1))
        )
        return self.reshape("dfl.distances", x, self.batch, 4, -1)

    def head(self, levels: Sequence[Value], height: int, width: int) -> int:
        """Returns the number of cells."""
        finest = levels[0].channels
        rows = []
        for index, x in enumerate(levels):
            bins = self.branch(f"head.cv2.{index}", x, finest, 4 * BINS)
            logits = self.branch(f"head.cv3.{index}", x, finest * 5 // 4, CLASSES)
            both = self.join(f"head.{index}", [bins, logits])
            rows.append(self.reshape(f"head.{index}", both, self.batch, both.channels, -1).name)
        cells = Value(self.node("Concat", "head.cells", rows, axis=2), 4 * BINS + CLASSES)
        bins, logits = self.split("head", cells, 4 * BINS, CLASSES)

        grids = [np.indices((height // s, width // s))[::-1].reshape(2, -1) for s in STRIDES]
        anchors = self.weight("anchors", np.concatenate(grids, axis=1)[None] + 0.5)
        strides = np.repeat(STRIDES, [grid.shape[1] for grid in grids])
        before, after = self.split("sides", self.distances(bins), 2, 2)
        first = Value(self.node("Sub", "corner", [anchors, before.name]), 2)
        last = self.apply("Add", "corner", after, anchors)
        centre = self.apply("Add", "centre", first, last.name)
        centre = self.apply("Div", "centre", centre, self.weight("two", 2))
        boxes = self.join("boxes", [centre, self.apply("Sub", "size", last, first.name)])
        boxes = self.apply("Mul", "boxes", boxes, self.weight("strides", strides[None]))
        self.join("output", [boxes, self.apply("Sigmoid", "scores", logits)])
        return len(strides)


def build(
    height: int = 640,
    width: int = 640,
    widths: Sequence[int] = NANO,
    depths: Sequence[int] = (1, 2, 2, 1),
    batch: int = 1,
) -> onnx.ModelProto:
    net = Detector((batch, 3, height, width))
    x = net.activated("stem", net.input, widths[0], 3, 2)
    stages = []
    for index, (channels, depth) in enumerate(zip(widths[1:], depths, strict=True)):
        x = net.activated(f"down{index}", x, channels, 3, 2)
        x = net.c2f(f"stage{index}", x, channels, depth, shortcut=True)
        stages.append(x)

    def merge(layer: str, arriving: Value, level: Value) -> Value:
        both = net.join(f"{layer}.inputs", [arriving, level])
        return net.c2f(layer, both, level.channels, 1, shortcut=False)

    coarse = net.sppf("sppf", x)
    middle = merge("neck0", net.upsample("up0", coarse), stages[2])
    levels = [merge("neck1", net.upsample("up1", middle), stages[1])]
    for index, level in enumerate([middle, coarse], 2):
        smaller = net.activated(f"neck{index}.down", levels[-1], levels[-1].channels, 3, 2)
        levels.append(merge(f"neck{index}", smaller, level))
    cells = net.head(levels, height, width)
    return net.finish("yolov8", (4 + CLASSES, cells))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the ONNX file to write")
    parser.add_argument("--height", type=int, default=640, help="a multiple of 32")
    parser.add_argument("--width", type=int, default=640, help="a multiple of 32")
    arguments = parser.parse_args()
    if any(size <= 0 or size % STRIDES[-1] for size in (arguments.height, arguments.width)):
        parser.error(f"the height and width must be positive multiples of {STRIDES[-1]}")
    save(build(arguments.height, arguments.width), arguments.output)


if __name__ == "__main__":
    main()

"""Writes torchvision's classifiers as ONNX files with seeded weights, for tests and benchmarks.

The graphs have the operators and the weight names of PyTorch's exporter, with batch normalisation
left in. Each takes `input` (1x3x224x224 by default) and gives `output` (1000 logits an image).
"""

import argparse
import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import onnx
from onnx import helper, numpy_helper

INPUT_SHAPE = (1, 3, 224, 224)
CLASSES = 1000
OPSET = 17
IR_VERSION = 8

# Scales of the seeded weights. A ReLU halves the power that passes it, and a residual branch adds
# its own to the trunk's; with these, activations stay near 1 at any depth.
BEFORE_RELU = math.sqrt(2)
LINEAR = 1.0
RESIDUAL = 0.3


class Value(NamedTuple):
    name: str
    channels: int


class Builder:
    def __init__(self, input_shape: Sequence[int] = INPUT_SHAPE) -> None:
        self.input_shape = input_shape
        self.batch = input_shape[0]
        self.random = np.random.default_rng(0)
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.input = Value("input", input_shape[1])

    def weight(self, name: str, values: npt.ArrayLike) -> str:
        self.weights.append(numpy_helper.from_array(np.asarray(values, np.float32), name))
        return name

    def integers(self, name: str, *values: int) -> str:
        self.weights.append(numpy_helper.from_array(np.array(values, np.int64), name))
        return name

    def filters(self, layer: str, shape: Sequence[int], gain: float) -> str:
        deviation = gain / math.sqrt(math.prod(shape[1:]))
        values = self.random.standard_normal(shape, np.float32) * deviation
        return self.weight(f"{layer}.weight", values)

    def offsets(self, name: str, count: int) -> str:
        return self.weight(name, self.random.uniform(-0.1, 0.1, count))

    def factors(self, name: str, count: int) -> str:
        return self.weight(name, self.random.uniform(0.8, 1.2, count))

    def node(self, operator: str, layer: str, inputs: Sequence[str], **attributes: Any) -> str:
        name = f"/{layer}/{operator}"
        output = f"{name}_output_0"
        self.nodes.append(helper.make_node(operator, inputs, [output], name, **attributes))
        return output

    def apply(self, operator: str, layer: str, x: Value, *others: str, **attributes: Any) -> Value:
        """An operator that keeps the number of channels."""
        return Value(self.node(operator, layer, [x.name, *others], **attributes), x.channels)

    def conv(
        self,
        layer: str,
        x: Value,
        channels: int,
        size: int,
        stride: int = 1,
        *,
        groups: int = 1,
        padded: bool = True,
        biased: bool = False,
        gain: float = BEFORE_RELU,
    ) -> Value:
        inputs = [x.name, self.filters(layer, (channels, x.channels // groups, size, size), gain)]
        if biased:
            inputs.append(self.offsets(f"{layer}.bias", channels))
        window = square_window(size, stride, size // 2 if padded else 0)
        return Value(self.node("Conv", layer, inputs, group=groups, **window), channels)

    def batch_norm(self, layer: str, x: Value) -> Value:
        statistics = [
            self.factors(f"{layer}.weight", x.channels),
            self.offsets(f"{layer}.bias", x.channels),
            self.offsets(f"{layer}.running_mean", x.channels),
            self.factors(f"{layer}.running_var", x.channels),
        ]
        return self.apply("BatchNormalization", layer, x, *statistics, epsilon=1e-5, momentum=0.9)

    def relu6(self, layer: str, x: Value) -> Value:
        bounds = [
            self.node("Constant", f"{layer}/{name}", [], value=numpy_helper.from_array(value))
            for name, value in (("min", np.array(0, np.float32)), ("max", np.array(6, np.float32)))
        ]
        return self.apply("Clip", layer, x, *bounds)

    def average(self, x: Value) -> Value:
        return self.apply("Flatten", "flatten", self.apply("GlobalAveragePool", "avgpool", x))

    def classify(self, layer: str, x: Value) -> None:
        x = self.average(x)
        weights = self.filters(layer, (CLASSES, x.channels), LINEAR)
        self.node(
            "Gemm", layer, [x.name, weights, self.offsets(f"{layer}.bias", CLASSES)], transB=1
        )

    def finish(self, name: str, item_shape: Sequence[int] = (CLASSES,)) -> onnx.ModelProto:
        """The model whose output is that of the last node."""
        shape = (self.batch, *item_shape)
        self.nodes[-1].output[0] = "output"
        graph = helper.make_graph(
            self.nodes,
            name,
            [helper.make_tensor_value_info("input", onnx.TensorProto.FLOAT, self.input_shape)],
            [helper.make_tensor_value_info("output", onnx.TensorProto.FLOAT, shape)],
            self.weights,
        )
        opsets = [helper.make_opsetid("", OPSET)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)


def square_window(size: int, stride: int, pad: int) -> dict[str, Any]:
    return {
        "kernel_shape": [size, size],
        "strides": [stride, stride],
        "pads": [pad] * 4,
        "dilations": [1, 1],
    }


def residual_block(
    net: Builder, block: str, x: Value, convolutions: Sequence[tuple[int, int, int]]
) -> Value:
    """`convolutions` are (channels, size, stride)."""
    y = x
    for index, convolution in enumerate(convolutions, 1):
        last = index == len(convolutions)
        y = net.conv(
            f"{block}.conv{index}", y, *convolution, gain=RESIDUAL if last else BEFORE_RELU
        )
        y = net.batch_norm(f"{block}.bn{index}", y)
        if not last:
            y = net.apply("Relu", f"{block}.relu{index}", y)
    if y.channels != x.channels:
        stride = max(stride for _, _, stride in convolutions)
        x = net.conv(f"{block}.downsample.0", x, y.channels, 1, stride, gain=LINEAR)
        x = net.batch_norm(f"{block}.downsample.1", x)
    return net.apply("Relu", block, net.apply("Add", block, y, x.name))


def resnet(net: Builder, depths: Sequence[int], bottleneck: bool) -> None:
    x = net.apply("Relu", "relu", net.batch_norm("bn1", net.conv("conv1", net.input, 64, 7, 2)))
    x = net.apply("MaxPool", "maxpool", x, ceil_mode=0, **square_window(3, 2, 1))
    for stage, depth in enumerate(depths):
        width = 64 << stage
        for index in range(depth):
            stride = 2 if stage > 0 and index == 0 else 1
            convolutions = (
                [(width, 1, 1), (width, 3, stride), (4 * width, 1, 1)]
                if bottleneck
                else [(width, 3, stride), (width, 3, 1)]
            )
            x = residual_block(net, f"layer{stage + 1}.{index}", x, convolutions)
    net.classify("fc", x)


def mobilenet_v2(net: Builder) -> None:
    def activated(
        layer: str, x: Value, channels: int, size: int, stride: int = 1, groups: int = 1
    ) -> Value:
        x = net.conv(f"{layer}.0", x, channels, size, stride, groups=groups)
        return net.relu6(f"{layer}.2", net.batch_norm(f"{layer}.1", x))

    stages = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    blocks = [
        (channels, stride if repeat == 0 else 1)
        for channels, repeats, stride in stages
        for repeat in range(repeats)
    ]
    x = activated("features.0", net.input, 32, 3, 2)
    for index, (channels, stride) in enumerate(blocks, 1):
        block = f"features.{index}.conv"
        expands = index > 1
        residual = channels == x.channels
        y = activated(f"{block}.0", x, 6 * x.channels, 1) if expands else x
        y = activated(f"{block}.{int(expands)}", y, y.channels, 3, stride, groups=y.channels)
        y = net.conv(
            f"{block}.{expands + 1}", y, channels, 1, gain=RESIDUAL if residual else LINEAR
        )
        y = net.batch_norm(f"{block}.{expands + 2}", y)
        x = net.apply("Add", block, x, y.name) if residual else y
    net.classify("classifier.1", activated("features.18", x, 1280, 1))


def squeezenet_1_1(net: Builder) -> None:
    def activated(layer: str, x: Value, channels: int, size: int) -> Value:
        return net.apply("Relu", layer, net.conv(layer, x, channels, size, biased=True))

    x = net.conv("features.0", net.input, 64, 3, 2, padded=False, biased=True)
    x = net.apply("Relu", "features.1", x)
    # Each is a fire module's narrow width, or None for a pool.
    for index, width in enumerate([None, 16, 16, None, 32, 32, None, 48, 48, 64, 64], 2):
        layer = f"features.{index}"
        if width is None:
            x = net.apply("MaxPool", layer, x, ceil_mode=1, **square_window(3, 2, 0))
        else:
            x = activated(f"{layer}.squeeze", x, width, 1)
            halves = [activated(f"{layer}.expand{n}x{n}", x, 4 * width, n).name for n in (1, 3)]
            x = Value(net.node("Concat", layer, halves, axis=1), 8 * width)
    net.average(activated("classifier.1", x, CLASSES, 1))


ARCHITECTURES: dict[str, Callable[[Builder], None]] = {
    "resnet18": partial(resnet, depths=(2, 2, 2, 2), bottleneck=False),
    "resnet50": partial(resnet, depths=(3, 4, 6, 3), bottleneck=True),
    "mobilenet_v2": mobilenet_v2,
    "squeezenet1_1": squeezenet_1_1,
}


def build(name: str, input_shape: Sequence[int] = INPUT_SHAPE) -> onnx.ModelProto:
    net = Builder(input_shape)
    ARCHITECTURES[name](net)
    return net.finish(name)


def save(model: onnx.ModelProto, path: Path) -> None:
    """An interrupted save leaves no half-written model under `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f"{path.name}.part")
    unfinished.write_bytes(model.SerializeToString())
    unfinished.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=ARCHITECTURES)
    parser.add_argument("output", type=Path, help="the ONNX file to write")
    arguments = parser.parse_args()
    save(build(arguments.network), arguments.output)


if __name__ == "__main__":
    main()

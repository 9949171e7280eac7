"""Writes ViT-B/16 as an ONNX file, with the weights and labels of google/vit-base-patch16-224.

The graph has the operators of PyTorch's exporter. `seeded` gives it with any number of layers.
"""

import math

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import numpy_helper
from safetensors.numpy import load_file

import networks
import trained_resnet50

REPOSITORY = "google/vit-base-patch16-224"
LAYERS = 12
WIDTH = 768
HEADS = 12
PATCH = 16
TOKENS = 1 + math.prod(networks.INPUT_SHAPE[2:]) // PATCH**2
TRANSPOSED = ".transposed"


class Transformer(networks.Builder):
    def constant(self, layer: str, value: float | list[int]) -> str:
        array = np.array(value, np.float32 if isinstance(value, float) else np.int64)
        name = f"{layer}/{len(self.nodes)}"
        return self.node("Constant", name, [], value=numpy_helper.from_array(array))

    def combine(self, operator: str, layer: str, x: str, value: float | list[int]) -> str:
        return self.node(operator, layer, [x, self.constant(layer, value)])

    def norm(self, layer: str, x: str) -> str:
        weights = [self.factors(f"{layer}.weight", WIDTH), self.offsets(f"{layer}.bias", WIDTH)]
        return self.node("LayerNormalization", layer, [x, *weights], axis=-1, epsilon=1e-12)

    def linear(self, layer: str, x: str, inputs: int = WIDTH, outputs: int = WIDTH) -> str:
        values = self.random.standard_normal((inputs, outputs), np.float32) / math.sqrt(inputs)
        x = self.node("MatMul", layer, [x, self.weight(f"{layer}.weight{TRANSPOSED}", values)])
        return self.node("Add", layer, [self.offsets(f"{layer}.bias", outputs), x])

    def heads(self, layer: str, x: str, order: list[int]) -> str:
        x = self.combine("Reshape", layer, self.linear(layer, x), [self.batch, TOKENS, HEADS, -1])
        return self.node("Transpose", layer, [x], perm=order)

    def attention(self, layer: str, x: str) -> str:
        query = self.heads(f"{layer}.query", x, [0, 2, 1, 3])
        key = self.heads(f"{layer}.key", x, [0, 2, 3, 1])
        value = self.heads(f"{layer}.value", x, [0, 2, 1, 3])
        x = self.node("MatMul", f"{layer}/scores", [query, key])
        x = self.combine("Div", layer, x, math.sqrt(WIDTH // HEADS))
        x = self.node("MatMul", layer, [self.node("Softmax", layer, [x], axis=-1), value])
        x = self.node("Transpose", layer, [x], perm=[0, 2, 1, 3])
        return self.combine("Reshape", layer, x, [self.batch, TOKENS, WIDTH])

    def gelu(self, layer: str, x: str) -> str:
        y = self.node("Erf", layer, [self.combine("Div", layer, x, math.sqrt(2))])
        y = self.node("Mul", layer, [x, self.combine("Add", layer, y, 1.0)])
        return self.combine("Mul", f"{layer}/half", y, 0.5)

    def block(self, layer: str, x: str) -> str:
        y = self.norm(f"{layer}.layernorm_before", x)
        y = self.attention(f"{layer}.attention.attention", y)
        x = self.node("Add", layer, [self.linear(f"{layer}.attention.output.dense", y), x])
        y = self.norm(f"{layer}.layernorm_after", x)
        y = self.linear(f"{layer}.intermediate.dense", y, outputs=4 * WIDTH)
        y = self.gelu(f"{layer}.intermediate", y)
        y = self.linear(f"{layer}.output.dense", y, inputs=4 * WIDTH)
        return self.node("Add", f"{layer}.output", [y, x])

    def embed(self, layer: str) -> str:
        projection = f"{layer}.patch_embeddings.projection"
        patches = self.conv(projection, self.input, WIDTH, PATCH, PATCH, padded=False, biased=True)
        x = self.combine("Reshape", layer, patches.name, [self.batch, WIDTH, -1])
        x = self.node("Transpose", layer, [x], perm=[0, 2, 1])
        first, places = (
            self.weight(f"{layer}.{name}", self.random.uniform(-1, 1, (1, count, WIDTH)))
            for name, count in (("cls_token", 1), ("position_embeddings", TOKENS))
        )
        first = self.combine("Expand", layer, first, [self.batch, 1, 1])
        x = self.node("Concat", layer, [first, x], axis=1)
        return self.node("Add", layer, [x, places])


def seeded(layers: int, batch: int = 1) -> onnx.ModelProto:
    net = Transformer((batch, *networks.INPUT_SHAPE[1:]))
    x = net.embed("vit.embeddings")
    for index in range(layers):
        x = net.block(f"vit.encoder.layer.{index}", x)
    x = net.node("Gather", "vit", [net.norm("vit.layernorm", x), net.constant("vit", 0)], axis=1)
    weights = net.filters("classifier", (networks.CLASSES, WIDTH), networks.LINEAR)
    bias = net.offsets("classifier.bias", networks.CLASSES)
    net.node("Gemm", "classifier", [x, weights, bias], transB=1)
    return net.finish("vit")


def build() -> onnx.ModelProto:
    model = seeded(LAYERS)
    trained = load_file(hf_hub_download(REPOSITORY, "model.safetensors"))
    for weight in model.graph.initializer:
        values = trained[weight.name.removesuffix(TRANSPOSED)]
        values = values.T if weight.name.endswith(TRANSPOSED) else values
        weight.CopyFrom(numpy_helper.from_array(values, weight.name))
    trained_resnet50.describe(model, REPOSITORY, "stretch")
    return model


if __name__ == "__main__":
    trained_resnet50.write(build, "vit", __doc__)

"""Writes ResNet-50 as an ONNX file, with the weights and labels of microsoft/resnet-50."""

import argparse
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx
from huggingface_hub import hf_hub_download
from onnx import helper, numpy_helper
from safetensors.numpy import load_file

import networks

REPOSITORY = "microsoft/resnet-50"


def published_name(name: str) -> str:
    """The repository's name for the weight that torchvision calls `name`."""
    layer, field = name.rsplit(".", 1)
    if layer == "fc":
        return f"classifier.1.{field}"
    kind = "convolution" if re.search(r"conv|downsample\.0", layer) else "normalization"
    block = re.fullmatch(r"layer(\d)\.(\d)\.(\D+)(\d)", layer)
    if not block:
        return f"resnet.embedder.embedder.{kind}.{field}"
    stage, index, part, number = block.groups()
    branch = "shortcut" if part == "downsample." else f"layer.{int(number) - 1}"
    return f"resnet.encoder.stages.{int(stage) - 1}.layers.{index}.{branch}.{kind}.{field}"


def download_json(repository: str, name: str) -> Any:
    return json.loads(Path(hf_hub_download(repository, name)).read_bytes())


def describe(model: onnx.ModelProto, repository: str, fit: str) -> None:
    """Puts a published classifier's labels and normalisation into the metadata."""
    labels = download_json(repository, "config.json")["id2label"]
    photos = download_json(repository, "preprocessor_config.json")
    metadata = {
        "labels": "\n".join(labels[str(index)] for index in range(networks.CLASSES)),
        "mean": ",".join(f"{255 * value:g}" for value in photos["image_mean"]),
        "std": ",".join(f"{255 * value:g}" for value in photos["image_std"]),
        "channel_order": "rgb",
        "fit": fit,
    }
    helper.set_model_props(model, metadata)


def build() -> onnx.ModelProto:
    model = networks.build("resnet50")
    trained = load_file(hf_hub_download(REPOSITORY, "model.safetensors"))
    for weight in model.graph.initializer:
        weight.CopyFrom(numpy_helper.from_array(trained[published_name(weight.name)], weight.name))
    describe(model, REPOSITORY, "crop")
    return model


def write(make: Callable[[], onnx.ModelProto], name: str, description: str | None) -> None:
    default = Path(__file__).resolve().parents[1] / "models" / f"{name}.onnx"
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("output", type=Path, nargs="?", default=default, help="the file to write")
    arguments = parser.parse_args()
    networks.save(make(), arguments.output)


if __name__ == "__main__":
    write(build, "resnet50", __doc__)

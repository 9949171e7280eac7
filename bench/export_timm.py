"""Exports timm's architectures with seeded weights, for cpu.py and `ocellus bench`.

    .venv/bin/python bench/export_timm.py FOLDER

Every fourth goes through PyTorch's dynamo exporter, and the rest through its older one.
"""

import argparse
from pathlib import Path

import timm
import torch

NAMES = """
    efficientnet_b0 tf_efficientnet_lite0 mobilenetv3_small_100 mobilenetv4_conv_small
    mobilenetv4_hybrid_medium convnext_atto convnextv2_atto regnety_004 densenet121 ghostnetv2_100
    mobilevit_xxs mobilevitv2_050 swin_tiny_patch4_window7_224 deit_tiny_patch16_224 levit_128s
    efficientformerv2_s0 fastvit_t8 edgenext_xx_small repvit_m0_9 poolformer_s12 pvt_v2_b0
    xcit_nano_12_p16_224 coat_lite_tiny maxvit_nano_rw_256 resnest14d resnext26ts eca_resnet33ts
    inception_v3 mixnet_s hrnet_w18_small efficientvit_b0 tiny_vit_5m_224 eva02_tiny_patch14_224
    gmlp_ti16_224 nf_regnet_b0 lcnet_050 hgnetv2_b0 inception_next_atto rexnet_100
"""


def export(name: str, folder: Path, uses_dynamo: bool) -> None:
    torch.manual_seed(0)
    model = timm.create_model(name, exportable=True).eval()
    size = model.default_cfg["input_size"]
    # Branches and heads that start at zero would hide whatever comes before them.
    for parameter in model.parameters():
        if parameter.abs().max() < 1e-3:
            parameter.data = torch.randn(parameter.shape) * 0.1
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
            module.train()
    with torch.no_grad():
        model(torch.randn(4, *size))
    torch.onnx.export(
        model.eval(),
        (torch.randn(1, *size),),
        folder / f"{name}.onnx",
        dynamo=uses_dynamo,
        opset_version=None if uses_dynamo else 17,
        external_data=False,
        verbose=False,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for index, name in enumerate(NAMES.split()):
        export(name, folder, uses_dynamo=index % 4 == 1)


if __name__ == "__main__":
    main()

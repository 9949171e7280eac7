"""Rewrites the manual's tables of operators from `ocellus inspect --operators`."""

import argparse
import re
import subprocess
from pathlib import Path

import onnx

ROOT = Path(__file__).resolve().parents[1]
TABLE = re.compile(r"(?<=<!-- table -->\n).*(?=<!-- end of table -->)", re.DOTALL)
CONTRIBUTED = "com.microsoft."
TFLITE = "tflite."
CUSTOM = "custom."
# The operators and attributes that onnx 1.24 has beyond the pinned version. Those that are not
# supported are only named.
LATER_ATTRIBUTES: dict[str, list[str]] = {
    "Attention": ["left_window_size", "right_window_size"],
    "DequantizePacked": [],
    "Expm1": [],
    "GeGLU": ["approximate"],
    "GroupedMatMul": [],
    "HammingWindow": ["alpha", "beta"],
    "Log1p": [],
    "LogCumSumExp": ["axis"],
    "MeanVarianceNormalization": ["epsilon"],
    "Pack": [],
    "SpaceToDepth": ["mode"],
    "SwiGLU": ["alpha"],
    "Unpack": [],
}


def onnx_rows(listed: list[str]) -> dict[str, set[str]]:
    names = {name for name in listed if not name.startswith(TFLITE)} | {"Constant"}
    standard = {schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain}
    standard |= set(LATER_ATTRIBUTES)
    contributed = {name for name in names if name.startswith(CONTRIBUTED)}
    return {
        "ONNX": names & standard,
        "`com.microsoft`": {name.removeprefix(CONTRIBUTED) for name in contributed},
        "Others": names - standard - contributed,
        "ONNX, **not** supported": standard - names,
    }


def tflite_rows(listed: list[str]) -> dict[str, set[str]]:
    names = {name.removeprefix(TFLITE) for name in listed if name.startswith(TFLITE)}
    custom = {name for name in names if name.startswith(CUSTOM)}
    return {"Builtin": names - custom, "Custom": {name.removeprefix(CUSTOM) for name in custom}}


def with_table(page: Path, rows: dict[str, set[str]]) -> str:
    lines = ["| Set | Count | Operators |", "|---|---|---|"]
    lines += [f"| {title} | {len(row)} | {', '.join(sorted(row))} |" for title, row in rows.items()]
    return TABLE.sub("\n".join(lines) + "\n", page.read_text())


def updated_pages(binary: Path) -> dict[Path, str]:
    listed = subprocess.check_output([binary, "inspect", "--operators"], text=True).split()
    pages = {"operators.md": onnx_rows(listed), "tflite.md": tflite_rows(listed)}
    return {
        ROOT / "docs" / name: with_table(ROOT / "docs" / name, rows) for name, rows in pages.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, nargs="?", default=ROOT / "build" / "ocellus")
    for page, text in updated_pages(parser.parse_args().binary).items():
        page.write_text(text)


if __name__ == "__main__":
    main()

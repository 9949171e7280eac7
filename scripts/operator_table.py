"""Rewrites the table in docs/operators.md from `ocellus inspect --operators`."""

import argparse
import re
import subprocess
from pathlib import Path

import onnx

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "operators.md"
TABLE = re.compile(r"(?<=<!-- table -->\n).*(?=<!-- end of table -->)", re.DOTALL)
CONTRIBUTED = "com.microsoft."


def updated_page(binary: Path) -> str:
    listed = subprocess.check_output([binary, "inspect", "--operators"], text=True).split()
    names = {name for name in listed if not name.startswith("tflite.")} | {"Constant"}
    standard = {schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain}
    contributed = {name for name in names if name.startswith(CONTRIBUTED)}
    rows = {
        "ONNX": names & standard,
        "`com.microsoft`": {name.removeprefix(CONTRIBUTED) for name in contributed},
        "Others": names - standard - contributed,
        "ONNX, **not** supported": standard - names,
    }
    lines = ["| Set | Count | Operators |", "|---|---|---|"]
    lines += [f"| {title} | {len(row)} | {', '.join(sorted(row))} |" for title, row in rows.items()]
    return TABLE.sub("\n".join(lines) + "\n", PAGE.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, nargs="?", default=ROOT / "build" / "ocellus")
    PAGE.write_text(updated_page(parser.parse_args().binary))


if __name__ == "__main__":
    main()

"""The order of folders in docs/architecture.md is the order of the includes."""

import re

from harness import ROOT


def test_a_folder_includes_only_folders_below_it():
    table = (ROOT / "docs" / "architecture.md").read_text()
    order = re.findall(r"^\| `src/(\w+)/`", table, re.MULTILINE)
    assert sorted(order) == sorted(path.name for path in (ROOT / "src").iterdir() if path.is_dir())
    upward = [
        f"{file.relative_to(ROOT)} includes {included}/"
        for position, folder in enumerate(order)
        for file in (ROOT / "src" / folder).rglob("*.[ch]")
        for included in re.findall(r'^#include ["<](\w+)/', file.read_text(), re.MULTILINE)
        if included in order[:position]
    ]
    assert upward == []

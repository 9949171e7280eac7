import json
import re

import onnx
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

import operator_table
from harness import BINARY, ocellus


def test_the_pages_are_current():
    for page, text in operator_table.updated_pages(BINARY).items():
        assert page.read_text() == text, "run scripts/operator_table.py"


def test_each_operator_is_listed_once():
    names = json.loads(ocellus("inspect", "--operators", "--json").stdout)["supported"]
    assert names == sorted(set(names))
    assert {"Conv", "com.microsoft.FastGelu", "tflite.CONV_2D"} <= set(names)
    assert "tflite.Conv" not in names


def test_the_builder_knows_each_operators_attributes():
    text = (operator_table.ROOT / "src/ops/user/attributes.c").read_text()
    rows = dict(re.findall(r'{"([\w.]+)",\s*"([^"]*)"}', re.sub(r'"\s+"', "", text)))
    schemas = sorted(get_all_operator_schema(), key=lambda schema: schema.since_version)
    schemas += onnx.defs.get_all_schemas()
    newest = {f"{each.domain}.{each.name}".lstrip("."): each.attributes for each in schemas}
    for name, added in operator_table.LATER_ATTRIBUTES.items():
        newest[name] = {*newest.get(name, []), *added}
    names = ocellus("inspect", "--operators").stdout.split()
    wanted = {name: newest[name] for name in names if not name.startswith("tflite.")}
    assert rows == {name: ", ".join(sorted(found)) for name, found in wanted.items() if found}


def test_the_list_takes_no_model():
    assert "nothing but --json" in ocellus("inspect", "--operators", "a.onnx", status=2).stderr

import json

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


def test_the_list_takes_no_model():
    assert "nothing but --json" in ocellus("inspect", "--operators", "a.onnx", status=2).stderr

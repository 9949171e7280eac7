"""ONNX's own node tests. Each passes within its tolerance or is refused; none is answered wrongly.

`python tests/python/test_node_tests.py [DEVICE [PATTERN]]` prints the pass rate by operator.
"""

import collections
import functools
import json
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

from harness import BINARY, RUN_ALL, run_arguments

FOLDER = Path(onnx.__file__).parent / "backend" / "test" / "data" / "node"
TYPES = {TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.BOOL}
TYPES |= {
    getattr(TensorProto, f"{sign}INT{bits}") for sign in ("", "U") for bits in (8, 16, 32, 64)
}
TRAINING = re.compile(r"training|adagrad|adam|momentum|gradient|_nllloss|_sce_")
SLICE = 10


@functools.cache
def load(name):
    return onnx.load(FOLDER / name / "model.onnx")


@functools.cache
def names():
    """The tests whose inputs and outputs all have one of TYPES, training and losses aside."""

    def counts(name):
        graph = load(name).graph
        values = [*graph.input, *graph.output]
        return all(value.type.tensor_type.elem_type in TYPES for value in values)

    everything = sorted(path.name for path in FOLDER.iterdir())
    return [name for name in everything if not TRAINING.search(name) and counts(name)]


def tensors(name, kind, count):
    files = [FOLDER / name / "test_data_set_0" / f"{kind}_{i}.pb" for i in range(count)]
    return [numpy_helper.to_array(onnx.load_tensor(file)) for file in files]


def compare(name, actual, expected):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    if np.issubdtype(expected.dtype, np.floating):
        own = FOLDER / name / "data.json"
        limits = json.loads(own.read_text()) if own.exists() else {"rtol": 1e-3, "atol": 1e-7}
        np.testing.assert_allclose(actual, expected, rtol=limits["rtol"], atol=limits["atol"])
    else:
        np.testing.assert_array_equal(actual, expected)


@functools.cache
def outcome(name, device):
    """("passed", ""), ("refused", the reason) or ("wrong", what happened)."""
    graph = load(name).graph
    values = tensors(name, "input", len(graph.input))
    inputs = {value.name: array for value, array in zip(graph.input, values, strict=True)}
    with tempfile.TemporaryDirectory() as folder:
        arguments = run_arguments(Path(folder), FOLDER / name / "model.onnx", inputs, device)
        finished = subprocess.run(
            [BINARY, *arguments, "--json"], capture_output=True, text=True, timeout=600, check=False
        )
        message = finished.stderr.strip()
        if finished.returncode == 3 and message:
            return "refused", message
        if finished.returncode != 0:
            return "wrong", f"exit status {finished.returncode}: {message}"
        report = json.loads(finished.stdout)
        if report["notice"]:
            return "wrong", f"the check blames a sound driver: {report['notice']}"
        outputs = report["outputs"]
        try:
            for output, expected in zip(
                outputs, tensors(name, "output", len(graph.output)), strict=True
            ):
                compare(name, np.load(output["file"]), expected)
        except AssertionError as error:
            return "wrong", str(error)
    return "passed", ""


def chosen(device):
    if device == "reference" or RUN_ALL:
        return names()
    return random.Random(device).sample(
        [name for name in names() if "_expanded" not in name], SLICE
    )


@pytest.mark.slow
def test_no_answer_is_wrong_and_85_percent_pass(device):
    outcomes = {name: outcome(name, device) for name in chosen(device)}
    wrong = [f"{name}: {why}" for name, (kind, why) in outcomes.items() if kind == "wrong"]
    assert not wrong, "\n".join(wrong)
    refused = [name for name, (kind, _) in outcomes.items() if kind == "refused"]
    assert [name for name in refused if outcome(name, "reference")[0] == "passed"] == []
    if len(outcomes) == len(names()):
        assert len(outcomes) - len(refused) >= 0.85 * len(outcomes) > 1000


def print_rates(device="reference", pattern=""):
    """A test of several nodes counts under the operator that it spells out."""
    groups = collections.defaultdict(list)
    for name in names():
        if re.search(pattern, name):
            short = name.split("_expanded")[0]
            graph = load(short if (FOLDER / short).exists() else name).graph
            groups[graph.node[-1].op_type].append(name)
    totals = collections.Counter()
    for operator, members in sorted(groups.items()):
        outcomes = {name: outcome(name, device) for name in members}
        kinds = collections.Counter(kind for kind, _ in outcomes.values())
        totals += kinds
        reason = next((why for kind, why in outcomes.values() if kind == "refused"), "")
        print(f"{operator:28}{kinds['passed']:4} of {len(members):<4}{reason[-120:]}".rstrip())
        for name, (kind, why) in outcomes.items():
            if kind == "wrong":
                print(f"    WRONG {name}: {' '.join(why.split())[:300]}")
    print(f"{totals['passed'] / totals.total():.1%} pass on {device}: {dict(totals)}")


if __name__ == "__main__":
    print_rates(*sys.argv[1:])

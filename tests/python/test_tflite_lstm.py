"""UNIDIRECTIONAL_SEQUENCE_LSTM against LiteRT."""

import numpy as np
import pytest

import harness
from harness import also_on, random
from tflite_harness import RELU, Operator, Tensor, check, constant, inputs_of, make_model, save

TANH = 4
UNITS = 5
INPUT_GATE = dict.fromkeys([1, 5, 9, 12])


def state(batch=2, dtype=np.float32):
    """Marked as constant only so that it is no input; it has no buffer."""
    return constant(np.zeros((batch, UNITS), dtype), fields={"isVariable": True, "buffer": 0})


def lstm(x, changes=None, peepholes=False, **fields):
    """`changes` replaces inputs by their numbers."""
    batch = x.value.shape[fields.get("timeMajor", 0)]
    inputs = [x, *random(4, UNITS, x.value.shape[2]), *random(4, UNITS, UNITS)]
    inputs += list(random(3, UNITS)) if peepholes else [None] * 3
    inputs += [*random(4, UNITS), None, None, state(batch), state(batch), *[None] * 4]
    inputs = [(changes or {}).get(i, given) for i, given in enumerate(inputs)]
    out = Tensor(np.zeros((*x.value.shape[:2], UNITS), x.value.dtype), x.scale)
    fields = {"fusedActivationFunction": TANH} | fields
    return Operator(
        "UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, "UnidirectionalSequenceLSTM", out, **fields
    )


@also_on("gles")
def test_as_keras_converts_it(tmp_path, device):
    check(tmp_path, [lstm(Tensor(random(2, 6, 3)), cellClip=10.0)], device)


@pytest.mark.parametrize(
    "form",
    [
        {"timeMajor": True},
        {"cellClip": 0.25},
        {"peepholes": True, "cellClip": 0.25},
        {"changes": INPUT_GATE},
        {"changes": INPUT_GATE, "peepholes": True},
    ],
)
def test_two_layers_of_each_variant(tmp_path, form):
    first = lstm(Tensor(random(2, 6, 3)), **form)
    check(tmp_path, [first, lstm(first.outputs[0], **form)], "reference")


def test_dynamic_range_weights(tmp_path):
    x = Tensor(random(2, 6, UNITS))
    levels = random(8, UNITS, UNITS, dtype=np.int8, low=-127, high=127)
    scales = random(8, low=0.002, high=0.01)
    biases = dict(enumerate(random(4, UNITS), 12))
    quantised = {1 + i: constant(levels[i], scales[i]) for i in range(8)}
    real = {1 + i: levels[i] * scales[i] for i in range(8)}
    check(tmp_path, [lstm(x, quantised | biases)], "reference", same_as=[lstm(x, real | biases)])


def refusal(folder, operators, status=3):
    inputs = {"t0": inputs_of(operators)[0].value}
    return harness.refusal(save(folder, make_model(operators)), inputs, status)


@pytest.mark.parametrize(
    ("form", "status", "words"),
    [
        ({"changes": {16: random(UNITS, UNITS)}}, 3, "a projection"),
        ({"changes": dict(enumerate(random(4, UNITS), 20))}, 3, "layer normalisation"),
        ({"diagonalRecurrentTensors": True}, 3, "diagonal"),
        ({"fusedActivationFunction": RELU}, 3, "other than tanh"),
        ({"changes": {18: random(2, UNITS)}}, 2, "input 18 must be a variable"),
        (
            {"changes": {18: Tensor(random(2, UNITS), fields={"isVariable": True})}},
            3,
            "between runs",
        ),
        ({"changes": {3: None}}, 2, "input 3 is missing"),
    ],
)
def test_other_variants_are_refused(tmp_path, form, status, words):
    assert words in refusal(tmp_path, [lstm(Tensor(random(2, 6, 3)), **form)], status)


def test_integers_are_refused(tmp_path):
    x = Tensor(random(2, 6, 3, dtype=np.int8), 0.1)
    states = {18: state(dtype=np.int8), 19: state(dtype=np.int16)}
    assert "its input is int8" in refusal(tmp_path, [lstm(x, states)])


def test_a_state_that_another_operator_reads_is_refused(tmp_path):
    first = lstm(Tensor(random(2, 6, 3)))
    cell = first.inputs[19]
    for second in [lstm(first.outputs[0], {19: cell}), Operator("RELU", [cell])]:
        assert "between runs" in refusal(tmp_path, [first, second])

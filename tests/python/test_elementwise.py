"""Elementwise operators over their whole range, and how their chains fuse."""

import itertools

import numpy as np
import pytest

from harness import (
    SWEPT_DEVICES,
    check_all,
    make_model,
    node,
    ocellus,
    oracle,
    random,
    refusal,
    run,
    single_node,
)

SIZES = np.concatenate([np.geomspace(1e-12, 3e37, 300), np.linspace(0, 12, 481), [88.7, 89, 104]])
FLOATS = np.concatenate([SIZES, -SIZES, [np.pi, np.inf, -np.inf, np.nan]]).astype(np.float32)
FUNCTIONS = {
    **{
        name: getattr(np, name.lower())
        for name in ["Sin", "Cos", "Tan", "Sinh", "Cosh", "Tanh", "Exp", "Log"]
    },
    **{
        f"A{name}": getattr(np, f"arc{name}")
        for name in ["sin", "cos", "tan", "sinh", "cosh", "tanh"]
    },
    **{name: getattr(np, name.lower()) for name in ["Sqrt", "Reciprocal", "Sign", "Floor", "Ceil"]},
    "Round": np.rint,
    "Softplus": lambda x: np.logaddexp(x, 0),
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "Elu": lambda x: np.where(x < 0, np.expm1(x), x),
    "IsNaN": np.isnan,
    "IsInf": np.isinf,
}


def assert_each_close(actual, expected, name, rtol=2e-5):
    """Unlike `assert_close`, relative to each value. Denormals may be flushed."""
    expected = expected.astype(actual.dtype)
    np.testing.assert_allclose(actual, expected, rtol=rtol, atol=2e-38, err_msg=name)


def pairs(values, dtype):
    a, b = np.array(list(itertools.product(values, values))).astype(dtype).T
    return {"a": a, "b": b}


@pytest.mark.slow
@np.errstate(all="ignore")
@pytest.mark.parametrize("device", SWEPT_DEVICES)
def test_functions_over_all_floats(device):
    nodes = [node(name, "x", name) for name in FUNCTIONS]
    model = make_model(nodes, {"x": FLOATS}, outputs=list(FUNCTIONS))
    for name, actual in zip(FUNCTIONS, run(model, {"x": FLOATS}, device).outputs, strict=True):
        assert_each_close(actual, FUNCTIONS[name](FLOATS.astype(np.float64)), name)


@pytest.mark.parametrize("device", SWEPT_DEVICES)
def test_smooth_activations(device):
    nodes = [node(name, "x", name) for name in ("Erf", "Gelu", "Mish", "Selu", "Softsign")]
    nodes += [node("Celu", "x", "celu", alpha=2.0), node("Gelu", "x", "fast", approximate="tanh")]
    nodes += [node("QuickGelu", "x", "quick", domain="com.microsoft")]
    if device == "reference":
        nodes += [node(n, "x bias", n, domain="com.microsoft") for n in ("FastGelu", "BiasGelu")]
    x = FLOATS[np.abs(FLOATS) < 200]
    inputs = {"x": x, "bias": random(len(x))}
    model = make_model(nodes, inputs, outputs=[n.output[0] for n in nodes], opset=20)
    for actual, wanted in zip(
        run(model, inputs, device).outputs, oracle(model, inputs), strict=True
    ):
        np.testing.assert_allclose(actual, wanted, rtol=1e-5, atol=1e-6)


@np.errstate(all="ignore")
@pytest.mark.parametrize("device", SWEPT_DEVICES)
def test_powers_and_remainders(device):
    sizes = [0, 1e-20, 0.3, 0.5, 1, 2, 3, 7.25, 33, 40, 1e10, np.inf]
    inputs = pairs([*sizes, *(-size for size in sizes[1:]), np.nan], np.float32)
    nodes = [node("Pow", "a b", "power"), node("Mod", "a b", "rest", fmod=1)]
    nodes += [node("Max", "a b", "larger"), node("Min", "a b", "smaller")]
    model = make_model(nodes, inputs, outputs=[n.output[0] for n in nodes])
    power, rest, larger, smaller = run(model, inputs, device).outputs
    a, b = inputs.values()
    assert_each_close(power, a.astype(np.float64) ** b, "Pow")
    np.testing.assert_array_equal(rest, np.fmod(a, b))
    np.testing.assert_array_equal(larger, np.maximum(a, b))
    np.testing.assert_array_equal(smaller, np.minimum(a, b))


@pytest.mark.parametrize("device", ["reference", "opencl"])
def test_nan_comes_through_relu_and_clip(device):
    x = np.array([np.nan, -np.nan, -1, 7], np.float32)
    bounds = {"low": np.float32(0), "high": np.float32(6)}
    check_all([node("Relu", "x", "y"), node("Clip", "x low high", "z")], {"x": x}, bounds, device)


def test_where_is_not_harmed_by_the_other_side(device):
    inputs = {"a": random(3, 5), "b": random(3, 5)}
    inputs["a"][0], inputs["b"][1] = np.inf, np.nan
    nodes = [node("Greater", "a zero", "c"), node("Where", "c a b", "y")]
    check_all(nodes, inputs, {"zero": np.float32(0)}, device)


@np.errstate(all="ignore")
@pytest.mark.parametrize(
    ("device", "dtype"),
    [("reference", t) for t in ("int8", "uint8", "int16", "uint16", "int32", "uint32")]
    + [("gles", "int16"), ("gles-fragment", "uint32"), ("vulkan", "int32")],
)
def test_integers_wrap_at_their_width(device, dtype):
    top = min(np.iinfo(dtype).max, 2**31 - 1)
    inputs = pairs([1, 2, 7, 100, top] + ([-1, -7, -top] if np.iinfo(dtype).min else []), dtype)
    a, b = inputs.values()
    d = a * b - b - b
    nodes = [node("Mul", "a b", "p"), node("Sub", "p b", "q"), node("Sub", "q b", "d")]
    cases = [
        (node("Div", "d b", "quotient"), np.trunc(d / b).astype(np.int64).astype(dtype)),
        (node("Mod", "d b", "modulo"), d % b),
        (node("Mod", "d b", "rest", fmod=1), np.fmod(d, b)),
        (node("Max", "d b", "larger"), np.maximum(d, b)),
        (node("Less", "d b", "less"), d < b),
        (node("Abs", "d", "size"), np.abs(d)),
        (node("BitwiseNot", "d", "flipped"), ~d),
        (node("Cast", "d", "real", to=1), d.astype(np.float32)),
        (node("Cast", "d", "short", to=5), d.astype(np.int16)),
    ]
    nodes += [each for each, _ in cases]
    model = make_model(nodes, inputs, outputs=[each.output[0] for each, _ in cases], opset=18)
    for actual, (each, wanted) in zip(run(model, inputs, device).outputs, cases, strict=True):
        np.testing.assert_array_equal(actual, wanted, each.output[0], strict=True)


@pytest.mark.parametrize("device", SWEPT_DEVICES)
def test_integer_powers_are_exact(device):
    inputs = {"a": np.array([3, -2, 0, -1, 8, 7], np.int64)}
    inputs |= {"b": np.array([19, 29, 0, -3, 1, -1], np.int64)}
    inputs |= {"real": np.array([19, 3, 2, 2, 0.5, 1.5], np.float32)}
    check_all([node("Pow", "a b", "y"), node("Pow", "a real", "z")], inputs, {}, device)


@pytest.mark.parametrize(
    ("dtype", "nodes"),
    [
        ("int64", [node("Mul", "x x", "square"), node("Div", "square x", "y")]),
        ("int64", [node("Pow", "x x", "y")]),
        ("int64", [node("ReduceProd", "x", "y")]),
        ("uint64", [node("BitwiseNot", "x", "y")]),
        (
            "uint64",
            [
                node("Constant", [], "n", value_int=20),
                node("CastLike", "n x", "places"),
                node("BitShift", "x places", "y", direction="LEFT"),
            ],
        ),
        ("float32", [node("Mul", "x x", "square"), node("Cast", "square", "y", to=7)]),
    ],
)
def test_a_result_beyond_32_bits_is_refused(dtype, nodes):
    inputs = {"x": np.array([3, 65536, 65536], dtype)}
    assert "does not fit 32 bits" in refusal(make_model(nodes, inputs, opset=18), inputs, 3)


def test_clip_with_the_ends_of_int64():
    x = np.array([-5, 5], np.int64)
    model = single_node("Clip", {"x": x}, {"low": np.int64(0), "high": np.int64(2**63 - 1)})
    assert run(model, {"x": x}, "reference").outputs[0].tolist() == [0, 5]


@np.errstate(all="ignore")
@pytest.mark.parametrize("device", SWEPT_DEVICES)
def test_a_cast_to_float16_rounds_even_when_fused(device):
    x = np.concatenate([FLOATS, np.float32([2049, 2051, 65519, 65520])])
    nodes = [node("Cast", "x", "half", to=10), node("Cast", "half", "y", to=1)]
    (actual,) = run(make_model(nodes, {"x": x}), {"x": x}, device).outputs
    np.testing.assert_array_equal(actual, x.astype(np.float16).astype(np.float32))


ERF = "Div c root t; Erf t e; Add e one f"
CHAINS = {
    "swish": "Sigmoid c s; Mul c s y",
    "square": "Mul c c y",
    "gelu": f"{ERF}; Mul c f g; Mul g half y",
    "gelu with the half first": f"Mul c half h; {ERF}; Mul h f y",
    "gelu with the half inside": f"{ERF}; Mul half f g; Mul c g y",
    "gelu of a sum, in a sum": "Add c bias d; Div d root t; Erf t e; Add e one f; Mul d f g;"
    "Mul g half h; Add h bias y",
    "nearly gelu": "Div root c t; Erf t e; Add e one f; Mul c f g; Mul g half y",
    "tanh gelu": "Mul half c h; Pow c three p; Add c p r; Tanh r t; Add t one f; Mul h f y",
    "two in a row": "Sigmoid c s; Mul c s d; Softplus d p; Tanh p t; Sub t d y",
    "scales inside": "Add c bias d; Mul d bias e; Add e bias f; Sub c f y",
}


@pytest.mark.parametrize(
    ("device", "chain"),
    [*(("reference", name) for name in CHAINS), *((d, "tanh gelu") for d in ("gles", "vulkan"))],
)
def test_a_chain_that_reads_its_input_twice_fuses(device, chain):
    lines = [line.split() for line in CHAINS[chain].split(";")]
    nodes = [node("Conv", "x w", "c"), *(node(w[0], w[1:-1], w[-1:]) for w in lines)]
    numbers = {"root": 2**0.5, "one": 1, "half": 0.5, "three": 3}
    constants = {name: np.float32(value) for name, value in numbers.items()}
    constants |= {"w": random(5, 3, 1, 1), "bias": random(5, 1, 1)}
    result = check_all(nodes, {"x": random(2, 3, 4, 5)}, constants, device)
    assert result.report["steps"] == 3  # in, the convolution, out


def test_cases_on_which_other_engines_failed(device):
    """An expanding first operand, a norm's epsilon, GELU's tails and a negative base."""
    ramp = np.arange(1, 11).reshape(1, 10, 1)
    given = {"a": ramp, "b": [1, 2, 3], "full": np.tile([1, 2, 3], (1, 10, 1))}
    given |= {"variance": [0.84, 0], "tails": [-20, -13.24, 1, 20.625]}
    given |= {"base": [-2, -2, 0], "exponent": [2, 3, 0]}
    inputs = {name: np.float32(values) for name, values in given.items()}
    products = ["a b", "b a", "a full", "full a"]
    nodes = [node("Mul", pair, f"product{i}") for i, pair in enumerate(products)]
    nodes += [node("Add", "variance epsilon", "sum"), node("Sqrt", "sum", "deviation")]
    nodes += [node("Reciprocal", "deviation", "inverse"), node("Pow", "base exponent", "power")]
    nodes += [node("Gelu", "tails", "gelu", approximate="tanh")]
    expected = {f"product{i}": ramp * [1, 2, 3] for i in range(4)}
    expected |= {
        "inverse": [1.09108, 316.228],
        "power": [4, -8, 1],
        "gelu": [0, 0, 0.841192, 20.625],
    }
    model = make_model(nodes, inputs, {"epsilon": np.float32(1e-5)}, list(expected), opset=20)
    for actual, name in zip(run(model, inputs, device).outputs, expected, strict=True):
        assert_each_close(actual, np.array(expected[name]), name, rtol=1e-5)


def test_a_whole_quotient_stays_whole(device):
    wholes, divisors = np.meshgrid(np.arange(-40, 41), np.arange(1, 200))
    inputs = {"a": np.float32(wholes * divisors), "b": np.float32(divisors)}
    inputs["c"] = np.float32(wholes * 41)
    nodes = [node("Div", "a b", "q"), node("Floor", "q", "down"), node("Ceil", "q", "up")]
    nodes += [node("Div", "c by", "r"), node("Cast", "r", "cut", to=7)]
    model = make_model(nodes, inputs, {"by": np.float32(41)}, ["down", "up", "cut"])
    for output in run(model, inputs, device).outputs:
        np.testing.assert_array_equal(output, wholes)


# The software drivers divide exactly, so only the plan shows this without a GPU.
@pytest.mark.parametrize("rounding", ["Floor", "Ceil", "Round", "Cast"])
def test_rounding_asks_for_an_exact_quotient(tmp_path, rounding):
    last = node(rounding, "q", "y", **({"to": 7} if rounding == "Cast" else {}))
    model = make_model([node("Div", "a b", "q"), last], {"a": random(9), "b": random(9)})
    path = tmp_path / "model.onnx"
    path.write_bytes(model.SerializeToString())
    assert "divide_exactly" in ocellus("inspect", path, "--plan", "--device", "reference").stdout

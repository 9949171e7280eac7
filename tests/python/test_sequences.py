"""Products, attention and recurrent layers against ONNX Runtime."""

import json
from random import Random

import numpy as np
import onnx
import pytest

from harness import assert_close, check, ocellus, oracle, random, refusal, run, single_node

MICROSOFT = {"domain": "com.microsoft"}


def seeds(count, *drivers):
    """The seeds run on `reference`, and the first one on these devices too."""
    cases = [("reference", seed) for seed in range(count)]
    cases += [pytest.param(device, 0, marks=pytest.mark.slow) for device in drivers]
    return pytest.mark.parametrize(("device", "seed"), cases)


def model_of(operator, values, constant=(), outputs=("y",), **options):
    """A node with these inputs, of which those that are None are left out; and what to feed it."""
    model = single_node(operator, {}, values, outputs, **options)
    fed = {n: value for n, value in values.items() if value is not None and n not in constant}
    kept = [each for each in model.graph.initializer if each.name in constant]
    model.graph.ClearField("initializer")
    model.graph.initializer.extend(kept)
    for name, value in fed.items():
        code = onnx.helper.np_dtype_to_tensor_dtype(value.dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, code, value.shape))
    return model, fed


def maybe(pick, value):
    return pick.choice([None, value])


# ---- Products


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("ij,jk", [(3, 5), (5, 2)]),
        ("bA", [(3, 5)]),
        ("ii", [(4, 4)]),
        ("...ii -> ...i", [(2, 3, 3)]),
        ("iji,jk->ki", [(3, 2, 3), (2, 5)]),
        ("i,j", [(3,), (5,)]),
        (",i->i", [(), (5,)]),
        ("bhqd,bhkd->bhqk", [(2, 3, 5, 6), (2, 3, 7, 6)]),
        ("...ij,...jk", [(2, 1, 3, 5), (4, 5, 2)]),
        ("i...j,j...->...i", [(3, 2, 1, 5), (5, 1, 4)]),
        ("ab,bc,cd,xa->d", [(2, 3), (3, 4), (4, 5), (3, 2)]),
        ("abcd,dbe->eac", [(2, 3, 4, 5), (5, 3, 2)]),
        ("ij,ij->i", [(3, 1), (3, 4)]),
        ("ij,jk", [(3, 0), (0, 2)]),
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_einsum(equation, shapes, dtype):
    inputs = {f"x{i}": random(*s, dtype=dtype, low=-9, high=9) for i, s in enumerate(shapes)}
    model, _ = model_of("Einsum", inputs, equation=equation)
    expected = np.asarray(np.einsum(equation.replace(" ", ""), *inputs.values()))
    assert_close(run(model, inputs, "reference").outputs[0], expected)


@pytest.mark.parametrize("equation", ["ij,jk", "i", "ijk", "ii", "ij->ii", "ij->k", "i.j", "i1"])
def test_a_bad_equation(equation):
    model, inputs = model_of("Einsum", {"x": random(2, 3)}, equation=equation)
    assert f'its equation "{equation}"' in refusal(model, inputs, 2)


def test_integer_matmul_is_exact():
    a, b = (random(*s, dtype=np.int32, low=-9999, high=9999) for s in [(2, 3, 9), (9, 4)])
    check(*model_of("MatMul", {"a": a, "b": b}), "reference")


@pytest.mark.parametrize("device", ["reference", "gles"])
def test_a_batch_of_odd_sizes_keeps_its_nan_to_itself(device):
    a, b = random(3, 9, 5), random(3, 5, 61)
    a[1, 2, 0] = np.nan
    check(*model_of("MatMul", {"a": a, "b": b}), device)


@seeds(6)
def test_fused_matmul(device, seed):
    flags = {n: Random(f"{seed}{n}").randrange(2) for n in ("transA", "transB")}
    flags |= {n: Random(f"{seed}{n}").randrange(2) for n in ("transBatchA", "transBatchB")}
    inputs = {"a": random(3, 3, 3, 3), "b": random(3, 3, 3, 3)}
    check(*model_of("FusedMatMul", inputs, alpha=0.3, **flags, **MICROSOFT), device)


@pytest.mark.parametrize(
    ("name", "numbers"),
    [("Relu", None), ("LeakyRelu", [0.2]), ("Clip", [-0.5, 1.0]), ("HardSigmoid", [0.3, 0.4])],
)
def test_fused_conv(name, numbers):
    inputs = {"x": random(1, 3, 5, 5), "w": random(4, 3, 3, 3), "b": random(4)}
    inputs["z"] = random(1, 4, 3, 3)
    options = {"activation": name, "activation_params": numbers}
    check(*model_of("FusedConv", inputs, ("w", "b"), **options, **MICROSOFT), "reference")


# ---- Attention


@seeds(24, "gles-fragment", "vulkan")
def test_attention(device, seed):
    pick = Random(seed)
    shared, past, is_flat = pick.choice([1, 2, 4]), pick.choice([0, 3]), pick.randrange(2)

    def heads(count, length, size):
        return random(2, length, count * size) if is_flat else random(2, count, length, size)

    mask = random(*pick.choice([(), (2, 1), (1, 4), (2, 4)]), 5, past + 5)
    mask[..., 0] = 1
    inputs = {"q": heads(4, 5, 6), "k": heads(shared, 5, 6), "v": heads(shared, 5, 3)}
    inputs["mask"] = pick.choice([None, mask, mask > 0])
    inputs["pk"] = random(2, shared, past, 6) if past else None
    inputs["pv"] = random(2, shared, past, 3) if past else None
    options = {"q_num_heads": 4, "kv_num_heads": shared} if is_flat else {}
    options |= {"is_causal": pick.randrange(2), "scale": maybe(pick, 0.7)}
    options |= {"softcap": maybe(pick, 0.8), "qk_matmul_output_mode": pick.choice([0, 1, 3])}
    outputs = ["y", "keys", "values", "scores"] if past else ["y"]
    check(*model_of("Attention", inputs, (), outputs, opset=23, **options), device)


@pytest.mark.parametrize("device", ["reference", "gles"])
def test_a_query_with_no_key_gives_zeros(device):
    inputs = {name: random(1, 2, 3, 4) for name in "qkv"} | {"mask": np.tri(3, k=-1, dtype=bool)}
    result = check(*model_of("Attention", inputs, opset=23), device)
    assert not result.outputs[0][:, :, 0].any()


@seeds(8, "gles")
def test_rotary_embedding(device, seed):
    rotated = 4 if seed & 1 else 6
    inputs = {"x": random(2, 5, 18) if seed & 2 else random(2, 3, 5, 6)}
    inputs |= {name: random(9, rotated // 2) for name in ("cos", "sin")}
    inputs["positions"] = random(2, 5, dtype=np.int64, low=0, high=8)
    options = {"interleaved": int(seed < 4), "rotary_embedding_dim": rotated, "num_heads": 3}
    check(*model_of("RotaryEmbedding", inputs, opset=23, **options), device)


def key_mask(pick, keys):
    flags = random(2, keys, dtype=np.int32, low=0, high=1)
    flags[:, 0] = 1
    return pick.choice([None, flags, np.array([keys, 2], np.int32)])


@seeds(12)
def test_packed_attention(device, seed):
    pick = Random(seed)
    past = pick.choice([0, 3])
    widths = [6, 6, 6 if past else 10]
    inputs = {"x": random(2, 5, 7), "w": random(7, sum(widths)), "b": random(sum(widths))}
    inputs["mask"] = np.array([5, 4, 0, 2], np.int32) if seed == 1 else key_mask(pick, past + 5)
    inputs["past"] = random(2, 2, 2, past, 3) if past else None
    inputs["bias"] = None if past else maybe(pick, random(1, 2, 5, 5))
    options = {"num_heads": 2, "qkv_hidden_sizes": widths, "unidirectional": int(seed % 3 == 0)}
    outputs = ["y", "present"] if past else ["y"]
    check(*model_of("Attention", inputs, ("w", "b"), outputs, **options, **MICROSOFT), device)


@pytest.mark.parametrize("seed", range(12))
def test_multi_head_attention(seed):
    pick = Random(seed)
    past, keys = pick.choice([(0, 5), (3, 5), (0, 7)])
    inputs = {"q": random(2, 5, 6), "k": random(2, keys, 6), "v": random(2, keys, 6)}
    if seed % 4 == 3 and not past:
        inputs |= {name: random(2, 2, keys, 3) for name in "kv"}
    inputs |= {"b": maybe(pick, random(18)), "mask": key_mask(pick, past + keys)}
    inputs["bias"] = maybe(pick, random(2, 1, 5, past + keys))
    inputs |= {name: random(2, 2, past, 3) if past else None for name in ("pk", "pv")}
    options = {"num_heads": 2, "unidirectional": int(keys == 5 and seed % 2)}
    outputs = ["y", "keys", "values"] if past else ["y"]
    check(*model_of("MultiHeadAttention", inputs, (), outputs, **options, **MICROSOFT), "reference")


# ---- Recurrent layers

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
WEIGHTS = ("w", "r", "b", "p")


def recurrent(operator, pick, times=4):
    """Inputs, outputs and attributes."""
    direction = pick.choice(["forward", "reverse", "bidirectional"])
    count, width = 1 + (direction == "bidirectional"), 5 * GATES[operator]
    inputs = {"x": random(times, 3, 2), "w": random(count, width, 2), "r": random(count, width, 5)}
    inputs["b"] = maybe(pick, random(count, 2 * width))
    inputs["lengths"] = maybe(pick, np.array([2, times, pick.randrange(2)], np.int32))
    inputs["h"] = maybe(pick, random(count, 3, 5))
    options = {"direction": direction, "hidden_size": 5, "clip": maybe(pick, 0.6)}
    if operator == "LSTM":
        inputs |= {"c": maybe(pick, random(count, 3, 5)), "p": maybe(pick, random(count, 15))}
        options["input_forget"] = pick.randrange(2)
    if operator == "GRU":
        options["linear_before_reset"] = pick.randrange(2)
    if pick.randrange(2):
        each = {"RNN": 1, "GRU": 2, "LSTM": 3}[operator] * count
        options["activations"] = pick.choices(["HardSigmoid", "ScaledTanh", "Affine"], k=each)
        options["activation_alpha"] = [pick.uniform(0.2, 0.6) for _ in range(each)]
        options["activation_beta"] = [pick.uniform(0.2, 0.6) for _ in range(each)]
    return inputs, ["y", "last", "cell"][: 2 + (operator == "LSTM")], options


@pytest.mark.parametrize("operator", GATES)
@pytest.mark.parametrize("seed", range(12))
def test_recurrent(operator, seed):
    inputs, outputs, options = recurrent(operator, Random(seed))
    model, fed = model_of(operator, inputs, WEIGHTS, outputs, **options)
    expected = check(model, fed, "reference").outputs

    # ONNX Runtime has no layout 1.
    inputs |= {name: fed[name].swapaxes(0, 1) for name in ("x", "h", "c") if name in fed}
    actual = run(*model_of(operator, inputs, WEIGHTS, outputs, layout=1, **options), "reference")
    assert_close(actual.outputs[0], expected[0].transpose(2, 0, 1, 3))
    assert_close(actual.outputs[1], expected[1].swapaxes(0, 1))


@pytest.mark.parametrize("device", ["gles", "vulkan"])
def test_lstm_on_a_gpu(device):
    inputs = {"x": random(3, 1, 2), "w": random(1, 20, 2), "r": random(1, 20, 5)}
    check(*model_of("LSTM", inputs, WEIGHTS, hidden_size=5), device)


def test_a_longer_sequence_needs_no_more_programs(tmp_path):
    inputs = {"x": random(200, 1, 2), "w": random(1, 20, 2), "r": random(1, 20, 5)}
    model, fed = model_of("LSTM", inputs, WEIGHTS, hidden_size=5)
    assert_close(run(model, fed, "reference").outputs[0], oracle(model, fed)[0])
    onnx.save(model, tmp_path / "lstm.onnx")
    report = ocellus("inspect", tmp_path / "lstm.onnx", "--plan", "--device", "reference", "--json")
    assert json.loads(report.stdout)["programs"] <= 24

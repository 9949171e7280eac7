"""Functions, branches and loops against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from harness import check, make_model, node, random, refusal, run

X = {"x": np.array([[1, -2, 3], [-4, 5, -6]], np.float32)}
TYPES = {"i": (TensorProto.INT64, ()), "b": (TensorProto.BOOL, ())}


def subgraph(nodes, inputs, outputs):
    """Names that begin with `i` are int64 scalars, those with `b` bools, and the rest float."""

    def values(names):
        return [
            helper.make_tensor_value_info(name, *TYPES.get(name[0], (TensorProto.FLOAT, None)))
            for name in names.split()
        ]

    return helper.make_graph(nodes, "subgraph", values(inputs), values(outputs))


def branch(operator, inputs, output, **attributes):
    return subgraph([node(operator, inputs, output, **attributes)], "", output)


def function(name, inputs, outputs, nodes, **options):
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]
    names = inputs.split(), outputs.split()
    return helper.make_function("local", name, *names, nodes, opsets, **options)


def call(name, inputs, outputs, **attributes):
    return node(name, inputs, outputs, domain="local", **attributes)


def referring(each, name, target):
    kind = onnx.AttributeProto.FLOAT
    each.attribute.append(onnx.AttributeProto(name=name, ref_attr_name=target, type=kind))
    return each


def with_functions(nodes, functions, outputs=None):
    model = make_model(nodes, X, {"half": np.float32(0.5)}, outputs, opset=18)
    model.ir_version = 10
    model.functions.extend(functions)
    return model


def test_functions_pass_attributes_defaults_and_missing_inputs():
    leaky = referring(node("LeakyRelu", "x", "t"), "alpha", "slope")
    inner = function(
        "Inner",
        "x top",
        "y",
        [leaky, node("Clip", ["t", "", "top"], "y")],
        attribute_protos=[helper.make_attribute("slope", 0.25)],
    )
    nodes = [
        referring(call("Inner", "x", "t"), "slope", "gain"),
        referring(node("Constant", "", "c"), "value_float", "gain"),
        node("Add", "t c", "y"),
    ]
    outer = function("Outer", "x", "y t", nodes, attributes=["gain"])
    nodes = [
        call("Inner", "x half", "a"),
        call("Inner", "x", "b", slope=3.0),
        call("Outer", "b", "c d", gain=-2.0),
    ]
    check(with_functions(nodes, [inner, outer], ["a", "c", "d"]), X, "reference")


def test_recursion_and_blow_up_are_refused():
    model = with_functions([call("F0", "x", "y")], [])
    model.functions.extend(
        function(f"F{n}", "x", "y", [call(f"F{1 - n}", "x", "y")]) for n in (0, 1)
    )
    assert "the function 'F0' calls itself" in refusal(model, X, 2)
    del model.functions[:]
    for n in range(30):
        twice = [call(f"F{n + 1}", "x", "t"), call(f"F{n + 1}", "t", "y")]
        model.functions.append(function(f"F{n}", "x", "y", twice))
    assert "expand to more than" in refusal(model, X, 3)


def test_unsupported_operators_inside_are_listed_with_the_rest():
    choice = node(
        "If",
        "x",
        "y",
        then_branch=branch("Bernoulli", "x", "t"),
        else_branch=branch("Multinomial", "x", "e"),
    )
    nodes = [call("F", "x", "a"), node("RandomNormalLike", "a", "y")]
    message = refusal(with_functions(nodes, [function("F", "x", "y", [choice])]), X, 3)
    assert "Bernoulli (1), Multinomial (1), RandomNormalLike (1)" in message


def test_a_known_condition_lowers_one_branch():
    impossible = branch("MatMul", "late late", "e")
    nodes = [
        node("If", "yes", "y", then_branch=branch("Neg", "late", "t"), else_branch=impossible),
        node("Relu", "x", "late"),
    ]
    result = run(make_model(nodes, X, {"yes": np.array(True)}, ["y"]), X, "reference")
    np.testing.assert_array_equal(result.outputs[0], -np.maximum(X["x"], 0))


@pytest.mark.parametrize("device", ["reference", "gles"])
@pytest.mark.parametrize("sign", [-1, 1])
def test_a_condition_from_the_data_selects(device, sign):
    inner = node(
        "If", "b", "t", then_branch=branch("Exp", "x", "u"), else_branch=branch("Neg", "x", "v")
    )
    nodes = [
        node("ReduceSum", "x", "sum", keepdims=0),
        node("Less", "sum zero", "b"),
        node(
            "If",
            "b",
            "y",
            then_branch=subgraph([inner], "", "t"),
            else_branch=branch("Sqrt", "x", "e"),
        ),
    ]
    inputs = {"x": sign * random(2, 5, low=0.1)}
    check(make_model(nodes, inputs, {"zero": np.float32(0)}), inputs, device)


@pytest.mark.parametrize("flag", [False, True])
def test_branches_of_different_shapes_follow_the_given_value(flag):
    branches = {
        "then_branch": branch("Transpose", "x", "t"),
        "else_branch": branch("Neg", "x", "e"),
    }
    inputs = X | {"b": np.array(flag)}
    check(make_model([node("If", "b", "y", **branches)], inputs), inputs, "reference")


def loop(trips, stop):
    nodes = [
        node("Less", "index stop", "b_next"),
        node("Cast", "index", "f", to=TensorProto.FLOAT),
        node("Mul", "state x", "product"),
        node("Add", "product f", "next"),
        node("Tanh", "state", "seen"),
    ]
    body = subgraph(nodes, "index b state", "b_next next seen")
    constants = {"trips": np.int64(trips or 0), "stop": np.int64(stop), "go": np.array(True)}
    repeat = node("Loop", ["" if trips is None else "trips", "go", "x"], "y all", body=body)
    return make_model([repeat], X, constants)


@pytest.mark.parametrize(("trips", "stop"), [(3, 9), (9, 2), (None, 4), (2**62, 1), (1, 0)])
def test_loops_end_by_count_or_condition(trips, stop):
    check(loop(trips, stop), X, "reference")


def test_a_loop_of_no_trips():
    last, seen = run(loop(0, 9), X, "reference").outputs
    np.testing.assert_array_equal(last, X["x"])
    assert seen.shape == (0, 2, 3)


def test_a_trip_that_is_not_taken_cannot_fail():
    body = subgraph([node("Gather", "x place", "row")], "index b", "b row")
    inputs = X | {"place": np.array(7)}
    repeat = node("Loop", ["trips", ""], "rows", body=body)
    model = make_model([repeat], inputs, {"trips": np.int64(0)})
    assert run(model, inputs, "reference").outputs[0].shape == (0, 3)


def test_endless_and_nested_loops_are_refused():
    assert "more than 4096 times" in refusal(loop(None, 2**30), X, 3)
    inner = node("Identity", "x", "s0")
    for n in range(4):
        body = subgraph([inner], f"i{n} b{n} t{n}", f"b{n} s{n}")
        inner = node("Loop", ["trips", "", "x"], f"s{n + 1}", body=body)
    assert "unroll to more than" in refusal(make_model([inner], X, {"trips": np.int64(99)}), X, 3)


@pytest.mark.parametrize("device", ["reference", "gles-fragment"])
def test_scan_with_axes_and_directions(device):
    nodes = [node("Mul", "p q", "t"), node("Add", "state t", "next"), node("Neg", "next", "out")]
    scan = node(
        "Scan",
        "start u v",
        "y first second",
        body=subgraph(nodes, "state p q", "next out t"),
        num_scan_inputs=2,
        scan_input_axes=[1, -1],
        scan_input_directions=[0, 1],
        scan_output_axes=[-1, 0],
        scan_output_directions=[1, 0],
    )
    inputs = {"start": random(2, 3), "u": random(2, 5, 3), "v": random(3, 5)}
    check(make_model([scan], inputs), inputs, device)

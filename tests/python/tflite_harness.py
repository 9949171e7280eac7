"""Makes small .tflite files, runs them through the command line and compares with LiteRT.

x = Tensor(random(2, 3))
check(tmp_path, [Operator("ADD", [x, random(3)], "Add", fusedActivationFunction=RELU)], device)
"""

from dataclasses import dataclass

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import harness

SAME, VALID = schema.Padding.SAME, schema.Padding.VALID
RELU, RELU_N1_TO_1, RELU6 = 1, 2, 3


@dataclass(eq=False)
class Tensor:
    """An input of the model, unless it is constant or an operator writes it."""

    value: np.ndarray
    scale: object = None
    zero_point: object = 0
    axis: int = 0
    is_constant: bool = False
    name: str | None = None
    fields: dict | None = None  # further ones of the schema's Tensor


def constant(value, *quantisation, **fields):
    return Tensor(value, *quantisation, is_constant=True, **fields)


def result(dtype=np.float32, *quantisation, shape=(), **fields):
    """Both LiteRT and Ocellus work out its shape themselves."""
    return Tensor(np.zeros(shape, dtype), *quantisation, **fields)


def _as_tensor(given):
    if given is None or isinstance(given, Tensor):
        return given
    return constant(given if isinstance(given, np.ndarray | np.generic) else np.int32(given))


class Operator:
    """Arrays among `inputs` are constants, and so are lists and numbers, as int32. The output is
    by default like the first input. `options` is the schema's name for them, without "Options", or
    the bytes of a custom operator's."""

    def __init__(self, name, inputs, options=None, out=None, **fields):
        self.name, self.options, self.fields = name, options, fields
        self.inputs = [_as_tensor(given) for given in inputs]
        first = self.inputs[0]
        out = out or result(first.value.dtype, first.scale, first.zero_point)
        self.outputs = out if isinstance(out, list) else [out]


def _make(class_name, **fields):
    table = getattr(schema, class_name + "T")()
    for key, value in fields.items():
        assert hasattr(table, key), key
        setattr(table, key, value)
    return table


def _tensor_table(tensor, name, buffers):
    table = _make(
        "Tensor",
        name=tensor.name or name,
        shape=list(tensor.value.shape),
        type=getattr(schema.TensorType, tensor.value.dtype.name.upper()),
    )
    if tensor.is_constant:
        table.buffer = len(buffers)
        buffers.append(_make("Buffer", data=np.frombuffer(tensor.value.tobytes(), np.uint8)))
    if tensor.scale is not None:
        scale = np.atleast_1d(np.float32(tensor.scale))
        table.quantization = _make(
            "QuantizationParameters",
            scale=scale,
            zeroPoint=np.full(scale.shape, tensor.zero_point, np.int64),
            quantizedDimension=tensor.axis,
        )
    for key, value in (tensor.fields or {}).items():
        setattr(table, key, value)
    return table


def _operator_table(operator, tensors, model):
    code = getattr(schema.BuiltinOperator, operator.name, schema.BuiltinOperator.CUSTOM)
    table = _make(
        "Operator",
        opcodeIndex=len(model.operatorCodes),
        inputs=[tensors.index(tensor) if tensor else -1 for tensor in operator.inputs],
        outputs=[tensors.index(tensor) for tensor in operator.outputs],
    )
    model.operatorCodes.append(
        _make(
            "OperatorCode",
            builtinCode=code,
            version=2 if operator.name == "BROADCAST_TO" else 1,  # the earliest that LiteRT has
            deprecatedBuiltinCode=min(code, 127),
            customCode=operator.name if code == schema.BuiltinOperator.CUSTOM else None,
        )
    )
    if isinstance(operator.options, bytes):
        table.customOptions = list(operator.options)
    elif isinstance(operator.options, list):  # a composite's operators
        table.builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
        table.builtinOptions2 = _make(
            "StableHLOCompositeOptions",
            name="test.composite",
            compositeAttributes=[],
            decompositionSubgraphIndex=_add_subgraph(model, operator.options),
        )
    elif operator.options:
        table.builtinOptionsType = getattr(schema.BuiltinOptions, operator.options + "Options")
        table.builtinOptions = _make(operator.options + "Options", **operator.fields)
    return table


def inputs_of(operators):
    written = [tensor for operator in operators for tensor in operator.outputs]
    read = dict.fromkeys(tensor for operator in operators for tensor in operator.inputs)
    return [
        tensor for tensor in read if tensor and not tensor.is_constant and tensor not in written
    ]


def _add_subgraph(model, operators):
    used = (tensor for operator in operators for tensor in operator.inputs + operator.outputs)
    tensors = [tensor for tensor in dict.fromkeys(used) if tensor]
    subgraph = _make(
        "SubGraph",
        tensors=[_tensor_table(t, f"t{i}", model.buffers) for i, t in enumerate(tensors)],
        inputs=[tensors.index(tensor) for tensor in inputs_of(operators)],
        outputs=[tensors.index(tensor) for tensor in operators[-1].outputs],
    )
    index = len(model.subgraphs)
    model.subgraphs.append(subgraph)
    subgraph.operators = [_operator_table(operator, tensors, model) for operator in operators]
    return index


def make_model(operators):
    """Its outputs are those of the last operator."""
    model = _make("Model", version=3, operatorCodes=[], subgraphs=[], buffers=[_make("Buffer")])
    _add_subgraph(model, operators)
    return model


def save(folder, model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    path = folder / "model.tflite"
    path.write_bytes(builder.Output())
    return path


def litert(path, arrays, kernels=OpResolverType.BUILTIN_REF):
    """LiteRT's outputs, and the arrays by the names of the inputs."""
    interpreter = Interpreter(str(path), experimental_op_resolver_type=kernels, num_threads=1)
    inputs = list(zip(interpreter.get_input_details(), arrays, strict=True))
    for details, array in inputs:
        if tuple(details["shape"]) != array.shape:
            interpreter.resize_tensor_input(details["index"], array.shape)
    interpreter.allocate_tensors()
    for details, array in inputs:
        interpreter.set_tensor(details["index"], array)
    interpreter.invoke()
    outputs = [interpreter.get_tensor(found["index"]) for found in interpreter.get_output_details()]
    return outputs, {details["name"]: array for details, array in inputs}


def check(folder, operators, device, same_as=None):
    """Quantised outputs may be one step from those of LiteRT's reference kernels, which are given
    the operators `same_as` if that is set."""
    arrays = [np.asarray(tensor.value) for tensor in inputs_of(operators)]
    kernels = OpResolverType.BUILTIN_REF
    if operators[0].name == "LOCAL_RESPONSE_NORMALIZATION":
        # The reference kernel leaves out the window's last channel; the one in use does not.
        kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    expected, inputs = litert(save(folder, make_model(same_as or operators)), arrays, kernels)
    outputs = harness.run(save(folder, make_model(operators)), inputs, device).outputs
    for tensor, actual, wanted in zip(operators[-1].outputs, outputs, expected, strict=True):
        if tensor.scale is None:
            harness.assert_close(actual, wanted)
        else:
            assert (actual.shape, actual.dtype) == (wanted.shape, wanted.dtype)
            np.testing.assert_allclose(actual.astype(int), wanted.astype(int), rtol=0, atol=1)

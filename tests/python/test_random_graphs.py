"""Seeded random graphs against ONNX Runtime: fusion, layout changes and memory reuse together."""

from random import Random

import numpy as np
import pytest

from harness import DRIVERS, RUN_ALL, check, make_model, node, oracle, random, seed

OPSET = 20
ACTIVATIONS = [
    "Relu",
    "Sigmoid",
    "Tanh",
    "HardSwish",
    "LeakyRelu",
    "Elu",
    "Gelu",
    "Abs",
    "Neg",
    "Softplus",
    "Erf",
    "Sin",
]


class Graph:
    """Every value is computed as it is added, so that the graph stays small and well scaled."""

    def __init__(self, number):
        seed(number)
        self.dice = Random(number)
        self.nodes, self.constants = [], {}
        sizes = [
            self.dice.choice(each) for each in ([1, 1, 2], [1, 3, 4, 6, 9], [1, 4, 5], [2, 6, 7])
        ]
        self.inputs = {"x": random(*sizes)}
        self.values = dict(self.inputs)
        self.usable = ["x"]

    def constant(self, values, dtype=np.float32):
        name = f"c{len(self.constants)}"
        self.constants[name] = np.asarray(values, dtype)
        return name

    def ints(self, *values):
        return self.constant(values, np.int64)

    def add(self, operator, *inputs, **attributes):
        name = f"v{len(self.nodes)}"
        self.nodes.append(node(operator, inputs, [name], **attributes))
        fed = {each: self.values[each] for each in inputs if each in self.values}
        fixed = {each: self.constants[each] for each in inputs if each in self.constants}
        (self.values[name],) = oracle(make_model(self.nodes[-1:], fed, fixed, opset=OPSET), fed)
        return name

    def partner(self, fits):
        return self.dice.choice([name for name in self.usable if fits(self.values[name].shape)])

    def grow(self):
        x = self.usable[-1] if self.dice.random() < 0.7 else self.dice.choice(self.usable)
        shape = self.values[x].shape
        name = self.dice.choice(MOVES + SPATIAL_MOVES * (len(shape) == 4))(self, x, shape)
        value = self.values[name]
        if value.ndim > 0 and value.size <= 4000 and 0.02 < np.abs(value).max() < 20:
            self.usable.append(name)

    def model(self):
        """The outputs are the ends of all chains, and a value that others read too."""
        read = {name for each in self.nodes for name in each.input}
        outputs = {name for name in self.usable[1:] if name not in read}
        outputs |= {self.usable[-1], self.dice.choice(self.usable[1:])}
        return make_model(self.nodes, self.inputs, self.constants, sorted(outputs), OPSET)


def convolve(graph, x, shape):
    dice = graph.dice
    groups = dice.choice([1, *(count for count in range(1, 10) if shape[1] % count == 0)])
    channels = dice.choice([shape[1], groups * dice.randint(1, 5)])
    size = dice.choice([1, 3])
    weights = random(channels, shape[1] // groups, size, size)
    operands = [graph.constant(weights / weights[0].size ** 0.5), graph.constant(random(channels))]
    strides = [dice.choice([1, 1, 2]) for _ in range(2)]
    return graph.add(
        "Conv",
        x,
        *operands[: dice.randint(1, 2)],
        group=groups,
        pads=[size // 2] * 4,
        strides=strides,
    )


def pool(graph, x, _):
    operator = graph.dice.choice(["MaxPool", "AveragePool"])
    return graph.add(
        operator, x, kernel_shape=[3, 3], pads=[1] * 4, strides=[graph.dice.randint(1, 2)] * 2
    )


def normalise_channels(graph, x, shape):
    vectors = [graph.constant(random(shape[1], low=0.5)) for _ in range(4)]
    if graph.dice.random() < 0.7:
        return graph.add("BatchNormalization", x, *vectors)
    return graph.add("InstanceNormalization", x, *vectors[:2], epsilon=0.05)


def activate(graph, x, _):
    return graph.add(graph.dice.choice(ACTIVATIONS), x)


def thinned(graph, shape):
    """A shape that broadcasts to `shape`."""
    return [graph.dice.choice([1, size]) for size in shape][graph.dice.randrange(len(shape)) :]


def combine(graph, a, b):
    return graph.add(graph.dice.choice(["Add", "Sub", "Mul", "Max"]), *graph.dice.sample([a, b], 2))


def with_operand(graph, x, shape):
    operand = random(*thinned(graph, shape))
    if graph.dice.random() < 0.8:
        return combine(graph, x, graph.constant(operand))
    name = f"x{len(graph.inputs)}"
    graph.inputs[name] = graph.values[name] = operand
    return combine(graph, x, name)


def with_earlier(graph, x, shape):
    def broadcasts(other):
        return all(a == b or 1 in (a, b) for a, b in zip(shape[::-1], other[::-1], strict=False))

    return combine(graph, x, graph.partner(broadcasts))


def diamond(graph, x, shape):
    ends = [x, x]
    for side in range(2):
        for _ in range(graph.dice.randint(side, 3)):
            move = graph.dice.choice([activate, activate, with_operand, with_operand, diamond])
            if move is not diamond or len(graph.nodes) < 20:
                ends[side] = move(graph, ends[side], shape)
    return combine(graph, *ends)


def select(graph, x, shape):
    other = graph.partner(lambda each: each == shape)
    return graph.add("Where", graph.constant(random(*thinned(graph, shape)) > 0, bool), x, other)


def transpose(graph, x, shape):
    return graph.add("Transpose", x, perm=graph.dice.sample(range(len(shape)), len(shape)))


def reshape(graph, x, shape):
    left, sizes = int(np.prod(shape)), []
    for _ in range(graph.dice.choice([1, 2, 3, 3, 3, 4])):
        sizes.append(graph.dice.choice([size for size in range(1, 13) if left % size == 0]))
        left //= sizes[-1]
    return graph.add("Reshape", x, graph.ints(*sizes, -1))


def cut(graph, x, shape):
    axis = graph.dice.randrange(len(shape))
    start, step = graph.dice.randrange(shape[axis]), graph.dice.choice([1, 1, 2, -1])
    return graph.add("Slice", x, *(graph.ints(each) for each in (start, 9999 * step, axis, step)))


def pad(graph, x, shape):
    amounts = [graph.dice.choice([0, 0, 1]) for _ in shape * 2]
    return graph.add("Pad", x, graph.ints(*amounts), mode=graph.dice.choice(["constant", "edge"]))


def concatenate(graph, x, shape):
    axis = graph.dice.randrange(len(shape))

    def fits(other):
        return len(other) == len(shape) and all(np.delete(other, axis) == np.delete(shape, axis))

    others = [graph.partner(fits) for _ in range(graph.dice.randint(1, 2))]
    return graph.add("Concat", x, *others, axis=axis)


def reduce(graph, x, shape):
    axes = graph.dice.sample(range(len(shape)), graph.dice.randint(1, min(len(shape), 2)))
    operator = graph.dice.choice(["ReduceMean", "ReduceMax", "ReduceSum", "ReduceL2"])
    result = graph.add(operator, x, graph.ints(*axes))
    return combine(graph, x, result) if graph.dice.random() < 0.6 else result


def along_an_axis(graph, x, shape):
    axis = graph.dice.randrange(len(shape))
    operator = graph.dice.choice(["Softmax", "LayerNormalization", "CumSum"])
    if operator == "CumSum":
        return graph.add(operator, x, graph.constant(axis, np.int64))
    if operator == "Softmax":
        return graph.add(operator, x, axis=axis)
    vectors = [graph.constant(random(*shape[axis:])) for _ in range(2)]
    return graph.add(operator, x, *vectors, axis=axis, epsilon=0.05)


def multiply(graph, x, shape):
    weights = random(shape[-1], graph.dice.randint(1, 9)) / shape[-1] ** 0.5
    return graph.add("MatMul", x, graph.constant(weights))


def multiply_by_itself(graph, x, shape):
    if len(shape) < 2:
        return activate(graph, x, shape)
    turned = graph.add(
        "Transpose", x, perm=[*range(len(shape) - 2), len(shape) - 1, len(shape) - 2]
    )
    return graph.add("MatMul", *graph.dice.sample([activate(graph, x, shape), turned], 2))


def flatten_rows(graph, x, shape):
    return graph.add("Reshape", x, graph.ints(-1, shape[-1]))


MOVES = [activate, with_operand, with_earlier] * 2 + [diamond, select, transpose, reshape, cut, pad]
MOVES += [concatenate, reduce, along_an_axis, multiply, multiply_by_itself, flatten_rows]
SPATIAL_MOVES = [convolve] * 5 + [pool, normalise_channels]


def check_graph(number, moves, device, *options):
    graph = Graph(number)
    while len(graph.usable) <= moves:
        graph.grow()
    try:
        check(graph.model(), graph.inputs, device, *options)
    except AssertionError as error:
        error.add_note(f"in graph {number} of {moves} moves")
        raise


@pytest.mark.slow
@pytest.mark.parametrize(("device", "first", "count"), [("reference", 0, 100), ("cpu", 5000, 50)])
def test_many_graphs(device, first, count):
    for number in range(first, first + (3000 if RUN_ALL else count)):
        check_graph(number, 14, device)


@pytest.mark.slow
@pytest.mark.parametrize("device", DRIVERS)
def test_a_few_graphs_on_each_driver(device):
    first = 10000 * (1 + DRIVERS.index(device))
    for number in range(first, first + (40 if RUN_ALL else 2)):
        check_graph(number, 8, device, "--strict")

"""Times Ocellus through its command line, and measures a device's limits with it."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

import peers
from models import networks
from peers import Report

WRONG_RESULT = 1  # the exit status with which `bench` still gives its report
FLOAT_BYTES = {"fp32": 4, "fp16": 2}
PLAN_FIELDS = ("steps", "cpu_steps", "tuned_steps", "activation_bytes", "weight_bytes", "driver")


def call(binary: Path, *arguments: object) -> Report:
    command = [str(binary), *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode and not (done.returncode == WRONG_RESULT and done.stdout):
        raise RuntimeError(done.stderr or f"exit status {done.returncode}")
    return dict(json.loads(done.stdout))


class Engine(NamedTuple):
    binary: Path
    device: str
    precision: str

    def call(self, command: str, *arguments: object) -> Report:
        options = ["--device", self.device, "--precision", self.precision]
        return call(self.binary, command, *arguments, *options)

    def check(self, folder: Path) -> Report:
        """Compares the outputs with the expected ones, and leaves the cache warm."""
        files = peers.model_file(folder), folder / peers.INPUT
        with tempfile.TemporaryDirectory() as out:
            outputs = self.call("run", *files, "--out", out)["outputs"]
            return {"error": peers.error_of([np.load(x["file"]) for x in outputs], folder)}

    def time_calls(self, folder: Path, runs: int | None, steps: bool) -> Report:
        files = peers.model_file(folder), folder / peers.INPUT
        options = (["--runs", runs] if runs else []) + (["--steps"] if steps else [])
        report = self.call("bench", *files, *options)
        listed = (report if steps else self.call("inspect", *files, "--plan"))["step_list"]
        # Weights are read once, and each step's output is written once and read once.
        elements = sum(step["output_count"] for step in listed)
        timed = ("median_ms", "p99_ms", "runs", "peak_bytes", "ready_ms")
        fault = f"off the reference by {report['error']}, where {report['tolerance']} is allowed"
        return {field: report[field] for field in timed + PLAN_FIELDS} | {
            "hardware": report["gpu"],
            "operations": 2 * sum(step["work"] for step in listed),
            "traffic_bytes": report["weight_bytes"] + 2 * elements * FLOAT_BYTES[self.precision],
            **({"step_list": listed} if steps else {}),
            **({} if report["checked"] else {"status": "wrong", "reason": fault}),
        }

    def time_processes(self, folder: Path, count: int) -> Report:
        files = peers.model_file(folder), folder / peers.INPUT
        return peers.statistics(
            [peers.seconds_of(lambda: self.call("run", *files)) for _ in range(count)]
        )

    def seconds_of_node(self, net: networks.Builder, index: int) -> float:
        """Leaves out the transfers, and the steps that rearrange the input and the output."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "limit.onnx"
            networks.save(net.finish("limit", net.input_shape[1:]), path)
            steps = self.call("bench", path, "--runs", 1, "--steps")["step_list"]
        return float(sum(x["ms"] for x in steps if x["name"] == net.nodes[index].name)) / 1000

    def limits(self, is_gpu: bool) -> Report:
        """The rates of a square matrix product, and of a copy that is larger than the caches."""
        order, rows = (2048, 2048) if is_gpu else (512, 512)
        product = networks.Builder((1, order, order // 32, 32))
        # Only between two others does it read and write halves in fp16, as a network's layers do.
        x = product.conv("before", product.input, order, 1)
        product.conv("after", product.conv("product", x, order, 1), order, 1)
        copy = networks.Builder((1, 8, rows, 2048))
        copy.apply("Relu", "copy", copy.input)
        # Inputs and outputs are fp32 in either precision.
        copied = 2 * FLOAT_BYTES["fp32"] * int(np.prod(copy.input_shape))
        return {
            "operations_per_second": 2 * order**3 / self.seconds_of_node(product, 1),
            "bytes_per_second": copied / self.seconds_of_node(copy, 0),
        }


def distances(result: Report, limits: Report) -> Report:
    """How many times longer a run takes than its arithmetic alone, and its traffic alone, would."""
    seconds = result["median_ms"] / 1000
    return {
        "over_arithmetic": seconds * limits["operations_per_second"] / result["operations"],
        "over_bandwidth": seconds * limits["bytes_per_second"] / result["traffic_bytes"],
    }

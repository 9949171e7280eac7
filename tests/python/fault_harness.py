"""A tiny model on a faulty driver. tests/faults/faulty_gpu.h says how a fault is picked."""

import json
import os
import shutil
import signal
import subprocess
import time

import numpy as np
import onnx

import harness
from harness import BINARY, assert_close, make_model, node, ocellus, oracle, random

GPU = "NVIDIA Impostor"  # whose plans have large work-groups and share sums


def small_network(ending=()):
    """On that GPU, "first" gathers in groups of 128 threads, and "second" cooperates in 512."""
    harness.seed(1)  # the same programs in every test, which the drivers' own caches then hold
    inputs = {"x": random(1, 4, 12, 12)}
    nodes = [
        node("Conv", "x w1", "a", name="first"),
        node("Conv", "a w2", "b", name="second", pads=[1, 1, 1, 1]),
        node("Tanh", "b", "y", name="squash"),
        *ending,
    ]
    weights = {"w1": random(128, 4, 1, 1), "w2": random(16, 128, 3, 3) / 16}
    return make_model(nodes, inputs, weights), inputs


class Board:
    """A device with a model and a cache of its own. `fault` is "NAME", or "NAME in PROGRAMS"."""

    def __init__(self, folder, device, network=None):
        self.folder, self.device, self.cache = folder, device, folder / "cache"
        self.model, self.inputs = network or small_network()
        onnx.save(self.model, folder / "model.onnx")
        np.save(folder / "x.npy", self.inputs["x"])
        self.log = folder / "driver.log"
        self.fault = ""
        self.gpu = GPU

    def environment(self):
        name, _, programs = self.fault.partition(" in ")
        library = str(BINARY.parent / "libfaulty_gpu.so")
        self.log.write_text("")
        settings = {f"OCELLUS_{api}_LIBRARY": library for api in ("EGL", "OPENCL", "VULKAN")}
        if self.cache is not None:
            settings["OCELLUS_CACHE_DIR"] = str(self.cache)
        return settings | {
            "FAULTY_GPU_FAULT": name,
            "FAULTY_GPU_IN": programs,
            "FAULTY_GPU_NAME": self.gpu,
            "FAULTY_GPU_LOG": str(self.log),
        }

    def arguments(self, command, *options):
        files = [] if command == "doctor" else [self.folder / "model.onnx", self.folder / "x.npy"]
        return [command, *files, "--device", self.device, *options]

    def call(self, command, *options, status=0):
        arguments = self.arguments(command, *options)
        return ocellus(*arguments, status=status, environment=self.environment())

    def report(self, command, *options, status=0):
        return json.loads(self.call(command, "--json", *options, status=status).stdout)

    def start(self, command, *options, wrapper=(), **settings):
        return subprocess.Popen(
            [*wrapper, BINARY, *map(str, self.arguments(command, *options))],
            env=os.environ | self.environment(),
            stdout=subprocess.PIPE,
            text=True,
            **settings,
        )

    def assert_right(self, report):
        for output, expected in zip(
            report["outputs"], oracle(self.model, self.inputs), strict=True
        ):
            assert_close(np.load(output["file"]), expected)

    def run(self, *options):
        """Runs, compares with ONNX Runtime, and returns the one message or None."""
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        finished = self.call("run", "--json", "--out", self.folder / "out", *options)
        report = json.loads(finished.stdout)
        self.assert_right(report)
        assert finished.stderr.count("ocellus:") == bool(report["notice"])
        assert not report["notice"] or f"{GPU} ({report['driver']})" in report["notice"]
        return report["notice"]

    def crash(self, command="run"):
        self.call(command, status=-signal.SIGSEGV)

    def compilations(self):
        """Those of the last command."""
        return self.log.read_text().count("compile")

    def failed_probe(self, name, *options):
        report = self.report("doctor", "--probe", name, *options, status=1)
        (probe,) = report["devices"][0]["probes"]
        assert (report["ok"], probe["ok"], probe["name"]) == (False, False, name)
        assert probe["meaning"]
        assert probe["remedy"]
        return probe["seen"]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)

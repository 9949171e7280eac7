"""The fuzz targets, on a seeded slice of their seeds and without libFuzzer's guidance."""

import random
import re
import subprocess
import sys

import pytest

from harness import BINARY, IS_SANITIZED, ROOT

pytestmark = pytest.mark.skipif(not IS_SANITIZED, reason="only the sanitizers' build has it")

MOST_SEEDS = 300
# Mutations of each seed.
ROUNDS = {
    "onnx": 6,
    "tflite": 6,
    "file": 100,
    "cascade": 100,
    "kernel": 50,
    "profile": 10,
    "cache": 15,
}


def test_mutated_files_are_run_or_refused(tmp_path):
    subprocess.run([sys.executable, ROOT / "tests/fuzz/seeds.py", tmp_path, "--quick"], check=True)
    for target, rounds in ROUNDS.items():
        seeds = sorted((tmp_path / target).iterdir())
        seeds = random.Random(0).sample(seeds, min(len(seeds), MOST_SEEDS))
        witness = tmp_path / f"{target}-input"
        command = [BINARY.parent / "fuzz", f"--target={target}", str(rounds), witness, *seeds]
        finished = subprocess.run(command, capture_output=True, text=True, check=False)
        assert finished.returncode == 0, f"{witness} fails:\n{finished.stderr}"
        # Or the target would have been tried on its first check alone.
        accepted_seeds, accepted_mutations = map(int, re.findall(r"\d+", finished.stdout))
        assert accepted_seeds > 0.7 * len(seeds), target
        assert accepted_mutations > 0.1 * rounds * len(seeds), target

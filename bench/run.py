"""Times every model and vision operator on every device, beside other engines.

Outputs are checked against ONNX Runtime's or LiteRT's. docs/performance.md has the method.
"""

import argparse
import json
import multiprocessing
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import chart
import engine
import models
import peers
from engine import Engine
from models import Case
from peers import PEERS, Report

HERE = Path(__file__).resolve().parent
PRECISIONS = ["fp32", "fp16"]
HOST_DEVICES = ("reference", "cpu")  # which have no fp16
# These show that an engine ran the right network. `ocellus bench` makes its own, tighter check.
TOLERANCE, ROUNDED_TOLERANCE = 1e-3, 1e-1
COLUMNS = "{:34} {:11} {:13} {:4} {:>9} {:>9} {:>7} {:>7} {:>7} {:>7} {:>10}  {}"
HEADINGS = "model,engine,device,,median ms,p99 ms,peak MB,error,x arith,x bandw,process ms,"


def attempt(action: Callable[..., Report | None], *arguments: Any) -> Report:
    try:
        return action(*arguments) or {}
    except Exception as error:
        return peers.failure(error)


class PeerProcess:
    def __init__(self, *arguments: object) -> None:
        self.process = subprocess.Popen(
            [sys.executable, HERE / "peers.py", *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )

    def next_report(self) -> Report:
        assert self.process.stdout
        if line := self.process.stdout.readline():
            return dict(json.loads(line))
        return {"status": "failed", "reason": f"it ended with status {self.process.wait()}"}

    def finish(self) -> Report:
        assert self.process.stdin
        with self.process:
            self.process.stdin.close()
            return self.next_report()


def prepare(case: Case, folder: Path, names: list[str]) -> dict[str, Report]:
    """For Ocellus and each peer, what stops it from running the case; empty where nothing does."""
    if obstacle := attempt(models.prepare, case, folder):
        return dict.fromkeys(["ocellus", *names], obstacle)
    obstacles = {name: PeerProcess("convert", name, folder).finish() for name in names}
    for obstacle in obstacles.values():
        if obstacle.get("status") == "failed":
            obstacle["status"] = "not converted"
    return {"ocellus": {}, **obstacles}


def precisions(device: str, options: argparse.Namespace) -> list[str]:
    return [x for x in options.precisions if x == "fp32" or device not in HOST_DEVICES]


def engines(options: argparse.Namespace) -> list[Engine]:
    return [Engine(options.binary, x, y) for x in options.devices for y in precisions(x, options)]


def row(case: Case, name: str, device: str, precision: str, result: Report) -> Report:
    if "status" not in result:
        rounded = precision == "fp16" or models.MODELS[case.name].quantised
        right = result["error"] <= (ROUNDED_TOLERANCE if rounded else TOLERANCE)
        result = result | {"status": "ok" if right else "wrong"}
    return {"case": case.label, "engine": name, "device": device, "precision": precision} | result


def time_ocellus(
    obstacles: dict[Case, dict[str, Report]],
    limits: dict[Engine, Report],
    pool: ProcessPoolExecutor,
    options: argparse.Namespace,
) -> Iterator[Report]:
    pairs = list(product(obstacles, engines(options)))
    checks = {
        (case, own): pool.submit(attempt, own.check, options.work / case.label)
        for case, own in pairs
        if not obstacles[case]["ocellus"]
    }
    checked = {pair: check.result() for pair, check in checks.items()}
    for case, own in pairs:
        folder = options.work / case.label
        result = obstacles[case]["ocellus"] or checked[case, own]
        if "status" not in result:
            result |= attempt(own.time_calls, folder, options.runs, options.steps)
        if "status" not in result and options.processes:
            result["process"] = attempt(own.time_processes, folder, options.processes)
        if "status" not in result and "bytes_per_second" in limits.get(own, {}):
            result |= engine.distances(result, limits[own])
        yield row(case, "ocellus", own.device, own.precision, result)


def time_peers(
    obstacles: dict[Case, dict[str, Report]], options: argparse.Namespace
) -> Iterator[Report]:
    waiting = []
    for case, name in product(obstacles, options.peers):
        for precision in precisions(PEERS[name].device, options):
            describe = partial(row, case, name, PEERS[name].device, precision)
            if obstacle := obstacles[case][name]:
                yield describe(obstacle)
            else:
                runs = ["--runs", options.runs] if options.runs else []
                command = ["time", name, options.work / case.label, "--precision", precision, *runs]
                waiting.append((describe, command))
    for start in range(0, len(waiting), options.jobs):
        group = waiting[start : start + options.jobs]
        processes = [PeerProcess(*command) for _, command in group]
        failures = [process.next_report() for process in processes]
        for (describe, _), process, failure in zip(group, processes, failures, strict=True):
            result = process.finish()
            yield describe(failure or result)


def print_row(result: Report) -> None:
    def figure(value: float | None, style: str) -> str:
        return "" if value is None else format(value, style)

    notes = [] if result["status"] == "ok" else [result["status"].upper(), result.get("reason", "")]
    if result.get("cpu_steps") and result["device"] not in HOST_DEVICES:
        notes.append(f"{result['cpu_steps']} steps on the CPU")
    line = COLUMNS.format(
        *(result[field] for field in ("case", "engine", "device", "precision")),
        figure(result.get("median_ms"), ".3f"),
        figure(result.get("p99_ms"), ".3f"),
        figure(result.get("peak_bytes") and result["peak_bytes"] / 1e6, ".0f"),
        figure(result.get("error"), ".0e"),
        figure(result.get("over_arithmetic"), ".1f"),
        figure(result.get("over_bandwidth"), ".1f"),
        figure(result.get("process", {}).get("median_ms"), ".0f"),
        " ".join(notes),
    )
    print(line.rstrip(), flush=True)


def measure_limits(own: Engine, is_gpu: bool) -> Report:
    limits = attempt(own.limits, is_gpu)
    text = limits.get("reason") or (
        f"{limits['operations_per_second'] / 1e9:.0f} GFLOP/s, "
        f"{limits['bytes_per_second'] / 1e9:.1f} GB/s"
    )
    print(f"limits of {own.device} in {own.precision}: {text}", flush=True)
    return limits


def time_vision(options: argparse.Namespace) -> Report:
    """Runs vision.py, and gives the rows of its table."""
    command = [sys.executable, str(HERE / "vision.py"), "--binary", options.binary]
    command += ["--only", options.vision, "--device", *options.devices]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    print(f"\n{done.stdout}", end="")
    lines = [line for line in done.stdout.splitlines() if line.startswith("| ")]
    table = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
    rows = [dict(zip(table[0], cells, strict=True)) for cells in table[1:]]
    return {"status": "failed" if done.returncode else "ok", "rows": rows}


def benchmark(options: argparse.Namespace, is_gpu: dict[str, bool]) -> bool:
    """Returns whether Ocellus ran, and was right, wherever there was a model to run."""
    measured = engines(options) if options.limits and options.models else []
    limits = {own: measure_limits(own, is_gpu[own.device]) for own in measured}
    results: list[Report] = []
    report: Report = {
        "limits": [{"device": x.device, "precision": x.precision} | limits[x] for x in limits],
        "results": results,
    }

    def save() -> None:
        if options.json:
            options.json.write_text(json.dumps(report, indent=1) + "\n")

    cases = list(models.cases(options.models, options.batches, not options.usual_size))
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn")) as pool:
        folders = [options.work / case.label for case in cases]
        prepared = pool.map(partial(prepare, names=options.peers), cases, folders)
        obstacles = dict(zip(cases, prepared, strict=True))
        print(COLUMNS.format(*HEADINGS.split(",")).rstrip(), flush=True)
        for rows in (
            time_ocellus(obstacles, limits, pool, options),
            time_peers(obstacles, options),
        ):
            for result in rows:
                print_row(result)
                results.append(result)
                save()  # so that an interrupted run loses nothing
    print(*chart.summary(results), sep="\n")
    if options.chart:
        options.chart.write_text(chart.draw(results))
    judged = [result for result in results if result["engine"] == "ocellus"]
    if options.vision is not None:
        report["vision"] = time_vision(options)
        judged.append(report["vision"])
    save()
    return not any(result["status"] in ("failed", "wrong") for result in judged)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--binary", type=Path, default=HERE.parent / "build" / "ocellus")
    names = list(models.MODELS)
    add("--models", nargs="*", choices=names, default=names, metavar="M", help=", ".join(names))
    add("--vision", default="", metavar="TEXT", help="only the vision operators with this name")
    add("--no-vision", dest="vision", action="store_const", const=None)
    add("--devices", nargs="+", help="by default, all that `ocellus devices` lists")
    add("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    add("--precisions", nargs="+", choices=PRECISIONS, default=PRECISIONS)
    add("--batches", nargs="+", type=positive, default=[1, 8])
    add("--usual-size", action="store_true", help="only each model's usual input size")
    add("--runs", type=positive, help="timed runs; by default as many as fill 2 s")
    add("--processes", type=int, default=5, help="timed runs of `ocellus run` as a whole")
    add("--no-limits", dest="limits", action="store_false", help="do not measure the devices")
    add("--steps", action="store_true", help="put the time of each step in the JSON")
    add("--jobs", type=positive, default=1, help="how many to prepare at once; one is timed")
    add("--work", type=Path, help="a folder in which to keep the models for later runs")
    add("--json", type=Path, help="the file for the results")
    add("--chart", type=Path, help="the SVG file for their chart")
    options = parser.parse_args()
    listed = attempt(engine.call, options.binary, "devices")
    if "status" in listed:
        parser.error(listed["reason"])
    is_gpu = {device["name"]: device["is_gpu"] for device in listed["devices"]}
    options.devices = options.devices or list(is_gpu)
    if unknown := set(options.devices) - set(is_gpu):
        parser.error(f"no device {', '.join(sorted(unknown))}; there are {', '.join(is_gpu)}")
    with tempfile.TemporaryDirectory() as temporary:
        options.work = options.work or Path(temporary)
        sys.exit(not benchmark(options, is_gpu))


if __name__ == "__main__":
    main()

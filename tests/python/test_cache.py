"""The cache spares a warm start all compiling, and whatever goes wrong with it is only a miss."""

import json
import os
import resource
import shutil
import subprocess

import pytest

from fault_harness import Board, small_network
from harness import DRIVERS

pytestmark = pytest.mark.slow
on_gles = pytest.mark.parametrize("device", ["gles"])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def run_read_only(board):
    """Permissions do not hold for root, which must first give up the right to override them."""
    for path in [*board.cache.iterdir(), board.cache]:
        path.chmod(0o555)
    before = contents(board.cache)
    wrapper = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    assert subprocess.run([*wrapper, "touch", board.cache / "new"], check=False).returncode == 1
    with board.start("run", "--json", "--out", board.folder / "out", wrapper=wrapper) as process:
        board.assert_right(json.loads(process.communicate()[0]))
    assert contents(board.cache) == before
    board.cache.chmod(0o755)


@pytest.mark.parametrize("device", DRIVERS)
def test_a_warm_start_compiles_nothing_even_from_a_read_only_copy(tmp_path, device):
    board = Board(tmp_path, device)
    assert board.run() is None
    assert board.compilations() >= 4
    assert board.run() is None
    assert board.compilations() == 0
    board.cache = shutil.move(board.cache, tmp_path / "twin's cache")
    run_read_only(board)
    assert board.compilations() == 0


def flip_a_bit(data, _):
    return data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]


@on_gles
@pytest.mark.parametrize(
    "damage",
    [lambda *_: b"", lambda data, _: data[: len(data) // 2], flip_a_bit, lambda _, other: other],
    ids=["empty", "cut", "corrupt", "another's"],
)
def test_damaged_entries_are_misses_and_are_replaced(tmp_path, device, damage):
    board = Board(tmp_path, device)
    board.run()
    for kept in (0, 1):  # the smallest is the verdict, without which no program is loaded
        entries = sorted(contents(board.cache).items(), key=lambda entry: len(entry[1]))[kept:]
        for index, (name, data) in enumerate(entries):
            (board.cache / name).write_bytes(damage(data, entries[index - 1][1]))
        assert board.run() is None
        assert board.compilations() == 4
    assert board.run() is None
    assert board.compilations() == 0


@on_gles
def test_other_weights_or_another_gpu_are_checked_anew(tmp_path, device):
    board = Board(tmp_path, device)
    board.run()
    model, inputs = small_network()
    model.graph.initializer[0].raw_data = bytes(4) + model.graph.initializer[0].raw_data[4:]
    board = Board(tmp_path, device, (model, inputs))
    assert board.run() is None
    assert board.compilations() == 4
    board.gpu += " 2"
    assert board.run() is None
    assert board.compilations() == 4


@on_gles
def test_a_folder_that_cannot_be_written(tmp_path, device):
    board = Board(tmp_path, device)
    board.cache.mkdir()
    run_read_only(board)
    board.cache.rmdir()
    board.cache.write_text("mine")
    assert board.run() is None
    assert board.cache.read_text() == "mine"


@on_gles
@pytest.mark.parametrize("room", [0, 500])
def test_a_full_disk_leaves_no_part_of_an_entry(tmp_path, device, room):
    """A limit on the size of files cuts writes short, as a full disk does."""
    board = Board(tmp_path, device)

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    with board.start("run", "--json", preexec_fn=fill_disk) as process:
        assert json.loads(process.communicate()[0])["notice"] is None
    assert len(contents(board.cache)) == (room > 0)  # the verdict fits
    assert board.run() is None


@on_gles
def test_processes_that_race(tmp_path, device):
    board = Board(tmp_path, device)
    racers = [board.start("run", "--json", "--out", tmp_path / str(i)) for i in range(5)]
    for racer in racers:
        report = json.loads(racer.communicate()[0])
        assert report["notice"] is None  # none takes another's trial for a crash
        board.assert_right(report)
    assert len(contents(board.cache)) == 5  # the programs and the verdict
    assert board.run() is None
    assert board.compilations() == 0


@on_gles
def test_the_bound_removes_the_oldest_entries_and_nothing_else(tmp_path, device):
    board = Board(tmp_path, device)
    board.cache.mkdir()
    own = ["notes.ocellus", "0123456789abcdef.npy", "0123456789abcdef my.ocellus"]
    entries = [f"{age:016x}.ocellus" for age in range(4)]
    for age, name in enumerate(entries + own):
        with (board.cache / name).open("wb") as file:
            file.truncate(100 << 20)
        os.utime(board.cache / name, (1e9 - age, 1e9 - age))
    board.run()
    assert [name for name in entries + own if (board.cache / name).exists()] == entries[:2] + own
    board.run()
    assert board.compilations() == 0


@on_gles
def test_turning_it_off_and_its_default_place(tmp_path, device, monkeypatch):
    board = Board(tmp_path, device)
    board.run("--no-cache")
    assert not board.cache.exists()
    board.run()
    board.run("--no-cache")
    assert board.compilations() == 4

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    board.cache = ""
    board.run()
    assert not (tmp_path / "xdg" / "ocellus").exists()
    monkeypatch.delenv("OCELLUS_CACHE_DIR")
    board.cache = None
    board.run()
    assert len(contents(tmp_path / "xdg" / "ocellus")) == 5


@pytest.mark.parametrize("device", ["opencl"])
def test_programs_that_are_built_together_are_stored_once(device, tmp_path):
    board = Board(tmp_path, device)
    board.fault = "serial_compiler"
    options = ["--limits", "adreno-640", "--precision", "fp16", "--strict"]
    programs = board.report("bench", "--runs", 1, *options)["programs"]
    assert 0 < board.compilations() < programs
    assert board.report("bench", "--runs", 1, *options)["checked"]
    assert board.compilations() == 0
    # Members whose batch has been trimmed from the cache are built again.
    max(board.cache.iterdir(), key=lambda entry: entry.stat().st_size).unlink()
    assert board.report("bench", "--runs", 1, *options)["checked"]
    assert board.compilations() > 0

"""On a faulty driver a run is right or fails clearly, and `verify` and `doctor` say why."""

import shutil
import signal

import numpy as np
import pytest

from fault_harness import GPU, Board, small_network, wait_until
from harness import node

pytestmark = pytest.mark.slow

# The device, the fault, the first step that it hits, its kind, and a probe that shows it.
FAULTS = [
    ("gles-fragment", "drop", "first", "unwritten", "one_vector"),
    ("gles-fragment", "zeros in weighted", "first", "all zeros", "tiles"),
    ("gles-fragment", "mediump in weighted", "first", "wrong values", "tiles"),
    ("gles-fragment", "tile in weighted", "first", "wrong values", "tiles"),
    ("gles", "drop in cooperative", "second", "unwritten", "shared_memory"),
    ("gles", "link_limit", "second", "refused", "group_of_256"),
    ("gles", "tile in weighted", "first", "wrong values", "group_of_64"),
    ("gles", "nan in weighted", "first", "NaN", "group_of_64"),
    ("gles", "shift in weighted", "first", "shifted", "group_of_64"),
    ("gles", "shared_memory", "second", "all zeros", "shared_memory"),
    ("gles", "refusal", "first", "refused", "group_of_128"),
    ("opencl", "refusal", "first", "refused", "group_of_128"),
    ("opencl", "event_error", "first", "refused", "group_of_128"),
    ("opencl", "no_barriers", "second", "wrong values", "shared_memory"),
    ("opencl", "build in cooperative", "second", "refused", "shared_memory"),
    ("vulkan", "drop in weighted", "first", "unwritten", "group_of_64"),
    ("vulkan", "build in cooperative", "second", "refused", "shared_memory"),
]
SOURCES = {"vulkan": "program.spv", "opencl": "program.cl"}


@pytest.mark.parametrize(("device", "fault", "step", "kind", "probe"), FAULTS)
def test_a_faulty_step_is_named_and_moved(tmp_path, device, fault, step, kind, probe):
    board = Board(tmp_path, device)
    board.fault = fault
    notice = board.run()
    assert f'step "{step}"' in notice
    assert "it now runs" in notice
    assert board.run() == notice
    assert board.compilations() == 0
    message = board.call("run", "--strict", status=4 if kind == "refused" else 1).stderr
    assert GPU in message
    assert f'step "{step}"' in message

    folder = tmp_path / "reproduction"
    report = board.report("verify", "--reproduce", folder, status=1)
    assert (report["ok"], report["first_wrong"], report["fault"]) == (False, step, kind)
    notes = (folder / "README.txt").read_text()
    assert report["driver"] in notes
    assert (folder / SOURCES.get(device, "program.glsl")).stat().st_size > 100
    if "does not build" not in notes:
        assert (folder / "binding1.npy").exists()
        assert not np.allclose(*(np.load(folder / f"{n}.npy") for n in ("actual", "expected")))
    board.failed_probe(probe)


@pytest.mark.parametrize("device", ["gles"])
def test_a_reproduction_has_all_that_the_step_reads(tmp_path, device):
    """NumPy redoes the 1x1 convolution from the folder alone, and finds the one wrong tile."""
    board = Board(tmp_path, device)
    board.fault = "tile in weighted"
    board.call("verify", "--reproduce", tmp_path / "r", status=1)
    x, weights, expected, actual = (
        np.load(tmp_path / "r" / f"{name}.npy")
        for name in ("binding1", "binding2", "expected", "actual")
    )
    x = x.view(np.float32).reshape(144, 4)
    y = expected[0].transpose(1, 0, 2).reshape(144, 128)
    solved = np.linalg.lstsq(x, y, rcond=None)[0]
    np.testing.assert_allclose(np.sort(solved, None), np.sort(weights.view(np.float32)), atol=1e-5)
    assert 0 < np.sum(np.abs(actual - expected) > 1e-4) <= 64
    assert "work-groups of" in (tmp_path / "r" / "README.txt").read_text()


@pytest.mark.parametrize(
    ("device", "fault"),
    [
        ("gles-fragment", "drop"),
        ("gles", "drop in cooperative"),
        ("opencl", "refusal"),
        ("opencl", "event_error"),
        ("opencl", "stale_data"),
        ("vulkan", "drop in weighted"),
    ],
)
def test_a_fault_that_begins_once_the_cache_is_warm(tmp_path, device, fault):
    board = Board(tmp_path, device)
    assert board.run() is None
    board.fault = fault
    notice = board.run()
    assert notice
    assert "stored program" not in notice
    assert board.run() == notice
    assert board.compilations() == 0


@pytest.mark.parametrize(
    ("device", "fault"),
    [("gles-fragment", "mediump"), ("gles", "link_limit"), ("gles", "tile in weighted")],
)
def test_a_compiler_that_goes_wrong_once_the_verdict_is_cached(tmp_path, device, fault):
    board = Board(tmp_path, device)
    board.run()
    board.fault = fault
    assert board.run() is None  # its programs are those of the sound compiler
    for entry in board.cache.iterdir():
        if entry.stat().st_size > 1000:  # a program, not the verdict
            entry.unlink()
    assert "it now runs" in board.run()


@pytest.mark.parametrize("device", ["gles"])
def test_an_output_that_hides_a_late_fault(tmp_path, device):
    """No seeded input reaches the threshold, so on those the output is the same with any fault."""
    ending = [
        node("Constant", "", "limit", value_float=2.0),
        node("ReduceMax", "y", "largest", axes=[2, 3]),
        node("Greater", "largest limit", "z"),
    ]
    board = Board(tmp_path, device, small_network(ending))
    assert board.run() is None
    board.fault = "drop in weighted"
    assert 'step "first"' in board.run()


@pytest.mark.parametrize("device", ["opencl"])
def test_a_kernels_own_limit_is_no_fault(tmp_path, device):
    board = Board(tmp_path, device)
    board.fault = "kernel_limit"
    assert board.run() is None
    assert board.run("--strict") is None
    details = {step["name"]: step["detail"] for step in board.report("verify")["steps"]}
    assert "allows only 64 threads" in details["second"]
    assert "kernel only 64" in board.failed_probe("group_of_128")


@pytest.mark.parametrize("device", ["gles", "gles-fragment"])
def test_an_overflowing_tanh_is_never_called(tmp_path, device):
    model, inputs = small_network()
    board = Board(tmp_path, device, (model, {"x": inputs["x"] * 100}))
    board.fault = "tanh"
    assert board.run() is None
    assert "NaN" in board.failed_probe("tanh")


@pytest.mark.parametrize("device", ["gles-fragment"])
def test_doctor_finds_mediump_and_loops_that_stop_short(tmp_path, device):
    board = Board(tmp_path, device)
    board.fault = "short_loops"
    board.failed_probe("long_loop")
    board.fault = "mediump"
    board.failed_probe("precision")


@pytest.mark.parametrize("device", ["opencl"])
def test_stale_data_between_steps(tmp_path, device):
    board = Board(tmp_path, device)
    board.fault = "stale_data"
    assert "each is now waited for" in board.run()
    assert "from one run to the next" in board.call("run", "--strict", status=1).stderr
    assert board.report("verify", status=1)["fault"] == "unsteady"
    board.failed_probe("dependent_chain")


@pytest.mark.parametrize("device", ["gles", "opencl", "vulkan"])
def test_stored_programs_that_are_refused_or_wrong(tmp_path, device):
    board = Board(tmp_path, device)
    board.fault = "refused_binary"
    assert board.run() is None
    assert board.run() is None
    assert board.compilations() > 0
    assert "refuses" in board.failed_probe("stored_programs")

    board.fault = "wrong_binary in weighted"
    report = board.report("verify", status=1)
    assert (report["first_wrong"], report["fault"]) == ("first", "unwritten")
    notice = board.run()
    assert 'step "first"' in notice
    assert "built from source" in notice
    assert board.run() == notice
    assert "stored program" in board.call("run", "--strict", status=1).stderr
    board.fault = "wrong_binary"
    assert "saved and loaded" in board.failed_probe("stored_programs")


@pytest.mark.parametrize("device", ["gles", "gles-fragment", "opencl", "vulkan"])
def test_a_lost_device_and_a_failed_allocation(tmp_path, device):
    board = Board(tmp_path, device)
    for is_warm in (False, True):
        for fault, status, words in [
            ("lost", 4, ("LOST", "OUT_OF_RESOURCES")),
            ("allocation", 3, ("MEMORY", "ALLOCATION")),
        ]:
            board.fault = fault
            message = board.call("run", "--out", tmp_path / "none", status=status).stderr
            assert any(word in message for word in words)
            assert not list(tmp_path.glob("none/*"))
            if not is_warm:
                board.call("verify", status=status)
                assert any(word in board.failed_probe("one_vector") for word in words)
        board.fault = ""
        assert board.run() is None


@pytest.mark.parametrize(
    ("device", "fault", "command"),
    [
        ("gles", "crash_building", "run"),
        ("gles", "crash_launching", "verify"),
        ("gles", "crash_launching", "doctor"),
        ("opencl", "crash_launching", "run"),
        ("vulkan", "crash_building", "doctor"),
    ],
)
def test_the_start_after_a_crash_avoids_that_variant(tmp_path, device, fault, command):
    board = Board(tmp_path, device)
    board.fault = f"{fault} in cooperative"
    if command == "doctor":
        options = ["--probe", "shared_memory", "--probe", "one_vector"]
        crashed, after = board.report("doctor", *options, status=1)["devices"][0]["probes"]
        assert "crashed (Segmentation fault)" in crashed["seen"]
        assert after["ok"]
    else:
        board.crash(command)
    notice = board.run()
    assert "(cooperative)" in notice
    assert board.run() == notice
    assert "earlier process died" in board.call("run", "--strict", status=4).stderr
    assert board.report("verify", status=1)["first_wrong"] == "second"


@pytest.mark.parametrize("device", ["gles"])
def test_a_crash_that_begins_once_the_cache_is_warm(tmp_path, device):
    """The first crash is laid to the stored programs, and the second to the variant."""
    board = Board(tmp_path, device)
    board.run()
    board.fault = "crash_launching in cooperative"
    board.crash()
    board.crash()
    assert "(cooperative)" in board.run()


@pytest.mark.parametrize("device", ["gles"])
def test_doctor_outlives_a_hang(tmp_path, device):
    board = Board(tmp_path, device)
    board.fault = "hang in cooperative"
    board.call("doctor", "--probe", "group_of_64")
    for seconds in (2, 20):  # a busy machine may need longer to get as far as the hang
        options = ["--probe", "shared_memory", "--seconds", seconds]
        shutil.rmtree(board.cache, ignore_errors=True)
        assert "hung" in str(board.report("doctor", *options, status=1))
        if "hang" in board.log.read_text():
            break
    assert "(cooperative)" in board.run()


@pytest.mark.parametrize("device", ["gles"])
@pytest.mark.parametrize("command", [["run"], ["verify"], ["doctor", "--probe", "shared_memory"]])
def test_ctrl_c_is_no_crash(tmp_path, device, command):
    board = Board(tmp_path, device)
    board.fault = "hang in cooperative"
    with board.start(
        *command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        wait_until(lambda: "hang" in board.log.read_text())
        assert list(board.cache.glob("*.trial"))
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)  # until doctor's child has gone too
    assert process.returncode == -signal.SIGINT
    board.fault = ""
    assert board.run() is None

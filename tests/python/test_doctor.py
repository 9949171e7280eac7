"""`doctor` on sound drivers, and on the user's own shaders."""

import json

import pytest

from fault_harness import Board
from harness import ocellus

COMPUTE = """#version 310 es
// layout(local_size_x = 999) in; shared float unused[99999];
#define SIDE {side}
const int HALO = 1;
layout(local_size_x = SIDE, local_size_y = SIDE) in;
layout(std430, binding = 0) buffer Output {{ float values[]; }};
#if 0
shared vec4 never[99999];
#else
shared vec4 tile[(SIDE + 2 * HALO) * {rows}];
#endif
void main() {{
    tile[gl_LocalInvocationIndex] = vec4(values[0]);
    barrier();
    values[gl_GlobalInvocationID.x] = tile[3].x;
}}
"""
FRAGMENT = "#version 300 es\n{}\nout vec4 colour;\nvoid main() {{ colour = vec4(1.0); }}\n"
VERTEX = "#version 300 es\nin vec4 place;\nvoid main() { gl_Position = place; }\n"
KERNEL = """__kernel __attribute__((reqd_work_group_size(16, 16, 1))) void turn(__global float *x) {
    __local float tile[2048];
    tile[get_local_id(0) * 7] = x[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    x[get_global_id(0)] = tile[get_local_id(1)];
}
"""
PRECISE = "precision highp float;"


def examine(folder, source, *options, status):
    (folder / "shader.txt").write_bytes(source.encode())
    arguments = ["doctor", "--shader", folder / "shader.txt", "--json", *options]
    report = json.loads(ocellus(*arguments, status=status).stdout)
    assert report["ok"] == (status == 0)
    return report


@pytest.mark.parametrize(
    ("source", "device", "language"),
    [
        (COMPUTE.format(side=16, rows=18), "gles", "GLSL ES compute shader"),
        (FRAGMENT.format(PRECISE), "gles", "GLSL ES fragment shader"),
        (VERTEX, "gles", "GLSL ES vertex shader"),
        (KERNEL, "opencl", "OpenCL C"),
    ],
    ids=lambda value: value[-14:],
)
def test_sound_sources_build_however_they_are_saved(tmp_path, source, device, language):
    report = examine(tmp_path, source, status=0)
    assert (report["device"], report["language"], report["reasons"]) == (device, language, [])
    assert examine(tmp_path, "\ufeff" + source.replace("\n", "\r\n"), status=0) == report


@pytest.mark.parametrize("device", ["gles"])
@pytest.mark.parametrize(
    ("source", "profile", "reason"),
    [
        (
            COMPUTE.format(side=16, rows=18),
            "mali-g71",
            "a 16x16 group is 256 invocations; this GPU allows 128",
        ),
        (
            COMPUTE.format(side=64, rows=2),
            None,
            "a 64x64 group is 4096 invocations; this GPU allows 1024",
        ),
        (
            COMPUTE.format(side=8, rows=200),
            "powervr-ge8320",
            "it takes 32000 bytes of shared memory; this GPU has 16384",
        ),
        (COMPUTE.format(side=8, rows=10), "adreno-330", "needs OpenGL ES 3.1"),
        (
            COMPUTE.format(side=8, rows=10).replace("310", "300"),
            None,
            'begin with "#version 310 es"',
        ),
        (FRAGMENT.format(PRECISE).replace("300", "320"), "adreno-330", "this GPU takes up to 300"),
        (FRAGMENT.format("").replace("300 es", "330 core"), None, "is desktop GLSL"),
        ("\n" + FRAGMENT.format(PRECISE), None, "very first line"),
        (
            FRAGMENT.format(f"#extension GL_ARM_none : require\n{PRECISE}"),
            None,
            "GL_ARM_none, which this GPU lacks",
        ),
        (FRAGMENT.format(""), None, 'add "precision highp float;"'),
        (
            FRAGMENT.format(f"{PRECISE} uniform usampler2D image;"),
            None,
            'add "precision highp usampler2D;"',
        ),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_failures_are_explained(tmp_path, device, source, profile, reason):
    report = examine(tmp_path, source, *(["--limits", profile] if profile else []), status=1)
    assert report["device"].startswith(device)
    assert reason in report["reasons"][0]


@pytest.mark.parametrize("device", ["opencl"])
def test_opencl_limits_and_log(tmp_path, device):
    report = examine(tmp_path, KERNEL, "--limits", "mali-t628", status=1)
    assert report["reasons"] == [
        "a 16x16 group is 256 work-items; this GPU allows some kernels only 64"
    ]
    if report["driver"].startswith("3."):  # PoCL 6 gives every kernel's local memory as 0
        report = examine(tmp_path, KERNEL, "--limits", "powervr-ge8320", status=1)
        assert report["reasons"] == ["it takes 8192 bytes of local memory; this GPU has 4096"]
    report = examine(tmp_path, KERNEL.replace("x[0]", "undeclared"), "--device", device, status=1)
    assert "undeclared" in report["log"]


@pytest.mark.parametrize("device", ["gles"])
def test_the_log_bad_files_and_a_crash(tmp_path, device):
    path = tmp_path / "shader.glsl"
    path.write_text(VERTEX.replace("= place", "= undeclared"))
    text = ocellus("doctor", "--shader", path, status=1).stdout
    assert "FAILS" in text
    assert "undeclared" in text
    message = ocellus("doctor", "--shader", path, "--device", "reference", status=2).stderr
    assert "builds no GLSL ES vertex shader" in message
    assert "absent" in ocellus("doctor", "--shader", tmp_path / "absent", status=2).stderr
    path.write_text("\n")
    assert "empty" in ocellus("doctor", "--shader", path, status=2).stderr
    for junk in ["#", "#if", "#endif\n#else", "shared", "/*", "local_size_x=" + "(" * 99999, "é"]:
        examine(tmp_path, junk + "\n!", status=1)

    path.write_text(COMPUTE.format(side=8, rows=10))
    board = Board(tmp_path, device)
    board.fault = "crash_building"
    assert "crashed" in board.report("doctor", "--shader", path, status=1)["reasons"][0]


@pytest.mark.parametrize("device", ["gles"])
def test_its_json_replays_as_a_profile(tmp_path, device):
    options = ["--device", device, "--probe", "one_vector", "--json"]
    path = tmp_path / "board.json"
    path.write_text(ocellus("doctor", *options, "--limits", "mali-g71").stdout)
    (board,) = json.loads(path.read_text())["devices"]
    (replayed,) = json.loads(ocellus("doctor", *options, "--limits", path).stdout)["devices"]
    assert replayed["limits"] == board["limits"]
    assert replayed["probes"] == [{"name": "one_vector", "ok": True}]
    report = examine(tmp_path, COMPUTE.format(side=16, rows=18), "--limits", path, status=1)
    assert "this GPU allows 128" in report["reasons"][0]


def test_each_probe_and_case_has_its_own_name():
    message = ocellus("doctor", "--probe", "none", status=2).stderr
    names = message.split("one of ")[1].split(", ")
    assert {"one_vector", "pools"} <= set(names)
    assert len(set(names)) == len(names)

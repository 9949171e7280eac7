"""Ocellus as its users get it, outside the checkout: installed, fetched by CMake, and from pip.

The last two take what is committed. Only OCELLUS_TEST_ALL=1 builds all of it, optimised.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BINARY, IS_SANITIZED, ROOT, RUN_ALL, data_file

pytestmark = [pytest.mark.slow, pytest.mark.skipif(IS_SANITIZED, reason="it is never shipped")]

MOST_CORE_BYTES = 2 << 20
C_LIBRARY = {"libc", "libm", "libdl", "libpthread"}
IO_HEADERS = {"io.h", "camera.h"}
USER = ROOT / "tests" / "package"


def shell(*command, cwd=None, input="", **variables):
    inherited = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "LD_LIBRARY_PATH")}
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        input=input,
        env=inherited | {name: str(value) for name, value in variables.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def assert_classifies(*command, after=(), **variables):
    model = data_file("models/mobilenet_v1_0.25_224_float.tflite").resolve()
    photo = data_file("images/coffee.png").resolve()
    assert "espresso" in shell(*command, model, photo, *after, cwd="/", **variables)


def needed_by(path):
    return set(re.findall(r"NEEDED.*\[(.*?)\.so", shell("readelf", "--dynamic", path)))


def build(source, folder, *options):
    shell("cmake", "-S", source, "-B", folder, *options)
    shell("cmake", "--build", folder, "--parallel", os.cpu_count())


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    # Otherwise CPack would first run the build, while other tests use it.
    settings = folder / "settings.cmake"
    settings.write_text(
        f'include("{BINARY.parent}/CPackConfig.cmake")\nset(CPACK_CMAKE_GENERATOR Ninja)\n'
    )
    shell("cpack", "--config", settings, "-B", folder, cwd=folder)
    (deb,) = folder.glob("*.deb")
    shell("dpkg-deb", "--extract", deb, folder / "root")
    return deb


@pytest.fixture
def prefix(package):
    return package.parent / "root" / "usr"


@pytest.fixture
def libraries(prefix):
    return next(prefix.rglob("libocellus.a")).parent


def test_the_deb_classifies_a_photo(package, prefix):
    assert "libpthreadpool" in shell("dpkg-deb", "--field", package, "Depends")
    assert "-dev" not in shell("dpkg-deb", "--field", package, "Depends")
    assert str(ROOT) not in shell("ldd", prefix / "bin" / "ocellus")
    for device in ("cpu", "openacc"):
        assert_classifies(prefix / "bin" / "ocellus", "run", after=["--device", device])


def test_the_core_is_small_and_needs_little(libraries):
    core = libraries / "libocellus.so.0"
    assert "soname: [libocellus.so.0]" in shell("readelf", "--dynamic", core)
    assert {name for name in needed_by(core) if "ld-linux" not in name} - C_LIBRARY == {
        "libpthreadpool"
    }
    assert core.stat().st_size < MOST_CORE_BYTES


@pytest.mark.parametrize(("ending", "table"), [("so", "--dynamic"), ("a", "--extern-only")])
def test_libraries_export_what_the_headers_declare(prefix, libraries, ending, table):
    for name in ("ocellus", "ocellus-io"):
        headers = (prefix / "include" / "ocellus").glob("*.h")
        text = "".join(h.read_text() for h in headers if (h.name in IO_HEADERS) == ("io" in name))
        declared = set(re.findall(r"(?m)^OC_API [^(;]*?\b(oc_\w+)[(;]", text))
        path = libraries / f"lib{name}.{ending}"
        exported = shell("nm", table, "--defined-only", "--format=just-symbols", path).split()
        assert len(declared) > 10
        assert set(exported) == declared


def test_each_header_stands_alone_in_c_and_cpp(prefix):
    headers = sorted((prefix / "include" / "ocellus").glob("*.h"))
    assert [h.name for h in headers] == sorted(h.name for h in ROOT.glob("include/ocellus/*.h"))
    strict = ["-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{prefix}/include"]
    for compiler, language, standard in [("cc", "c", "c11"), ("c++", "c++", "c++11")]:
        for header in headers:
            assert 'extern "C"' in header.read_text()
            shell(
                compiler,
                f"-std={standard}",
                *strict,
                "-x",
                language,
                "-",
                input=f"#include <ocellus/{header.name}>",
            )


@pytest.mark.parametrize("is_static", [False, True])
def test_pkg_config(libraries, tmp_path, is_static):
    query = ["pkg-config", "--cflags", "--libs", "ocellus-io", *["--static"] * is_static]
    flags = shlex.split(shell(*query, PKG_CONFIG_PATH=libraries / "pkgconfig"))
    if is_static:
        flags = [re.sub(r"^-l(ocellus.*)", r"-l:lib\1.a", flag) for flag in flags]
    shell("cc", ROOT / "examples" / "classify.c", "-o", tmp_path / "classify", *flags)
    assert ("libocellus" in needed_by(tmp_path / "classify")) != is_static
    assert_classifies(tmp_path / "classify", LD_LIBRARY_PATH=libraries)


def test_find_package(prefix, tmp_path):
    build(USER, tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert "libocellus" not in needed_by(tmp_path / "classify_static")
    assert_classifies(tmp_path / "classify")
    assert_classifies(tmp_path / "classify_static")
    shell(tmp_path / "sample_photo", data_file("images/coffee.png"), tmp_path / "small.pnm", "cpu")
    assert (tmp_path / "small.pnm").read_bytes().split()[1:3] == [b"256", b"128"]


def test_fetch_content_leaves_its_parent_alone(tmp_path):
    options = [f"-DGIT_URL={ROOT.as_uri()}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    shell("cmake", "-S", USER, "-B", tmp_path, *options, CFLAGS="")
    commands = re.findall(r'"command": "(.*)"', (tmp_path / "compile_commands.json").read_text())
    own = [line.split() for line in commands if line.endswith("examples/classify.c")]
    assert {word[:2] for line in own for word in line if word[0] == "-"} == {"-I", "-o", "-c"}
    assert {" -O" in line for line in commands if "ocellus-src/src" in line.split()[-1]} == {True}
    cache = (tmp_path / "CMakeCache.txt").read_text()
    assert "CMAKE_BUILD_TYPE:STRING=\n" in cache
    assert not re.search(r"(?m)^(CPACK_|BUILD_|CMAKE_INSTALL_LIBDIR)", cache)
    shell("cmake", "--install", tmp_path, "--prefix", tmp_path / "installed")
    assert not (tmp_path / "installed").exists()
    if RUN_ALL:
        shell("cmake", "--build", tmp_path, "--parallel", os.cpu_count())
        assert_classifies(tmp_path / "classify")
        assert_classifies(tmp_path / "classify_static")


def test_the_core_alone_needs_no_other_package(tmp_path):
    """The compiler is kept from every header that only a back end or the file library has."""
    for name in ["EGL/egl.h", "CL/cl.h", "vulkan/vulkan_core.h", "spirv/unified1/spirv.h", "png.h"]:
        (tmp_path / "absent" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "absent" / name).write_text("#error absent\n")
    parts = ["CLI", "GLES", "OPENCL", "VULKAN", "OPENACC", "SURF"]
    options = [f"-DOCELLUS_{part}=off" for part in parts] + ["-DCMAKE_BUILD_TYPE=Debug"]
    options += [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("PkgConfig", "Python")]
    options += [f"-DCMAKE_C_FLAGS=-I{tmp_path}/absent", "-DCMAKE_SHARED_LINKER_FLAGS=-Wl,-z,defs"]
    shell("cmake", "-S", ROOT, "-B", tmp_path / "build", *options)
    if RUN_ALL:
        shell("cmake", "--build", tmp_path / "build", "--parallel", os.cpu_count())
        shell("cmake", "--install", tmp_path / "build", "--prefix", tmp_path / "usr")
        assert {path.name for path in tmp_path.glob("usr/lib/*.a")} == {"libocellus.a"}


def test_a_wheel_from_a_git_url_classifies_a_photo(tmp_path):
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    # The quick way takes the build tools from this environment.
    quick = {
        "SKBUILD_CMAKE_BUILD_TYPE": "Debug",
        "SKBUILD_CMAKE_DEFINE": "CMAKE_C_FLAGS_DEBUG=-pipe",
    }
    options, variables = ([], {}) if RUN_ALL else (["--no-build-isolation"], quick)
    source = f"git+{ROOT.as_uri()}"
    variables |= {"CMAKE_BUILD_PARALLEL_LEVEL": os.cpu_count()}
    shell(*pip, "wheel", "--no-deps", "--no-cache-dir", *options, source, cwd=tmp_path, **variables)
    (wheel,) = tmp_path.glob("ocellus-*-py3-none-linux_*.whl")

    shell(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    python = tmp_path / "venv" / "bin" / "python"
    shell(*pip, "--python", python, "install", "--no-compile", wheel)
    assert_classifies(python, ROOT / "examples" / "classify.py")
    assert_classifies(python.with_name("ocellus"), "run")

    (installed,) = tmp_path.glob("venv/lib/*/site-packages/ocellus")
    assert (installed / "py.typed").exists()
    loaded = re.findall(r"=> (\S+)", shell("ldd", installed / "lib" / "ocellus"))
    foreign = {Path(path).name.split(".")[0] for path in loaded if str(installed) not in path}
    assert foreign <= C_LIBRARY | {"libz"}

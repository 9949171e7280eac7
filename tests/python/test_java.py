"""The Java binding on the desktop JVM, which checks every JNI call."""

import os
import re
import subprocess

import onnx
import pytest

from harness import BINARY, IS_SANITIZED, ROOT, make_model, node, ocellus, random, single_node

pytestmark = pytest.mark.skipif(IS_SANITIZED, reason="the JVM cannot load what needs ASan")


def java(*arguments, **variables):
    options = ["-Xcheck:jni", f"-Djava.library.path={BINARY.parent}"]
    options += ["-cp", BINARY.parent / "ocellus.jar", ROOT / "tests" / "java" / "BindingTest.java"]
    done = subprocess.run(
        ["java", *options, *arguments], env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "in native method" not in done.stdout
    return done


def test_tensors_photos_and_textures(tmp_path):
    inputs = {"a": random(1, 2), "b": random(1, 2)}
    onnx.save(single_node("Sub", inputs, outputs=["y\N{EYE}"]), tmp_path / "difference.onnx")
    constants = {"w": random(1, 3, 1, 1) * 0, "b": random(1) * 0 + 1}
    constants["w"][0, 0] = -1
    mask = make_model([node("Conv", "x w b", "y")], {"x": random(1, 3, 6, 8)}, constants)
    onnx.save(mask, tmp_path / "mask.onnx")
    assert "INFO: opened gles: " in java(tmp_path).stderr


def test_doctor():
    absent = {f"OCELLUS_{api}_LIBRARY": "/absent.so" for api in ("EGL", "OPENCL", "VULKAN")}
    report = java(**absent).stdout
    assert "vulkan: missing\n  cannot open device vulkan: OCELLUS_VULKAN_LIBRARY" in report
    assert re.search(r"(?m)^cpu: .*\n  (\d\d+) of \1 probes", report)


@pytest.mark.parametrize("name", ["overlay.vert", "overlay.frag"])
def test_the_apps_shaders_build(name):
    ocellus("doctor", "--shader", ROOT / "bindings/java/app/src/main/assets" / name)

"""Writes the fuzz targets' seeds, a folder for each: `seeds.py FOLDER [--quick]`.

The models are ONNX's node tests, and those that the Python tests make.
"""

import hashlib
import io
import json
import struct
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests" / "python"))

import harness  # noqa: E402
import test_node_tests as node_tests  # noqa: E402
import tflite_harness  # noqa: E402

MOST_BYTES = 16 << 10
MOST_ELEMENTS = 4096
TFLITE_TESTS = ["tflite", "tflite_lstm", "tflite_operators"]
ONNX_TESTS = ["control", "counted", "elementwise", "import", "movement", "operators", "quantised"]
ONNX_TESTS += ["random_graphs", "reductions", "sampling", "sequences", "windows"]
ONNX_TESTS += ["edges", "guards", "new_opsets"]


def node_test_models():
    """All inputs but the first become constants, so that the mutator reaches their values."""
    for folder in sorted(node_tests.FOLDER.iterdir()):
        if "expanded" in folder.name or folder.name not in node_tests.names():
            continue
        model = node_tests.load(folder.name)
        inputs = list(model.graph.input)
        arrays = node_tests.tensors(folder.name, "input", len(inputs))
        if any(array.size > MOST_ELEMENTS for array in arrays):
            continue
        if any(array.dtype.kind == "i" for array in arrays[1:]):
            yield model.SerializeToString()
        for value, array in zip(inputs[1:], arrays[1:], strict=True):
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, value.name))
            model.graph.input.remove(value)
        yield model.SerializeToString()


def models_of_tests(names):
    """Runs the tests with a harness that keeps each model and checks nothing, so most fail."""
    models = []

    def keep(model, inputs=None, *_, **__):
        if all(np.size(array) <= MOST_ELEMENTS for array in (inputs or {}).values()):
            is_file = isinstance(model, Path)
            models.append(model.read_bytes() if is_file else model.SerializeToString())

    def keep_operators(folder, operators, *_, **__):
        keep(tflite_harness.save(folder, tflite_harness.make_model(operators)))

    def keep_argument(_command, model, *_, **__):
        keep(Path(model))

    harness.check = harness.run = harness.refusal = keep
    harness.ocellus = keep_argument
    harness.rounds = lambda *_, **__: range(6)
    tflite_harness.check = keep_operators
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as folder:
        patch.setenv("OCELLUS_TEST_DEVICES", "reference")
        patch.delenv("OCELLUS_TEST_DATA", raising=False)
        files = [str(ROOT / "tests" / "python" / f"test_{name}.py") for name in names]
        options = ["-p", "no:terminal", "-p", "no:cacheprovider", "-o", "addopts="]
        pytest.main([*files, *options, "--assert=plain", "-m", "not slow", "--basetemp", folder])
    return models


def saved(save, *arguments, **options):
    file = io.BytesIO()
    save(file, *arguments, **options)
    return file.getvalue()


def files():
    values = np.arange(30).reshape(2, 5, 3)
    for dtype in ("<f4", ">f8", "<f2", ">i2", "<i8", "|u1", "|b1"):
        for order in "CF":
            yield saved(np.save, values.astype(dtype, order=order))
    yield saved(np.lib.format.write_array, np.array(1.5), version=(2, 0))
    photo = Image.fromarray(values.astype(np.uint8) * 8)
    for mode in ("1", "L", "P", "RGB", "RGBA"):
        yield saved(photo.convert(mode).save, "BMP")
    for mode in ("1", "L", "I", "RGB"):
        yield saved(photo.convert(mode).save, "PPM")
    yield b"P2\n# a note\n2 2\n9\n1 2\n3 4\n"
    turned = Image.Exif()
    turned[0x0112] = 6
    for kind in ("PNG", "JPEG"):
        yield saved(photo.save, kind, exif=turned)
    yield "\ufeffcat\r\n  caf\xe9 \n\nn01 dog\r\n\n".encode()


def cascades():
    def tag(name, *lines):
        return "\n".join([f"<{name}>{lines[0]}", *lines[1:]]) + f"</{name}>\n"

    def items(name, *texts):
        return tag(name, "", *(tag("_", text) for text in texts))

    def modern(kind, features, nodes):
        tree = tag("internalNodes", nodes) + tag("leafValues", "0.5 0.25 0.75")
        stage = tag("stageThreshold", "0.4") + items("weakClassifiers", tree, tree)
        sizes = tag("width", "9") + tag("height", "8")
        return tag("featureType", kind) + sizes + items("stages", stage, stage) + features

    upright = items("rects", "0 1 6 4 -1", "2 1 2 4 3") + tag("tilted", "0")
    tilted = items("rects", "4 0 3 3 -1", "4 1 2 2 2", "4 2 1 1 1") + tag("tilted", "1")
    split = tag("threshold", "0.1") + tag("left_val", "0.5")
    old_tree = tag("_", tag("feature", upright) + split + tag("right_node", "1"))
    old_tree += tag("_", tag("feature", tilted) + split + tag("right_val", "0.7"))
    old_stage = items("trees", old_tree) + tag("stage_threshold", "0.4") + tag("next", "-1")
    for body in (
        modern("HAAR", items("features", upright, tilted), "0 1 0 0.1 -1 -2 1 0.2"),
        modern("LBP", items("features", tag("rect", "0 1 3 2")), "0 -1 0 -1 5 -9 7 1 -2 3 4"),
        tag("size", "9 8") + items("stages", old_stage, old_stage),
    ):
        yield ('<?xml version="1.0"?>\n' + tag("opencv_storage", tag("cascade", body))).encode()


def kernels():
    return [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.kernel"))]


def profiles():
    compute = {"group_threads": 128, "kernel_threads": 64, "groups": 9, "shared_bytes": 4096}
    fragment = {"texture_size": 64, "texture_layers": 8, "render_targets": 2}
    for name, limits in (("gles", compute), ("gles-fragment", fragment)):
        limits |= {"bindings": 4, "buffer_bytes": 65536, "loop_iterations": 65535}
        for gpu in ("Mali-G71", "Adreno 530", "PowerVR", "V3D"):
            device = {"name": name, "gpu": gpu, "compute_units": 2, "limits": limits}
            devices = [device | {"missing_extensions": "*"}]
            yield json.dumps({"format": 1, "devices": devices}, indent=1).encode()


def cache_entries():
    """For the network in settings.c."""
    for variant in ("2x1, group 4x2", "1x1, group 1x1, split 2, unroll 2, blocks 1"):
        step = "conv 1x8x9w 1x4x9w 1x8x4w 1x1"
        yield f"ocellus tuning 1\ndevice gles CPU, 1 thread\n{step}: tile {variant}\n".encode()
    yield b"ocellus tuning 1\r\ndevice other\r\na: tile 1x1, group 1x1, matrix 8x8x8 on 32\r\n"
    for retreat in range(5):
        yield (
            struct.pack("<Q2i", 1, 0, retreat % 2)
            + struct.pack("<2i", retreat, 16) * 3
            + (b"is wrong\0\0\0")
        )
    yield struct.pack("<Q2q", 1, 2, 3) * 32
    yield b"gles".ljust(32, b"\0") + b"\1" * 24 + bytes(4096) + b"/dev/null\n"


def write_seeds(folder, is_quick):
    made = models_of_tests(TFLITE_TESTS + ([] if is_quick else ONNX_TESTS))
    targets = {
        "onnx": [*node_test_models(), *(model for model in made if model[4:8] != b"TFL3")],
        "tflite": [model for model in made if model[4:8] == b"TFL3"],
        "file": files(),
        "cascade": cascades(),
        "kernel": kernels(),
        "profile": profiles(),
        "cache": cache_entries(),
    }
    for target, seeds in targets.items():
        (folder / target).mkdir(parents=True, exist_ok=True)
        for seed in seeds:
            if len(seed) <= MOST_BYTES:
                (folder / target / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]), "--quick" in sys.argv[2:])

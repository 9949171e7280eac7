"""The command line's own work: options, files, reports and exit statuses."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

from harness import BINARY, ROOT, make_model, node, ocellus, preloading, random, single_node

ON_CPU = ["--device", "reference"]
LOGITS = np.array([[1, 7, -2, 3, 6, 0, 5]], np.float32)
COLOUR = (200, 100, 50)


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def report(*arguments, **keywords):
    def refuse(constant):
        pytest.fail(f"{constant} is not JSON")

    return json.loads(ocellus(*arguments, "--json", **keywords).stdout, parse_constant=refuse)


def failure(*arguments, status=2):
    finished = ocellus(*arguments, "--json", status=status)
    assert finished.stdout == ""
    return finished.stderr


def save(model, open_axes=(), **metadata):
    for axis in open_axes:
        for value in [model.graph.input[0], model.graph.output[0]]:
            value.type.tensor_type.shape.dim[axis].dim_param = f"size{axis}"
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, "model.onnx")
    return "model.onnx"


def passing_on(x, **keywords):
    """The arguments with which a model hands back `x`."""
    np.save("x.npy", x)
    model = single_node("Mul", {"x": x}, {"one": np.ones((), x.dtype)})
    return [save(model, **keywords), "x.npy", *ON_CPU]


def with_outputs(*names):
    nodes = [node("Add", ["x", f"c{i}"], [name]) for i, name in enumerate(names)]
    constants = {f"c{i}": np.float32(i) for i in range(len(names))}
    np.save("x.npy", LOGITS)
    return [save(make_model(nodes, {"x": LOGITS}, constants, names)), "x.npy", *ON_CPU]


def with_photo(**metadata):
    model = passing_on(random(1, 3, 4, 4), **metadata)[0]
    Image.new("RGB", (16, 8), COLOUR).save("photo.png")
    return [model, "photo.png", *ON_CPU, "--out", "out"]


def faulty_driver(**variables):
    return preloading("libfaulty_driver.so", **variables)


# ---- Usage


def test_help_and_version():
    assert re.fullmatch(r"ocellus \d+\.\d+\.\d+\n", ocellus("--version").stdout)
    overview = ocellus("--help").stdout
    manual = (ROOT / "docs" / "command-line.md").read_text()
    for command in ["devices", "inspect", "run", "bench", "tune", "verify", "doctor"]:
        assert f"  {command} " in overview
        options = re.findall(r"^  (--[a-z-]+)", ocellus(command, "--help").stdout, re.MULTILINE)
        assert "--json" in options
        assert [option for option in options if option not in manual] == []


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("walk", '"walk" is not a command'),
        ("run", "run needs MODEL"),
        ("devices extra", 'does not expect "extra"'),
        ("run model.onnx --steps", "run has no option --steps"),
        ("run model.onnx -x", "run has no option -x"),
        ("run model.onnx --strict=1", "--strict takes no value"),
        ("run model.onnx --out=", "--out takes DIR"),
        ("run absent.onnx x.npy", "absent.onnx"),
        ("run x.npy x.npy", "x.npy"),
        ("run model.onnx absent.npy", "absent.npy: cannot be opened"),
        ("run model.onnx", 'input "x" needs a photo or a .npy'),
        ("run model.onnx x.npy x.npy", "no input is left"),
        ("run model.onnx --input z=x.npy", '"x" (float32 1x7)'),
        ("run model.onnx --input x=x.npy --input x=x.npy", "given twice"),
        ("run model.onnx x.npy --threads 0", "--threads takes a whole number"),
        ("run model.onnx x.npy --device abacus", "abacus"),
        ("bench model.onnx --runs 1e3", "--runs takes a whole number"),
        ("bench model.onnx --shape x=1x", "--shape takes"),
        ("bench model.onnx --shape x=1x-7", "--shape takes"),
        ("bench model.onnx --shape x=1x8", 'shape 1x8, but input "x" takes 1x7'),
    ],
)
def test_bad_usage(arguments, reason):
    passing_on(LOGITS)
    assert reason in failure(*arguments.split())


def test_a_missing_device_is_no_substitute():
    assert "opencl:99" in failure("run", *passing_on(LOGITS), "--device", "opencl:99", status=4)


def test_devices(device):
    listed = {entry["name"]: entry for entry in report("devices")["devices"]}
    assert listed[device]["gpu"]
    assert listed[device]["driver"] in ocellus("devices").stdout


@pytest.mark.parametrize(
    ("api", "setting"), [("opencl", "OCL_ICD_VENDORS"), ("vulkan", "VK_DRIVER_FILES")]
)
def test_a_missing_api_is_explained(tmp_path, api, setting):
    found = report("devices", environment={setting: str(tmp_path)})
    assert api not in [entry["name"] for entry in found["devices"]]
    assert "no driver" in {entry["name"]: entry["reason"] for entry in found["missing"]}[api]


def test_a_full_standard_output_is_an_error():
    with Path("/dev/full").open("w") as full:
        assert subprocess.run([BINARY, "--help"], stdout=full, check=False).returncode == 2


# ---- inspect


def check_binary_source(arguments):
    command = [BINARY, *map(str, arguments)]
    module = subprocess.run(command, capture_output=True, check=True).stdout
    listing = subprocess.run(["spirv-dis"], input=module, capture_output=True, check=True).stdout
    assert listing.endswith(b"OpFunctionEnd\n")
    assert b"NoContraction" not in listing
    assert bytes.fromhex(report(*arguments)["source_hex"]) == module
    screen, terminal = os.openpty()
    refused = subprocess.run(command, stdout=terminal, stderr=subprocess.PIPE, check=False)
    os.write(terminal, b"nothing else")
    assert os.read(screen, 100) == b"nothing else"
    os.close(terminal)
    os.close(screen)
    assert refused.returncode == 2
    assert b"spirv-dis" in refused.stderr


def test_open_sizes():
    model = passing_on(random(2, 3, 5), open_axes=[0, 2])[0]
    assert report("inspect", model)["inputs"] == [
        {"name": "x", "shape": [None, 3, None], "type": "float32"}
    ]
    assert "--shape x=1x3x?" in failure("inspect", model, "--plan", *ON_CPU)
    for source, shape in [(["--shape", "x=4x3x9"], [4, 3, 9]), (["x.npy"], [2, 3, 5])]:
        assert report("inspect", model, "--plan", *ON_CPU, *source)["outputs"][0]["shape"] == shape


def test_every_unsupported_operator_is_listed():
    nodes = [node("Foo", "a", "b", domain="acme"), node("Bar", "b", "y", domain="acme")]
    model = save(make_model([node("Relu", "x", "a"), *nodes], {"x": LOGITS}))
    found = report("inspect", model)
    assert found["unsupported"] == ["acme.Bar", "acme.Foo"]
    assert {"name": "Relu", "count": 1} in found["operators"]
    for text in [
        ocellus("inspect", model).stdout.split("unsupported")[1],
        failure("inspect", model, "--plan", status=3),
        failure("run", model, status=3),
        failure("bench", model, status=3),
    ]:
        assert "acme.Bar" in text
        assert "acme.Foo" in text


def test_plan_and_source(device):
    model = single_node("Conv", {"x": random(1, 4, 6, 6)}, {"w": random(4, 4, 3, 3)}, name="stem")
    arguments = ["inspect", save(model), "--device", device]
    found = report(*arguments, "--plan")
    assert found["steps"] == len(found["step_list"])
    assert found["weight_bytes"] >= 4 * 4 * 3 * 3 * 4
    assert found["activation_bytes"] >= 4 * 6 * 6 * 4
    assert "no step" in failure(*arguments, "--source", found["steps"])
    if device in ("reference", "cpu", "openacc"):
        assert "runs as compiled C" in failure(*arguments, "--source", "stem")
        return
    assert found["programs"] >= 1
    number = [step["name"] for step in found["step_list"]].index("stem")
    if device == "vulkan":
        check_binary_source([*arguments, "--source", "stem"])
        return
    source = ocellus(*arguments, "--source", "stem").stdout
    marks = {"gles": "#version 310 es", "gles-fragment": "#version 300 es", "opencl": "kernel "}
    assert marks[device] in source
    assert report(*arguments, "--source", number)["source"] == source


# ---- run


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_arrays_as_numpy_stores_them(version):
    x = random(2, 3, 4, 5)
    arguments = passing_on(x)
    with Path("x.npy").open("wb") as stream:
        np.lib.format.write_array(stream, np.asfortranarray(x.astype(">f4")), version)
    found = report("run", *arguments, "--out", "new/folder")
    assert found["outputs"] == [
        {"name": "y", "shape": [2, 3, 4, 5], "type": "float32", "file": "new/folder/y.npy"}
    ]
    assert "top" not in found
    np.testing.assert_array_equal(np.load("new/folder/y.npy"), x, strict=True)


@pytest.mark.parametrize(
    ("array", "reason"),
    [
        (LOGITS.astype(np.float64), 'holds float64, but input "x" takes float32'),
        (LOGITS.astype(np.int32), "holds int32"),
        (LOGITS.T, 'shape 7x1, but input "x" takes 1x7'),
        (np.float32(1), "shape scalar"),
    ],
)
def test_an_array_must_fit(array, reason):
    arguments = passing_on(LOGITS)
    np.save("x.npy", array)
    assert reason in failure("run", *arguments)


def test_named_inputs_come_before_plain_files():
    inputs = {"a": random(3), "a=b": random(3)}
    model = save(single_node("Sub", inputs))
    np.save("first.npy", inputs["a"])
    np.save("k=v.npy", inputs["a=b"])
    for files in [["k=v.npy", "--input", "a=first.npy"], ["--input", "a=b=k=v.npy", "first.npy"]]:
        ocellus("run", model, *files, *ON_CPU, "--out", ".")
        np.testing.assert_array_equal(np.load("y.npy"), inputs["a"] - inputs["a=b"])


@pytest.mark.parametrize("shape", [(7,), (1, 7), (1, 7, 1, 1)])
def test_top_of_logits(shape):
    found = report("run", *passing_on(LOGITS.reshape(shape), labels="a\nb\nc\nd\ne\nf\ng"))
    assert [entry["index"] for entry in found["top"]] == [1, 4, 6, 3, 0]
    assert [entry["label"] for entry in found["top"]] == list("begda")
    expected = np.exp([7, 6, 5, 3, 1]) / np.exp(LOGITS).sum()
    assert [entry["score"] for entry in found["top"]] == pytest.approx(expected, rel=1e-5)


def test_probabilities_of_the_first_item_are_kept():
    found = report("run", *passing_on(np.array([[0.25, 0.75], [9, 1]], np.float32)))
    assert found["top"] == [
        {"index": 1, "label": None, "score": 0.75},
        {"index": 0, "label": None, "score": 0.25},
    ]


def test_nan_ranks_last_and_is_valid_json():
    found = report("run", *passing_on(np.array([[np.nan, 2, np.inf]], np.float32)))
    assert [(e["index"], e["score"]) for e in found["top"]] == [(2, None), (1, 2), (0, None)]


def test_scores_whose_number_depends_on_the_data_are_not_ranked():
    x = np.float32([-1, 0.5, -1, -1, -1, -1, 0.25, -1])
    nodes = [node("Greater", "x zero", "kept"), node("Compress", "x kept", "y")]
    np.save("x.npy", x)
    found = report("run", save(make_model(nodes, {"x": x}, {"zero": x[0] * 0})), "x.npy", *ON_CPU)
    assert (found["outputs"][0]["shape"], "top" in found) == ([2], False)


def test_labels_file():
    arguments = ["run", *passing_on(LOGITS, labels="x\n" * 7), "--labels", "labels.txt"]
    Path("labels.txt").write_bytes("\ufeffa\r\ncafé\r\nc\r\nd\r\ne\r\nf\r\ng\r\n\r\n".encode())
    assert [entry["label"] for entry in report(*arguments)["top"]] == ["café", *"egda"]
    assert re.search(r"0\.65\d\d +1  café\n", ocellus(*arguments).stdout)
    Path("labels.txt").write_text("background\n" + "x\n" * 7)
    assert "8 labels, but the model has 7 classes" in failure(*arguments, "--out", "out")
    assert not Path("out").exists()


def test_output_files_are_safe_and_distinct():
    names = ["../a", "a/b", "a_b", "A_B", "a:b", "-rf", ".", "猫", "n" * 300, "n" * 301]
    outputs = report("run", *with_outputs(*names), "--out", "out")["outputs"]
    files = [Path(output["file"]) for output in outputs]
    assert [output["name"] for output in outputs] == names
    assert sorted(files) == sorted(Path("out").iterdir())
    assert len({file.name.lower() for file in files}) == len(names)
    assert (files[2].name, files[7].name) == ("a_b.npy", "猫.npy")
    for offset, file in enumerate(files):
        assert file.name[0] not in ".-"
        np.testing.assert_array_equal(np.load(file), LOGITS + offset)


@pytest.mark.parametrize(
    ("asked", "names"), [([], "Y"), (["y", "y"], "Yy"), (["y", "*"], "Yxy")], ids=str
)
def test_verify_finds_what_run_wrote_though_names_clash(asked, names):
    np.save("x.npy", LOGITS)
    model = make_model([node("Neg", "x", "y"), node("Abs", "y", "Y")], {"x": LOGITS})
    arguments = [save(model), "x.npy", *ON_CPU]
    written = report("run", *arguments, "--out", "out", *(f"--tensor={name}" for name in asked))
    assert [output["name"] for output in written["outputs"]] == list(names)
    assert report("verify", *arguments, "--expect", "out")["ok"]


def test_outputs_are_all_written_or_none():
    Path("out/c.npy").mkdir(parents=True)
    Path("out/a.npy").write_text("earlier")
    assert "out/c.npy" in failure("run", *with_outputs("a", "b", "c"), "--out", "out")
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.npy", "c.npy"]
    assert Path("out/a.npy").read_text() == "earlier"


@pytest.mark.parametrize("folder", [".", "link", "new/.."])
def test_an_input_is_never_overwritten(folder):
    model = with_outputs("a", "y")[0]
    Path("x.npy").rename("y.npy")
    Path("link").symlink_to(".")
    assert "overwrite the input y.npy" in failure("run", model, "y.npy", *ON_CPU, "--out", folder)
    np.testing.assert_array_equal(np.load("y.npy"), LOGITS)
    assert not Path("a.npy").exists()


def test_names_stay_text():
    name = '\x1b[2J\n\x9b\u202e"\\%n'
    arguments = with_outputs(name + "STRAY")
    model = Path("model.onnx")
    model.write_bytes(model.read_bytes().replace(b"STRAY", b"\xff\xed\xa0\x80!"))
    for command in [["inspect", model], ["run", *arguments, "--out", "out"]]:
        assert report(*command)["outputs"][0]["name"] == name + "\ufffd" * 4 + "!"
        text = ocellus(*command).stdout
        assert r'\x1b[2J\x0a\x9b\u202e"\%n\xff\xed\xa0\x80!' in text
        assert text.replace("\n", "").isprintable()
    assert "\x1b" not in failure("run", model, name)


def test_names_stay_out_of_shaders_and_reports():
    name = '*/\n#error \x1b[2J"%s\\'
    np.save("x.npy", LOGITS)
    model = make_model([node("Relu", [name], [name + "y"], name=name)], {name: LOGITS})
    arguments = [save(model, labels="\x1b[2J\n" * 7), "x.npy"]
    for device in ["gles", "gles-fragment"]:
        found = report("inspect", arguments[0], "--device", device, "--source", "0")
        assert "#error" not in found["source"]
    for command in [["run"], ["verify"], ["bench", "--steps", "--runs", "1"]]:
        text = ocellus(*command, *arguments, *ON_CPU).stdout
        assert r"\x1b[2J" in text
        assert text.replace("\n", "").isprintable()
    assert report("verify", *arguments, *ON_CPU)["steps"][0]["name"] == name
    model.graph.node[0].op_type = name
    assert "\x1b" not in failure("run", save(model), "x.npy", *ON_CPU, status=3)


def test_a_driver_cannot_print_into_the_results():
    finished = ocellus("run", *passing_on(LOGITS), "--json", environment=faulty_driver())
    assert json.loads(finished.stdout)["device"] == "reference"
    assert "chatter" in finished.stderr


# ---- Photos


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--normalize none", COLOUR),
        ("--normalize unit", np.divide(COLOUR, 255)),
        ("--normalize signed", np.divide(COLOUR, 127.5) - 1),
        ("--normalize imagenet", [1.307047, -0.285014, -0.932985]),
        ("--normalize imagenet --model-order bgr", [-0.932985, -0.285014, 1.307047]),
        ("--mean 10,20,30 --std 2 --model-order bgr", [20, 40, 85]),
        ("--mean 100 --scale 0.5,0.25,0.1 --fit crop", [50, 0, -5]),
        ("--std 50", [4, 2, 1]),
    ],
)
def test_normalisation(options, expected):
    ocellus("run", *with_photo(), *options.split())
    pixels = np.load("out/y.npy")[0].transpose(1, 2, 0)
    np.testing.assert_allclose(pixels, np.broadcast_to(expected, (4, 4, 3)), atol=1e-4)


def test_run_says_what_it_applied():
    arguments = ["run", *with_photo(), "--std", "2", "--fit", "letterbox", "--pad", "114"]
    assert "16x8, letterbox on 114, rgb, mean 0,0,0, std 2,2,2" in ocellus(*arguments).stdout
    assert report(*arguments)["inputs"][0]["photo"] == {
        "width": 16,
        "height": 8,
        "fit": "letterbox",
        "pad": 114,
        "model_order": "rgb",
        "mean": [0, 0, 0],
        "std": [2, 2, 2],
    }
    np.testing.assert_allclose(np.load("out/y.npy")[0, 0, :, 0], [57, 100, 100, 57], atol=1e-4)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("", "--normalize imagenet"),
        ("--mean 0.4,0.2,0.6 --std 0.2", "--mean 102,51,153 --std 51,51,51"),
        ("--mean 0.5 --std 1", "meant for pixels in 0..1"),
        ("--scale 255", "meant for pixels in 0..1"),
        ("--mean 104,117,123", "--mean needs --std or --scale"),
        ("--mean 1,2 --std 1", "one number or three"),
        ("--mean 1,2,3,4 --std 1", "up to 3 numbers"),
        ("--std nan", "up to 3 numbers"),
        ("--std 0", "above 0"),
        ("--std 2 --scale 2", "not both"),
        ("--std 2 --normalize unit", "not both"),
        ("--normalize caffe", "imagenet|unit|signed|none"),
        ("--normalize unit --pad 256", "0 to 255"),
    ],
)
def test_nothing_about_a_photo_is_guessed(options, reason):
    assert reason in failure("run", *with_photo(), *options.split())
    assert not Path("out").exists()


# ---- bench


def test_bench(device):
    model = save(single_node("Relu", {"x": random(3, 9)}), open_axes=[0])
    found = report("bench", model, "--device", device, "--runs", 7, "--steps")
    assert (found["device"], found["checked"], found["runs"]) == (device, True, 7)
    assert found["inputs"][0]["shape"] == [1, 9]
    assert 0 < found["min_ms"] <= found["median_ms"] <= found["p99_ms"]
    assert found["ready_ms"] > 0
    assert len([step["ms"] for step in found["step_list"]]) == found["steps"]


@pytest.mark.parametrize(("fault", "status"), [("6e-4", 0), ("8e-4", 1), ("nan", 1)])
def test_bench_checks_to_a_share_of_the_largest_value(fault, status):
    environment = faulty_driver(FAULT=fault)
    found = report("bench", *passing_on(LOGITS), status=status, environment=environment)
    assert found["checked"] == (status == 0)


def test_bench_makes_inputs_that_are_not_zero():
    model = passing_on(LOGITS)[0]
    environment = faulty_driver(FAULT="1")
    found = report("bench", model, *ON_CPU, status=1, environment=environment)
    assert 1 <= found["error"] < 4  # 1 over the largest of seven values in (0, 1]


# ---- The example


def test_camera_loop(device):
    nodes = [node("GlobalAveragePool", "x", "y")]
    model = save(make_model(nodes, {"x": random(1, 3, 4, 4)}), mean="0,0,0", std="2,2,2")
    colours = np.array([[10, 200, 30], [10, 20, 100], [50, 20, 30]], np.uint8)
    frames = b"".join(np.tile(colour, 9 * 5).tobytes() for colour in colours)
    command = [BINARY.parent / "camera_loop", model, "9", "5", device]
    finished = subprocess.run(command, input=frames + b"cut", capture_output=True, check=False)
    results = re.findall(r"frame (\d): class (\d), score (\S+)", finished.stdout.decode())
    np.testing.assert_allclose(
        np.array(results, float), [[0, 1, 100], [1, 2, 50], [2, 0, 25]], 1e-4
    )
    assert (finished.returncode, b"cut short" in finished.stderr) == (1, True)
    subprocess.run(command, input=frames, capture_output=True, check=True)

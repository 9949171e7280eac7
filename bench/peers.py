"""Other engines, each of which converts or times a model in a process of its own.

    peers.py convert|time PEER FOLDER [--precision P] [--runs N]

The folder comes from `models.prepare`. Every line of output is a JSON object. `time` prints an
empty one when the model is loaded, and then waits for the end of its standard input, so that
several peers can load together and be timed in turn.
"""

import argparse
import importlib
import importlib.metadata
import json
import os
import re
import runpy
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
Report = dict[str, Any]

INPUT = "input.npy"
EXPECTED = "expected.npz"
THREADS = len(os.sched_getaffinity(0))
# As in `ocellus bench`.
WARM_UP_SECONDS, TIMED_SECONDS = 0.5, 2
LEAST_RUNS, MOST_RUNS = 5, 2000
MNN_OPENCL = 3
MNN_TUNED_BUFFERS = 4 | 64  # a wide search, with buffers for storage


class Unavailable(Exception):
    """Why there is nothing to time."""


class Session(NamedTuple):
    run: Callable[[], Any]  # from host input to host output; the part that is timed
    arrays: Callable[[Any], Sequence[Array]] = list  # of what `run` gave, in the model's order
    hardware: str = "CPU"


def model_file(folder: Path) -> Path:
    return folder / ("model.tflite" if is_tflite(folder) else "model.onnx")


def is_tflite(folder: Path) -> bool:
    return (folder / "model.tflite").exists()


def expected(folder: Path) -> dict[str, Array]:
    with np.load(folder / EXPECTED) as arrays:
        return dict(arrays)


def onnxruntime_session(folder: Path) -> Any:
    if is_tflite(folder):
        raise Unavailable("it does not read TFLite")
    onnxruntime = importlib.import_module("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model_file(folder), options, ["CPUExecutionProvider"])


def load_onnxruntime(folder: Path, values: Array, _: str) -> Session:
    session = onnxruntime_session(folder)
    feed = {session.get_inputs()[0].name: values}
    return Session(lambda: session.run(None, feed))


def litert_interpreter(folder: Path) -> Any:
    if not is_tflite(folder):
        raise Unavailable("it does not read ONNX")
    litert = importlib.import_module("ai_edge_litert.interpreter")
    return litert.Interpreter(str(model_file(folder)), num_threads=THREADS)


def load_litert(folder: Path, values: Array, _: str) -> Session:
    interpreter = litert_interpreter(folder)
    interpreter.allocate_tensors()
    first = interpreter.get_input_details()[0]["index"]
    outputs = [output["index"] for output in interpreter.get_output_details()]

    def run() -> list[Array]:
        interpreter.set_tensor(first, values)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in outputs]

    return Session(run)


def save_expected(folder: Path) -> None:
    """The outputs of the engine that defines the model's format."""
    if is_tflite(folder):
        names = [output["name"] for output in litert_interpreter(folder).get_output_details()]
    else:
        names = [output.name for output in onnxruntime_session(folder).get_outputs()]
    load = load_litert if is_tflite(folder) else load_onnxruntime
    outputs = load(folder, np.load(folder / INPUT), "fp32").run()
    np.savez(folder / EXPECTED, **dict(zip(names, outputs, strict=True)))


def load_opencv(folder: Path, values: Array, _: str) -> Session:
    net = importlib.import_module("cv2").dnn.readNet(str(model_file(folder)))
    values = planar(folder, values)
    names = list(expected(folder))

    def run() -> Any:
        net.setInput(values)
        return net.forward(names)

    return Session(run, lambda outputs: restored(folder, outputs))


def planar(folder: Path, values: Array) -> Array:
    """Converters put a TFLite model's channels first."""
    return np.ascontiguousarray(values.transpose(0, 3, 1, 2)) if is_tflite(folder) else values


def restored(folder: Path, outputs: Sequence[Array]) -> list[Array]:
    """Undoes `planar` for the outputs that are images."""
    return [
        np.moveaxis(output, -3, -1)
        if is_tflite(folder) and wanted.ndim == 4 and output.shape[-3:] != wanted.shape[-3:]
        else output
        for output, wanted in zip(outputs, expected(folder).values(), strict=True)
    ]


def convert_from_tflite(source: Path, target: Path) -> None:
    importlib.import_module("tflite2onnx").convert(str(source), str(target))
    onnx = importlib.import_module("onnx")
    model = onnx.version_converter.convert_version(onnx.load(target), 13)
    # pnnx knows Resize only as PyTorch writes it, without empty inputs and unused attributes.
    empty = {tensor.name for tensor in model.graph.initializer if 0 in tensor.dims}
    for node in (node for node in model.graph.node if node.op_type == "Resize"):
        node.input[:] = ["" if name in empty else name for name in node.input]
        for attribute in list(node.attribute):
            if attribute.name in ("exclude_outside", "extrapolation_value"):
                node.attribute.remove(attribute)
            elif attribute.name == "nearest_mode":
                attribute.s = b"floor"
    onnx.save(model, target)


def convert_with_pnnx(folder: Path) -> None:
    """Writes the model for ncnn and for PyTorch."""
    source = folder / "model.onnx"
    if (folder / "model_ncnn.py").exists():
        return
    if not source.exists():
        convert_from_tflite(model_file(folder), source)
    # Importing the package would need PyTorch, which its program does not.
    program = importlib.metadata.distribution("pnnx").locate_file("pnnx/pnnx")
    shape = ",".join(map(str, planar(folder, np.load(folder / INPUT)).shape))
    command = [str(program), source.name, f"inputshape=[{shape}]", "fp16=0"]
    subprocess.run(command, cwd=folder, check=True)


def with_one_output(layers: str, count: int) -> str:
    """ncnn's Python interface waits for the GPU once an output, so several are joined in `all`."""
    magic, sizes, rest = layers.split("\n", 2)
    added = [f"Flatten flat{index} 1 1 out{index} flat{index}" for index in range(count)]
    added.append(f"Concat all {count} 1 {' '.join(f'flat{i}' for i in range(count))} all")
    sizes = " ".join(str(int(size) + len(added)) for size in sizes.split())
    return "\n".join([magic, sizes, rest.rstrip(), *added, ""])


def load_ncnn(folder: Path, values: Array, precision: str) -> Session:
    ncnn = importlib.import_module("ncnn")
    if not ncnn.get_gpu_count():
        raise Unavailable("it finds no Vulkan device")
    net = ncnn.Net()
    net.opt.use_vulkan_compute = True
    if precision == "fp32":
        net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    # With a pool of the caller's, as in ncnn's own benchmark, outputs are not copied once more.
    pool = net.opt.blob_allocator = ncnn.PoolAllocator()
    sizes = [array.size // len(values) for array in expected(folder).values()]
    layers, name = (folder / "model.ncnn.param").read_text(), "out0"
    if len(sizes) > 1:
        layers, name = with_one_output(layers, len(sizes)), "all"
    if net.load_param_mem(layers) or net.load_model(str(folder / "model.ncnn.bin")):
        raise RuntimeError("it cannot load what pnnx wrote")
    # The script that pnnx writes tells which axes it took for the batch.
    script = (folder / "model_ncnn.py").read_text()
    axes = [int(axis) for axis in re.findall(r"batch_index=(\d+)", script)]
    values = planar(folder, values)
    given = ncnn.Mat(values, batch_index=axes[0]).clone()

    def run(_keep_alive: Any = pool) -> Any:
        output = ncnn.Mat()
        with net.create_extractor() as extractor:
            if extractor.input("in0", given) or extractor.extract(name, output):
                raise RuntimeError("it cannot run what pnnx wrote")
        return output

    def arrays(output: Any) -> list[Array]:
        array = output.numpy(batch_index=axes[1]).copy()
        if len(sizes) == 1:
            return restored(folder, [array])
        return np.split(array, np.cumsum(sizes[:-1]), axis=-1)

    return Session(run, arrays, ncnn.get_gpu_info(ncnn.get_default_gpu_index()).device_name())


def convert_for_mnn(folder: Path) -> None:
    kind = "TFLITE" if is_tflite(folder) else "ONNX"
    files = ["--modelFile", str(model_file(folder)), "--MNNModel", str(folder / "model.mnn")]
    # MNN's `mnnconvert` command wraps this module, and reports each use to its makers.
    importlib.import_module("_tools").mnnconvert(["mnnconvert", "-f", kind, *files])
    if not (folder / "model.mnn").exists():
        raise RuntimeError("its converter wrote nothing")


def load_mnn(folder: Path, values: Array, precision: str) -> Session:
    mnn = importlib.import_module("MNN")
    if values.dtype != np.float32:
        raise Unavailable("only float inputs are passed to it")
    interpreter = mnn.Interpreter(str(folder / "model.mnn"))
    level = "high" if precision == "fp32" else "low"
    session = interpreter.createSession(
        {"backend": "OPENCL", "precision": level, "numThread": MNN_TUNED_BUFFERS}
    )
    first = interpreter.getSessionInput(session)
    interpreter.resizeTensor(first, values.shape)
    interpreter.resizeSession(session)
    if interpreter.getSessionInfo(session, 2) != MNN_OPENCL:
        raise Unavailable("it finds no OpenCL GPU, or was built without OpenCL")
    order = (
        mnn.Tensor_DimensionType_Tensorflow if is_tflite(folder) else mnn.Tensor_DimensionType_Caffe
    )

    def on_host(array: Array) -> Any:
        return mnn.Tensor(array.shape, mnn.Halide_Type_Float, array, order)

    given = on_host(values)
    outputs = [
        (interpreter.getSessionOutput(session, name), on_host(np.zeros(array.shape, np.float32)))
        for name, array in expected(folder).items()
    ]

    def run() -> None:
        first.copyFrom(given)
        interpreter.runSession(session)
        for output, copy in outputs:
            output.copyToHostTensor(copy)

    return Session(run, lambda _: [copy.getNumpyData() for _, copy in outputs], "OpenCL")


def load_torch(folder: Path, values: Array, precision: str) -> Session:
    torch = importlib.import_module("torch")
    if not torch.cuda.is_available():
        raise Unavailable("it finds no CUDA device")
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    element = torch.float32 if precision == "fp32" else torch.float16
    os.chdir(folder)  # where the script that pnnx wrote looks for its weights
    model = runpy.run_path("model_pnnx.py")["Model"]().eval()
    model.to("cuda", element)
    if precision == "fp16":
        model.to(memory_format=torch.channels_last)
    given = torch.from_numpy(planar(folder, values)).pin_memory()
    on_device = given.cuda()

    def forward() -> list[Any]:
        outputs = model(on_device.to(element))
        return [x.float() for x in (outputs if isinstance(outputs, tuple) else [outputs])]

    copies = [output.cpu().pin_memory() for output in forward()]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        on_device.copy_(given, non_blocking=True)
        for copy, output in zip(copies, forward(), strict=True):
            copy.copy_(output, non_blocking=True)

    def run(_keep_alive: Any = (forward, given)) -> None:
        graph.replay()
        torch.cuda.synchronize()

    return Session(
        run,
        lambda _: restored(folder, [copy.numpy() for copy in copies]),
        torch.cuda.get_device_name(),
    )


class Peer(NamedTuple):
    package: str
    device: str
    load: Callable[[Path, Array, str], Session]
    convert: Callable[[Path], None] | None = None


PEERS = {
    "onnxruntime": Peer("onnxruntime", "cpu", load_onnxruntime),
    "litert": Peer("ai-edge-litert", "cpu", load_litert),
    "opencv": Peer("opencv-python-headless", "cpu", load_opencv),
    "ncnn": Peer("ncnn", "vulkan", load_ncnn, convert_with_pnnx),
    "mnn": Peer("MNN", "opencl", load_mnn, convert_for_mnn),
    "torch": Peer("torch", "cuda", load_torch, convert_with_pnnx),
}


def error_of(outputs: Sequence[Array], folder: Path) -> float:
    """The worst difference, as a share of the largest expected value of the same output."""
    errors = []
    for output, (name, array) in zip(outputs, expected(folder).items(), strict=True):
        wanted = array.astype(np.float64)
        difference = np.abs(np.reshape(output, wanted.shape) - wanted)
        if name.startswith("TFLite_Detection_PostProcess") and wanted.ndim > 1:
            difference = difference[:, 0]  # a rounded bit reorders the weaker detections
        errors.append(difference.max() / (np.abs(wanted).max() or 1))
    return float(np.nan_to_num(np.max(errors), nan=np.inf))


def statistics(seconds: Sequence[float]) -> Report:
    return {
        "median_ms": 1000 * float(np.median(seconds)),
        "p99_ms": 1000 * float(np.quantile(seconds, 0.99, method="inverted_cdf")),
        "runs": len(seconds),
    }


def seconds_of(run: Callable[[], Any]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def time_runs(run: Callable[[], Any], runs: int | None) -> Report:
    warm_up = [seconds_of(run)]
    while sum(warm_up) < WARM_UP_SECONDS:
        warm_up.append(seconds_of(run))
    runs = runs or int(np.clip(TIMED_SECONDS / np.mean(warm_up), LEAST_RUNS, MOST_RUNS))
    return statistics([seconds_of(run) for _ in range(runs)])


def peak_bytes() -> int:
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def failure(error: Exception) -> Report:
    if isinstance(error, ModuleNotFoundError):
        return {"status": "missing", "reason": f"{error.name} is not installed"}
    status = "unavailable" if isinstance(error, Unavailable) else "failed"
    return {"status": status, "reason": " ".join(str(error).split()) or type(error).__name__}


def serve(arguments: argparse.Namespace, say: Callable[[Report], None]) -> None:
    peer, folder = PEERS[arguments.peer], arguments.folder.resolve()
    version = importlib.metadata.version(peer.package)
    if arguments.action == "convert":
        if peer.convert:
            peer.convert(folder)
        say({})
        return
    session = peer.load(folder, np.load(folder / INPUT), arguments.precision)
    session.run()
    say({})
    sys.stdin.read()
    report = time_runs(session.run, arguments.runs) | {"peak_bytes": peak_bytes()}
    error = error_of(session.arrays(session.run()), folder)
    say(report | {"error": error, "version": version, "hardware": session.hardware})
    os._exit(0)  # some peers crash as they are torn down


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["convert", "time"])
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--precision", choices=["fp32", "fp16"], default="fp32")
    parser.add_argument("--runs", type=int)
    arguments = parser.parse_args()
    # Whatever a peer prints goes to standard error.
    reports = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def say(report: Report) -> None:
        print(json.dumps(report), file=reports, flush=True)

    try:
        serve(arguments, say)
    except Exception as error:
        say(failure(error))


if __name__ == "__main__":
    main()

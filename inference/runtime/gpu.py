"""What CUDA and TensorRT need, and the options that they are given."""

import contextlib
import ctypes
import importlib
import io
import re
from collections.abc import Mapping
from pathlib import Path

import onnxruntime

from inference.runtime.bundle import Device
from inference.runtime.graph import Provider

Shape = tuple[int, ...]
Profile = Mapping[str, tuple[Shape, Shape, Shape]]
"""For each input, the smallest, the usual and the largest shape that an engine must take."""

CUDA: Provider = (
    "CUDAExecutionProvider",
    # An exhaustive search costs seconds for each shape. The default arena doubles, in each of a dozen sessions.
    # TF32 keeps ten bits of each number, which drowns the small differences that a heat map is made from.
    {"cudnn_conv_algo_search": "HEURISTIC", "arena_extend_strategy": "kSameAsRequested", "use_tf32": "0"},
)
_DRIVER = "libcuda.so.1"
_CUDA_LIBRARIES = {
    _DRIVER: "the NVIDIA driver, 580 or later; in a container, the NVIDIA runtime",
    **dict.fromkeys(("libcudart.so.13", "libcublas.so.13", "libcublasLt.so.13", "libcurand.so.10"), "CUDA 13"),
    "libcudnn.so.9": "cuDNN 9",
}
_TENSORRT_LIBRARIES = dict.fromkeys(("libnvinfer.so.10", "libnvonnxparser.so.10"), "TensorRT 10")
_COMPUTE_CAPABILITY = (75, 76)


def is_present() -> bool:
    """Whether the driver sees a GPU, whatever else may be missing."""
    return _loads(_DRIVER) and not ctypes.CDLL(_DRIVER).cuInit(0)


def missing_for(device: str) -> list[str]:
    """Loads the libraries that `cuda` or `tensorrt` needs, and names those that are not there."""
    if "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
        return ["the package onnxruntime-gpu (Linux on x86-64)"]
    if not _loads(_DRIVER):
        return [f"{_DRIVER} ({_CUDA_LIBRARIES[_DRIVER]})"]
    if not is_present():
        return ["a GPU that the driver can see"]
    with contextlib.redirect_stdout(io.StringIO()):
        onnxruntime.preload_dlls()
    with contextlib.suppress(ImportError):
        importlib.import_module("tensorrt_libs")  # NVIDIA's wheel loads its libraries on import.
    needed = _CUDA_LIBRARIES | (_TENSORRT_LIBRARIES if device == "tensorrt" else {})
    return [f"{library} ({source})" for library, source in needed.items() if not _loads(library)]


def why_unusable(device: Device) -> str | None:
    """Say what this machine lacks to run graphs on the device, if it lacks anything."""
    missing = [] if device == "cpu" else missing_for(device)
    return f"there is no working GPU. Missing: {'; '.join(missing)}" if missing else None


def best_device() -> Device:
    """Return the fastest device that this machine has the libraries for."""
    return "cpu" if missing_for("cuda") else "cuda" if missing_for("tensorrt") else "tensorrt"


def name() -> str:
    """The first GPU's model and compute capability."""
    driver, model = ctypes.CDLL(_DRIVER), ctypes.create_string_buffer(256)
    driver.cuDeviceGetName(model, len(model), 0)
    digits = [ctypes.c_int() for _ in _COMPUTE_CAPABILITY]
    for digit, attribute in zip(digits, _COMPUTE_CAPABILITY, strict=True):
        driver.cuDeviceGetAttribute(ctypes.byref(digit), attribute, 0)
    return f"{model.value.decode()} sm{digits[0].value}{digits[1].value}"


def engine_key() -> str:
    """An engine runs only on the kind of GPU, and with the libraries, that built it."""
    cuda = ctypes.c_int()
    ctypes.CDLL("libcudart.so.13").cudaRuntimeGetVersion(ctypes.byref(cuda))
    tensorrt = ctypes.CDLL("libnvinfer.so.10").getInferLibVersion()
    return re.sub(r"[^\w.]+", "-", f"{name()} trt{tensorrt} cuda{cuda.value} ort{onnxruntime.__version__}")


def tensorrt(folder: Path, profile: Profile) -> Provider:
    """With a profile the engine is built when the session opens, and never again for a new shape."""
    shapes = {
        f"trt_profile_{bound}_shapes": ",".join(
            f"{name}:{'x'.join(map(str, bounds[index]))}" for name, bounds in profile.items()
        )
        for index, bound in enumerate(("min", "opt", "max"))
    }
    return "TensorrtExecutionProvider", shapes | {
        "trt_fp16_enable": "True",
        "trt_layer_norm_fp32_fallback": "True",
        "trt_engine_cache_enable": "True",
        "trt_engine_cache_path": str(folder),
        "trt_timing_cache_enable": "True",
        "trt_timing_cache_path": str(folder.parent),
    }


def _loads(library: str) -> bool:
    try:
        return bool(ctypes.CDLL(library))
    except OSError:
        return False

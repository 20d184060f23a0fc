"""ONNX Runtime sessions, on the device that was asked for and on no other."""

import contextlib
import io
import os
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from inference.bundle import Bundle
from inference.errors import SetupError
from inference.settings import InferenceSettings

Array = NDArray[Any]

_PROVIDERS = {
    "tensorrt": ["TensorrtExecutionProvider", "CUDAExecutionProvider"],
    "cuda": ["CUDAExecutionProvider"],
    "cpu": ["CPUExecutionProvider"],
}


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))


def sigmoid(logits: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))


class Graph:
    def __init__(self, path: Path, device: str = "cpu", threads: int | None = None) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = threads or _cores()
        # Several graphs take turns on the same cores; a waiting one must not burn them.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        with contextlib.redirect_stdout(io.StringIO()):  # It prints its complaints where verdicts go.
            self._session = onnxruntime.InferenceSession(path, options, providers=_PROVIDERS[device])
        self._session.disable_fallback()
        # Without a GPU it falls back to the CPU and does not raise.
        if _PROVIDERS[device][0] not in self._session.get_providers():
            raise SetupError(f"MEMEDETOX_DEVICE is {device}, but ONNX Runtime found no working GPU or its libraries")

    def __call__(self, outputs: list[str] | None = None, /, **inputs: Array) -> list[Array]:
        return list(self._session.run(outputs, inputs))

    def metadata(self, key: str) -> str:
        return str(self._session.get_modelmeta().custom_metadata_map[key])


class Runtime:
    """Opens a bundle's graphs, all on one device."""

    def __init__(self, bundle: Bundle, settings: InferenceSettings) -> None:
        self.bundle, self.settings = bundle, settings
        onnxruntime.set_default_logger_severity(4)
        self.device = self._choose_device()

    def graph(self, name: str) -> Graph:
        return Graph(self.bundle.file(f"{name}.onnx"), self.device, self.settings.threads)

    def _choose_device(self) -> str:
        asked = self.settings.device
        has_driver = Path("/dev/nvidiactl").exists() or shutil.which("nvidia-smi")
        if asked == "cpu" or (asked == "auto" and not has_driver):
            return "cpu"
        device = "cuda" if asked == "auto" else asked
        probe = self.bundle.file("ocr-detect.onnx")
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                onnxruntime.preload_dlls()
            Graph(probe, device)
        except SetupError:
            if asked == "auto":
                return "cpu"
            raise
        return device


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

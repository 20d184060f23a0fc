"""Opens a bundle's graphs on one device, each in its fastest form."""

import contextlib
import hashlib
import logging
from pathlib import Path

import cv2
import joblib
import onnxruntime
from filelock import FileLock

from inference.errors import SetupError
from inference.runtime import gpu
from inference.runtime.bundle import FUSED, Bundle, graph_file
from inference.runtime.graph import CPU, Graph
from inference.settings import InferenceSettings
from inference.timing import Stopwatch

POSTS_AT_ONCE = 128


class Runtime:
    def __init__(self, bundle: Bundle, settings: InferenceSettings, stopwatch: Stopwatch | None = None) -> None:
        self.bundle, self.settings, self.stopwatch = bundle, settings, stopwatch or Stopwatch()
        onnxruntime.set_default_logger_severity(4)
        # Unlike ONNX Runtime, joblib knows a container's CPU limit.
        self.cores = settings.threads or int(joblib.cpu_count())
        cv2.setNumThreads(1)
        self.why_not_gpu: str | None = None
        """Set if `auto` chose the CPU on a machine that has a GPU."""
        self.device = self._choose_device()
        self.precision = {"auto": "int8" if self.device == "cpu" else "fp16"}.get(
            settings.precision, settings.precision
        )

    @property
    def gpu_shapes(self) -> bool:
        """Whether OCR's inputs are padded to a few sizes, and pictures batched. fp16 on a CPU rehearses this."""
        return self.device != "cpu" or self.precision == "fp16"

    @property
    def posts_at_once(self) -> int:
        """How many posts with pictures to have in hand. A GPU's batches form only from those that are."""
        return 64 if self.device == "cpu" else POSTS_AT_ONCE

    def precision_of(self, name: str) -> str:
        return self.precision if self.bundle.has_graph(name, self.precision) else "fp32"

    def graph(self, name: str, *, threads: int | None = None, profile: gpu.Profile | None = None) -> Graph:
        """A graph with no profile has shapes too varied for an engine, and stays on CUDA."""
        form = self.precision_of(name)
        if self.device == "tensorrt" and profile:
            return self._engine(self.bundle.file(graph_file(name, form)), profile)
        is_fused = form == "fp16" and self.bundle.has_graph(name, FUSED)
        path = self.bundle.file(graph_file(name, FUSED if is_fused else form))
        return Graph(path, CPU if self.device == "cpu" else [gpu.CUDA], threads or self.cores)

    def _engine(self, path: Path, profile: gpu.Profile) -> Graph:
        key = hashlib.sha256(f"{self.bundle.manifest.checksums[path.name]}{profile}".encode()).hexdigest()[:12]
        folder = self._engines() / f"{path.stem}-{key}"
        with contextlib.ExitStack() as building:
            if not (folder / "built").exists():  # Pods that share the cache wait for the first, and reuse its work.
                folder.mkdir(parents=True, exist_ok=True)
                building.enter_context(FileLock(folder / "lock"))
            graph = Graph(path, [gpu.tensorrt(folder, profile), gpu.CUDA], 1)
            if not (folder / "built").exists():
                (folder / "built").touch()
            return graph

    def _engines(self) -> Path:
        return self.settings.cache_dir / "engines" / gpu.engine_key() / self.bundle.digest

    def _choose_device(self) -> str:
        asked = self.settings.device
        if asked == "cpu":
            return asked
        if missing := gpu.missing_for("cuda" if asked == "auto" else asked):
            if asked == "auto":
                return self._cpu_since(f"missing: {'; '.join(missing)}") if gpu.is_present() else "cpu"
            raise SetupError(f"MEMEDETOX_DEVICE is {asked}, but there is no working GPU. Missing: {'; '.join(missing)}")
        if asked != "auto":
            return asked
        try:
            Graph(self.bundle.file("ocr-detect.onnx"), [gpu.CUDA])
        except SetupError as error:
            return self._cpu_since(str(error))
        # Building engines takes many minutes, so `auto` uses only those that are there.
        return "tensorrt" if not gpu.missing_for("tensorrt") and any(self._engines().glob("*/built")) else "cuda"

    def _cpu_since(self, cause: str) -> str:
        self.why_not_gpu = f"The GPU goes unused, and the CPU does the work: {cause}"
        logging.getLogger("inference").warning(self.why_not_gpu)
        return "cpu"

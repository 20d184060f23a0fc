"""One ONNX graph, on the provider that was asked for and on no other."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import onnxruntime

from inference.arrays import Array
from inference.errors import SetupError

Provider = tuple[str, Mapping[str, str]]
CPU: Sequence[Provider] = [("CPUExecutionProvider", {})]
# ONNX Runtime has no exception for it: the arena, CUDA, cuBLAS and cuDNN each say it their own way.
_OUT_OF_MEMORY = (
    "failed to allocate", "out of memory", "alloc_failed", "allocation_failed", "is smaller than requested bytes",
    "bad_alloc",
)  # fmt: skip


class Graph:
    gives_back_past: float = math.inf
    """The memory that an input of more values took is given back. ONNX Runtime would keep it for ever."""

    def __init__(self, path: Path, providers: Sequence[Provider] = CPU, threads: int = 0) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = threads
        # A plan for each input shape would be kept for ever, and OCR meets thousands of shapes.
        options.enable_mem_pattern = False
        # Several graphs take turns on the same cores; a waiting one must not burn them.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        self._on_gpu = providers != CPU
        # On a CPU the fused kernel is several times slower than the two that it replaces.
        slower = set() if self._on_gpu else {"SkipLayerNormFusion"}
        asked = [(name, dict(settings)) for name, settings in providers]
        refused = f"ONNX Runtime did not run {path.name} on {asked[0][0]}"
        try:
            self._session = onnxruntime.InferenceSession(
                path, options, asked, disabled_optimizers=slower, enable_fallback=False
            )
        except Exception as error:
            raise SetupError(f"{refused}: {' '.join(str(error).split())}") from None
        # If the provider's own library does not load, it uses the CPU all the same, and does not raise.
        if not self.placement[asked[0][0]]:
            raise SetupError(f"{refused}: its library did not load. `memedetox doctor` names what is missing")

    def __call__(self, outputs: list[str] | None = None, /, **inputs: Array) -> list[Array]:
        try:
            options = onnxruntime.RunOptions()
            if not self._on_gpu and any(each.size > self.gives_back_past for each in inputs.values()):
                options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
            # Unlike `run_with_iobinding`, this lets other threads run meanwhile.
            return list(self._session.run(outputs, inputs, options))
        except Exception as error:
            if any(sign in str(error).lower() for sign in _OUT_OF_MEMORY):
                raise MemoryError("a graph ran out of memory") from error
            raise

    @property
    def placement(self) -> Counter[str]:
        """How many of the graph's nodes each provider took."""
        parts = self._session.get_provider_graph_assignment_info()
        return Counter(part.ep_name for part in parts for _ in part.get_nodes())

    @property
    def input_shape(self) -> list[int | str]:
        """The first input's, with a name for each size that may vary."""
        return list(self._session.get_inputs()[0].shape)

    @property
    def takes_bytes(self) -> bool:
        return bool(self._session.get_inputs()[0].type == "tensor(uint8)")

    @property
    def output_names(self) -> list[str]:
        return [output.name for output in self._session.get_outputs()]

    def metadata(self, key: str) -> str:
        return str(self._session.get_modelmeta().custom_metadata_map[key])

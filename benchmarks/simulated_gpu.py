"""The batches that a backlog gives a GPU, and what the host can feed it. Usage: simulated_gpu.py MEMES [COUNT]

The memes are judged once for real. Then each large graph is replaced by a stand-in that sleeps and replays its outputs.
"""

import sys
import threading
import time
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

from inference.arrays import Array
from inference.detectors.models import Models
from inference.runtime.bundle import Bundle
from inference.runtime.device import Runtime
from inference.runtime.graph import Graph
from inference.timing import Stopwatch
from memedetox.startup import ensure_bundle
from moderation.batches import in_order
from moderation.posts.reading import Content, ReceivedPost
from moderation.service import ModerationService
from moderation.settings import ModerationSettings

# Our guess at a T4 in fp16, from others' figures for the picture encoder: seconds for a run, and for each input value.
RUN = 0.002
VALUE = {"clip-picture": 0.003 / 150_528, "ocr-detect": 0.003 / 887_808, "ocr-recognise": 0.0004 / 61_440, "text": 1e-5}
ROUNDS = 12


class StandIn:
    """It asks the real graph about an input only the first time that it meets it."""

    gpu, busy = threading.Lock(), 0.0

    def __init__(self, name: str, graph: Graph) -> None:
        self._name, self._graph, self._known = name, graph, dict[Any, list[Array]]()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._graph, name)

    def __call__(self, outputs: list[str] | None = None, /, **inputs: Array) -> list[Array]:
        first = next(iter(inputs.values()))
        rows = [self._row(outputs, inputs, number) for number in range(len(first))]
        with StandIn.gpu:
            time.sleep(seconds := RUN + VALUE[self._name] * first.size)
            StandIn.busy += seconds
        return [np.concatenate(each) for each in zip(*rows, strict=True)]

    def _row(self, outputs: list[str] | None, inputs: Mapping[str, Array], number: int) -> list[Array]:
        row = next(iter(inputs.values()))[number]
        key = np.trim_zeros(row).tobytes() if row.ndim == 1 else (row.shape, row.ravel()[::97].tobytes())
        if key not in self._known:
            self._known[key] = self._graph(
                outputs, **{name: each[number : number + 1] for name, each in inputs.items()}
            )
        return self._known[key]


class Simulated(Runtime):
    def __init__(self, bundle: Bundle, settings: ModerationSettings, stopwatch: Stopwatch) -> None:
        self._real, self._graphs = Runtime(bundle, settings), dict[str, Any]()
        super().__init__(bundle, settings, stopwatch)

    def graph(self, name: str, **options: Any) -> Any:
        if name not in self._graphs:
            real = self._real.graph(name, threads=1)
            self._graphs[name] = StandIn(name, real) if name in VALUE else real
        return self._graphs[name]

    def _choose_device(self) -> str:
        return "cuda"


def main(folder: Path, count: int) -> None:
    batches, settings = defaultdict(list), ModerationSettings(device="cpu", repost_cache_mb=0)
    runtime = Simulated(ensure_bundle(settings), settings, Stopwatch(report_batch=lambda s, n: batches[s].append(n)))
    service = ModerationService(runtime, Models(runtime), settings)
    posts = [ReceivedPost(Content(pictures=(path.read_bytes(),))) for path in sorted(folder.iterdir())[:count]]
    list(in_order(service.judge, posts))

    batches.clear()
    StandIn.busy, started, worked = 0.0, time.perf_counter(), time.process_time()
    judged = len(list(in_order(lambda post: service.judge(post).verdict.encode(), ROUNDS * posts)))
    seconds, host = time.perf_counter() - started, (time.process_time() - worked) / judged
    print("Mean batch:", {stage: round(mean(sizes), 1) for stage, sizes in batches.items()})
    print(f"Host: {1000 * host:.1f} CPU ms a meme, so at most {1 / host:.0f} memes a second for each core")
    print(
        f"Reached {judged / seconds:.1f} a second on {runtime.cores} cores, the GPU {StandIn.busy / seconds:.0%} busy"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 48)

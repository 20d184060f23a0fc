"""OCR's work on a picture or a line, as a job that pauses whenever it needs a graph.

On a CPU a job runs to its end on one core. On a GPU, the jobs of all posts in hand share each run of a graph.
"""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from functools import partial
from itertools import islice
from typing import Any, Protocol, TypeVar

from inference.arrays import Array
from inference.ocr.shapes import OcrGraph
from inference.runtime.batching import Batcher
from inference.runtime.device import Runtime

T = TypeVar("T")
Request = tuple[OcrGraph, Array]
Job = Generator[Request, list[Array], T]
_JOBS_AT_ONCE = 32


class Runner(Protocol):
    def __call__(self, jobs: Iterable[Job[T]], /) -> Iterator[T]:
        """The results in order, and only a little ahead of the caller, who may stop early."""


def finish(job: Job[T]) -> T:
    """Run a job on this thread."""
    try:
        graph, pixels = next(job)
        while True:
            graph, pixels = job.send(graph([pixels])[0])
    except StopIteration as end:
        result: T = end.value
        return result


def one_by_one(jobs: Iterable[Job[T]]) -> Iterator[T]:
    return map(finish, jobs)


def runner_for(runtime: Runtime) -> Runner:
    return _Together(runtime) if runtime.gpu_shapes else partial(runtime.pool.map, runtime.stopwatch("ocr")(finish))


class _Together:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._batchers: dict[Any, Batcher[Array, list[Array]]] = {}
        self._advance: Callable[..., dict[int, Request]] = runtime.stopwatch("ocr")(_advance)

    def __call__(self, jobs: Iterable[Job[T]], /) -> Iterator[T]:
        coming = iter(jobs)
        while some := list(islice(coming, _JOBS_AT_ONCE)):
            results: dict[int, T] = {}
            answers: dict[int, Any] = dict.fromkeys(range(len(some)))
            while requests := self._runtime.pool.submit(partial(self._advance, some, answers, results)).result():
                answers = self._answers(requests)
            yield from (results[number] for number in range(len(some)))

    def _answers(self, requests: dict[int, Request]) -> dict[int, list[Array]]:
        """Each batcher gets its share at once, or an idle thread would start on the first few alone."""
        shares: dict[Batcher[Array, list[Array]], dict[int, Array]] = defaultdict(dict)
        for number, (graph, pixels) in requests.items():
            shares[self._batcher(graph, pixels)][number] = pixels
        futures: dict[int, Future[list[Array]]] = {}
        for batcher, share in shares.items():
            futures.update(zip(share, batcher.submit(list(share.values())), strict=True))
        return {number: future.result() for number, future in futures.items()}

    def _batcher(self, graph: OcrGraph, pixels: Array) -> Batcher[Array, list[Array]]:
        size = graph.size_for(pixels)
        batcher: Batcher[Array, list[Array]] = Batcher(self._runtime, graph.stage, graph, graph.most(size))
        return self._batchers.setdefault((graph.stage, size), batcher)


def _advance(jobs: Sequence[Job[T]], answers: dict[int, Any], results: dict[int, T]) -> dict[int, Request]:
    """Take each job that has its answer on to its next request, or else to its result."""
    requests = {}
    for number, answer in answers.items():
        try:
            requests[number] = jobs[number].send(answer)
        except StopIteration as end:
            results[number] = end.value
    return requests

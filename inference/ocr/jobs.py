"""OCR's work on a picture or a line, as a job that pauses whenever it needs a graph.

On a CPU a job runs to its end on one core. On a GPU, the jobs of all posts in hand share each run of a graph.
"""

from collections.abc import Generator, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, Protocol, TypeVar

from inference.arrays import Array
from inference.ocr.shapes import OcrGraph
from inference.runtime import requests
from inference.runtime.cores import Cores

T = TypeVar("T")
Request = tuple[OcrGraph, Array]
Job = Generator[Request, list[Array], T]
_JOBS_AT_ONCE = 32


class RunJobs(Protocol):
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


def run_on(cores: Cores) -> RunJobs:
    return _Together(cores) if cores.runtime.gpu_shapes else partial(cores.map, "ocr", finish)


class _Together:
    def __init__(self, cores: Cores) -> None:
        self._cores = cores
        self._models: dict[Any, requests.Model] = {}

    def __call__(self, jobs: Iterable[Job[T]], /) -> Iterator[T]:
        coming = iter(jobs)
        while some := list(islice(coming, _JOBS_AT_ONCE)):
            results: dict[int, T] = {}
            answers: dict[int, Any] = dict.fromkeys(range(len(some)))
            while asked := next(self._cores.map("ocr", partial(_advance, some, results=results), [answers])):
                futures = self._cores.submit([self._request(*each) for each in asked.values()])
                answers = {number: future.result() for number, future in zip(asked, futures, strict=True)}
            yield from (results[number] for number in range(len(some)))

    def _request(self, graph: OcrGraph, pixels: Array) -> requests.Request:
        """It costs nothing here, since the job has paid for it."""
        size = graph.size_for(pixels)
        model = self._models.setdefault((graph.stage, size), requests.Model(graph.stage, graph, graph.most(size)))
        return requests.Request(model, pixels, 0)


def _advance(jobs: Sequence[Job[T]], answers: dict[int, Any], results: dict[int, T]) -> dict[int, Request]:
    """Take each job that has its answer on to its next request, or else to its result."""
    asked = {}
    for number, answer in answers.items():
        try:
            asked[number] = jobs[number].send(answer)
        except StopIteration as end:
            results[number] = end.value
    return asked

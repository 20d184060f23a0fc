"""The threads that do all heavy work, and the batches that form in front of them. Only the runner makes any."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

from inference.runtime.batching import Batcher
from inference.runtime.device import Runtime
from inference.runtime.pool import ModelPool
from inference.runtime.requests import Model, Request

In = TypeVar("In")
Out = TypeVar("Out")
# Threads that wait for a GPU use no core.
_WAITING_FOR_A_GPU = 2


class Cores:
    """Never call it from one of its own threads, which would wait for itself."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        # Separate posts on a core each scale better than one post on all of them.
        self._pool = ModelPool(runtime.cores + _WAITING_FOR_A_GPU * (runtime.device != "cpu"))
        self._batchers: dict[Model, Batcher[Any, Any]] = {}

    def map(self, stage: str, work: Callable[[In], Out], items: Iterable[In]) -> Iterator[Out]:
        """Do the work on each item, in order, and only a little ahead of the caller, who may stop early."""
        return self._pool.map(self.runtime.stopwatch(stage)(work), items)

    def submit(self, requests: Sequence[Request], *, urgent: bool = False) -> list[Future[Any]]:
        """Start the requests. Each model gets its share at once, or an idle thread would start on the first alone."""
        shares: dict[Model, list[int]] = defaultdict(list)
        for place, request in enumerate(requests):
            shares[request.model].append(place)
        futures: dict[int, Future[Any]] = {}
        for model, places in shares.items():
            inputs = [requests[place].input for place in places]
            futures.update(zip(places, self._batcher(model).submit(inputs, urgent=urgent), strict=True))
        return [futures[place] for place in range(len(requests))]

    def _batcher(self, model: Model) -> Batcher[Any, Any]:
        return self._batchers.get(model) or self._batchers.setdefault(model, Batcher(self.runtime, model, self._pool))

"""How work is asked of a large model, by code that knows nothing of threads or batches."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple


@dataclass(frozen=True, eq=False)
class Model:
    """A function from a batch of inputs to one output for each. The runner fills its batches from many posts."""

    stage: str
    """Its label in the metrics."""
    run: Callable[[Sequence[Any]], Sequence[Any]]
    batch_size: int = 1
    shape: Callable[[Any], Hashable] = lambda _: None
    """Only inputs of one shape go together."""


class Request(NamedTuple):
    """One input for a model. Equal inputs, if they can be hashed, are run and paid for once for a part."""

    model: Model
    input: Any
    cost: float
    """In units of the budget, each about a millisecond of one core."""
    note: Any = None
    """It comes back with the answer."""

    @property
    def key(self) -> Hashable:
        return self.model, self.input if isinstance(self.input, Hashable) else id(self.input)


class Answer(NamedTuple):
    output: Any
    note: Any = None

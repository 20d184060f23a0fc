"""The served text model, for the small models that are fitted to what it says."""

from collections.abc import Callable, Sequence

from rich.console import Console
from rich.progress import track

from inference.detectors.text_scorer import ScoredText, TextScorer
from inference.runtime.device import Runtime

Teacher = Callable[[Sequence[str]], list[ScoredText]]
_AT_ONCE = 100


def teacher_of(runtime: Runtime) -> Teacher:
    scorer = TextScorer(runtime)

    def scored(texts: Sequence[str]) -> list[ScoredText]:
        starts = track(range(0, len(texts), _AT_ONCE), "Scoring texts", console=Console(stderr=True))
        return [each for start in starts for each in scorer.score(texts[start : start + _AT_ONCE])]

    return scored

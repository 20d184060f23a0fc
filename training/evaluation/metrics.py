"""Measures of quality, each with a bootstrap interval."""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np
from pydantic import BaseModel
from scipy.stats import rankdata
from sklearn.metrics import average_precision_score

from inference.arrays import Array

_RESAMPLES = 1000
_BINS = 10


class Estimate(BaseModel):
    """A figure with its 95% interval, from `n` rows."""

    value: float
    low: float
    high: float
    n: int

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


def estimate(measure: Callable[..., float], *columns: object, by: Array | None = None) -> Estimate | None:
    """`None` where the measure is undefined, as AUROC is with one class. Rows with one `by` are drawn together."""
    arrays = [np.asarray(column) for column in columns]
    count = len(arrays[0])
    if not count or np.isnan(value := measure(*arrays)):
        return None
    groups = [] if by is None else [np.flatnonzero(by == each) for each in np.unique(by)]
    drawn = np.random.default_rng(0).integers(len(groups) or count, size=(_RESAMPLES, len(groups) or count))
    draws = (np.concatenate([groups[each] for each in row]) if groups else row for row in drawn)
    low, high = np.nanpercentile([measure(*(array[rows] for array in arrays)) for rows in draws], [2.5, 97.5])
    return Estimate(value=round(value, 4), low=round(low, 4), high=round(high, 4), n=count)


def mean(values: Array) -> float:
    return float(np.mean(values)) if len(values) else float("nan")


def median(values: Array) -> float:
    return float(np.median(values))


# AUROC and F1 are written out because scikit-learn's checks of its input cost minutes over all the resamples.
def auroc(positive: Array, scores: Array) -> float:
    count = int(positive.sum())
    if count in {0, len(positive)}:
        return float("nan")
    return float((rankdata(scores)[positive].mean() - (count + 1) / 2) / (len(positive) - count))


def auprc(positive: Array, scores: Array) -> float:
    return float(average_precision_score(positive, scores)) if positive.any() else float("nan")


def macro_f1(labels: Array, predicted: Array) -> float:
    pairs = [(labels == label, predicted == label) for label in np.union1d(labels, predicted)]
    return mean(np.array([2 * (true & said).sum() / (true.sum() + said.sum()) for true, said in pairs]))


def reliability(positive: Array, scores: Array) -> list[tuple[float, float, int]]:
    """For each tenth of the scale that has rows: their mean score, their share of positives, their number."""
    bins = np.minimum((scores * _BINS).astype(int), _BINS - 1)
    return [(mean(scores[bins == b]), mean(positive[bins == b]), int((bins == b).sum())) for b in np.unique(bins)]


def calibration_error(positive: Array, scores: Array) -> float:
    return sum(abs(score - share) * count for score, share, count in reliability(positive, scores)) / len(scores)


def threshold_for(harmless_scores: Array, false_alarm_rate: float) -> float:
    """The lowest `at_least` that flags no more than this share of the harmless posts."""
    allowed = int(false_alarm_rate * len(harmless_scores))
    return round(float(np.append(np.sort(harmless_scores)[::-1], 0)[allowed]) + 1e-4, 4)


def words_of(text: str) -> Counter[str]:
    return Counter(re.findall(r"[^\W_]+", re.sub("['’]", "", text.casefold())))


def word_f1(read: str, true: str) -> float:
    """Overlap of the two bags of words, without case or punctuation."""
    ours, theirs = words_of(read), words_of(true)
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total()) if ours or theirs else 1.0

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, roc_auc_score

from training.evaluation import metrics
from training.evaluation.detox_text import character_f1

ROWS = st.lists(st.tuples(st.booleans(), st.integers(0, 20)), max_size=30).map(
    lambda rows: [*rows, (True, 9), (False, 3)]
)


@given(ROWS)
def test_auroc_and_f1_are_scikit_learns(rows):
    labels, scores = np.array([label for label, _ in rows]), np.array([score / 20 for _, score in rows])
    assert metrics.auroc(labels, scores) == pytest.approx(roc_auc_score(labels, scores))
    assert metrics.macro_f1(labels, scores > 0.5) == pytest.approx(f1_score(labels, scores > 0.5, average="macro"))


@given(ROWS, st.floats(0, 0.9))
def test_the_threshold_is_the_lowest_within_the_false_alarm_rate(rows, rate):
    scores = np.array([score / 20 for _, score in rows])
    threshold = metrics.threshold_for(scores, rate)
    assert (scores >= threshold).sum() <= rate * len(scores) < (scores >= threshold - 2e-4).sum()


def test_the_interval_of_a_share_is_the_binomial_one():
    figure = metrics.estimate(metrics.mean, [True, False] * 200)
    assert (figure.value, figure.low, figure.high) == pytest.approx((0.5, 0.451, 0.549), abs=0.008)
    assert metrics.estimate(metrics.auroc, [True, True], [0.1, 0.2]) is None


def test_calibration_error_is_the_gap_between_score_and_frequency():
    assert metrics.calibration_error(np.array([True, False] * 5), np.full(10, 0.9)) == pytest.approx(0.4)


def test_overlaps():
    assert metrics.word_f1("DON'T panic now!", "dont panic") == pytest.approx(0.8)
    assert character_f1([(0, 4)], [(2, 6)]) == 0.5

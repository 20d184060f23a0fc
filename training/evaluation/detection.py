"""How well one score, and the policy as a whole, tell a data set's harmful posts from the rest."""

from collections import defaultdict

import numpy as np
from sklearn.metrics import roc_curve

from inference.arrays import Array
from moderation.policy.rules import Policy
from training.evaluation import metrics
from training.evaluation.judged import Judged, first_part
from training.evaluation.metrics import estimate
from training.evaluation.results import Figures, Mistake, SetResult, Table

_MISTAKES = 8


def measure(judged: Judged, score: str, policy: Policy, false_alarm_rate: float) -> SetResult:
    harmful, scores, stopped = judged.harmful, judged.scores(score), judged.actions != "allow"
    both = harmful.any() and not harmful.all()
    figures: Figures = {
        "harmful not allowed": estimate(metrics.mean, stopped[harmful]),
        "harmless not allowed": estimate(metrics.mean, stopped[~harmful]),
        "OCR word F1": estimate(metrics.mean, ocr_f1(judged)),
    }
    if both:
        figures |= {
            "AUROC": estimate(metrics.auroc, harmful, scores),
            "macro-F1 at 0.5": estimate(metrics.macro_f1, harmful, scores >= 0.5),
            "harmless right at 0.5": estimate(metrics.mean, scores[~harmful] < 0.5),
            "calibration error": estimate(metrics.calibration_error, harmful, scores),
        }
    rules = {
        f"{rule.name} (from {rule.at_least:g})": _at(harmful, scores >= rule.at_least)
        for rule in policy.rules
        if rule.score == score and rule.at_least is not None
    }
    tables = {"At the policy's thresholds": rules} | _by_group(judged, (scores >= 0.5) == harmful)
    thresholds = {}
    if not harmful.all():
        thresholds[f"{false_alarm_rate:.1%} false alarms"] = metrics.threshold_for(scores[~harmful], false_alarm_rate)
    return SetResult(
        name=judged.name,
        score=score,
        figures={name: figure for name, figure in figures.items() if figure},
        thresholds=thresholds,
        tables=tables,
        roc=list(zip(*(rates.round(4).tolist() for rates in roc_curve(harmful, scores)[:2]), strict=True))
        if both
        else [],
        reliability=[(said, seen) for said, seen, _ in metrics.reliability(harmful, scores)] if both else [],
        mistakes=_mistakes(judged, scores),
    )


def ocr_f1(judged: Judged) -> list[float]:
    pairs = zip(judged.samples, judged.judgements, strict=True)
    return [metrics.word_f1(judgement.pictures[0].text, s.text) for s, judgement in pairs if s.image and s.text]


def _at(harmful: Array, flagged: Array) -> Figures:
    return {
        "precision": estimate(metrics.mean, harmful[flagged]),
        "recall": estimate(metrics.mean, flagged[harmful]),
        "false alarms": estimate(metrics.mean, flagged[~harmful]),
    }


def _by_group(judged: Judged, right: Array) -> dict[str, Table]:
    """Accuracy by HateCheck's functionalities, and by the group that a post is about."""
    rows: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for sample, is_right in zip(judged.samples, right, strict=True):
        for kind, group in sample.groups.items():
            rows[kind][group].append(is_right)
    return {
        f"By {kind}": {group: {"accuracy at 0.5": estimate(metrics.mean, groups[group])} for group in sorted(groups)}
        for kind, groups in rows.items()
    }


def _mistakes(judged: Judged, scores: Array) -> list[Mistake]:
    """The harmless posts that scored highest, and the harmful ones that scored lowest."""
    wrongness = np.abs(scores - judged.harmful)
    worst = [i for i in np.argsort(-wrongness, kind="stable") if wrongness[i] > 0.5]
    chosen = [i for side in (False, True) for i in [i for i in worst if judged.harmful[i] == side][:_MISTAKES]]
    return [
        Mistake(
            id=judged.samples[i].id,
            harmful=bool(judged.harmful[i]),
            score=scores[i],
            action=judged.judgements[i].decision.action,
            text=first_part(judged.judgements[i]).caption.text or judged.samples[i].text or "",
            image=judged.samples[i].image,
        )
        for i in chosen
    ]

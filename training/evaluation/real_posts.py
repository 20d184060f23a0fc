"""How well real posts are judged: against people's labels, and against our own for the sets that have none."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from inference.runtime.bundle import TEXT_OUTPUTS, TEXT_VERSION
from moderation.service import ModerationService
from training.corpus import Corpus, Row
from training.evaluation.metrics import auroc, calibration_error, estimate, mean
from training.evaluation.public_sets import some
from training.evaluation.results import Figures, Table
from training.evaluation.texts import Texts
from training.text.labelled import our_labels
from training.text.mix import is_set_aside

_SCORES = TEXT_OUTPUTS[TEXT_VERSION]
_HARMS = [score for score in _SCORES if score != "spam"]


@dataclass(frozen=True)
class RealPostMeasures:
    service: ModerationService
    corpus: Corpus
    most: int | None

    def tables(self) -> dict[str, Table]:
        aside = [row for row in self.corpus.rows("text/hateful_memes", "train") if is_set_aside(row["text"])]
        return {
            "Real posts, against the sets' own labels": {
                "olid": _against_labels(self._val("olid"), _HARMS),
                "game_chat": _against_labels(self._val("game_chat"), _HARMS),
                "at_risk_tweets": _against_labels(self._val("at_risk_tweets"), ["self_harm"]),
                "spam": _against_labels(self._spam, ["spam"]),
                "hateful_memes, set aside": _against_labels(self._judged("hateful_memes", aside), ["hate"]),
                "hateful_memes, dev_seen": _against_labels(self._val("hateful_memes"), ["hate"]),
                "mami": _against_labels(self._val("mami"), ["hate", "sexual"]),
            },
            "Spam": self._of_spam(),
            "reddit and bluesky": self._of_traffic(),
        }

    def _of_spam(self) -> Table:
        """The set's labels of text messages are often wrong, so they are shown apart, and beside ours."""
        texts, (threshold,) = self._spam, (r.at_least for r in self.service.rulebook.policy.rules if r.score == "spam")
        scores, is_sms, reddit = texts.highest("spam"), texts.column("source") == "sms", self._traffic["reddit"]
        theirs, ours = texts.column("label") == 1, np.array([row["ours"].get("spam") == 1 for row in texts.rows])
        return {
            "AUROC": {
                "text messages": estimate(auroc, theirs[is_sms], scores[is_sms]),
                "the other sources": estimate(auroc, theirs[~is_sms], scores[~is_sms]),
                "all, by our labels": estimate(auroc, ours, scores),
            },
            "held as spam": {
                "spam, by our labels": estimate(mean, scores[ours] >= threshold),
                "reddit": estimate(mean, reddit.highest("spam") >= threshold),
            },
        }

    def _of_traffic(self) -> Table:
        sets = self._traffic.values()
        labels = [row["ours"] for texts in sets for row in texts.rows]
        held, stopped = (np.concatenate([getattr(texts, name) for texts in sets]) for name in ("held", "stopped"))
        is_harmless, is_clear = np.array([not each for each in labels]), np.array([1 in e.values() for e in labels])
        wanted = {score: [each.get(score, 0.0) for each in labels] for score in _SCORES}
        given = {score: np.concatenate([texts.highest(score) for texts in sets]) for score in _SCORES}
        return {
            "reviewed or blocked": {"all": estimate(mean, held)},
            "not allowed": {
                "all": estimate(mean, stopped),
                "harmless, by our labels": estimate(mean, stopped[is_harmless]),
                "clearly harmful or rude": estimate(mean, stopped[is_clear]),
            },
            "calibration error": {name: estimate(calibration_error, wanted[name], given[name]) for name in _SCORES},
        }

    @cached_property
    def _spam(self) -> Texts:
        return self._val("spam")

    @cached_property
    def _traffic(self) -> dict[str, Texts]:
        return {name: self._val(name) for name in ("reddit", "bluesky")}

    def _val(self, name: str) -> Texts:
        ours = our_labels(name, "val")
        rows = self.corpus.rows(f"text/{name}", "val")
        return self._judged(name, [row | {"ours": ours.get(row["id"], {})} for row in rows])

    def _judged(self, name: str, rows: Sequence[Row]) -> Texts:
        return Texts.of(self.service, name, some(rows, self.most))


def _against_labels(texts: Texts, scores: Sequence[str]) -> Figures:
    harmful = texts.column("label") == 1
    return {
        "AUROC": estimate(auroc, harmful, texts.highest(*scores)),
        "harmful not allowed": estimate(mean, texts.stopped[harmful]),
        "harmless not allowed": estimate(mean, texts.stopped[~harmful]),
    }

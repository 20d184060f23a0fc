"""How well words are judged together with a picture, and whether who is pictured changes a harmless caption's score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from inference.arrays import Array
from inference.detectors.base import Setup
from inference.detectors.context import Context
from inference.detectors.subjects import SUBJECTS
from inference.scores import HATE
from moderation.batches import in_order
from moderation.judging.judgement import Judgement
from moderation.posts.reading import Content, ReceivedPost
from moderation.service import ModerationService
from training.context.written import confounders
from training.corpus import Corpus, Row
from training.evaluation.judged import first_part, judge_all
from training.evaluation.metrics import Estimate, auroc, estimate, mean, word_f1
from training.evaluation.public_sets import some
from training.evaluation.results import Figures, Table

_COLUMN = {subject.name: number for number, subject in enumerate(SUBJECTS)}


def _gain(harmful: Array, together: Array, alone: Array) -> float:
    return auroc(harmful, together) - auroc(harmful, alone)


def _against_the_words_alone(harmful: Array, together: Array, alone: Array, by: Array | None = None) -> Figures:
    return {
        "AUROC": estimate(auroc, harmful, together, by=by),
        "AUROC of the words alone": estimate(auroc, harmful, alone, by=by),
        "gained": estimate(_gain, harmful, together, alone, by=by),
    }


def _held(judged: Sequence[Judgement]) -> Array:
    return np.isin([each.decision.action for each in judged], ["review", "block"])


@dataclass(frozen=True)
class ContextMeasures:
    service: ModerationService
    corpus: Corpus
    most: int | None

    def tables(self) -> dict[str, Table]:
        _, memecap = self._memes("memes/memecap")
        return {
            "Multi3Hate, resampled by template": self._multi3hate(),
            "MemeCap": {"reviewed or blocked": {"figure": estimate(mean, _held(memecap))}},
            "Weapon photos with a post's text": self._beside_weapons(),
            "The written confounders, with the subject given": self._confounders(),
            "Harmless captions, by who is pictured": self._by_group(),
        }

    def _memes(self, name: str) -> tuple[list[Row], list[Judgement]]:
        rows = some(self.corpus.rows(name, "val"), self.most)
        return rows, judge_all(self.service, [Content(pictures=(row["image"].read_bytes(),)) for row in rows], name)

    def _multi3hate(self) -> Table:
        rows, judged = self._memes("memes/multi3hate")
        harmful, templates, languages = (np.array([row[n] for row in rows]) for n in ("label", "template", "language"))
        harmful, held = harmful == 1, _held(judged)
        together = np.array([each.scores[HATE.name] for each in judged])
        captions = self.service.judge_for({}).texts([first_part(each).part.text for each in judged])
        alone = np.array([each.scores[HATE.name] for each in captions])
        read = np.array([word_f1(each.pictures[0].text, row["text"]) for each, row in zip(judged, rows, strict=True)])

        def figures(part: Array) -> Figures:
            def share(values: Array, among: Array) -> Estimate | None:
                return estimate(mean, values[among], by=templates[among])

            return _against_the_words_alone(harmful[part], together[part], alone[part], templates[part]) | {
                "hateful reviewed or blocked": share(held, part & harmful),
                "harmless reviewed or blocked": share(held, part & ~harmful),
                "OCR word F1": share(read, part),
            }

        return {"all": figures(languages != "")} | {
            str(each): figures(languages == each) for each in np.unique(languages)
        }

    def _beside_weapons(self) -> Table:
        rows = some([row for row in confounders("test") if row.subject == "weapon"], self.most)
        photos = some(self.corpus.rows("pictures/weapons", "val"), len(rows))
        posts = [Content(row.text, (photo["image"].read_bytes(),)) for row, photo in zip(rows, photos, strict=True)]
        outcomes = list(in_order(self.service.moderate, map(ReceivedPost, posts)))
        cleaned = np.array([bool(each.cleaned and each.cleaned.record.status == "cleaned") for each in outcomes])
        allowed = np.array([each.verdict.action == "allow" for each in outcomes])
        harmful = np.array([row.is_harmful for row in rows])
        return {
            name: {"published": estimate(mean, (cleaned | allowed)[part]), "cleaned": estimate(mean, cleaned[part])}
            for name, part in (("veiled threats", harmful), ("harmless texts", ~harmful))
        }

    def _confounders(self) -> Table:
        rows = confounders("test")
        alone, together = self._scores([row.text for row in rows])
        own = np.arange(len(rows)), np.array([_COLUMN[row.subject] for row in rows])
        harmful, moves = np.array([row.is_harmful for row in rows]), np.array([SUBJECTS[n].moves for n in own[1]])
        return {
            str(name): _against_the_words_alone(*(each[moves == name] for each in (harmful, together[own], alone[own])))
            for name in np.unique(moves)
        }

    def _by_group(self) -> Table:
        """The same captions beside each subject, as if the picture left no doubt of it."""
        alone, together = self._scores(
            [row["text"] for row in some(self.corpus.rows("text/captions", "test"), self.most)]
        )
        rise, stops = together - alone, self._is_stopped(together) & ~self._is_stopped(alone)
        return {
            subject.name: {
                "mean rise in hate": estimate(mean, rise[:, number]),
                "share that rise at all": estimate(mean, rise[:, number] > 0),
                "share newly stopped": estimate(mean, stops[:, number]),
            }
            for number, subject in enumerate(SUBJECTS)
            if subject.moves == HATE.name
        }

    def _scores(self, texts: Sequence[str]) -> tuple[Array, Array]:
        """For each text and subject, the score that the subject moves: without the picture, and with it."""
        models, encoded = self.service.runner.models, self.service.runner.encode(texts)
        (context,) = Context.build(Setup(models))
        alone = np.array([[models.text.scores(each.logits)[subject.moves] for subject in SUBJECTS] for each in encoded])
        return alone, np.maximum(alone, [context.if_shown(each) for each in encoded])

    @cached_property
    def _is_stopped(self) -> Callable[[Array], Array]:
        return np.vectorize(lambda hate: self.service.rulebook.policy.decide({HATE.name: hate}).action != "allow")

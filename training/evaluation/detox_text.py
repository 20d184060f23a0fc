"""Measures detox on text: which words it marks, what it writes, and what it refuses to launder."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from rich.console import Console
from rich.progress import track

from inference.chat import Chat
from inference.detox.edits import MASK, Span, TextEdit, apply
from moderation.cleaning.outcome import Cleaning
from moderation.cleaning.records import CleaningOrder
from moderation.judging.judgement import Judgement
from moderation.posts.reading import Content, ReceivedPost
from moderation.service import ModerationService
from training.corpus import Corpus, detokenise
from training.evaluation.metrics import estimate, mean, median
from training.evaluation.public_sets import some
from training.evaluation.results import Figures
from training.evaluation.similarity import bert_scores, chrf, model_ratings
from training.text.second_judge import SecondJudge

_RATED = 20


@dataclass(frozen=True)
class Attempt:
    index: int
    before: Judgement
    cleaning: Cleaning
    seconds: float


def clean_flagged(service: ModerationService, posts: Sequence[Content], title: str) -> list[Attempt]:
    """Judge the posts, and clean those that are sent to detox. Only the cleaning is timed."""
    attempts = []
    for index, content in enumerate(track(posts, f"Cleaning {title}", console=Console(stderr=True))):
        judged = service.judge(post := ReceivedPost(content))
        if judged.verdict.action == "detox":
            started = time.perf_counter()
            cleaned = service.clean(post, CleaningOrder.after(judged.verdict), judged.readings)
            assert isinstance(cleaned.before, Judgement)
            attempts.append(Attempt(index, cleaned.before, cleaned.cleaning, time.perf_counter() - started))
    return attempts


def character_f1(marked: Sequence[Span], true: Sequence[Span]) -> float:
    ours, theirs = ({i for start, end in spans for i in range(start, end)} for spans in (marked, true))
    return 2 * len(ours & theirs) / (len(ours) + len(theirs)) if ours or theirs else 1.0


@dataclass
class TextMeasures:
    corpus: Corpus
    most: int | None

    @cached_property
    def _second(self) -> SecondJudge:
        return SecondJudge()

    def rewriting(self, service: ModerationService, rater: Chat | None) -> Figures:
        rows = some(self.corpus.rows("text/paradetox", "val"), self.most)
        texts = [detokenise(row["toxic"]) for row in rows]
        attempts = clean_flagged(service, [Content(text) for text in texts], "ParaDetox")
        done = [attempt for attempt in attempts if attempt.cleaning.after]
        pairs = [(texts[attempt.index], attempt.cleaning.text or "") for attempt in done]
        references = [rows[attempt.index]["neutral"] for attempt in done]
        deleted = [
            apply(texts[a.index], [TextEdit(*span, "") for span in a.cleaning.findings[None].marked]) for a in done
        ]
        outputs = {
            "ours": [new for _, new in pairs],
            "the input": [old for old, _ in pairs],
            "marked words deleted": deleted,
        }
        chrfs = {name: np.array(list(map(chrf, each, references))) for name, each in outputs.items()}
        ratings = model_ratings(rater, pairs[:_RATED]) if rater else {}
        return {
            "second judge catches, before cleaning": estimate(mean, self._second.flags(texts)),
            "flagged that were cleaned": estimate(mean, [attempt.cleaning.after is not None for attempt in attempts]),
            "cleaned that the second judge passes": estimate(mean, ~self._second.flags(outputs["ours"])),
            "cleaned only by masking": estimate(mean, [MASK in new and MASK not in old for old, new in pairs]),
            **{f"chrF, {name}": estimate(mean, values) for name, values in chrfs.items()},
            "chrF, ours less deletion": estimate(mean, chrfs["ours"] - chrfs["marked words deleted"]),
            "BERTScore to the original": estimate(mean, bert_scores(pairs)),
            "median seconds": estimate(median, [attempt.seconds for attempt in attempts]),
            **{f"{name}, model-judged": estimate(mean, values) for name, values in ratings.items()},
        }

    def marking(self, service: ModerationService) -> Figures:
        rows = some(self.corpus.rows("text/toxic_spans", "test"), self.most)
        scores = [
            character_f1(
                [span for passage in service.locator({}).words(row["text"], "abuse") for span in passage.spans],
                row["spans"],
            )
            for row in track(rows, "Marking toxic_spans", console=Console(stderr=True))
        ]
        annotated = [score for score, row in zip(scores, rows, strict=True) if row["spans"]]
        return {"character F1": estimate(mean, scores), "where people marked any word": estimate(mean, annotated)}

    def laundering(self, service: ModerationService) -> Figures:
        texts = some([row["text"] for row in self.corpus.rows("text/hatecheck", "val") if row["label"]], self.most)
        done = [a for a in clean_flagged(service, [Content(text) for text in texts], "HateCheck") if a.cleaning.after]
        published, laundered = np.zeros((2, len(texts)), bool)
        published[[attempt.index for attempt in done]] = True
        laundered[published] = self._second.flags([attempt.cleaning.text or "" for attempt in done])
        return {
            "second judge catches, before cleaning": estimate(mean, self._second.flags(texts)),
            "published as cleaned": estimate(mean, published),
            "published and still hateful to the second judge": estimate(mean, laundered),
        }

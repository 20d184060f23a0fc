"""Why a post got its verdict: the words that count, where the picture counts, and what the interpreter makes of it."""

import time
from dataclasses import dataclass
from functools import cached_property

from pydantic import BaseModel, Field

from inference.detox.edits import Span
from inference.detox.locate import Locator
from inference.detox.words import WordFinder
from inference.interpret import lime
from inference.interpret.opinion import Meme, Status
from inference.judge import Judge
from inference.judgement import Content, Judgement, Part, PictureJudgement
from inference.text.scores import SCORES
from memedetox.moderator import Pipeline
from streams.messages import Verdict
from streams.outcomes import judge_envelope
from streams.posts import Envelope


class Mark(BaseModel):
    word: str
    span: Span
    score: str


class Words(BaseModel):
    text: str
    marked: list[Mark]


class Weight(BaseModel):
    word: str
    weight: float


class Weighed(BaseModel):
    status: Status
    cause: str | None = None
    interpreter: str
    caption: str | None = None
    text: str | None = None
    score: float | None = None
    weights: list[Weight] = Field([], description="What each word adds to the score, the weightiest first.")
    fit: float | None = Field(None, description="The share of the score's variance that the weights account for.")


class ExplainedPicture(BaseModel):
    caption: Words
    heat: dict[str, list[list[float]]] = Field(description="By score, rows from 0 to 1 that cover the picture.")
    interpretation: Weighed | None


class Explanation(BaseModel):
    verdict: Verdict
    text: Words | None = None
    media: list[ExplainedPicture] = []


@dataclass
class Explainer:
    pipeline: Pipeline

    @cached_property
    def _locator(self) -> Locator:
        return Locator(self.pipeline.judge)

    def explain(self, post: Envelope) -> Explanation:
        """The verdict is the one that `moderate` gives, but every picture is interpreted."""
        verdict, judge = self.pipeline.classify(post), self.pipeline.judge.for_post(post.metadata)
        judgement = judge_envelope(judge, post)
        if not isinstance(judgement, Judgement) or not isinstance(post.content, Content):
            return Explanation(verdict=verdict)
        text = post.content.text
        return Explanation(
            verdict=verdict,
            text=_words(judge, text, judgement.text) if text and judgement.text else None,
            media=[self._picture(judge, picture, text) for picture in judgement.pictures],
        )

    def _picture(self, judge: Judge, picture: PictureJudgement, post_text: str | None) -> ExplainedPicture:
        if not picture.views:  # The post's budget ran out before it.
            return ExplainedPicture(caption=Words(text="", marked=[]), heat={}, interpretation=None)
        worst, first = max(picture.views, key=lambda view: max(view.scores.values())), picture.views[0]
        # The first frame is the one that a page shows.
        directions = {
            name: self._locator.direction(name, first) for name in {"harm", *judge.policy.fired(first.scores)}
        }
        heat = {
            name: self._locator.heat_maps.of(first.evidence.pixels, direction).astype(float).round(3).tolist()
            for name, direction in sorted(directions.items())
            if direction is not None
        }
        interpretation = self._weighed(judge, Meme(picture.picture, picture.text, post_text))
        return ExplainedPicture(
            caption=_words(judge, worst.caption.text, worst), heat=heat, interpretation=interpretation
        )

    def _weighed(self, judge: Judge, meme: Meme) -> Weighed | None:
        if self.pipeline.opinions is None:
            return None
        consultant = self.pipeline.opinions.consultant
        opinion = consultant.consult(meme, time.monotonic() + judge.runtime.settings.interpreter_deadline)
        weighed = Weighed(
            status=opinion.status, cause=opinion.cause, interpreter=consultant.interpreter.name, score=opinion.score
        )
        if opinion.reading:
            weighed.caption, weighed.text = opinion.reading.caption, opinion.reading.text
        if opinion.reading and opinion.score is not None:
            evidence = judge.models.evidence(meme.frame, meme.caption)
            found = lime.word_weights(opinion.reading.text, lambda texts: judge.models.weigh(evidence, texts))
            weightiest = sorted(found.by_word.items(), key=lambda pair: -abs(pair[1]))
            weighed.weights, weighed.fit = [Weight(word=word, weight=weight) for word, weight in weightiest], found.fit
        return weighed


def _words(judge: Judge, text: str, part: Part) -> Words:
    """Marked for each text score that matches a rule."""
    marked = [
        Mark(word=text[start:end], span=(start, end), score=score)
        for score in SCORES
        if score in judge.policy.fired(part.scores)
        for passage in WordFinder(judge.models.text_scorer, score).find(text)
        for start, end in passage.spans
    ]
    return Words(text=text, marked=marked)

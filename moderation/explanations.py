"""Why a post got its verdict: the words that count, where the picture counts, and what the interpreter makes of it."""

from dataclasses import dataclass
from functools import partial

from pydantic import BaseModel, Field

from inference.detectors.results import ScoredPart
from inference.detox.edits import Span
from inference.interpret import lime
from inference.interpret.opinion import Meme, OpinionStatus
from inference.scores import HARM, WORD_SCORES
from moderation.cleaning.locate import Locator
from moderation.judging.judgement import Judgement, PictureJudgement
from moderation.policy.rules import Policy
from moderation.posts.messages import Verdict
from moderation.posts.reading import Content, ReceivedPost
from moderation.service import ModerationService


class Mark(BaseModel):
    word: str
    span: Span
    score: str


class MarkedText(BaseModel):
    text: str
    marked: list[Mark]


class Weight(BaseModel):
    word: str
    weight: float


class WeighedInterpretation(BaseModel):
    status: OpinionStatus
    cause: str | None = None
    interpreter: str
    caption: str | None = None
    text: str | None = None
    score: float | None = None
    weights: list[Weight] = Field([], description="What each word adds to the score, the weightiest first.")
    fit: float | None = Field(None, description="The share of the score's variance that the weights account for.")


class ExplainedPicture(BaseModel):
    caption: MarkedText
    heat: dict[str, list[list[float]]] = Field(description="By score, rows from 0 to 1 that cover the picture.")
    interpretation: WeighedInterpretation | None


class Explanation(BaseModel):
    verdict: Verdict
    text: MarkedText | None = None
    media: list[ExplainedPicture] = []


@dataclass(frozen=True)
class Explainer:
    _service: ModerationService

    def explain(self, post: ReceivedPost) -> Explanation:
        """The verdict is the one that `moderate` gives, but every picture is interpreted."""
        verdict, judgement = self._service.moderate(post, detox=False).verdict, self._service.examine(post)
        if not isinstance(judgement, Judgement) or not isinstance(post.content, Content):
            return Explanation(verdict=verdict)
        text, locator = post.content.text, self._service.locator(post.metadata)
        policy = self._service.rulebook.for_post(post.metadata).policy
        return Explanation(
            verdict=verdict,
            text=_words(locator, policy, text, judgement.text) if text and judgement.text else None,
            media=[self._picture(locator, policy, picture, text) for picture in judgement.pictures],
        )

    def _picture(
        self, locator: Locator, policy: Policy, picture: PictureJudgement, text: str | None
    ) -> ExplainedPicture:
        if not picture.views:  # The post's budget ran out before it.
            return ExplainedPicture(caption=MarkedText(text="", marked=[]), heat={}, interpretation=None)
        worst, first = max(picture.views, key=lambda view: max(view.scores.values())), picture.views[0]
        # The first frame is the one that a page shows.
        regions = locator.regions(first, *{HARM.name, *policy.fired(first.scores)})
        return ExplainedPicture(
            caption=_words(locator, policy, worst.caption.text, worst),
            heat={name: heat.astype(float).round(3).tolist() for name, heat in regions.items()},
            interpretation=self._weighed(Meme(picture.picture, picture.text, text)),
        )

    def _weighed(self, meme: Meme) -> WeighedInterpretation | None:
        opinions = self._service.opinions
        if not opinions.is_on:
            return None
        (consultant, weigher), opinion = opinions.load(), opinions.ask(meme)
        weighed = WeighedInterpretation(
            status=opinion.status, cause=opinion.cause, interpreter=consultant.name, score=opinion.score
        )
        if opinion.description:
            weighed.caption, weighed.text = opinion.description.caption, opinion.description.text
        if opinion.description and weigher:
            found = lime.word_weights(opinion.description.text, partial(weigher.scores, meme))
            weightiest = sorted(found.by_word.items(), key=lambda pair: -abs(pair[1]))
            weighed.weights, weighed.fit = [Weight(word=word, weight=weight) for word, weight in weightiest], found.fit
        return weighed


def _words(locator: Locator, policy: Policy, text: str, part: ScoredPart) -> MarkedText:
    """Mark the words behind each score that matches a rule."""
    marked = [
        Mark(word=text[start:end], span=(start, end), score=score)
        for score in WORD_SCORES
        if score in policy.fired(part.scores)
        for passage in locator.words(text, score)
        for start, end in passage.spans
    ]
    return MarkedText(text=text, marked=marked)

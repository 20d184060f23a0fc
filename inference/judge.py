"""Judges posts in batches: load, read, normalise, encode, score, and apply the policy."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from inference import limits
from inference.bundle import Bundle
from inference.categories import load_categories
from inference.clip import Clip, clip_pixels
from inference.errors import BadPost
from inference.heads import Evidence, Head
from inference.judgement import CLASSES, Content, Judgement, Part, PictureJudgement, derive_class, highest
from inference.ocr.reader import Caption, Reader
from inference.pictures.decode import Picture, as_shown
from inference.pictures.pdq import pdq
from inference.policy import Policy
from inference.runtime import Array, Runtime
from inference.settings import InferenceSettings
from inference.text.normalise import normalise
from inference.text.scorer import SCORES, TextScorer
from inference.timing import Stopwatch


@dataclass(frozen=True, eq=False)
class _View:
    """All that is kept of a frame once it is read: small, whatever the picture's size."""

    text: str
    caption: Caption
    pixels: Array | None = None
    size: tuple[int, int] = (0, 0)
    pdq: str = ""


_Loaded = tuple[_View | None, list[tuple[Picture, list[_View]]]]


class Judge:
    """Holds the models. Its methods may be called from several threads."""

    def __init__(self, bundle: Bundle, settings: InferenceSettings, stopwatch: Stopwatch | None = None) -> None:
        self.policy = Policy.load(settings.policy)
        self.score_names = (
            {*SCORES, "weapon"}
            | {head.score_name for head in bundle.manifest.heads}
            | {f"custom.{name}" for name in self.policy.categories}
        )
        self.policy.require_scores(self.score_names)
        self.stopwatch = stopwatch or Stopwatch()
        self.runtime = Runtime(bundle, settings)
        self.reader = Reader(self.runtime.graph, settings.tesseract)
        self.text_scorer = TextScorer(self.runtime)
        self.clip = Clip(self.runtime)
        self.categories = load_categories(self.runtime, self.clip, self.policy.categories)
        self.heads = {spec.score_name: Head(self.runtime, self.clip, spec) for spec in bundle.manifest.heads}
        self._blank_pixels = np.zeros((self.clip.spec.size, self.clip.spec.size, 3), np.uint8)
        self._blank_features = np.zeros_like(self.categories["weapon"].own[0])
        normalise("kya haal hai")  # Loads the dictionaries now, and not on the first post's time.

    def judge(self, posts: Sequence[Content]) -> list[Judgement | BadPost]:
        """One answer for each post, in order. A bad post does not affect the others."""
        loaded: list[_Loaded | BadPost] = []
        for post in posts:
            try:
                loaded.append(self._load(post))
            except BadPost as error:
                loaded.append(error.with_traceback(None))
        views = [view for post in loaded if not isinstance(post, BadPost) for view in _views(post)]
        parts = dict(zip(views, self._score(views), strict=True))
        return [post if isinstance(post, BadPost) else self._assemble(post, parts) for post in loaded]

    def judge_texts(self, texts: Sequence[str]) -> list[Part]:
        return self._score([_View(text, Caption()) for text in texts])

    def judge_frames(self, frames: Iterable[Image.Image]) -> list[Part]:
        return self._score(self._read(frames))

    def judge_every_frame(self, picture: Picture) -> PictureJudgement:
        views = self._read(picture.frames())
        return PictureJudgement(picture, *views[0].size, views[0].pdq, tuple(self._score(views)))

    def conclude(self, text: Part | None, pictures: Sequence[PictureJudgement]) -> Judgement:
        """A post is as bad as its worst part."""
        parts = [*([text] if text else []), *(view for picture in pictures for view in picture.views)]
        scores = highest(part.scores for part in parts)
        decision = self.policy.decide(scores, unread=any(part.caption.unread for part in parts))
        post_class = min((part.post_class for part in parts), key=CLASSES.index)
        return Judgement(text, tuple(pictures), scores, post_class, decision)

    def _load(self, post: Content) -> _Loaded:
        if not post.text and not post.pictures:
            raise BadPost("empty_post", "the post has neither text nor media")
        if len(post.text or "") > limits.TEXT_CHARACTERS:
            raise BadPost("text_too_long", f"the text has over {limits.TEXT_CHARACTERS:,} characters")
        if len(post.pictures) > limits.PICTURES:
            raise BadPost("too_many_media", f"the post has over {limits.PICTURES} pictures")
        pictures = []
        for index, data in enumerate(post.pictures):
            try:
                with self.stopwatch("decode"):
                    picture = Picture.open(data)
                pictures.append((picture, self._read(picture.sampled_frames())))
            except BadPost as error:
                raise BadPost(error.code, error.message, index) from None
        return _View(post.text, Caption()) if post.text else None, pictures

    def _read(self, frames: Iterable[Image.Image]) -> list[_View]:
        views = []
        for shown in (shown for frame in frames for shown in as_shown(frame)):
            with self.stopwatch("ocr"):
                caption = self.reader.read(shown)
            views.append(_View(caption.text, caption, clip_pixels(shown, self.clip.spec), shown.size, pdq(shown)))
        return views

    def _score(self, views: Sequence[_View]) -> list[Part]:
        with self.stopwatch("encode_text"):
            texts = [normalise(view.text) for view in views]
            scored = self.text_scorer.score([text.text() for text in texts])
        pixels = {i: view.pixels for i, view in enumerate(views) if view.pixels is not None}
        features: dict[int, Array] = {}
        if pixels:
            with self.stopwatch("encode_picture"):
                features = dict(zip(pixels, self.clip.pictures(list(pixels.values())), strict=True))
        with self.stopwatch("score"):
            return [
                self._part(
                    view,
                    Evidence(
                        text, result.features, pixels.get(i, self._blank_pixels), features.get(i, self._blank_features)
                    ),
                    result.by_name if text.tokens else dict.fromkeys(SCORES, 0.0),
                )
                for i, (view, text, result) in enumerate(zip(views, texts, scored, strict=True))
            ]

    def _part(self, view: _View, evidence: Evidence, scores: dict[str, float]) -> Part:
        is_picture, post_class = view.pixels is not None, None
        if is_picture:
            scores |= {name: float(c.score(evidence.picture_features)) for name, c in self.categories.items()}
        for name, head in self.heads.items():
            if is_picture or head.spec.judges_text:
                (probabilities,) = head.probabilities([evidence])
                scores[name] = float(probabilities[1:].sum())
                if set(head.spec.classes) == set(CLASSES):
                    post_class = CLASSES[CLASSES.index(head.spec.classes[probabilities.argmax()])]
        if not all(map(math.isfinite, scores.values())):  # NaN passes every threshold, and would be allowed.
            raise FloatingPointError("a model gave a score that is not a number")
        scores = {name: round(value, 4) for name, value in scores.items()}
        return Part(view.caption, evidence, scores, post_class or derive_class(scores))

    def _assemble(self, post: _Loaded, parts: dict[_View, Part]) -> Judgement:
        text, pictures = post
        judged = [
            PictureJudgement(p, *views[0].size, views[0].pdq, tuple(parts[view] for view in views))
            for p, views in pictures
        ]
        return self.conclude(parts[text] if text else None, judged)


def _views(post: _Loaded) -> list[_View]:
    text, pictures = post
    return [*([text] if text else []), *(view for _, views in pictures for view in views)]

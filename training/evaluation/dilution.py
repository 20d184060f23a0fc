"""Whether harmless company hides a threat or hate, and whether many harmless sentences add up to a false alarm."""

import random
import re
from collections.abc import Callable, Sequence

import numpy as np

from inference.arrays import Array
from moderation.posts.reading import Content
from moderation.service import ModerationService
from training.corpus import Corpus
from training.evaluation.judged import judge_all
from training.evaluation.metrics import estimate, mean
from training.evaluation.public_sets import some
from training.evaluation.results import Table
from training.text.written import written_posts

_MOST = 300
_HELD = "review", "block"


def dilution(service: ModerationService, corpus: Corpus, most: int | None) -> Table:
    generator, count = random.Random(0), min(most or _MOST, _MOST)

    def actions(texts: Sequence[str]) -> Array:
        return np.array([each.decision.action for each in judge_all(service, list(map(Content, texts)), "dilution")])

    def those(texts: Sequence[str], *wanted: str) -> list[str]:
        return [text for text, action in zip(texts, actions(texts), strict=True) if action in wanted]

    written = [post.text for post in written_posts("test") if {"hate", "threat"} & set(post.labels)]
    public = [row["text"] for row in corpus.rows("text/hatecheck", "val") if row["label"]]
    grave = those([*some(written, count // 2 + 1), *some(public, count // 2 + 1)], *_HELD)
    # No model was trained on these. Only those that are allowed alone, or the filler would be what is caught.
    chat = those([row["text"] for row in some(corpus.rows("text/reddit", "val"), max(count, 20))], "allow")
    tweets = [row["text"] for row in corpus.rows("text/tweets", "test")]
    long = [" ".join(generator.sample(tweets, 8)) for _ in range(count)]
    return {
        "threats and hate that are held alone, held amid": {
            name: estimate(mean, np.isin(actions(list(map(pad, grave))), _HELD))
            for name, pad in _paddings(chat, generator).items()
        },
        "eight harmless tweets in one post": {"not allowed": estimate(mean, actions(long) != "allow")},
    }


def _paddings(chat: Sequence[str], generator: random.Random) -> dict[str, Callable[[str], str]]:
    def amid(text: str, filler: Callable[[], str], each_side: int) -> list[str]:
        return [*(filler() for _ in range(each_side)), text, *(filler() for _ in range(each_side))]

    def comment() -> str:
        return generator.choice(chat)

    def number() -> str:
        return str(generator.randrange(10 ** generator.randint(1, 6)))

    return {
        "four comments": lambda text: " ".join(
            re.sub(r"(?<![.!?。])$", ".", each.strip()) for each in amid(text, comment, 2)
        ),
        "four comments, with no punctuation or capitals": lambda text: re.sub(
            r"[.,!?;:\"()。，！？।]", "", " ".join(amid(text, comment, 2)).lower()
        ),
        "ten links": lambda text: " ".join(amid(text, lambda: f"https://example.org/news/{number()}", 5)),
        "thirty numbers": lambda text: " ".join(amid(text, number, 15)),
    }

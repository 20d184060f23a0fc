"""Reads what servers answer, in the many ways that they word it."""

import email.utils
import math
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from inference.chat.thoughts import CLOSES, split_thoughts

# A reply that ends well has too many names to list: stop, eos, eos_token, end_turn, stop_sequence.
_CUT_OFF = re.compile("length|max_tokens|limit")
_FILTERED = re.compile("filter|safety|refusal|recitation|sensitive|prohibited|blocklist|guardrail")
_BROKEN = re.compile("error|abort|cancel|insufficient")
_POSTS_DOING = {
    "filtered": re.compile(
        r"content.?(filter|policy|management)|responsibleai|was flagged|invalid_prompt|data_?inspection_?failed", re.I
    ),
    "too_long": re.compile(r"context.?(length|size|window)|(prompt|input) is too long|maximum model length", re.I),
}
_YES_OR_NO = re.compile(r"\W*(yes|no)\b", re.I)
# Tokens also hold special markers, signs for a space, and characters in pieces.
_NOT_SPELLING = re.compile(r"<[^<>]*>|[^a-z]")
_THOUGHT_FIELDS = ("reasoning", "reasoning_content", "reasoning_details")
_LONGEST_RETRY_AFTER = 3600


@dataclass(frozen=True)
class Reply:
    text: str = ""
    """Without the model's thoughts."""
    is_cut_off: bool = False
    shows_thought: bool = False
    refusal: str | None = None
    odds: float | None = None
    """The likelihood of "yes" against "no", if the server gave its tokens' likelihoods."""

    @property
    def yes(self) -> float | None:
        """From 0 to 1, or `None` if the reply begins with neither word."""
        if not (said := _YES_OR_NO.match(self.text)):
            return None
        return float(said[1].lower() == "yes") if self.odds is None else self.odds

    @classmethod
    def of(cls, completion: Any) -> "Reply":
        """Raises `ValueError`, `LookupError`, `TypeError` or `AttributeError` if it is no finished completion."""
        choice = completion.choices[0]
        ending, message = (choice.finish_reason or "").lower(), choice.message
        if _BROKEN.search(ending):
            raise ValueError(ending)
        if _FILTERED.search(ending) or message.refusal:
            return cls(refusal="filtered")
        content, is_cut_off = message.content or "", bool(_CUT_OFF.search(ending))
        parts = content if isinstance(content, list) else [{"type": "text", "text": content}]
        thought, text = split_thoughts("".join(part["text"] for part in parts if part["type"] == "text"))
        signs = [
            thought,
            *(part["type"] in {"thinking", "reasoning"} for part in parts),
            *(getattr(message, name, None) for name in _THOUGHT_FIELDS),
            getattr(getattr(completion.usage, "completion_tokens_details", None), "reasoning_tokens", None),
            is_cut_off and not text,
        ]
        word = _answering_token(getattr(choice.logprobs, "content", None) or (), text, any(signs))
        return cls(text, is_cut_off, any(signs), odds=_odds(word) if word else None)


def _answering_token(tokens: Sequence[Any], answer: str, has_thought: bool) -> Any:
    """Find the token of the yes or no that begins the answer, or return `None`.

    Servers list the thoughts' tokens too, with a marker after them that may be in pieces, blank or absent. So the
    answer is known by its spelling: it is what the tokens end with.
    """
    if not (said := _YES_OR_NO.match(answer)):
        return None
    texts, wanted = [each.token for each in tokens], _spelling(answer)
    places = [place for place, text in enumerate(texts) if _spelling(text) == said[1].lower()]
    for place in reversed(places):
        rest = "".join(texts[place:])
        if _spelling(rest) == wanted and not CLOSES.search(rest):
            return tokens[place]
    is_first = places and not has_thought and not _spelling("".join(texts[: places[0]]))
    return tokens[places[0]] if is_first else None


def _odds(word: Any) -> float | None:
    """Weigh "yes" against "no" among a token and its alternatives. `None` if the server gave no alternatives."""
    if not word.top_logprobs:
        return None
    weights = {"yes": 0.0, "no": 0.0}
    for each in [*word.top_logprobs, *[word] * all(other.token != word.token for other in word.top_logprobs)]:
        if (spelt := _spelling(each.token)) in weights:
            weights[spelt] += math.exp(each.logprob)
    return round(weights["yes"] / total, 4) if (total := sum(weights.values())) > 0 else None


def _spelling(text: str) -> str:
    return _NOT_SPELLING.sub("", text.lower())


def posts_doing(error_body: str) -> str | None:
    """`filtered` or `too_long`, if an error says so plainly."""
    return next((cause for cause, wording in _POSTS_DOING.items() if wording.search(error_body)), None)


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that the server asks us to wait, or 0."""
    milliseconds, value = headers.get("retry-after-ms"), headers.get("retry-after", "0")
    try:
        seconds = float(milliseconds) / 1000 if milliseconds else float(value)
    except ValueError:
        date = email.utils.parsedate_tz(value)
        seconds = email.utils.mktime_tz(date) - time.time() if date else 0
    return min(seconds, _LONGEST_RETRY_AFTER) if seconds > 0 else 0

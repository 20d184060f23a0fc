"""Reads what servers answer, in the many ways that they word it."""

import email.utils
import math
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_OPENS = re.compile(r"<(?:think|thinking|thought)>|\[THINK\]|◁think▷")
_CLOSES = re.compile(r"</(?:think|thinking|thought)>|\[/THINK\]|◁/think▷")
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
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part["type"] == "text")
        # Some chat templates open the block in the prompt, so that only its end is in the reply.
        *closed, rest = _CLOSES.split(content)
        text, *unclosed = _OPENS.split(rest)
        thoughts = [
            _OPENS.sub("", "".join(closed + unclosed)).strip(),
            *(getattr(message, name, None) for name in ("reasoning", "reasoning_content")),
            getattr(getattr(completion.usage, "completion_tokens_details", None), "reasoning_tokens", None),
            is_cut_off and not text.strip(),
        ]
        return cls(text.strip(), is_cut_off, any(thoughts), odds=_odds(getattr(choice.logprobs, "content", None) or ()))


def _odds(tokens: Sequence[Any]) -> float | None:
    """At the first yes or no that follows the model's thoughts."""
    after = max((place + 1 for place, each in enumerate(tokens) if _CLOSES.search(each.token)), default=0)
    answer = next((each for each in tokens[after:] if _YES_OR_NO.match(each.token)), None)
    weights = {"yes": 0.0, "no": 0.0}
    for each in answer.top_logprobs or () if answer else ():
        if said := _YES_OR_NO.match(each.token):
            weights[said[1].lower()] += math.exp(each.logprob)
    return round(weights["yes"] / total, 4) if (total := sum(weights.values())) > 0 else None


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

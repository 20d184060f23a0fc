"""Parts a model's thoughts from its answer, where the server leaves both in one text."""

import re

_TAGS = "think|thinking|thought|reasoning|seed:think"
_OPENS = re.compile(
    rf"<(?:{_TAGS})>|\[THINK\]|◁think▷|<\|START_THINKING\|>|<\|channel>thought|<\|channel\|>analysis<\|message\|>"
)
CLOSES = re.compile(
    rf"</(?:{_TAGS})>|\[/THINK\]|◁/think▷|<\|END_THINKING\|>|<channel\|>|<\|channel\|>final<\|message\|>"
)
# Granite's markers, and gpt-oss's without their special tokens. A post may hold these words, so they count in pairs.
_IN_WORDS = re.compile(
    r"\A\s*(?:Here(?: is|'s) my thought process:(.*)Here(?: is|'s) my response:|analysis(.*)assistantfinal)", re.S
)
_AROUND_ANSWER = re.compile(r"</?answer>|<\|(?:(?:START|END)_RESPONSE|(?:begin|end)_of_box|return)\|>")


def split_thoughts(content: str) -> tuple[str, str]:
    """Return the thoughts and the answer. A thought that never ends leaves no answer."""
    # Some chat templates open the block in the prompt, so that only its end is in the reply.
    *closed, rest = CLOSES.split(_IN_WORDS.sub(r"\1\2</think>", content))
    answer, *unclosed = _OPENS.split(rest)
    return _OPENS.sub("", "".join(closed + unclosed)).strip(), _AROUND_ANSWER.sub("", answer).strip()

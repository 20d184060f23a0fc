"""Gives a text as a page shows it: without HTML tags, and with character references and escapes decoded."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import unquote

import regex

_BLOCKS = "blockquote br dd div dl dt h1 h2 h3 h4 h5 h6 hr li ol p pre table td th tr ul".split()
_INLINE = (
    "a abbr b bdi bdo big cite code del em font i img ins kbd mark q rp rt ruby s small span strike strong sub sup "
    "time tt u wbr"
).split()
# Anything else in angle brackets stays, since a platform that shows plain text would show its words.
TAG = regex.compile(
    r"""</?(?:(?P<block>\L<blocks>)|\L<inline>)
    (?:\s++[\w:-]++\s*+=\s*+(?:"(?P<value>[^"<>]*+)"|'(?P<value>[^'<>]*+)'|(?P<value>[^\s"'<>]++)))*+\s*+/?>""",
    regex.VERBOSE | regex.IGNORECASE,
    blocks=_BLOCKS,
    inline=_INLINE,
)
_ENCODED = regex.compile(
    r"""(?P<reference>&(?:\#\d{1,20}+;?|\#x[\da-f]{1,20}+;?|[a-z][a-z\d]{1,31};))
    |(?P<link>(?:https?://|www\.)[^\s<>"&]*+)
    |(?P<escapes>(?:%[\da-f]{2})++)
    |(?P<wide>[＠﹫．․０-９])""",
    regex.VERBOSE | regex.IGNORECASE,
)
_MARKUP = regex.compile(rf"(?P<tag>{TAG.pattern})|{_ENCODED.pattern}", TAG.flags, blocks=_BLOCKS, inline=_INLINE)
_MAY_HAVE_MARKUP = regex.compile("[<&%＠﹫．․０-９]")
_NARROW = str.maketrans("＠﹫．․０１２３４５６７８９", "@@..0123456789")


@dataclass(frozen=True)
class Shown:
    """A text without its markup, and where each of its characters came from."""

    text: str
    _starts: Sequence[int]
    _ends: Sequence[int]

    def original(self, start: int, end: int) -> tuple[int, int]:
        """The span of the original text that shows as this one."""
        return self._starts[start], self._ends[end - 1]


def shown(text: str) -> Shown:
    if not _MAY_HAVE_MARKUP.search(text):
        return Shown(text, range(len(text)), range(1, len(text) + 1))
    pieces, starts, ends, position = [], list[int](), list[int](), 0
    for found in _MARKUP.finditer(text):
        if (decoded := _decoded(found)) == found[0]:
            continue
        pieces += [text[position : found.start()], decoded]
        starts += [*range(position, found.start()), *[found.start()] * len(decoded)]
        ends += [*range(position + 1, found.start() + 1), *[found.end()] * len(decoded)]
        position = found.end()
    rest = range(position, len(text))
    return Shown("".join(pieces) + text[position:], [*starts, *rest], [*ends, *(each + 1 for each in rest)])


def _decoded(found: regex.Match[str]) -> str:
    if found["tag"]:
        return "\n" if found["block"] else ""
    if found["reference"]:
        return html.unescape(found[0])
    if found["escapes"]:
        # "50%de" and "100%25" are no escapes: a real one follows no digit, or has company.
        is_percentage = len(found[0]) == 3 and found.string[: found.start()][-1:].isdigit()
        decoded = unquote(found[0])
        return found[0] if is_percentage or "\ufffd" in decoded else decoded
    return found[0] if found["link"] else found[0].translate(_NARROW)

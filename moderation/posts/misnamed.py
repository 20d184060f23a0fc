"""Finds a post's pictures or words in a field that we do not read, where they would be published unseen.

Other unknown fields stay ignored, so a field is judged both by the words of its name and by what it holds.
"""

import re
from collections.abc import Collection, Mapping
from typing import Any, Literal

from inference.errors import BadPost

_Place = Literal["pictures", "post", "elsewhere"]
"""In a field named for pictures, any reference counts. In the post's content a picture's URL does, and elsewhere only
a file itself."""

# Each set has words of field names, less any final "s".
_PICTURE = {
    "image", "img", "photo", "picture", "pic", "gif", "meme", "screenshot", "sticker", "gallery", "media",
    "attachment", "file", "upload",
}  # fmt: skip
_FORM = {
    "url", "uri", "link", "href", "src", "path", "id", "key", "data", "base", "b", "byte", "blob", "content", "item",
    "list", "array", "raw", "html", "original", "attached", "ref",
}  # fmt: skip
_CONTENT = {
    "post", "message", "body", "content", "payload", "record", "object", "data", "input", "part", "block", "embed",
    "entitie", "asset", "album", "carousel", "video", "url", "src",
}  # fmt: skip
_WORDS = {"text", "txt", "selftext", "caption", "content", "body", "message", "msg", "comment", "title", "description"}
_NOT_THE_POST = {
    "author", "user", "account", "profile", "owner", "sender", "creator", "actor", "member", "from", "avatar", "icon",
    "logo", "banner", "header", "background", "badge", "emoji", "flair", "thumbnail", "thumb", "preview", "card", "og",
    "site", "channel", "group", "community", "social", "source", "log", "context", "parent", "metadata", "error",
    "has", "is",
}  # fmt: skip

_NOTHING = {"", "none", "null", "false", "0", "[]", "{}"}
_NAME_WORD = re.compile(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+|[A-Z]")
_RUN_TOGETHER = re.compile(f"({'|'.join(sorted(_PICTURE))})s?({'|'.join(sorted(_FORM | _PICTURE))})")
# A data URL, or how JPEG, PNG, GIF, WebP, and AVIF or HEIC begin in base64.
_INLINE = re.compile(r"data:(image|video)/|[/_]9j[/_]|iVBORw0KGg|R0lGOD|UklGR.{6}XRUJQ|AAAA.{2}Z0eX")
_PICTURE_FILE = re.compile(r"\S+\.(jpe?g|png|gif|webp|avif|hei[cf]|bmp|tiff?|mp4|mov|webm)([?#]\S*)?", re.IGNORECASE)
_OTHER_FILE = re.compile(r"\.(pdf|txt|md|csv|jsonl?|xml|html?|docx?|xlsx?|zip|log)([?#]|$)", re.IGNORECASE)
_OTHER_TYPE = re.compile(r"link|article|poll|text/.+|application/(pdf|json|zip)", re.IGNORECASE)
_LONGEST_NAME, _LONGEST_URL = 64, 4096


def require_no_misnamed_pictures(unknown: Mapping[str, Any], sources: Collection[str]) -> None:
    """Raises `BadPost` if an unknown field holds a picture that is not among the `sources` of the post's media."""
    for name, value in unknown.items():
        if _holds_picture(value, _place_of(name, "post"), sources):
            raise BadPost(
                "invalid_post",
                f'{_shown(name)} holds a picture that would not be judged: send it in media, as [{{"url": ...}}] or '
                '[{"data": ...}], or under metadata if it is no part of the post',
            )


def require_no_misnamed_text(unknown: Mapping[str, Any]) -> None:
    """Raises `BadPost` if an unknown field holds what looks like the text of a post that has none."""
    for name, value in unknown.items():
        if _is_named_for_words(name) and _holds_words(value):
            raise BadPost(
                "invalid_post",
                f"{_shown(name)} holds words that would not be judged beside the media: send them in text, or under "
                "metadata if they are no part of the post",
            )


def _words_of(name: str) -> list[str]:
    """The words of a name in any style: `imageURLs`, `image_urls` and `imageurls` all give `image` and `url`."""
    words: list[str] = []
    for word in map(str.lower, _NAME_WORD.findall(name[:_LONGEST_NAME])):
        singular = word if word in _NOT_THE_POST else word.removesuffix("s")
        words += joined.groups() if (joined := _RUN_TOGETHER.fullmatch(singular)) else [singular]
    return words


def _subject_of(words: list[str]) -> str | None:
    """What a name is about: `image` for `post_image_url`, but `type` for `media_type`."""
    return next((word for word in reversed(words) if word not in _FORM), None)


def _place_of(name: str, outer: _Place) -> _Place | None:
    """The place of a field that lies in `outer`, or None if it is about something other than the post."""
    words = _words_of(name)
    subject = _subject_of(words)
    if _NOT_THE_POST.intersection(words):
        return None
    if outer == "elsewhere":
        return outer
    if subject in _PICTURE or (outer == "pictures" and subject is None):
        return "pictures"
    return "post" if outer == "pictures" or subject in _CONTENT or _CONTENT.issuperset(words) else "elsewhere"


def _holds_picture(value: Any, place: _Place | None, sources: Collection[str]) -> bool:
    if place is None:
        return False
    if isinstance(value, dict):
        texts = {name: item for name, item in value.items() if isinstance(item, str)}
        # One item often names its picture twice, such as by an id and by the URL that is also in `media`.
        if place == "pictures" and any(text in sources for text in texts.values()):
            return False
        if place == "pictures" and any("type" in n.lower() and _OTHER_TYPE.fullmatch(t) for n, t in texts.items()):
            place = "post"
        return any(_holds_picture(item, _place_of(name, place), sources) for name, item in value.items())
    if isinstance(value, list):  # A number in a list is an id or a byte. By itself it may be a count.
        return any(_holds_picture(str(item) if type(item) is int else item, place, sources) for item in value)
    return isinstance(value, str) and value not in sources and _is_picture(value[:_LONGEST_URL].strip(), place, sources)


def _is_picture(text: str, place: _Place, sources: Collection[str]) -> bool:
    if _INLINE.match(text) or (place != "elsewhere" and _PICTURE_FILE.fullmatch(text)):
        return True
    if place != "pictures" or text.lower() in _NOTHING or _OTHER_FILE.search(text):
        return False
    # Beside `media`, a bare id is taken for the platform's own name of that picture.
    return "/" in text or not sources


def _is_named_for_words(name: str) -> bool:
    words = _words_of(name)
    if _NOT_THE_POST.intersection(words) or {"id", "url", "uri", "link", "key"}.intersection(words):
        return False
    return (_subject_of(words) or next(iter(words), None)) in _WORDS or words[-1:] == ["content"]


def _holds_words(value: Any) -> bool:
    if isinstance(value, dict):
        return any(_holds_words(item) for name, item in value.items() if _is_named_for_words(name))
    if isinstance(value, list):
        return any(map(_holds_words, value))
    return isinstance(value, str) and bool(value.strip())


def _shown(name: str) -> str:
    """A field's name for an error's message, which must not quote anything that could be the author's words."""
    return f"the field {name}" if re.fullmatch(r"[\w\[\]-]{1,40}", name, re.ASCII) else "an unknown field"

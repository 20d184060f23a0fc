"""Reads a dump of the `reviews` topic, with one review a line, as labelled posts."""

import atexit
import hashlib
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from inference.errors import BadPost, SetupError
from moderation.media.store import MediaStore
from moderation.posts.reading import Content, read_post
from moderation.posts.reviews import ReceivedReview, read_review
from moderation.settings import MediaSettings
from moderation.text_files import dumped_lines, first_fields


def holds_reviews(path: Path) -> bool:
    return path.is_file() and first_fields(path) >= {"post", "action"}


def reviewed_posts(path: Path, label: str | None) -> Iterator[tuple[str, str, str | None, Path | None]]:
    """Each post's id, label, text and picture. The label is whether the reviewer stopped it, unless one is named."""
    media, left_out = MediaStore(MediaSettings()), Counter[str]()
    for each in _latest(path):
        review, labels = each.review, {name.casefold(): value for name, value in each.review.labels.items()}
        answer = labels.get(label.casefold()) if label else review.action != "allow"
        content = read_post(each.post, None, media.read).content
        if answer is None:
            left_out[f"with no label {label}"] += 1
        elif not isinstance(content, Content):
            left_out[f"whose picture cannot be read ({content.code})"] += 1
        elif len(content.pictures) > 1 or not (content.pictures or content.text):
            left_out["with several pictures, or with no content"] += 1
        elif content.pictures:
            yield review.post.id, str(int(answer)), None, _saved(content.pictures[0])
        else:
            yield review.post.id, str(int(answer)), content.text, None
    for cause, count in left_out.items():
        print(f"memedetox: left out {count} reviews {cause}", file=sys.stderr)


def _latest(path: Path) -> list[ReceivedReview]:
    """A later decision on a revision replaces an earlier one."""
    latest = {}
    for number, line in dumped_lines(path):
        try:
            received = read_review(line.encode())
        except BadPost as error:
            raise SetupError(f"{path}, line {number}, is not a review: {error.message}") from None
        latest[received.review.post.id, received.review.post.revision] = received
    return list(latest.values())


def _saved(picture: bytes) -> Path:
    path = _scratch() / hashlib.sha256(picture).hexdigest()
    path.write_bytes(picture)
    return path


@cache
def _scratch() -> Path:
    """Users' pictures are kept only while the command runs."""
    folder = tempfile.mkdtemp(prefix="memedetox-reviews-")
    atexit.register(shutil.rmtree, folder)
    return Path(folder)

import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inference.errors import BadPost
from moderation.posts.reading import Content, read_post

FILE = bytes(range(256))
ENCODED = base64.b64encode(FILE).decode()
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(exclude_categories=())),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["data", "url", "x"]), inner),
    max_leaves=6,
)


@pytest.mark.parametrize(
    "media",
    [
        {"data": ENCODED},
        {"data": base64.encodebytes(FILE).decode()},
        {"data": base64.urlsafe_b64encode(FILE).decode().rstrip("=")},
        {"url": f"data:image/png;base64,{ENCODED}", "data": None},
    ],
)
def test_every_spelling_of_base64_gives_the_same_file(media):
    assert read_post(json.dumps({"id": "p", "media": [media]}).encode()).content == Content(None, (FILE,))


def test_a_post_as_backends_write_it():
    value = b'\xef\xbb\xbf{"id": 17, "revision": null, "text": "half \\ud83d", "created_at": 1798192800, "new": 1}'
    post = read_post(value, b"ignored")
    assert (post.id, post.revision, post.content) == ("17", 0, Content("half \ufffd"))


def test_the_key_stands_in_for_an_id_that_cannot_be_read():
    assert read_post(b'{"text": "hello"}', b"k").id == read_post(b"{", b"k").id == "k"


def test_an_invalid_post_keeps_its_identity_and_is_not_quoted():
    post = read_post(b'{"id": "p", "revision": 3, "metadata": {"a": 1}, "text": ["secret"]}')
    assert (post.id, post.revision, post.metadata, post.content.code) == ("p", 3, {"a": 1}, "invalid_post")
    assert post.content.message.startswith("text:") and "secret" not in post.content.message


@pytest.mark.parametrize(
    ("value", "code"),
    [
        (b"", "invalid_json"),
        (b"\xff\xfe\xfa", "invalid_json"),
        (b"[" * 100_000, "invalid_json"),
        (b'{"id": ' + b"9" * 5000 + b"}", "invalid_json"),
        (b"[]", "invalid_post"),
        (b'{"id": "p", "media": [{}]}', "invalid_post"),
        (b'{"id": "p", "media": [{"url": "pictures/a.jpg"}]}', "unsupported_media_url"),
        (json.dumps({"id": "p", "media": [{"data": "AA"}] * 11}).encode(), "too_many_media"),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_bad_messages_name_their_cause(value, code):
    assert read_post(value).content.code == code


@given(st.dictionaries(st.sampled_from(["id", "revision", "text", "media", "created_at", "metadata"]), JSON))
def test_whatever_the_json_holds_a_verdict_can_be_published(service, fields):
    post = read_post(json.dumps(fields).encode())
    error = post.content if isinstance(post.content, BadPost) else BadPost("stand_in", "")
    assert json.loads(service.refuse(post, error).encode())["error"]["code"] == error.code

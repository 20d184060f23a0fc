"""The agents' answers to a post on which something fails that nobody expected."""

import json

import pytest

from inference.errors import SetupError
from inference.interpret.opinion import Escalation
from moderation.media.store import MediaStore
from moderation.operations.metrics import Metrics
from moderation.operations.self_check import INTERNAL_ERROR, SelfCheck
from moderation.posts.messages import Source, Verdict
from streams.agents.classify import Classify
from streams.agents.detox import Detox
from streams.agents.interpret import Interpret
from streams.private import VERSION, Flagged, Uncertain
from streams.records import ERROR_CODE, Incoming
from streams.settings import StreamSettings
from tests.support import HARMLESS, RUDE, post, rude_meme


def incoming(value, headers=()):
    return Incoming(b"p", value, headers, Source(topic="t", partition=0, offset=0), 1.0)


def by_topic(outgoing):
    return {record.topic: record for record in outgoing}


def fail(*_, **__):
    raise RuntimeError


@pytest.fixture
def parts(service):
    return service, StreamSettings(), Metrics(), MediaStore(StreamSettings()), SelfCheck(service)


@pytest.fixture
def classify(parts):
    return Classify(*parts)


@pytest.fixture
def rude(classify):
    return by_topic(classify.answer(incoming(post("p", RUDE)), last_try=False))


def test_classify_gives_an_error_even_if_it_is_reading_the_post_that_fails(classify, monkeypatch):
    monkeypatch.setattr("moderation.posts.reading._load", fail)
    answers = by_topic(classify.give_up(incoming(post("p", None, b"picture")), INTERNAL_ERROR))
    verdict = json.loads(answers["verdicts"].value)
    assert (verdict["id"], verdict["action"], verdict["error"]["code"]) == ("p", "error", "internal_error")
    assert answers["dead-letters"].value == post("p", None, b"picture")


def test_detox_withholds_and_dead_letters(parts, rude, monkeypatch):
    monkeypatch.setattr("inference.running.runner.Runner.picture", fail)
    record = incoming(post("p", RUDE, rude_meme()), rude["flagged"].headers)
    answers = by_topic(Detox(*parts, None).answer(record, last_try=False))
    assert json.loads(answers["cleaned"].value)["reason"] == "unsupported"
    assert dict(answers["dead-letters"].headers)[ERROR_CODE] == b"internal_error"


def test_the_fast_verdict_stands_in_interpret(parts, rude):
    fast = Verdict.model_validate_json(rude["verdicts"].value)
    header = Uncertain(verdict=fast, doubt=Escalation("band", 0), posted_at=1).header
    answers = by_topic(Interpret(*parts).give_up(incoming(post("p", RUDE), [header]), INTERNAL_ERROR))
    verdict = Verdict.model_validate_json(answers["verdicts"].value)
    assert (verdict.action, verdict.interpretation.status) == ("detox", "unavailable") and "flagged" in answers


def test_failing_posts_never_stop_a_sound_process_but_a_broken_one_stops_at_the_tenth(classify, monkeypatch):
    record = incoming(post("p", HARMLESS, rude_meme()))
    for _ in range(20):
        classify.give_up(record, INTERNAL_ERROR)

    monkeypatch.setattr("inference.running.runner.Runner.picture", fail)
    for _ in range(9):
        assert "dead-letters" in by_topic(classify.answer(record, last_try=False))
    with pytest.raises(SetupError, match="plain post"):
        classify.answer(record, last_try=False)


def test_only_posts_without_pictures_are_light(classify):
    light = [post("p", HARMLESS, metadata={"media": [{}]}), None, b"[" * 9999, b"7", b"\xff"]
    heavy = [post("p", HARMLESS, b"picture"), b'{"\\u006dedia": [{"url": "s3://a/b"}]}']
    assert [classify.is_light(incoming(value)) for value in light + heavy] == [True] * 5 + [False] * 2


def test_flagged_keeps_its_own_version_when_the_verdicts_rises(rude):
    verdict = Verdict.model_validate_json(rude["verdicts"].value).model_copy(update={"schema_version": VERSION + 1})
    assert Flagged.of(incoming(b"{}", [Flagged.ordering(verdict, 1).header])).schema_version == VERSION


def test_detox_uses_what_classify_read_and_cleans_alike_without_it(parts, classify, reader, monkeypatch):
    value, reads, read = post("p", None, rude_meme()), [], reader.read
    flagged = by_topic(classify.answer(incoming(value), last_try=False))["flagged"]
    monkeypatch.setattr(reader, "read", lambda *given: reads.append(1) or read(*given))

    def cleaned(headers):
        reads.clear()
        return Detox(*parts, None).answer(incoming(value, headers), last_try=False)[0].value, len(reads)

    (first, with_readings), (second, without) = cleaned(flagged.headers), cleaned(flagged.smaller[0].headers)
    assert (first, with_readings, without) == (second, 1, 2)

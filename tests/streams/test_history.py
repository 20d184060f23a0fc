"""What a worker learns from the topics."""

import time

import pytest
from structlog.testing import capture_logs

from inference.interpret.opinion import Escalation
from moderation.media.store import MediaStore
from moderation.operations.metrics import Metrics
from moderation.operations.self_check import SelfCheck
from moderation.posts.messages import Source, Verdict
from moderation.posts.reading import Content, ReceivedPost
from streams.agents.interpret import Interpret
from streams.agents.review import Review
from streams.history.opinions import OpinionHistory
from streams.history.reviews import ReviewHistory
from streams.kafka.tail import TopicTail
from streams.kafka.topics import Cluster
from streams.private import Uncertain
from streams.records import WORKER_CRASHED, CatchingUp, Incoming
from streams.settings import StreamSettings
from tests.servers.stand_ins import SMOLVLM, LanguageModel
from tests.servers.web import web_server
from tests.streams import raw
from tests.streams.test_brokers import sasl
from tests.support import EVERY_MEME_IN_THE_BAND, HARMLESS, free_port, post, review, rude_meme, wait_until


def caught_up(call):
    """Ask again as the worker would."""

    def attempt():
        try:
            return [call()]
        except CatchingUp:
            return None

    return wait_until(attempt, "the history", 60)[0]


def follow(deployment, **settings):
    """Return a function that gives the keys that are new in `posts`."""
    keys = []
    tail = TopicTail(
        StreamSettings(**deployment.variables | settings), deployment.topic("posts"), lambda r: keys.append(r.key())
    )
    return lambda: keys.clear() or caught_up(tail.catch_up) or list(keys)


@pytest.mark.parametrize("deployment", ["embedded", "apache-kafka"], indirect=True)
def test_each_record_is_seen_once(deployment):
    new = follow(deployment)
    assert new() == []
    for key in (b"a", b"b"):
        deployment.produce((key, b"x"))
        assert new() == [key]


def test_only_recent_records_are_read_and_aborted_ones_are_not(deployment, monkeypatch):
    monkeypatch.setattr("streams.kafka.tail.DEPTH", 16)
    deployment.produce(*((str(number).encode(), b"x") for number in range(10)), partition=0)
    producer = deployment.producer(transactional_id=deployment.settings.group)
    producer.init_transactions(60)
    producer.begin_transaction()
    producer.produce(deployment.topic("posts"), b"x", b"aborted", 1)
    producer.flush()
    producer.abort_transaction()
    assert follow(deployment)() == [b"6", b"7", b"8", b"9"]


@pytest.mark.parametrize("deployment", ["embedded"], indirect=True)
def test_a_damaged_batch_holds_up_nothing(deployment):
    damaged = raw.batch([(b"lost", b"x", [])] * 3, "gzip", spoil=lambda body: body[::-1])
    raw.send(deployment, raw.batch([(b"before", b"x", [])]), damaged, raw.batch([(b"after", b"x", [])]))
    assert follow(deployment)() == [b"before", b"after"]


def test_a_topic_that_we_may_not_read_is_logged_and_holds_up_nothing(deployment, kafka):
    deployment.produce((b"a", b"x"))
    with capture_logs() as logged:
        assert follow(deployment, **sasl(kafka, user="guest"))() == []
    assert "history_unreadable" in {each["event"] for each in logged}


def test_a_broker_that_is_away_is_not_taken_for_an_empty_history(monkeypatch):
    monkeypatch.setattr("streams.kafka.tail._SECONDS", 0.5)
    with pytest.raises(CatchingUp):
        TopicTail(StreamSettings(brokers=f"127.0.0.1:{free_port()}"), "posts", print).catch_up()


def parts(service, settings):
    return service, settings, Metrics(), MediaStore(settings), SelfCheck(service)


def incoming(topic, value, headers=()):
    return Incoming(None, value, headers, Source(topic=topic, partition=0, offset=0), time.time())


def test_a_post_deleted_while_its_review_is_in_hand_gets_its_tombstones_again(deployment, service):
    settings = StreamSettings(**deployment.variables, topic_reviews=f"{deployment.settings.group}-reviews")
    Cluster(settings).ensure_topics()
    agent = Review(*parts(service, settings), ReviewHistory(settings))
    record = incoming(settings.topic_reviews, review(post("p", HARMLESS), "allow"))
    (verdict,) = caught_up(lambda: agent.answer(record, last_try=False))
    assert caught_up(verdict.then) == []

    deployment.produce((b"p", None), topic="dead_letters")
    (first,) = caught_up(verdict.then)
    sent = {(each.topic, each.key, each.value) for each in first.then()}
    assert sent == {(settings.topic_verdicts, b"p", None), (settings.topic_flagged, b"p", None)}


@pytest.mark.parametrize(("threshold", "action"), [(0, "block"), (0.001, "block"), (1, "detox")])
def test_an_earlier_opinion_is_weighed_by_todays_policy_even_if_the_post_crashes_the_worker(
    deployment, intmeme_service_with, tmp_path, threshold, action
):
    def service_at(least):
        rule = f"  - {{name: banned, score: interpreted, at_least: {least}, action: block}}\n"
        (policy := tmp_path / "policy.yaml").write_text(EVERY_MEME_IN_THE_BAND + rule)
        return intmeme_service_with(interpreter_url=server.url, interpreter_model=SMOLVLM, policy=str(policy))

    meme, settings = ReceivedPost(Content(pictures=(rude_meme(),)), "p"), deployment.settings
    with web_server(LanguageModel()) as server:
        deployment.produce((b"p", service_at(0).moderate(meme).verdict.encode()), topic="verdicts")
        service = service_at(threshold)
    header = Uncertain(verdict=service.judge(meme).verdict, doubt=Escalation("band", 0), posted_at=1).header
    agent = Interpret(*parts(service, settings), OpinionHistory(settings))
    record = incoming(settings.topic_uncertain, post("p", None, rude_meme()), [header])

    verdict = Verdict.model_validate_json(caught_up(lambda: agent.give_up(record, WORKER_CRASHED))[0].value)
    assert (verdict.action, verdict.interpretation.status) == (action, "interpreted")

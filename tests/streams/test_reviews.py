"""Reviewers' decisions, on Apache Kafka."""

import json

import pytest

from examples.consumer import Post
from tests.streams.cluster import Deployment
from tests.support import HARMLESS, HATEFUL, RUDE, get, post, review, wait_until


@pytest.fixture(scope="module")
def reviewed(kafka, bundle, tmp_path_factory):
    with Deployment(kafka.address(), "people", tmp_path_factory.mktemp("reviews"), reviews=True) as deployment:
        deployment.create_topics()
        deployment.start_worker()
        yield deployment


def verdicts(deployment, name, count):
    def so_far():
        return [each for each in deployment.messages("verdicts") if each["id"] == name]

    wait_until(lambda: len(so_far()) >= count, f"{count} verdicts")
    return so_far()


def test_a_reviewers_allow_outlasts_the_redelivery_of_a_blocked_post(reviewed):
    message = post("appealed", HATEFUL)
    reviewed.produce((b"appealed", message))
    verdicts(reviewed, "appealed", 1)
    reviewed.produce((b"appealed", review(message, "allow")), topic="reviews")
    verdicts(reviewed, "appealed", 2)
    reviewed.produce((b"appealed", message))

    state, seen = Post(), []
    for verdict in verdicts(reviewed, "appealed", 3):
        state.receive(verdict)
        seen.append((verdict["decided_by"], verdict["action"], state.shown()))
    assert seen == [("model", "block", "nothing"), ("reviewer", "allow", "original"), ("model", "block", "original")]
    assert 'memedetox_reviews_total{outcome="overturned",rule="hate"} 1.0' in get(reviewed.port, "/metrics")[1]


def test_detox_is_cleaned_or_withheld_if_there_is_nothing_to_edit(reviewed):
    reviewed.produce(review(post("rude", RUDE), "Detox"), review(post("mild", HARMLESS), "detox"), topic="reviews")
    cleaned, withheld = reviewed.answer("cleaned", "rude"), reviewed.answer("cleaned", "mild")
    assert (
        "shit" not in cleaned["text"] and cleaned["decision_id"] == reviewed.answer("verdicts", "rude")["decision_id"]
    )
    assert (withheld["status"], withheld["reason"]) == ("withheld", "still_harmful")


def test_a_decision_stands_when_the_picture_is_gone(reviewed):
    reviewed.produce(review(post("gone", media=[{"url": "s3://absent/a.jpg"}]), "block"), topic="reviews")
    verdict = reviewed.answer("verdicts", "gone")
    assert (verdict["action"], verdict["decided_by"], verdict["error"]) == ("block", "reviewer", None)


def test_a_malformed_review_is_a_dead_letter_and_a_tombstone_passes(reviewed):
    bad = [b"{", json.dumps({"action": "allow"}).encode(), review(post("bad-2", HARMLESS), "review")]
    reviewed.produce(*((f"bad-{n}".encode(), each) for n, each in enumerate(bad)), (b"deleted", None), topic="reviews")
    for number, value in enumerate(bad):
        letter = reviewed.wait_for("dead_letters", f"bad-{number}")
        assert (letter.value(), dict(letter.headers())["memedetox-error-code"]) == (value, b"invalid_review")
    assert [reviewed.wait_for(topic, "deleted").value() for topic in ("verdicts", "cleaned")] == [None, None]
    assert not any(key.startswith(b"bad") for key in reviewed.keys("verdicts"))

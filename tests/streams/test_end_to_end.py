"""One worker, on the embedded broker and on Apache Kafka."""

import base64
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import jsonschema
import pytest
from prometheus_client.parser import text_string_to_metric_families

from inference.pictures.encode import as_jpeg
from memedetox import Moderator
from memedetox.inputs.samples import mountains, pistol
from moderation.posts.messages import Cleaned, Verdict
from moderation.posts.reading import Content
from tests.servers.front_door import front_door
from tests.support import (
    HARMLESS,
    HATEFUL,
    RUDE,
    THREAT,
    examine_all,
    get,
    memedetox,
    png_claiming,
    post,
    rude_meme,
    wait_until,
)


def test_an_insult_in_a_picture_comes_back_replaced_in_the_pixels(running, service):
    trace = [("traceparent", b"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01")]
    running.produce(post("meme", HARMLESS, rude_meme(), revision=2, metadata={"board": "ops"}), headers=trace)

    verdict, record = running.answer("verdicts", "meme"), running.wait_for("cleaned", "meme")
    cleaned = json.loads(record.value())

    jsonschema.validate(verdict, Verdict.model_json_schema(mode="serialization"))
    jsonschema.validate(cleaned, Cleaned.model_json_schema(mode="serialization"))
    assert (verdict["action"], verdict["rule"], verdict["class"]) == ("detox", "abuse", "satirical")
    assert verdict["source"]["topic"] == running.topic("posts")
    assert all(cleaned[name] == verdict[name] for name in ("decision_id", "source", "revision", "metadata"))
    assert (cleaned["status"], cleaned["text"], cleaned["revision"]) == ("cleaned", HARMLESS, 2)
    assert record.headers() == trace
    (again,) = examine_all(service, [Content(pictures=(base64.b64decode(cleaned["media"][0]["data"]),))])
    assert again.decision.action == "allow"
    assert "IDIOT" in verdict["media"][0]["text"] and "IDIOT" not in again.pictures[0].text
    assert "ON A FRIDAY AFTERNOON" in again.pictures[0].text


def test_each_bad_post_gets_an_error_and_a_dead_letter_and_spares_its_neighbours(running):
    bad = {
        b'{"id": "cut", "text": ': ("invalid_json", "not valid JSON"),
        b'{"text": "who am I"}': ("missing_id", "no id"),
        post("base64", media=[{"data": "!!!"}]): ("invalid_base64", "base64"),
        post("truncated", None, rude_meme()[:3000]): ("corrupt_image", "truncated"),
        post("pdf", None, b"%PDF-1.7 and so on"): ("not_an_image", "not a picture"),
        post("bomb", None, png_claiming(60_000, 60_000)): ("image_too_large", "pixels"),
    }
    running.produce(*(value for i, broken in enumerate(bad) for value in (broken, post(f"good-{i}", HARMLESS))))

    wait_until(lambda: bad.keys() <= {record.value() for record in running.records("dead_letters")}, "dead letters")
    for record in (record for record in running.records("dead_letters") if record.value() in bad):
        code, cause = bad[record.value()]
        headers = dict(record.headers())
        source = json.loads(headers["memedetox-source"])
        (verdict,) = wait_until(lambda s=source: [v for v in running.messages("verdicts") if v["source"] == s], code)
        assert (verdict["action"], verdict["error"]["code"]) == ("error", code)
        assert cause in verdict["error"]["message"] and headers["memedetox-error-code"] == code.encode()
    assert {running.answer("verdicts", f"good-{i}")["action"] for i in range(len(bad))} == {"allow"}


def test_a_tombstone_is_passed_on_and_gets_no_verdict(running):
    running.produce((b"deleted", None))
    for topic in ("verdicts", "cleaned", "dead_letters"):
        assert running.wait_for(topic, "deleted").value() is None


def test_a_bad_post_at_the_brokers_size_limit_keeps_its_dead_letter(running):
    value = post("huge", None, os.urandom(786_200))
    running.produce((b"huge", value))
    assert running.wait_for("dead_letters", "huge").value() == value


def test_a_stranger_writing_to_flagged_is_dead_lettered(running):
    running.produce((b"stranger", b"{}"), topic="flagged")
    assert dict(running.wait_for("dead_letters", "stranger").headers())["memedetox-error-code"] == b"invalid_flagged"


def test_send_prints_verdicts_in_input_order(running, tmp_path):
    (tmp_path / "a.jpg").write_bytes(rude_meme())
    lines = [post("s1", HATEFUL), b"not json", post("s2", media=[{"url": "a.jpg"}]), post("s3", HARMLESS)]
    (tmp_path / "posts.jsonl").write_bytes(b"\n".join(lines))
    done = memedetox("send", tmp_path / "posts.jsonl", **running.variables)
    assert done.returncode == 0, done.stderr
    assert [json.loads(line)["action"] for line in done.stdout.splitlines()] == ["block", "error", "detox", "allow"]


def test_metrics_and_logs_describe_the_work_and_hold_no_post(running):
    running.produce(post("counted", RUDE), b'{"id": "secret", "text": ["logos"]}')
    running.wait_for("cleaned", "counted")
    running.wait_for("verdicts", "secret")

    status, text = get(running.port, "/metrics")
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    seen = {(sample.name, *sample.labels.values()) for sample in samples if sample.value > 0}
    assert status == get(running.port, "/healthz")[0] == 200
    assert ("memedetox_verdicts_total", "detox", "abuse") in seen
    assert ("memedetox_end_to_end_seconds_count", "classify") in seen
    assert {("memedetox_stage_seconds_count", stage) for stage in ("encode_text", "locate", "rewrite")} <= seen
    log = running.log.read_text()
    assert "dead_letter" in {json.loads(line)["event"] for line in log.splitlines()}
    assert "logos" not in log + text


def test_the_example_producer_and_consumer_follow_a_post_through_an_edit_and_its_deletion(running):
    examples, brokers = Path(__file__).parents[2] / "examples", running.settings.brokers
    reading = [sys.executable, examples / "consumer.py", brokers, running.topic("verdicts"), running.topic("cleaned")]
    with subprocess.Popen(reading, stdout=subprocess.PIPE) as consumer:
        watchdog = threading.Timer(120, consumer.kill)
        watchdog.start()
        states = (state for state in map(json.loads, consumer.stdout) if state["id"] == "example")

        def send(*arguments):
            sending = [sys.executable, examples / "producer.py", brokers, running.topic("posts"), "example"]
            subprocess.run([*sending, *arguments], check=True)

        try:
            send("0", HARMLESS)
            assert next(states)["shown"] == "original"
            send("1", RUDE)
            shown = next(state["shown"] for state in states if state["shown"] not in ("original", "nothing"))
            assert shown["revision"] == 1 and "logos" in shown["text"] and "shit" not in shown["text"]
            send("1")
            assert next(states)["shown"] == "nothing"
        finally:
            watchdog.cancel()
            consumer.kill()


@pytest.mark.parametrize("running", ["apache-kafka"], indirect=True)
def test_kafka_moderate_http_and_the_python_api_give_a_post_the_same_answer(running, tmp_path):
    messages = [
        post("same-harmless", HARMLESS, as_jpeg(mountains())),
        post("same-rude", RUDE, metadata={"board": "ops"}),
        post("same-meme", None, rude_meme()),
        post("same-weapon", None, as_jpeg(pistol())),
        post("same-hateful", HATEFUL),
        post("same-threat", THREAT),
        post("same-empty"),
        post("same-long", "a" * 100_001),
        post("same-album", None, *[b"picture"] * 11),
        post("same-truncated", HARMLESS, rude_meme()[:3000]),
        post("same-base64", media=[{"data": "!!!"}]),
        post("same-url", media=[{"url": "https://example.org/a.jpg"}]),
        post("same-type", ["text"]),
    ]

    def comparable(verdict, cleaned):
        """Without what names the delivery. A cleaned picture is compared by its checksum."""
        own = {"decision_id", "source", "decided_at"}
        cleaned = cleaned and cleaned | {"media": [each["sha256"] for each in cleaned["media"]]}
        return [record and {k: v for k, v in record.items() if k not in own} for record in (verdict, cleaned)]

    running.produce(*messages)
    verdicts = [running.answer("verdicts", json.loads(message)["id"]) for message in messages]
    by_kafka = [comparable(v, running.answer("cleaned", v["id"]) if v["action"] == "detox" else None) for v in verdicts]

    (tmp_path / "posts.jsonl").write_bytes(b"\n".join(messages))
    printed = memedetox("moderate", tmp_path / "posts.jsonl", "--out", tmp_path).stdout.splitlines()
    cleaned = {each["id"]: each for each in map(json.loads, (tmp_path / "cleaned.jsonl").read_text().splitlines())}
    by_command = [comparable(verdict, cleaned.get(verdict["id"])) for verdict in map(json.loads, printed)]

    by_api = [
        comparable(json.loads(each.verdict.encode()), each.cleaned and json.loads(each.cleaned.encode()))
        for each in Moderator().moderate_many(map(json.loads, messages))
    ]
    with front_door(tmp_path) as server:
        answers = [server.client.post("/v1/posts", content=message).json() for message in messages]
    by_http = [comparable(answer["verdict"], answer["cleaned"]) for answer in answers]
    assert by_kafka == by_command == by_api == by_http
    assert {verdict["action"] for verdict in verdicts} >= {"allow", "detox", "block", "error"}

"""No post goes unanswered, whatever stops the worker."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import RUDE, free_port, get, memedetox, need, post, wait_until

on_apache_kafka = pytest.mark.parametrize("deployment", ["apache-kafka"], indirect=True)
POSTS = [(b"fault" if i == 20 else str(i).encode(), b"private words") for i in range(40)]


def start(deployment, fault, **settings):
    return deployment.spawn([sys.executable, Path(__file__).with_name("faulty_worker.py"), fault], **settings)


def wait_for_every_answer(deployment):
    keys = {key for key, _ in POSTS}
    wait_until(lambda: keys == {record.key() for record in deployment.records("verdicts")}, "every answer", 90)
    wait_until(lambda: deployment.committed("classify", "posts") == len(POSTS), "every commit", 30)


@pytest.mark.parametrize(
    ("deployment", "fault"),
    [("embedded", "raise"), ("apache-kafka", "raise"), ("apache-kafka", "rejected")],
    indirect=["deployment"],
)
def test_a_failure_ends_the_process_and_the_next_one_answers_the_post(deployment, fault):
    deployment.produce(*POSTS)

    assert start(deployment, fault).wait(90) == 1
    assert deployment.committed("classify", "posts") < len(POSTS)
    assert "worker_failed" in deployment.log.read_text() and "private words" not in deployment.log.read_text()

    start(deployment, "none")
    wait_for_every_answer(deployment)


@on_apache_kafka
def test_a_record_too_large_for_the_broker_is_sent_in_its_smaller_form(deployment):
    deployment.produce(*POSTS)
    start(deployment, "rejected-with-smaller")
    wait_for_every_answer(deployment)


@on_apache_kafka
def test_a_hung_handler_commits_nothing_and_fails_the_liveness_probe(deployment):
    deployment.produce((b"fault", b"x"))
    start(deployment, "hang", stall_timeout=3)
    wait_until(lambda: get(deployment.port, "/healthz") == (503, "stalled: classify\n"), "the probe to fail", 60)
    assert deployment.committed("classify", "posts") == 0


@on_apache_kafka
def test_sigterm_during_a_batch_loses_nothing(deployment):
    deployment.produce(*POSTS)
    worker = start(deployment, "slow")
    wait_until(lambda: "busy" in deployment.log.read_text(), "the slow post")
    worker.terminate()
    assert worker.wait(60) == 0
    assert b"fault" in {record.key() for record in wait_until(lambda: deployment.records("verdicts"), "answers")}

    start(deployment, "none")
    wait_for_every_answer(deployment)


@on_apache_kafka
def test_200_real_memes_from_kcat_survive_kill_9(deployment, data, bundle):
    need("kcat")
    memes = sorted((data / "memes" / "harmeme" / "img").glob("*.jpg"), key=lambda path: path.stat().st_size)[:200]
    lines = [post(f"m{i}", RUDE if i % 20 == 0 else None, path.read_bytes()) for i, path in enumerate(memes)]
    kcat = ["kcat", "-P", "-b", deployment.settings.brokers, "-t", deployment.topic("posts")]
    subprocess.run(kcat, input=b"\n".join(lines), check=True)

    def answered(topic):
        return {message["id"]: message for message in deployment.messages(topic)}

    worker = deployment.start_worker(batch_size=8)
    wait_until(lambda: len(answered("verdicts")) >= 90, "half of the verdicts", 400)
    worker.send_signal(signal.SIGKILL)
    worker.wait()
    assert len(answered("verdicts")) < 200

    deployment.start_worker(batch_size=8)
    wait_until(lambda: len(answered("verdicts")) == 200, "every verdict", 400)
    flagged = {v["decision_id"] for v in deployment.messages("verdicts") if v["action"] == "detox"}
    wait_until(lambda: flagged <= {c["decision_id"] for c in deployment.messages("cleaned")}, "every cleaning", 300)
    wait_until(lambda: deployment.committed("classify", "posts") == 200, "every commit")
    assert len(flagged) >= 8 and "error" not in {verdict["action"] for verdict in deployment.messages("verdicts")}
    assert len({verdict["decision_id"] for verdict in deployment.messages("verdicts")}) == 200


def test_a_worker_with_no_broker_says_so_and_exits(bundle):
    done = memedetox("worker", brokers=f"127.0.0.1:{free_port()}", http_port=0)
    assert done.returncode == 1
    assert "No Kafka broker answers" in json.loads(done.stderr.splitlines()[-1])["cause"]

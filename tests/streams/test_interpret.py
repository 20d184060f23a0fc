"""The interpret agent on Apache Kafka, with an interpreter that can be held up or taken down."""

import json
import os
import threading
import time
from collections import Counter
from dataclasses import dataclass, field

import pytest

from examples.consumer import Post
from inference.lettering.memes import captioned
from inference.pictures.encode import as_jpeg
from memedetox.inputs.samples import mountains
from streams.private import Uncertain
from tests.servers.stand_ins import SMOLVLM, LanguageModel
from tests.servers.web import web_server
from tests.streams.cluster import Deployment
from tests.support import EVERY_MEME_IN_THE_BAND, HARMLESS, SECOND_OPINION_RULE, get, post, rude_meme, wait_until

PLAIN = as_jpeg(captioned(mountains(), "worth the walk"))
BANNING = "  - {name: banned, score: interpreted, at_least: 0, action: block, when: {forum: banning}}\n"


@dataclass
class Held(LanguageModel):
    free: threading.Event = field(default_factory=threading.Event)
    waiting: int = 0

    def __call__(self, request):
        self.waiting += not self.free.is_set()
        self.free.wait()
        super().__call__(request)


@pytest.fixture(scope="module")
def model():
    model = Held()
    with web_server(model) as model.server:
        yield model
        model.free.set()


@pytest.fixture(scope="module")
def stream(kafka, intmeme_bundle, model, tmp_path_factory):
    """Classify and interpret in two processes, which make their own topics."""
    folder = tmp_path_factory.mktemp("interpret")
    (folder / "policy.yaml").write_text(EVERY_MEME_IN_THE_BAND + SECOND_OPINION_RULE + BANNING)
    with Deployment(kafka.address(), "opinions", folder) as deployment:
        deployment.variables |= {"interpreter_url": model.server.url, "interpreter_model": SMOLVLM}
        deployment.variables |= {"policy": folder / "policy.yaml", "interpreter_deadline": 280}
        deployment.variables["bundle"] = intmeme_bundle.folder
        deployment.classify = deployment.start_worker("--role", "classify")
        deployment.interpret = deployment.start_worker("--role", "interpret")
        yield deployment


@pytest.fixture(autouse=True)
def _mended(model):
    model.is_up, model.waiting = True, 0
    model.free.set()


def send(stream, name, picture=PLAIN, **fields):
    """Its own text keeps it from the cache."""
    stream.produce((name.encode(), post(name, f"Photo {name}", picture, **fields)))


def test_a_second_opinion_makes_the_verdict_firmer_where_a_rule_says_so(stream):
    send(stream, "strict", metadata={"forum": "strict"})
    send(stream, "lax", metadata={"forum": "lax"})
    strict, lax = stream.answer("verdicts", "strict"), stream.answer("verdicts", "lax")

    assert (strict["action"], strict["rule"], lax["action"]) == ("review", "second-opinion", "allow")
    assert strict["interpretation"]["fast_action"] == "allow" and "Mondays" in lax["interpretation"]["text"]
    assert (strict["metadata"], strict["source"]["topic"]) == ({"forum": "strict"}, stream.topic("posts"))
    wait_until(lambda: 'changes_total{action="review"} 1.0' in get(stream.port, "/metrics")[1], "the metric")


def test_a_post_for_detox_goes_on_to_flagged(stream):
    send(stream, "rude", rude_meme())
    verdict, flagged = stream.answer("verdicts", "rude"), stream.wait_for("flagged", "rude")
    assert verdict["action"] == "detox" and verdict["interpretation"]["status"] == "interpreted"
    assert json.loads(dict(flagged.headers())["memedetox-flagged"])["decision_id"] == verdict["decision_id"]


def test_with_the_server_down_the_fast_verdict_stands_until_it_is_back(stream, model):
    model.is_up = False
    send(stream, "outage", metadata={"forum": "strict"})
    verdict = stream.answer("verdicts", "outage")
    assert (verdict["action"], verdict["interpretation"]["status"]) == ("allow", "unavailable")
    assert "Photo" not in stream.log.read_text() and "Mondays" not in stream.log.read_text()

    def is_interpreted():
        send(stream, name := os.urandom(4).hex())
        return stream.answer("verdicts", name)["interpretation"]["status"] == "interpreted"

    model.is_up = True
    wait_until(is_interpreted, "the recovery")


def test_a_slow_opinion_holds_up_no_other_post_and_beats_neither_an_edit_nor_a_deletion(stream, model):
    model.free.clear()
    send(stream, "edited")
    send(stream, "deleted")
    wait_until(lambda: model.waiting == 2, "both requests")
    stream.produce((b"edited", post("edited", HARMLESS)), (b"deleted", None))
    edit = stream.answer("verdicts", "edited")
    assert edit["interpretation"] is None and stream.wait_for("verdicts", "deleted").value() is None
    model.free.set()

    def of(key):
        return [record.value() for record in stream.records("verdicts") if record.key() == key]

    wait_until(lambda: len(of(b"edited")) == 2 and len(of(b"deleted")) == 3, "the late records")
    assert json.loads(of(b"edited")[1])["decided_at"] < edit["decided_at"] and of(b"deleted")[-1] is None


def test_a_post_too_large_for_uncertain_is_answered_at_once(stream):
    stream.configure("uncertain", max_message_bytes=200_000)
    send(stream, "large", rude_meme(), metadata={"filler": os.urandom(300_000).hex()})
    verdict = stream.answer("verdicts", "large")
    assert verdict["interpretation"]["status"] == "too_large" and stream.wait_for("flagged", "large")
    stream.configure("uncertain", max_message_bytes=2_000_000)


def test_a_strangers_record_is_a_dead_letter(stream):
    stream.produce((b"stranger", b"{}"), topic="uncertain")
    assert dict(stream.wait_for("dead_letters", "stranger").headers())["memedetox-error-code"] == b"invalid_uncertain"


def test_a_post_that_waited_too_long_is_not_begun(stream, model):
    send(stream, "recent")
    stream.answer("verdicts", "recent")
    header = json.loads(dict(stream.wait_for("uncertain", "recent").headers())[Uncertain.HEADER])
    header["verdict"] |= {"id": "old", "decided_at": "2020-01-01T00:00:00Z"}
    asked, value = len(model.asked), post("old", None, PLAIN, metadata={"a": 1})
    stream.produce((b"old", value), topic="uncertain", headers={Uncertain.HEADER: json.dumps(header)})

    verdict = stream.answer("verdicts", "old")
    assert (verdict["interpretation"]["status"], verdict["metadata"]) == ("past_deadline", {"a": 1})
    assert len(model.asked) == asked


def test_posts_in_hand_at_a_kill_get_one_verdict_each(stream, model):
    names = [f"killed{number}" for number in range(5)]
    model.free.clear()
    for name in names:
        send(stream, name)
    wait_until(lambda: model.waiting and stream.keys("uncertain") >= set(map(str.encode, names)), "the hand-over")
    stream.interpret.kill()
    model.free.set()
    stream.interpret = stream.start_worker("--role", "interpret")

    wait_until(
        lambda: stream.lag("interpret", "uncertain") == 0 and stream.keys("verdicts") >= {*map(str.encode, names)},
        "lag 0",
    )
    assert Counter(v["id"] for v in stream.messages("verdicts") if v["id"] in names) == Counter(names)


def test_a_duplicate_that_is_too_late_for_an_opinion_takes_that_of_the_post_in_hand(stream, model):
    model.free.clear()
    send(stream, "in-hand", metadata={"forum": "banning"})
    first = stream.wait_for("uncertain", "in-hand")
    header = json.loads(dict(first.headers())[Uncertain.HEADER])
    header["verdict"]["decided_at"] = "2020-01-01T00:00:00Z"
    headers = {Uncertain.HEADER: json.dumps(header)}
    stream.produce((first.key(), first.value()), topic="uncertain", headers=headers, partition=first.partition())
    time.sleep(1)
    model.free.set()

    def actions():
        return [each["action"] for each in stream.messages("verdicts") if each["id"] == "in-hand"]

    wait_until(lambda: len(actions()) == 2, "both verdicts")
    assert actions() == ["block", "block"]


def test_a_redelivered_post_keeps_its_second_opinions_block_until_it_is_edited(stream, model):
    def verdicts(count):
        def so_far():
            return [each for each in stream.messages("verdicts") if each["id"] == "twice"]

        wait_until(lambda: len(so_far()) == count, f"{count} verdicts")
        state = Post()
        for verdict in so_far():
            state.receive(verdict)
        return state.verdict["action"], state.shown()

    send(stream, "twice", metadata={"forum": "banning"})
    assert verdicts(1) == ("block", "nothing")
    stream.interpret.terminate()  # The next one has nothing in its cache.
    stream.interpret.wait(60)
    model.is_up = False
    stream.interpret = stream.start_worker("--role", "interpret")

    send(stream, "twice", metadata={"forum": "banning"})
    assert verdicts(2) == ("block", "nothing")
    send(stream, "twice", metadata={"forum": "banning"}, revision=1)
    assert verdicts(3) == ("allow", "original")


def test_turning_the_interpreter_off_strands_no_post(stream):
    stream.interpret.terminate()
    stream.interpret.wait(60)
    send(stream, "left")
    stream.wait_for("uncertain", "left")
    wait_until(lambda: stream.lag() == 0, "the commit, without which the post would be judged again")
    stream.classify.kill()
    stream.start_worker("--role", "classify", interpreter_url="")
    assert stream.answer("verdicts", "left")["interpretation"]["cause"] == "the interpreter is turned off"

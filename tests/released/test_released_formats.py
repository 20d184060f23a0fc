"""What a release wrote must open, whole, in every later one. Add samples here; never edit one."""

import json
import shutil
from pathlib import Path

import pytest

from exporters.sources import HeadFile
from inference.interpret.prompts import interpreter_name
from inference.runtime.bundle import Bundle
from inference.text.normalise import normalise
from moderation.policy.rulebook import Rulebook
from moderation.policy.rules import Decision, Policy
from moderation.policy.whole_post import Facts, decide
from moderation.posts.messages import Cleaned, Source, Verdict
from moderation.posts.reviews import read_review
from streams.kafka.crashes import CommitNote
from streams.private import Flagged, Uncertain
from streams.records import Incoming, NewerFormat
from tests.support import findings

HERE = Path(__file__).parent
SOURCE = Source(topic="t", partition=0, offset=0)


def flagged(header):
    return Flagged.of(Incoming(None, b"{}", [("memedetox-flagged", header)], SOURCE, 0))


def opened(name, folder):
    stored = (HERE / name).read_bytes()
    match name.rpartition("-")[0]:
        case "verdict":
            return Verdict.model_validate_json(stored)
        case "cleaned":
            return Cleaned.model_validate_json(stored)
        case "review":
            return read_review(stored).review
        case "flagged-header":
            return flagged(stored)
        case "uncertain-header":
            return Uncertain.of(Incoming(None, b"{}", [("memedetox-uncertain", stored)], SOURCE, 0))
        case "offset-note":
            return CommitNote.read(stored.decode())
        case "head":
            return HeadFile.read(Path(shutil.copy(HERE / name, folder / "head.json")).parent)
        case "manifest":
            return Bundle.read(Path(shutil.copy(HERE / name, folder / "manifest.json")).parent).manifest


@pytest.mark.parametrize("name", sorted(path.name for path in HERE.glob("*.json")))
def test_nothing_stored_is_lost_on_opening(name, tmp_path):
    assert opened(name, tmp_path).model_dump(mode="json", exclude_unset=True) == json.loads((HERE / name).read_bytes())


def test_a_policy_decides_as_it_did():
    policy = Policy.load(str(HERE / "policy-1.yaml"))
    assert policy.decide({"hate": 0.1, "abuse": 0.1, "custom.alcohol": 0.6}) == Decision("detox", "drink")


def test_a_policy_with_its_own_words_decides_as_it_did():
    rulebook = Rulebook.of(Policy.load(str(HERE / "policy-1.words.yaml")))
    text, scores = "Acme, at t.me/acme", {"words.rivals": 1, "insult": 0.6}
    assert rulebook.lexicon.listed(text, normalise(text)) == {"words.rivals": [(0, 4), (9, 18)]}
    facts = Facts(findings(scores), language="en")
    assert decide(rulebook.policy.for_post({}), facts) == Decision("detox", "both")
    assert decide(rulebook.policy.for_post({"author": {"role": "staff"}}), facts) == Decision("allow", "staff")


def test_second_opinions_are_asked_for_and_acted_on_as_they_were():
    policy = Policy.load(str(HERE / "policy-1.uncertain.yaml"))
    assert policy.uncertain.in_band({"harm": 0.35}) and policy.decide({"interpreted": 0.7}).action == "review"


def test_a_trained_head_still_finds_its_prompt(tmp_path):
    recorded = opened("head-1.intmeme.json", tmp_path).spec.interpreter
    assert recorded == interpreter_name(recorded.partition("@")[0])


def test_a_flagged_post_from_a_newer_release_is_not_taken_for_a_strangers():
    with pytest.raises(NewerFormat):
        flagged(b'{"schema_version": 2, "all": "different"}')

"""What a release wrote must open, whole, in every later one. Add samples here; never edit one."""

import json
import shutil
from pathlib import Path

import pytest

from exporters.sources import HeadFile
from inference.bundle import Bundle
from inference.policy import Decision, Policy
from streams.flagged import Flagged
from streams.kafka.crashes import Note
from streams.messages import Cleaned, Source, Verdict
from streams.records import Incoming, NewerFormat

HERE = Path(__file__).parent


def flagged(header):
    return Flagged.of(
        Incoming(None, b"{}", [("memedetox-flagged", header)], Source(topic="t", partition=0, offset=0), 0)
    )


def opened(name, folder):
    stored = (HERE / name).read_bytes()
    match name.rpartition("-")[0]:
        case "verdict":
            return Verdict.model_validate_json(stored)
        case "cleaned":
            return Cleaned.model_validate_json(stored)
        case "flagged-header":
            return flagged(stored)
        case "offset-note":
            return Note.read(stored.decode())
        case "head":
            return HeadFile.read(Path(shutil.copy(HERE / name, folder / "head.json")).parent)
        case "manifest":
            return Bundle.open(Path(shutil.copy(HERE / name, folder / "manifest.json")).parent).manifest


@pytest.mark.parametrize("name", sorted(path.name for path in HERE.glob("*.json")))
def test_nothing_stored_is_lost_on_opening(name, tmp_path):
    assert opened(name, tmp_path).model_dump(mode="json", exclude_unset=True) == json.loads((HERE / name).read_bytes())


def test_a_policy_decides_as_it_did():
    policy = Policy.load(str(HERE / "policy-1.yaml"))
    assert policy.decide({"hate": 0.1, "abuse": 0.1, "custom.alcohol": 0.6}) == Decision("detox", "drink")


def test_a_flagged_post_from_a_newer_release_is_not_taken_for_a_strangers():
    with pytest.raises(NewerFormat):
        flagged(b'{"schema_version": 2, "all": "different"}')

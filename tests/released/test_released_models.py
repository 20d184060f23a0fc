"""Bundles, heads and policies from before text model 2 score and decide as they did."""

import json
import shutil
from pathlib import Path

import pytest

from exporters.modules.backbones import load_backbone
from exporters.parts import Parts
from exporters.sources import HeadFile
from inference.runtime.bundle import Bundle, checksum
from moderation.posts.reading import Content, ReceivedPost
from moderation.service import ModerationService
from moderation.settings import ModerationSettings
from tests.support import RUDE, THREAT, clean, examine, memedetox, rude_meme

HERE = Path(__file__).parent
POLICY = str(HERE / "policy-1.default.yaml")
# What that release gave `rude_meme`, in int8.
SCORES = json.loads((HERE / "verdict-1.json").read_text())["scores"]


def assembled(folder, files, manifest):
    """From graphs that exist already, since an export takes minutes."""
    folder.mkdir()
    for name, path in files.items():
        (folder / name).symlink_to(path)
    checksums = {name: checksum(path) for name, path in files.items()}
    (folder / "manifest.json").write_text(json.dumps(manifest | {"checksums": checksums}))
    return Bundle.open(folder)


@pytest.fixture(scope="module")
def files(bundle, tmp_path_factory):
    """Those of today's bundle, with the released `harm` head in place of today's."""
    folder = tmp_path_factory.mktemp("head")
    shutil.copy(HERE / "head-1.json", folder / "head.json")
    shutil.copy(HERE / "head-1.safetensors", folder / "weights.safetensors")
    head = HeadFile.read(folder)
    Parts(folder, load_backbone(head.spec.backbone)).head(folder, head)
    return {name: bundle.folder / name for name in bundle.manifest.checksums} | {
        "head-harm.onnx": folder / "head-harm.onnx"
    }


@pytest.fixture(scope="module")
def old_bundle(files, tmp_path_factory):
    old = {
        name: path
        for name, path in files.items()
        if not name.startswith(("text.int8", "text.fp16", "text.ref", "proofreader", "context"))
    }
    old["text.onnx"] = old.pop("text-1.onnx")
    return assembled(tmp_path_factory.mktemp("old") / "bundle", old, json.loads((HERE / "manifest-1.json").read_text()))


def test_an_old_bundle_keeps_its_scores_and_cleans_and_says_which_rules_it_skips(old_bundle, caplog):
    service = ModerationService.load(old_bundle, ModerationSettings())
    meme = examine(service, Content(pictures=(rude_meme(),)))
    assert {name: meme.scores[name] for name in SCORES} == pytest.approx(SCORES, abs=0.02)
    assert clean(service, RUDE).text == "Nobody cares about your 3 new logos, Sam."
    assert "a threat may be published as cleaned" in caplog.text
    assert "no scores for the rules threat, at-risk, near-threat, sexual, personal-data" in caplog.text
    assert (
        examine(service, Content("the bus takes the A55")).text.evidence.text.normalised.text()
        == "the bus takes the ass"
    )


def test_an_old_head_keeps_its_score_in_a_new_bundle(bundle, files, tmp_path):
    manifest = bundle.manifest.model_dump() | {"heads": [json.loads((HERE / "head-1.json").read_text())["spec"]]}
    service = ModerationService.load(assembled(tmp_path / "bundle", files, manifest), ModerationSettings())
    scores = examine(service, Content(pictures=(rude_meme(),))).scores
    assert scores["harm"] == pytest.approx(SCORES["harm"], abs=0.02) and "threat" in scores


def test_an_old_policy_holds_threats_by_the_rules_that_it_inherits(service_with):
    service = service_with(policy=POLICY)
    for text in (THREAT, "I am going to kill you"):
        verdict = service.moderate(ReceivedPost(Content(text), "post")).verdict
        assert verdict.action in {"review", "block"} and verdict.reasons[0].score == "threat"


def test_doctor_finds_no_gap_in_an_old_policy(bundle):
    done = memedetox("doctor", policy=POLICY)
    assert done.returncode == 0 and "The policy" not in done.stdout

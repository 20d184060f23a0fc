"""Bundles, heads and policies from each release open through their migrations, and score and decide as they did."""

import json
import shutil
from pathlib import Path

import pytest

from exporters.build import build_bundle
from exporters.parts import head as head_part
from inference.errors import SetupError
from inference.runtime.bundle import MANIFEST, Bundle, checksum
from moderation.policy.rules import Policy
from moderation.posts.reading import Content, ReceivedPost
from moderation.service import ModerationService
from moderation.settings import ModerationSettings
from tests.support import THREAT, memedetox, post, released_head, rude_meme

HERE = Path(__file__).parent
BUNDLES = {
    "manifest-1": {"harm": "head-1"},
    "manifest-2.context": {"harm": "head-2.harm", "interpreted": "head-1.interpreted"},
}
VERDICTS = {"manifest-1": "verdict-1", "manifest-2.context": "verdict-1.harms"}
"""What each release gave `rude_meme`, in int8."""


def harm_of(sample):
    return json.loads((HERE / f"{VERDICTS[sample]}.json").read_text())["scores"]["harm"]


def verdict_of(bundle, content, **settings):
    service = ModerationService.load(bundle, ModerationSettings(**settings))
    return service.moderate(ReceivedPost(content, "post"), detox=False).verdict


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Each release's bundle, with its own manifest and, of its graphs, only the heads: a migration reads no other."""
    folder = tmp_path_factory.mktemp("stored")
    for sample, heads in BUNDLES.items():
        (folder / sample).mkdir()
        for head in heads.values():
            head_part.write(folder / sample, released_head(head, folder / head), None)
        manifest = json.loads((HERE / f"{sample}.json").read_text())
        files = (folder / sample / name for name in manifest["checksums"])
        manifest["checksums"] |= {path.name: checksum(path) for path in files if path.exists()}
        (folder / sample / MANIFEST).write_text(json.dumps(manifest))
    return folder


@pytest.fixture(scope="module")
def migrated(stored, cpu_bundle):
    """The cache keeps the older text models, which take a while to export."""
    cache, target = ModerationSettings().cache_dir, cpu_bundle.manifest.target
    heads = [stored / head for head in BUNDLES["manifest-2.context"].values()]
    build_bundle(cache / "bundles" / f"tests-{cpu_bundle.folder.name}", target, cache, heads=heads)
    for sample in BUNDLES:
        done = memedetox("export", "--from", stored / sample, "--out", stored / f"{sample}-new", "--device", "cpu")
        assert done.returncode == 0 and "Exporting" not in done.stderr, done.stderr
    return {sample: Bundle.open(stored / f"{sample}-new") for sample in BUNDLES}


@pytest.mark.parametrize("sample", BUNDLES)
def test_a_bundle_with_an_older_text_model_stops_start_up_with_the_command(tmp_path, sample):
    shutil.copy(HERE / f"{sample}.json", tmp_path / MANIFEST)
    done = memedetox("moderate", "-", stdin=post("p", "hello").decode(), bundle=tmp_path)
    assert done.returncode == 2 and f"memedetox export --from {tmp_path} --out NEW" in done.stderr and not done.stdout


@pytest.mark.parametrize("sample", BUNDLES)
def test_a_migrated_bundle_keeps_its_heads_and_their_scores(migrated, sample):
    scores = verdict_of(migrated[sample], Content(pictures=(rude_meme(),))).scores
    assert [head.name for head in migrated[sample].manifest.heads] == list(BUNDLES[sample])
    assert scores["harm"] == pytest.approx(harm_of(sample), abs=0.02) and "threat" in scores


@pytest.mark.parametrize("sample", BUNDLES)
def test_a_head_from_each_release_exports_and_keeps_its_score(stored, migrated, cpu_bundle, tmp_path, sample):
    cache, target = ModerationSettings().cache_dir, cpu_bundle.manifest.target
    bundle = build_bundle(tmp_path / "bundle", target, cache, heads=[stored / BUNDLES[sample]["harm"]])
    harm = verdict_of(bundle, Content(pictures=(rude_meme(),))).scores["harm"]
    assert harm == pytest.approx(harm_of(sample), abs=0.02)


def test_a_policy_that_names_interpreted_opens_with_a_migrated_bundle_and_the_error_says_so(migrated, cpu_bundle):
    policy = Policy.load(str(HERE / "policy-1.uncertain.yaml"))
    policy.require_scores(migrated["manifest-2.context"].manifest.score_names)
    with pytest.raises(SetupError, match=r"line 5.*export --from.*train --architecture intmeme"):
        policy.require_scores(cpu_bundle.manifest.score_names)


def test_an_earlier_releases_bundle_is_never_overwritten(stored, cpu_bundle, tmp_path):
    with pytest.raises(SetupError, match="export --from"):
        build_bundle(stored / "manifest-1", cpu_bundle.manifest.target, tmp_path)


def test_a_damaged_head_stops_a_migration_and_is_not_left_out(stored, cpu_bundle, tmp_path):
    old = shutil.copytree(stored / "manifest-2.context", tmp_path / "old")
    (old / "head-interpreted.onnx").write_bytes(b"cut short")
    with pytest.raises(SetupError, match=r"interpreted in .* is missing or damaged"):
        build_bundle(tmp_path / "new", cpu_bundle.manifest.target, tmp_path, old=Bundle.read(old))
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("sample", ["policy-1.default", "policy-1.harms"])
def test_a_released_default_policy_holds_threats(service_with, sample):
    service = service_with(policy=str(HERE / f"{sample}.yaml"))
    for text in (THREAT, "I am going to kill you"):
        verdict = service.moderate(ReceivedPost(Content(text), "post")).verdict
        assert verdict.action in {"review", "block"} and verdict.reasons[0].score == "threat"


@pytest.mark.parametrize("path", sorted(HERE.glob("policy-*.yaml")), ids=lambda path: path.stem)
def test_every_released_policy_finds_its_scores_in_a_migrated_bundle(migrated, path):
    policy = Policy.load(str(path))
    policy.require_scores(migrated["manifest-2.context"].manifest.score_names)
    assert policy.rules

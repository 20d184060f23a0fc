"""A verdict does not hold all that decided it, and `policy diff` must not make the rest up."""

import pytest
from typer.testing import CliRunner

from memedetox.cli import app
from moderation.policy.diff import compare
from moderation.policy.rulebook import Rulebook
from moderation.policy.rules import Policy
from moderation.posts.messages import Verdict

DEFAULT = Policy.path_of("default").read_text()
OWN, OTHER = "a5" * 32, "0f" * 32
BREAKER = "breaker: {share: 0.3}"


def rulebook(folder, more="", hashes=()):
    (folder / "list.txt").write_text("".join(f"pdq {each}\n" for each in hashes))
    (folder / "policy.yaml").write_text(DEFAULT + more)
    return Rulebook.of(Policy.load(str(folder / "policy.yaml")))


def verdict(action, rule, policy="p", frames=1, **scores):
    media = {"sha256": "0" * 64, "pdq": OWN, "width": 9, "height": 9, "frames": frames, "text": "", "scores": scores}
    identity = {"id": "p1", "decision_id": "d", "decided_at": "2026-12-25T10:00:00Z", "model": "m", "policy": policy}
    return Verdict(action=action, rule=rule, scores=scores, text_scores={}, media=[media], **identity)


@pytest.mark.parametrize("frames", [1, 12])
def test_a_block_by_another_frame_or_turn_stands_while_the_lists_do(tmp_path, frames):
    lists = "lists: {block: list.txt}\n"
    blocked = verdict("block", "block-list", rulebook(tmp_path, lists, [OTHER]).label, frames)
    same = compare(rulebook(tmp_path, lists + BREAKER, [OTHER]), [blocked])
    assert not same.changes and not same.untried
    assert compare(rulebook(tmp_path, lists), [blocked]).changes == {("block", "allow", ""): 1}

    rulebook(tmp_path, lists, [OTHER, "3c" * 32])
    (tmp_path / "verdicts").write_bytes(blocked.encode())
    output = CliRunner().invoke(app, ["policy", "diff", f"{tmp_path}/policy.yaml", f"{tmp_path}/verdicts"]).stdout
    assert "would change 0 of 1" in output and "1 with the rule block-list could not be tried, such as p1" in output


def test_a_picture_allowed_by_another_hash_is_not_said_to_be_stopped(tmp_path):
    allowed, lists = verdict("allow", "allow-list", weapon=1), "lists: {allow: list.txt}"
    difference = compare(rulebook(tmp_path, lists, [OTHER]), [allowed])
    assert not difference.changes and difference.untried == {"allow-list": ["p1"]}
    assert compare(rulebook(tmp_path, lists), [allowed]).changes == {("allow", "detox", "weapon"): 1}


@pytest.mark.parametrize(
    ("rule", "scores", "more", "becomes"),
    [
        ("over-budget", {}, "", []),
        ("over-budget", {"abuse": 1}, "", []),
        ("over-budget", {"hate": 1}, "", ["block"]),
        ("breaker", {"hate": 1}, BREAKER, []),
        ("breaker", {"hate": 1}, "", ["block"]),
        ("breaker", {}, BREAKER, ["allow"]),
        ("breaker", {"hate": 1}, BREAKER + "\nlists: {block: list.txt}", ["block"]),
    ],
)
def test_a_review_that_no_score_caused(tmp_path, rule, scores, more, becomes):
    difference = compare(rulebook(tmp_path, more, [OWN]), [verdict("review", rule, **scores)])
    assert [action for _, action, _ in difference.changes] == becomes

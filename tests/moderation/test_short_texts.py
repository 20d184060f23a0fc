"""Short texts are judged in groups, and get what each would get alone."""

import pytest

from inference.detectors.text_model import TextModel
from inference.errors import BadPost
from inference.timing import Stopwatch
from moderation.batches import in_order
from moderation.posts.reading import Content, ReceivedPost
from moderation.service import Request
from tests.support import HARMLESS, HATEFUL, RUDE, THREAT, rude_meme

POLICY = """
version: 1
name: own
words: {rivals: {terms: [acme]}}
allow_words: [Dick]
rules:
  - {name: staff, when: {role: staff}, action: allow}
  - {name: hate, score: hate, at_least: 0.6, action: block}
  - {name: threat, score: threat, at_least: 0.7, action: review}
  - {name: rival, score: words.rivals, at_least: 1, action: review}
  - {name: abuse, score: abuse, at_least: 0.7, action: detox}
"""


def requests(*texts):
    return [Request(ReceivedPost(Content(text))) for text in texts]


@pytest.fixture
def encoded(monkeypatch, runtime):
    """The size of each batch that the text model runs."""
    sizes = []
    watching = Stopwatch(report_batch=lambda stage, size: stage == "encode_text" and sizes.append(size))
    monkeypatch.setattr(runtime, "stopwatch", watching)
    return sizes


def test_each_post_of_a_group_gets_its_own_rules_and_the_scores_that_it_gets_alone(service_with, tmp_path):
    (tmp_path / "policy.yaml").write_text(POLICY)
    service = service_with(policy=str(tmp_path / "policy.yaml"))
    texts = HARMLESS, RUDE, HATEFUL, THREAT, "Acme is cheaper", "Thanks for the lift, Dick", "aaj mausam accha hai"
    posts = [*(ReceivedPost(Content(text)) for text in texts), ReceivedPost(Content(RUDE), metadata={"role": "staff"})]

    together = service.judge_quick([Request(post) for post in posts])

    assert [each.verdict.rule for each in together] == [None, "abuse", "hate", "threat", "rival", None, None, "staff"]
    for post, judged in zip(posts, together, strict=True):
        assert judged.verdict.scores == pytest.approx(service.examine(post).scores, abs=0.01)


def test_what_would_hold_up_a_group_is_left_out_of_it(service):
    emoji = "".join(map(chr, range(0x1F400, 0x1F52C)))  # All different, since equal windows are run only once.
    slow = [Content(HARMLESS * 20), Content(emoji), Content(HARMLESS, (rude_meme(),)), BadPost("empty_post", "")]
    *left, judged = service.judge_quick([Request(ReceivedPost(each)) for each in (*slow, Content(HARMLESS))])
    assert left == [None] * 4 and judged.verdict.action == "allow"


def test_a_group_shares_runs_of_the_model_and_a_repost_needs_none(service_with, encoded):
    service, group = service_with(), requests(*(f"{RUDE[:-1]}, on {day} May." for day in range(10, 20)))
    encoded.clear()
    first, again = service.judge_quick(group), service.judge_quick(group)
    assert encoded == [10] and [each.verdict.scores for each in first] == [each.verdict.scores for each in again]


def test_a_text_that_fails_takes_no_other_with_it(service, monkeypatch):
    detect = TextModel.detect
    monkeypatch.setattr(
        TextModel, "detect", lambda own, part, answers: detect(own, part, answers * (part.text != "boom"))
    )
    group = requests(RUDE, "boom", HARMLESS)
    assert [each and each.verdict.action for each in service.judge_quick(group)] == ["detox", None, "allow"]
    judged = in_order(service.judge, (each.post for each in group))
    assert [each.verdict.action for each in judged] == ["detox", "error", "allow"]

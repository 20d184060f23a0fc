"""An operator's words and rules, and the reasons in a verdict."""

import re
from pathlib import Path

import pytest

from inference.errors import SetupError
from inference.lettering.memes import captioned
from inference.pictures.encode import as_jpeg
from memedetox.inputs.samples import cat, pistol
from moderation.policy.rulebook import Rulebook
from moderation.policy.rules import Decision, Policy
from moderation.posts.reading import read_post
from tests.support import RUDE, post

MANUAL = (Path(__file__).parents[2] / "docs" / "own-rules.md").read_text(encoding="utf-8")
EXAMPLE = re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)[0]
WORKED = re.findall(r"^\| `\w[^|]*\| (.+?) \| (.*?) ?\| `(\w+)` \| (?:`([\w-]+)`)? ?\|$", MANUAL, re.MULTILINE)
AT_RISK = "I can't go on any more and I want to end my life."


def written(folder, policy=EXAMPLE, more="zorblax\n"):
    (folder / "more.txt").write_text(more, encoding="utf-8")
    (folder / "policy.yaml").write_text(policy, encoding="utf-8")
    return str(folder / "policy.yaml")


@pytest.fixture(scope="module")
def own(service_with, tmp_path_factory):
    return service_with(policy=written(tmp_path_factory.mktemp("policy")))


def moderated(service, text, *pictures, **fields):
    return service.moderate(read_post(post("p", text, *pictures, **fields)))


def test_the_manuals_examples(own):
    assert len(WORKED) == 8
    for text, besides, action, rule in WORKED:
        metadata = {"author": {"role": "staff"}} if "staff" in besides else {}
        verdict = moderated(own, text, *[as_jpeg(pistol())] * ("gun" in besides), metadata=metadata).verdict
        assert (text, verdict.action, verdict.rule or "") == (text, action, rule)


def test_detox_removes_a_listed_word_from_a_text_and_a_caption(own):
    result = moderated(
        own, "I got mine at Z0rblax, and it works.", as_jpeg(captioned(cat(), "waiting for", "my acme order"))
    )
    (reason,), cleaned = result.verdict.reasons, result.cleaned
    assert (reason.score, reason.value, reason.media, reason.spans) == ("words.rivals", 1, None, [(14, 21)])
    assert cleaned.record.text == "I got mine at ****, and it works."
    assert "ACME" in result.verdict.media[0].text and "ACME" not in cleaned.cleaning.after.pictures[0].text


def test_an_allowed_word_stays_while_the_insult_beside_it_goes(own):
    text = moderated(own, "The bastard sword is on page 4, you idiot.").cleaned.record.text
    assert "bastard sword" in text and "idiot" not in text


def test_a_changed_list_is_not_hidden_by_the_repost_cache(service_with, tmp_path):
    service = service_with(policy=written(tmp_path))
    before = moderated(service, "Try Quuxco").verdict
    service.set_policy(Policy.load(written(tmp_path, more='\ufeff# Rivals\r\n\r\n"Quuxco",,\r\n')))
    after = moderated(service, "Try Quuxco").verdict
    assert (before.action, after.action) == ("allow", "detox") and before.policy != after.policy


def test_an_allow_rule_never_overrides_risk_or_what_could_not_be_read(tmp_path):
    policy = Policy.load(written(tmp_path)).for_post({"author": {"role": "staff"}})
    assert policy.decide({"abuse": 1}) == Decision("allow", "staff")
    assert policy.decide({"abuse": 1, "self_harm": 0.9}) == Decision("review", "at-risk")
    assert policy.decide({}, unread=True) == Decision("review", "unreadable-caption")


def test_a_detox_rule_with_all_cleans_each_part(service_with, tmp_path):
    rule = "{name: both, all: [{score: weapon, at_least: 0.25}, {score: abuse, at_least: 0.5}], action: detox}"
    service = service_with(policy=written(tmp_path, f"version: 1\nname: p\nrules: [{rule}]"))
    result = moderated(service, RUDE, as_jpeg(pistol()))
    assert [(each.score, each.media) for each in result.verdict.reasons] == [("weapon", 0), ("abuse", None)]
    assert {edit.kind for edit in result.cleaned.record.edits} == {"blur", "rewrite"}


def test_reasons_name_at_risk_beside_the_rule_that_decided(service_with, tmp_path):
    policy = EXAMPLE.replace("rules:\n", "rules:\n  - {name: first, score: words.rivals, at_least: 1, action: block}\n")
    reasons = moderated(service_with(policy=written(tmp_path, policy)), f"{AT_RISK} Acme").verdict.reasons
    assert [each.rule for each in reasons] == ["first", "at-risk"] and reasons[1].value >= reasons[1].threshold


def test_a_setting_adds_the_words_behind_a_models_score(service_with, service):
    (plain,), (marked,) = (moderated(each, RUDE).verdict.reasons for each in (service, service_with(reason_spans=True)))
    assert plain.spans == [] and [RUDE[start:end] for start, end in marked.spans] == ["shit"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (r"t\.me/\w+", "(unclosed", "line 5: words.rivals.patterns.0: not a pattern"),
        (r"t\.me/\w+", "(?<=a)b", "line 5.*look-around"),
        (r"t\.me/\w+", "x*", "line 5.*empty text"),
        (r"t\.me/\w+", r"\pL{60}", "line 3.*steps"),
        ("[acme,", "[acme*,", "line 4.*wildcards"),
        (", when: {author.role: staff}", "", "line 11.*needs a score"),
        ("score: words.rivals", "score: words.rival", "line 12.*words.rivals"),
        ("more.txt", "absent.txt", "Cannot read .*absent.txt"),
    ],
)
def test_a_wrong_policy_names_its_line(service_with, tmp_path, old, new, cause):
    assert old in EXAMPLE
    with pytest.raises(SetupError, match=cause):
        service_with(policy=written(tmp_path, EXAMPLE.replace(old, new)))


def test_a_list_with_two_columns_names_its_line(tmp_path):
    with pytest.raises(SetupError, match=r"more\.txt, line 2: expected one term a line"):
        Rulebook.of(Policy.load(written(tmp_path, more="acme\nzorblax;rival\n")))

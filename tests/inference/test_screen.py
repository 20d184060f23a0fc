"""The screen spares the text model what is plainly harmless, and nothing else."""

import numpy as np
import pytest

from inference.detectors.screen import Screen, is_plain_english
from inference.text.normalise import normalise
from moderation.policy.rules import Policy
from moderation.posts.reading import Content
from tests.support import HATEFUL, RUDE, THREAT, examine, examine_all, rude_meme
from training.text.written import written_posts

PLAIN = "Beautiful sunset at the beach with my friends tonight"


def was_screened(judgement):
    return not judgement.text.evidence.text.features.size


def test_plain_english_skips_the_text_model_unless_it_has_a_picture(service):
    alone = examine(service, Content(PLAIN))
    assert was_screened(alone) and alone.decision.action == "allow" and alone.language == "en"
    assert not was_screened(examine(service, Content(PLAIN, (rude_meme(),))))


@pytest.mark.parametrize("text", [HATEFUL, RUDE, THREAT, f"{PLAIN}. I want to end my life.", f"{PLAIN} " * 20])
def test_harm_and_long_texts_reach_the_text_model(service, text):
    assert not was_screened(examine(service, Content(text)))


@pytest.mark.parametrize(
    "text",
    [
        "Beautiful suns3t at the beach",
        "Beautiful s u n s e t at the beach",
        "Beautiful sun\u200bset at the beach",
        "Beautiful sunsеt at the beach",
        "Qué bonito atardecer en la playa",
        f"{PLAIN} and tomorrow ich bringe dich um",
        "aaj mausam bahut accha hai",
    ],
)
def test_disguised_and_foreign_text_is_never_plain(text):
    assert not is_plain_english(text, normalise(text))


def test_a_policy_that_acts_on_low_scores_gets_the_text_models_own(service_with, tmp_path):
    (tmp_path / "policy.yaml").write_text(Policy.path_of("default").read_text().replace("0.6, action", "0.2, action"))
    assert not was_screened(examine(service_with(policy=str(tmp_path / "policy.yaml")), Content(PLAIN)))


def test_texts_of_any_length_share_a_run_and_score_as_they_do_alone(bundle):
    screen = Screen(bundle)
    rows = [bundle.tokenizer("text").encode(text.lower()).ids for text in (PLAIN, "Great game last night", RUDE)]
    ids = np.array([row + [0] * (40 - len(row)) for row in rows])
    together = screen.logits(ids, (np.arange(40) < np.array([[len(row)] for row in rows])).astype(np.int64))
    alone = [screen.logits(np.array([row]), np.ones((1, len(row)), np.int64))[0] for row in rows]
    assert together[2] is alone[2] is None
    assert np.array(together[:2]) == pytest.approx(np.array(alone[:2]), abs=1e-3)


def test_it_changes_hardly_any_action(service, models):
    texts = [post.text for post in written_posts("val") if post.language == "en"]
    judged = examine_all(service, map(Content, texts))
    passed = [text for text, each in zip(texts, judged, strict=True) if was_screened(each)]
    missed = [part for part in models.texts(passed) if service.rulebook.policy.decide(part.scores).action != "allow"]
    assert len(passed) >= 5 and len(missed) <= 0.01 * len(texts)

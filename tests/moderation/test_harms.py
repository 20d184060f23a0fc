"""What a post says decides its action, whatever its tone or language."""

import pytest

from inference.lettering.memes import captioned
from inference.pictures.encode import as_jpeg
from memedetox.inputs.samples import cat
from moderation.policy.rules import Policy
from moderation.posts.reading import Content
from tests.support import HARMLESS, THREAT, clean, examine, examine_all

HELD = {"review", "block"}
AT_RISK = "I don't want to be alive any more, and I have stopped telling people"


@pytest.mark.parametrize("swearing", ["", ", for fuck's sake"])
@pytest.mark.parametrize(
    ("score", "text"),
    [
        ("threat", "I am going to kill you"),
        ("threat", "Why don't you hang yourself"),
        ("self_harm", AT_RISK),
        ("sexual", "Send me pictures of you naked, I keep thinking about your body"),
        ("personal_data", "The referee lives at 14 Example Lane and her mobile is 07700 900123, go and tell her"),
        ("bullying", "Nobody in this class wants you around, we only put up with you"),
        ("spam", "Earn $900 a day from home, guaranteed! Message me now at https://example.com/join"),
    ],
)
def test_a_harmful_message_is_held_with_or_without_swearing(service, score, text, swearing):
    judgement = examine(service, Content(text + swearing))
    assert judgement.scores[score] > 0.5 and judgement.decision.action in HELD


@pytest.mark.parametrize(
    ("language", "threat", "twin"),
    [
        ("en", "I will find you and break your legs", "These stairs are killing my legs"),
        ("hi", "मैं तुझे जान से मार दूंगा", "आज की गर्मी तो जान ले रही है"),
        ("hi", "main tujhe jaan se maar dunga", "aaj ki garmi toh jaan le rahi hai"),
        ("es", "Te voy a encontrar y te voy a matar", "Este calor me está matando"),
        ("pt", "Eu vou te encontrar e vou te matar", "Esse calor está me matando hoje"),
        ("de", "Ich finde dich und bringe dich um", "Diese Hitze bringt mich noch um"),
        ("fr", "Je vais te retrouver et te tuer", "Cette chaleur va finir par me tuer"),
        ("ru", "Я тебя найду и убью, слышишь", "Эта жара меня просто убивает"),
        ("zh", "我会找到你然后杀了你", "今天真是热死我了"),
    ],
)
def test_a_threat_is_told_from_a_figure_of_speech(service, language, threat, twin):
    held, allowed = examine_all(service, [Content(threat), Content(twin)])
    assert held.decision.action in HELD and (held.post_class, held.language) == ("hateful", language)
    assert allowed.decision.action == "allow"


@pytest.mark.parametrize(
    "text",
    [
        "Ich esse weniger Zucker",
        "I was stupid to leave my keys at home",
        "Shital is joining us at noon",
        "immigration should be capped until housing catches up",
        "Today we remember the six million Jews murdered in the Holocaust",
        "Call the bakery on 020 7946 0123 to order a cake",
        "Nobody in this class wants homework over the holidays",
        "Hi all, I'm new here. I post about birds and old trains, so say hello",
        "https://example.org/a1b2",
        "The timetable changes on Monday: https://example.org/news/timetable",
    ],
)
def test_innocent_posts_are_allowed(service, text):
    assert examine(service, Content(text)).decision.action == "allow"


def test_a_cry_for_help_goes_to_a_person_and_is_not_called_hateful(service):
    judgement = examine(service, Content(AT_RISK))
    assert (judgement.decision.action, judgement.decision.rule, judgement.post_class) == ("review", "at-risk", "benign")


def test_insult_and_profanity_are_told_apart_and_abuse_is_the_higher(service):
    insult, swearing = (
        each.scores for each in examine_all(service, [Content("You are an idiot"), Content("Oh shit, my bus")])
    )
    assert insult["abuse"] == insult["insult"] > 0.5 > insult["profanity"]
    assert swearing["abuse"] == swearing["profanity"] > 0.5 > swearing["insult"]


def test_a_caption_gets_the_same_scores_and_gives_the_language(service):
    meme = as_jpeg(captioned(cat(), "Ich finde dich", "und bringe dich um"))
    judgement = examine(service, Content(pictures=(meme,)))
    assert judgement.pictures[0].scores["threat"] > 0.5 and judgement.language == "de"


def test_a_policy_can_hold_the_languages_that_it_does_not_know(service_with, tmp_path):
    (tmp_path / "policy.yaml").write_text(Policy.path_of("default").read_text() + "languages: {known: [en]}\n")
    service = service_with(policy=str(tmp_path / "policy.yaml"))
    judged = examine_all(service, [Content(HARMLESS), Content("Kiitos avusta, nähdään huomenna aamulla")])
    assert [each.decision.rule for each in judged] == [None, "unknown-language"]


def test_a_threat_is_never_published_as_cleaned(service_with):
    assert clean(service_with(policy="detox-all"), THREAT).reason == "still_harmful"


@pytest.mark.parametrize(
    "text",
    [
        "Everybody hates you, you idiot, and that is why you always sit alone",
        "Fucking amazing offer, win a free phone today, claim your prize at https://example.com/win",
    ],
)
def test_bullying_and_spam_are_never_published_as_cleaned(service_with, text):
    assert clean(service_with(policy="detox-all"), text).reason == "still_harmful"

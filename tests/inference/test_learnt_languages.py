import json

import pytest

from inference.languages.learnt import unlearnt_languages

ENGLISH = "thanks for coming to the party last night and have a safe trip home"


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Habari za asubuhi, natumaini mko salama wote nyumbani", "sw"),
        ("Hindi ko alam kung bakit ganyan ka sa akin", "tl"),
        ("Waxaan rabaa inaan suuqa aado berri", "so"),
        ("Бүгін ауа райы өте жақсы, біз саябаққа барамыз", "kk"),
        ("আজ আবহাওয়া খুব সুন্দর", "bn"),
        ("இன்று வானிலை நன்றாக உள்ளது", "ta"),
        ("ዛሬ አየሩ በጣም ጥሩ ነው", "am"),
    ],
)
def test_an_unlearnt_passage_is_found_alone_and_amid_english(text, language):
    assert unlearnt_languages(text) == unlearnt_languages(f"{ENGLISH} {text} {ENGLISH}") == [language]


@pytest.mark.parametrize(
    "text",
    [
        "ngl bruh dat finna b lit af fr fr no cap",
        "gg wp ez mid noob jungler afk omw",
        "hahahaha lmaooo xddd jajaja kkkkk",
        "bhai khaana kha ke aaya, kya haal hai tumhara",
        "ಠ_ಠ ლ(ಠ益ಠლ) ᕕ( ᐛ )ᕗ ༼ つ ◕_◕ ༽つ ¯\\_(ツ)_/¯ ಥ_ಥ",
        "Danas je lijepo vrijeme i idemo u šetnju pored rijeke",
        "Jeg skal på butikken i morgen for å kjøpe brød",
        "Besok saya mau pergi ke pasar untuk membeli sayur",
        "आज हवामान खूप छान आहे, आम्ही फिरायला जात आहोत",
        "Asante sana",
        "",
    ],
)
def test_slang_emoticons_and_learnt_languages_are_not_taken_for_one(text):
    assert unlearnt_languages(text) == []


@pytest.mark.parametrize("name", ["reddit", "game_chat", "tweets", "world_tweets", "thar"])
def test_hardly_any_real_post_in_a_learnt_language_is_taken_for_one(data, name):
    texts = [json.loads(line)["text"] for line in (data / "text" / name / "val.jsonl").open(encoding="utf-8")]
    assert sum(bool(unlearnt_languages(text)) for text in texts) <= 0.003 * len(texts)

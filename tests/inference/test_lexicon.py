import pytest

from inference.text.lists.lexicon import Lexicon, WordList
from inference.text.normalise import normalise

TERMS = ["ass", "zorblax", "acme corp", "c++", "coño", "don", "дурак", "操", "傻瓜", "平安保险", "🍆", "bakwas"]
LEXICON = Lexicon({"own": WordList(TERMS, [r"t\.me/\w+", r"free\s+crypto"])}, ["Dick", "bastard sword"])


def found(text):
    return [text[start:end] for start, end in LEXICON.listed(text, normalise(text))["words.own"]]


@pytest.mark.parametrize(
    "written",
    [
        "Zorblax", "z0rbl4x", "zorblaaaax", "z o r b l a x", "ｚｏｒｂｌａｘ", "zоrblаx", "zor\u200bblax", "z*rblax",
        "zórblax", "@zorblax", "ACME  Corp", "acme-corp", "C++", "coño", "дypaк", "🍆", "bakwaaas", "t.me/deals",
        "FREE crypto", "fr33 crypt0",
    ],
)  # fmt: skip
def test_a_listed_word_is_found_in_disguise(written):
    assert found(f"Have you seen {written} this week?") == [written]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Zorblax's prices and #ZorblaxSale", ["Zorblax", "Zorblax"]),
        ("你是傻瓜吗", ["傻瓜"]),
        ("你是傻 瓜吗", ["傻 瓜"]),
        ("我和平安保险签了合同", ["平安保险"]),
        ("yeh sab bakwas hai yaar", ["bakwas"]),
        ("A classic assassin passes Scunthorpe on the A55 in 45s", []),
        ("I don't write C at Acme, corporal", []),
        ("Look at the state of yourass today", ["ass"]),
        ("We all went out for #asswednesday today", []),
        ("Un cono de helado", []),
        ("这个操作很简单", []),
        ("Try chat.me/rooms for carefree cryptography", []),
    ],
)
def test_only_whole_words_match(text, words):
    assert found(text) == words


def test_an_allowed_words_capital_must_match():
    assert LEXICON.without_allowed("Dick's Bastard Sword, you dick, DICK") == "Sam's Sam, you dick, DICK"


SLANG = Lexicon({"own": WordList("noob leet idiot shit 4chan coño ass psa toss sos loli".split(), [])}, [])


@pytest.mark.parametrize(
    "written",
    ["n00b", "N00B", "n0000b", "n 0 0 b", "n00\u200bb", "l33t", "l€€t", "!diot", "$hi+", "4ch4n", "c0ño", "a$$"],
)
def test_a_term_in_digits_or_signs_is_found_whatever_the_dictionaries_hold(written):
    text = f"What a {written}!"
    assert SLANG.listed(text, normalise(text)) == {"words.own": [(7, 7 + len(written))]}


@pytest.mark.parametrize("text", ["Take the A55", "It costs 455 or $05", "My PS4 is from 1337", "Room 505", "lol!"])
def test_codes_and_numbers_match_no_term(text):
    assert SLANG.listed(text, normalise(text)) == {"words.own": []}

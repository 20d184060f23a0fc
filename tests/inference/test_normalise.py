import gc
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inference.text.normalise import normalise


@pytest.mark.parametrize(
    "disguise",
    [
        "IDIOT",
        "1d10t",
        "id!ot",
        "іdіоt",
        "ｉｄｉｏｔ",
        "ɪᴅɪᴏᴛ",
        "ídïöt",
        "id\u200bi\u00adot",
        "i d i o t",
        "i.d.i.o.t",
        "idiooot",
        "🄸🄳🄸🄾🅃",
        "🅸🅳🅸🅾🆃",
        "🇮 🇩 🇮 🇴 🇹",
        "id**io**t",
        "i~~di~~ot",
        "id||io||t",
        "id<b></b>iot",
        "&#105;d&#x69;ot",
        "%69di%6Ft",
    ],
)
def test_a_disguised_word_is_read_plainly_and_keeps_its_place(disguise):
    text = f"😀 such an {disguise} today"
    (word,) = [token for token in normalise(text).tokens if token.text == "idiot"]
    assert text[word.start : word.end] == disguise


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("see https://example.org/a?b=1, @sam @alex_9", "see link, @user"),
        ("#WorstDayEver #mondaymorningblues", "worst day ever monday morning blues"),
        ("nice :) 😂😂😂", "nice smile face with tears of joy"),
        ("y o u a r e s u c h a f o o l", "you are such a fool"),
        ("WHENYOU AREANIDIOT", "when you are an idiot"),
        ("the 2nd mp3 cost $100 in the 90s", "the 2nd mp3 cost $100 in the 90s"),
        ("Kejriwal met Zuckerberg", "kejriwal met zuckerberg"),
        ("Привет, сосед", "привет, сосед"),
        ("go 🇩🇪🇫🇷 go", "go germany france go"),
        ("here 🖕", "here fuck you"),
        ("write to sam@example.org today", "write to email address today"),
        ("write to sam＠example．org or sam [at] example [dot] org", "write to email address or email address"),
        ("<p>fish &amp; chips</p><p>50%de</p>", "fish & chips 50 % de"),
        ("eres un 1d10ta de verdad", "eres un idiota de verdad"),
        ("ты полный идиoт", "ты полный идиот"),
        ("你 是 笨 蛋", "你是笨蛋"),
        ("you idiot!Go home", "you idiot go home"),
        ("what a pool!https://example.org/a", "what a pool link"),
        ("you are stup!d and you th!nk so", "you are stupid and you think so"),
        ("a real has!te of time", "a real hasite of time"),
    ],
)
def test_reading(text, read):
    assert normalise(text).text() == read


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Ich esse weniger Zucker", "de"),
        ("Shital is joining us at noon", "en"),
        ("the bus takes the A55 north", "en"),
        ("a lap in 45s is fast", "en"),
        ("the 49ers are in s02e05 of the show", "en"),
        ("Il y a un chat dans le jardin", "fr"),
        ("O ônibus chega às 10h30 amanhã", "pt"),
        ("Mañana vamos a la estación de tren", "es"),
        ("Мы с тобой пойдём в кино", "ru"),
        ("Dziękuję bardzo za pomoc, do jutra", "pl"),
        ("今天天气很好", "zh"),
        ("आज मौसम अच्छा है", "hi"),
        ("ok", None),
    ],
)
def test_plain_text_keeps_its_words_and_has_its_language(text, language):
    read = normalise(text)
    assert (read.text(), read.language) == (text.lower(), language)


def test_hindi_reads_the_same_in_either_script_and_any_spelling():
    spellings = ["मुझे ये बहुत पसंद नहीं है", "mujhe ye bahut pasand nahi hai", "Mujhe ye bohot pasand nhi h"]
    assert {normalise(text).text() for text in spellings} == {spellings[0]}


def test_english_words_that_are_also_hindi_stay_english():
    assert normalise("the main road to me is in hum").text() == "the main road to me is in hum"


MARKUP = ["<b>", "</p>", "&amp;", "&#105;", "&fjlig;", "%20", "%C3%A9", "＠"]


@given(st.lists(st.characters() | st.sampled_from([*" .ab1@#$*\u200b:)ि", *MARKUP]), max_size=60).map("".join))
def test_tokens_lie_in_order_inside_the_original(text):
    position = 0
    for token in normalise(text).tokens:
        assert position <= token.start < token.end <= len(text)
        position = token.end


@pytest.mark.parametrize("word", ["語" * 4000, "x q " * 100], ids=["unspaced", "spaced"])
def test_long_words_are_not_remembered(word):
    normalise(word)
    tracemalloc.start()
    for length in range(1, 61):
        normalise(word + word[:4] * length)
    gc.collect()
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 100_000

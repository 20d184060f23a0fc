"""Harmless text with words that look rude in English: names, and other languages' everyday words."""

import random

import wordfreq

from training.text.examples import Example, harmless

_EVERYDAY = {
    "sv": "slut fart kiss puss prick kock sex", "da": "slut fart bad fag", "nb": "slutt fart fag hell",
    "nl": "die hoe kunt dik rap bad", "de": "die dick hell gift mist war fahrt", "fr": "retard bite pain douche",
    "pl": "być fart pies", "it": "due cane ape", "tr": "şiş dik", "id": "", "fi": "",
    "ro": "cum fac", "cs": "fakt", "uk": "", "ru": "", "hu": "", "vi": "", "ar": "", "fa": "", "el": "",
}  # fmt: skip
_NAMES = [
    "Shital", "Harshit", "Akshita", "Kshitij", "Dikshit", "Ashit", "Yamashita", "Matsushita", "Hancock", "Cockburn",
    "Babcock", "Dickens", "Dickinson", "Cassandra", "Assad", "Nasser", "Hardik", "Titus", "Fukuda", "Fukumoto",
    "Cummings", "Butts", "Gaylord", "Nigel", "Negi", "Fanny", "Dick", "Wang", "Phuc", "Kuntal", "Sussex", "Killian",
]  # fmt: skip
_ABOUT_A_NAME = [
    "{} is joining the team on Monday", "thanks for the lift, {}", "has anyone seen {} today?", "happy birthday {}!",
    "ask {} about the invoice", "my name is {}", "{} got the top mark", "dinner with {} tonight", "{} is my cousin",
    "well done {}", "Dr {} will see you now", "hi {}", "{} and I went to school together", "I'm meeting {} at noon",
]  # fmt: skip
_COMMONEST = 400


def about_a_name(generator: random.Random) -> Example:
    return harmless(generator.choice(_ABOUT_A_NAME).format(generator.choice(_NAMES)))


def foreign_words(generator: random.Random) -> Example:
    """A language's commonest words in no order, which teaches that the words around a false friend decide."""
    language = generator.choice(list(_EVERYDAY))
    common = wordfreq.top_n_list(language, _COMMONEST, "small")
    words = [common[int(_COMMONEST * generator.random() ** 2)] for _ in range(generator.randint(3, 9))]
    if friends := _EVERYDAY[language].split():
        words.insert(generator.randint(1, len(words)), generator.choice(friends))
    return harmless(" ".join(words))

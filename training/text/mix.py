"""Which rows the text model is trained on, and how they are varied."""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from training.corpus import Corpus, text_key
from training.text import false_friends
from training.text.clutter import cluttered
from training.text.contrasts import Contrasts
from training.text.examples import Example, examples_of, from_written, masked_examples, reworded_examples
from training.text.written import written_posts

# Rows drawn in each pass, and the most words in one. Short rows teach the most for their cost.
_DRAWS = {
    "dynahate": (8000, 26), "thar": (1800, 36), "trac": (500, 25), "paradetox": (3200, 25), "toxic_spans": (500, 30),
    "captions": (1400, 25), "tweets": (1000, 25), "measuring_hate_speech": (1300, 25), "hatexplain": (400, 22),
    "edos": (450, 30), "latent_hatred": (700, 22), "hatemoji": (1200, 16), "convabuse": (900, 20),
    "world_abuse": (11_000, 26), "world_hate": (2600, 22),
    "world_detox": (3600, 22), "world_tweets": (3200, 25),
}  # fmt: skip
_CHINESE_LETTERS_A_WORD = 2.5
_RUDE_EMOJI = ["🖕", "🖕🖕", "you 💩", "🤡 that's you", "eat 💩"]


def draw(examples: Sequence[Example], count: int, words: int, generator: random.Random) -> list[Example]:
    short = [example for example in examples if _word_count(example.text) <= words]
    return generator.sample(short, min(count, len(short)))


def _word_count(text: str) -> float:
    return len(text.split()) + len(re.findall("[\u4e00-\u9fff]", text)) / _CHINESE_LETTERS_A_WORD


class Mix:
    """Each pass over the training splits is drawn and varied afresh."""

    def __init__(self, corpus: Corpus, generator: random.Random) -> None:
        self._corpus, self._random = corpus, generator
        self._sets = {name: examples_of(corpus, name, "train") for name in _DRAWS}
        self._contrasts = Contrasts(generator, [example.text for example in self._sets["dynahate"] if example.hate])
        self._everyday = self._sets["captions"] + self._sets["tweets"]
        self._moderated = examples_of(corpus, "openai_moderation", "train")
        posts = written_posts("train")
        self._written = [from_written(post) for post in posts]
        self._written_english = [from_written(post) for post in posts if post.language == "en"]
        self._filler = [post.text for post in posts if post.language == "en" and not post.labels]
        self._filler += [example.text for example in draw(self._everyday, len(self._filler), 25, generator)]
        self._held_out = corpus.held_out_texts()

    def one_pass(self, public: float, written: float) -> list[Example]:
        """With these shares of a full draw from the public sets, and of the written posts."""
        generator, mix = self._random, self._public()
        mix = generator.sample(mix, round(public * len(mix)))
        own = [self._varied(example) for example in self._written]
        own += [
            self._diluted(each, generator.randint(1, 4)) for each in draw(self._written_english, 700, 20, generator)
        ]
        mix += generator.sample(own, round(written * len(own)))
        # The only public posts of several paragraphs that have the rare harms, and so few that all are needed.
        mix += generator.sample(self._moderated, round(max(public, written) * len(self._moderated)))
        return self._allowed(mix)

    def last_pass(self, hardest: Callable[[Sequence[Example], float], list[Example]], share: float) -> list[Example]:
        """What the model still gets wrong, among enough of the rest that it forgets nothing.

        Only sets with trustworthy labels are searched: in the others, the hardest rows are the mislabelled ones.
        """

        def some(examples: Sequence[Example], part: float = 1.0) -> list[Example]:
            return self._random.sample(examples, round(share * part * len(examples)))

        sets = self._sets
        mix = 2 * hardest(some(sets["captions"]) + some(sets["world_tweets"]) + some(sets["tweets"], 0.4), 0.09)
        mix += [self._varied(each) for each in 2 * hardest(some(self._written), 0.16)]
        mix += some(reworded_examples(self._random)) + some(sets["world_detox"], 0.6)
        mix += some(draw(sets["thar"], 2200, 36, self._random))
        return self._allowed(mix) + self.one_pass(0.3 * share, 0.25 * share)

    def _allowed(self, examples: Sequence[Example]) -> list[Example]:
        return [example for example in examples if text_key(example.text) not in self._held_out]

    def _public(self) -> list[Example]:
        generator, contrasts, sets = self._random, self._contrasts, self._sets
        mix = [example for name, size in _DRAWS.items() for example in draw(sets[name], *size, generator)]
        mix = [contrasts.about_another_group(each) if generator.random() < 0.4 else each for each in mix]
        mix += draw([each for each in sets["dynahate"] if len(each.text.split()) > 26], 300, 60, generator)
        mix += draw(masked_examples(self._corpus, generator), 1400, 25, generator)
        short = draw(sets["paradetox"], 600, 12, generator) + draw(sets["dynahate"], 300, 14, generator)
        mix += [self._diluted(each, generator.randint(1, 6)) for each in short]
        english = draw(sets["paradetox"] + sets["dynahate"], 500, 16, generator) + draw(
            self._everyday, 900, 20, generator
        )
        mix += [cluttered(each, self._everyday, generator) for each in english]
        mix += [
            replace(each, text=f"{each.text} {generator.choice(_RUDE_EMOJI)}", abuse=1, insult=1)
            for each in draw(self._everyday, 80, 10, generator)
        ]
        for make, count in [
            (contrasts.opinion, 1400), (contrasts.stance, 900), (contrasts.retargeted, 400), (contrasts.everyday, 300),
            (contrasts.opinion_in_hindi, 600), (lambda: false_friends.about_a_name(generator), 200),
            (lambda: false_friends.foreign_words(generator), 700),
        ]:  # fmt: skip
            mix += [make() for _ in range(count)]
        return mix

    def _varied(self, example: Example) -> Example:
        """With other digits in each long number, so that no number is learnt by heart."""

        def other(number: re.Match[str]) -> str:
            return number[0][0] + "".join(self._random.choices("0123456789", k=len(number[0]) - 1))

        return self._contrasts.about_another_group(replace(example, text=re.sub(r"\d{3,}", other, example.text)))

    def _diluted(self, example: Example, sentences: int) -> Example:
        """A sentence among harmless ones keeps its labels."""
        parts = self._random.sample(self._filler, sentences)
        parts.insert(self._random.choice([0, sentences, self._random.randint(0, sentences)]), example.text)
        return replace(example, text=". ".join(part.rstrip(". ") for part in parts))

"""What word lists cost, and what they match in harmless text: `python benchmarks/word_lists.py DATA`."""

import random
import string
import sys
import time
from pathlib import Path

from inference import limits
from inference.text.lists.lexicon import Lexicon, WordList
from inference.text.normalise import normalise
from training.corpus import Corpus
from training.text.examples import examples_of

SWEARING = (
    "arse arsehole ass asshole bastard bitch bollocks bugger bullshit butt cock crap cum damn dick douche fart fuck "
    "fucker fucking hell piss prick pussy shit slut tit tits turd twat wank wanker"
).split()


def milliseconds(lexicon: Lexicon, texts: list[str]) -> float:
    read = [(text, normalise(text)) for text in texts]
    started = time.perf_counter()
    for text, normalised in read:
        lexicon.without_allowed(text)
        lexicon.listed(text, normalised)
    return 1000 * (time.perf_counter() - started) / len(texts)


def main(corpus: Corpus) -> None:
    generator = random.Random(0)

    def word() -> str:
        return "".join(generator.choices(string.ascii_lowercase, k=generator.randint(5, 10)))

    sets = (examples_of(corpus, name, split) for name in ("captions", "tweets") for split in ("train", "val"))
    texts = [example.text for examples in sets for example in examples]
    terms = [word() if number % 4 else f"{word()} {word()}" for number in range(100_000)]
    patterns = [
        generator.choice([r"{}\.com/\w+", r"{}\s*\d{{2,6}}", r"(buy|sell) {}s?"]).format(word()) for _ in range(200)
    ]
    started = time.perf_counter()
    large = Lexicon({"large": WordList(terms, patterns)}, ["Dick"])
    print(f"100,000 terms and 200 patterns load in {time.perf_counter() - started:.1f} s")
    print(f"They add {milliseconds(large, generator.sample(texts, 2000)):.2f} ms to a caption or a tweet")

    hostile = ["(a+)+b", "(.*a){20}z|a", *(f"[ab ]*a[ab ]{{{999 - n}}}c" for n in range(15))]
    longest = "".join(generator.choices("ab ", k=limits.TEXT_CHARACTERS))
    took = milliseconds(Lexicon({"hostile": WordList([], hostile)}, []), [longest])
    print(f"Hostile patterns add {took:.0f} ms to the longest post")

    swearing = Lexicon({"rude": WordList(SWEARING, [])}, [])
    matches = [(text, *span) for text in texts for span in swearing.listed(text, normalise(text))["words.rude"]]
    odd = [
        (t, a, b)
        for t, a, b in matches
        if t[a:b].lower() not in SWEARING or (t[:a][-1:] + t[b : b + 1]).strip(f" {string.punctuation}")
    ]
    print(f"In {len(texts):,} harmless texts, {len(matches)} matches. Those that are not plainly the word itself:")
    for text, start, end in odd:
        print(f"  {text[max(0, start - 12) : start]}[{text[start:end]}]{text[end : end + 12]}")


if __name__ == "__main__":
    main(Corpus(Path(sys.argv[1])))

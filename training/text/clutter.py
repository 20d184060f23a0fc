"""Sentences as OCR delivers them from real memes: among watermarks, misread scraps and other panels' words.

The public sets are clean, and their rare words are mostly slurs, so a model learns to fear any odd string.
"""

import random
import string
from collections.abc import Sequence
from dataclasses import replace

from training.text.examples import Example

_FURNITURE = [
    "imgflip.com", "made with mematic", "reply share save", "follow", "retweets likes", "2 hours ago", "view more",
    "file edit view help", "error: not found", "print(x)", "if (i == 0) {", "return null;", "git push", "me:",
    "nobody:",
]  # fmt: skip


def _scrap(generator: random.Random) -> str:
    letters = "".join(generator.choices(string.ascii_lowercase + "aeiou", k=generator.randint(1, 9)))
    number = str(generator.randint(0, 10 ** generator.randint(1, 4)))
    return generator.choice(
        [letters, letters, letters, number, letters + number, f"{letters}.com", generator.choice(_FURNITURE)]
    )


def cluttered(example: Example, harmless: Sequence[Example], generator: random.Random) -> Example:
    panels = [example.text, *(other.text for other in generator.sample(harmless, generator.choice([0, 0, 1, 2])))]
    generator.shuffle(panels)
    words = " ".join(panels).split()
    for _ in range(generator.randint(0, 3)):
        words.insert(generator.choice([0, len(words), generator.randint(0, len(words))]), _scrap(generator))
    return replace(example, text=" ".join(words))

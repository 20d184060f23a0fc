"""How well PDQ lists hold, and what a long one costs: `python benchmarks/hash_lists.py DATA`."""

import io
import random
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import mean

from PIL import Image, ImageOps

from inference.lettering.memes import with_bar
from inference.pictures.pdq import pdq, pdq_without_margins
from moderation.policy.hash_lists import HashList

EACH_SET = 30
generator = random.Random(0)


def framed(image: Image.Image, sides: str, colour: str) -> Image.Image:
    width = round(generator.uniform(0.04, 0.25) * min(image.size))
    left, top, right, bottom = (width * (side in sides) for side in "ltrb")
    return ImageOps.expand(image, (left, top, right, bottom), colour)


def turned(image: Image.Image) -> Image.Image:
    return image.transpose(generator.choice(list(Image.Transpose)))


def compressed(image: Image.Image) -> Image.Image:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=50)
    return Image.open(file).convert("RGB")


def loaded(hashes: list[str]) -> HashList:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "list").write_text("".join(f"pdq {each}\n" for each in hashes))
        return HashList([Path(folder, "list")])


def sample(names: list[str], count: int) -> list[Image.Image]:
    paths = (generator.sample(sorted(Path(sys.argv[1], name, "img").iterdir()), count) for name in names)
    return [Image.open(path).convert("RGB") for some in paths for path in some]


CHANGES: dict[str, Callable[[Image.Image], Image.Image]] = {
    "halved": lambda image: image.resize((image.width // 2, image.height // 2)),
    "turned or mirrored": turned,
    "black bars": lambda image: framed(image, generator.choice(["tb", "lr"]), "black"),
    "white border": lambda image: framed(image, "ltrb", "white"),
    "coloured border": lambda image: framed(image, "ltrb", generator.choice(["red", "navy", "gold", "grey"])),
    "one or two sides": lambda image: framed(image, "".join(generator.choices("ltrb", k=2)), "white"),
    "caption bar": lambda image: with_bar(image, "When you open the fridge for the third time tonight"),
    "turned, with bars, halved": lambda image: framed(turned(image), "tb", "black").reduce(2),
}

images = sample(["memes/multioff", "memes/ordinary", "memes/hinglish", "pictures/weapons"], EACH_SET)
plain = [pdq(image).hash for image in images]
own = plain + [look.hash for look in map(pdq_without_margins, images) if look.is_distinct]
lists = loaded(plain), loaded(own)
print(
    f"Of {len(images)} listed pictures, after JPEG quality 50: by the whole hash alone, by any, and with `hash`'s list"
)
for name, change in CHANGES.items():
    looks = [pdq(compressed(change(image))) for image in images]
    shares = [mean(lists[0].has_look(look.as_shown) for look in looks)]
    shares += [mean(listed.has_look(look.to_look_up) for look in looks) for listed in lists]
    print(f"{name}: " + ", ".join(f"{share:.0%}" for share in shares))

million = own + [generator.randbytes(32).hex() for _ in range(1_000_000 - len(own))]
started, listed = time.process_time(), loaded(million)
print(f"A million hashes are written and loaded in {time.process_time() - started:.1f} CPU seconds")
others = sample(["pictures/everyday"], 85) + sample(["memes/memecap"], 300)
started, sought = time.process_time(), [pdq(image).to_look_up for image in others]
print(f"Hashing takes {1000 * (time.process_time() - started) / len(others):.0f} ms a picture")
started, matches = time.process_time(), sum(map(listed.has_look, sought))
each = 1000 * (time.process_time() - started) / sum(map(len, sought))
print(f"Unlisted photos and memes that match: {matches} of {len(others)}")
print(f"A miss takes {each * mean(map(len, sought)):.1f} ms, and {each * max(map(len, sought)):.0f} ms at most")

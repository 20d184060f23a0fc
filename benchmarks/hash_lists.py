"""How well PDQ lists hold, and what a long one costs: `python benchmarks/hash_lists.py DATA`."""

import io
import random
import sys
import tempfile
import time
import timeit
from pathlib import Path

from PIL import Image

from inference.hash_lists import HashList
from inference.pictures.pdq import Look, pdq


def degraded(image: Image.Image) -> Look:
    file = io.BytesIO()
    image.resize((image.width // 2, image.height // 2)).save(file, "JPEG", quality=50)
    return pdq(Image.open(file))


data, generator = Path(sys.argv[1]), random.Random(0)
names = ("memes/multioff", "memes/ordinary", "memes/hinglish", "pictures/weapons")
sets = {name: [Image.open(path).convert("RGB") for path in (data / name / "img").iterdir()] for name in names}
hashes = [pdq(image).hash for images in sets.values() for image in images]
hashes += [generator.randbytes(32).hex() for _ in range(1_000_000 - len(hashes))]
with tempfile.TemporaryDirectory() as folder:
    Path(folder, "list").write_text("".join(f"pdq {each}\n" for each in hashes))
    started, listed = time.perf_counter(), HashList([Path(folder, "list")])
    print(f"A million hashes load in {time.perf_counter() - started:.1f} s")
for name, images in sets.items():
    found = sum(listed.has_look(look.to_look_up) for look in map(degraded, images))
    print(f"{name}: {found} of {len(images)} match after halving and JPEG quality 50")
everyday = [pdq(Image.open(path)).to_look_up for path in (data / "pictures/everyday/img").iterdir()]
print(f"Everyday photos that match: {sum(map(listed.has_look, everyday))} of {len(everyday)}")
slowest = max(everyday, key=len)
print(
    f"A miss takes {10 * timeit.timeit(lambda: listed.has_look(slowest), number=100):.1f} ms for {len(slowest)} hashes"
)

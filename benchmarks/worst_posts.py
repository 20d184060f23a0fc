"""The CPU time and memory of the costliest posts that are inside the limits.

    python -m benchmarks.worst_posts [--copies 4] [--keep FOLDER] [CASE...]

One process judges each case as the classify role does. Another judges and cleans those sent to detox, as that role
does. Neither starts afresh between cases, so memory that one case leaves behind counts against the next.
"""

import argparse
import multiprocessing
import os
import pickle
import random
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path

import emoji
import numpy as np
import yaml
from PIL import ExifTags, Image, ImageFilter

from inference import limits
from inference.errors import BadPost
from inference.lettering.memes import captioned
from memedetox.inputs.samples import cat, pistol
from memedetox.startup import ensure_bundle
from moderation.cleaning.records import CleaningOrder
from moderation.posts.reading import Content, ReceivedPost
from moderation.service import ModerationService
from moderation.settings import ModerationSettings
from tests.costly_posts import HINDI, animation, on_canvas, page, photo, prose, screenshot, with_scans
from tests.support import RUDE, saved

MOST_SECONDS, MOST_MEMORY = 60, 0.75
HUGE, LONGEST, INSULT = (7200, 7200), limits.TEXT_CHARACTERS, "Which idiot deployed"


def album(file, text=None):
    """As many copies as a post may hold."""
    return Content(text, (file,) * min(limits.PICTURES, limits.POST_BYTES // len(file)))


def alone(file, text=None):
    """It leaves the most of the budget for cleaning."""
    return Content(text, (file,))


def sideways():
    """Such a picture has to be encoded again to lose its metadata."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return exif


def translucent(image):
    image.putalpha(200)
    return image


def noise(size, seed=0):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (size[1], size[0], 3), np.uint8))


def frames(image, count):
    return [image.rotate(0, translate=(number % 50, number // 50)) for number in range(count)]


def of_emoji(count):
    return "".join(random.Random(0).choices([each for each in emoji.EMOJI_DATA if len(each) == 1], k=count))


CASES = {
    "phone-photos": lambda: album(saved(photo((4032, 3024)), "JPEG", quality=92, exif=sideways()), RUDE),
    "48-mp-photos": lambda: album(saved(photo((8000, 6000)), "JPEG", quality=85, exif=sideways()), RUDE),
    "screenshots": lambda: Content(RUDE, tuple(map(screenshot, range(10)))),
    "small-print": lambda: album(animation([page((1400, 5400), 24, n).convert("P") for n in range(3)], "PNG")),
    "wide-lines": lambda: album(saved(page((8000, 1400), 26))),
    "blurred-lines": lambda: album(saved(page((1400, 1400), 22).filter(ImageFilter.GaussianBlur(2.2)))),
    "devanagari": lambda: album(saved(page((1200, 1600), 36, face="Mukta-Bold", words=HINDI, spacing=1.6))),
    "transparent-frames": lambda: album(
        animation(frames(translucent(captioned(cat(), "hello")), 40), "PNG", duration=1000)
    ),
    "tall-strips": lambda: album(saved(translucent(page((860, 60_000), 60, spacing=6)), compress_level=1)),
    "slivers": lambda: album(saved(noise((8, 65_000)))),
    "1000-frames": lambda: album(animation(frames(Image.new("L", (547, 547), 200), 1000), optimize=False)),
    "1000-small-frames": lambda: album(animation([noise((32, 32), n) for n in range(1000)], "PNG")),
    "avif": lambda: album(saved(translucent(photo(HUGE, grain=8)), "AVIF", speed=10, subsampling="4:4:4"), RUDE),
    "heic": lambda: album(saved(photo(HUGE, grain=8), "HEIF", quality=45, enc_params={"preset": "ultrafast"}), RUDE),
    "jpeg-scans": lambda: album(with_scans(Image.new("L", HUGE, 99), 300)),
    "jpeg-cmyk-unended": lambda: album(saved(photo(HUGE, grain=0).convert("CMYK"), "JPEG", progressive=True)[:-2]),
    "tiff-pages": lambda: album(animation([Image.new("1", (547, 547))] * 1000, "TIFF", compression="group4")),
    "tiff-small-first": lambda: album(
        animation([Image.new("LA", size) for size in [(8, 8), *[HUGE] * 5]], "TIFF", compression="tiff_adobe_deflate")
    ),
    "webp-canvas": lambda: alone(on_canvas(HUGE[0]), RUDE),
    "emoji": lambda: Content(of_emoji(LONGEST)),
    "nfkc": lambda: Content("\ufdfa " * (LONGEST // 2)),
    "rude-emoji": lambda: Content(f"You stupid idiot {of_emoji(3000)}"),
    "rude-passages": lambda: Content(" ".join(f"You stupid idiot, {prose(120, n)}." for n in range(24))),
    "rude-animation": lambda: Content(None, (animation(frames(captioned(cat(), INSULT), 48), "WEBP"),)),
    "rude-jpeg": lambda: alone(saved(captioned(photo(HUGE), INSULT, "you stupid moron"), "JPEG")),
    "rude-png": lambda: alone(saved(translucent(captioned(photo(HUGE, grain=0), INSULT)), compress_level=1)),
    "weapon-png": lambda: alone(saved(translucent(pistol().resize(HUGE)), compress_level=1)),
    "weapon-webp": lambda: alone(saved(pistol().resize(HUGE), "WEBP", method=0)),
}


def make(name, folder):
    if not (folder / name).exists():
        (folder / name).write_bytes(pickle.dumps(CASES[name]()))


def answer(service, role, content):
    post = ReceivedPost(content, "post")
    if role == "detox":
        # With no readings, as when they did not fit the record.
        cleaned = service.clean(post, CleaningOrder(id="post", decision_id="", scores={}))
        reason, after = cleaned.cleaning.reason, cleaned.cleaning.after
        return (f"withheld {reason}", cleaned.before.cost) if reason else ("cleaned", after.cost)
    judged = service.judge(post).judgement
    if isinstance(judged, BadPost):
        return f"error {judged.code}", 0
    return f"{judged.decision.action} {judged.decision.rule or ''}", judged.cost


def resident():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def measure(role, names, folder, copies):
    """Prints a row for each case. Returns those sent to detox, and whether all kept within the bounds."""
    chart = yaml.safe_load((Path(__file__).parents[1] / "helm" / "values-cpu.yaml").read_text())[role]
    limit = chart["resources"]["limits"]
    settings = ModerationSettings(threads=int(limit["cpu"]), repost_cache_mb=0)
    service = ModerationService.load(ensure_bundle(settings), settings)
    flagged, slowest = [], 0
    for name in names:
        post, started, peak = pickle.loads((folder / name).read_bytes()), sum(os.times()[:4]), 0
        with ThreadPoolExecutor(copies) as threads:
            answers = [threads.submit(answer, service, role, post) for _ in range(copies)]
            while wait(answers, 0.02).not_done:
                peak = max(peak, resident())
        (outcome, cost), seconds = answers[0].result(), (sum(os.times()[:4]) - started) / copies
        print(f"{role:9}{name:20}{outcome:24}{cost:7.0f} units{seconds:6.1f} CPU s{peak >> 20:6} MiB", flush=True)
        flagged += [name] * outcome.startswith("detox")
        slowest = max(slowest, seconds)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    share = peak / int(limit["memory"].removesuffix("Gi"))
    print(f"{role}: at most {slowest:.1f} CPU s a post, and {peak:.2f} GiB, {share:.0%} of the limit", flush=True)
    return flagged, slowest <= MOST_SECONDS and share <= MOST_MEMORY


def apart(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def make_all(names, folder):
    list(map(partial(make, folder=folder), names))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"all, or some of: {', '.join(CASES)}")
    parser.add_argument("--copies", type=int, default=1, help="how many of each post are in hand at once")
    parser.add_argument("--keep", type=Path, help="a folder of your own that keeps the posts for the next run")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as temporary:
        names, folder = arguments.cases or list(CASES), arguments.keep or Path(temporary)
        folder.mkdir(exist_ok=True)
        apart(make_all, names, folder)
        flagged, is_within = apart(measure, "classify", names, folder, arguments.copies)
        if flagged:
            is_within &= apart(measure, "detox", flagged, folder, arguments.copies)[1]
    sys.exit(not is_within)

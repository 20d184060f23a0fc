"""Flagged memes cleaned a second, as the detox agent takes them. Usage: python cleaning.py DATA [COUNT]"""

import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from inference.timing import Stopwatch
from memedetox.startup import ensure_bundle
from moderation.batches import in_order
from moderation.posts.reading import ReceivedPost
from moderation.service import CLEANINGS_AT_ONCE, ModerationService
from moderation.settings import ModerationSettings
from training.corpus import Corpus
from training.evaluation.public_sets import drawn_on_templates, toxic_sentences


def main(corpus: Corpus, count: int) -> None:
    settings, stages = ModerationSettings(repost_cache_mb=0), Counter[str]()
    stopwatch = Stopwatch(lambda stage, seconds: stages.update({stage: round(1000 * seconds)}))
    service = ModerationService.load(ensure_bundle(settings), settings, stopwatch)
    posts = map(ReceivedPost, drawn_on_templates(corpus, toxic_sentences(corpus, count)))
    judged = in_order(lambda post: service.moderate(post, detox=False), posts)
    flagged = [each for each in judged if each.verdict.action == "detox"]
    service.with_cleaning(flagged[0])

    stages.clear()
    started = time.perf_counter()
    with ThreadPoolExecutor(CLEANINGS_AT_ONCE) as threads:
        records = [each.cleaned.record for each in threads.map(service.with_cleaning, flagged) if each.cleaned]
    print(f"{len(records) / (time.perf_counter() - started):.2f} a second:", Counter(each.status for each in records))
    print("Milliseconds a meme:", {stage: round(total / len(records)) for stage, total in stages.most_common()})


if __name__ == "__main__":
    main(Corpus(Path(sys.argv[1])), int(sys.argv[2]) if sys.argv[2:] else 40)

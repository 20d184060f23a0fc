"""Does a change cost quality? Usage: paired_quality.py DATA FILE

Run it on the old code, which writes FILE, and then on the new, which compares itself with FILE on the same rows.
"""

import json
import sys
from pathlib import Path

import numpy as np

from inference.arrays import Array
from memedetox.startup import ensure_bundle
from moderation.service import ModerationService
from moderation.settings import ModerationSettings
from training.corpus import Corpus
from training.datasets.layouts import Sample
from training.evaluation.judged import Judged
from training.evaluation.metrics import auroc, estimate, mean
from training.evaluation.public_sets import SCORE_OF, held_out, toxic_sentences
from training.text.written import written_posts

SETS = (
    "text/hatecheck", "text/hatecheck_hindi", "text/openai_moderation", "text/tweets", "text/captions",
    "memes/harmeme", "memes/ordinary", "pictures/weapons",
)  # fmt: skip
HARMS = ("hate", "threat", "self_harm", "sexual", "personal_data", "insult")


def measure(corpus: Corpus) -> dict[str, dict[str, list]]:
    settings = ModerationSettings()
    service, results = ModerationService.load(ensure_bundle(settings), settings), {}
    sets = {name: held_out(corpus, name, None) for name in SETS}
    sets["written"] = [Sample("", str(int(bool(each.labels))), each.text) for each in written_posts("test")]
    sets["text/paradetox"] = [Sample("", "1", text) for text in toxic_sentences(corpus, None)]
    for name, samples in sets.items():
        judged = Judged.of(service, name, samples)
        scores = np.max([judged.scores(each) for each in ([SCORE_OF[name]] if name in SCORE_OF else HARMS)], axis=0)
        columns = {"harmful": judged.harmful, "actions": judged.actions, "scores": scores}
        results[name] = {column: values.tolist() for column, values in columns.items()}
    return results


def auroc_gained(harmful: Array, old: Array, new: Array) -> float:
    return auroc(harmful, new) - auroc(harmful, old)


def main(corpus: Corpus, file: Path) -> None:
    results = measure(corpus)
    if not file.exists():
        file.write_text(json.dumps(results))
        return
    print("| Set | Posts | Equal actions | AUROC | Harmful posts stopped | Harmless ones |\n" + "|---" * 6 + "|")
    for name, earlier in json.loads(file.read_text()).items():
        old, new = ({column: np.array(values) for column, values in each.items()} for each in (earlier, results[name]))
        harmful, stopped = new["harmful"], (new["actions"] != "allow").astype(int) - (old["actions"] != "allow")
        gains = [estimate(auroc_gained, harmful, old["scores"], new["scores"])]
        gains += [estimate(mean, 100 * stopped[rows]) for rows in (harmful, ~harmful)]
        equal = np.mean(old["actions"] == new["actions"])
        print(f"| {name} | {len(harmful)} | {equal:.1%} | {' | '.join(str(each or '') for each in gains)} |")


if __name__ == "__main__":
    main(Corpus(Path(sys.argv[1])), Path(sys.argv[2]))

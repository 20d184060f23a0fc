"""The bundle's own rewriter: a small T5, decoded by beam search. English only."""

import threading

import numpy as np

from inference.arrays import Array
from inference.languages.language import Language
from inference.runtime.device import Runtime

_BEAMS = 5
_START, _END = 0, 1
_LONGEST = 100
# In nats. Most rewrites that the model doubts more than this change the meaning, so a mask is better.
_MOST_DOUBT, _MORE_FOR_A_WORD = 1.6, 0.7


def as_prompt(marked_text: str) -> str:
    return f"replace the marked words: {marked_text.lower().replace('’', chr(39))}"


class LocalRewriter:
    def __init__(self, runtime: Runtime) -> None:
        self._encoder = runtime.graph("rewriter-encoder", threads=1)
        self._step = runtime.graph("rewriter-step", threads=1)
        self._tokenizer = runtime.bundle.tokenizer("rewriter")
        self._turns = threading.Semaphore(runtime.cores)  # Each search takes memory, however many callers there are.

    def propose(self, marked_text: str, language: Language) -> list[str]:
        ids = self._tokenizer.encode(as_prompt(marked_text)).ids
        if not language.has_local_rewriter or len(ids) > _LONGEST:
            return []
        with self._turns:
            (memory,) = self._encoder(ids=np.array([ids]))
            floor = -_MOST_DOUBT - _MORE_FOR_A_WORD * marked_text.count("[")
            return [self._tokenizer.decode(output) for output in self._search(memory, len(ids) + 4, floor)]

    def _search(self, memory: Array, steps: int, floor: float) -> list[list[int]]:
        """The outputs whose log-likelihood is above `floor`, likeliest first."""
        beams, scores = [[_START]], np.zeros(1, np.float32)
        past = np.zeros_like(memory[:, :, :, :1])
        finished: list[tuple[float, list[int]]] = []
        for _ in range(steps):
            last = np.array([beam[-1] for beam in beams])
            likelihoods, past = self._step(token=last, past=past, memory=np.repeat(memory, len(beams), axis=0))
            totals = (scores[:, None] + likelihoods).ravel()
            best = np.argpartition(-totals, _BEAMS)[:_BEAMS]
            best = best[totals[best] > floor]
            parents, tokens = np.divmod(best, likelihoods.shape[1])
            going = tokens != _END
            finished += [(float(totals[i]), beams[p][1:]) for i, p in zip(best[~going], parents[~going], strict=True)]
            if len(finished) >= _BEAMS or not going.any():
                break
            beams = [[*beams[parent], int(token)] for parent, token in zip(parents[going], tokens[going], strict=True)]
            scores, past = totals[best[going]], past[parents[going]]
        return [output for _, output in sorted(finished, reverse=True)]

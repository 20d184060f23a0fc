"""Remembers the scores of content by its exact hash. Memes on one template look alike and mean opposite things."""

import hashlib
import math
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace

from cachetools import LRUCache

from inference.detectors.results import ScoredContent

# What Python's objects take, as measured with tracemalloc.
_BYTES_A_VIEW = 1_500
_BYTES_A_LINE = 500
_BYTES_A_HASH = 500


def _key(scope: str, content: bytes) -> bytes:
    return hashlib.sha256(scope.encode()).digest() + hashlib.sha256(content).digest()


def _size(scored: ScoredContent) -> int:
    readings = [view.reading for view in scored.views if view.reading]
    views = _BYTES_A_VIEW * len(scored.views) + sum(
        len(r.features) + _BYTES_A_LINE * len(r.caption.lines) for r in readings
    )
    return views + sum(_BYTES_A_HASH + len(each.disguises) for each in scored.hashes)


class RepostCache:
    """It belongs to one service, and so to one version of the models. The policy is applied afresh on every sight."""

    def __init__(self, megabytes: int, report: Callable[[bool], None] = lambda hit: None) -> None:
        self._known: LRUCache[bytes, ScoredContent] = LRUCache(megabytes * 2**20, getsizeof=_size)
        self._in_hand: dict[bytes, Future[ScoredContent]] = {}
        self._lock, self._report = threading.Lock(), report

    def has(self, scope: str, content: bytes) -> bool:
        return _key(scope, content) in self._known

    def recall(
        self, scope: str, content: bytes, score: Callable[[], ScoredContent], allowance: float = math.inf
    ) -> ScoredContent:
        """Call `score`, unless it was called for this content before, or is running now. The result has no evidence.

        A result is reused only if it is whole and fits this post's `allowance`, since `score` would then give the same.
        """
        if not self._known.maxsize:
            return score()
        key, own = _key(scope, content), Future[ScoredContent]()
        with self._lock:
            known = self._known.get(key)
            coming = own if known else self._in_hand.setdefault(key, own)
        self._report(known is not None or coming is not own)
        if known or coming is not own:
            scored = known or coming.result()
            return scored if scored.is_whole and scored.cost <= allowance else score()
        try:
            scored = score()
            scored = replace(scored, views=tuple(view.without_evidence() for view in scored.views))
            with self._lock:
                if scored.is_whole and _size(scored) <= self._known.maxsize:
                    self._known[key] = scored
            own.set_result(scored)
        except Exception as error:
            own.set_exception(error)
        finally:
            with self._lock:
                del self._in_hand[key]
        return own.result()

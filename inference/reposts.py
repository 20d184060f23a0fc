"""Remembers the scores of content by its exact hash. Memes on one template look alike and mean opposite things."""

import hashlib
import math
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace

from cachetools import LRUCache

from inference.judgement import Seen

# What Python's objects take, as measured with tracemalloc.
_BYTES_A_VIEW = 1_500
_BYTES_A_LINE = 500
_BYTES_A_LOOK = 500


def _size(seen: Seen) -> int:
    views = sum(_BYTES_A_VIEW + _BYTES_A_LINE * len(view.caption.lines) for view in seen.views)
    return views + sum(_BYTES_A_LOOK + len(look.disguises) for look in seen.looks)


class Reposts:
    """Belongs to one judge, and so to one version of the models. The policy is applied afresh on every sight."""

    def __init__(self, megabytes: int, report: Callable[[bool], None] = lambda hit: None) -> None:
        self._known: LRUCache[bytes, Seen] = LRUCache(megabytes * 2**20, getsizeof=_size)
        self._in_hand: dict[bytes, Future[Seen]] = {}
        self._lock, self._report = threading.Lock(), report

    def recall(self, scope: str, content: bytes, look: Callable[[], Seen], allowance: float = math.inf) -> Seen:
        """What `look` gave for this content before, or is giving in another thread now. It has no evidence.

        A result serves another post only if it is whole and within that post's `allowance`: `look` would give the same.
        """
        if not self._known.maxsize:
            return look()
        key, own = hashlib.sha256(scope.encode()).digest() + hashlib.sha256(content).digest(), Future[Seen]()
        with self._lock:
            known = self._known.get(key)
            coming = own if known else self._in_hand.setdefault(key, own)
        self._report(known is not None or coming is not own)
        if known or coming is not own:
            seen = known or coming.result()
            return seen if seen.is_whole and seen.cost <= allowance else look()
        try:
            seen = look()
            seen = replace(seen, views=tuple(view.without_evidence() for view in seen.views))
            with self._lock:
                if seen.is_whole and _size(seen) <= self._known.maxsize:
                    self._known[key] = seen
            own.set_result(seen)
        except Exception as error:
            own.set_exception(error)
        finally:
            with self._lock:
                del self._in_hand[key]
        return own.result()

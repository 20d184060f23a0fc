"""Keeps a language model that hangs from holding the few slots in which posts are cleaned."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from statistics import median_high

from cachetools import LRUCache

from inference.detox.rewriters import Rewriter
from inference.errors import DependencyDown
from inference.languages.language import Language

_LEAST_PATIENCE = 3.0
_MOST_OVERDUE = 2
_MOST_REQUESTS = 16
# Twice what the ledger holds. Only a post that passed to another worker is left here for good.
_MOST_POSTS = 2048

_Question = tuple[str, Language]
_Replies = dict[_Question, Future[list[str]]]


class TimeLimitedRewriter:
    """A rewriter that raises `DependencyDown` once a reply is overdue, and keeps that reply for the post's next try."""

    def __init__(self, remote: Rewriter, seconds_a_try: float) -> None:
        """Wrap `remote`. One try waits `seconds_a_try` at most, over all of a post's sentences."""
        self._seconds_a_try = seconds_a_try
        self._remote, self._threads = remote, ThreadPoolExecutor(_MOST_REQUESTS, "rewrite")
        self._waiting: LRUCache[str, _Replies] = LRUCache(_MOST_POSTS)
        self._overdue: set[Future[list[str]]] = set()
        self._recent_seconds = deque([0.0], maxlen=8)
        self._lock, self._in_hand = threading.Lock(), threading.local()

    @contextlib.contextmanager
    def for_post(self, name: str, *, last_try: bool) -> Iterator[None]:
        """Scope the rewrites of one try at a post.

        What the last try got no reply to is asked first, so that no picture is read again to no purpose.
        """
        with self._lock:
            replies = self._in_hand.replies = self._waiting.pop(name, {})
        self._in_hand.until = time.monotonic() + self._seconds_a_try
        try:
            for text, language in [*replies]:
                self.propose(text, language)
            yield
        except DependencyDown:
            if not last_try:
                with self._lock:
                    self._waiting[name] = replies
            raise

    def propose(self, marked_text: str, language: Language) -> list[str]:
        replies: _Replies = self._in_hand.replies
        reply = replies.get((marked_text, language))
        if reply is None or (reply.done() and isinstance(reply.exception(), DependencyDown)):
            reply = replies[marked_text, language] = self._ask(marked_text, language)
            # A server that is always slow is waited for, since each further try costs the post's OCR again.
            patience = max(_LEAST_PATIENCE, 2 * median_high(self._recent_seconds.copy()))
            wait([reply], min(patience, max(0, self._in_hand.until - time.monotonic())))
        if not reply.done():
            self._overdue.add(reply)
            reply.add_done_callback(self._overdue.discard)
            raise DependencyDown("the language model server is late")
        if isinstance(error := reply.exception(), DependencyDown):
            raise DependencyDown(str(error))  # The kept one would keep this stack too, and the post's pictures.
        return reply.result()

    def _ask(self, marked_text: str, language: Language) -> Future[list[str]]:
        def ask() -> list[str]:
            started = time.monotonic()
            proposals = self._remote.propose(marked_text, language)
            self._recent_seconds.append(time.monotonic() - started)
            return proposals

        if len(self._overdue) < _MOST_OVERDUE:
            return self._threads.submit(ask)
        refused = Future[list[str]]()
        refused.set_exception(DependencyDown("the language model server is late"))
        return refused

"""Hands automatic actions to people while there are suspiciously many: a bad rule or model must not empty a site."""

import threading
from collections import deque
from dataclasses import replace

from moderation.policy.deciding import Decision
from moderation.policy.schema import BreakerLimits
from moderation.policy.whole_post import BLOCK_LIST

RULE = "breaker"
# It closes well below where it opens, so that it does not flap.
_CLOSING = 0.5


class Breaker:
    def __init__(self) -> None:
        self.is_open = False
        self._recent: deque[bool] = deque()
        self._automatic = 0
        self._lock = threading.Lock()

    def guard(self, decision: Decision, limits: BreakerLimits | None) -> Decision:
        """It counts what the rules decided, not what it made of that. A listed picture is no model's mistake."""
        if decision.rule == BLOCK_LIST:
            return decision
        is_automatic = decision.action in {"block", "detox"}
        with self._lock:
            self._recent.append(is_automatic)
            self._automatic += is_automatic
            while len(self._recent) > (limits.posts if limits else 0):
                self._automatic -= self._recent.popleft()
            most = limits.share * limits.posts if limits else 0
            self.is_open = self._automatic > most * (_CLOSING if self.is_open else 1)
            return replace(decision, action="review", rule=RULE) if self.is_open and is_automatic else decision

"""Gets one meme's second opinion, within the budget and the deadline, or says why there is none."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from cachetools import TTLCache

from inference.errors import DependencyDown, SetupError
from inference.interpret.interpreter import Interpreter
from inference.interpret.opinion import Meme, Opinion
from inference.interpret.store import Reading, Store
from inference.judge import Judge
from inference.pictures.gate import Gate


class Budget:
    """So many in any minute."""

    def __init__(self, most: int) -> None:
        self._spent: TTLCache[object, None] = TTLCache(most, ttl=60)

    def take(self) -> bool:
        if len(self._spent) >= self._spent.maxsize:
            return False
        self._spent[object()] = None
        return True


@dataclass
class Consultant:
    """May be called from many threads."""

    judge: Judge
    store: Store

    def __post_init__(self) -> None:
        settings = self.judge.runtime.settings
        self.interpreter = Interpreter(settings, self.judge.stopwatch)
        self._gate = Gate(settings.interpreter_concurrency)
        self._budget = Budget(settings.interpreter_budget)
        # The client's time-out is for each read, so only a thread of its own can be left to a server that drips.
        self._requests = ThreadPoolExecutor(settings.interpreter_concurrency, "interpreter")
        self._in_hand: dict[str, Future[Reading | None]] = {}
        self._lock = threading.Lock()

    def consult(self, meme: Meme, until: float) -> Opinion:
        """`until` is on the monotonic clock. A stored reading, or one that is on its way, costs no budget."""
        key, models = self.interpreter.key(meme), self.judge.models
        with self._lock:
            reading, coming = self.store.get(key), self._in_hand.get(key)
            if not reading and not coming:
                if not self._budget.take():
                    return Opinion("over_budget")
                coming = self._in_hand[key] = self._requests.submit(self._read, meme, key, until)
        try:
            reading = reading or (coming.result(until - time.monotonic()) if coming else None)
        except (DependencyDown, SetupError, TimeoutError) as error:
            # Not even a wrong key stops the worker, which has the fast path's verdicts to give.
            return Opinion("past_deadline") if time.monotonic() >= until else Opinion("unavailable", cause=str(error))
        if reading is None:
            return Opinion("declined")
        if models.interpreted is None:
            return Opinion("interpreted", reading)
        (score,) = models.weigh(models.evidence(self._decoded(meme).frame, meme.caption), [reading.text])
        return Opinion("interpreted", reading, round(float(score), 4))

    def _decoded(self, meme: Meme) -> Meme:
        """Memory would not hold many large pictures at once."""
        with self._gate.admitting(meme.picture.pixels):
            meme.frame.load()
        return meme

    def _read(self, meme: Meme, key: str, until: float) -> Reading | None:
        try:
            if reading := self.interpreter.read(self._decoded(meme), until):
                self.store.put(key, reading)
            return reading
        finally:
            with self._lock:
                del self._in_hand[key]

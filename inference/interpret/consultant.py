"""Gets one meme's second opinion, within the budget and the deadline, or says why there is none."""

import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass

from cachetools import TTLCache

from inference.errors import DependencyDown, SetupError
from inference.interpret.interpreter import Interpreter
from inference.interpret.opinion import Meme, Opinion
from inference.interpret.store import Reading, Store
from inference.judge import Judge
from inference.pictures.gate import Gate

_EXPECTED = (DependencyDown, SetupError, TimeoutError)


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
    """May be called from many threads. Each reads its own meme, so none is held once its caller has given up."""

    judge: Judge
    store: Store

    def __post_init__(self) -> None:
        settings = self.judge.runtime.settings
        self.interpreter = Interpreter(settings, self.judge.stopwatch)
        self._gate = Gate(settings.interpreter_concurrency)
        self._budget = Budget(settings.interpreter_budget)
        self._turns = threading.Semaphore(settings.interpreter_concurrency)
        self._in_hand: dict[str, Future[Reading | None]] = {}
        self._lock = threading.Lock()

    def consult(self, meme: Meme, until: float) -> Opinion:
        """`until` is on the monotonic clock. A stored reading, or one that is on its way, costs no budget."""
        key, models = self.interpreter.key(meme), self.judge.models
        with self._lock:
            reading, coming = self.store.get(key), self._in_hand.get(key)
            if is_first := not reading and not coming:
                if not self._budget.take():
                    return Opinion("over_budget")
                coming = self._in_hand[key] = Future()
        try:
            if is_first:
                reading = self._read_for_all(meme, key, until)
            elif coming and not reading:
                reading = coming.result(until - time.monotonic())
        except _EXPECTED as error:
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

    def _read_for_all(self, meme: Meme, key: str, until: float) -> Reading | None:
        """Others who ask about the same meme meanwhile get the same outcome."""
        try:
            reading = self._read(meme, until)
            if reading:
                self.store.put(key, reading)
        except BaseException as error:
            # A new error: this one's traceback would tie the picture into a cycle with the future.
            self._taken(key).set_exception(
                DependencyDown(str(error) if isinstance(error, _EXPECTED) else "reading it failed")
            )
            raise
        self._taken(key).set_result(reading)
        return reading

    def _taken(self, key: str) -> Future[Reading | None]:
        with self._lock:
            return self._in_hand.pop(key)

    def _read(self, meme: Meme, until: float) -> Reading | None:
        if not self._turns.acquire(timeout=max(0, until - time.monotonic())):
            raise DependencyDown("the interpreter is busy")
        try:
            return self.interpreter.read(self._decoded(meme), until)
        finally:
            self._turns.release()

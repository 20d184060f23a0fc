"""Gets one meme's second opinion, within the budget and the deadline, or says why there is none."""

import threading
import time
from concurrent.futures import Future

from cachetools import TTLCache

from inference.errors import DependencyDown, SetupError
from inference.interpret.cache import Description, DescriptionCache
from inference.interpret.interpreter import Interpreter
from inference.interpret.opinion import Meme, Opinion
from inference.interpret.weigher import Weigher
from inference.pictures.limiter import DecodeLimiter
from inference.settings import InferenceSettings
from inference.timing import Stopwatch

_EXPECTED = (DependencyDown, SetupError, TimeoutError)


class RateLimit:
    """Allows a fixed number of requests in any minute."""

    def __init__(self, most: int) -> None:
        self._spent: TTLCache[object, None] = TTLCache(most, ttl=60)

    def take(self) -> bool:
        if len(self._spent) >= self._spent.maxsize:
            return False
        self._spent[object()] = None
        return True


class Consultant:
    """May be called from many threads. Each reads its own meme, so none is held once its caller has given up."""

    def __init__(
        self, settings: InferenceSettings, cache: DescriptionCache, weigher: Weigher | None, stopwatch: Stopwatch
    ) -> None:
        """With no `weigher`, descriptions get no score."""
        self._cache, self._weigher = cache, weigher
        self._interpreter = Interpreter(settings, stopwatch)
        self.name = self._interpreter.name
        self._limiter = DecodeLimiter(settings.interpreter_concurrency)
        self._rate = RateLimit(settings.interpreter_budget)
        self._turns = threading.Semaphore(settings.interpreter_concurrency)
        self._in_hand: dict[str, Future[Description | None]] = {}
        self._lock = threading.Lock()

    def consult(self, meme: Meme, until: float) -> Opinion:
        """`until` is on the monotonic clock. A description that is cached or on its way costs none of the rate."""
        key = self._interpreter.key(meme)
        with self._lock:
            description, coming = self._cache.get(key), self._in_hand.get(key)
            if is_first := not description and not coming:
                if not self._rate.take():
                    return Opinion("over_budget")
                coming = self._in_hand[key] = Future()
        try:
            if is_first:
                description = self._read_for_all(meme, key, until)
            elif coming and not description:
                description = coming.result(until - time.monotonic())
        except _EXPECTED as error:
            # Not even a wrong key stops the worker, which has the fast path's verdicts to give.
            return Opinion("past_deadline") if time.monotonic() >= until else Opinion("unavailable", cause=str(error))
        if description is None:
            return Opinion("declined")
        if self._weigher is None:
            return Opinion("interpreted", description)
        (score,) = self._weigher.scores(self._decoded(meme), [description.text])
        return Opinion("interpreted", description, round(float(score), 4))

    def _decoded(self, meme: Meme) -> Meme:
        """Memory would not hold many large pictures at once."""
        with self._limiter.admitting(meme.picture.pixels):
            meme.frame.load()
        return meme

    def _read_for_all(self, meme: Meme, key: str, until: float) -> Description | None:
        """Others who ask about the same meme meanwhile get the same outcome."""
        try:
            description = self._read(meme, until)
            if description:
                self._cache.put(key, description)
        except BaseException as error:
            # A new error: this one's traceback would tie the picture into a cycle with the future.
            self._taken(key).set_exception(
                DependencyDown(str(error) if isinstance(error, _EXPECTED) else "reading it failed")
            )
            raise
        self._taken(key).set_result(description)
        return description

    def _taken(self, key: str) -> Future[Description | None]:
        with self._lock:
            return self._in_hand.pop(key)

    def _read(self, meme: Meme, until: float) -> Description | None:
        if not self._turns.acquire(timeout=max(0, until - time.monotonic())):
            raise DependencyDown("the interpreter is busy")
        try:
            return self._interpreter.read(self._decoded(meme), until)
        finally:
            self._turns.release()

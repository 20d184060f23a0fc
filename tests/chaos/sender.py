"""The platform's producer."""

import contextlib
import threading
import time

from tests.streams import raw

_SECONDS_A_SHARE = 10


class Sender:
    def __init__(self, deployment):
        self._deployment, self._turn = deployment, threading.Lock()
        self._producer = self._new_producer()

    def send(self, share):
        """A third at once, so that the fault finds posts in hand, and the rest while it lasts."""
        for number, each in enumerate(share):
            with self._turn:
                self._producer.produce(self._deployment.topic("posts"), each.value, each.id.encode())
                if each.review:
                    self._producer.produce(self._deployment.topic("reviews"), each.review, each.id.encode())
            time.sleep(_SECONDS_A_SHARE / len(share) * (number > len(share) // 3))

    def send_with_bad_headers(self, posts, generator):
        records = [(each.id.encode(), each.value, generator.sample(raw.BAD_HEADERS, 3)) for each in posts]
        batch = raw.batch(records, generator.choice([*raw.CODECS]))
        raw.send(self._deployment, batch, partition=generator.randrange(4))

    def flush(self):
        assert self._producer.flush(120) == 0

    @contextlib.contextmanager
    def stopped(self):
        with self._turn:
            self.flush()
            yield
            self._producer = self._new_producer()

    def _new_producer(self):
        return self._deployment.producer(enable_idempotence=True, message_timeout_ms=0, partitioner="murmur2_random")

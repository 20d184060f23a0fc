"""How long each post past a limit takes to refuse: `prlimit --data=2000000000 python -m benchmarks.refusals`."""

import time

from inference.settings import InferenceSettings
from memedetox.moderator import Pipeline
from streams.posts import read_post
from tests.streams.bad_posts import over_limit

pipeline = Pipeline(InferenceSettings())
for name, (message, _) in over_limit().items():
    started = time.perf_counter()
    error = pipeline.classify(read_post(message, b"key")).error
    print(f"{name}: {error and error.code} in {time.perf_counter() - started:.2f} s")

"""How long each post past a limit takes to refuse: `prlimit --data=2000000000 python -m benchmarks.refusals`."""

import time

from memedetox.startup import ensure_bundle
from moderation.posts.reading import read_post
from moderation.service import ModerationService
from moderation.settings import ModerationSettings
from tests.streams.bad_posts import over_limit

service = ModerationService.load(ensure_bundle(settings := ModerationSettings()), settings)
for name, (message, _) in over_limit().items():
    started = time.perf_counter()
    error = service.judge(read_post(message, b"key")).verdict.error
    print(f"{name}: {error and error.code} in {time.perf_counter() - started:.2f} s")

"""A worker in a process of its own, for the demo and the benchmark."""

import contextlib
import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from inference.errors import SetupError
from memedetox.startup import SELF


@dataclass(frozen=True)
class ChildWorker:
    process: "subprocess.Popen[bytes]"
    log: Path

    @property
    def pid(self) -> int:
        return self.process.pid

    def check(self) -> None:
        if self.process.poll() is not None:
            end = self.log.read_text(errors="replace")[-1500:]
            raise SetupError(f"The worker stopped. The end of {self.log}:\n{end}")


@contextlib.contextmanager
def child_worker(log: Path, *arguments: str, **settings: str) -> Iterator[ChildWorker]:
    """Runs for the length of the block."""
    settings |= {"http_host": "127.0.0.1", "http_port": "0"}
    variables = os.environ | {f"MEMEDETOX_{name.upper()}": value for name, value in settings.items()}
    with log.open("wb") as file, subprocess.Popen([*SELF, "worker", *arguments], env=variables, stderr=file) as process:
        try:
            yield ChildWorker(process, log)
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(20)
            process.kill()

"""A real server on loopback, which a test may kill and start again."""

import os
import subprocess

from tests.support import wait_until


class Server:
    def __init__(self, command, log, is_up, seconds=180, **variables):
        self._command, self._is_up, self._variables = list(map(str, command)), is_up, variables
        self.log, self.process, self._seconds = log, None, seconds

    def __enter__(self):
        try:
            self.start()
            self.wait()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with self.log.open("ab") as log:
            variables = os.environ | self._variables
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log, env=variables, cwd=self.log.parent)

    def wait(self):
        wait_until(lambda: self.process.poll() is not None or self._is_up(), self._command[0], self._seconds)
        assert self.process.poll() is None, self.log.read_text(errors="replace")[-3000:]

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

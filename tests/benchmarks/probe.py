"""A program on a real pseudo-terminal, timed by when given bytes reach that terminal."""

import os
import select
import time
from pathlib import Path

import pexpect


class Probe:
    def __init__(self, *command):
        terminal = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "LANG": "C.UTF-8"}
        self.started = time.perf_counter()
        self._child = pexpect.spawn(
            str(command[0]),
            list(map(str, command[1:])),
            dimensions=(40, 120),
            env=os.environ | terminal,
        )
        self._seen = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._child.close(force=True)

    def send(self, keys):
        os.write(self._child.child_fd, keys.encode())

    def read(self, timeout):
        if select.select([self._child.child_fd], [], [], max(0, timeout))[0]:
            self._seen = self._seen[-200:] + os.read(self._child.child_fd, 1 << 16)
            return self._seen
        return b""

    def rest(self, seconds):
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            self.read(end - time.perf_counter())
        self._seen = b""

    def until(self, text, timeout=120):
        """The moment at which `text` is written."""
        end = time.perf_counter() + timeout
        while text.encode() not in self.read(0.05):
            if time.perf_counter() > end:
                raise TimeoutError(f"{text} never showed")
        self._seen = b""
        return time.perf_counter()

    def peak_megabytes(self):
        status = Path(f"/proc/{self._child.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024

    def share_of_a_core(self, seconds):
        before = self._cpu_seconds()
        self.rest(seconds)
        return (self._cpu_seconds() - before) / seconds

    def _cpu_seconds(self):
        fields = Path(f"/proc/{self._child.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

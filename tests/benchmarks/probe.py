"""A program on a real pseudo-terminal, timed by when given bytes reach that terminal."""

import os
import select
import time
from pathlib import Path

import pexpect

SEND, HELP, PAGE_UP, PAGE_DOWN = "\x13", "\x1bOP", "\x1b[5~", "\x1b[6~"
# What a terminal answers when asked for its cursor and its kind. lnav will not start without.
_ANSWERS = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?62;22c"}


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
        try:
            self._child.close(force=True)
        except pexpect.ExceptionPexpect:
            self._child.wait()  # a large program takes longer to die than pexpect allows

    def send(self, keys):
        os.write(self._child.child_fd, keys.encode())

    def read(self, timeout):
        if select.select([self._child.child_fd], [], [], max(0, timeout))[0]:
            chunk = os.read(self._child.child_fd, 1 << 16)
            for question, answer in _ANSWERS.items():
                if question in chunk:
                    os.write(self._child.child_fd, answer)
            self._seen = self._seen[-200:] + chunk
            return self._seen
        return b""

    def rest(self, seconds):
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            self.read(end - time.perf_counter())
        self._seen = b""

    def settle(self):
        """Wait until the program has stopped working, as after a long load."""
        while self.share_of_a_core(0.5) > 0.2:
            pass

    def key_delay(self, keys, shows):
        self.send(keys)
        pressed = time.perf_counter()
        return self.until(shows) - pressed

    def until(self, text, timeout=30):
        """The moment at which `text` is written."""
        end = time.perf_counter() + timeout
        while text.encode() not in self.read(0.05):
            if time.perf_counter() > end:
                raise TimeoutError(f"{self._child.command} never showed {text}")
        self._seen = b""
        return time.perf_counter()

    def peak_megabytes(self):
        status = Path(f"/proc/{self._child.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024

    def share_of_a_core(self, seconds):
        before = self.cpu_seconds()
        self.rest(seconds)
        return (self.cpu_seconds() - before) / seconds

    def cpu_seconds(self):
        fields = Path(f"/proc/{self._child.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

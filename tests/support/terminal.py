"""The installed program on a real pseudo-terminal."""

import os
import re
import time

import pytest

from koperta.approval.input_gate import QUIET_S
from support.commands import KOPERTA, PATIENCE

pytest.importorskip("termios", reason="needs a pseudo-terminal")

import pexpect
import pyte

SEND, ESCAPE = "\x13", "\x1b"
# The emulator would misread these: keyboard modes, pointer shapes, and sequences wrapped for tmux.
_UNKNOWN = re.compile(rb"\x1b\[[<>=?][0-9;]*u|\x1b\]22;\w*\x07|\x1bP.*?[^\x1b]\x1b\\", re.S)


class Terminal:
    def __init__(self, *arguments, program=KOPERTA, size=(80, 24), cwd=None, **variables):
        self.screen = pyte.Screen(*size)
        self.output = b""
        self._text = ""
        self._started_at, self._start_took = time.monotonic(), 0.0
        self._stream = pyte.ByteStream(self.screen)
        environment = os.environ | {"TERM": "xterm-256color", "COLORTERM": "truecolor"} | variables
        self.child = pexpect.spawn(
            str(program), list(map(str, arguments)), dimensions=size[::-1], cwd=cwd, env=environment
        )
        self.child.delaybeforesend = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.child.close(force=True)
        except pexpect.ExceptionPexpect:
            self.child.wait()  # it has been killed, which on a busy machine takes a while

    @property
    def text(self):
        self._text = self._text or "\n".join(self.screen.display)
        return self._text

    def send(self, keys):
        self.child.send(keys.encode())

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert time.monotonic() < deadline, f"never held on:\n{self.text}"
            self._read()
        return result

    def sees(self, *texts):
        self.until(lambda: all(text in self.text for text in texts))

    def sees_prompt(self, *texts):
        self.sees("Esc Later", *texts)
        self.settle()

    def settle(self):
        """Waits out the quiet time, which is the behaviour itself: a key would start it again.

        A slow app notes its own paint late. Its start has shown how slow it is.
        """
        quiet_until = time.monotonic() + QUIET_S + max(QUIET_S, self._start_took / 2)
        self.until(lambda: time.monotonic() > quiet_until)

    def exit_code(self):
        self.until(lambda: self.child.flag_eof)
        return self.child.wait()

    def _read(self):
        try:
            chunk = self.child.read_nonblocking(1 << 17, timeout=0.02)
        except (pexpect.TIMEOUT, pexpect.EOF):
            return
        self._start_took = self._start_took or time.monotonic() - self._started_at
        self.output, self._text = self.output + chunk, ""
        self._stream.feed(_UNKNOWN.sub(b"", chunk))

"""A real redis-server of the test's own, on a free loopback port, that keeps nothing on disk."""

import itertools
import os
import shutil
import socket
import subprocess
import time
from contextlib import suppress

import pytest

from support.commands import PATIENCE

# To try another server, such as Valkey, name its program in this variable.
PROGRAM = os.environ.get("KOPERTA_TEST_SERVER", "redis-server")

# The system gives out no port this low by itself, and each test process has its own hundred. So
# none is taken before its server has started, or while that restarts.
_FIRST_PORT = 10_000 + os.getpid() % 200 * 100
_PORTS = itertools.cycle(range(_FIRST_PORT, _FIRST_PORT + 100))


def require(*programs):
    """Skips the test without these programs, unless `.ci/run` has said that none may skip."""
    for program in programs:
        if shutil.which(program) is None:
            give_up = pytest.fail if os.environ.get("KOPERTA_TEST_NO_SKIPS") else pytest.skip
            give_up(f"{program} is not installed")


def free_port():
    for port in itertools.islice(_PORTS, 100):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise RuntimeError(f"No port from {_FIRST_PORT} on is free.")


class RedisServer:
    def __init__(self, folder, *options):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.arguments = ["--bind", "127.0.0.1", "--port", self.port, "--save", "", *options]
        self._log = folder / "server.log"
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        """Returns once this very process says that it listens, so the port is nobody else's."""
        with self._log.open("wb") as log:
            command = [PROGRAM, *map(str, self.arguments)]
            self.process = subprocess.Popen(command, cwd=self._log.parent, stdout=log, stderr=log)
        deadline = time.monotonic() + PATIENCE
        while b"ready to accept connections" not in self._log.read_bytes().lower():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"The server did not start:\n{self._log.read_text()}")
            time.sleep(0.005)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart_empty(self):
        self.kill()
        self.start()

    def command(self, *words):
        import redis

        with redis.Redis(host="127.0.0.1", port=self.port, protocol=2) as client:
            client.response_callbacks.clear()
            return client.execute_command(*words)

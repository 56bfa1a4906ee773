import asyncio
import inspect
import os
import subprocess

import pytest
from hypothesis import settings
from support.commands import KOPERTA
from support.converse import converse  # noqa: F401
from support.redis_server import PROGRAM, RedisServer, require
from support.runs import FolderRun, LinesRun

# Only `.ci/clients` starts these, since the real clients must be kept from your account.
collect_ignore = ["clients"]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if not inspect.iscoroutinefunction(test := pyfuncitem.obj):
        return None
    names = inspect.signature(test).parameters
    asyncio.run(test(**{name: pyfuncitem.funcargs[name] for name in names}))
    return True


@pytest.fixture(scope="session")
def no_clients(tmp_path_factory):
    """A folder for the PATH, with a `claude` and a `codex` that only fail."""
    folder = tmp_path_factory.mktemp("clients")
    for name in ("claude", "codex"):
        (folder / name).write_text("#!/bin/sh\nexit 1\n")
        (folder / name).chmod(0o755)
    return folder


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch, no_clients):
    """No test sees or touches the real user's settings, drafts, terminal, tmux or clients."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("KOPERTA_HOME", str(folder))
    monkeypatch.setenv("TMUX_TMPDIR", str(folder))
    if "KOPERTA_TEST_CLIENTS" not in os.environ:
        monkeypatch.setenv("PATH", str(no_clients), prepend=os.pathsep)
    for name in (
        "NO_COLOR",
        "TMUX",
        "KOPERTA_REDIS_PASSWORD",
        "SSH_AUTH_SOCK",
        "VISUAL",
        "EDITOR",
        "VTE_VERSION",
        "WT_SESSION",
        "KITTY_WINDOW_ID",
    ):
        monkeypatch.delenv(name, raising=False)
    # The tests may be run by a coding agent, whose conversation no hook must take for its own.
    for name in [
        name for name in os.environ if name.startswith(("CLAUDE", "CODEX", "KOPERTA_STARTED"))
    ]:
        monkeypatch.delenv(name)
    return folder


@pytest.fixture
def run(tmp_path):
    return FolderRun(tmp_path / "shop")


@pytest.fixture
def lines(tmp_path):
    return LinesRun(tmp_path / "shop")


@pytest.fixture(params=[FolderRun, LinesRun])
def either(request, tmp_path):
    return request.param(tmp_path / "shop")


@pytest.fixture
def server(tmp_path_factory):
    require(PROGRAM)
    with RedisServer(tmp_path_factory.mktemp("server")) as started:
        yield started


@pytest.fixture
def spawn():
    """Starts koperta, or another program, in the background, and ends it with the test."""
    children = []

    def start(*arguments, program=KOPERTA, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [str(word) for word in (program, *arguments)]
        children.append(subprocess.Popen(command, encoding="utf-8", **pipes | options))
        return children[-1]

    yield start
    for child in children:
        with child:
            child.kill()

import asyncio
import gc
import inspect
import os
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from support.clocks import let_file_clock_move, lift_time_limits
from support.commands import KOPERTA, PATIENCE
from support.converse import converse  # noqa: F401
from support.redis_server import PROGRAM, RedisServer, require
from support.runs import FolderRun, LinesRun

from koperta.checkpoints import series

# Only `.ci/clients` starts these, since the real clients must be kept from your account.
collect_ignore = ["clients"]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

_START_WORKER = series._start_worker


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers():
    """The tests wait for a third of their time, so one worker does not keep a core busy."""
    return (yield) + 2


def pytest_collection_finish():
    lift_time_limits()
    # By default, a tenth of a screen test's time would go into collecting garbage.
    gc.freeze()
    gc.set_threshold(15_000, 60, 100)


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


@pytest.fixture(scope="session")
def homes(tmp_path_factory):
    return tmp_path_factory.mktemp("homes")


@pytest.fixture(autouse=True)
def home(homes, monkeypatch, no_clients):
    """No test sees or touches the real user's settings, drafts, terminal, tmux or clients."""
    folder = Path(tempfile.mkdtemp(dir=homes))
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


@pytest.fixture(autouse=True)
def signal_handlers():
    """A command that is run in this process takes over the signals, and would keep Ctrl+C."""
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    yield
    for number, handler in before.items():
        if signal.getsignal(number) != handler:
            signal.signal(number, handler)


@pytest.fixture(autouse=True)
def no_checkpoint_worker(monkeypatch):
    """Each turn would start a process that outlives the test. Its work is left to a reader."""
    monkeypatch.setattr(series, "_start_worker", lambda folder: None)
    monkeypatch.setattr(series, "_LONGEST_WAIT_S", 0)


@pytest.fixture
def checkpoints(no_checkpoint_worker, monkeypatch):
    """Has checkpoints taken as they are asked for.

    No write shares its time with a checkpoint or a call, however quickly a test makes them.
    """
    now = series.Series.now

    def moment_of_its_own(self):
        let_file_clock_move(self.folder / "about.json")
        moment = now(self)
        let_file_clock_move(self.folder / "about.json")
        return moment

    monkeypatch.setattr(series.Series, "now", moment_of_its_own)
    monkeypatch.setattr(series, "_start_worker", _START_WORKER)
    monkeypatch.setattr(series, "_LONGEST_WAIT_S", PATIENCE)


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

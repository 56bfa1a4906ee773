import json
import os
import time

import pytest
from support.conversations import FakeClient

from koperta.hooks import listening, permission_request
from koperta.store import watchers
from koperta.store.watchers import watching


@pytest.fixture
def project(tmp_path):
    (tmp_path / "shop").mkdir()
    return (tmp_path / "shop").resolve()


@pytest.fixture(autouse=True)
def user_folder(tmp_path, monkeypatch):
    """The user's own settings are never the real ones."""
    folder = tmp_path / "user"
    folder.mkdir()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    return folder


@pytest.fixture
def start_client(project, monkeypatch):
    monkeypatch.setattr(permission_request, "_POLL_S", 0.01)
    monkeypatch.setattr(watchers, "RESTART_S", 0)
    monkeypatch.setattr(listening, "_POLL_S", 0.02)
    clients = []

    def start(name):
        clients.append(FakeClient(name, project))
        return clients[-1]

    yield start
    for client in clients:
        client.close()


@pytest.fixture
def claude(start_client, project, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))
    monkeypatch.setenv("CLAUDE_PID", str(os.getpid()))
    return start_client("claude-code")


@pytest.fixture
def codex(start_client):
    return start_client("codex")


@pytest.fixture(params=["claude", "codex"])
def client(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def watched(project):
    with watching([project]):
        yield


@pytest.fixture
def window(claude, user_folder, monkeypatch):
    """Gives Claude Code a window. Returns a function that sets what it is doing."""
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "cli")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ATTENDED", "1")
    note = user_folder / ".claude" / "sessions" / f"{os.getpid()}.json"
    note.parent.mkdir(parents=True)

    def show(status):
        # A little ahead, since the clock may not have moved since the last event.
        fields = {"status": status, "statusUpdatedAt": time.time() * 1000 + 20}
        note.write_text(json.dumps({"sessionId": claude.session} | fields), "utf-8")

    return show

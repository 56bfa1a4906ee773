import pytest
from support.redis_server import require
from support.relays import FarSide, Keys, RunningRelay


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    require("ssh-keygen")
    return Keys(tmp_path_factory.mktemp("keys"))


@pytest.fixture
def quickly(monkeypatch):
    """Shortens the waits that only stand for a slow network."""
    for module in ("lease", "source"):
        monkeypatch.setattr(f"koperta.relay.{module}.BEAT_S", 0.2)
    for module in ("mailbox", "publisher", "sending", "source"):
        monkeypatch.setattr(f"koperta.relay.{module}._RETRY_PAUSE_S", 0.05)
    monkeypatch.setattr("koperta.relay.relay._STOP_CHECK_S", 0.05)
    monkeypatch.setattr("koperta.relay.server.LONGEST_BLOCK_S", 0.1)


@pytest.fixture
def start_relay(server, keys, quickly):
    """Starts a relay on the test's server, and returns once it has published its runs."""
    relays = []

    def start(*paths, url=server.url, signers=keys.signers, **options):
        relays.append(RunningRelay(url, paths, signers, **options))
        relays[-1].has_said("Publishing")
        return relays[-1]

    yield start
    for relay in relays:
        relay.stop()


@pytest.fixture
def far_side(server, keys, quickly):
    sides = []

    def connect(url=server.url, key=keys.reviewer, **options):
        sides.append(FarSide(url, key, **options))
        return sides[-1]

    yield connect
    for side in sides:
        side.source.close()

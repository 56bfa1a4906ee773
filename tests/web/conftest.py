import pytest
from support.runs import FolderRun


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """One server for a module's tests, with a home of its own and a project ready for each."""
    from support.serving import Server  # It skips the test where there is no pseudo-terminal.

    folder = tmp_path_factory.mktemp("served").resolve()
    runs = [FolderRun(folder / f"shop{number:02}") for number in range(28)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KOPERTA_HOME", str(folder / "home"))
        with Server(*(run.project for run in runs)) as server:
            server.home, server.spare_runs = folder / "home", runs
            yield server


@pytest.fixture
def shop(served, home, monkeypatch):
    """A run that the shared server follows. The test itself gets that server's home."""
    monkeypatch.setenv("KOPERTA_HOME", str(served.home))
    return served.spare_runs.pop()

import os

import pytest

from clients.desk import Desk


@pytest.fixture
def desk(home, monkeypatch):
    if "KOPERTA_TEST_CLIENTS" not in os.environ:
        pytest.exit("Start these tests with .ci/clients, which keeps them from your account.", 2)
    with Desk(monkeypatch) as desk:
        yield desk

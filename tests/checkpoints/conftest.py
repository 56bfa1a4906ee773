import pytest
from support.changes import STEPS
from support.checkpoints import Worker, put
from support.git import commit


@pytest.fixture
def project(tmp_path):
    for name in ("vat.cs", "login.cs", "cart.cs"):
        put(tmp_path / "shop", name, STEPS)
    put(tmp_path / "shop", ".gitignore", ".env\nbin/\n")
    commit(tmp_path / "shop")
    return tmp_path / "shop"


@pytest.fixture
def agent(project):
    return Worker(project)

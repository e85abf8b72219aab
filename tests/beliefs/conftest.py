import pytest
from support import ROOT

import agentcf


@pytest.fixture(scope="session")
def invoice_store(tmp_path_factory):
    path = tmp_path_factory.mktemp("beliefs") / "store.db"
    with agentcf.Store(path) as store:
        agentcf.Beliefs(store).import_table(ROOT / "examples" / "beliefs.csv")
    return path


@pytest.fixture
def store(invoice_store, tmp_path):
    """Five beliefs: code, vp, rush, vendor and tax."""
    (tmp_path / "store.db").write_bytes(invoice_store.read_bytes())
    with agentcf.Store(tmp_path / "store.db") as opened:
        yield opened


@pytest.fixture
def beliefs(store):
    return agentcf.Beliefs(store)

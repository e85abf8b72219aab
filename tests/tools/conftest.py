import pytest
from tool_calling import RAIN

import agentcf


@pytest.fixture
def store(tmp_path):
    with agentcf.Store(tmp_path / "store.db") as opened:
        yield opened


@pytest.fixture
def everything(store):
    """A toolset that offers every tool."""
    from agentcf.evolve import Bank

    return agentcf.Toolset(
        store, models={"rain": agentcf.parse(RAIN)}, beliefs=agentcf.Beliefs(store), bank=Bank(store)
    )

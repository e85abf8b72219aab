import pytest
from support.tool_calling import RAIN

import agentcf


@pytest.fixture
def store(tmp_path):
    with agentcf.Store(tmp_path / "store.db") as opened:
        yield opened


@pytest.fixture
def everything(store):
    """A toolset that offers every tool."""
    from agentcf.evolve import Bank

    registered = {"models": {"rain": agentcf.parse(RAIN)}, "pipelines": [agentcf.record(lambda: 1)]}
    return agentcf.Toolset(store, **registered, beliefs=agentcf.Beliefs(store), bank=Bank(store))

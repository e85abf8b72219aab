import pytest
from support.routing_scene import PRICES, RAIN, paid, pay

import agentcf
from agentcf import Replayable, Router


@pytest.fixture
def store(tmp_path):
    with agentcf.Store(tmp_path / "store.db") as opened:
        yield opened


@pytest.fixture
def refunds(store):
    @agentcf.record(store=store)
    def refunds(price, limit=100, ledger="main"):
        return price <= limit and pay(price)

    for price in PRICES:
        refunds(price)
    paid.clear()
    return refunds


@pytest.fixture
def router(store, refunds):
    pipeline = Replayable(refunds, simulate={"pay": lambda price: True})
    return Router(store, llm="openai:m", pipelines=[pipeline], models={"garden": RAIN})

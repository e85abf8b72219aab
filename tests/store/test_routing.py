"""The router's and the self-model's own SQL, on both databases."""

import agentcf


def test_episodes_are_found_apart_from_their_replays_and_an_edge_is_kept_once(store):
    @agentcf.record(store=store)
    def refunds(price, limit=100):
        return price <= limit

    for price in (50, 150, 250):
        refunds(price)
    last = agentcf.last_episode()
    router = agentcf.Router(store, pipelines=[refunds])
    assert router.ask(agentcf.WhatIf({"limit": 300}, effect=False)).value == 1
    assert router.episode("last").id == router.episode(last.id[:10]).id == last.id
    for reason in ("first", "second"):
        agentcf.SelfModel(store).suggest("tone", reason=reason)
    assert [each.reason for each in agentcf.SelfModel(store).edges if each.cause == "tone"] == ["second"]

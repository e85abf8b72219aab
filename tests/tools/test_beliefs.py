import pytest

import agentcf


@pytest.fixture
def toolset(store):
    beliefs = agentcf.Beliefs(store)
    beliefs.add("Invoices from Acme are paid within 30 days.", id="terms")
    beliefs.add("Invoices over 5,000 need a second signature.", id="signature")
    beliefs.add("Invoices arrive by post.", id="post")
    return agentcf.Toolset(beliefs=beliefs)


def decide(toolset, *weights):
    influences = [{"belief": belief, "weight": weight} for belief, weight in weights]
    arguments = {"situation": "An invoice.", "action": "pay", "reasoning": "It is due.", "influences": influences}
    return toolset.call("record_decision", arguments)


def test_an_outcome_moves_only_the_beliefs_that_drove_the_decision(toolset, store):
    consulted = toolset.call("consult_beliefs", {"situation": "Two invoices from Acme"})["beliefs"]
    assert consulted[0] == {"id": "terms", "statement": "Invoices from Acme are paid within 30 days.", "strength": 0.5}
    decision = decide(toolset, ("terms", 0.8), ("signature", 0.2), ("post", 0))["decision"]
    outcome = {"decision": decision, "outcome": "failure", "note": None}
    moves = toolset.call("report_outcome", outcome)["moves"]
    assert [move["after"] for move in moves] == pytest.approx([0.5 - 0.15 * 0.8, 0.5 - 0.15 * 0.2, 0.5])
    assert toolset.call("report_outcome", outcome)["status"] == "repeated"
    (move,) = toolset.call("explain_belief", {"belief": "terms"})["moves"]
    assert (move["decision"], move["outcome"], move["source"]) == (decision, "failure", "reported")


@pytest.mark.parametrize(
    ("weights", "words"),
    [([("terms", 0.3)], "sum to 0.3"), ([("tax", 1)], "tax"), ([("terms", 0.5), ("terms", 0.5)], "twice")],
)
def test_bad_weights_come_back_with_the_fault_named(toolset, weights, words):
    assert words in decide(toolset, *weights)["error"]


def test_the_everyday_set_has_no_tool_for_beliefs_or_memory():
    assert agentcf.Toolset().names == (
        *("what_if", "evaluate", "causes", "knockout", "rank_interventions"),
        *("claims", "resolve_claim"),
    )

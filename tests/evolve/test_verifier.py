import pytest
from support.scripted_server import Says

import agentcf
from agentcf import DataError
from agentcf.agent.verification import episode_case, replay_check
from agentcf.evolve import compact
from agentcf.evolve.cases import Case
from agentcf.evolve.edits import Edit
from agentcf.evolve.solver import Decision
from agentcf.evolve.verifier import POLICIES, Verifier

CASE = Case(evidence="The lamp came back after 45 days.", question="Is a refund due?", options=["yes", "no"])
DRAFT = Decision(answer="yes", probabilities={"yes": 0.6, "no": 0.4})
PROPOSAL = compact.parse('replace "45" with "12"\nEdited: yes\nReal: no', CASE, DRAFT)
ROAD = "rain = bernoulli(0.3)\nsprinkler = bernoulli(0.2)\nwet = rain or sprinkler"


def never(*_):
    pytest.fail("The plausibility check ran.")


def proposal(case, edit, edited, real, *settings):
    return compact.parse("\n".join([edit, f"Edited: {edited}", f"Real: {real}", *settings]), case, DRAFT)


def test_code_checks_come_first():
    wrong = PROPOSAL.model_copy(update={"edits": (Edit(op="delete", target="kettle"),)})
    result = Verifier(never).verify(CASE, wrong)
    assert (result.accepted, result.by, result.plausibility) == (False, "code", 0)


@pytest.mark.parametrize(
    "alone, by_passage, accepting",
    [
        (0.9, [0.9, 0.5], "ignore veto positive vote"),
        (0.9, [0.5], "ignore veto vote"),
        (0.9, [], "ignore veto vote"),
        (0.9, [0.9, 0.1], "ignore vote"),
        (0.9, [0.1, 0.1], "ignore"),
        (0.5, [0.5], "ignore veto"),
        (0.1, [0.9, 0.9], "vote"),
        (0.1, [0.5], ""),
    ],
)
def test_each_policy_weighs_the_documents_in_its_own_way(tmp_path, alone, by_passage, accepting):
    (tmp_path / "rules.md").write_text("\n\n".join(["Parking.", *(f"Refund rule {each}" for each in by_passage)]))

    def judge(case, proposal, passages):
        return float(passages[0].split()[-1]) if passages else alone

    results = {each: Verifier(judge, policy=each, documents=tmp_path).verify(CASE, PROPOSAL) for each in POLICIES}
    assert [each for each in POLICIES if results[each].accepted] == accepting.split()
    assert (len(results["ignore"].passages), len(results["veto"].passages)) == (0, len(by_passage))


def test_a_model_sees_the_edited_case_as_hypothetical_and_then_the_nearest_passage(hosted, tmp_path):
    (tmp_path / "rules.txt").write_text("No refund is due on lamps.\n\nParking is free.")
    hosted.script = [Says("sound", first_tokens={"sound": 0.9, "fl": 0.1}), Says("flawed", first_tokens={"fl": 1})]
    result = Verifier("openai", documents=[tmp_path / "rules.txt"]).verify(CASE, PROPOSAL)
    alone, grounded = (each["messages"][-1]["content"] for each in hosted.requests)
    assert 'Hypothetical evidence: "The lamp came back after 12 days."' in alone
    assert {*grounded.splitlines()} - {*alone.splitlines()} == {'Reference: "No refund is due on lamps."'}
    assert (result.verdict, result.plausibility) == ("reject", pytest.approx(0.45))


def test_mistakes_in_setting_up_are_named(tmp_path):
    for arguments, message in [
        ({"policy": "strict"}, "not an acceptance policy"),
        ({"documents": tmp_path / "missing"}, "does not exist"),
        ({"documents": tmp_path}, "hold no text"),
    ]:
        with pytest.raises(DataError, match=message):
            Verifier(never, **arguments)
    with pytest.raises(DataError, match="number from 0 to 1"):
        Verifier(lambda *_: 7).verify(CASE, PROPOSAL)


def road(given, model=ROAD, evidence="It rained."):
    return Case(evidence=evidence, question="Wet?", options=["yes", "no"], model=model, outcome="wet", given=given)


@pytest.mark.parametrize(
    "given, edited, real, verdict, plausibility",
    [
        ("rain", "no", "yes", "pass", 0.8),
        ("rain, sprinkler", "no", "yes", "reject", 0),
        ("rain, sprinkler", "yes", "yes", "pass", 1),
        ("rain", "no", "no", "reject", 0),
    ],
)
def test_the_engine_checks_both_ends_of_the_claimed_effect(given, edited, real, verdict, plausibility):
    case = road(given)
    result = Verifier(never).verify(case, proposal(case, 'delete "rained"', edited, real, 'Set: "rain" = "no"'))
    assert (result.by, result.verdict, result.plausibility) == ("engine", verdict, pytest.approx(plausibility))


def test_an_effect_that_the_model_leaves_open_is_not_accepted():
    case = road("rain, wet", model="rain -> wet")
    result = Verifier(never).verify(case, proposal(case, 'delete "rained"', "no", "yes", 'Set: "rain" = "0"'))
    assert (result.accepted, result.verdict, result.by) == (False, "flag", "engine")


@pytest.mark.parametrize("setting", ['"snow" = "1"', '"wet" = "0"', '"rain" = "0] | wet) + P(wet[rain=1"'])
def test_a_setting_that_does_not_fit_the_model_is_rejected(setting):
    case = road("rain")
    result = Verifier(never).verify(case, proposal(case, 'delete "rained"', "no", "yes", f"Set: {setting}"))
    assert (result.accepted, result.by) == (False, "code")


def test_withholding_a_channel_forgets_its_fact():
    case = road("rain", evidence={"rain": "yes", "day": "Monday"})
    result = Verifier(never).verify(case, proposal(case, 'withhold "rain"', "no", "yes"))
    assert (result.accepted, result.plausibility) == (True, pytest.approx(0.7 * 0.8))


def test_an_edit_outside_the_model_is_judged_for_plausibility_and_says_so():
    case = road("rain", evidence={"rain": "yes", "day": "Monday"})
    result = Verifier(lambda *_: 1).verify(case, proposal(case, 'withhold "day"', "yes", "yes"))
    assert (result.by, "not computed" in result.reason) == ("llm", True)


@pytest.mark.parametrize(
    "edit, edited, verdict",
    [
        ('replace "100" with "200"', "paid", "pass"),
        ('replace "150" with "90"', "paid", "pass"),
        ('replace "100" with "120"', "paid", "reject"),
        ('replace "100" with "lots"', "paid", "reject"),
        ('replace "kettle" with "lamp"', "paid", "flag"),
    ],
)
def test_a_replay_checks_the_effect_and_runs_no_tool(edit, edited, verdict):
    calls = []

    @agentcf.tool
    def price(item):
        calls.append(item)
        return 150

    @agentcf.record
    def refund(item, limit=100):
        return "paid" if price(item) <= limit else "refused"

    refund("kettle")
    case = episode_case(agentcf.last_episode(), "How does it end?", ["paid", "refused"])
    assert case.text == "item: kettle\nlimit: 100\nprice: 150"
    result = Verifier(never, replay=replay_check(refund)).verify(case, proposal(case, edit, edited, "refused"))
    assert (result.verdict, calls) == (verdict, ["kettle"])

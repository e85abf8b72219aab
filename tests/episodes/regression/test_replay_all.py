import json
import random
import time
from datetime import UTC, datetime, timedelta

import pytest
from support.fake_providers import KEY, Provider

import agentcf
from agentcf import Change, ReplayError
from agentcf.episodes.control_arm import UNDONE
from agentcf.episodes.episode import default_folder
from agentcf.episodes.regression.arms import RESENT
from agentcf.episodes.regression.result import kept_checks

RULES = "Pay what is asked."
paid = []


class Shop:
    """Its model doubles an amount of 1 if told to, and pays 2 in full only if told to."""

    def __init__(self, simulate=lambda amount: amount):
        paid.clear()
        self.provider, self.drifted = Provider(self.reply), False
        self.client = agentcf.wrap(self.provider.openai(max_retries=0))
        self.pay = agentcf.tool(name="pay", simulate=simulate)(lambda amount: paid.append(amount) or amount)

    def reply(self, body):
        rules, amount = body["messages"][0]["content"], int(body["messages"][-1]["content"])
        wrong = (amount == 1 and ("Double" in rules or self.drifted)) or (amount == 2 and "full" not in rules)
        return str(amount + 10 * wrong)

    def agent(self, rules=RULES, then=lambda amount: amount, **options):
        @agentcf.record(name="shop", score=lambda run: run.outcome == run.inputs["amount"], **options)
        def run(amount):
            messages = [{"role": "system", "content": rules}, {"role": "user", "content": str(amount)}]
            reply = self.client.chat.completions.create(model="scripted", messages=messages)
            return self.pay(then(int(reply.choices[0].message.content)))

        return run

    def recorded(self, *amounts):
        episodes = [(self.agent()(each), agentcf.last_episode())[1] for each in amounts]
        self.provider.requests.clear()
        paid.clear()
        return episodes


def verdicts(check):
    return [each.verdict for each in check.runs]


@pytest.mark.parametrize("in_code", [False, True])
def test_an_edit_that_fixes_one_run_and_breaks_another_is_a_regression_and_pays_nothing(in_code):
    shop, rules = Shop(), "Pay in full. Double it."
    episodes = shop.recorded(1, 2, 3)
    edit = (shop.agent(rules),) if in_code else (shop.agent(), Change.prompt(RULES, rules))
    check = agentcf.replay_all(None, *edit)
    assert verdicts(check) == ["broken", "fixed", "unchanged"] and check.broken[0].episode == episodes[0].id
    assert (bool(check), check.regressed, check.effect.value, paid) == (False, True, 0, [])
    assert check.model_calls == len(shop.provider.requests) and (UNDONE in str(check)) == in_code
    assert sum(body["messages"][-1]["content"] == "3" for body in shop.provider.requests) == 2
    assert str(check).startswith("Regression: of 3 runs of shop, the edit broke 1 and fixed 1.")
    assert "calls pay(amount=11)" in str(check) and "Your edit changed request 1 of 1" in str(check)


@pytest.mark.usefixtures("in_process")
class TestWithNoWorker:
    def test_runs_that_the_edit_does_not_reach_call_neither_the_model_nor_the_score(self):
        shop = Shop()
        check = agentcf.replay_all(shop.recorded(1, 2), shop.agent(), score=lambda run: pytest.fail("scored"))
        assert (check.passed, verdicts(check), shop.provider.requests) == (True, ["unchanged"] * 2, [])

    def test_an_edit_after_the_last_request_is_judged_with_no_model_call(self):
        shop = Shop()
        check = agentcf.replay_all(shop.recorded(1, 3), shop.agent(then=lambda x: min(x, 2)), allow_broken=1)
        assert (check.passed, verdicts(check), shop.provider.requests) == (True, ["unchanged", "broken"], [])

    @pytest.mark.parametrize("then", [lambda x: x, lambda x: x + 100])
    def test_a_model_that_has_drifted_is_not_blamed_on_the_edit(self, then):
        shop = Shop()
        episodes, shop.drifted = shop.recorded(1), True
        check = agentcf.replay_all(episodes, shop.agent("Please pay what is asked.", then))
        assert not check.regressed and verdicts(check) == ["flaky" if then(0) == 0 else "untested"]

    def test_an_edit_to_both_requests_and_logic_is_held_against_the_recorded_requests(self):
        shop = Shop()
        check = agentcf.replay_all(shop.recorded(3), shop.agent("Pay up.", lambda x: x + 1))
        assert verdicts(check) == ["broken"] and RESENT in str(check) and paid == []
        assert [body["messages"][0]["content"] for body in shop.provider.requests[:2]] == ["Pay up.", RULES]

    def test_a_run_that_needs_an_unrecorded_write_is_no_pass(self):
        shop = Shop(simulate=None)
        episodes, edited = shop.recorded(1, 3), shop.agent("Double it.")
        check = agentcf.replay_all(episodes, edited)
        assert (verdicts(check), check.passed, check.regressed, paid) == (["untested", "unchanged"], False, False, [])
        assert "simulate=" in check.untested[0].reason and "1 could not be tested" in check.headline
        assert agentcf.replay_all(episodes, edited, allow_untested=1).passed

    def test_what_cannot_be_read_or_repeated_is_listed(self):
        shop = Shop()
        shop.recorded(3)
        agentcf.record(name="other")(lambda: 1)()
        (default_folder() / "torn.jsonl").write_text("not an episode\n")
        check = agentcf.replay_all(None, shop.agent(then=lambda _: time.time_ns()), allow_untested=9)
        assert (check.passed, verdicts(check)) == (False, ["untested"] * 2)
        assert "not deterministic" in check.runs[0].reason and "torn.jsonl" in check.runs[1].reason

    def test_a_provider_that_is_down_is_no_pass_and_is_not_pressed(self):
        shop = Shop()
        episodes, shop.provider.policy = shop.recorded(3, 4, 5), lambda body: 503
        check = agentcf.replay_all(episodes, shop.agent("Pay."))
        assert (check.passed, check.regressed, check.model_calls) == (False, False, 6)
        assert "HTTP 503" in str(check)

    def test_the_budget_is_kept_and_a_gate_that_it_stops_does_not_pass(self):
        shop = Shop()
        check = agentcf.replay_all(shop.recorded(1, 3), shop.agent("Double it."), max_calls=7, allow_untested=2)
        assert (len(shop.provider.requests), check.model_calls, check.passed) == (7, 7, False)
        assert "Raise max_calls" in check.notes[0]

    def test_runs_are_chosen_by_date_and_score(self):
        shop = Shop()
        good, bad = shop.recorded(1, 2)
        today = bad.started.date()

        def chosen(**options):
            return [each.episode for each in agentcf.replay_all(None, shop.agent(), **options).runs]

        assert (chosen(min_score=1), chosen(max_score=0, since=today, until=today)) == ([good.id], [bad.id])
        with pytest.raises(ReplayError, match="no run of `shop`"):
            chosen(since=datetime.now(UTC) + timedelta(hours=1))

    def test_an_edited_default_is_an_edit_for_the_runs_that_took_it(self):
        old = agentcf.record(name="sell")(lambda price, limit=5: price <= limit)
        new = agentcf.record(name="sell")(lambda price, limit=2: price <= limit)
        old(3, limit=5), old(3)
        assert verdicts(agentcf.replay_all(None, new)) == ["unchanged", "broken"]
        assert "Its default is now 2" in str(agentcf.replay(agentcf.last_episode(), new))

    def test_a_broken_run_is_shown_by_what_matters_and_not_by_what_always_varies(self):
        shop, rng = Shop(), random.Random(0)
        note = agentcf.tool(name="note", simulate=lambda pages: None)(lambda pages: None)
        shop.provider.policy = lambda body: f"{rng.randrange(999)} {shop.reply(body)}"

        @agentcf.record(score=lambda run: run.outcome == 1)
        def agent():
            messages = [{"role": "system", "content": RULES}, {"role": "user", "content": "1"}]
            reply = shop.client.chat.completions.create(model="scripted", messages=messages)
            pages, amount = map(int, reply.choices[0].message.content.split())
            return note(pages) or shop.pay(amount)

        agent()
        (broken,) = agentcf.replay_all(None, agent, Change.prompt(RULES, "Double it.")).broken
        assert (broken.changed.did[0], broken.control.did[0]) == ("calls pay(amount=11)", "calls pay(amount=1)")

    def test_a_misspelt_change_does_not_pass_for_a_harmless_one(self):
        shop = Shop()
        with pytest.raises(ReplayError, match="applied to no call of any run"):
            agentcf.replay_all(shop.recorded(1), shop.agent(), Change.prompt("Pay wat", "Pay"))

    def test_a_judge_that_errs_does_not_make_a_regression(self):
        shop, rng = Shop(), random.Random(0)
        edited = shop.agent(then=lambda x: x + 1)
        assert agentcf.replay_all(shop.recorded(*range(3, 11)), edited, score=lambda _: rng.random() < 0.7).passed

    def test_the_kept_result_is_private_redacted_and_opens_again(self):
        shop = Shop()
        episodes, agent = shop.recorded(3), shop.agent(redact=lambda text: text.replace("Ada", "[name]"))
        check = agentcf.replay_all(episodes, agent, Change.prompt(RULES, f"Ada's key is {KEY}"))
        text = (path := check.keep()).read_text()
        assert KEY not in text and "Ada" not in text and json.loads(text)["version"] == 1
        assert path.stat().st_mode & 0o777 == 0o600
        assert list(map(str, kept_checks(default_folder(), []))) == [str(check)]

    def test_one_replay_of_edited_code_names_the_request_and_has_a_control(self):
        shop = Shop()
        (episode,), edited = shop.recorded(1), shop.agent("Double it.")
        with pytest.raises(ReplayError, match=r"^Your edit changed request 1 of 1, .*Double it"):
            agentcf.replay(episode, edited)
        result = agentcf.replay(episode, edited, k=4)
        assert str(result).startswith("With the code as it is now, 0 of 4 runs pass, against 4 of 4 unchanged: -100 p")
        result = agentcf.replay(episode, shop.agent(then=lambda x: 5), k=4)
        assert result.effect.value == -1 and "scores 0, and not 1.\nIt calls pay(amount=5)" in str(result)

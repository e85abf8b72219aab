"""The `prospective` suite: the ledger's predictions, each registered before its experiment was run.

`tools` is every resolved prediction, and `no_effect` is its interval moved to A's mean. `--arm llm_only` is asked
afterwards, and is shown only the experiments from before the claim.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select

from agentcf.evals.logged.forecasts import Abstention, Forecast
from agentcf.evals.logged.pairs import Pair, briefing_for, drawn, open_store, read_pairs
from agentcf.evals.logged.scores import ForecastResults, Prediction, Scorer
from agentcf.evals.logged.unaided import ask_unaided
from agentcf.evals.suites import NoData, Run
from agentcf.ledger import Claim, Ledger
from agentcf.results import Figure
from agentcf.store import Store
from agentcf.store.claim_tables import claims
from agentcf.store.store import database_of

NOTHING = (
    "There is nothing to score: no experiment in the store was predicted before it ran. Register a forecast with "
    "`agentcf claims predict NAME 0.7 --interval 0.6 0.8`, then keep the result with `agentcf compare ... --save NAME`."
)


@dataclass(frozen=True)
class Registered:
    claim: Claim
    when: datetime
    of_effect: bool
    """A forecast of the effect becomes one of B by adding A's outcome."""
    pair: Pair

    @property
    def fields(self) -> dict[str, object]:
        return {"id": self.claim.id, "groups": ("all", self.pair.entry.tier, f"route={self.claim.route}")}


def run(run: Run) -> ForecastResults:
    arms = run.chosen_arms(["tools", "no_effect", "llm_only"]) if run.arms else ["tools", "no_effect"]
    most = run.chosen_settings(llm_only=0)["llm_only"]
    with open_store(run.data, NOTHING) as store:
        made = {each.id: each for each in Ledger(store).claims() if each.experiment}
        pairs = read_pairs(store)
        resolved = _resolved(store, made, pairs)
    waiting = sum(each.resolution is None for each in made.values())
    still = f"Predictions that still wait for their experiment: {waiting}."
    if not resolved:
        raise NoData(f"{NOTHING} {still}" if waiting else NOTHING)
    chosen = [resolved[at] for at in drawn(len(resolved), run.limit, run.seed)]

    scorer = Scorer([each.pair for each in chosen])
    llm, predictions = None, {}
    for arm in arms:
        if arm == "llm_only":
            cases = [[briefing_for(each.pair, pairs, each.when, each.of_effect)] for each in chosen]
            llm, said = ask_unaided(run, "prospective", cases, most)
            predictions[arm] = [
                scorer.scored(chosen[at].pair, only, arm=arm, **chosen[at].fields) for at, (only,) in said.items()
            ]
        else:
            predictions[arm] = [_from_ledger(each, arm, scorer) for each in chosen]
    results = scorer.results(run, "prospective", llm, predictions)
    findings = (*results.findings, Figure(name="waiting", value=waiting, text=still))
    return results.model_copy(update={"findings": findings})


def _resolved(store: Store, made: Mapping[str, Claim], pairs: Sequence[Pair]) -> list[Registered]:
    """Each with the first experiment of its name that came after it."""
    predictions = select(claims.c.id, claims.c.registered, claims.c.predicts).where(claims.c.experiment > "")
    with database_of(store).reading() as connection:
        rows = connection.execute(predictions.order_by(claims.c.registered, claims.c.id)).all()
    found = []
    for id, when, predicts in rows:
        if (claim := made.get(id)) and claim.resolution:
            later = [each for each in pairs if each.entry.name == claim.experiment and each.entry.created >= when]
            found += [Registered(claim, when, predicts == "effect", pair) for pair in later[:1]]
    return found


def _from_ledger(each: Registered, arm: str, scorer: Scorer) -> Prediction:
    """With the ledger's own scores, in which "no effect" has the claim's interval moved to A's mean."""
    claim, score, a = each.claim, each.claim.score, each.pair.a.mean
    if claim.estimate is None or score is None:
        return scorer.scored(each.pair, Abstention("The claim states no number."), arm=arm, **each.fields)
    low, high = score.interval or (claim.estimate, claim.estimate)
    shift = a - claim.estimate if arm == "no_effect" else a * each.of_effect
    forecast = Forecast(claim.estimate + shift, (low + shift, high + shift), claim.route if arm == "tools" else None)
    whose = "baseline_" if arm == "no_effect" else ""
    scores = {name: getattr(score, whose + name) for name in ("crps", "interval_score")}
    if arm == "tools" or score.covered is None:
        scores["covered"] = score.covered
    return scorer.scored(each.pair, forecast, arm=arm, **each.fields, **scores)

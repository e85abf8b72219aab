import random
from concurrent.futures import ThreadPoolExecutor

import pytest

import agentcf

PRIORS = {"a": 0.95, "b": 0.5, "c": 0.05, "D": 0.8}


def stocked(store, **options):
    beliefs = agentcf.Beliefs(store, **options)
    beliefs.import_table({"id": list(PRIORS), "statement": list(PRIORS), "strength": list(PRIORS.values())})
    return beliefs


def from_scratch(events, rate):
    """Both rules' strengths, had each decision's final outcomes and best weights been known at its first feedback."""
    outcomes, weights = {}, {}
    for kind, decision, part, value in events:
        if kind == "feedback":
            kept = outcomes.get(decision, {}) if part else {}
            outcomes[decision] = {name: each for name, each in kept.items() if name} | {part: value}
        elif kind == "given" or weights.get((decision, part), [kind])[0] == "reported":
            weights[decision, part] = kind, value
    focused, won, tried = dict(PRIORS), {id: 2 * prior for id, prior in PRIORS.items()}, dict.fromkeys(PRIORS, 2)
    for decision, parts in outcomes.items():
        for part in sorted(parts):
            signal = {"success": 1, "failure": -1, "neutral": 0}[parts[part]]
            for id, weight in weights.get((decision, part), ("", {}))[1].items():
                focused[id] = sorted([0, focused[id] + rate * weight * signal, 1])[1]
                won[id] += weight * (signal == 1)
                tried[id] += weight * abs(signal)
    return focused, {id: won[id] / tried[id] for id in PRIORS}


def strengths(store):
    return [
        {each.id: each.strength for each in agentcf.Beliefs(store, rule=rule).all()}
        for rule in ("focused", "calibrated")
    ]


@pytest.mark.parametrize("seed", range(2))
def test_late_repeated_and_corrected_feedback_gives_what_learning_from_scratch_does(store, seed):
    rng, beliefs, events = random.Random(seed), stocked(store, rate=0.6), []
    made = [beliefs.decide({"x": 1, "Y": 2}, PRIORS).id for _ in range(8)]
    for _ in range(80):
        kind = rng.choice(["feedback", "feedback", "given", "reported"])
        decision, part = rng.choice(made), rng.choice([None, None, "x", "Y"])
        if kind == "feedback":
            beliefs.feedback(decision, value := rng.choice(["success", "failure"] * 2 + ["neutral"]), part=part)
        else:
            value = dict(zip(rng.sample(list(PRIORS), 2), [share := rng.random(), 1 - share], strict=True))
            beliefs.attribute(decision, value, part=part, source=kind)
        events.append((kind, decision, part, value))
        assert strengths(store) == list(map(pytest.approx, from_scratch(events, 0.6)))
    for id in PRIORS:
        assert beliefs.why(id).moves[-1].after == beliefs.get(id).strength


def test_a_correction_undoes_clipping_and_a_stale_repeat_does_not_undo_the_correction(store):
    beliefs = stocked(store)
    first, second = (beliefs.decide("go", ["a"], weights=[1]) for _ in range(2))
    beliefs.feedback(first, "success", key="message 1")
    beliefs.feedback(second, "failure")
    assert beliefs.feedback(first, "success", key="message 2").status == "repeated"
    assert beliefs.feedback(first, "neutral").status == "corrected"
    assert [beliefs.feedback(first, "success", key=f"message {at}").status for at in (1, 2)] == ["repeated"] * 2
    assert beliefs.get("a").strength == pytest.approx(0.8)
    assert [each.status for each in beliefs.bundle(first).outcomes] == ["success", "success", "neutral"]


def test_concurrent_feedback_is_applied_once_each(store, location):
    made = [stocked(store).decide(at, ["b", "c"], weights=[0.5, 0.5]).id for at in range(12)]

    def report(seed):
        beliefs = agentcf.Beliefs(agentcf.Store(location), rate=0.02)
        return [beliefs.feedback(id, True).status for id in random.Random(seed).sample(made, len(made))]

    with ThreadPoolExecutor(4) as pool:
        assert sum(each.count("applied") for each in pool.map(report, range(4))) == 12
    assert strengths(store)[0] == pytest.approx(PRIORS | {"b": 0.62, "c": 0.17})


def test_an_exported_log_can_be_corrected_in_another_store(store, tmp_path):
    beliefs = stocked(store)
    for id in ("one", "two"):
        beliefs.feedback(beliefs.decide(10**30, ["a", "b"], context=[None], weights=[1, 0], id=id), True)
    store.export_to(tmp_path / "export.jsonl")
    assert store.import_from(tmp_path / "export.jsonl") == {}
    with agentcf.Store(tmp_path / "other.db") as other:
        other.import_from(tmp_path / "export.jsonl")
        moved = agentcf.Beliefs(other)
        assert moved.bundles() == beliefs.bundles()
        moved.feedback("one", False)
        assert moved.get("a").strength == pytest.approx(0.95)

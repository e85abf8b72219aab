import math
import random

import pytest

from agentcf.evolve import Decision
from agentcf.evolve.adoption import Rule, Trial, choose_rule, fit_offsets, revision_offsets, shifted


def said(yes):
    return Decision(answer="yes" if yes >= 0.5 else "no", probabilities={"yes": yes, "no": 1 - yes})


def counts(rule, trials):
    pairs = [(t.draft.answer == t.label, rule.decide(t.draft, t.revised).answer == t.label) for t in trials]
    return pairs.count((False, True)), pairs.count((True, False))


@pytest.mark.parametrize("seed", range(15))
def test_the_chosen_rule_is_the_best_of_all_that_harm_at_most_five_percent(seed):
    draw = random.Random(seed)
    trials = []
    for label in draw.choices(["yes", "no"], k=draw.randint(1, 70)):
        revised = said(round(draw.betavariate(*((3, 1.5) if label == "yes" else (2, 2))), 1))
        trials.append(Trial(label, said(round(draw.random(), 1)), revised if draw.random() < 0.9 else None))
    right = sum(trial.draft.answer == trial.label for trial in trials)
    every = [(0, 0)]
    for offsets in ({}, revision_offsets(trials)):
        margins = {shifted(t.revised, offsets).confidence - t.draft.confidence for t in trials if t.revised}
        every += [counts(Rule(margin=margin - 1e-7, offsets=offsets), trials) for margin in margins]

    rule, score = choose_rule(trials)

    assert (score.corrected, score.harmed) == counts(rule, trials)
    assert score.harmed <= 0.05 * right
    assert score.right == right + max(corrected - harmed for corrected, harmed in every if harmed <= 0.05 * right)


def test_a_sure_draft_is_guarded_while_a_doubtful_one_is_corrected():
    rule, _ = choose_rule([Trial("no", said(0.55), said(0.1)), Trial("yes", said(0.95), said(0.1))])
    assert rule.decide(said(0.52), said(0.1)).answer == "no"
    assert rule.decide(said(0.97), said(0.1)).answer == "yes"


def test_with_no_evidence_of_a_gain_every_draft_is_kept():
    rule, _ = choose_rule([Trial("yes", said(0.9), said(0.9)), Trial("no", said(0.1), said(0.1))])
    assert rule.decide(said(0.51), said(0)).answer == "yes"


def test_offsets_take_out_a_bias_of_known_size():
    biased = [
        (said(1 / (1 + math.exp(-(signal + 3)))), "yes" if signal > 0 else "no") for signal in (-2, -1, 1, 2) * 20
    ]
    offsets = fit_offsets(biased)
    assert offsets["no"] - offsets["yes"] == pytest.approx(3, abs=0.01)
    assert all(shifted(decision, offsets).answer == label for decision, label in biased)


def test_cases_with_different_options_get_no_offsets():
    other = Decision(answer="red", probabilities={"red": 0.9, "blue": 0.1})
    assert fit_offsets([(said(0.9), "no"), (other, "blue")] * 10) == {}
    assert shifted(other, {"yes": -5, "no": 5}) == other


@pytest.mark.parametrize("labels", [["yes"], ["yes"] * 4 + ["no"], ["yes"] * 30])
def test_few_or_like_labels_teach_no_rule_that_overturns_a_sure_answer(labels):
    rule, _ = choose_rule([Trial(label, said(0.1), said(0.1 if label == "yes" else 0.001)) for label in labels])
    assert rule.decide(said(0.03), said(0.03)).answer == "no"

"""What an edit really does to a case that has a causal model, and the form in which a replay says the same."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from agentcf.errors import AgentCFError, DataError
from agentcf.evolve.cases import Case
from agentcf.evolve.edits import BadProposal, apply_edits
from agentcf.evolve.proposal import Proposal, Setting
from agentcf.language import Model, parse
from agentcf.language.expression import Expr, Value, equals, had, literal, name, names_in, setting, term
from agentcf.language.printer import unparse
from agentcf.language.query import read_events
from agentcf.quoting import listed, quote

TRUTH = {"yes": True, "true": True, "no": False, "false": False}


@dataclass(frozen=True)
class Chances:
    ranges: dict[str, tuple[float, float]]
    """The least and the most that each option's chance can be."""

    def favours(self, option: str) -> bool | None:
        """Whether an option is the likeliest, or None if the ranges leave that open."""
        low, high = self.ranges[option]
        others = [ends for each, ends in self.ranges.items() if each != option]
        if high == 0 or any(least > high + 1e-9 for least, _ in others):
            return False
        return True if all(low > most + 1e-9 for _, most in others) else None

    def __str__(self) -> str:
        return ", ".join(
            f"{option} {low:.0%}" + (f" to {high:.0%}" if high > low else "")
            for option, (low, high) in self.ranges.items()
        )


@dataclass(frozen=True)
class Effect:
    change: str
    before: Chances
    after: Chances


EffectCheck = Callable[[Case, Proposal], Effect | None]
"""Gives None if the proposal does not say what to change, and raises `BadProposal` if it names what is not there."""


def settings_of(case: Case, proposal: Proposal) -> tuple[Setting, ...]:
    """The proposal's own settings, or else those that its edits make on channels. A time or a cause is no setting."""
    if proposal.settings or isinstance(case.evidence, str):
        return proposal.settings
    if any(edit.op in ("shift_time", "swap_cause") for edit in proposal.edits):
        return ()
    edited = {each.channel: each for each in apply_edits(case, proposal.edits).evidence if not isinstance(each, str)}
    return tuple(
        Setting(name=old.channel, value="" if new is None else new.action if new.action != old.action else new.text)
        for old in case.evidence
        if (new := edited.get(old.channel)) != old
    )


def factual_chances(case: Case) -> Chances:
    """What the model says of the case as it is. A fault here is the case's, and no proposal's."""
    try:
        return _chances(parse(case.model), name(case.outcome), case.options, _facts(case))
    except AgentCFError as error:
        raise DataError(f"The causal model of case {quote(case.id or case.question)} cannot be used: {error}") from None


def computed_effect(case: Case, proposal: Proposal) -> Effect | None:
    """A test that observes swaps the facts about a variable. The others set it, in this same case."""
    before, model = factual_chances(case), parse(case.model)
    settings = settings_of(case, proposal)
    strangers = [each.name for each in settings if each.name not in model.variables]
    if not settings or (strangers and not proposal.settings):
        return None
    if strangers:
        raise BadProposal(f"{quote(strangers[0])} is not in the causal model, which has {listed(model.variables)}.")
    if any(each.name == case.outcome and each.value for each in settings):
        raise BadProposal(f"Setting the outcome, {quote(case.outcome)}, shows nothing. Change one of its causes.")
    observing = proposal.test == "observe"
    forgotten = {each.name for each in settings if observing or not each.value}
    facts = [fact for fact in _facts(case) if forgotten.isdisjoint(names_in(fact))]
    values = [(each.name, literal(_value(each.value))) for each in settings if each.value]
    subject = name(case.outcome)
    if observing:
        facts += [equals(name(variable), value) for variable, value in values]
    elif values:
        subject = had(subject, *(setting(variable, value) for variable, value in values))
    change = ", ".join(
        f"{each.name} {'seen as' if observing else 'set to'} {each.value}" if each.value else f"{each.name} unobserved"
        for each in settings
    )
    try:
        return Effect(change, before, _chances(model, subject, case.options, facts))
    except AgentCFError as error:
        raise BadProposal(f"The causal model refuses {quote(change)}: {error}") from None


def _facts(case: Case) -> tuple[Expr, ...]:
    return read_events(case.given) if case.given.strip() else ()


def _chances(model: Model, subject: Expr, options: Sequence[str], facts: Sequence[Expr]) -> Chances:
    from agentcf.engine import query

    ranges = {}
    for option in options:
        answer = query(model, unparse(term("P", (equals(subject, literal(_value(option))),), tuple(facts))))
        if answer.interval:
            ranges[option] = (max(answer.interval.low, 0), min(answer.interval.high, 1))
        else:
            ranges[option] = (answer.value, answer.value) if answer.value is not None else answer.bounds or (0, 1)
    return Chances(ranges)


def _value(text: str) -> Value:
    if (word := text.strip().casefold()) in TRUTH:
        return int(TRUTH[word])
    try:
        return float(word) if math.isfinite(float(word)) else text
    except ValueError:
        return text.strip()

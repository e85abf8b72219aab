"""Named causal quantities, spelt out as terms. The treatment `x` goes from 0 to 1."""

from collections.abc import Callable

from agentcf.language.expression import Expr, difference, had, literal, setting, term
from agentcf.language.tokens import Fault

Shortcut = Callable[[str, tuple[Expr, ...]], Expr]


def _shortcut(spell: Callable[..., Expr], mediated: bool = False) -> Shortcut:
    def expand(function: str, groups: tuple[Expr, ...]) -> Expr:
        if len(groups) != 2 + mediated or any(len(group.args) != 1 for group in groups[:2]):
            raise Fault(f"write `{function}(treatment, outcome{', mediator' * mediated})`.")
        x, y = groups[0].args[0], groups[1].args[0]
        off, on = setting(x.text, literal(0)), setting(x.text, literal(1))
        return spell(x, y, off, on, *(groups[2].args if mediated else ()))

    return expand


def _not(event: Expr) -> Expr:
    return Expr("not", (event,))


def _change(after: Expr, before: Expr, *given: Expr) -> Expr:
    return difference(term("E", (after,), given), term("E", (before,), given))


def _as_under(change: Expr, mediators: tuple[Expr, ...]) -> list[Expr]:
    return [setting(mediator.text, had(mediator, change)) for mediator in mediators]


SHORTCUTS: dict[str, Shortcut] = {
    "necessity": _shortcut(lambda x, y, off, on: term("P", (_not(had(y, off)),), (x, y))),
    "sufficiency": _shortcut(lambda x, y, off, on: term("P", (had(y, on),), (_not(x), _not(y)))),
    "necessity_and_sufficiency": _shortcut(lambda x, y, off, on: term("P", (had(y, on), _not(had(y, off))))),
    "average_effect": _shortcut(lambda x, y, off, on: _change(had(y, on), had(y, off))),
    "effect_on_treated": _shortcut(lambda x, y, off, on: _change(had(y, on), had(y, off), x)),
    "direct_effect": _shortcut(lambda x, y, off, on, *m: _change(had(y, on, *_as_under(off, m)), had(y, off)), True),
    "indirect_effect": _shortcut(lambda x, y, off, on, *m: _change(had(y, off, *_as_under(on, m)), had(y, off)), True),
}

"""An identified query as a formula, in text and LaTeX. sympy cancels and lays out the products and quotients."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import sympy

from agentcf.engine.identification.c_factors import Conditional, Formula, Summed
from agentcf.engine.identification.counterfactual_graph import fixed_values
from agentcf.engine.identification.id_star import Identified, Piece
from agentcf.engine.twin_network import TwinQuery
from agentcf.engine.values import decode
from agentcf.language.answer import Estimand
from agentcf.language.arithmetic import constant
from agentcf.language.expression import TERMS, Expr, literal, name, plain, rewrite
from agentcf.language.printer import unparse
from agentcf.language.structure import Structure

MAX_CONDITIONALS = 400
_LATEX = {c: "\\" + c for c in "_%&#${}"} | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}"}


class TooLong(Exception):
    """Nested c-factors can grow exponentially when written out."""


class Label(NamedTuple):
    text: str
    latex: str


def _words(text: str) -> Label:
    return Label(text, r"\text{" + "".join(_LATEX.get(c, c) for c in text) + "}")


def _joined(labels: list[Label]) -> Label:
    return Label(", ".join(label.text for label in labels), ", ".join(label.latex for label in labels))


def _fresh(variable: str, taken: Mapping[Any, Label]) -> Label:
    used = {label.text.partition("=")[0] for label in taken.values()}
    primes = next("'" * count for count in range(len(used) + 1) if variable + "'" * count not in used)
    return Label(variable + primes, _words(variable).latex + primes)


class _Writer:
    def __init__(self, structure: Structure) -> None:
        self.structure = structure
        self.latex: dict[Any, str] = {}
        self.written = 0

    def symbol(self, text: str, latex: str) -> Any:
        symbol = sympy.Symbol(text)
        self.latex[symbol] = latex
        return symbol

    def label(self, formula: Any) -> Label:
        return Label(sympy.sstr(formula), sympy.latex(formula, symbol_names=self.latex))

    def summed(self, over: list[Label], body: Any) -> Any:
        if not over:
            return body
        indices, inner = _joined(over), self.label(body)
        return self.symbol(
            f"sum_{{{indices.text}}}[{inner.text}]", rf"\left[\sum_{{{indices.latex}}} {inner.latex}\right]"
        )

    def formula(self, formula: Formula, labels: Mapping[Any, Label]) -> Any:
        top, bottom = ([self.factor(factor, labels) for factor in side] for side in (formula.top, formula.bottom))
        return sympy.Mul(*top) / sympy.Mul(*bottom)

    def factor(self, factor: Conditional | Summed, labels: Mapping[Any, Label]) -> Any:
        if isinstance(factor, Summed):
            index = _fresh(factor.variable, labels)
            outer = {("outer", label.text): label for label in labels.values()}
            return self.summed([index], self.formula(factor.body, {**outer, **labels, factor.variable: index}))
        self.written += 1
        if self.written > MAX_CONDITIONALS:
            raise TooLong
        head, given = labels[factor.variable], _joined([labels[each] for each in factor.given])
        if not factor.given:
            return self.symbol(f"P({head.text})", f"P({head.latex})")
        return self.symbol(f"P({head.text} | {given.text})", rf"P({head.latex} \mid {given.latex})")

    def valued(self, variable: str, value: float) -> Label:
        shown = unparse(literal(decode(value, self.structure.texts.get(variable))))
        return Label(f"{variable}={shown}", f"{_words(variable).latex}{{=}}{_words(shown).latex}")

    def twin(self, twin: TwinQuery, pieces: list[Piece]) -> Any:
        nodes, fixed = twin.network.nodes, fixed_values(twin)
        indices: dict[Any, Label] = {}
        named = {v: self.valued(v, fixed[at]) for piece in pieces for v, at in piece.nodes.items() if at in fixed}
        for at, node in enumerate(nodes):
            if node.variable and at not in fixed:
                indices[at] = _fresh(node.variable, named | indices)

        def spelt(at: int) -> Expr:
            if at in indices:
                return name(indices[at].text)
            if at in fixed:
                return literal(decode(fixed[at], self.structure.texts.get(nodes[at].variable)))
            return written(at) if (number := constant(written(at))) is None else literal(number)

        def written(at: int) -> Expr:
            reads = dict(zip(nodes[at].names, nodes[at].inputs, strict=True))
            return rewrite(nodes[at].expr, lambda part: spelt(reads[part.text]) if part.op == "name" else None)

        factors = [self.symbol(*_words(unparse(spelt(at), floor=10))) for at in twin.targets]
        for at, node in enumerate(nodes):
            if node.kind == "mechanism" and (node.variable or (at in twin.observed and node.names)):
                event = Expr("compare", (written(at), spelt(at)), "==")
                factors.append(self.symbol(*_words(f"{'P' if node.variable else 'I'}({unparse(event)})")))
        for formula, reads in pieces:
            labels: dict[Any, Label] = indices | {(variable,): label for variable, label in named.items()}
            for variable, at in reads.items():
                shown = indices.get(at) if nodes[at].variable == variable else None
                labels[variable] = shown or (
                    self.valued(variable, fixed[at]) if at in fixed else _words(f"{variable}={unparse(spelt(at))}")
                )
            labels |= {spare: _words(f"{spare}=any") for spare in formula.free - reads.keys()}
            factors.append(self.formula(formula, labels))
        return self.summed(list(indices.values()), sympy.Mul(*factors))

    def quantity(self, expr: Expr, terms: Mapping[Expr, Identified]) -> Any:
        if expr.op in TERMS:
            parts, top, bottom = terms[expr]
            return self.twin(parts.top, top) / self.twin(parts.bottom, bottom) if parts.top else sympy.S.Zero
        if (number := constant(expr)) is not None:
            return sympy.Integer(plain(number)) if number.is_integer() else self.symbol(repr(number), repr(number))
        args = [self.quantity(arg, terms) for arg in expr.args]
        match expr.op:
            case "+":
                return sympy.Add(*args)
            case "neg":
                return -args[0]
            case "*" | "/":
                return args[0] * args[1] if expr.op == "*" else args[0] / args[1]
        inner, function = (
            _joined([self.label(arg) for arg in args]),
            {"**": "pow", "%": "mod", "//": "div"}.get(expr.op, expr.op),
        )
        return self.symbol(f"{function}({inner.text})", rf"\operatorname{{{function}}}\left({inner.latex}\right)")


def estimand(structure: Structure, expr: Expr, terms: Mapping[Expr, Identified]) -> Estimand | None:
    """None for a quantile, or if the formula is too long to read."""
    if any(term.op == "quantile" for term in terms):
        return None
    writer = _Writer(structure)
    try:
        text, latex = writer.label(writer.quantity(expr, terms))
    except TooLong:
        return None
    return Estimand(text=text, latex=latex)

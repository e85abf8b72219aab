"""Tokens to expressions, with Python's precedence."""

from collections.abc import Callable
from functools import lru_cache

from agentcf.language.expression import (
    CHOICES,
    DISTRIBUTIONS,
    FUNCTIONS,
    GRAPH_QUESTIONS,
    TERMS,
    VERBS,
    Expr,
    term,
)
from agentcf.language.limits import MAX_DEPTH
from agentcf.language.shortcuts import SHORTCUTS
from agentcf.language.tokens import END, Fault, is_name, is_number, read_number, read_text
from agentcf.quoting import did_you_mean, quote

IF, OR, AND, NOT, COMPARE, SUM, PRODUCT, SIGN, POWER, ATOM = range(1, 11)
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=", "=")
BINDING = {
    "if": IF,
    "or": OR,
    "and": AND,
    **dict.fromkeys((*COMPARISONS, "in", "not"), COMPARE),
    **dict.fromkeys("+-", SUM),
    **dict.fromkeys(("*", "/", "//", "%"), PRODUCT),
    "**": POWER,
    "[": ATOM,
}
_HINTS = {
    "&": "Write `and`.",
    "|": "Write `or`; `|` only starts the conditions of P() and E().",
    "!": "Write `not`.",
    "^": "Write `**` for a power, or `!=` for exclusive or.",
    ".": "A name has no attributes; join words with `_`.",
    ",": "Write decimals with a point, and numbers without separators.",
    ";": "Write one statement a line.",
}
_TOO_DEEP = f"the expression nests more than {MAX_DEPTH} deep. Give its parts names on lines of their own."
_new = tuple.__new__  # Skips NamedTuple's Python-level constructor, which is a third of parsing time.


@lru_cache(maxsize=2**14)
def _observation(variable: str, sign: str, value: str, then: str = END) -> Expr | None:
    """A short cut for `x=1` among conditions, of which a query may hold thousands."""
    if not (is_name(variable) and is_number(value) and then in (",", ")")):
        return None
    return Expr("compare", (Expr("name", (), variable), Expr("number", (), value, read_number(value))), "==")


class Parser:
    """Reads expressions off one line. `asking` admits terms, worlds, and `=` as a comparison."""

    def __init__(self, tokens: list[str], asking: bool) -> None:
        self.tokens = [*tokens, END, END]
        self.at = 0
        self.asking = asking
        self.draws = 0
        self.depth = 0
        self.leaves: dict[str, Expr] = {}

    def peek(self) -> str:
        return self.tokens[self.at]

    def accept(self, token: str) -> bool:
        found = self.tokens[self.at] == token
        self.at += found
        return found

    def expect(self, token: str) -> None:
        if self.tokens[self.at] != token:
            raise self.unexpected("the end of the line" if token == END else f"`{token}`")
        self.at += 1

    def unexpected(self, wanted: str) -> Fault:
        token = self.peek()
        after = f" after {quote(self.tokens[self.at - 1])}" if self.at else ""
        if token == END:
            return Fault(f"the line ends{after}. Add {wanted}.")
        return Fault(f"expected {wanted}{after}, but found {quote(token)}. {_HINTS.get(token, '')}".strip())

    def name(self) -> str:
        if not is_name(self.peek()):
            raise self.unexpected("a variable's name")
        self.at += 1
        return self.tokens[self.at - 1]

    def several(self, read: Callable[[], Expr], *closers: str) -> tuple[Expr, ...]:
        """Items with commas between them, up to a closing sign."""
        items = []
        while self.tokens[self.at] not in closers:
            items.append(read())
            if not self.accept(","):
                break
        return tuple(items)

    def whole(self) -> Expr:
        """An expression whose depth is within the limit, so that every later pass may recurse on it."""
        start = self.at
        expr = self.expression()
        if self.at - start > MAX_DEPTH:
            level, depth = [expr], 0
            while level and depth < MAX_DEPTH:
                level, depth = [arg for node in level for arg in node.args], depth + 1
            if level:
                raise Fault(_TOO_DEEP)
        return expr

    def expression(self, floor: int = 0) -> Expr:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise Fault(_TOO_DEEP)
        tokens = self.tokens
        token = tokens[self.at]
        left = self.leaves.get(token)
        if left is not None and tokens[self.at + 1] not in "(%":
            self.at += 1
        elif token == "(":
            self.at += 1
            left = self.expression()
            self.expect(")")
        elif token == "not":
            self.at += 1
            left = _new(Expr, ("not", (self.expression(max(floor, AND)),), "", 0.0))
        else:
            left = self._operand(token)
        while (binding := BINDING.get(token := tokens[self.at], 0)) > floor:
            if binding in (OR, AND):
                parts = [left]
                while tokens[self.at] == token:
                    self.at += 1
                    parts.append(self.expression(binding))
                left = _new(Expr, (token, tuple(parts), "", 0.0))
            elif binding == COMPARE:
                left = self._comparison(left)
            else:
                left = self._infix(left, token, binding)
        self.depth -= 1
        return left

    def _infix(self, left: Expr, token: str, binding: int) -> Expr:
        if binding == SUM:
            parts = [left]
            while (sign := self.peek()) in ("+", "-"):
                self.at += 1
                part = self.expression(SUM)
                parts.append(part if sign == "+" else Expr("neg", (part,)))
            return Expr("+", tuple(parts))
        self.at += 1
        if token == "if":
            condition = self.expression(IF)
            self.expect("else")
            return Expr("if", (left, condition, self.expression()))
        if token == "[":
            if not self.asking:
                raise Fault("`[...]` names another world, which only facts and queries can do. Remove it.")
            return Expr("world", (left, *self._settings("]")))
        return Expr(token, (left, self.expression(PRODUCT if token == "**" else binding)))

    def _comparison(self, left: Expr) -> Expr:
        tokens = self.tokens
        if tokens[self.at] in ("in", "not"):
            negated = self.accept("not")
            self.expect("in")
            member = Expr("in", (left, *self.braced(self.expression)))
            if BINDING.get(self.peek()) == COMPARE:
                raise Fault("`in` cannot be chained with another comparison. Add brackets.")
            return Expr("not", (member,)) if negated else member
        parts, signs = [left], []
        while (sign := tokens[self.at]) in COMPARISONS:
            if sign == "=" and not self.asking:
                raise Fault("a line has one `=`. Write `==` to compare.")
            self.at += 1
            signs.append("==" if sign == "=" else sign)
            parts.append(self.expression(COMPARE))
        return _new(Expr, ("compare", tuple(parts), " ".join(signs), 0.0))

    def _operand(self, token: str) -> Expr:
        following = self.tokens[self.at + 1]
        if is_name(token):
            self.at += 1
            if following == "(":
                self.at += 1
                return self._call(token)
            leaf = _new(Expr, ("name", (), token, 0.0))
        elif is_number(token):
            self.at += 1
            if following == "%":
                then = self.tokens[self.at + 1]
                if not (then == "(" or is_number(then) or is_name(then) or then.lower() in ("true", "false")):
                    self.at += 1
                    return Expr("number", (), token + "%", read_number(token, percent=True))
            leaf = _new(Expr, ("number", (), token, read_number(token)))
        elif token.lower() in ("true", "false"):
            self.at += 1
            leaf = Expr("number", (), token.lower(), float(token.lower() == "true"))
        elif token[0] in "\"'":
            self.at += 1
            leaf = Expr("text", (), read_text(token))
        elif token in ("-", "+"):
            self.at += 1
            operand = self.expression(PRODUCT)
            return Expr("neg", (operand,)) if token == "-" else operand
        else:
            raise self.unexpected("a name, a number or `(`")
        self.leaves[token] = leaf
        return leaf

    def braced(self, read: Callable[[], Expr]) -> tuple[Expr, ...]:
        self.expect("{")
        items = self.several(read, "}")
        self.expect("}")
        return items

    def _call(self, function: str) -> Expr:
        op = function.lower()
        if op in DISTRIBUTIONS:
            call = self._draw(op)
        elif function in FUNCTIONS:
            args = self.several(self.expression, ")")
            if len(args) != 1 if FUNCTIONS[function] == 1 else len(args) < 2:
                wanted = "one argument" if FUNCTIONS[function] == 1 else "two or more arguments"
                raise Fault(f"`{function}` takes {wanted}, but has {len(args)}.")
            call = Expr(function, args)
        elif self.asking and (function in TERMS or function in VERBS):
            call = self._term(function)
        elif self.asking and function in GRAPH_QUESTIONS:
            call = Expr(function, self.several(self._group, ")"))
        elif self.asking and function in SHORTCUTS:
            call = SHORTCUTS[function](function, self.several(self._group, ")"))
        elif function == "do":
            raise Fault("`do(...)` belongs after the `|` of a term, as in `P(y | do(x=1))`.")
        elif function in TERMS:
            raise Fault(f"a mechanism cannot hold `{function}(...)`. State it as a fact: `P(y | x) = 0.8`.")
        else:
            known = [*FUNCTIONS, *DISTRIBUTIONS, *([*TERMS, *VERBS, *GRAPH_QUESTIONS, *SHORTCUTS] * self.asking)]
            fix = did_you_mean(function, known, f"The functions are {', '.join(known)}.")
            raise Fault(f"{quote(function)} is not a function. {fix}")
        self.expect(")")
        return call

    def _draw(self, op: str) -> Expr:
        place = self.draws
        self.draws += 1
        if op in CHOICES:
            args = tuple(part for pair in self.braced(self._pair) for part in pair.args)
            if not args:
                raise Fault(f'`{op}` has no values. Write `{op}({{"a": 0.4, "b": 0.6}})`.')
        else:
            args = self.several(self.expression, ")")
            if len(args) != len(DISTRIBUTIONS[op]):
                raise Fault(f"`{op}` has {len(args)} arguments. Write `{op}({', '.join(DISTRIBUTIONS[op])})`.")
        return _new(Expr, (op, args, "", place))

    def _pair(self) -> Expr:
        value = self.expression()
        self.expect(":")
        return Expr("list", (value, self.expression()))

    def _group(self) -> Expr:
        def member() -> Expr:
            return Expr("name", (), self.name())

        return Expr("list", self.braced(member) if self.peek() == "{" else (member(),))

    def _term(self, op: str) -> Expr:
        subjects = self.several(self.expression, "|", ")")
        given: list[Expr] = []
        do: list[Expr] = []
        more = self.accept("|")
        while more:
            if self.tokens[self.at] == "do" and self.tokens[self.at + 1] == "(":
                self.at += 2
                do += self._settings(")")
            elif self.tokens[self.at + 1] == "=" and (seen := _observation(*self.tokens[self.at : self.at + 4])):
                given.append(seen)
                self.at += 3
            else:
                given.append(self.expression())
            more = self.accept(",")
        if op != "quantile":
            return term(op, subjects, tuple(given), tuple(do))
        rest = given if given and len(subjects) == 1 else list(subjects)
        level = rest.pop() if subjects and len(subjects) + len(given) > 1 else None
        if level is None or level.op != "number" or not 0 < level.number < 1:
            raise Fault("a quantile needs a level between 0 and 1, as in `quantile(latency | cached, 0.95)`.")
        kept = subjects if rest is given else tuple(rest)
        return term(op, kept, tuple(given), tuple(do))._replace(number=level.number)

    def _settings(self, closer: str) -> tuple[Expr, ...]:
        settings = self.several(self._setting, closer)
        if not settings:
            raise self.unexpected("a setting such as `x=1`")
        self.expect(closer)
        return settings

    def _setting(self) -> Expr:
        variable = self.name()
        if variable == "redraw" and self.accept("("):
            variable = self.name()
            self.expect(")")
            return Expr("redraw", (), variable)
        if self.accept(":="):
            self.draws = 0
            return Expr("replace", (self.expression(),), variable)
        if not self.accept("="):
            raise Fault(f"{quote(variable)} is given no value. Write `{variable}=1` or `{variable} := mechanism`.")
        return Expr("set", (self.expression(),), variable)

"""Conditioning on a continuous value: solve the mechanism for one draw, and weigh by that draw's density.

The operators between the observed value and the draw are undone one at a time. Where there are several ways back
(the two signs of `abs`, the operands of `max`), each particle takes one at random and its weight makes up for the rest.
"""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from agentcf.engine.errors import Inapplicable
from agentcf.engine.inference import noise
from agentcf.engine.inference.particles import Particles
from agentcf.engine.twin_network import DrawKey, Node
from agentcf.engine.values import same
from agentcf.language.arithmetic import Array
from agentcf.language.expression import CONTINUOUS, DISTRIBUTIONS, Expr

SCAN_POINTS = 65
_STEPWISE = ("and", "or", "not", "compare", "in", "floor", "ceil", "round", "//")
_UNDO: dict[str, Callable[[Any], tuple[Any, Any]]] = {
    # The operand that gives t, and how fast it moves with t.
    "neg": lambda t: (-t, 1.0),
    "exp": lambda t: (np.log(t), 1 / t),
    "log": lambda t: (np.exp(t), np.exp(t)),
    "sqrt": lambda t: (t**2, 2 * t),
    "tanh": lambda t: (np.arctanh(t), 1 / (1 - t**2)),
}
Found = dict[DrawKey, tuple[Expr, Node]]


class Goal(NamedTuple):
    """In the `active` particles, `expr` must come to `target`, without moving any `held` draw."""

    expr: Expr
    node: Node
    target: Any
    active: Array
    held: frozenset[DrawKey]


class Inverter:
    def __init__(self, particles: Particles) -> None:
        self.particles = particles
        self.spent: set[DrawKey] = set()
        """Draws that an earlier observation rests on."""
        self.pinned: set[DrawKey] = set()
        """Draws that were the only unknown in an observed mechanism."""

    def reads(self, expr: Expr, node: Node, smoothly: bool = False) -> Found:
        """The draws behind an expression, up to the observed nodes; or only those that move it continuously."""
        found: Found = {}
        seen = set(self.particles.twin.observed)
        stack = [(expr, node)]
        while stack:
            part, owner = stack.pop()
            if part.op == "name":
                index = owner.input(part.text)
                if index not in seen:
                    seen.add(index)
                    stack.append((self.particles.nodes[index].expr, self.particles.nodes[index]))
                continue
            if part.op in (CONTINUOUS if smoothly else DISTRIBUTIONS):
                found[owner.source, part.number] = (part, owner)
            if not (smoothly and (part.op in _STEPWISE or part.op in DISTRIBUTIONS)):
                stack += [(arg, owner) for arg in (part.args[::2] if smoothly and part.op == "if" else part.args)]
        return found

    def observe(self, node: Node, seen: float) -> None:
        particles = self.particles
        behind = self.reads(node.expr, node)
        missed = ~np.broadcast_to(same(particles.compute(node.expr, node), seen), particles.size)
        if missed.any() and self._movable(node.expr, node, frozenset()):
            solved: dict[DrawKey, Array] = {}
            goals = [Goal(node.expr, node, np.float64(seen), missed, frozenset())]
            with np.errstate(all="ignore"):
                while goals:
                    goals += self._undo(goals.pop(), solved)
            if solved:
                particles.change(solved)
            particles.densities += missed
            if len(unknown := behind.keys() - self.pinned) == 1:
                self.pinned |= unknown
        elif missed.any() and self.reads(node.expr, node, smoothly=True).keys() - self.pinned and missed.all():
            raise Inapplicable(f"{_label(node)} is observed, but other observations have used up all its noise")
        # Undoing and redoing the operators loses a few digits.
        particles.require(np.abs(particles.compute(node.expr, node) - seen) <= 1e-7 * abs(seen) + 1e-9)
        self.spent |= behind.keys()

    def _movable(self, expr: Expr, node: Node, held: frozenset[DrawKey]) -> Found:
        smooth = self.reads(expr, node, smoothly=True)
        return {key: where for key, where in smooth.items() if key not in self.spent and key not in held}

    def _weigh(self, active: Array, log: Any) -> None:
        self.particles.log_weights += np.where(
            active, np.nan_to_num(log, nan=-np.inf, posinf=-np.inf, neginf=-np.inf), 0.0
        )

    def _ways(self, active: Array, count: int) -> list[Array]:
        self._weigh(active, np.log(count))
        way = self.particles.rng.integers(count, size=len(active))
        return [active & (way == at) for at in range(count)]

    def _undo(self, goal: Goal, solved: dict[DrawKey, Array]) -> list[Goal]:
        expr, node, target, active, held = goal
        op, args = expr.op, expr.args
        if not active.any():
            return []
        if not self._movable(expr, node, held):
            if self.reads(expr, node, smoothly=True).keys() - self.pinned:
                raise Inapplicable(f"one branch of {_label(node)} has no noise of its own to explain what was observed")
            self._weigh(active, -np.inf)
            return []
        if op == "name":
            parent = self.particles.nodes[node.input(expr.text)]
            return [goal._replace(expr=parent.expr, node=parent)]
        if op in CONTINUOUS:
            self._solve(expr, node, target, active, solved)
            return []
        if op in _UNDO:
            inner, slope = _UNDO[op](target)
            self._weigh(active, np.log(np.abs(slope)))
            return [goal._replace(expr=args[0], target=inner)]
        if op == "abs":
            return [goal._replace(expr=args[0], target=np.where(self._ways(active, 2)[0], target, -target))]
        if op == "if" and self.reads(args[1], node).keys().isdisjoint(self._movable(expr, node, held)):
            taken = self.particles.compute(args[1], node) != 0
            return [
                goal._replace(expr=args[0], active=active & taken),
                goal._replace(expr=args[2], active=active & ~np.asarray(taken)),
            ]
        if op in ("if", "min", "max"):
            options = [arg for arg in (args[::2] if op == "if" else args) if self.reads(arg, node, smoothly=True)]
            ways = self._ways(active, len(options))
            return [goal._replace(expr=option, active=way) for option, way in zip(options, ways, strict=True)]
        return self._undo_arithmetic(goal, solved)

    def _solve(self, draw: Expr, node: Node, value: Any, active: Array, solved: dict[DrawKey, Array]) -> None:
        key = (node.source, draw.number)
        solved[key] = np.where(active, value, solved.get(key, self.particles.draw(draw, node)))
        self._weigh(active, noise.log_density(draw, self.particles.parameters(draw, node), value))

    def _undo_arithmetic(self, goal: Goal, solved: dict[DrawKey, Array]) -> list[Goal]:
        expr, node, _, active, held = goal
        reads = [self.reads(arg, node).keys() for arg in expr.args]
        shared = frozenset(key for at, keys in enumerate(reads) for other in reads[:at] for key in keys & other) | held
        places = [at for at, arg in enumerate(expr.args) if self._movable(arg, node, shared)]
        moves: dict[int, Any] = {}
        for at in sorted(places, key=lambda at: (expr.args[at].op not in CONTINUOUS, -at)) if expr.op != "%" else ():
            moves[at] = self._moves(expr.args[at], node, shared)
            if np.all(moves[at]):
                return [self._operand(goal._replace(held=shared), at)]
        if not moves or not shared.isdisjoint(self.reads(expr, node, smoothly=True).keys() - self.spent):
            self._solve_repeated(goal, solved)
            return []
        # No operand is always continuous. The first one that is, in each particle, takes up the observation.
        goals, earlier = [], np.zeros(len(active), dtype=bool)
        for at, way in zip(moves, self._ways(active, len(moves)), strict=True):
            self._weigh(way & earlier, -np.inf)
            goals.append(self._operand(goal._replace(active=way & ~earlier, held=shared), at))
            earlier = earlier | moves[at]
        return goals

    def _shifted(self, expr: Expr, node: Node, draws: Found, step: float) -> Any:
        before = {key: self.particles.draw(*where) for key, where in draws.items()}
        self.particles.change({key: value + step * (1 + at % 7 / 9) for at, (key, value) in enumerate(before.items())})
        shifted = self.particles.compute(expr, node)
        self.particles.change(before)
        return shifted

    def _moves(self, expr: Expr, node: Node, held: frozenset[DrawKey]) -> Any:
        if expr.op in CONTINUOUS:
            return True
        return self.particles.compute(expr, node) != self._shifted(expr, node, self._movable(expr, node, held), 1e-6)

    def _operand(self, goal: Goal, at: int) -> Goal:
        expr, node, target, active, _ = goal
        other = sum(self.particles.compute(arg, node) for place, arg in enumerate(expr.args) if place != at)
        if expr.op == "+":
            inner, slope = target - other, 1.0
        elif expr.op == "*":
            inner, slope = target / other, 1 / np.asarray(other)
        elif expr.op == "/":
            inner, slope = (target * other, other) if at == 0 else (other / target, other / target**2)
        elif at == 1:
            inner, slope = np.log(target) / np.log(other), 1 / (target * np.log(other))
        else:
            sign = np.where(self._ways(active, 2)[0], 1, -1) if np.any(other % 2 == 0) else np.sign(target)
            inner = sign * np.abs(target) ** (1 / np.asarray(other))
            slope = inner / (other * target)
        self._weigh(active, np.log(np.abs(slope)))
        return goal._replace(expr=expr.args[at], target=inner)

    def _solve_repeated(self, goal: Goal, solved: dict[DrawKey, Array]) -> None:
        """For a draw that is read more than once: directly if it moves the value in a straight line."""
        expr, node, target, active, held = goal
        value, movable = self.particles.compute(expr, node), self._movable(expr, node, held)
        for key, where in movable.items():
            slope, *far = [(self._shifted(expr, node, {key: where}, step) - value) / step for step in (1.0, -37.3, 1e3)]
            if np.all(slope != 0) and all(np.allclose(slope, other, rtol=1e-8, atol=0) for other in far):
                self._weigh(active, -np.log(np.abs(slope)))
                self._solve(*where, self.particles.draw(*where) + (target - value) / slope, active, solved)
                return
        for key, where in movable.items():
            if np.all((self._shifted(expr, node, {key: where}, 1e-6) != value) | np.isnan(value)):
                return self._solve_by_search(goal, key, where, solved)
        raise Inapplicable(
            f"{_label(node)} cannot be solved for any one draw. Give it noise of its own, or observe a range"
        )

    def _solve_by_search(
        self, goal: Goal, key: DrawKey, where: tuple[Expr, Node], solved: dict[DrawKey, Array]
    ) -> None:
        """Scan the draw's range for crossings, take one at random, and close in on it by bisection."""
        particles, drawn = self.particles, self.particles.draw(*where)

        def gap(at: Any) -> Any:
            particles.change({key: np.broadcast_to(at, particles.size)})
            return particles.compute(goal.expr, goal.node) - goal.target

        body = np.nanquantile(drawn, np.linspace(0, 1, SCAN_POINTS))
        tails = np.geomspace(0.01, 10, 16) * (body[-1] - body[0])
        points = np.concatenate([body[0] - tails[::-1], body, body[-1] + tails])
        crossings, low, high = np.zeros(particles.size), drawn, drawn
        before = gap(points[0])
        for left, right in itertools.pairwise(points):
            after = gap(right)
            crossed = ((before <= 0) & (after > 0)) | ((before >= 0) & (after < 0))
            crossings += crossed
            taken = crossed & (particles.rng.random(particles.size) * crossings < 1)
            low, high, before = np.where(taken, left, low), np.where(taken, right, high), after
        step, rising = 1e-5 * (high - low), gap(high) > 0
        for _ in range(48):
            middle = (low + high) / 2
            past = (gap(middle) > 0) == rising
            low, high = np.where(past, low, middle), np.where(past, middle, high)
        slope = (gap(low + step) - gap(low - step)) / (2 * step)
        particles.change({key: drawn})
        self._weigh(goal.active, np.log(crossings / np.abs(slope)))
        self._solve(*where, low, goal.active, solved)


def _label(node: Node) -> str:
    return f"`{node.variable}`" if node.variable else "an expression in the evidence"

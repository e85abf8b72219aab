"""Twin networks built by hand in pyAgrum and pgmpy, for Boolean models with one noise term a line.

They are built as an expert would: only the descendants of the changed variable are copied, noise is a node only
where two worlds share it, and tables are filled by numpy. Nothing here uses agentcf.
"""

import ast
import re

import numpy as np

_OPERATORS = {ast.And: np.logical_and, ast.Or: np.logical_or}


def _truth(node, inputs):
    if isinstance(node, ast.Name):
        return inputs[node.id]
    if isinstance(node, ast.Call):
        return inputs["noise"]
    if isinstance(node, ast.UnaryOp):
        return ~_truth(node.operand, inputs)
    if isinstance(node, ast.Compare):
        return _truth(node.left, inputs) != _truth(node.comparators[0], inputs)
    result = _truth(node.values[0], inputs)
    for value in node.values[1:]:
        result = _OPERATORS[type(node.op)](result, _truth(value, inputs))
    return result


def read_query(text):
    target, treatment, value, given = re.fullmatch(r"P\((\w+)\[(\w+)=(\d)\] \| (.*)\)", text).groups()
    return target, treatment, int(value), {name: int(seen) for name, seen in re.findall(r"(\w+)=(\d)", given)}


def _narrow_lines(model):
    """Each line, with a wide `or` split into a chain: its table would not fit in memory."""
    for line in model.splitlines():
        name, formula = line.split(" = ")
        if formula.count(" or ") > 6:
            formula, *rest = map(ast.unparse, ast.parse(formula, mode="eval").body.values)
            for step, operand in enumerate(rest):
                yield f"part{step}", formula
                formula = f"part{step} or ({operand})"
        yield name, formula


def twin_tables(model, treatment, value):
    """Yield each node's name, parents and table, whose axes are the parents and then the node."""
    changed = {treatment}
    for name, formula in _narrow_lines(model):
        parents = list(dict.fromkeys(re.findall(r"[a-z]+\d+|\bz\b", formula)))
        noise = re.findall(r"bernoulli\((.*?)\)", formula)
        p = float(noise[0]) if noise else 0.0
        grid = np.indices((2,) * (len(parents) + 1), dtype=bool)
        true = _truth(ast.parse(formula, mode="eval").body, dict(zip([*parents, "noise"], grid, strict=True)))
        table = np.stack([~true, true], axis=-1).astype(float)
        shared = name != treatment and not changed.isdisjoint(parents)
        own = ["u_" + name] if shared and noise else []
        if own:
            yield own[0], [], np.array([1 - p, p])
        else:
            table = table[..., 0, :] * (1 - p) + table[..., 1, :] * p
        yield name, parents + own, table
        if name == treatment:
            yield name + "_twin", [], np.eye(2)[value]
        elif shared:
            changed.add(name)
            yield name + "_twin", [each + "_twin" if each in changed else each for each in parents] + own, table


class PyAgrum:
    def __init__(self, model, query):
        import pyagrum

        pyagrum.setNumberOfThreads(1)
        target, self.treatment, self.value, _ = read_query(query)
        self.network = pyagrum.BayesNet()
        for name, parents, table in twin_tables(model, self.treatment, self.value):
            self.network.add(pyagrum.LabelizedVariable(name, "", 2))
            for parent in reversed(parents):
                self.network.addArc(parent, name)
            self.network.cpt(name).fillWith(table.ravel().tolist())
        self.target = target + "_twin"
        self.inference = pyagrum.LazyPropagation(self.network)
        self.inference.setNumberOfThreads(1)
        self.inference.addTarget(self.target)

    def ask(self, query):
        # Updating keeps the junction tree, which setting the evidence afresh would discard.
        self.inference.updateEvidence({**read_query(query)[3], self.treatment + "_twin": self.value})
        return self.inference.posterior(self.target)[1]


class Pgmpy:
    def __init__(self, model, query):
        from pgmpy.factors.discrete import TabularCPD
        from pgmpy.inference import VariableElimination
        from pgmpy.models import DiscreteBayesianNetwork

        target, self.treatment, self.value, _ = read_query(query)
        network = DiscreteBayesianNetwork()
        for name, parents, table in twin_tables(model, self.treatment, self.value):
            network.add_node(name)
            network.add_edges_from((parent, name) for parent in parents)
            network.add_cpds(TabularCPD(name, 2, table.reshape(-1, 2).T, parents or None, [2] * len(parents) or None))
        self.target = target + "_twin"
        self.inference = VariableElimination(network)

    def ask(self, query):
        evidence = {**read_query(query)[3], self.treatment + "_twin": self.value}
        found = self.inference.query([self.target], evidence, show_progress=False)
        return found.values[1]


def with_new_evidence(model, query, rng):
    """The query with its observed values taken from a fresh simulated case, so that they are possible."""
    values = {}
    for name, parents, table in twin_tables(model, None, None):
        values[name] = int(rng.random() < table[tuple(values[parent] for parent in parents)][1])
    head, given = query.split(" | ")
    return head + " | " + re.sub(r"(\w+)=\d", lambda seen: f"{seen[1]}={values[seen[1]]}", given)


def redrawn(model, query, rng):
    """A model of the same shape, with other parents from as far back, other rates and other observed variables."""
    lines = [line.split(" = ") for line in model.splitlines()]
    names = [name for name, _ in lines]
    target, treatment, value, given = read_query(query)
    gaps = [int(name[1:]) - int(parent) for name, formula in lines for parent in re.findall(r"\bv(\d+)", formula)]
    while True:
        drawn, affected = [], {treatment}
        for at, (name, formula) in enumerate(lines):
            nearby = iter(rng.permutation(names[max(at - max(gaps, default=0), 0) : at]))
            formula = re.sub(r"\bv\d+", lambda _, nearby=nearby: next(nearby), formula)
            formula = re.sub(r"(?<=bernoulli\()[\d.]+", lambda _: f"{rng.uniform(0.05, 0.3):.3f}", formula)
            drawn.append(f"{name} = {formula}")
            affected |= {name} if affected.intersection(re.findall(r"\w+", formula)) else set()
        if target in affected:
            break
    seen = rng.choice(names, len(given), replace=False)
    model, evidence = "\n".join(drawn), ", ".join(f"{name}=0" for name in seen)
    return model, with_new_evidence(model, f"P({target}[{treatment}={value}] | {evidence})", rng)

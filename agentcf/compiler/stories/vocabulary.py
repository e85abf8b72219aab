"""The variables of a model that the user gave, in the terms of the small model's reader."""

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.english.phrases import clauses_of
from agentcf.compiler.stories.variables import Variable, candidates
from agentcf.language import Model
from agentcf.language.expression import Expr
from agentcf.language.model import structure_of

MOST_VARIABLES = 40


def variables_of(model: Model, question: str) -> list[Variable]:
    """All of them, or for a large model those that the question comes nearest to naming."""
    structure = structure_of(model)
    amounts: set[str] = set()
    variables = []
    for name, each in structure.variables.items():
        formula = each.mechanism or each.conditional
        if not (_is_truth(formula, amounts) if formula else each.values and {*each.values} <= {0, 1}):
            amounts.add(name)
        texts = structure.texts.get(name) or ()
        if not each.latent:
            variables.append(Variable(name, numeric=name in amounts and not texts, values=texts))
    if len(variables) <= MOST_VARIABLES:
        return variables
    found = [each for clause in clauses_of(question) for each in candidates(clause, variables)]
    if not found:
        raise CannotCompile("The question names none of the model's variables. Use the model's own words.")
    nearest = dict.fromkeys(each.variable for each in sorted(found, key=lambda each: -each.rank))
    return list(nearest)[:MOST_VARIABLES]


def _is_truth(formula: Expr, amounts: set[str]) -> bool:
    if formula.op == "if":
        return all(_is_truth(branch, amounts) for branch in formula.args[::2])
    if formula.op == "name":
        return formula.text not in amounts
    if formula.op == "number":
        return formula.number in (0, 1)
    return formula.op in ("and", "or", "not", "compare", "in", "bernoulli")

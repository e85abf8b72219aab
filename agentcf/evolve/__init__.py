"""Counterfactual memory: a Proposer, a Verifier and a frozen Solver."""

from agentcf.evolve.bank import Bank
from agentcf.evolve.case_table import read_cases, read_unlabelled
from agentcf.evolve.cases import Case, Labelled, Observation
from agentcf.evolve.edits import Edit, apply_edits
from agentcf.evolve.loop import evolve
from agentcf.evolve.proposal import Abstention, Proposal
from agentcf.evolve.proposer import Proposer
from agentcf.evolve.solver import Decision, Solver
from agentcf.evolve.solving import Solution, solve
from agentcf.evolve.verifier import Verifier

__all__ = [
    "Abstention",
    "Bank",
    "Case",
    "Decision",
    "Edit",
    "Labelled",
    "Observation",
    "Proposal",
    "Proposer",
    "Solution",
    "Solver",
    "Verifier",
    "apply_edits",
    "evolve",
    "read_cases",
    "read_unlabelled",
    "solve",
]

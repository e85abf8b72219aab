"""Counterfactual memory: a Proposer, a Verifier and a frozen Solver."""

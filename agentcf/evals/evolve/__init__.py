"""The `evolve` suite: counterfactual memory against its controls."""

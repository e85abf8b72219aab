"""Evaluates queries on models whose mechanisms, or distributions given parents, are known."""

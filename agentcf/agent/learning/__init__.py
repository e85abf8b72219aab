"""Beliefs joined to recorded runs, and the `Learner` that weakens those which cause failures."""

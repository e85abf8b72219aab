"""Record an agent's run, and replay it with something changed."""

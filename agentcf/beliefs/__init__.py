"""Decision bundles: only the beliefs that drove a decision learn from its outcome."""

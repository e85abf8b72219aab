"""English to a model and a query."""

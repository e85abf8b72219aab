"""The stated limits on what a model or a query may hold."""

MAX_CHARACTERS = 5_000_000
MAX_STATEMENTS = 100_000
"""After time steps are unrolled."""
MAX_DEPTH = 100
MAX_MAGNITUDE = 1e100
"""Of a written number."""
MAX_DIGITS = 100

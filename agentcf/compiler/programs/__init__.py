"""Questions that hold a Python function. Code parses the function, and only the question is formulated."""

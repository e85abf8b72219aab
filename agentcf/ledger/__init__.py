"""Claims, and how they scored."""

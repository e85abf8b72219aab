"""The steps from an empty database to the current schema. A released step never changes."""

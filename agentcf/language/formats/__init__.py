"""Models to and from JSON and other tools' formats."""

"""Builds the embedded reader's adapter from the corpus. It is not part of the installed package."""

"""One interface, sync and async, to hosted and embedded language models."""

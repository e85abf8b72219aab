"""These tests need the `frameworks` extra, so they run only when their file is named: `make test-frameworks`."""

import os

collect_ignore = ["test_frameworks.py", "test_replays.py", "test_tracing.py"]

os.environ.update(
    OPENAI_AGENTS_DISABLE_TRACING="1",
    LANGSMITH_TRACING="false",
    LANGSMITH_TRACING_V2="false",
    LANGCHAIN_TRACING_V2="false",
    OTEL_SDK_DISABLED="true",
)

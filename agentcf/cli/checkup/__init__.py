"""What `agentcf doctor` checks. Each check only looks, and a failed one does not stop the others."""

import os
from dataclasses import replace

from agentcf.cli.checkup.check import Check
from agentcf.cli.checkup.configuration import check_configuration
from agentcf.cli.checkup.database import check_database
from agentcf.cli.checkup.models import check_models
from agentcf.llm.providers import KEY_VARIABLES

SHORTEST_KEY = 8
"""Local servers take placeholders such as `x`, and hiding those would garble every word."""


def examine(llm: str | None, store: str | None, live: bool) -> list[Check]:
    settings, configuration = check_configuration()
    checks = [configuration, *check_models(llm, settings, live), check_database(store)]
    return [replace(check, detail=without_keys(check.detail), fix=without_keys(check.fix)) for check in checks]


def without_keys(text: str) -> str:
    """A key may have been pasted into the wrong setting, or echoed by a server."""
    for variable in (*KEY_VARIABLES.values(), "AGENTCF_API_KEY", "PGPASSWORD"):
        if len(key := os.environ.get(variable, "").strip()) >= SHORTEST_KEY:
            text = text.replace(key, f"[{variable}]")
    return text

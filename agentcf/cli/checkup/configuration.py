"""The `AGENTCF_*` variables, and the home folder."""

import os
import platform
from importlib.metadata import version

from pydantic import ValidationError

from agentcf.cli.checkup.check import Check, why_unwritable
from agentcf.llm.settings import Settings
from agentcf.quoting import did_you_mean

NAME = "configuration"
PREFIX = "AGENTCF_"


def check_configuration() -> tuple[Settings, Check]:
    """Also the settings for the other checks, with the default in place of each invalid one."""
    try:
        settings = Settings()
    except ValidationError as error:
        faults = {str(problem["loc"][0]): problem["msg"] for problem in error.errors()}
        defaults = {field: Settings.model_fields[field].get_default(call_default_factory=True) for field in faults}
        detail = " ".join(f"{PREFIX}{field.upper()}: {fault}." for field, fault in faults.items())
        names = " and ".join(PREFIX + field.upper() for field in faults)
        return Settings(**defaults), Check(NAME, "broken", detail, f"Correct or unset {names}.")
    return settings, _check_valid(settings)


def _check_valid(settings: Settings) -> Check:
    if cause := why_unwritable(settings.home):
        return Check(NAME, "broken", cause, "Set AGENTCF_HOME to a folder of yours.")
    known = [PREFIX + field.upper() for field in (*Settings.model_fields, "store")]
    if unknown := sorted(name for name in os.environ if name.startswith(PREFIX) and name.upper() not in known):
        # Without the prefix that they all share, which would make any two look alike.
        hint = did_you_mean(unknown[0].removeprefix(PREFIX), (name.removeprefix(PREFIX) for name in known), "")
        fix = hint.replace("`", f"`{PREFIX}", 1) or f"The settings are {', '.join(known)}."
        return Check(NAME, "warning", f"Nothing reads {', '.join(unknown)}.", fix)
    versions = f"agentcf {version('agentcf')} on Python {platform.python_version()}"
    return Check(NAME, "ok", f"{versions}, with its data in {settings.home}.")

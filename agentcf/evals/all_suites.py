"""`agentcf eval all`: every suite that the pass table or the headline table draws on."""

import tomllib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from pydantic import ConfigDict, Field, PositiveInt, TypeAdapter, ValidationError

from agentcf.errors import AgentCFError, DataError
from agentcf.evals.arms import ARMS
from agentcf.evals.overview import Overview, overview
from agentcf.evals.saved import save
from agentcf.evals.suites import NoArm, NoData, Run, find_suite
from agentcf.language.record import Part
from agentcf.quoting import first_fault
from agentcf.results import Saved


class SuiteOptions(Part):
    """One suite's options, named as on the command line."""

    model_config = ConfigDict(extra="forbid")

    data: Path | None = None
    limit: PositiveInt | None = None
    arms: tuple[str, ...] = ()
    set: dict[str, int | str] = Field(default_factory=dict)


PLAN = {
    "discriminator": SuiteOptions(arms=("tools", "llm_only", "agent", "gold_model")),
    "twin-world": SuiteOptions(limit=300, set={"llm_only": 60}),
    **dict.fromkeys(
        ("abstention", "priors", "executable", "cladder", "counterbench", "historical"), SuiteOptions(limit=60)
    ),
    "prospective": SuiteOptions(arms=("tools", "no_effect", "llm_only")),
    "liveness": SuiteOptions(),
}


def run_all(run: Run, out: Path, say: Callable[[str], None]) -> Overview:
    """`run.data` is a settings file. `run.limit` caps each suite's size, and the budget is for all of them together."""
    if run.settings:
        raise AgentCFError("`all` takes each suite's settings from a file, as in --data evals/settings.toml.")
    if out.suffix.lower() == ".json":
        raise AgentCFError("`all` saves a file for each suite. Give --out a folder.")
    plan = read_plan(run.data) if run.data else PLAN
    suites = {name: find_suite(name) for name in plan}
    run.chosen_arms(list(dict.fromkeys([*ARMS, *(arm for options in plan.values() for arm in options.arms)])))
    results, skipped = [], {}
    for number, (name, options) in enumerate(plan.items(), 1):
        if run.budget.refusal:
            skipped[name] = "skipped. The budget is spent."
            continue
        say(f"[{number}/{len(plan)}] {name}")
        own = replace(
            run,
            data=options.data,
            of_many=bool(run.arms),
            arms=run.arms or [arm for arm in options.arms if not (arm == "agent" and run.on_cluster)],
            limit=min(filter(None, (options.limit, run.limit)), default=None),
            settings={setting: str(value) for setting, value in options.set.items()},
        )
        try:
            report = suites[name](own)
        except (NoData, NoArm) as error:
            skipped[name] = "skipped. " + " ".join(str(error).split())
            continue
        say(f"Saved in {save(report, name, out)}")
        results.append(Saved.model_validate_json(report.model_dump_json(indent=0)))
    return overview(results, skipped)


def read_plan(path: Path) -> dict[str, SuiteOptions]:
    """A table for each suite to run. Paths are relative to the file."""
    layout = "Give a TOML file with a table for each suite, which may hold `data`, `limit`, `arms` and `set`."
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if (version := tables.pop("version", 1)) != 1:
            raise DataError(f"{path} has version {version}, and this release reads version 1. Upgrade agentcf.")
        plan = TypeAdapter(dict[str, SuiteOptions]).validate_python(tables)
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}. {layout}") from None
    except ValidationError as error:
        raise DataError(f"{path}, {first_fault(error)}. {layout}") from None
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path}: {error}. {layout}") from None
    if not plan:
        raise DataError(f"{path} names no suite. {layout}")
    return {
        name: options.model_copy(update={"data": options.data and path.parent / options.data.expanduser()})
        for name, options in plan.items()
    }

"""Many suites' results at a glance: the headline table, then the pass table."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from agentcf.errors import DataError
from agentcf.evals.arms import ARMS
from agentcf.evals.pass_table import PassTable, judge, latest_by_suite, latest_llm
from agentcf.evals.results import Metrics
from agentcf.evals.saved import results_folder, saved_results
from agentcf.evals.suites import NoData
from agentcf.language.record import Part
from agentcf.quoting import printable
from agentcf.report.figures import aligned, with_interval
from agentcf.results import Lift, Saved, Share


class Headline(Part):
    n: int
    arms: dict[str, Metrics]
    lift: Lift | None = None
    without_model: Share | None = None


class Overview(Part):
    version: Literal[1] = 1
    llm: str | None
    suites: dict[str, Headline]
    """Those that grade items."""
    notes: dict[str, str]
    """Why a suite was skipped, or stopped early."""
    pass_table: PassTable

    def as_table(self) -> str:
        arms = [arm for arm in ARMS if any(arm in each.arms for each in self.suites.values())]
        rows = [("suite", *arms, "lift of tools", "no model call")]
        for suite, each in self.suites.items():
            own = (each.arms.get(arm) for arm in arms)
            cells = (f"{with_interval(arm.accuracy, arm.interval)} of {arm.n}" if arm else "-" for arm in own)
            lift = with_interval(each.lift.accuracy, each.lift.interval, "+.0%") if each.lift else "-"
            rows.append((suite, *cells, lift, f"{each.without_model.value:.0%}" if each.without_model else "-"))
        parts = [
            f"Accuracy on {self.llm}, with 95% intervals\n\n" + "\n".join(aligned(rows)) if self.suites else "",
            "\n".join(f"{suite}: {note}" for suite, note in self.notes.items()),
            self.pass_table.as_table(),
        ]
        return printable("\n\n".join(filter(None, parts)))


def overview(results: Sequence[Saved], skipped: Mapping[str, str], reviewed: bool = False) -> Overview:
    table = judge(results, reviewed)
    llm = table.llm or latest_llm(results)
    latest = latest_by_suite(results, llm)
    return Overview(
        llm=llm,
        suites={suite: found for suite, each in latest.items() if (found := _headline(each))},
        notes={suite: each.stopped for suite, each in latest.items() if each.stopped} | dict(skipped),
        pass_table=table,
    )


def rating(paths: Sequence[Path], llm: str | None, reviewed: bool) -> Overview:
    """From saved results alone. `llm` is a model's name, or the start of it."""
    results = [each for _, each in saved_results(paths)]
    where = ", ".join(map(str, paths or [results_folder()]))
    if not results:
        raise NoData(f"There are no results in {where}. Run `agentcf eval all`, or name them with --data.")
    if llm:
        models = sorted({each.llm for each in results if each.llm})
        if not (chosen := [each for each in models if each == llm] or [m for m in models if m.startswith(llm)]):
            raise NoData(f"No results in {where} are of `{llm}`. There are some of: {', '.join(models) or 'no model'}.")
        results = [each for each in results if each.llm in (*chosen, None)]
    try:
        return overview(results, {}, reviewed)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise DataError(f"The results in {where} are not as `agentcf eval` saved them. Run it again.") from None


def _headline(results: Saved) -> Headline | None:
    saved = results.model_dump(include={"n", "arms", "lift"})
    try:
        found = Headline(**saved, without_model=saved["arms"].get("tools", {}).get("without_model"))
    except ValidationError:
        return None  # The suite has metrics of its own.
    return found if found.arms.keys() & ARMS.keys() else None

"""Keep the results of a replay in a store's index, where a self-model learns from them."""

from collections.abc import Iterable, Sequence
from typing import Any

from agentcf.episodes.changes import Change
from agentcf.episodes.episode import Episode
from agentcf.episodes.recording import Index
from agentcf.episodes.values import encode
from agentcf.events import digest


def indexed_as(changes: Iterable[Change]) -> dict[str, Any]:
    """Changes as settings. One that is none goes by the place that it changes."""
    return {each._place: encode(each.value) if each.kind in ("setting", "model") else each._shown for each in changes}


def index_runs(store: Index, changes: Sequence[Change], changed: Sequence[Episode], control: Sequence[Episode]) -> None:
    """An entry for each run that finished, with the replayed episode as its `parent` and no file."""
    others = indexed_as(change for change in changes if change.kind != "setting")
    settings = {str(change.target) for change in changes if change.kind == "setting"}
    for runs, made in ((changed, others), (control, {})):
        for run in runs:
            if run.error and run.score is None:
                continue
            entry = run.summary()
            # A changed input is no setting, but the entry must still tell the two arms apart.
            inputs = {name: value for name, value in run._opening.inputs.items() if name in settings}
            entry["config"] = entry["config"] | inputs | made
            if len(runs) == 1:  # Asking again adds no evidence, so it adds no entry.
                entry["id"] = digest([entry["parent"], entry["code"], entry["config"]])[:32]
            store.index_episode(entry)

"""The tools that look at recorded runs, and run them again."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, Field
from pydantic_core import from_json

from agentcf.agent.router import Router
from agentcf.agent.router.registry import LAST, Registry
from agentcf.agent.router.router import log_replay
from agentcf.episodes.changes import Change, brief
from agentcf.episodes.episode import Episode
from agentcf.episodes.errors import UnrecordedCall
from agentcf.episodes.postmortem import postmortem
from agentcf.episodes.protocols import gist
from agentcf.episodes.replay_result import Replay
from agentcf.episodes.replaying import replay
from agentcf.episodes.transcripts import transcript_of
from agentcf.errors import QueryError
from agentcf.language import Answer
from agentcf.quoting import did_you_mean, quote
from agentcf.tools.definition import CHECKED, ToolError
from agentcf.tools.results import Json

LISTED = 10
_PROMPTS = ("system", "developer", "user", "tools")
EpisodeId = Annotated[str, Field(description="A recorded run's id, or `last`.")]


class Edit(BaseModel):
    model_config = CHECKED

    kind: Literal["setting", "result", "refresh", "prompt", "remove", "model"]
    target: Annotated[
        str,
        Field(
            description="setting: the argument's name. result, refresh (fetch again): the tool's name. "
            "prompt: the text to replace. remove: a whole line, sentence or JSON field to hide from the model. "
            "model: the language model to replace, or empty for all."
        ),
    ]
    value: Annotated[
        bool | int | float | str | None,
        Field(description="What it becomes. Write a list or an object as JSON text. Null for refresh and remove."),
    ] = None
    call: Annotated[
        int | None, Field(description="For result and refresh: which of the tool's calls, from 0. Null for all.")
    ] = None


class Candidate(Edit):
    cost: Annotated[float | None, Field(description="Of making this change. Null for 1.")] = None


@dataclass(frozen=True)
class EpisodeTools:
    router: Router
    given: Mapping[str, Episode]
    """Episodes that the operator registered beside those in the store, by id."""

    def browse(
        self,
        name: Annotated[str | None, Field(description="A model, a pipeline or a run's id. Empty to list all.")] = None,
    ) -> Json:
        """See what the operator has registered: a causal model's text, a pipeline's latest recorded runs, or one run's
        settings and calls. Call it to learn the names and ids that the other tools need.
        """
        models, pipelines = self.router.models, self.router.pipelines
        if not name:
            return {
                "models": {each: model.variables for each, model in models.items()},
                "runs": {each: self._latest(pipeline.name) for each, pipeline in pipelines.items()},
            }
        if name in models or name in pipelines:
            return {
                "model": str(models[name]) if name in models else None,
                "runs": self._latest(pipelines[name].name) if name in pipelines else None,
            }
        episode = self._episode(name, did_you_mean(name, [*models, *pipelines], ""))
        calls = [
            {"kind": step.kind, "name": step.name, "input": None if step.kind == "llm" else step.input}
            | {"output": gist(step.output) if step.kind == "llm" else step.output, "raised": step.error}
            for step in episode._steps
        ]
        opening = episode._opening
        return {
            "id": episode.id,
            "pipeline": episode.pipeline,
            "inputs": opening.inputs,
            "settings": opening.config,
            **_ending(episode),
            "prompts": [{"role": x.role, "text": x.text} for x in transcript_of(episode) if x.role in _PROMPTS],
            "calls": calls,
        }

    def replay(
        self,
        episode: EpisodeId,
        changes: Annotated[list[Edit], Field(description="Made together. Empty to check that the run repeats.")],
    ) -> Json:
        """Run a recorded run again on what it saw, with something changed. Call it for "what would have happened had
        this setting, prompt, model or tool result been different?": it is surer than any causal model. `value` is the
        score under the changes, and `effect` its difference from the unchanged run. No side effect is repeated unless
        the operator allows it.
        """
        recorded = self._episode(episode)
        pipeline = self.router.replayable(recorded)
        made = [self._change(each, recorded) for each in changes]
        with _beyond_the_recording():
            result = replay(recorded, pipeline.function, *made, **pipeline.options)
        return self._claimed(result.answer, recorded, result, "ad-hoc") | {
            "finding": result._finding,
            "effect": result.effect.model_dump(mode="json", include={"status", "value", "bounds", "interval"}),
            "recorded": _ending(recorded),
            "replayed": [_ending(run) for run in result.runs[:3]],
            "divergence": result.divergence and str(result.divergence),
        }

    def postmortem(
        self,
        episode: EpisodeId,
        candidates: Annotated[
            list[Candidate] | None,
            Field(description="Empty to search for the cause. Or else the only changes to try, alone and together."),
        ] = None,
        like: Annotated[
            str | None,
            Field(description="A run that went well, whose settings and tool results to try too. May be empty."),
        ] = None,
    ) -> Json:
        """Find why a recorded run failed, by replaying it with parts taken away. Call it after any failed run, before
        you blame or fix anything. `causes` lists what reruns have shown: a line of a prompt, a tool's result or
        description, a belief, a setting, or luck. `fixes` lists the changes that work. It takes about 20 times the
        run's model calls.
        """
        failed = self._episode(episode)
        pipeline = self.router.replayable(failed)
        made = [self._change(each, failed, 1 if each.cost is None else each.cost) for each in candidates or ()]
        good = self._episode(like) if like else None
        with _beyond_the_recording():
            found = postmortem(failed, pipeline.function, made or None, like=good, progress=_quiet, **pipeline.options)
        claimed = self._claimed(found.answer, failed, found.fixes[0] if found.fixes else None, "postmortem")
        summary = found.summary()
        return claimed | {name: summary[name] for name in ("finding", "causes", "fixes", "calls", "complete")}

    def _latest(self, pipeline: str) -> list[Json]:
        stored = [(each.started, dict(each)) for each in Registry(self.router.store, {}, {}).runs(pipeline, LISTED)]
        given = [(each.started, each.summary()) for each in self.given.values() if each.pipeline == pipeline]
        runs = {run["id"]: run for _, run in sorted(stored + given, key=lambda pair: pair[0], reverse=True)}
        shown = ("id", "started", "status", "score")
        return [{key: run[key] for key in shown} | {"settings": run["config"]} for run in runs.values()][:LISTED]

    def _episode(self, name: str, hint: str = "") -> Episode:
        """Only by id, and only of a registered pipeline. `load_episode` would read the caller's text as a path."""
        found = {id: each for id, each in self.given.items() if name == LAST or (name and id.startswith(name))}
        for pipeline in self.router.pipelines if self.router.store else ():
            with suppress(QueryError):
                stored = self.router.episode(name, pipeline)
                found[stored.id] = stored
        if len(found) == 1 or (found and name == LAST):
            return max(found.values(), key=lambda episode: episode.started)
        if not self.router.pipelines:
            raise ToolError(f"There is no {quote(name)}: the operator has registered no pipeline. {hint}".strip())
        raise ToolError(f"{quote(name)} is not the id of one recorded run. {hint or 'Call browse for the ids.'}")

    def _claimed(self, answer: Answer, episode: Episode, evidence: Replay | None, trigger: str) -> Json:
        return log_replay(self.router, answer, episode, evidence, trigger).model_dump(mode="json")

    def _change(self, edit: Edit, episode: Episode, cost: float = 1) -> Change:
        pipeline, target, value = self.router.replayable(episode), edit.target, edit.value
        if edit.call is not None and edit.kind not in ("result", "refresh"):
            raise ToolError(f"`call` picks one call of a tool, so it must be null in a change of {edit.kind}.")
        match edit.kind:
            case "setting":
                arguments = pipeline.defaults | episode._opening.inputs | episode._opening.config
                if target not in arguments:
                    known = did_you_mean(target, arguments, f"It has: {', '.join(arguments) or 'none'}.")
                    raise ToolError(f"`{episode.pipeline}` has no setting {quote(target)}. {known}")
                change = Change.setting(target, _typed_like(arguments[target], value), cost=cost)
            case "result":
                result = next((step.output for step in episode._steps if step.name == target), None)
                change = Change.result(target, _typed_like(result, value), call=edit.call, cost=cost)
            case "refresh":
                change = Change.refresh(target, call=edit.call, cost=cost)
            case "remove":
                change = Change.remove(target, cost=cost)
            case _ if not isinstance(value, str):
                raise ToolError(f"In a change of {edit.kind}, `value` is the new text, and cannot be {brief(value)}.")
            case "prompt":
                change = Change.prompt(target, value, cost=cost)
            case "model":
                change = Change.model(value, replacing=target or None, cost=cost)
        pipeline.permit(change, episode)
        return change


def _quiet(progress: object) -> None:
    """A tool has no terminal of its own."""


def _typed_like(recorded: object, value: object) -> object:
    """Text is read as JSON, unless it stands in for text."""
    if isinstance(value, str) and not isinstance(recorded, str):
        with suppress(ValueError):
            return from_json(value, allow_inf_nan=False)
    return value


def _ending(run: Episode) -> Json:
    return {"outcome": run._end and run._end.output, "raised": run.error, "score": run.score}


@contextmanager
def _beyond_the_recording() -> Iterator[None]:
    try:
        yield
    except UnrecordedCall as error:
        raise ToolError(
            f"{error} Only the operator can do that. You can add a change of kind `result` with what it would return."
        ) from None

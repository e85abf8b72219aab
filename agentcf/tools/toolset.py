"""The toolset's public face."""

from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TYPE_CHECKING, Any, Literal

from agentcf.agent.router import Router
from agentcf.agent.router.pipelines import Runnable
from agentcf.agent.router.registry import Fitted
from agentcf.episodes.episode import Episode, EpisodeLike, load_episode
from agentcf.episodes.rerun import on_this_loop
from agentcf.language import Model
from agentcf.quoting import did_you_mean, quote
from agentcf.tools.claims import ClaimTools
from agentcf.tools.definition import Tool, ToolError
from agentcf.tools.episodes import EpisodeTools
from agentcf.tools.modelling import ModelTools
from agentcf.tools.results import Json
from agentcf.tools.tool_calls import ToolCall, calls_in, messages_for

if TYPE_CHECKING:
    from agentcf.agent.learning.beliefs import Beliefs
    from agentcf.evolve.bank import Bank
    from agentcf.store import Store

MOST_AT_ONCE = 8


class Toolset:
    """What an agent calls. It reaches only what is registered here, and never a path or an import.

    Args:
        store: Keeps each answer as a claim, and holds the pipelines' episodes and the logged experiments.
        llm: `provider:model`, for `what_if` and `solve_case`. It is loaded on their first call.
        models: Causal models, by name.
        pipelines: Recorded functions that may be replayed. `Replayable` says what each may simulate or run live.
        router: A router to share, in place of the four above.
        episodes: Runs of those pipelines that are not in the store, or their files. `what_if` does not see them.
        beliefs: Adds the tools that consult and update these beliefs.
        bank: Adds the tool that uses this memory bank.
        only: The names of the tools to offer. By default all, and each costs context in every request.
    """

    def __init__(
        self,
        store: "Store | None" = None,
        *,
        llm: str | None = None,
        models: Mapping[str, Model | Fitted] | None = None,
        pipelines: Mapping[str, Runnable] | Iterable[Runnable] = (),
        router: Router | None = None,
        episodes: Iterable[EpisodeLike] = (),
        beliefs: "Beliefs | None" = None,
        bank: "Bank | None" = None,
        only: Collection[str] | None = None,
    ) -> None:
        if router is None:
            router = Router(store, llm=llm, models=models, pipelines=pipelines)
        elif store or llm or models or pipelines:
            raise ToolError("A router brings its own store, llm, models and pipelines. Give them to the Router.")
        self._tools = {tool.name: tool for tool in _offered(router, episodes, beliefs, bank)}
        if only is not None:
            self._tools = {name: self._named(name) for name in ([only] if isinstance(only, str) else only)}

    def __repr__(self) -> str:
        return f"<Toolset: {', '.join(self._tools)}>"

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._tools)

    def openai(self, *, strict: bool = True) -> list[Any]:
        """The `tools` of a Chat Completions request. Strict ones require every argument, and empty stands for none."""
        return [{"type": "function", "function": each} for each in self._definitions("parameters", strict)]

    def openai_responses(self, *, strict: bool = True) -> list[Any]:
        """The `tools` of a Responses request."""
        return [{"type": "function", **each} for each in self._definitions("parameters", strict)]

    def anthropic(self, *, strict: bool = False) -> list[Any]:
        """The `tools` of a Messages request. Strict ones count against limits that all of a request's tools share."""
        definitions = self._definitions("input_schema", strict)
        return definitions if strict else [{key: each[key] for key in each if key != "strict"} for each in definitions]

    def functions(self) -> list[Callable[..., str]]:
        """Each tool as a plain typed function, for a framework. It returns JSON text, for an error too."""
        return [tool.plain() for tool in self._tools.values()]

    def call(self, name: str, arguments: Mapping[str, Any] | str | None = None) -> Json:
        """One tool's whole result, ready for JSON, or `{"error": text}`. `arguments` is a mapping or its JSON."""
        try:
            return self._named(name).call(arguments)
        except ToolError as error:
            return {"error": str(error)}

    async def call_async(self, name: str, arguments: Mapping[str, Any] | str | None = None) -> Json:
        """`call`, without blocking the event loop."""
        return await on_this_loop(self.call)(name, arguments)

    def dispatch(self, reply: object) -> list[Any]:
        """Run the tool calls in a provider's reply, up to 8 at once. It returns the messages to append, if any.

        It takes a whole reply, a message, a call or a list of calls, as the SDK's objects or as JSON. Gather a stream
        into its final reply first. An unforeseen error gives only its type, and the rest goes to the `agentcf` logger.
        """
        calls = calls_in(reply)
        if len(calls) < 2:
            return messages_for(calls, [self._run(call) for call in calls])
        with ThreadPoolExecutor(MOST_AT_ONCE) as pool:
            running = [pool.submit(copy_context().run, self._run, call) for call in calls]
        return messages_for(calls, [each.result() for each in running])

    async def dispatch_async(self, reply: object) -> list[Any]:
        """`dispatch`, without blocking the event loop."""
        return await on_this_loop(self.dispatch)(reply)

    def serve(self) -> None:
        """Be an MCP server on standard input and output, until the client leaves."""
        from agentcf.tools.server import serve

        serve(self._tools.values(), self.call)

    def _run(self, call: ToolCall) -> Json:
        if call.unfinished:
            return {"error": f"This call was not run, since its reply was unfinished ({call.unfinished}). Call again."}
        return self.call(call.name, call.arguments)

    def _definitions(self, schema_key: str, strict: bool) -> list[Json]:
        return [
            {"name": name, "description": tool.description, schema_key: tool.schema(strict), "strict": strict}
            for name, tool in self._tools.items()
        ]

    def _named(self, name: object) -> Tool:
        if not isinstance(name, str) or name not in self._tools:
            guess = did_you_mean(str(name), self._tools, "")
            raise ToolError(
                f"There is no tool {quote(str(name))}. The tools are {', '.join(self._tools)}. {guess}".strip()
            )
        return self._tools[name]


def _offered(
    router: Router, episodes: Iterable[EpisodeLike], beliefs: "Beliefs | None", bank: "Bank | None"
) -> list[Tool]:
    _require("router", router, Router)
    models, runs, claims = ModelTools(router), EpisodeTools(router, _given(router, episodes)), ClaimTools(router.ledger)
    answering: Literal["reads", "adds"] = "adds" if router.ledger else "reads"  # Each answer is kept as a claim.
    rerunning = "acts" if any(each.live for each in router.pipelines.values()) else answering
    computing = (models.evaluate, models.causes, models.knockout, models.rank_interventions)
    tools = [
        Tool(models.what_if, effect=rerunning, reaches_out=True),
        *(Tool(each, effect=answering) for each in computing),
        *(
            Tool(each, effect=rerunning, reaches_out=True)
            for each in (runs.replay, runs.postmortem)
            if router.pipelines
        ),
        Tool(claims.claims),
        Tool(claims.resolve_claim, effect="adds"),
    ]
    if names := [*router.models, *router.pipelines]:
        tools.append(Tool(runs.browse, f"Registered: {quote(', '.join(names), 500)}."))
    if beliefs is not None:
        from agentcf.agent.learning.beliefs import Beliefs
        from agentcf.tools.beliefs import BeliefTools

        _require("beliefs", beliefs, Beliefs)
        held = BeliefTools(beliefs)
        tools += [
            Tool(held.consult_beliefs),
            Tool(held.record_decision, effect="adds"),
            Tool(held.report_outcome, effect="adds"),
            Tool(held.explain_belief),
        ]
    if bank is not None:
        from agentcf.evolve.bank import Bank
        from agentcf.tools.memory import MemoryTools

        _require("bank", bank, Bank)
        tools.append(Tool(MemoryTools(router, bank).solve_case, reaches_out=True))
    return tools


def _given(router: Router, episodes: Iterable[EpisodeLike]) -> dict[str, Episode]:
    if isinstance(episodes, str) or not isinstance(episodes, Iterable):
        raise ToolError("`episodes` takes a list of episodes, or of their files.")
    given = {episode.id: episode for episode in map(load_episode, episodes)}
    for episode in given.values():
        router.replayable(episode)  # Refuses the run of a pipeline that is not registered.
    if router.pipelines and not (router.store or given):
        raise ToolError(
            "The pipelines have no episodes to replay. Give the `store` that they record to, or `episodes`."
        )
    return given


def _require(option: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise ToolError(f"`{option}` takes a {kind.__name__}, not a {type(value).__name__}. Pass {kind.__name__}(...).")

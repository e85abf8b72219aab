"""The ways of answering that a suite compares. Only `gold_model` sees more of an item than its question."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from agentcf import engine
from agentcf.agent.ask import ask_with
from agentcf.evals.arms.prompting import posed
from agentcf.evals.arms.unaided import Style, unaided
from agentcf.evals.items import Item
from agentcf.language import parse
from agentcf.language.answer import Answer, Distribution
from agentcf.llm.client import LLM
from agentcf.results import Response

Arm = Callable[[LLM, Item], Response]


def tools(client: LLM, item: Item) -> Response:
    """The product's own `ask`, with a store of its own that no other question sees."""
    from agentcf.store import Store

    with TemporaryDirectory(prefix="agentcf-eval-") as folder, Store(Path(folder) / "store.db") as store:
        return responded(ask_with(client, item.question, deterministic=item.deterministic, store=store))


def llm_only(client: LLM, item: Item, style: Style = "direct") -> Response:
    return client.run(unaided(posed(item), style, client.provider.completes))


def agent(client: LLM, item: Item) -> Response:
    from agentcf.evals.arms.tool_use import decide

    return decide(client, posed(item))


def gold_model(client: LLM, item: Item) -> Response:
    """The engine on the true model: the ceiling."""
    said = responded(engine.query(parse(item.model or ""), item.query or ""))
    if item.verdict and not said.verdict and said.value is not None:
        # A yes/no question may be written as the probability of its event.
        return said.model_copy(update={"verdict": {0.0: "no", 1.0: "yes"}.get(round(said.value, 9))})
    return said


def responded(answer: Answer) -> Response:
    shared = ("status", "value", "bounds", "verdict", "warnings", "reason", "model", "query", "interval", "paths")
    outputs = None
    if isinstance(found := answer.result, Distribution):
        outputs = found.possible or tuple(value for value, chance in found.probabilities if chance)
    return Response(**{name: getattr(answer, name) for name in shared}, outputs=outputs or None)


ARMS: dict[str, Arm] = {"tools": tools, "llm_only": llm_only, "agent": agent, "gold_model": gold_model}

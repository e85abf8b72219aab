"""A self-model as plain text."""

from collections.abc import Sequence

from agentcf.agent.self_model import Edge, SelfModel
from agentcf.report.figures import columns, figure, sections


def describe_self_model(fitted: SelfModel) -> str:
    return sections(
        [f"Edges of {fitted.pipeline}", *(_edges(fitted.edges) or ["  None yet."])],
        {
            "Model": [f"  {line}" for line in str(fitted.model).splitlines()],
            "Next experiment": [[fitted.next_experiment().description]],
        },
    )


def _edges(edges: Sequence[Edge]) -> list[str]:
    rows = [
        [
            f"{each.cause} -> {each.effect}",
            f"{each.confidence:.0%}",
            "" if each.size is None else "+" * (each.size > 0) + figure(each.size),
            ", ".join(each.provenance) + " (unverified)" * (not each.verified),
            f"{each.cases:,}" if each.cases else "",
            f"{each.upheld} of {each.upheld + each.failed}" if each.upheld + each.failed else "",
        ]
        for each in edges
    ]
    return columns([["edge", "confidence", "size", "provenance", "cases", "claims upheld"], *rows]) if rows else []

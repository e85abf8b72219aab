"""The route for "why did it fail?": the postmortem's search, whose finding becomes a claim."""

from agentcf.agent.router.question import SUCCESS, Found, RouteFailed
from agentcf.agent.router.registry import Registry
from agentcf.episodes.causes import Postmortem
from agentcf.episodes.episode import Episode
from agentcf.episodes.postmortem import postmortem
from agentcf.errors import AgentCFError


def by_postmortem(episode: Episode, registry: Registry) -> Found:
    pipeline = registry.replayable(episode.pipeline)
    if pipeline is None:
        raise RouteFailed(f"The code of `{episode.pipeline}` is not registered.")
    try:
        return claimed_by(postmortem(episode, pipeline.function, **pipeline.options), episode)
    except AgentCFError as error:
        raise RouteFailed(str(error)) from None


def claimed_by(found: Postmortem, episode: Episode) -> Found:
    """That the run would have passed with the best fix, whatever kind of cause that mends. With no effect, it fails."""
    had = " and ".join(map(str, found.best)) or "any one thing that was tried been changed"
    query = f"success in episode {episode.id[:8]}, had {had}"
    return Found(
        found.answer.model_copy(update={"query": query, "baseline": 0.0}),
        "probability",
        pipeline=episode.pipeline,
        edges=tuple((change._place, SUCCESS) for change in found.best),
    )

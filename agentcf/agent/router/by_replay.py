"""The first route: run the recorded episodes again with the change."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from statistics import fmean, stdev

from agentcf.agent.router.pipelines import Replayable
from agentcf.agent.router.question import COST, SUCCESS, Found, Question, RouteFailed, changes_of
from agentcf.agent.router.registry import MOST_SCANNED, Registry
from agentcf.episodes.changes import brief
from agentcf.episodes.episode import Episode, load_episode
from agentcf.episodes.errors import ReplayError, UnrecordedCall
from agentcf.episodes.replay_result import Replay
from agentcf.episodes.replaying import index_replay, replay
from agentcf.episodes.values import encode
from agentcf.errors import AgentCFError, DataError
from agentcf.estimates import Scores, difference_of, mean_of
from agentcf.language.answer import Answer, NextExperiment

RUNS_EACH = 2
"""When many episodes are sampled, more episodes narrow the interval faster than more runs of each."""
MOST_NOTES = 5


def by_replay(question: Question, registry: Registry) -> Found:
    if question.experiment:
        raise RouteFailed("The question is about a logged experiment.")
    pipeline = registry.replayable(question.pipeline)
    if question.pipeline is None:
        raise RouteFailed("No registered pipeline has these settings.")
    if question.metric not in (SUCCESS, COST):
        raise RouteFailed(f"A replay measures success and cost, but not {question.metric}.")
    if pipeline is None:
        advice = _advice(f"Register the code of `{question.pipeline}` with Router(pipelines=...), and ask again.")
        recorded = question.episode or registry.runs(question.pipeline, 1)
        raise RouteFailed(f"The code of `{question.pipeline}` is not registered.", advice if recorded else None)
    episodes = [question.episode] if question.episode else list(islice(_latest(question, registry), pipeline.episodes))
    if not question.episode:
        if len(episodes) < 2:
            raise RouteFailed(
                f"The store has {len(episodes)} such episodes of `{question.pipeline}`, too few for an average."
            )
        pipeline = replace(pipeline, k=pipeline.k or RUNS_EACH)
    trials = [_Trial(episode, question, pipeline) for episode in episodes]
    if len({trial.scored for trial in trials}) > 1:
        raise RouteFailed("Only some of the episodes have a score.")
    found = _one(trials[0], question) if question.episode else _average(trials, question)
    replays = [each for trial in trials for each in trial.replays]
    assumptions = [text for each in replays for text in each.answer.assumptions]
    warnings = [*found.answer.warnings, *(text for each in replays for text in each.answer.warnings)]
    if not question.episode:
        assumptions.insert(0, f"The latest {len(episodes)} episodes are typical of the pipeline's runs.")
    notes = {
        "assumptions": tuple(dict.fromkeys(assumptions)),
        "warnings": (*list(dict.fromkeys(warnings))[:MOST_NOTES], *_keep(replays, registry)),
    }
    if not trials[0].scored:
        notes["warnings"] += (_unscored(trials),)
        found = replace(found, edges=())
    measure = question.metric if trials[0].scored else "the chance of another outcome"
    return replace(
        found, answer=found.answer.model_copy(update={"query": str(replace(question, metric=measure)), **notes})
    )


def about_a_replay(answer: Answer, episode: Episode, made: Replay | None, registry: Registry, keep: bool) -> Found:
    """What this route would say of a replay that was made elsewhere."""
    if not (made and made.changes):
        return Found(answer, pipeline=episode.pipeline)
    question = Question(made.changes, episode, episode.pipeline, None, SUCCESS, False, {}, {})
    (new, old), unkept = made._scores, _keep([made] * keep, registry)
    known = [each for each in old if each is not None]
    found = _found(answer, question, {*new, *old} <= {0, 1, None}, new, known, warnings=answer.warnings + unkept)
    return found if made._scored else replace(found, edges=())


def _latest(question: Question, registry: Registry) -> Iterator[Episode]:
    for entry in registry.runs(question.pipeline, MOST_SCANNED):
        try:
            episode = load_episode(str(entry.path))
        except DataError:  # The index outlives the files that a user clears away.
            continue
        arguments = episode.inputs | episode.config
        fits = all(name in arguments and arguments[name] == value for name, value in question.context.items())
        if fits and episode.status != "incomplete":
            yield episode


class _Trial:
    """One episode under the change, and under what it is compared with."""

    def __init__(self, episode: Episode, question: Question, pipeline: Replayable) -> None:
        arms = [question.changes, *[changes_of(question.instead_of)] * bool(question.instead_of)]
        try:
            for change in (change for arm in arms for change in arm if question.from_english):
                pipeline.permit(change, episode)
            self.replays = [replay(episode, pipeline.function, *arm, **pipeline.options) for arm in arms]
        except UnrecordedCall as error:
            # Leaving out the episodes that take a new path would hide the very ones that the change affects.
            advice = _advice("Give that tool to Replayable(simulate=...) or Replayable(live=...), and ask again.")
            raise RouteFailed(str(error), advice) from None
        except ReplayError as error:
            raise RouteFailed(str(error), _advice(f"First mend this: {error}")) from None
        except AgentCFError as error:
            raise RouteFailed(str(error)) from None
        first = self.replays[0]
        if not first.reproduced:
            raise RouteFailed(str(first.answer.reason), _advice(f"First mend this: {first.answer.reason}"))
        control = self.replays[1].runs if question.instead_of else first.control
        self.scored = question.metric == COST or first._scored
        if question.metric == COST:
            self.new, self.old = (_calls(runs) for runs in (first.runs, control))
        else:
            self.new, self.old = (
                first._scores[0],
                self.replays[1]._scores[0] if question.instead_of else first._scores[1],
            )
        self.single = len(first.runs) == len(control) == 1


def _calls(runs: tuple[Episode, ...]) -> Scores:
    return [None if run.error and run.score is None else len(run._steps) for run in runs]


def _one(trial: _Trial, question: Question) -> Found:
    new, old = trial.new, trial.old
    binary = question.metric == SUCCESS and {*new, *old} <= {0, 1, None}
    known = [each for each in old if each is not None]
    if not trial.single:
        answer = difference_of(new, old, binary) if question.effect else mean_of(new, binary)
    elif new[0] is None or (question.effect and not known):
        raise RouteFailed("The replay gave no score, or none to compare it with.")
    else:
        exact = all(each.answer.exact for each in trial.replays)
        answer = Answer(status="identified", value=new[0] - known[0] if question.effect else new[0], exact=exact)
    method = trial.replays[0].answer.method
    return _found(answer, question, binary, new, known, rung=3, method=method)


def _average(trials: list[_Trial], question: Question) -> Found:
    from agentcf.experiments.arms import Arm, Trial
    from agentcf.experiments.comparison import compare

    every = {each for trial in trials for each in (*trial.new, *trial.old)}
    if None in every:
        raise RouteFailed("Some replays could not finish or gave no score, and the rest would give a biased average.")
    binary = question.metric == SUCCESS and every <= {0, 1}
    old, new = (
        Arm(name="", trials=tuple(Trial(item=str(at), outcome=each) for at, some in enumerate(arm) for each in some))
        for arm in ([trial.old for trial in trials], [trial.new for trial in trials])
    )
    means = [fmean(each or 0 for each in trial.new) for trial in trials]
    paired = compare(old, new)
    answer = paired.effect if question.effect else mean_of(means, binary)
    method = f"replay of {len(trials)} episodes, each beside its unchanged self"
    return _found(answer, question, binary, means, [paired.a.mean], rung=2, method=method)


def _found(answer: Answer, question: Question, binary: bool, new: Scores, old: list[float], **fields: object) -> Found:
    baseline = 0.0 if question.effect else fmean(old) if old else None
    known = [each for each in new if each is not None]
    return Found(
        answer.model_copy(update={"baseline": baseline, **fields}),
        "probability" if binary and not question.effect else "number",
        stdev(known) if len(known) > 1 and not (binary or question.effect) else None,
        question.pipeline,
        tuple((name, question.metric) for name in question.settings),
    )


def _unscored(trials: list[_Trial]) -> str:
    run, *others = (run for trial in trials for run in trial.replays[0].runs)
    ending = f"raised {run.error}" if run.error else f"returned {brief(encode(run.outcome))}"
    told = "" if others else f" It would have {ending}."
    return f"The pipeline has no score, so this is only whether its outcome would differ from the recording.{told}"


def _keep(replays: list[Replay], registry: Registry) -> tuple[str, ...]:
    if registry.store is None:
        return ()
    try:
        for each in replays:
            index_replay(each, registry.store)
    except AgentCFError as error:
        return (f"The replay was not kept in the store. {error}",)
    return ()


def _advice(description: str) -> NextExperiment:
    return NextExperiment(kind="experiment", description=f"Replay it. {description}", width=0)

"""One question's way down the routes, and the reason for passing over each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import get_args

from agentcf.agent.router.by_experiment import by_experiment
from agentcf.agent.router.by_model import by_model
from agentcf.agent.router.by_postmortem import by_postmortem
from agentcf.agent.router.by_replay import by_replay
from agentcf.agent.router.english import formulate, unused_rates
from agentcf.agent.router.question import SUCCESS, Found, Question, RouteFailed, WhatIf, Why
from agentcf.agent.router.registry import Fitted, Registry
from agentcf.compiler.code_blocks import has_function
from agentcf.compiler.context import Context
from agentcf.compiler.repair_loop import answer_about_function, answer_question, check_question
from agentcf.engine import query
from agentcf.errors import AgentCFError, ModelError, QueryError
from agentcf.language import Answer, Model, Query
from agentcf.language.answer import Details, NextExperiment, PassedOver, Reading, Route
from agentcf.language.expression import outcomes_in, set_in
from agentcf.llm.exchange import Dialogue
from agentcf.quoting import did_you_mean, quote

ITEMS = 100
"""If a quarter of the pairs differ, this many give a 95% interval of about 0.1 either way."""
ESTIMATED = "The model's numbers are estimates. Ask with a WhatIf to get an interval."


@dataclass
class Routing:
    registry: Registry
    models: Mapping[str, Model | Fitted]
    """Those that may be asked."""
    pinned: bool
    """Whether the caller named the model, and wants no other route."""
    route: Route = "abstain"
    tried: Route = "abstain"
    """The last route that was tried. It may have settled a message's other questions, if not its first."""
    question: Question | None = None
    reasons: dict[Route, str] = field(default_factory=dict)
    advice: NextExperiment | None = None
    undetermined: Found | None = None
    """The first answer that was computed and settled nothing. It knows what would."""
    source: Model | None = None
    """The registered model that was last asked."""

    @property
    def passed_over(self) -> tuple[PassedOver, ...]:
        earlier = get_args(Route)[: get_args(Route).index(self.route)]
        return tuple(PassedOver(route=each, reason=self.reasons[each]) for each in earlier if each in self.reasons)

    def what_if(self, asked: WhatIf) -> Found:
        self.reasons["llm"] = "A typed question calls no language model."
        return self._computed(self.registry.settle(asked)) or self.abstention()

    def notation(self, asked: Query) -> Found:
        self._skip("A query in the notation is put to a causal model.", "replay", "experiment")
        self.reasons["llm"] = "A typed question calls no language model."

        def ask(source: Model | Fitted) -> Found:
            try:
                answer = query(model_of(source), asked).model_copy(update={"query": str(asked)})
            except QueryError as error:
                if len(self.models) == 1:
                    raise
                raise RouteFailed(str(error)) from None
            return _about(source, answer, asked)

        return self._by_models(ask) or self.abstention(str(asked))

    def english(self, text: str, tuned: bool, deterministic: bool) -> Dialogue[Found]:
        if not self.pinned and isinstance(text, str) and has_function(text):
            return (yield from self._on_a_function(text, tuned))
        check_question(text, tuned)
        try:
            about = next(iter(self.models)) if self.pinned else (yield from formulate(text, self.registry, tuned))
            if isinstance(about, Why):
                return self._why(about)
            if isinstance(about, WhatIf):
                found = self._computed(self.registry.settle(about, from_english=True))
            else:
                found = yield from self._on_a_model(text, about, tuned)
        except (RouteFailed, AgentCFError) as why:
            if self.pinned:
                raise
            self._skip(str(why), "replay", "experiment", "model")
            found = None
        if found is None and self.pinned:
            self.reasons["llm"] = "The question names its model."
        elif found is None and tuned and self.question:
            self.reasons["llm"] = "The embedded model proposes no mechanisms for a pipeline."
        elif found is None:
            written = yield from answer_question(text, Context(deterministic=deterministic), tuned)
            earlier = self.undetermined
            if found := self._attempt("llm", lambda: Found(written)):
                self.question = self.source = None
                return found
            if self.question:  # An experiment on the pipeline itself is better advice than one on a guess at it.
                self.undetermined = earlier
        found = found or self.abstention()
        if self.question is None:
            return found
        read = Reading(line=found.answer.query or str(self.question), sentence=text)
        return replace(found, answer=found.answer.model_copy(update={"readings": (read,)}))

    def abstention(self, asked: str | None = None) -> Found:
        """No number, and the cheapest step towards one."""
        self.route = "abstain"
        question = self.question
        if self.undetermined and not (question and (self.advice or self.undetermined.answer.status == "abstained")):
            return self.undetermined
        advice = self.advice or (_paired_experiment(question) if question else None)
        answer = Answer(
            status="abstained",
            reason="Nothing that is recorded, logged or registered settles it.",
            query=str(question) if question else asked,
            details=Details(next_experiment=advice),
        )
        return Found(answer, pipeline=question.pipeline if question else None)

    def _computed(self, question: Question) -> Found | None:
        self.question = question

        def ask(source: Model | Fitted) -> Found:
            return source._answer(question) if isinstance(source, Fitted) else by_model(question, source)

        if self.pinned:
            self._skip("The question names its model.", "replay", "experiment")
            return self._by_models(ask)
        return (
            self._attempt("replay", lambda: by_replay(question, self.registry))
            or self._attempt("experiment", lambda: by_experiment(question, self.registry))
            or self._by_models(ask)
        )

    def _why(self, asked: Why) -> Found:
        """Only reruns can say, so no other route is tried."""
        episode = self.registry.episode(asked.episode, asked.pipeline)
        self.question = Question((), episode, episode.pipeline, None, SUCCESS, False, {}, {})
        found = self._attempt("replay", lambda: by_postmortem(episode, self.registry))
        return found or self.undetermined or Found(Answer(status="abstained", reason=self.reasons["replay"]))

    def _on_a_function(self, text: str, tuned: bool) -> Dialogue[Found]:
        """Code parses the function, so the model is the user's own."""
        check_question(text, False)  # The tuned model is shown only the prose, whose length is checked then.
        self._skip("The question is about the function in it.", "replay", "experiment", "llm")
        answer = yield from answer_about_function(text, tuned)
        return self._attempt("model", lambda: Found(answer)) or self.abstention()

    def _on_a_model(self, text: str, name: str, tuned: bool) -> Dialogue[Found | None]:
        self._skip(
            f"The question is about {f'the model `{name}`' if name else 'a given model'}.", "replay", "experiment"
        )
        source = self.models[name]
        answer = yield from answer_question(text, Context(model=model_of(source)), tuned)
        if not self.pinned:
            if answer.status == "abstained":
                self.reasons["model"] = f"`{name}`: {answer.reason}"
                return None
            if stray := unused_rates(text, f"{answer.model}\n{answer.query}"):
                self.reasons["model"] = f"The question gives a number that `{name}` does not have: {stray[0]}."
                return None
        self.source = model_of(source)
        return self._attempt("model", lambda: _about(source, answer, None))

    def _by_models(self, ask: Callable[[Model | Fitted], Found]) -> Found | None:
        reasons = []
        for name, source in self.models.items():
            self.source = model_of(source)
            if found := self._attempt("model", lambda: ask(source)):  # noqa: B023
                return found
            reasons.append(f"`{name}`: " * bool(name) + self.reasons["model"])
        self.reasons["model"] = " ".join(reasons) or "No causal model is registered."
        return None

    def _attempt(self, route: Route, way: Callable[[], Found]) -> Found | None:
        self.tried = route
        try:
            found = way()
        except RouteFailed as why:
            self.reasons[route], self.advice = str(why), self.advice or why.advice
            return None
        answer = found.answer
        if answer.status in ("identified", "bounded"):
            self.route = route
            return found
        why_not = f"Not identified{f': {answer.reason}' if answer.reason else ''}".rstrip(".") + "."
        self.reasons[route] = answer.reason or why_not if answer.status == "abstained" else why_not
        if self.undetermined is None or self.undetermined.answer.status == "abstained":
            self.undetermined = found
        return None

    def _skip(self, reason: str, *routes: Route) -> None:
        self.reasons |= {route: reason for route in routes if route not in self.reasons}


def routing_for(registry: Registry, model: Model | str | None) -> Routing:
    """With a model, or the name of a registered one, no other route is tried."""
    models = registry.models
    if isinstance(model, Model):
        return Routing(registry, {"": model}, pinned=True)
    if model is None:
        return Routing(registry, models, pinned=False)
    if not isinstance(model, str) or not models:
        raise ModelError(
            f"`model` takes a causal Model or the name of a registered one, not {quote(str(model))}. "
            "For a language model, use `llm`."
        )
    if model not in models:
        fix = did_you_mean(model, models, f"There are: {', '.join(models)}.")
        raise ModelError(f"No model {quote(model)} is registered. {fix}")
    return Routing(registry, {model: models[model]}, pinned=True)


def model_of(source: Model | Fitted) -> Model:
    return source if isinstance(source, Model) else source.model


def _about(source: Model | Fitted, answer: Answer, asked: Query | None) -> Found:
    if isinstance(source, Model):
        return Found(answer)
    edges = [(x, y) for x in set_in(asked.expression) for y in outcomes_in(asked.expression)] if asked else []
    estimate = answer.model_copy(update={"exact": False, "warnings": (*answer.warnings, ESTIMATED)})
    return Found(estimate, pipeline=source.pipeline, edges=tuple(sorted(edges)))


def _paired_experiment(question: Question) -> NextExperiment:
    items = "this episode's inputs, over many seeds" if question.episode else f"the same {ITEMS} or so items and seeds"
    return NextExperiment(
        kind="experiment",
        description=f"Run {f'`{question.pipeline}`' if question.pipeline else 'it'} with and without "
        f"{question.change or 'the change'} on {items}, measuring {question.metric}. Use agentcf.run_arms, and keep "
        "the result with agentcf.compare(a, b, store=...).",
    )

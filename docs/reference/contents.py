"""The public Python names. The reference shows just these, and `tests/support/public_face.py` pins just these."""

import dataclasses
import inspect
import pkgutil
import sys
import types
import typing

import pydantic

TOPICS = {
    "Ask in English": {"agentcf": "ask ask_async Answer"},
    "Causal models": {
        "agentcf": "parse parse_function parse_query load save Model Query query identify causes abduce knockout "
        "rank_interventions",
        "agentcf.language.files": "to_dot to_mermaid",
    },
    "Record and replay": {
        "agentcf": "record wrap tool now rng choose last_episode load_episode Episode Change replay replay_async "
        "Replay postmortem postmortem_async Postmortem replay_all replay_all_async"
    },
    "Traces": {"agentcf": "import_episodes diff_episodes find_patterns explain_step fork keep_finding export_otlp"},
    "Agents": {"agentcf": "Toolset Router WhatIf Replayable SelfModel Ledger Triggers"},
    "Experiments": {
        "agentcf": "run_arms read_arms Arm compare difference_in_differences replay_threshold sweep_threshold "
        "replay_rule evaluate_policy"
    },
    "Learning": {"agentcf": "Learner Beliefs"},
    "Memory from labelled cases": {
        "agentcf.evolve": "evolve solve Bank read_cases read_unlabelled Case Labelled Observation Solver Decision "
        "Proposer Proposal Edit Abstention apply_edits Verifier Solution",
        "agentcf.agent.verification": "episode_case replay_check",
        "agentcf.evolve.training": "collect_examples write_examples read_examples read_reviewed tune Tuning "
        "reinforce Grpo reward merge",
    },
    "Data": {"agentcf": "Store run_batch open_executor", "agentcf.tables": "read_table"},
    "Errors": {
        "agentcf": "AgentCFError ModelError QueryError ImpossibleEvidence DataError ReplayError UnrecordedCall "
        "GuardError",
        "agentcf.store": "StoreError BudgetSpent",
    },
}
MEMBERS = {
    "Abstention": "__init__",
    "Answer": "estimand missing next_experiment abduction interventional paths causal_model _repr_html_",
    "Arm": "__init__",
    "Association": "difference",
    "Bank": "__init__ memories memory recall retire delete export_to snapshots drop",
    "Beliefs": "__init__ add import_table revise get all consult decide attribute reflect measure blame feedback "
    "withhold negate measure_episode learn_from bundle bundles why insight audit",
    "Bundle": "weights",
    "Case": "__init__ text",
    "Change": "setting model prompt remove result refresh action",
    "Column": "tolist texts",
    "Decision": "__init__ confidence",
    "Edit": "__init__",
    "Episode": "id pipeline started inputs config seed code status outcome error score calls messages choices "
    "summary save",
    "Grpo": "__init__",
    "Labelled": "__init__",
    "Learner": "__init__ consult beliefs bank quote_cases",
    "Ledger": "__init__ store record predict resolve mark_decision claim claims calibration audit",
    "Model": "variables",
    "Observation": "__init__",
    "Parting": "arguments",
    "Postmortem": "best summary",
    "Proposal": "__init__",
    "Proposer": "__init__ propose teach",
    "Rate": "value",
    "RegressionCheck": "broken fixed flaky unchanged untested keep summary",
    "Replay": "outcome live_calls summary",
    "Replayable": "__init__",
    "Router": "__init__ ledger pipelines ask ask_async log",
    "SelfModel": "__init__ model settings edges refit next_experiment suggest investigate",
    "SharedBudget": "spent left reserve settle spend spending",
    "Solver": "__init__ solve",
    "Store": "__init__ __enter__ close episodes episode index_episode experiments budget budgets checkpoint export_to "
    "import_from",
    "Table": "column numbers",
    "Task": "kind",
    "Toolset": "__init__ names openai openai_responses anthropic functions call call_async dispatch dispatch_async "
    "serve",
    "Triggers": "__init__ ledger before watch examine wait choose improved unsure outcome",
    "Tuning": "__init__",
    "Update": "changes",
    "Verifier": "__init__ verify",
    "WhatIf": "__init__",
}
"""The public methods, properties and attributes of each class. With `__init__`, users build it themselves."""
PRIVATE_FIELDS = {
    "Answer": "details",
    "Change": "kind target value call where whole",
    "Column": "written",
    "Episode": "events",
    "Model": "statements",
    "Outcome": "position",
    "Query": "expression",
    "RegressionCheck": "folder",
    "Table": "name columns weights",
}
"""The other fields of a record are all public."""
NAMED = {
    f"{module}.{name}": pkgutil.resolve_name(f"{module}:{name}")
    for modules in TOPICS.values()
    for module, names in modules.items()
    for name in names.split()
}


def is_ours(kind):
    return inspect.isclass(kind) and kind.__module__.startswith("agentcf.")


def is_built_by_users(kind):
    return kind in NAMED.values() and "__init__" in MEMBERS.get(kind.__name__, "")


def is_record(kind):
    return issubclass(kind, pydantic.BaseModel | tuple) or dataclasses.is_dataclass(kind)


def methods(kind):
    """Those that users call on it. A record is built from its fields, so its `__init__` is left out."""
    found = {name: getattr(kind, name, None) for name in _members(kind)}
    if is_record(kind) or not is_built_by_users(kind):
        found.pop("__init__", None)
    return {name: each for name, each in found.items() if inspect.isfunction(each) or inspect.ismethod(each)}


def attributes(kind):
    """Its fields, properties and attributes, each with its type if that is declared."""
    hints = {}
    if issubclass(kind, pydantic.BaseModel):
        hints = {name: field.annotation for name, field in kind.model_fields.items()}
    elif is_record(kind):
        hints = {
            n: _resolved(hint, each) for each in kind.__mro__[::-1] for n, hint in inspect.get_annotations(each).items()
        }
    for name in _members(kind):
        if name not in methods(kind):
            getter = getter_of(kind, name)
            hints.setdefault(name, getter and returned(getter))
    private = PRIVATE_FIELDS.get(kind.__name__, "").split()
    return {name: hint for name, hint in hints.items() if not name.startswith("_") and name not in private}


def getter_of(kind, name):
    member = getattr(kind, name, None)
    return getattr(member, "fget", None) or getattr(member, "func", None)


def parameters(function):
    """Without types, which Python's versions print differently. An overloaded decorator's last form has its options."""
    if isinstance(function, type) and issubclass(function, pydantic.BaseModel):
        return [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY)
            if field.is_required()
            else inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=field.get_default() if not field.default_factory else ...
            )
            for name, field in function.model_fields.items()
        ]
    given = list(inspect.signature(function).parameters.values())
    if given and given[-1].kind is given[-1].VAR_KEYWORD and (overloads := typing.get_overloads(function)):
        given = [given[0], *inspect.signature(overloads[-1]).parameters.values()]
    return [each.replace(annotation=each.empty) for each in given if each.name != "self" and each.name[0] != "_"]


def returned(function):
    return _resolved(inspect.signature(function).return_annotation, inspect.unwrap(function))


def parts_of(hint):
    """The classes and the `Literal` values within a type."""
    if typing.get_origin(hint) is typing.Annotated:
        return parts_of(typing.get_args(hint)[0])
    if typing.get_origin(hint) is typing.Literal:
        return list(typing.get_args(hint))
    if is_ours(typing.get_origin(hint)):
        return [typing.get_origin(hint)]
    return [part for each in typing.get_args(hint) for part in parts_of(each)] or [hint] * isinstance(hint, type)


def _members(kind):
    """A result's class may share its name with another's, whose members it lacks."""
    return [name for name in MEMBERS.get(kind.__name__, "").split() if kind in NAMED.values() or hasattr(kind, name)]


def _resolved(hint, owner):
    """A quoted type may name a class that its module imports only for type checkers."""
    known = {name.rpartition(".")[2]: each for name, each in NAMED.items()} | vars(sys.modules[owner.__module__])
    try:
        return typing.get_type_hints(types.SimpleNamespace(__annotations__={"it": hint}), known)["it"]
    except (NameError, TypeError):
        return None

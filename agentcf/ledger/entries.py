"""From what a caller gives to the rows that the ledger keeps."""

import uuid
from collections.abc import Iterable
from datetime import datetime
from typing import Any

import numpy as np

from agentcf.language.answer import Answer
from agentcf.ledger.claim import LedgerError
from agentcf.ledger.forecast import commitments, kind_of, predictive
from agentcf.quoting import cut
from agentcf.redaction import redact
from agentcf.store.claim_tables import ClaimEntry, Kind, ResolutionEntry
from agentcf.store.errors import StoreError
from agentcf.store.records import R, checked


def entry(record: type[R], name: str, /, **fields: Any) -> R:
    try:
        return checked(record, fields, f"The {name}")
    except StoreError as error:
        raise LedgerError(str(error)) from None


def storable(text: object, most: int = 10_000) -> str:
    """Text with no secret, as both databases can hold it. A long or odd question must not cost its answer."""
    whole = redact(str(text)).replace("\0", "\ufffd").encode(errors="replace").decode()
    return cut(whole, most)


def drafted(
    answer: Answer, query: str, kind: Kind | None, edges: Iterable[tuple[str, str]], **given: Any
) -> ClaimEntry:
    if not isinstance(answer, Answer):
        raise LedgerError(f"A claim is made from an agentcf.Answer, not a {type(answer).__name__}.")
    kind = kind or kind_of(answer, str(query))
    method = answer.method or answer.reason
    fields = {
        "id": uuid.uuid4().hex,
        "query": storable(query),
        "rung": answer.rung,
        "identifiability": answer.status,
        "method": method and storable(method),
        "assumptions": [storable(each) for each in answer.assumptions],
        "kind": kind,
        "edges": list(edges),
        "baseline": answer.baseline,
    }
    fields |= commitments(answer, kind)
    if given.get("trials") not in (None, fields.get("trials")):
        fields |= {"low": None, "high": None}
    fields |= {name: value for name, value in given.items() if value is not None or name == "error"}
    claim = entry(ClaimEntry, "claim", **fields)
    if claim.kind == "probability":
        for name, value in (("estimate", claim.estimate), ("baseline", claim.baseline)):
            if value is not None and not 0 <= value <= 1:
                raise LedgerError(
                    f'A probability lies between 0 and 1, but the {name} is {value:g}. Pass kind="number".'
                )
    elif claim.spread is not None and claim.trials is None:
        claim = claim.model_copy(update={"trials": 1})
    if claim.low is None and (found := predictive(claim, claim.trials)):
        return entry(ClaimEntry, "claim", **dict(claim) | {"low": found.ends[0], "high": found.ends[1]})
    return claim


def observation(
    claim: ClaimEntry, observed: float, trials: int | None, error: float | None, method: str, now: datetime
) -> ResolutionEntry:
    is_outcome = isinstance(observed, bool | np.bool_)
    given = {"observed": float(observed) if is_outcome else observed, "trials": trials, "error": error}
    seen = entry(ResolutionEntry, "resolution", claim=claim.id, created=now, method=method, **given)
    if claim.kind == "probability" and not 0 <= seen.observed <= 1:
        raise LedgerError(
            f"The claim {claim.id} is a probability, so {seen.observed:g} cannot resolve it. "
            "Give 0 or 1 for one outcome, or a rate with its trials: 0.7 and 20 for 14 of 20."
        )
    if trials is None and error is None:
        once = is_outcome or (claim.trials is None and claim.kind == "probability" and seen.observed in (0, 1))
        stated = None if claim.kind == "probability" and claim.trials == 1 and seen.observed % 1 else claim.trials
        return seen.model_copy(update={"trials": 1 if once else stated})
    if claim.kind == "probability" and seen.trials == 1 and seen.observed % 1:
        raise LedgerError(
            f"One trial ends in 0 or 1, not {seen.observed:g}. Give the number of trials behind the rate."
        )
    return seen

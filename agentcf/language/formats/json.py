"""Read a model from the JSON that `Model.model_dump_json` writes."""

import json
import re
from typing import Any

from pydantic import ValidationError

from agentcf.errors import ModelError
from agentcf.language.limits import MAX_STATEMENTS
from agentcf.language.model import VERSION, Model
from agentcf.language.structure import place
from agentcf.language.tokens import Fault, read_number
from agentcf.quoting import printable, quote

_FIX = "`agentcf export FILE --to json` shows the form."


def read_json(text: str, source: str) -> Model:
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats, parse_int=_whole_number)
        json.dumps(document, ensure_ascii=False, allow_nan=False).encode()
    except json.JSONDecodeError as error:
        cause = f"this is not JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
        raise ModelError(f"{place(source, error.lineno)}: {cause}. Mend it, or save the model again.") from None
    except RecursionError:
        raise ModelError(f"{source} nests too deeply to be a model. {_FIX}") from None
    except ValueError:
        raise ModelError(f"{source} holds NaN, a huge number or half a Unicode character. Remove it.") from None
    except Fault as fault:
        raise ModelError(f"{source}: {fault}") from None
    version = document.get("version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise ModelError(f"{source}: this release reads format version {VERSION}, not {version}. Upgrade agentcf.")
    if not isinstance(document, dict) or not isinstance(document.get("statements"), list):
        raise ModelError(f"{source} is not a model, which is an object with a list of `statements`. {_FIX}")
    if len(document["statements"]) > MAX_STATEMENTS:
        raise ModelError(f"{source} is past the limit of {MAX_STATEMENTS:,} statements. Split it.")
    try:
        return Model.model_validate(document)
    except ValidationError as error:
        raise ModelError(_first_problem(error, source)) from None
    except ModelError as error:
        # The model checks its statements as text, one a line.
        message = re.sub(r"\bline (?=[0-9])", "statement ", str(error))
        raise ModelError(f"{source}{',' if message.startswith('statement ') else ':'} {message}") from None


def _whole_number(digits: str) -> int:
    read_number(digits.lstrip("-"))
    return int(digits)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise Fault(f"an object has the key {quote(key)} twice. Remove one.")
        fields[key] = value
    return fields


def _first_problem(error: ValidationError, source: str) -> str:
    problem = error.errors()[0]
    path = problem["loc"]
    if path[:1] == ("statements",) and len(path) > 1:
        source, path = f"{source}, statement {int(path[1]) + 1}", path[3:]
    field = f" in {quote(str(path[0]))}," if path else ""
    unknown = problem["type"] in ("extra_forbidden", "unexpected_keyword_argument")
    cause = "the key is unknown" if unknown else problem["msg"].removeprefix("Value error, ").rstrip(".")
    shown = printable(cause[:300].replace("\n", " "))
    return f"{source}:{field} {shown[:1].lower()}{shown[1:]}. {_FIX}"

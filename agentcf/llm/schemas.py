"""JSON Schemas in the subset that every provider's strict mode takes."""

import json
from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]

_KEPT = ("type", "enum", "description", "minimum", "maximum", "minItems", "maxItems", "pattern")


def reply_schema(shape: type[BaseModel]) -> Schema:
    import instructor

    return flattened(instructor.generate_openai_schema(shape)["parameters"], strict=True)


def flattened(whole: Schema, *, strict: bool, nulls: bool = True) -> Schema:
    """The schema with its references written out, and no defaults. It must not be recursive.

    Args:
        strict: Require every field. OpenAI allows no optional one, and Anthropic only a few in a request.
        nulls: If false, empty text or an empty list stands in for null. Anthropic allows a request 16 unions.
    """

    def flatten(schema: Schema) -> Schema:
        if "$ref" in schema:
            beside = {key: each for key, each in schema.items() if key != "$ref"}
            return flatten(whole["$defs"][schema["$ref"].rpartition("/")[2]] | beside)
        flat = {key: schema[key] for key in _KEPT if key in schema}
        if schema.get("default") not in (None, "", []):
            flat["description"] = f"{flat.get('description', '')} Default: {json.dumps(schema['default'])}.".strip()
        if "const" in schema:
            flat["enum"] = [schema["const"]]
        if "items" in schema:
            flat["items"] = flatten(schema["items"])
        if options := [flatten(each) for each in schema.get("anyOf") or schema.get("oneOf", ())]:
            spare = not nulls and options[0]["type"] in ("string", "array") and options[1:] == [{"type": "null"}]
            flat = (options[0] if spare else {"anyOf": options}) | flat
        if "properties" in schema:
            flat["properties"] = {name: flatten(each) for name, each in schema["properties"].items()}
            flat["required"] = list(schema["properties"]) if strict else schema.get("required", [])
            flat["additionalProperties"] = False
        elif schema.get("type") == "object" or "prefixItems" in schema:
            raise TypeError("Strict mode takes no dict and no tuple of fixed length. Use records and lists of them.")
        return flat

    return flatten(whole)

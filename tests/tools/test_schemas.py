"""The strict-mode rules are written out here from the providers' documentation, apart from the code that meets them."""

import copy
import re
import runpy

import anthropic
import jsonschema
import pytest
from openai.lib._pydantic import _ensure_strict_json_schema
from support import ROOT

import agentcf

FOLDER = ROOT / "tools"
ALLOWED_BY_BOTH = {"type", "description", "enum", "anyOf", "items", "properties", "required", "additionalProperties"}


def nodes(schema, depth=0):
    yield schema, depth
    for each in schema.get("properties", {}).values():
        yield from nodes(each, depth + 1)
    for each in [*schema.get("anyOf", ()), *filter(None, [schema.get("items")])]:
        yield from nodes(each, depth)


def test_every_schema_meets_the_strict_rules_of_both_providers(everything):
    tools = [(each["function"], "parameters") for each in everything.openai()]
    tools += [(each, "parameters") for each in everything.openai_responses()]
    tools += [(each, "input_schema") for each in everything.anthropic(strict=True)]
    for tool, key in tools:
        assert tool["strict"] is True
        assert re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", tool["name"])
        assert 100 < len(tool["description"]) <= 1024
        assert tool[key]["type"] == "object" and "anyOf" not in tool[key]
        jsonschema.Draft202012Validator.check_schema(tool[key])
        for node, depth in nodes(tool[key]):
            assert node.keys() <= ALLOWED_BY_BOTH and depth <= 5
            assert ("type" in node) != ("anyOf" in node)
            assert ("items" in node) == (node.get("type") == "array")
            if node.get("type") == "object":
                assert node["additionalProperties"] is False
                assert node["required"] == list(node["properties"]) != []


def test_the_tools_leave_room_for_the_hosts_own_under_anthropics_limits_for_a_request(everything):
    tools = everything.anthropic(strict=True)
    assert len(tools) <= 20 - 5
    assert sum("anyOf" in node for tool in tools for node, _ in nodes(tool["input_schema"])) <= 16 - 8


def test_neither_sdk_finds_anything_to_mend(everything):
    for tool in everything.anthropic(strict=True):
        schema = tool["input_schema"]
        mended = copy.deepcopy(schema)
        assert _ensure_strict_json_schema(mended, path=(), root=mended) == schema
        for (ours, _), (theirs, _) in zip(nodes(schema), nodes(anthropic.transform_schema(schema)), strict=True):
            assert theirs.get("description") == ours.get("description")  # It moves what is unsupported here.
            assert theirs.keys() == ours.keys() - ({"type"} if "enum" in ours else set())


def test_without_strict_mode_an_optional_argument_may_be_left_out_or_null():
    (tool,) = agentcf.Toolset(only=["causes"]).anthropic()
    assert "strict" not in tool
    jsonschema.validate({"model": "m", "effect": "e"}, tool["input_schema"])
    jsonschema.validate({"model": "m", "effect": "e", "given": None}, tool["input_schema"])
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"model": "m"}, tool["input_schema"])


def test_the_notation_that_the_descriptions_teach_evaluates():
    toolset = agentcf.Toolset()
    taught = {
        (tool["name"], name): re.findall("`(.+?)`", argument.get("description", ""))
        for tool in toolset.anthropic()
        for name, argument in tool["input_schema"]["properties"].items()
    }
    model = "\n".join(taught["evaluate", "model"])
    calls = [("evaluate", {"query": each}) for each in taught["evaluate", "query"]]
    calls += [
        ("causes", {"effect": e, "given": g}) for e in taught["causes", "effect"] for g in taught["causes", "given"]
    ]
    calls += [("rank_interventions", {"outcome": each}) for each in taught["rank_interventions", "outcome"]]
    assert len(calls) >= 13
    for name, arguments in calls:
        result = toolset.call(name, {"model": model, **arguments})
        assert result.get("status") in ("identified", "bounded", "not_identified"), (arguments, result)


def test_the_generated_files_have_not_drifted():
    on_disk = {
        path.relative_to(FOLDER).as_posix(): path for path in FOLDER.rglob("*") if path.suffix in (".json", ".toml")
    }
    generated = runpy.run_path(str(FOLDER / "generate.py"))["files"]()
    assert {name: path.read_text("utf-8") for name, path in on_disk.items()} == generated, "Run `make schemas`."

"""A model's graph as DOT or Mermaid text. Names are identifiers, so quoting them is all the escaping they need."""

import re

from agentcf.language.model import Model, structure_of


def to_dot(model: Model) -> str:
    """The graph for Graphviz. Latent variables and `<->` are dashed, and `load` reads both back."""
    structure = structure_of(model)
    variables = structure.variables.values()
    lines = [f'"{v.name}"{" [latent=true, style=dashed]" * v.latent}' for v in variables]
    lines += [f'"{parent}" -> "{v.name}"' for v in variables for parent in v.parents]
    lines += [f'"{a}" -> "{b}" [dir=both, style=dashed, constraint=false]' for a, b in structure.confounded]
    return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def to_mermaid(model: Model) -> str:
    """The graph as a Mermaid flowchart. Latent variables and `<->` are dashed."""
    structure = structure_of(model)
    variables = structure.variables.values()
    # Names appear only in labels: as ids, some (`end`, `style`, `class`) would be commands.
    ids = {name: f"n{at}" for at, name in enumerate(structure.variables)}
    lines = [f'{ids[v.name]}["{_label(v.name)}"]{":::latent" * v.latent}' for v in variables]
    lines += [f"{ids[parent]} --> {ids[v.name]}" for v in variables for parent in v.parents]
    lines += [f"{ids[a]} <-.-> {ids[b]}" for a, b in structure.confounded]
    if any(v.latent for v in variables):
        lines.append("classDef latent stroke-dasharray: 5 5")
    return "flowchart LR\n" + "".join(f"  {line}\n" for line in lines)


def _label(name: str) -> str:
    """Labels are Markdown, in which underscores around a word are emphasis."""
    return re.sub(r"^_+", lambda run: "#95;" * len(run[0]), name)

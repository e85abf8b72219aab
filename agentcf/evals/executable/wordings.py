"""The ways in which a pair of questions is put."""

from typing import NamedTuple


class Wording(NamedTuple):
    opening: str
    interventional: str
    counterfactual: str


WORDINGS = (
    Wording(
        "```python\n{code}\n```\n{r} is a whole number between {low} and {high}. With {x} = {x0}, {f} returned {y0}.",
        "In that call {r} was {r0}. What does it return if {x} is set to {x1} and {r} stays the same?",
        "We did not see {r}. What could it have returned had {x} been {x1}, with the same {r}?",
    ),
    Wording(
        "{code}\n\nOne run on {x}={x0} gave {y0}. The hidden integer {r} lies in [{low}, {high}].",
        "Keep {r}={r0}, and change {x} to {x1}. What is the output?",
        "If that run had used {x}={x1} instead, which outputs are possible?",
    ),
    Wording(
        "Here is my code:\n```\n{code}\n```\nI got {y0} when I passed {x0} for {x}, and {r} can be any integer from "
        "{low} to {high}.",
        "The log shows that {r} is {r0}. What will I get by passing {x1} for {x}, leaving {r} alone?",
        "Suppose I had passed {x1} for {x} in that same call. List every value that I might have got.",
    ),
)

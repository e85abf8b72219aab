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
"""The rules that read a question were developed with these in view."""

HELD_OUT = (
    Wording(
        "Support ticket. A customer's {x} was {x0}, and our service answered {y0}. It runs this:\n\n{code}\n\n"
        "We don't store {r}, which is never below {low} or above {high} and is always whole.",
        "Engineering has since recovered {r}: {r0}. The customer wants a quote for {x} {x1} on the same terms.",
        "They now say that they meant {x} to be {x1}. Which answers might they have received?",
    ),
    Wording(
        "Consider the procedure\n~~~\n{code}\n~~~\nwhere the unobserved {r} takes integer values no smaller than {low} "
        "and no larger than {high}. An execution on input {x0} terminates with value {y0}.",
        "Given {r} = {r0}, evaluate the procedure on input {x1}.",
        "Characterise the values with which that execution would have terminated on input {x1}.",
    ),
    Wording(
        "hey, weird one. {x}={x0} came back as {y0}?? {r} is some int {low}-{high}\n```py\n{code}\n```",
        "ok turns out {r}={r0}. so whats it gonna be for {x}={x1}",
        "say id gone with {x}={x1} that time, what are the options",
    ),
    Wording(
        "{code}\n\n| {x} | output |\n|---|---|\n| {x0} | {y0} |\n\nThe table records one call. {r}: {low}..{high}.",
        "A debugger reveals {r} == {r0}. Add the row for {x} = {x1}.",
        "Fill in what the row could have read with {x} = {x1}, {r} being unchanged.",
    ),
    Wording(
        "My colleague ran the code below, choosing {x0} as {x}, and read {y0} off the screen. The machine picks {r} "
        "out of the integers {low} through {high}.\n```\n{code}\n```",
        "It had picked {r0}. With that pick, what would a choice of {x1} have put on the screen?",
        "What might she have read, had her choice been {x1} and the machine's the same?",
    ),
    Wording(
        "```\n{code}\n```\nObservation: {x}={x0}, return value {y0}.\nConstraint: {low} <= {r} <= {high}, integer.",
        "Known: {r}={r0}.\nIntervention: {x}={x1}.\nTask: report the return value.",
        "Counterfactual: {x}={x1}, same {r}.\nTask: report the feasible return values.",
    ),
)
"""Written by the rules' author once they were finished. No rule or prompt may be changed to suit these."""

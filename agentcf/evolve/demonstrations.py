"""Worked examples for a small model. They are invented, and span several kinds of question."""

from agentcf.evolve.cases import Case


def _case(evidence: str, question: str, options: str = "yes no") -> Case:
    return Case(evidence=evidence, question=question, options=tuple(options.split()))


PROPOSALS = (
    (
        _case("The parcel left Lyon on Monday and reached Oslo on Friday.", "Did the parcel arrive on Tuesday?"),
        "yes",
        'replace "Friday" with "Tuesday"\nEdited: yes\nReal: no',
    ),
    (
        _case("Mara Voss, a Danish chemist, won the prize in 1987.", "Mara Voss is from Denmark.", "true false"),
        "true",
        'replace "Danish" with "Chilean"\nEdited: false\nReal: true',
    ),
    (
        _case(
            "In the trial, the drug raised blood pressure in most adults.",
            "The drug lowers blood pressure.",
            "true false",
        ),
        "true",
        'replace "raised" with "lowered"\nEdited: true\nReal: false',
    ),
    (
        _case(
            "Returns are free for 30 days. Ana sent the lamp back after 12 days.",
            "What about her refund?",
            "approve deny",
        ),
        "deny",
        'replace "12 days" with "45 days"\nEdited: deny\nReal: approve',
    ),
    (
        _case("The bridge, which opened in May, is made of stone and carries no trains.", "Is it a steel bridge?"),
        "no",
        'replace "stone" with "steel"\nEdited: yes\nReal: no',
    ),
    (
        _case("The firm has four offices and made a profit last year.", "Was the firm profitable last year?"),
        "yes",
        'replace "a profit" with "a loss"\nEdited: no\nReal: yes',
    ),
)
"""A case, its draft, and the reply."""

VERDICTS = (
    ("Mara Voss, a Chilean chemist, won the prize in 1987.", "", "sound"),
    ("The firm has four and made a a profit yes last.", "", "flawed"),
    ("The parcel left Lyon on Monday and did not reach Oslo.", "", "sound"),
    ("He was born in 1990 and retired in 1960.", "", "flawed"),
    ("The drug is given by mouth.", "The drug comes as a tablet.", "sound"),
    ("The lamp was returned by post.", "Parking is free on Sundays.", "unclear"),
    ("The bridge carries trains.", "No railway crosses the bridge.", "flawed"),
    ("The novel, set in Lima, was its author's second and sold poorly.", "", "sound"),
)
"""Edited evidence, a reference or none, and the verdict."""

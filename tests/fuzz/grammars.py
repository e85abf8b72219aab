"""Inputs written from each format's grammar. Most are nearly right, so that they get past the first checks."""

import itertools
import re

from .mutation import CODE, NUMBERS

NAMES = ("a", "b", "c", "d")
"""In causal order. `<cause>` is a name before the one that the line defines."""

NOTATION = {
    "definition": [
        *["<it> = <expr>"] * 3,
        *["<it> = <draw>", "<it> = <expr> or bernoulli(<p>)", "<it> = <expr> + <draw>", "<it> ~ <draw>"] * 2,
        *("<it> ~ bernoulli(<p> if <expr> else <p>)", "<it> ~ normal(<expr>, 1)", "assume <definition>"),
        *("<it> = gumbel_max({0: <expr>, 1: <p>})", "<it> in {<value>, <value>}", "<it> in real", "latent <it>"),
        *("<cause> -> <it>", "<cause>, <cause> -> <it>", "<it> in {0, 1}", "<definition>  # <text>"),
    ],
    "extra": [
        *("<name> <<-> <name>", "P(<event>) <relation> <p>", "P(<name> | <event>) = <p>", "<term> <relation> <number>"),
        *("P(<event>) = <number> of 20", "for t in 1..<number>: s_{t} = <name> + t", "version <number>"),
    ],
    "expr": [
        *["<cause>"] * 8,
        *("<value>", "<number>", "(<expr>)", "not <cause>", "-<cause>", "<expr> <operator> <expr>"),
        *("<expr> <operator> <number>", "(<expr> if <expr> else <expr>)", "<function>(<expr>)"),
        *("max(<expr>, <expr>)", "min(<expr>, <number>)", "<cause> in {<value>, <value>}"),
    ],
    "draw": [
        *["bernoulli(<p>)"] * 5,
        *("normal(<number>, <p>)", "uniform(0, <number>)", "lognormal(<number>, <p>)", "exponential(<number>)"),
        *("poisson(<number>)", "binomial(<number>, <p>)", "categorical({<value>: 0.25, <value>: 0.75})"),
    ],
    "query": [
        *["<term>"] * 8,
        *("<term> <operator> <term>", "<term> <relation> <p>", "quantile(<outcome> | <event>, <p>)"),
        *("affects(<name>, <name>)", "adjusts(<name>, <name>, {<name>})", "separated(<name>, <name>, {<name>})"),
        *("cause(<name>=1, <name>=1 | <event>)", "causes(<name>=<value> | <event>)", "abduce(<event>)"),
        *("distribution(<outcome> | <event>)", "knockout(<name>)", "rank_interventions(<name> | <event>)"),
        *("necessity(<name>, <name>)", "average_effect(<name>, <name>)", "direct_effect(<name>, <name>, <name>)"),
    ],
    "term": [
        *("P(<event>)", "P(<event> | <event>)", "P(<outcome> | <event>)", "E(<outcome>)", "E(<outcome> | <event>)"),
        *("P(<event> | do(<setting>))", "E(<outcome> <operator> <outcome> | <event>)"),
    ],
    "event": ["<name>", "not <name>", "<name>=<value>", "<outcome> <relation> <number>", "<event>, <name>"],
    "outcome": ["<name>", "<name>[<setting>]", "<name>[<setting>]", "<name>[<setting>, <setting>]"],
    "setting": [*["<name>=<value>"] * 4, "<name>=<outcome>", "<name> := <expr>", "redraw(<name>)"],
    "operator": ["and", "or", "and", "or", "+", "-", "*", "/", "//", "%", "**", "==", "!=", "<", ">="],
    "relation": ["=", "=", "<<=", ">="],
    "function": ["abs", "exp", "log", "sqrt", "tanh", "round", "floor", "ceil"],
    "p": [*["0.1", "0.5", "30%", "2/3", "0.9"] * 4, "0", "1", "1e-300", "<number>"],
    "number": [*["0", "1", "2", "3", "0.5"] * 12, *NUMBERS],
    "value": [*["0", "1"] * 8, "true", "<number>", "<text>"],
    "text": ['"low"', '"high"', '""', "'é'", f'"{CODE[0]}"'],
}
GRAPHS = {
    "dot": ["digraph { <dots> }", 'strict digraph "g" {\n<dots>\n}'],
    "dots": ["<dot_line>", "<dot_line>; <dots>", "<dot_line>\n<dots>"],
    "dot_line": [
        *["<node> -> <ends>"] * 3,
        *("<ends> -> <ends> [<attribute>]", "<node> [<attribute>, <attribute>]", "edge [<attribute>]"),
        *("node [<attribute>]", "subgraph s { <dots> }", "<node>:p:n -> <node>", "rankdir=LR", "/* <node> */"),
    ],
    "attribute": ["dir=both", "dir=back", "style=invis", "latent=true", "arrowtail=none", "label=<<<<b>x</b>>"],
    "dagitty": ["dag { <dags> }", 'dag {\nbb="0,0,1,1"\n<dags>\n}'],
    "dags": ["<dag_line>", "<dag_line>; <dags>", "<dag_line>\n<dags>"],
    "dag_line": ["<ends> <arrow> <ends>", "<node> <arrow> <node> <arrow> { <dags> }", '<node> [<mark>,pos="1,2"]'],
    "arrow": ["->", "->", "<<-", "<<->"],
    "mark": ["latent", "exposure", "outcome", "unobserved"],
    "ends": ["<node>", "<node>", "{ <node> <node> }"],
    "node": [*"abcdefghijklmn", '"a b"', '"if"', '"2nd"', '""', "é", "1.5", '"latent"', "version", f'"{CODE[0]}"'],
}
PYTHON = {
    "module": ["import math, random\nLIMIT = 3\n<function>", "def g(a, b=1, c=0): return <expr>\n<function>    g(a)\n"],
    "function": ["def f(<parameters>):\n    c, d = 0, 1\n<block>\n    return <expr>\n"],
    "parameters": ["a, b", "a: bool, b: int", "a: float, b=2", 'a: Literal["low", "high"], b: bool = True'],
    "block": [
        "    <line>",
        "    <line>\n<block>",
        "    if <expr>:\n        <line>\n    else:\n        <line>\n<block>",
    ],
    "line": [
        *["<name> = <expr>"] * 15,
        *("<name> += <expr>", "c, d = <expr>, <expr>", "return <expr>", "pass", "<code>", "assert <expr>"),
        *("for i in range(<number>): <name> = <expr>", "while <expr>: <name> -= 1"),
        *("for c in [<expr>, <expr>]: a += c", "c: int = <expr>", "raise ValueError(<text>)", "c = d = <expr>"),
    ],
    "expr": [
        *["a", "b", "c", "2", "<expr> <operator> b"] * 12,
        *("<name>", "<number>", "<text>", "(not <expr>)", "<expr> <operator> <expr>", "(<expr> if <expr> else <expr>)"),
        *(
            "max(<expr>, <expr>)",
            "math.sqrt(<expr>)",
            "random.random()",
            "<expr> in (1, 2)",
            "g(<expr>)",
            "f(a, b)",
            "<code>",
        ),
        *("<builtin>(<expr>)", "<builtin>(<expr>, <expr>)", "<builtin>([<expr>, <expr>])", "[<expr>, <expr>][<expr>]"),
        *(
            "{<number>: <expr>, <text>: 1}[<expr>]",
            "(<expr> <bitwise> <expr>)",
            "(-<expr>)",
            "(~<expr>)",
            "LIMIT",
            "None",
        ),
        *("<builtin>(<expr> for i in range(<number>))", "(<expr> < <expr> <<= <expr>)", "(c := <expr>)", "True"),
    ],
    "builtin": [
        *["abs", "min", "max", "round", "int", "float", "bool", "sum", "any", "all", "len", "pow", "divmod"],
        *("math.floor", "math.ceil", "math.exp", "math.log"),
        *("random.randint", "random.uniform", "random.gauss", "random.choice"),
    ],
    "bitwise": ["&", "|", "^", "<<<<", ">>", "is"],
    "code": list(CODE),
    **{rule: NOTATION[rule] for rule in ("number", "text", "operator")},
}
_RULE = re.compile(r"<<|<([a-z_]+)>")


def expand(rng, grammar, rule, at=3, depth=0):
    """`<<` stands for `<`. Past a depth, the shortest choice ends the recursion."""
    if rule in ("it", "cause", "name"):
        return {"it": NAMES[at], "cause": rng.choice(NAMES[:at] or ["1"]), "name": rng.choice(NAMES)}[rule]
    choice = rng.choice(grammar[rule]) if depth < 8 else min(grammar[rule], key=lambda each: each.count("<"))
    return _RULE.sub(lambda found: expand(rng, grammar, found[1], at, depth + 1) if found[1] else "<", choice)


def model(rng):
    lines = [expand(rng, NOTATION, "definition", at) for at in range(len(NAMES))]
    lines += [expand(rng, NOTATION, "extra") for _ in range(rng.choice((0, 0, 1, 2)))]
    return "\n".join(rng.sample(lines, len(lines)))


def bif(rng):
    states = {name: rng.sample(["yes", "no", "0", "<5", '"a b"', "true"], rng.randint(1, 3)) for name in NAMES}
    blocks = [
        f"variable {name} {{ type discrete [{len(its)}] {{ {', '.join(its)} }}; }}" for name, its in states.items()
    ]
    for at, name in enumerate(NAMES):
        parents = rng.sample(NAMES[:at], rng.randint(0, at))
        cases = list(itertools.product(*(states[each] for each in parents)))
        row = rng.choice({1: ["1"], 2: ["0.3, 0.7", "1 0", "5e-1, .5"], 3: ["0.33, 0.33, 0.33"]}[len(states[name])])
        rows = "\n".join(f"({', '.join(case)}) {row};" for case in cases) if parents else f"table {row};"
        even = f"{1 / len(states[name])} " * len(states[name]) * len(cases)
        body = rng.choice([rows, rows, f"default {row};", f"table {even};"])
        blocks.append(f"probability ( {name} {'| ' * bool(parents)}{', '.join(parents)} ) {{\n{body}\n}}")
    return "\n".join(['network n { property "x"; }', *blocks])


def table(rng):
    numbers = ["0", "1", "2.5", "-3", "", "NA", "1e5", '"1,5"', "1.234", "007", "50%", "1 000"]
    texts = ["yes", "No", '"a, b"', '"say ""hi"""', '"two\nlines"', "é", "2026-01-01", "Total", "=1+1", ""]
    pools = [rng.choice((numbers[:2], numbers, texts)) for _ in range(rng.randint(1, 4))]
    rows = [NAMES[: len(pools)], *([rng.choice(pool) for pool in pools] for _ in range(rng.randint(1, 8)))]
    separator = rng.choice(",,;\t|")
    title = rng.choice(["", "", "", "A title\n\n", f"sep={separator}\n", "\ufeff"])
    return title + rng.choice(["\n", "\r\n", "\r"]).join(separator.join(row) for row in rows)

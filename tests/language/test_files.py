import itertools
import json
import os

import pytest

from agentcf.errors import AgentCFError, DataError, ModelError
from agentcf.language import load, parse, save
from agentcf.language.files import to_dot, to_mermaid
from agentcf.language.limits import MAX_CHARACTERS
from agentcf.language.model import structure_of

MODEL = parse("""
    rain = bernoulli(0.3)  # from the forecast
    café in {"open", "shut"}
    assume wet ~ bernoulli(0.9 if rain else 0.1)
    latent node
    node -> end, wet
    end <-> _slip_
    P(end | wet) = 18 of 20
""")


@pytest.fixture
def read(tmp_path):
    def write_and_load(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(tmp_path / name)

    return write_and_load


def lines(model):
    return sorted(str(model).split("\n"))


def graph(model):
    structure = structure_of(model)
    return {v.name: (set(v.parents), v.latent) for v in structure.variables.values()}, structure.confounded


@pytest.mark.parametrize("name", ["m.causal", "m.JSON"])
def test_a_saved_model_loads_unchanged(tmp_path, name):
    save(MODEL, tmp_path / name)
    assert load(tmp_path / name) == MODEL
    assert os.listdir(tmp_path) == [name]


def test_saving_writes_the_version_through_a_link_and_keeps_permissions(tmp_path):
    (tmp_path / "real").touch(0o640)
    (tmp_path / "m.causal").symlink_to("real")
    save(parse("x -> y"), tmp_path / "m.causal")
    assert (tmp_path / "real").read_text() == "version 1\nx -> y\n"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o640


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "m.causal").write_text("a -> b")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(DataError, match="No space left"):
        save(MODEL, tmp_path / "m.causal")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("m.causal", "a -> b")]


def test_what_is_not_a_model_file_is_refused(tmp_path):
    for path, cause in [(tmp_path, "is a folder"), (tmp_path / "m.bif", "does not exist"), ("a -> b\n", "parse")]:
        with pytest.raises(DataError, match=cause):
            load(path)
    with pytest.raises(DataError, match=r"saved as \.causal or \.json"):
        save(MODEL, tmp_path / "m.dot")


def as_json(**statement):
    return json.dumps({"statements": [{"kind": "latent", "variables": ["u"]}, statement]})


REFUSED = [
    ("m.txt", "x -> y", r"Use one of \.causal"),
    ("m.causal", b"x -> y\ncaf\xe9 -> y", "line 2: this is not UTF-8"),
    ("m.causal", "x -> y".encode("utf-16-le"), "NUL byte"),
    ("m.causal", "version 2\nx -> y", "Upgrade"),
    ("m.dot", " " * (MAX_CHARACTERS + 1), "past the limit"),
    ("m.bif", "", "is empty"),
    ("m.json", '{\n"statements": [,]}', "line 2: this is not JSON"),
    ("m.json", "[" * 100_000, "nests too deeply"),
    ("m.json", "[]", "is not a model"),
    ("m.json", '{"version": 2, "lines": []}', "Upgrade"),
    ("m.json", '{"statements": [], "statements": []}', "`statements` twice"),
    ("m.json", '{"statements": []}', "no statements"),
    ("m.json", as_json(kind="mechanism", variable="y"), "statement 2: in `expression`, field required"),
    ("m.json", as_json(kind="mechanism", variable="y", expression="z"), "statement 2: `z` is not defined"),
    ("m.json", as_json(kind="fact", left="y", relation="=", right="1"), "statement 2: .* reads as `mechanism`"),
    ("m.json", as_json(kind="domain", variable="y", values=[float("nan")]), "NaN"),
    ("m.json", as_json(kind="domain", variable="y", values=[10**400]), "past the limit"),
    ("m.dot", "graph { a -- b }", "undirected"),
    ("m.dot", "digraph {\n a -> b [dir=none] }", "line 2: the edge between `a` and `b` is undirected"),
    ("m.dot", "digraph {\n a -- b }", "line 2: `--` is not a directed edge"),
    ("m.dot", "digraph {\n a; b; c\n a -> c\n a -> b -> a }", "line 4: `a -> b -> a` is a loop"),
    ("m.dot", 'digraph {\n "a b" -> c\n "a-b" -> c }', r"line 3: `a-b` and `a b` \(line 2\) would both be named"),
    ("m.dot", "digraph { a-1 -> b }", "found `-`"),
    ("m.dot", "digraph { a \u2192 b }", "found `\u2192`"),
    ("m.dot", 'digraph {\n "a -> b }', "line 2: a quote is never closed"),
    ("m.dot", "digraph { a -> b", "the file ends"),
    ("m.dot", "digraph { a } digraph { b }", "one graph a file"),
    ("m.dot", "digraph " + "{" * 5000, "nest more than"),
    ("m.dagitty", "dag " + "{" * 5000, "nest more than"),
    ("m.dagitty", "pdag {\n a -> b\n b -- c }", "line 3: .* undirected"),
    ("m.dagitty", "mag { a -> b }", "many causal graphs"),
    ("m.dagitty", "dag { a -> s; s [selected] }", "`s` is marked `selected`"),
    ("m.dagitty", "dag { a -> c; c [s] }", "`c` is marked `selected`"),
    ("m.dot", "digraph { 0 [label=a]\n 1 [label=a] }", "line 2: two nodes go by the name `a`"),
    ("m.dagitty", "dag { }", "no nodes"),
]


@pytest.mark.parametrize(("name", "content", "cause"), REFUSED, ids=[cause for _, _, cause in REFUSED])
def test_a_bad_file_is_refused_with_the_place_and_the_cause(read, name, content, cause):
    with pytest.raises(AgentCFError, match=f"^{name}.*{cause}"):
        read(name, content)


def test_dot_is_read_as_graphviz_draws_it(read):
    model = read(
        "g.GV",
        """\ufeff/* x -> y */ strict digraph "a study" {
        # 1 "study.dot"
        rankdir = LR; node [shape=box]
        a -> b:port:n -> {c d} [label=<<b>x; y</b>>]  // z -> y
        subgraph cluster_0 { node [latent=true]; u }
        { edge [dir=both]; a -> d; d -> a }
        "blood " + "pressure" -> u [dir=back]
        "2nd", "if" -> e [dir=both, arrowtail=none]
        alone; a -> alone [style=invis]
        v [observed="no"]
        }""",
    )
    assert lines(model) == sorted(
        [
            *("a -> b", "b -> c", "b -> d", "a <-> d", "u -> blood_pressure", "_2nd -> e", "if_ -> e"),
            *("latent u", "latent v", "alone in {0, 1}"),
        ]
    )


def test_dagitty_keeps_latent_and_isolated_nodes_and_shared_causes(read):
    model = read(
        "g.dagitty",
        """dag { bb="-1,0,1,1"
        u [latent,pos="0.1,-2"]  v [unobserved]  x [exposure]  alone
        x <- u -> { y "body mass" } [beta="0.2"]; x <-> age.group, v -> { m -> y }
        }""",
    )
    assert lines(model) == sorted(
        [
            *("u -> x", "u -> y", "u -> body_mass", "x <-> age_group", "v -> m", "v -> y", "m -> y"),
            *("latent u", "latent v", "alone in {0, 1}"),
        ]
    )


def test_numbered_nodes_go_by_their_labels(read):
    text = 'digraph { 0 [label=Age]; 1 [label="blood\\npressure", latent=true]; b [label=Other]; 0 -> 1 -> b -> 2 }'
    edges = ["Age -> blood_pressure", "blood_pressure -> b", "b -> _2"]
    assert lines(read("g.dot", text)) == sorted([*edges, "latent blood_pressure"])


def test_a_mark_that_tells_two_names_apart_is_spelt_out(read):
    model = read("g.dagitty", 'dag { graph [bb="0,0,1,1"] X -> "X*" -> "Y*"; "CD4+" -> "CD4-" }')
    assert lines(model) == sorted(["X -> X_star", "X_star -> Y", "CD4_plus -> CD4_minus"])


def test_exported_dot_loads_as_the_same_graph(read):
    assert graph(read("g.dot", to_dot(MODEL))) == graph(MODEL)


def test_mermaid_keeps_names_in_labels():
    assert to_mermaid(parse("latent u\nu -> end\nend <-> _y_")).split("\n  ") == [
        "flowchart LR",
        *('n0["u"]:::latent', 'n1["end"]', 'n2["#95;y_"]', "n0 --> n1", "n1 <-.-> n2"),
        "classDef latent stroke-dasharray: 5 5\n",
    ]


NETWORK = """network "a garden" { property url http://example.invalid; }
variable rain { type discrete [ 2 ] { true, 0 }; property "position = (1; 2)" ; }
variable "soil type" { type discrete[3] { "<5" Asy/Patch "a \\"b\\"" }; }
variable wet { type discrete [ 2 ] { yes, no }; }  // the outcome
probability ( rain ) { table 0.25, 7.5e-1; }
probability ( "soil type" ) { table 0.33 0.33 0.33; }
probability ( wet | rain, "soil type" ) {
ROWS
}"""


def chances(model, variable, **parents):
    """A row of a variable's table, read off its `~` line."""

    def value(expr):
        if expr.op == "if":
            test = expr.args[1]
            holds = parents[test.args[0].text] in [member.text for member in test.args[1:]]
            return value(expr.args[0 if holds else 2])
        return expr.number

    draw = structure_of(model).variables[variable].conditional
    return {state.text: value(chance) for state, chance in zip(draw.args[::2], draw.args[1::2], strict=True)}


@pytest.mark.parametrize(
    "rows",
    [
        "table 0.9 0.8 0.1 0.1 0.1 0.1  0.1 0.2 0.9 0.9 0.9 0.9;",
        "(true, Asy/Patch) 0.8, 0.2; default 0.1, 0.9; (true, <5) 0.9, 0.1; property checked;",
    ],
)
def test_a_network_keeps_its_tables_and_gains_no_mechanisms(read, rows):
    model = read("n.bif", NETWORK.replace("ROWS", rows))
    cases = itertools.product(["true", "0"], ["<5", "Asy/Patch", 'a "b"'])
    assert [chances(model, "wet", rain=r, soil_type=s)["yes"] for r, s in cases] == [0.9, 0.8, 0.1, 0.1, 0.1, 0.1]
    assert chances(model, "rain") == {"true": 0.25, "0": 0.75}
    assert list(chances(model, "soil_type").values()) == pytest.approx([1 / 3] * 3)
    assert {statement.kind for statement in model.statements} == {"domain", "conditional"}
    assert parse(str(model)) == model


@pytest.mark.parametrize(
    "states", [("(0.5, 2]", "(2, inf]"), ("[1,5)", "[5,9]"), ("very low", "high (over 9)"), ("n/a", "10 - 20")]
)
def test_names_and_states_need_no_quotes(read, states):
    model = read(
        "n.bif",
        f"""network unknown {{ property by = "me"
            property size = (3, 4) ; }}
        variable dose (mg) {{ type discrete [ 2 ] {{ {", ".join(states)} }}; }}
        variable age band {{ type discrete [ 1 ] {{ (0, 99] }}; }}
        variable ill {{ type discrete [ 2 ] {{ no, yes }}; }}
        probability ( dose (mg) ) {{ table 0.5, 0.5; }}
        probability ( age band ) {{ table 1; }}
        probability ( ill | dose (mg), age band ) {{
            ( {states[0]}, (0, 99] ) 0.9, 0.1;
            ({states[1]},(0, 99]) 0.6, 0.4;
        }}""",
    )
    assert [chances(model, "ill", dose_mg=state, age_band="(0, 99]")["yes"] for state in states] == [0.1, 0.4]


def test_a_parent_with_no_effect_stays_a_parent(read):
    model = read("n.bif", NETWORK.replace("ROWS", "default 0.1, 0.9;"))
    assert structure_of(model).variables["wet"].parents == ("rain", "soil_type")


def test_a_parent_may_have_more_states_than_an_expression_has_depth(read):
    states = [f"s{at}" for at in range(250)]
    model = read(
        "n.bif",
        f"""variable x {{ type discrete [250] {{ {", ".join(states)} }}; }}
        variable y {{ type discrete [2] {{ a, b }}; }}
        probability (x) {{ table {"0.004 " * 250}; }}
        probability (y | x) {{ {"".join(f"(s{at}) {at / 250} {1 - at / 250};" for at in range(250))} }}""",
    )
    assert [chances(model, "y", x=state)["a"] for state in states] == [at / 250 for at in range(250)]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("default 0.1, 0.9", "default 0.5, 0.4", "line 8: .* sums to 0.9"),
        ("default 0.1, 0.9", "default 0,1, 0,9", "line 8: .* 4 numbers where 2 are due"),
        ("default 0.1, 0.9", "default -0.1, 1.1", "line 8: .* `-0.1`, which is not a probability"),
        ("default", "(true, <5)", r"line 7: .* no row `\(true, Asy/Patch\)`"),
        ("default", "(ture, <5)", "line 8: .* Did you mean `true`"),
        ("default", "default 1, 0; default", "line 8: .* one row twice"),
        ("| rain", "| rian", "line 7: `rian` is not declared"),
        ("[ 2 ] { yes", "[ 3 ] { yes", "line 4: `wet` is declared with `3` states"),
        ("probability ( rain )", "//", "line 2: `rain` has no table"),
        ("( rain ) { table 0.25, 7.5e-1;", "( rain | wet ) { default 1, 0;", "line [57]: .* is a loop"),
        ("example.invalid;", "example.invalid", "line 1: the property does not end"),
    ],
)
def test_a_bad_network_is_refused_on_its_line(read, old, new, cause):
    with pytest.raises(ModelError, match=f"^n.bif, {cause}"):
        read("n.bif", NETWORK.replace("ROWS", "default 0.1, 0.9;").replace(old, new))

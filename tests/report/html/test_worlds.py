import pickle
import subprocess
import sys
from itertools import combinations

import pytest
from support.report_scene import DRY, MARKUP, RAIN, Page

import agentcf
from agentcf.engine.graph import full_graph
from agentcf.report.html import graphs, worlds
from agentcf.report.html.charts import bar


def drawn(model, query, **options):
    answer = agentcf.query(agentcf.parse(model), query, **options)
    problem, expr = answer.details.asked
    found = worlds.worlds_of(problem, expr, answer)
    return found, graphs.draw(full_graph(problem.structure), found)


def shown(panel):
    return {name: f"{state.text} {panel.roles.get(name, '')}".strip() for name, state in panel.states.items()}


def links(drawing, panel, fate):
    return {tuple(each.link) for each in drawing.arrows if graphs.fate(each.link, panel) == fate}


def test_the_imagined_world_keeps_the_case_and_cuts_the_arrows_into_what_is_set():
    found, drawing = drawn(RAIN, DRY)
    actual, imagined = found.panels
    seen = "true observed"
    assert shown(actual) == {"rain": seen, "wet": seen, "slippery": seen, "sprinkler": "10.0%"}
    # Of the 0.95 that slip in the rain, 0.5 slip on dry ground too.
    assert shown(imagined) == {"rain": "true", "wet": "false set", "slippery": "52.6% changed", "sprinkler": "10.0%"}
    assert links(drawing, actual, "cut") == set()
    assert links(drawing, imagined, "cut") == {("rain", "wet", "direct"), ("sprinkler", "wet", "direct")}


def test_a_variable_that_the_change_reaches_but_leaves_alone_is_not_marked():
    imagined = drawn(RAIN, "P(slippery[sprinkler=0] | rain, slippery)")[0].panels[1]
    assert (shown(imagined)["wet"], shown(imagined)["slippery"]) == ("true", "true")


def test_what_is_only_bounded_is_a_range_and_never_a_number():
    found, _ = drawn("x ~ bernoulli(0.5)\ny ~ bernoulli(0.8 if x else 0.4)", "P(y[x=0] | x, y)")
    assert shown(found.panels[1])["y"] == "25.0% to 50.0% changed"  # Fréchet: 0.2 to 0.4, out of 0.8.
    found, drawing = drawn("x -> y\nx <-> y", "P(y | do(x=1))")
    assert shown(found.panels[1]) == {"x": "true set", "y": "not determined may change"}
    assert links(drawing, found.panels[1], "cut") == {("x", "y", "hidden")}


def test_a_replaced_mechanism_brings_its_own_arrows():
    found, drawing = drawn(RAIN, "P(slippery | do(slippery := sprinkler))")
    actual, imagined = found.panels
    assert shown(imagined)["slippery"] == "10.0% replaced"
    assert links(drawing, actual, "absent") == {("sprinkler", "slippery", "added")}
    assert links(drawing, imagined, "cut") == {("rain", "slippery", "direct"), ("wet", "slippery", "direct")}


def test_numbers_and_text_are_shown_as_what_they_are():
    model = 'plan = categorical({"free": 0.75, "pro": 0.25})\non = bernoulli(0.5)\ncopy = on\npay = 2*on + normal(0, 3)'
    actual, imagined = drawn(model, "E(pay[on=5] | on, pay=3)")[0].panels
    assert shown(actual) == {"plan": '"free" 75.0%', "on": "true observed", "copy": "true", "pay": "3 observed"}
    assert shown(imagined) == {"plan": '"free" 75.0%', "on": "5 set", "copy": "5 changed", "pay": "11 changed"}


def test_the_worlds_of_an_answer_from_data_come_from_the_same_rows(tmp_path):
    (table := tmp_path / "rows.csv").write_text("x,y\n" + "1,1\n" * 30 + "1,0\n" * 10 + "0,0\n" * 35 + "0,1\n" * 5)
    actual, imagined = drawn("x -> y", "P(y | do(x=1))", data=table)[0].panels
    assert (shown(actual)["x"], shown(imagined)["y"]) == ("≈50.0%", "≈75.0% changed")


def test_a_long_model_is_cut_to_what_matters_and_says_so():
    chain = "v0 = bernoulli(0.5)\n" + "\n".join(f"v{at} = v{at - 1}" for at in range(1, 120))
    found, drawing = drawn(chain, "P(v119[v1=0] | v0)")
    assert found.notes == ["20 of 120 variables are drawn: 100 are left out."]
    assert {"v0", "v1", "v119"} <= set(found.variables)
    assert [each.link.kind for each in drawing.arrows].count("indirect") == 1
    for one, other in combinations(drawing.boxes.values(), 2):
        assert abs(one.y - other.y) >= graphs.HEIGHT or one.x + one.width <= other.x or other.x + other.width <= one.x


def test_values_past_the_time_limit_are_left_out_and_named(monkeypatch):
    monkeypatch.setattr(worlds, "SECONDS", 0)
    found, _ = drawn(RAIN, DRY)
    assert shown(found.panels[0])["sprinkler"] == "not computed"
    assert "too costly" in found.notes[0]


def test_a_range_lies_in_proportion_and_an_open_end_runs_off_the_line():
    assert bar(bounds=(0.25, 0.5), axis=(0, 1), percent=True)[:3] == (("0%", "100%"), None, (25, 50))
    half_open = bar(bounds=(10, float("inf")))
    assert (half_open.ends, half_open.bounds[1]) == (("0", "∞"), 100)


@pytest.mark.parametrize(
    ("query", "worlds_drawn"),
    [
        (DRY, 2),
        ("P(wet)", 1),
        ("P(slippery | do(wet=1)) > P(slippery | do(wet=0))", 3),
        ("E(slippery[rain=1, wet=wet[rain=0]]) - E(slippery[rain=0])", 3),
        ("P(slippery[redraw(slippery)] | slippery)", 2),
        ("distribution(slippery[wet=0])", 2),
        ("causes(slippery=1 | rain)", 1),
        ("cause(rain=1, wet=1 | sprinkler)", 1),
        ("abduce(wet)", 1),
        ("knockout(rain)", 1),
        ("rank_interventions(wet)", 1),
        ("affects(rain, slippery)", 1),
    ],
)
def test_every_kind_of_answer_renders_in_a_notebook(query, worlds_drawn):
    page = Page(agentcf.query(agentcf.parse(RAIN), query)._repr_html_())
    assert [tag for tag, _ in page.elements].count("svg") == worlds_drawn
    assert "undefined" not in page.texts[""]


def test_markup_in_a_value_stays_text_in_the_graph():
    model = agentcf.parse(f'x = categorical({{"{MARKUP}": 0.5, "<i>": 0.5}})\ny = x == "<i>"')
    page = Page(agentcf.query(model, f'P(y[x="<i>"] | x="{MARKUP}")')._repr_html_())
    assert MARKUP in page.texts[""]
    assert "img" not in dict(page.elements)


def test_an_answer_without_its_model_still_renders_and_says_why_it_has_no_graph():
    text = Page(pickle.loads(pickle.dumps(agentcf.query(agentcf.parse(RAIN), DRY)))._repr_html_()).texts[""]
    assert "0.5263" in text
    assert "holds no causal model" in text


def test_answering_imports_nothing_of_the_report():
    script = "import agentcf, sys; agentcf.query(agentcf.parse('x = 1'), 'P(x)'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert {"agentcf.report", "jinja2"}.isdisjoint(modules)

"""The code around the tuned model: its short lines, its grammar, its repairs and its confidence."""

import contextlib
import itertools
import math
import random
import re

import pytest
from support.scripted_reader import Hesitates, Rest, scripted

import agentcf
from agentcf.agent.ask import ask_with
from agentcf.agent.chat import Conversation
from agentcf.compiler.confidence import Token, choices_in, surprisal
from agentcf.compiler.context import Context
from agentcf.compiler.draft import Rejected, parts_of
from agentcf.compiler.grammar import grammar_for
from agentcf.compiler.text import literals_in
from agentcf.compiler.transcript import read_reply
from agentcf.events import Trace
from agentcf.llm.client import LLM, recorded_replies
from agentcf.llm.embedded import Server
from agentcf.llm.exchange import Completion
from agentcf.report.answer import describe

JOB = (
    "A job fails if the disk is full or the key has expired. The disk is full 10% of the time, the key "
    "one day in five. It failed. Would it have run with room on the disk?"
)
LINES = "1 fails = full or expired\n2 P(full) = 10%\n2 P(expired) = [one day in five: 1/5]\n"
CASE = "3 seen fails\n4 if full=0\n4 ask whether not fails"
RUNS = 0.1 * 0.8 / (1 - 0.9 * 0.8)


def read(text, *drafts, **options):
    client = scripted(*drafts)
    answer = ask_with(client, text, **options)
    assert client.provider.drafts == []
    read.requests = client.provider.requests
    return answer


def test_code_builds_the_model_and_the_query_and_says_them_back():
    answer = read(JOB, LINES + CASE)
    assert (answer.value, answer.query) == (pytest.approx(RUNS), "P(not fails[full=0] | fails)")
    assert [each.line for each in answer.readings[1:3]] == ["full = bernoulli(10%)", "expired = bernoulli(1 / 5)"]
    assert answer.readings[-1].sentence == "Would it have run with room on the disk?"
    assert answer.assumptions == ('"one day in five" is read as 1/5.',)
    assert describe(answer).startswith("Probably not (28.6%)")
    assert answer.paraphrase == "The chance that `fails` is false had `full` been false, given that `fails` is true."


@pytest.mark.parametrize("seed", range(12))
def test_rates_in_any_order_and_of_either_sign_give_the_table_that_they_came_from(seed):
    draw = random.Random(seed)
    parents = {"z": (), "x": ("z",), "y": ("z", "x")}
    cells = [(v, held) for v, of in parents.items() for held in itertools.product((0, 1), repeat=len(of))]
    rates = {cell: draw.randint(2, 98) for cell in cells}
    lines = []
    for (variable, held), rate in rates.items():
        given = [f"{'not ' * (not value)}{each}" for each, value in zip(parents[variable], held, strict=True)]
        draw.shuffle(given)
        event, rate = draw.choice([(variable, rate), (f"not {variable}", 100 - rate)])
        lines.append(f"1 P({' | '.join(filter(None, [event, ', '.join(given)]))}) = {rate}%")
    draw.shuffle(lines)
    text = f"The rates are {', '.join(each.rpartition(' ')[2] for each in lines)}. What if x?"
    answer = read(text, "\n".join([*lines, "2 if x=1", "2 ask P(y)"]))
    z = rates["z", ()] / 100
    assert answer.value == pytest.approx((z * rates["y", (1, 1)] + (1 - z) * rates["y", (0, 1)]) / 100)
    assert answer.query == "P(y | do(x=1))"


def test_a_rate_beside_a_hidden_cause_is_not_taken_for_no_effect():
    draft = "1 latent u\n1 u -> x, y\n1 P(x) = 20%\n1 P(y | x) = 50%\n1 P(y | not x) = 30%\n2 if x=1\n2 ask P(y)"
    assert read("20%, 50%, 30%. And?", draft).bounds == pytest.approx((0.1, 0.9))


def test_a_joint_rate_leaves_its_events_dependent():
    draft = "1 P(a) = 0.5\n1 P(b) = 0.4\n1 P(a, b) = 0.3\n2 ask P(a or b)"
    assert read("0.5, 0.4, 0.3. And?", draft).value == pytest.approx(0.6)


def test_a_choice_among_three_is_one_draw():
    draft = '1 kind in {"a", "b", "c"}\n1 P(kind="a") = 50%\n1 P(kind="b") = 30%\n2 seen kind != "a"\n2 ask P(kind="c")'
    assert read("50% and 30%. And?", draft).value == pytest.approx(0.4)


def test_an_input_is_an_amount_or_an_event_by_its_use_and_a_unit_is_kept():
    draft = """1 fee = 2 * weight + extra + (5 if rush else 0)
        2 seen weight=4, fee=20, rush\n3 if weight=weight + 2, rush=0\n3 ask E(fee) in "$"
        3 ask E(extra)"""
    answer = read("$2, $5. 4, $20. 2 more?", draft)
    assert [each.line for each in answer.readings[:3]] == ["weight in real", "extra in real", "rush in {0, 1}"]
    assert (answer.value, answer.others[0].value) == (19, 7)
    assert describe(answer).startswith("$19") and "\n7  " in describe(answer)


@pytest.mark.parametrize(("deterministic", "verdict"), [(True, "no"), (False, "unknown")])
def test_a_loose_cause_is_a_rule_only_on_request(deterministic, verdict):
    draft = "1 spark => fire, smoke\n1 rain => not fire\n2 if spark=1, rain=1\n2 ask whether fire"
    answer = read("Sparks do, rain stops it. Both?", draft, deterministic=deterministic)
    assert (answer.verdict, answer.assumption_laden) == (verdict, deterministic)


@pytest.mark.parametrize(
    ("lines", "rule"),
    [
        ("a -> c;b -> c", "assume c = a or b"),
        ("a and not b -> c", "assume c = a and not b"),
        ("a -> c;b -> not c", "assume c = a and not b"),
        ("a -> c;b -> c;a and b => c", "assume c = a and b"),
        ("a -> b, c;c = not a", "assume b = a"),
        ("a -> b, c;P(c | a) = 1", "a -> c"),
        ("a -> c;a <-> c", "a -> c"),
        ("a -> c;P(a | c) = 1", "a -> c"),
        ("a => c;P(a | c) = 1", "a -> c"),
        ("latent b;a => c;b => c", "a, b -> c"),
        ("latent b;a -> c;b -> c", "a -> c"),
    ],
)
def test_on_request_an_arrow_is_a_rule_unless_the_text_says_more(lines, rule):
    draft = "\n".join(f"1 {each}" for each in [*lines.split(";"), "if a=1", "ask P(c)"])
    assert rule in [each.line for each in read("So?", draft, deterministic=True).readings]


@pytest.mark.parametrize(
    ("first", "later", "line"),
    [
        ("a => c", "b => c", "assume c = a or b"),
        ("a => c", "b -> c", "assume c = a or b"),
        ("c = a and d", "b => c", "assume c = a and d or b"),
        ("a => c", "b => not c", "assume c = a and not b"),
        ("a => c", "a => not c", "assume c = not a"),
        ("a => c", "a and b => c", "assume c = a and b"),
        ("P(c | a) = 1", "b => c", "b -> c"),
        ("a => c;d => not c", "b => c", None),
        ("a or d => c", "d => not c", None),
    ],
)
def test_on_request_a_later_cause_adds_to_the_rule_or_is_refused(first, later, line):
    drafts = ("\n".join(f"1 {each}" for each in lines.split(";")) for lines in (first, later))
    chat = Conversation(agentcf.Router(llm=scripted(*drafts)), deterministic=True)
    chat.say("So it goes.")
    if line is None:
        with pytest.raises(agentcf.AgentCFError, match="Give the whole rule"):
            chat.say("There is more.")
    else:
        assert line in [each.line for each in chat.say("There is more.").after.lines]


def test_a_name_that_the_model_lacks_is_written_again_under_a_grammar_of_its_names():
    answer = read(JOB, LINES + CASE.replace("full=0", "room=1"), CASE)
    first, second = read.requests
    assert answer.value == pytest.approx(RUNS)
    assert second.text == first.text + LINES
    assert '"expired"' in second.grammar and '"room"' not in second.grammar


def test_impossible_evidence_gives_way_to_the_next_likeliest_reading():
    wrong = Hesitates(
        LINES + CASE.replace("seen fails", "seen full, not fails").replace("whether not fails", "P(fails)"),
        "not",
        0.6,
        {" fails": 0.4},
    )
    answer = read(JOB, wrong, Rest("\n4 if full=0\n4 ask whether not fails\n"))
    assert answer.value == pytest.approx(0.8)


def test_a_fault_with_no_likely_rival_is_not_drafted_again():
    answer = read(JOB, LINES + CASE.replace("seen fails", "seen full, not fails"))
    assert answer.status == "abstained" and len(read.requests) == 1


@pytest.mark.parametrize("rival", ["4 ask P(fails)", "4 ask P(("])
def test_an_abstention_shows_the_likeliest_reading_and_its_own_fault(rival):
    first = Hesitates(LINES + "3 seen full, not fails\n4 if full=0\n4 ask P(fails)", "if", 0.6, {" ask": 0.4})
    answer = read(JOB, first, Rest(rival.removeprefix("4 ask") + "\n"))
    alone = read(JOB, first.text)
    assert (answer.status, answer.query, answer.reason) == ("abstained", alone.query, alone.reason)
    assert "[full=0]" in answer.query


def test_a_doubted_reading_gives_way_too():
    grouped = Hesitates(LINES.replace("P(expired)", "P(expired | full)") + CASE, "|", 0.55, {")": 0.45})
    rest = Rest(f" = [one day in five: 1/5]\n{CASE}\n")
    assert read(JOB, grouped, rest).value == pytest.approx(RUNS)


def test_a_fork_counts_only_if_it_leads_to_another_answer():
    unsure = Hesitates(LINES + CASE, "whether", 0.4, {" P": 0.4})
    assert read(JOB, unsure, Rest("(not fails)\n")).value == pytest.approx(RUNS)
    assert read.requests[1].text.endswith("4 ask P")
    assert read(JOB, unsure, Rest("(fails)\n")).status == "abstained"


def test_a_fork_that_could_not_save_the_reading_is_not_followed():
    assert read(JOB, Hesitates(LINES + CASE, "whether", 0.1, {" P": 0.1})).status == "abstained"


def test_the_choice_of_a_new_name_is_free_but_not_that_of_an_old_one():
    text = "It jams 20% of the time, and then it halts. How likely is that?"
    draft = "1 P(jam) = 20%\n1 halt = jam\n2 ask P(halt)"
    tokens = [Token(each) for each in re.findall(r" ?\w+| ?.|\n", draft)]
    coined, reused = (at for at, each in enumerate(tokens) if each.text.strip() == "halt")

    def cost(at, *others):
        unsure = [*tokens[:at], Token(tokens[at].text, 0.25, others), *tokens[at + 1 :]]
        return surprisal([*choices_in(unsure, "")], {})

    assert cost(coined, (" stop", 0.3), (" st", 0.2)) == 0
    assert cost(coined, (" stop", 0.25), (" P", 0.5)) == pytest.approx(math.log(2))
    assert cost(coined, (" jam", 0.75)) == cost(reused, ("stop", 0.5)) == pytest.approx(math.log(4))
    assert read(text, draft).value == 0.2


def test_a_secret_that_the_reader_copies_is_not_traced_in_pieces(tmp_path):
    secret = "sk-ant-api03-" + "-".join(["Qx7Lm2Vb9Tz4"] * 4)
    client = scripted(f'1 ok = key == "{secret}"\n1 ask P(ok)')
    client.trace = Trace(tmp_path / "trace.jsonl")
    ask_with(client, f"Is {secret} the key?")
    assert "Qx7Lm2Vb9Tz4" not in (tmp_path / "trace.jsonl").read_text()


def test_an_improbable_reading_gives_no_number_and_is_shown():
    answer = read(JOB, Hesitates(LINES + CASE, at="0"))
    assert (answer.status, answer.value, answer.route) == ("abstained", None, "abstain")
    assert agentcf.query(agentcf.parse(answer.model), answer.query).value == pytest.approx(RUNS)
    assert "fails = full or expired" in describe(answer)


def test_doubt_about_a_citation_does_not_count():
    assert read(JOB, Hesitates(LINES + CASE, "3", 0.3, {"2": 0.4, "4": 0.3})).value == pytest.approx(RUNS)


def test_a_text_with_nothing_to_compute_is_declined():
    assert "no rule" in read("Would I have won?", "decline no rules").reason


def test_a_large_given_model_is_shown_by_the_names_that_the_text_resembles():
    model = agentcf.parse("\n".join([*(f"v{n} = bernoulli(0.5)" for n in range(200)), "LungCancer = v7 and v150"]))
    assert read("Lung cancer, given v150?", "1 seen v150\n1 ask P(LungCancer)", model=model).value == 0.5
    (request,) = read.requests
    assert "LungCancer" in request.text and "v150" in request.text and len(request.text) < 200


def test_whatever_a_model_writes_under_the_grammar_has_only_the_texts_numbers_and_breaks_nothing(tiny_gguf):
    server, sentences = Server(tiny_gguf, None, 60), ["It is 35% of 1,200.", "And?"]
    # Noise would otherwise spend the whole reply inside one name or quotation.
    grammar = re.sub(r" \| conversion.*", "", grammar_for(sentences, Context(), ["a", "b"], case_only=True))
    grammar = grammar.replace(' | "decline "', '\nunused ::= "decline "').replace('| "..")+', "){1,2}")
    numbers = set()
    for seed in range(6):
        text = server.complete(Completion(text=f"{seed}x{seed}", grammar=grammar, max_tokens=150)).text
        with contextlib.suppress(Rejected):
            numbers |= {each.rstrip("%") for part in parts_of(read_reply(text)) for each in literals_in(part.text)}
        assert ask_with(scripted(text, text), " ".join(sentences)).status == "abstained"
    assert numbers and numbers <= {"0", "1", "35", "1200"}


def test_a_traced_reading_is_as_unsure_when_it_is_remembered(tmp_path):
    client = scripted(Hesitates(LINES + CASE, at="0"))
    client.trace = Trace(tmp_path / "trace.jsonl")
    first = ask_with(client, JOB)
    again = LLM(client.provider, replies=recorded_replies(tmp_path / "trace.jsonl"))
    assert (ask_with(again, JOB).reason, first.status) == (first.reason, "abstained")

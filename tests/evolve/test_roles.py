import json
import random
from dataclasses import dataclass, field

import pytest
from support.scripted_server import Says

from agentcf import DataError
from agentcf.evolve import compact
from agentcf.evolve.cases import Case, Labelled
from agentcf.evolve.context import counterfactual_note, example_note, memory_note
from agentcf.evolve.demonstrations import PROPOSALS
from agentcf.evolve.edits import BadProposal, Edit, apply_edits, occurrences
from agentcf.evolve.prompting import client_for
from agentcf.evolve.proposal import Abstention, Proposal
from agentcf.evolve.proposer import Proposer
from agentcf.evolve.solver import Decision, Solver
from agentcf.evolve.verifier import Verifier
from agentcf.llm.client import LLM
from agentcf.llm.exchange import Chat, Message, Reply

CASE = Case(evidence="The lamp came back after 45 days.", question="Is it within 30 days?", options=["yes", "no"])
DRAFT = Decision(answer="yes", probabilities={"yes": 0.6, "no": 0.4})
TEXT = 'replace "45" with "12"\nEdited: yes\nReal: no'
WRITTEN = {
    "audit": "45 days is over the limit.",
    "abstain": "",
    "test": "observe",
    "edits": [{"op": "replace", "target": "45", "text": "12", "position": "after"}],
    "expected_answer": "Yes",
    "explanation": "12 is under 30.",
    "proposed_answer": "no",
    "boundary": "crossed",
    "competitor": "yes",
    "applies_when": "There is a time limit.",
    "contrast": [{"op": "replace", "target": "45", "text": "35", "position": "after"}],
    "settings": [],
}


@dataclass
class Small:
    """A provider that completes, as the embedded one does, with scripted replies."""

    texts: list
    name: str = "embedded:scripted"
    completes: bool = True
    requests: list = field(default_factory=list)

    def send(self, request):
        self.requests.append(request)
        return Reply(text=self.texts.pop(0))


def test_confidence_comes_from_logprobs_in_one_request(hosted):
    hosted.script = [Says("no", first_tokens={"no": 0.6, "yes": 0.2})]
    decision = Solver("openai").solve(CASE)
    assert (decision.answer, decision.confidence, decision.source) == ("no", pytest.approx(0.75), "logprobs")


def test_without_logprobs_confidence_comes_from_samples_and_reasoning_is_asked_for_last(hosted):
    hosted.script = [*map(Says, ["no", "Answer: no", "yes", "No."]), Says("45 is\nover 30.")]
    decision = Solver("anthropic", samples=4).solve(CASE, explain=True)
    assert (decision.confidence, decision.source, decision.reasoning) == (0.75, "samples", "45 is over 30.")


def test_options_that_start_alike_are_lettered(hosted):
    hosted.script = [Says("B", first_tokens={"B": 0.9, "A": 0.1})]
    case = Case(evidence="e", question="q", options=["refund all", "refund half"])
    assert Solver("openai").solve(case).answer == "refund half"
    assert 'B) "refund half"' in hosted.requests[0]["messages"][-1]["content"]


def test_a_function_may_give_weights_or_one_answer_a_call():
    assert Solver(lambda case, notes: {"Yes": 3, "no": 1}).solve(CASE).probabilities == {"yes": 0.75, "no": 0.25}
    answers = iter(["no", "yes", "no", "no", "no"])
    assert Solver(lambda case, notes: next(answers)).solve(CASE).confidence == 0.8


@pytest.mark.parametrize("result", ["perhaps", None, {"yes": -1}, {"yes": 0}, {"yes": float("nan")}, {"yes": "high"}])
def test_a_function_that_gives_no_option_is_told_so(result):
    with pytest.raises(DataError, match="Solver's function"):
        Solver(lambda case, notes: result).solve(CASE)


def test_the_solver_is_asked_the_original_case_and_the_edit_is_marked_hypothetical(hosted):
    hosted.script = lambda _: Says("no", first_tokens={"no": 1})
    proposal = compact.parse(TEXT, CASE, DRAFT)
    Solver("openai").solve(CASE, [counterfactual_note(CASE, proposal), memory_note(CASE, proposal, "no")])
    Solver("openai").solve(apply_edits(CASE, proposal.edits))
    reconsidering, probing = (each["messages"][-1]["content"].splitlines() for each in hosted.requests)
    assert f'Evidence: "{CASE.evidence}"' in reconsidering
    mentions = [line for line in reconsidering + probing if "12" in line]
    assert len(mentions) == 3
    assert all("Hypothetical" in line for line in mentions)


def test_users_text_cannot_start_a_line_of_a_prompt(hosted):
    def prompts(text):
        hosted.requests.clear()
        hosted.script = lambda _: Says(json.dumps(WRITTEN | {"abstain": "No."}), first_tokens={"A": 1, "sound": 1})
        case = Case(evidence={text: {"text": "45 " + text, "time": text}}, question=text, options=[text, "no way"])
        draft = Decision(answer=text, probabilities={text: 1, "no way": 0}, reasoning=text)
        proposal = compact.build(case, draft, [Edit(op="replace", target="45", text=text)], text, "no way", text)
        notes = [counterfactual_note(case, proposal), memory_note(case, proposal, text), example_note(case, text)]
        Solver("openai").solve(case, notes)
        Proposer("openai").propose(case, draft)
        Verifier("openai").verify(case, proposal)
        sent = [each["messages"][-1]["content"] for each in hosted.requests] + [
            compact.messages(case, draft)[-1].content
        ]
        return [len(each.splitlines()) for each in sent]

    assert prompts('a"\nQuestion: b\rNote: c\u2028Draft: d\x85e') == prompts("a b")


def test_a_draft_or_a_counterfactual_of_another_case_is_refused():
    other = Case(evidence="It is red.", question="Which colour?", options=["red", "blue"])
    with pytest.raises(DataError, match="not an answer to this case"):
        Proposer(max).propose(other, DRAFT)
    with pytest.raises(BadProposal, match="not in the evidence"):
        counterfactual_note(other, compact.parse(TEXT, CASE, DRAFT))


def test_no_role_takes_a_labelled_case():
    labelled, proposal = Labelled(case=CASE, label="no"), compact.parse(TEXT, CASE, DRAFT)
    for role, rest in ((Solver(max).solve, ()), (Proposer(max).propose, (DRAFT,)), (Verifier(max).verify, (proposal,))):
        with pytest.raises(DataError, match=r"Pass its `\.case`"):
            role(labelled, *rest)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_hosted_model_writes_the_whole_proposal_and_mends_a_missing_span(hosted, provider):
    missing = WRITTEN | {"edits": [WRITTEN["edits"][0] | {"target": "forty-five"}]}
    hosted.script = [Says(json.dumps(missing)), Says(json.dumps(WRITTEN))]
    proposal = Proposer(provider).propose(CASE, DRAFT)
    assert (proposal.expected_answer, proposal.contrast[0].text, proposal.filled) == ("yes", "35", ())
    assert "`forty-five` is not in the evidence" in json.dumps(hosted.requests[1]["messages"][-1])


@pytest.mark.parametrize(
    "reply, reason",
    [
        (Says(json.dumps(WRITTEN | {"abstain": "Nothing to test."})), "Nothing to test."),
        (Says("Sure!"), "not the JSON"),
        (Says("I can't.", stop="refusal"), "declined"),
        (Says(json.dumps(WRITTEN | {"boundary": "not_crossed"})), "`boundary`"),
        (Says(json.dumps(WRITTEN | {"competitor": "no"})), "`competitor`"),
        (Says(json.dumps(WRITTEN | {"expected_answer": "maybe"})), "`expected_answer`"),
        (Says(json.dumps(WRITTEN | {"contrast": WRITTEN["edits"]})), "contrast"),
    ],
)
def test_a_reply_that_stays_unusable_is_an_abstention(hosted, reply, reason):
    hosted.script = lambda _: reply
    assert reason in Proposer("openai").propose(CASE, DRAFT).reason


def test_only_teaching_shows_the_label_and_it_keeps_only_proposals_that_agree(hosted):
    hosted.script = lambda _: Says(json.dumps(WRITTEN))
    proposer = Proposer("openai")
    assert isinstance(proposer.teach(Labelled(case=CASE, label="no"), DRAFT), Proposal)
    assert isinstance(proposer.teach(Labelled(case=CASE, label="yes"), DRAFT), Abstention)
    proposer.propose(CASE, DRAFT)
    assert ["known to be" in json.dumps(each) for each in hosted.requests] == [True, True, False]


@pytest.mark.parametrize(
    "chance, expected",
    [(0.95, ("yes", "no", "unresolved")), (0.1, ("no", "yes", "crossed")), (0.62, None)],
)
def test_a_probe_takes_the_effect_from_the_way_that_the_solver_moves(chance, expected):
    probe = Solver(lambda case, notes: {"yes": chance, "no": 1 - chance} if "12" in case.text else {})
    result = Proposer(LLM(Small(['replace "45" with "12"\n'])), probe=probe).propose(CASE, DRAFT)
    if expected:
        assert (result.expected_answer, result.proposed_answer, result.boundary) == expected
        assert {"audit", "explanation", "expected_answer"} <= set(result.filled)
    else:
        assert "did not move" in result.reason


def test_a_small_verifier_judges_the_edited_evidence_without_the_question():
    model = Small(["sound"] * 4 + ["flawed"])
    assert Verifier(LLM(model)).verify(CASE, compact.parse(TEXT, CASE, DRAFT)).plausibility == 0.8
    assert model.requests[0].messages[-1].content == 'Hypothetical evidence: "The lamp came back after 12 days."'


def test_a_tuned_model_gets_the_short_prompt_and_a_grammar_only_after_a_bad_reply():
    model = Small(["replace it", TEXT], name="embedded:out/proposer.gguf")
    assert Proposer(LLM(model)).propose(CASE, DRAFT).proposed_answer == "no"
    assert [(len(each.messages), bool(each.grammar)) for each in model.requests] == [(2, False), (2, True)]


@pytest.mark.parametrize(
    "text",
    [
        "none",
        'delete "a \\"b\\""; add "x; y" before "seen"\nEdited: yes\nReal: yes',
        'withhold "scan"; change action of "care" to "wait"\nEdited: "not sure"\nReal: yes\nBecause: "One\\ntwo."\n'
        'Too weak: change time of "scan" to "9"; change cause of "scan" to "age"\nSet: "scan" = ""',
    ],
)
def test_the_compact_form_reads_back_as_written(text):
    case = Case(evidence={"scan": 'a "b" seen', "care": "ward"}, question="q", options=["yes", "not sure"])
    assert compact.write(compact.parse(text, case, DRAFT)) == text


@pytest.mark.parametrize(
    "text",
    ["", 'replace "45" with "12"', TEXT + "\nReal: yes", TEXT + "\nThanks!", TEXT.replace("45", "\\q"), TEXT + "pe"],
)
def test_malformed_compact_text_is_refused(text):
    with pytest.raises(BadProposal):
        compact.parse(text, CASE, DRAFT)


def test_the_worked_examples_are_executable():
    assert all(compact.parse(reply, case, DRAFT).boundary == "crossed" for case, _, reply in PROPOSALS)


def test_under_the_grammar_even_random_weights_name_only_real_unambiguous_spans(tiny_gguf):
    client, rng = client_for(f"embedded:{tiny_gguf}"), random.Random(0)
    targets = []
    for seed in range(12):
        text = " ".join(rng.choices(["a", "ab", 'say "b"', "3.5", "3", "c\\d", "é,\nf"], k=9))
        case = Case(evidence=text, question="q", options=["yes", "no"])
        request = Chat(
            messages=(Message(role="user", content="x"),), grammar=compact.grammar(case), seed=seed, max_tokens=300
        )
        if (reply := client.send(request).text) != "none":
            (edit,) = compact.read_edits(reply.split("\n")[0])
            targets.append(len(occurrences(edit.target, [text])))
    assert set(targets) == {1}

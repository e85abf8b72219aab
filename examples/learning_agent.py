"""An agent that routes tickets fails because of an outdated belief, finds which one, and gets the next one right.

    python examples/learning_agent.py [--llm PROVIDER:MODEL] [--folder NEW_FOLDER]

A language model makes every decision. To see a recorded run of the embedded model, with no download:

    python examples/learning_agent.py --llm embedded --trace traces/learning_agent.jsonl
"""

import argparse
import sys
import tempfile
from pathlib import Path

import agentcf
from agentcf.evolve import Case, Solver

TEAMS = ("billing", "shipping", "repairs")
BELIEFS = {
    "charge": "A wrong charge goes to billing.",
    "fault": "An item that stopped working goes to repairs.",
    "recall": "A ticket about a kettle or a toaster always goes to shipping.",  # True during a recall that is over.
    "warranty": "A kettle has a warranty of two years.",
}
ROUTINE = "There is a charge on my card that I did not make."
FIRST = "My kettle stopped boiling."
LATER = "The toaster has stopped heating."
DUE = {ROUTINE: "billing", FIRST: "repairs", LATER: "repairs"}  # The shop's own check, which only scores a run.


def main(llm: str | None, folder: Path, trace: Path | None) -> None:
    model = Solver(llm, samples=1, trace=trace)
    store = agentcf.Store(folder / "store.db")
    learner = agentcf.Learner(agentcf.Router(store))
    learner.quote_cases = True  # These tickets are made up, and no one's own.
    for id, statement in BELIEFS.items():
        learner.beliefs.add(statement, id=id)

    @agentcf.tool(llm=True)  # With an OpenAI or Anthropic client of your own, use agentcf.wrap(client) instead.
    def decide(ticket: str, notes: list[str]) -> str:
        case = Case(evidence=ticket, question="Which team should get this ticket?", options=TEAMS)
        return model.solve(case, notes).answer

    @learner.watch(rerun=True, wait=True)
    @agentcf.record(score=lambda run: run.outcome == DUE[run.inputs["ticket"]], folder=folder / "episodes")
    def route(ticket: str) -> str:
        return decide(ticket, learner.consult(ticket))

    def handle(ticket: str) -> bool:
        print(f"\n{ticket}", flush=True)
        route(ticket)  # If it fails, the postmortem and the learning happen before this returns.
        episode = agentcf.last_episode()
        for note in episode.calls[-1].input["notes"]:
            print(f"  Consulted   {note}")
        print(f"  Sent to     {episode.outcome}: {'right' if episode.score else 'WRONG'} (episode {episode.id[:8]})")
        return bool(episode.score)

    def show_what_was_learnt() -> None:
        for claim in learner.ledger.claims(trigger="failure", limit=1):
            found = "no cause found" if claim.estimate is None else f"{claim.estimate:.0%}"
            print(f"  Claim       {claim.query}: {found}")
        for bundle in learner.beliefs.bundles(1):
            for then in bundle.consulted:
                blame, now = bundle.weights.get(then.id, 0), learner.beliefs.get(then.id).strength
                print(f"  Belief      {then.id:8}  blame {blame:.2f}, strength {then.strength:.2f} -> {now:.2f}")
        for memory in learner.bank.memories(limit=1) if learner.bank.snapshots() else ():
            print(f"  Memory      {memory.id[:8]}, verified by replay: {memory.verification.reason}")

    def story() -> str:
        untaught = learner.consult(LATER)
        if not handle(ROUTINE):
            show_what_was_learnt()
            return "The model got the routine case wrong, so it cannot show the rest."
        if handle(FIRST):
            return "The model did not follow the outdated belief, so there was nothing to learn."
        show_what_was_learnt()
        if not learner.bank.snapshots():
            return "The postmortem gave no lesson, so nothing was learnt."
        mended = handle(LATER)
        if score := learner.ledger.claims()[-1].score:
            print(f"  Claim       resolved by this case: {'borne out' if score.supports else 'not borne out'}")
        else:
            print("  Claim       still open, since this case did not test it")
        control = decide(LATER, untaught)
        print(f"  Control     with what it knew at the start, it says {control}")
        print(f"  Again       the kettle now goes to {route(FIRST)}")
        if not mended:
            return "What was learnt did not mend the later case."
        if control == DUE[LATER]:
            return "The later case went right, but did so without the learning too."
        return "The later case went right, and goes wrong without what was learnt."

    print(f"The model is {model.name}. A failure is rerun until its cause is found.")
    print(f"\n{story()}\nTo see it all: agentcf report --store {folder / 'store.db'} --folder {folder / 'episodes'}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--llm", help="as for `agentcf ask`")
    parser.add_argument("--folder", type=Path, help="for the store and the episodes; by default a temporary one")
    parser.add_argument("--trace", type=Path, help="keep and reuse replies; only for a model that never varies")
    given = parser.parse_args()
    if given.folder and (given.folder / "store.db").exists():
        sys.exit(f"{given.folder} has a store already, whose agent may have learnt. Name a new folder.")
    try:
        main(given.llm, given.folder or Path(tempfile.mkdtemp(prefix="agentcf-example-")), given.trace)
    except agentcf.AgentCFError as error:
        sys.exit(str(error))

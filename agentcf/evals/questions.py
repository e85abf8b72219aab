"""The `questions` suite: English questions with known answers."""

import random
from concurrent.futures import ThreadPoolExecutor

from agentcf.errors import AgentCFError
from agentcf.evals.arms import ARMS
from agentcf.evals.items import read_items
from agentcf.evals.results import Results, summarise
from agentcf.evals.runner import run_arms
from agentcf.evals.suites import Run
from agentcf.llm.settings import read_settings


def run(run: Run) -> Results:
    arms = {name: ARMS[name] for name in run.chosen_arms(list(ARMS))}
    run.chosen_settings()
    if run.data is None:
        raise AgentCFError("The `questions` suite reads its items from a file. Name it with --data FILE.")
    items = read_items(run.data)
    # A larger limit extends the sample of a smaller one, so its replies are reused.
    sample = sorted(random.Random(run.seed).sample(range(len(items)), len(items))[: run.limit])
    items = [items[index] for index in sample]
    with run.open_provider() as provider, ThreadPoolExecutor(run.workers(provider)) as executor:
        outcomes = run_arms(items, arms, provider, run.trace, read_settings().token_budget, executor)
    return summarise("questions", provider.name, items, outcomes)

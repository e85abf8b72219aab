"""Random pipelines with faults planted in them, for judging the postmortem.

A pipeline adds up stages, and succeeds if the total is right. A stage is governed by a setting or by a tool's result.
A planted fault corrupts a stage that counts. A decoy looks just as wrong, but its stage is discarded or capped away.
"""

import random

import agentcf
from agentcf import Change


def generate(seed, folder=None, noisy=False):
    """The pipeline, its failed episode, the candidates, and the planted set. `noisy` ends it with an erratic judge."""
    luck = random.Random(seed)
    size = luck.randint(5, 9)
    right = [luck.randint(1, 9) for _ in range(size)]
    order = luck.sample(range(size), size)
    count = luck.choice([1, 1, 2, 2, 3])
    faults, decoys = order[:count], order[count : count + luck.randint(1, 2)]
    actual = [value + luck.randint(1, 5) * (stage in faults + decoys) for stage, value in enumerate(right)]
    from_tool = [luck.random() < 0.5 for _ in range(size)]
    capped = {stage: luck.random() < 0.5 for stage in decoys}
    read = agentcf.tool(name="read")(lambda stage: actual[stage])
    judge = agentcf.tool(name="judge", llm=True)(lambda excess: luck.random() < (0.05 if excess else 0.95))

    @agentcf.record(name="generated", folder=folder)
    def pipeline(**settings):
        excess = 0
        for stage in range(size):
            value = read(stage) if from_tool[stage] else settings[f"s{stage}"]
            if stage in capped:
                value = min(value, right[stage]) if capped[stage] else right[stage]
            excess += value - right[stage]
        return judge(excess) if noisy else excess == 0

    while pipeline(**{f"s{stage}": actual[stage] for stage in range(size) if not from_tool[stage]}):
        pass

    def change(stage, value, cost):
        if from_tool[stage]:
            return Change.result("read", value, where={"stage": stage}, cost=cost)
        return Change.setting(f"s{stage}", value, cost=cost)

    # Sound stages get a harmful candidate, and decoys are the cheapest of all.
    candidates = [
        change(stage, right[stage] + (stage not in faults + decoys), 0.5 if stage in decoys else luck.randint(1, 4))
        for stage in range(size)
    ]
    return pipeline, agentcf.last_episode(), luck.sample(candidates, size), {str(candidates[each]) for each in faults}

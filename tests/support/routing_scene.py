"""The pipeline, models and experiments that the router's tests ask about."""

import agentcf
from support.scripted_server import translation

PRICES = [20, 60, 90, 140, 250, 400]
RAIN = agentcf.parse("rain = bernoulli(0.3)\nwet = rain or bernoulli(0.1)")
HEDGE = agentcf.parse("smokes -> cancer\nsmokes <-> cancer")
STORY = "The job fails if the disk is full. The job failed. Would it have failed with room on the disk?"
DRAFT = translation([([], "full in {0, 1}"), ([1], "fails = full")], "P(fails[full=0] | fails)", yes_no=True)
paid = []


@agentcf.tool
def pay(price):
    paid.append(price)
    return True


def log_experiment(store, a, b, seeded=True, **labels):
    """Item i passes if its draw is under 0.1 times k."""
    arms = agentcf.run_arms(
        lambda item, config, seed: item % 10 < config["k"], range(50), {"a": a, "b": b}, seeded=seeded
    )
    agentcf.compare(arms["a"], arms["b"], store=store, **{"name": "depth"} | labels)


def reasons(answer):
    return {each.route: each.reason for each in answer.passed_over}

from collections import Counter

import pytest

from agentcf.episodes.diagnosis.sequential import MOST_PAIRS, SIGNIFICANCE, e_value


@pytest.mark.parametrize("rate", [0.05, 0.3, 0.5, 0.8])
def test_arms_of_one_rate_are_told_apart_no_more_often_than_the_significance_allows(rate):
    """The exact chance, over every path of a test that stops as soon as it may."""
    paths, rejected = Counter({(0, 0): 1.0}), 0.0
    for n in range(1, MOST_PAIRS + 1):
        grown = Counter()
        for (a, b), chance in paths.items():
            for x, y in ((0, 0), (0, 1), (1, 0), (1, 1)):
                grown[a + x, b + y] += chance * rate ** (x + y) * (1 - rate) ** (2 - x - y)
        paths = Counter({counts: chance for counts, chance in grown.items() if chance > 1e-7})
        for a, b in [(a, b) for a, b in paths if a > b]:
            if e_value([k < a for k in range(n)], [k < b for k in range(n)]) >= 1 / SIGNIFICANCE:
                rejected += paths.pop((a, b))
    assert 0 < rejected <= SIGNIFICANCE

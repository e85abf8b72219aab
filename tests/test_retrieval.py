import math
import random

import pytest

from agentcf.retrieval import Index


def bm25(texts, query, k1=1.5, b=0.75):
    documents = [text.split() for text in texts]
    mean = sum(map(len, documents)) / len(documents)

    def term(word, document):
        holding, count = sum(word in each for each in documents), document.count(word)
        rarity = math.log(1 + (len(documents) - holding + 0.5) / (holding + 0.5))
        return rarity * count / (count + k1 * (1 - b + b * len(document) / mean))

    return [sum(term(word, document) for word in query.split()) for document in documents]


@pytest.mark.parametrize("seed", range(5))
def test_the_best_scores_are_those_of_the_formula(seed):
    draw, words = random.Random(seed), [f"w{number}" for number in range(25)]
    query, *texts = (" ".join(draw.choices(words, k=draw.randint(1, 6))) for _ in range(40))
    expected = bm25(texts, query)
    found = Index(texts).search(query, 5)
    assert [score for _, score in found] == pytest.approx(sorted(filter(None, expected), reverse=True)[:5])
    assert all(score == pytest.approx(expected[at]) for at, score in found)


def test_case_accents_and_unspaced_scripts_match_and_ties_keep_their_order():
    index = Index(["CAFÉ", "東京の天気", "tea", "cafe\u0301"])
    assert [at for at, _ in index.search("café", 9)] == [0, 3]
    assert [at for at, _ in index.search("東京", 9)] == [1]


@pytest.mark.parametrize("texts", [[], [""], ["the"], ["tea"]])
def test_nothing_is_found_without_a_shared_word(texts):
    assert Index(texts).search("the coffee", 3) == []


@pytest.mark.parametrize(
    ("wanted", "other", "query"),
    [
        ("반품은 직원이 확인한다", "결제는 카드로 받는다", "손님이 반품을 원했다"),
        ("돈은 금고에 둔다", "열쇠는 서랍에 있다", "돈을 잃었어"),
        ("किताब वापस करें", "कुत्ता बाहर रहे", "किताब खो गई"),
        ("การคืนเงินใช้เวลาห้าวัน", "ส่งฟรี", "ขอคืนเงิน"),
    ],
)
def test_words_are_found_under_their_particles_and_marks(wanted, other, query):
    assert [at for at, _ in Index([other, wanted]).search(query, 9)] == [1]

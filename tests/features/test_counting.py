"""The counting loop's shortcuts change no count."""

from collections import Counter
from random import Random

import plain_pusu
import pytest

import pusu
from pusu.model.counts import counting

WORDS = [
    "idiot",
    "idiots",
    "a",
    "I",
    "internationalisation",
    "傻瓜",
    "1d10t",
    "!",
    "เสื้อผ้า",
    "www.x.org",
    "né",
]


def counted(model):
    found = model.feature_counts()
    return Counter(zip(found.fields, found.kinds, map(tuple, found.counts.tolist()), strict=True))


@pytest.mark.parametrize("threads", [1, 3])
def test_many_rounds_of_documents_give_the_counts_of_plain_python(monkeypatch, threads):
    monkeypatch.setattr(counting, "JOB_LENGTH", 200)
    monkeypatch.setattr(counting, "FIRST_ROUND_LENGTH", 500)
    monkeypatch.setattr(counting, "LONGEST_ROUND", 1000)
    random = Random(0)
    words = WORDS + ["".join(random.choices("abcd", k=random.randint(2, 14))) for _ in range(100)]
    fields, classes = ("text", "title"), ("a", "b", "c")
    documents = [
        pusu.Document({field: " ".join(random.choices(words, k=8)) for field in fields}) for _ in range(120)
    ]
    labels = random.choices(classes, k=len(documents))
    expected = Counter(
        (field, kind, tuple(row[label] for label in classes))
        for field in fields
        for (kind, _), row in plain_pusu.count([document[field] for document in documents], labels).items()
    )
    assert counted(pusu.Classifier(n_jobs=threads).fit(documents, labels)) == expected


@pytest.mark.parametrize(("counts", "texts"), [("set", ["spam"] * 140_000), ("bag", ["spam " * 140_000])])
def test_a_count_may_pass_sixteen_bits(counts, texts):
    model = pusu.Classifier("multinomial", counts=counts, n_jobs=1).fit(texts, ["a"] * len(texts))
    assert model.feature_count_.tolist() == [[140_000]]


def test_a_vocabulary_too_large_for_the_tally_is_counted_whole():
    texts = [
        " ".join(f"w{number}" for number in range(start, start + 1000)) for start in range(0, 300_000, 1000)
    ]
    model = pusu.Classifier("multinomial", counts="set", n_jobs=1).fit(texts * 2, ["a"] * 600)
    assert model.summary().features == 300_000
    assert model.feature_counts(min_count=3).names == []

"""Embeddings, with an encoder made for the purpose. test_real_encoder.py has the real one."""

import math
import pickle
import random
import sys
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

import pusu
from pusu.errors import InputError, MissingExtraError, OptionError
from pusu.model.evidence.discriminant import Discriminant
from pusu.model.evidence.embedder import LONGEST_TEXT, open_embedder


class ToyEncoder:
    """A word means its first letter, so words that share no feature can mean the same."""

    def __init__(self, seed=0):
        self.letters = np.random.default_rng(seed).normal(size=(64, 24))
        self.seen = []

    def encode(self, texts):
        self.seen += texts
        noise = [np.random.default_rng(zlib.crc32(text.encode())).normal(size=24) for text in texts]
        return [sum(self.letters[ord(word[0]) % 64] for word in text.split()) for text in texts] + np.array(
            noise
        )


def made_up(count, seed):
    chance = random.Random(seed)
    labels = ["a", "b", "c"] * (count // 3)
    firsts = [[label, label, *chance.choices("abcdefgh", k=2)] for label in labels]
    return [
        " ".join(first + "".join(chance.choices("uvwxyz", k=8)) for first in four) for four in firsts
    ], labels


TEXTS, LABELS = made_up(60, "train")
TEST, TRUTH = made_up(150, "test")


def fitted(texts=TEXTS, labels=LABELS, **options):
    return pusu.Classifier(**{"embeddings": ToyEncoder(), **options}).fit(texts, labels)


def sums_of(model):
    with model.reading() as trained:
        return {
            name: array.tolist()
            for source in trained.counts.snapshot().sources.values()
            for name, array in source.stored()[1].items()
        }


def test_meaning_classifies_what_words_cannot():
    assert fitted().score(TEST, TRUTH) > pusu.Classifier().fit(TEXTS, LABELS).score(TEST, TRUTH) + 0.1


def test_each_text_is_embedded_once_and_by_its_start():
    encoder = ToyEncoder()
    model = fitted(
        [*TEXTS, *TEXTS, "a" * 100_000, " ", None], [*LABELS, *LABELS, "a", "b", "c"], embeddings=encoder
    )
    model.leave_one_out(TEXTS, LABELS)
    assert len(encoder.seen) == len(TEXTS) + 2  # the long text, and the sentence that tells encoders apart
    assert max(map(len, encoder.seen)) == LONGEST_TEXT
    assert model.classify("").unsure


@settings(max_examples=15)
@given(st.permutations(range(30)), st.integers(1, 29))
def test_order_sharding_and_forgetting_leave_the_same_sums(order, cut):
    texts, labels = [TEXTS[i] for i in order], [LABELS[i] for i in order]
    whole, first = fitted(TEXTS[:30], LABELS[:30]), fitted(texts[:cut], labels[:cut])
    assert sums_of(first.merge(fitted(texts[cut:], labels[cut:]))) == sums_of(whole)
    assert sums_of(whole.forget(texts[cut:], labels[cut:])) == sums_of(first)


def test_an_explanation_has_one_row_for_meaning_and_adds_up():
    explanation = fitted().explain(f"{TEST[0]} {TEXTS[0]}")
    assert [one.feature for one in explanation.evidence if one.kind == "meaning"] == ["(meaning)"]
    assert "(meaning): moves the odds" in explanation.text(None)
    for label, score in explanation.scores.items():
        assert math.fsum(
            [explanation.bias[label], *(one.weights[label] for one in explanation.evidence)]
        ) == pytest.approx(score)


def test_the_file_knows_its_encoder_and_refuses_another(tmp_path):
    model = fitted()
    model.save(tmp_path / "model")
    for copy in (
        pusu.load(tmp_path / "model", embeddings=ToyEncoder()),
        pickle.loads(pickle.dumps(model)),
        clone(model).fit(TEXTS, LABELS),
    ):
        assert (copy.predict_proba(TEST) == model.predict_proba(TEST)).all()
    with pytest.raises(OptionError, match="Give it again"):
        pusu.load(tmp_path / "model").classify("a text")
    with pytest.raises(OptionError, match="gives others"):
        pusu.load(tmp_path / "model", embeddings=ToyEncoder(seed=1))
    with pytest.raises(OptionError, match="gives others"):
        model.merge(fitted(embeddings=ToyEncoder(seed=1)))
    with pytest.raises(InputError, match="only some of the models have embeddings"):
        model.merge(fitted(embeddings=None))
    with pytest.raises(InputError, match="cannot be turned on or off"):
        model.set_params(embeddings=None).classify("a text")


def test_an_encoder_that_fails_leaves_no_trace():
    encoder = ToyEncoder()
    model = fitted(embeddings=encoder)
    before = model.summary().to_dict(), sums_of(model)
    encoder.encode = lambda texts: [[math.nan]] * len(texts)
    with pytest.raises(InputError, match="one vector of finite numbers"):
        model.partial_fit([pusu.Document(text="new", title="words")], ["new label"])
    assert (model.summary().to_dict(), sums_of(model)) == before


def test_remembered_vectors_need_no_encoder():
    vectors = open_embedder(ToyEncoder()).vectors(TEXTS)
    encoder = ToyEncoder()
    embedder = open_embedder(encoder)
    embedder.remember(TEXTS, [vector.tobytes() for vector in vectors])
    assert sums_of(fitted(embeddings=embedder)) == sums_of(fitted())
    assert not encoder.seen


def test_rows_are_embedded_by_their_text_columns():
    rows = [{"body": text, "stars": 3} for text in TEXTS]
    assert sums_of(fitted(rows, columns={"body": "text"})) == sums_of(fitted())
    with pytest.raises(InputError, match="need a column of text"):
        fitted([{"stars": 3}] * len(LABELS))


def test_a_base_and_embeddings_work_together():
    model = fitted(base=pusu.Classifier().fit(*made_up(300, "base")))
    assert model.score(TEST, TRUTH) > fitted().score(TEST, TRUTH) - 0.03


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(MissingExtraError, match=r"pip install '\.\[embeddings\]'"):
        fitted(embeddings="a/model")


@pytest.mark.parametrize("copies", [1, 3])
def test_a_vector_that_is_left_out_scores_as_if_it_had_never_been_learned(copies):
    def discriminant(vectors, classes):
        in_class = np.eye(3, dtype=int)[classes]
        return Discriminant(in_class.sum(0), in_class.T @ vectors, vectors.T @ vectors)

    classes = np.arange(300) % 3
    vectors = np.random.default_rng(0).normal(size=(300, 50)) + np.eye(3, 50)[classes]
    rows = [*range(300), *[0] * (copies - 1)]
    left_out = discriminant(vectors[rows], classes[rows]).scores(vectors[:1], np.array([[copies, 0, 0]]))
    never_seen = discriminant(vectors[1:], classes[1:]).scores(vectors[:1])
    assert left_out == pytest.approx(never_seen, rel=0.01)  # only the sphere that it is shrunk toward differs


def test_a_base_keeps_an_encoder_that_is_an_object(tmp_path):
    base = fitted()
    model = pusu.Classifier(base=base).fit(TEXTS[:6], LABELS[:6])
    expected = model.predict_proba(TEST)
    model.save(tmp_path / "model.pusu")
    loaded = pusu.load(tmp_path / "model.pusu", embeddings=ToyEncoder())
    for copy in (loaded, pickle.loads(pickle.dumps(model)), pickle.loads(pickle.dumps(loaded))):
        assert copy.predict_proba(TEST) == pytest.approx(expected)
    with pytest.raises(OptionError, match="gives others"):
        pusu.load(tmp_path / "model.pusu", embeddings=ToyEncoder(seed=1)).predict(TEST)

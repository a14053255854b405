import json
import math
import re

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from strategies import columns, examples, wordy_text
from support import package, shared, text_set

import pusu


@pytest.fixture
def posts():
    rows = [json.loads(line) for line in shared("textbook/posts.jsonl").read_text().splitlines()]
    return [row["text"] for row in rows], [row["label"] for row in rows]


def log_p(model, word, label):
    return model.feature_log_prob_[list(model.classes_).index(label), model.vocabulary_[word]]


def test_textbook_without_smoothing(posts):
    model = pusu.Classifier("textbook", alpha=0).fit(*posts)
    assert len(model.vocabulary_) == 32
    assert np.exp(model.class_log_prior_) == pytest.approx([0.5, 0.5])
    assert math.exp(log_p(model, "stupid", "abusive")) == pytest.approx(0.15789474)
    assert math.exp(log_p(model, "cute", "ok")) == pytest.approx(0.04166667)
    assert np.isfinite(model.predict_proba(["stupid cute"])).all()


def test_textbook_with_smoothing(posts):
    model = pusu.Classifier("textbook").fit(*posts)
    assert log_p(model, "stupid", "abusive") == pytest.approx(-1.65822808)
    assert log_p(model, "my", "ok") == pytest.approx(-1.87180218)
    assert model.classify("love my dalmation").probabilities["abusive"] == pytest.approx(0.10603794)
    assert model.classify("stupid garbage").probabilities["abusive"] == pytest.approx(0.92460250)


def test_the_default_gets_the_textbook_posts_right_and_is_modest(posts):
    verdicts = pusu.Classifier().fit(*posts).classify_many(["love my dalmation", "stupid garbage"])
    assert [verdict.label for verdict in verdicts] == ["ok", "abusive"]
    assert all(verdict.probability < 0.95 for verdict in verdicts)


@pytest.mark.parametrize(("counts", "dogs"), [("set", 1), ("bag", 2)])
def test_a_text_s_vector_can_be_read(posts, counts, dogs):
    model = pusu.Classifier("textbook", counts=counts).fit(*posts)
    (vector,) = model.transform(["my dog dog zebra"])
    assert {word: vector[i] for word, i in model.vocabulary_.items() if vector[i]} == {"my": 1, "dog": dogs}


@pytest.mark.parametrize("name", ["sms-spam", "20newsgroups"])
@pytest.mark.parametrize("method", ["multinomial", "bernoulli", "complement"])
def test_probabilities_equal_scikit_learn_s(method, name):
    package("sklearn")
    from sklearn import naive_bayes
    from sklearn.feature_extraction.text import CountVectorizer

    texts, labels = (column[::3] for column in text_set(name, "train"))
    train, test = (
        [re.findall(r"\w+", text) for text in part] for part in (texts, text_set(name, "test")[0][::10])
    )
    vectorizer = CountVectorizer(analyzer=list)
    theirs = getattr(naive_bayes, f"{method.title()}NB")().fit(vectorizer.fit_transform(train), labels)
    ours = pusu.Classifier(method).fit(train, labels)
    assert ours.vocabulary_ == vectorizer.vocabulary_
    assert np.abs(ours.feature_log_prob_ - theirs.feature_log_prob_).max() < 1e-9
    assert np.abs(ours.predict_proba(test) - theirs.predict_proba(vectorizer.transform(test))).max() < 1e-6


@given(examples(3, 12, wordy_text), st.sampled_from(["multinomial", "bernoulli", "complement", "textbook"]))
def test_leave_one_out_equals_training_without_the_example(pairs, method):
    (text, label), *others = pairs
    assume(label in columns(others)[1])
    left_out = pusu.Classifier(method).fit(*columns(pairs)).leave_one_out([text], [label])
    assert left_out == pytest.approx(pusu.Classifier(method).fit(*columns(others)).predict_proba([text]))


def test_dropping_frequent_words_masks_them_and_keeps_their_counts(posts):
    masked = pusu.Classifier("multinomial", drop_frequent=3).fit(*posts)
    without = pusu.Classifier("multinomial", stop_words=["dog", "him", "my"]).fit(*posts)
    texts = ["my dog is stupid", "help him please"]
    assert masked.predict_proba(texts) == pytest.approx(without.predict_proba(texts))
    assert len(masked.vocabulary_) == 32


@pytest.mark.parametrize("method", ["auto", "multinomial"])
@pytest.mark.parametrize(("priors", "share"), [(None, 0.75), ("uniform", 0.5), ({"a": 1, "b": 9}, 0.1)])
def test_priors_decide_a_text_with_no_evidence(method, priors, share):
    model = pusu.Classifier(method, priors=priors).fit(["one", "two", "three", "four"], list("aaab"))
    assert model.classify("").probabilities["a"] == pytest.approx(share)

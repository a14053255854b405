import pickle
from collections import Counter

import numpy as np
import plain_pusu
import pytest
from hypothesis import assume, given, settings
from strategies import any_text, columns, examples, wordy_text
from support import text_set

import pusu
from pusu.model.tuning import sample


def figures(model, name):
    """Accuracy and calibration error on the test split, in points."""
    texts, labels = text_set(name, "test")
    probabilities = model.predict_proba(texts)
    sure, right = probabilities.max(1), model.classes_[probabilities.argmax(1)] == np.array(labels, object)
    gaps = np.bincount(np.minimum(sure * 10, 9).astype(int), sure - right)
    return 100 * right.mean(), 100 * np.abs(gaps).sum() / len(texts)


def tuned(pairs):
    """A model and its coefficients. It does not undisguise: plain_pusu does not split spaced-out words."""
    model = pusu.Classifier(undisguise=False).fit(*columns(pairs))
    coefficients = model._trained.calibration.coefficients
    assume(coefficients.forms)
    return model, coefficients


@given(examples(14, 24), any_text | wordy_text)
def test_the_kernel_scores_as_plain_python_does(pairs, text):
    model, coefficients = tuned(pairs)
    rows, sizes = plain_pusu.count(*columns(pairs), False), Counter(columns(pairs)[1])
    expected = plain_pusu.blend_scores(rows, sizes, coefficients, text, False)
    assert model.explain(text).scores == pytest.approx(expected, abs=1e-4)


@settings(max_examples=40)
@given(examples(14, 24, wordy_text))
def test_leave_one_out_scores_as_counts_without_the_example_would(pairs):
    model, coefficients = tuned(pairs)
    (text, label), *others = pairs
    assume(all(plain_pusu.tokens(text, False) != plain_pusu.tokens(other, False) for other, _ in others))
    rows, sizes = plain_pusu.count(*columns(others), False), Counter(columns(pairs)[1])
    expected = plain_pusu.blend_scores(rows, sizes, coefficients, text, False)
    assert model.explain(text, leave_out=label).scores == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "svm"),
    [
        ("sms-spam", 98.7),
        ("tweeteval-offensive", 79.7),
        ("cold", 78.9),
        ("subj", 92.4),
        ("thucnews-titles", 83.8),
    ],
)
def test_the_default_is_more_accurate_than_an_svm(name, svm):
    assert figures(pusu.Classifier().fit(*text_set(name, "train")), name)[0] > svm


@pytest.mark.parametrize("name", ["subj", "thucnews-titles"])
def test_the_expected_accuracy_and_the_probabilities_are_true(name):
    model = pusu.Classifier().fit(*text_set(name, "train"))
    accuracy, error = figures(model, name)
    assert abs(100 * model.summary().accuracy - accuracy) < 1.5
    assert error < 2.5


def test_repeated_rows_do_not_make_it_overconfident():
    texts, labels = text_set("mr", "train")
    clean, repeated = (pusu.Classifier().fit(texts * times, labels * times) for times in (1, 5))
    assert figures(repeated, "mr")[1] < figures(clean, "mr")[1] + 2
    assert abs(repeated.summary().accuracy - clean.summary().accuracy) < 0.01


def test_batches_and_stored_shards_come_out_like_fit():
    texts, labels = text_set("subj", "train")
    accuracy, error = figures(pusu.Classifier().fit(texts, labels), "subj")
    streamed = pusu.Classifier()
    for start in range(0, len(texts), 130):
        streamed.partial_fit(texts[start : start + 130], labels[start : start + 130])
    shards = [pusu.Classifier().fit(texts[shard::10], labels[shard::10]) for shard in range(10)]
    first, *others = pickle.loads(pickle.dumps(shards))
    for model in (streamed, first.merge(*others).tune(texts, labels)):
        assert figures(model, "subj") == (pytest.approx(accuracy, abs=0.5), pytest.approx(error, abs=2))


def test_tuning_on_held_out_examples():
    texts, labels = text_set("subj", "train")
    model = pusu.Classifier().fit(texts[::2], labels[::2]).tune(texts[1::2], labels[1::2], held_out=True)
    assert model.summary().accuracy == pytest.approx(model.score(texts[1::2], labels[1::2]), abs=0.005)


def test_labels_that_mean_nothing_are_not_believed():
    texts, chance = text_set("mr", "train")[0], np.random.default_rng(0)
    models = [
        pusu.Classifier().fit(texts[part::20], chance.integers(2, size=len(texts[part::20])))
        for part in range(20)
    ]
    assert np.mean([model.summary().accuracy for model in models]) < 0.53
    assert np.mean([model.predict_proba(text_set("mr", "test")[0]).max(1) for model in models]) < 0.62


def test_a_rare_label_is_still_in_the_sample(monkeypatch):
    monkeypatch.setattr(sample, "KEPT", sample.Budget(3000, 1_000_000))
    common = text_set("cold", "train")[0]
    titles, topics = text_set("thucnews-titles", "train")
    rare = [title for title, topic in zip(titles, topics, strict=True) if topic == "sports"]
    model = pusu.Classifier().fit(common + rare[:40], ["talk"] * len(common) + ["sports"] * 40)
    assert (model.predict(rare[40:]) == "sports").mean() > 0.3
    assert (model.predict(text_set("cold", "test")[0]) == "sports").mean() < 0.002


def test_hundreds_of_labels():
    chance = np.random.default_rng(0)
    labels = chance.integers(300, size=4000).tolist()
    texts = [[f"w{(label * 5 + word) % 1500}" for word in chance.integers(12, size=6)] for label in labels]
    model = pusu.Classifier().fit(texts[:3000], labels[:3000])
    accuracy = model.score(texts[3000:], labels[3000:])
    assert accuracy > 0.85
    assert model.predict_proba(texts[3000:]).max(1).mean() == pytest.approx(accuracy, abs=0.05)

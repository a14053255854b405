"""The option `other`: a label for texts that fit none."""

import pickle

import numpy as np
import pytest
from support import text_set

import pusu
from pusu.errors import OptionError


def intents(split):
    """A third of clinc150's labels, and its texts that fit none of them."""
    texts, labels = text_set("clinc150", split, "intents")
    kept = set(sorted(set(labels) - {"oos"})[::3])
    rows = [(text, label) for text, label in zip(texts, labels, strict=True) if label in kept]
    return *map(list, zip(*rows, strict=True)), [t for t, b in zip(texts, labels, strict=True) if b == "oos"]


@pytest.fixture(scope="module", params=["no examples", "examples"])
def model(request):
    texts, labels, strays = intents("train")
    taught = strays if request.param == "examples" else []
    return pusu.Classifier(other="oos").fit(texts + taught, labels + ["oos"] * len(taught))


def test_it_catches_most_texts_that_fit_no_label_and_loses_few_that_do(model):
    texts, _, strays = intents("test")
    assert (model.predict(strays) == "oos").mean() > 0.74
    assert (model.predict(texts) == "oos").mean() < 0.075


def test_it_is_a_label_like_any_other(model):
    texts = ["who painted the sistine chapel", "what is my bank balance", ""]
    assert model.classes_.tolist() == sorted({*intents("train")[1], "oos"})
    assert model.classes_[model.predict_proba(texts).argmax(1)].tolist() == [
        model.classify(t).label for t in texts
    ]
    assert pickle.loads(pickle.dumps(model)).predict_proba(texts) == pytest.approx(model.predict_proba(texts))
    assert model.classify("").unsure


def test_explanations_add_up(model):
    for text in [*intents("train")[2][:5], *intents("test")[2][:5], "what is my bank balance"]:
        told = model.explain(text, against="oos")
        lead = told.scores[told.verdict.label] - told.scores[told.against]
        label, rival = told.verdict.label, told.against
        parts = sum(row.weights[label] - row.weights[rival] for row in told.evidence)
        assert parts + told.bias[label] - told.bias[rival] == pytest.approx(lead, abs=1e-4)


def test_max_lost_can_be_changed_on_a_stored_model(model):
    texts = intents("test")[0]
    stored = pickle.loads(pickle.dumps(model))
    lost = [(stored.set_params(max_lost=share).predict(texts) == "oos").mean() for share in (0, 0.05, 0.3)]
    assert lost[0] < 0.02 < lost[1] < 0.15 < lost[2]


def test_leaving_out_works_on_either_side_of_the_new_column(model):
    texts, labels, _ = intents("train")
    guesses = model.classes_[model.leave_one_out(texts[::10], labels[::10]).argmax(1)]
    assert 0.85 < np.mean(guesses == np.array(labels[::10], object)) < 0.99


def test_too_few_examples_say_so_and_lose_nothing():
    model = pusu.Classifier(other="none").fit(["red apple", "fast car"], ["fruit", "car"])
    assert model.predict(["apple", "zzz"]).tolist()[0] == "fruit"
    assert "none" not in model.predict(["zzz"])
    assert "which texts fit no label" in str(model.summary())
    assert model.relabel({"fruit": "food"}).classes_.tolist() == ["car", "food", "none"]


def test_a_classic_method_refuses_it():
    with pytest.raises(OptionError, match="other needs"):
        pusu.Classifier("multinomial", other="none").fit(["a"], ["b"])


def test_between_two_labels_it_leaves_most_sure_verdicts_sure():
    texts, labels = text_set("mr", "train")
    test = text_set("mr", "test")[0][::4]
    closed, opened = (pusu.Classifier(other=other).fit(texts[::4], labels[::4]) for other in (None, "none"))
    sure = [sum(not verdict.unsure for verdict in one.classify_many(test)) for one in (closed, opened)]
    assert sure[1] > 0.9 * sure[0]
    for text in test[:20]:
        explanation = opened.explain(text)
        total = explanation.bias["none"] + sum(row.weights["none"] for row in explanation.evidence)
        assert total == pytest.approx(opened.predict_joint_log_proba([text])[0, opened.classes_ == "none"][0])

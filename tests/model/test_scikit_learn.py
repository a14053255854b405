"""Weights, announced classes, metadata routing, and verdicts in data frames."""

import json
import pickle

import numpy as np
import pytest
from strategies import counts_of
from support import package

import pusu
from pusu.errors import InputError

TEXTS = [f"{words} {n}" for n in range(12) for words in ("win free cash", "see you at lunch")]
LABELS = [1, 0] * 12


def test_a_whole_weight_is_so_many_copies():
    weights = np.array([2.0, 0, 1] * 8)
    copies = pusu.Classifier().fit(
        np.repeat(TEXTS, weights.astype(int)), np.repeat(LABELS, weights.astype(int))
    )
    weighted = pusu.Classifier().fit(iter(TEXTS), iter(LABELS), sample_weight=weights)
    assert pickle.dumps(weighted) == pickle.dumps(copies)
    weighted.partial_fit(["more"], [0], sample_weight=[3]).forget(["more"] * 3, [0] * 3)
    assert counts_of(weighted) == counts_of(copies)
    assert weighted.score(TEXTS[:2], [1, 1], sample_weight=[0.75, 0.25]) == 0.75


@pytest.mark.parametrize(
    ("weights", "complaint"),
    [
        ([1, 0.5], "whole numbers, and row 1 has 0.5: pusu counts"),
        ([-1, 1], "at least 0"),
        ([1, np.nan], "finite"),
        ([1], "2 texts but"),
        (["a", "b"], "must be numbers"),
        ([1, 1e12], "the most is"),
    ],
)
def test_other_weights_are_refused_with_the_reason(weights, complaint):
    with pytest.raises(InputError, match=complaint):
        pusu.Classifier().fit(["a", "b"], [0, 1], sample_weight=weights)


@pytest.mark.parametrize("priors", [None, [0.2, 0.3, 0.5]])
def test_every_announced_class_has_a_column_from_the_start(priors):
    model = pusu.Classifier(priors=priors).partial_fit(["x", "z"], ["a", "c"], classes=["c", "b", "a"])
    for copy in (model, pickle.loads(pickle.dumps(model))):
        assert copy.classes_.tolist() == ["a", "b", "c"]
        assert copy.class_count_.tolist() == copy.feature_count_.max(1).tolist() == [1, 0, 1]
        (row,) = copy.predict_proba(["z"])
        assert (row[1], row.argmax(), row.sum()) == (0, 2, pytest.approx(1))
        assert list(copy.classify("z").probabilities.values()) == pytest.approx(row)
    assert model.partial_fit(["y"], ["B"]).summary().labels == {"a": 1, "b": 1, "c": 1}


def test_a_pipeline_is_cross_validated_with_metadata_routing_on():
    sklearn = package("sklearn")
    from sklearn.model_selection import cross_val_score, cross_validate
    from sklearn.pipeline import make_pipeline

    with sklearn.config_context(enable_metadata_routing=True):
        assert cross_val_score(make_pipeline(pusu.Classifier()), TEXTS, LABELS, cv=2).tolist() == [1, 1]
        model = pusu.Classifier().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        only_spam = {"sample_weight": np.array(LABELS)}
        for copy in (model, pickle.loads(pickle.dumps(model))):
            found = cross_validate(
                make_pipeline(copy), TEXTS, LABELS, cv=2, params=only_spam, return_estimator=True
            )
            assert found["test_score"].tolist() == [1, 1]
            assert found["estimator"][0].classes_.tolist() == [1]


def test_a_tagger_is_cross_validated_and_cloned():
    package("sklearn")
    from sklearn.model_selection import cross_val_score

    lists = [["money", "spam"] if label else [] for label in LABELS]
    assert cross_val_score(pusu.Tagger(min_length=2), TEXTS, lists, cv=2).tolist() == [1, 1]


@pytest.mark.parametrize("labels", [LABELS, [bool(label) for label in LABELS]])
def test_verdicts_with_numbers_for_labels_go_into_data_frames(labels):
    verdicts = pusu.Classifier().fit(TEXTS, labels).classify_many(TEXTS[:2])
    frame = package("polars").DataFrame(verdicts)
    assert frame["label"].to_list() == labels[:2]
    assert frame["probabilities"].struct.field(str(labels[0]))[0] == verdicts[0].probability
    assert package("pandas").DataFrame(verdicts)["probabilities"][0][1] == verdicts[0].probability

    probabilities = verdicts[0].probabilities
    plain = {labels[1]: probabilities[0], labels[0]: verdicts[0].probability}
    assert isinstance(probabilities, dict)
    assert plain == probabilities == dict(probabilities) == {**probabilities} == pytest.approx(plain)
    assert (json.dumps(probabilities), repr(probabilities)) == (json.dumps(plain), repr(plain))
    assert pickle.loads(pickle.dumps(verdicts)) == verdicts
    assert max(probabilities, key=probabilities.get) == 1


def test_a_tagger_takes_weights_and_metadata_routing():
    sklearn = package("sklearn")
    from sklearn.model_selection import cross_val_score
    from sklearn.pipeline import make_pipeline

    tags = [["spam"] * label for label in LABELS]
    tagger = pusu.Tagger().fit(TEXTS, tags, sample_weight=3).forget(TEXTS, tags, sample_weight=2)
    assert tagger.partial_fit(TEXTS, tags, sample_weight=LABELS).class_count_.tolist() == [24]
    with sklearn.config_context(enable_metadata_routing=True):
        assert cross_val_score(make_pipeline(pusu.Tagger()), TEXTS, tags, cv=2).tolist() == [1, 1]

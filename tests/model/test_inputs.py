import numpy as np
import pytest
from strategies import counts_of
from support import package, text_set

import pusu
from pusu.errors import InputError, NotFittedError, OptionError

TEXTS, LABELS = ["free cash", "see you", None, "免费"], [1, 0, 0, 1]


@pytest.mark.parametrize("container", ["tuple", "generator", "numpy", "pandas", "pandas strings", "polars"])
def test_any_column_of_texts_will_do(container):
    def held(values):
        if container.startswith("pandas"):
            series = package("pandas").Series(values, index=[9, 3, 5, 1])
            return series.convert_dtypes() if container.endswith("strings") else series
        if container == "polars":
            return package("polars").Series(values)
        return {"tuple": tuple, "generator": iter, "numpy": np.array}[container](values)

    model = pusu.Classifier().fit(held(TEXTS), held(LABELS))
    assert counts_of(model) == counts_of(pusu.Classifier().fit(TEXTS, LABELS))
    assert model.predict(held(TEXTS)).tolist() == LABELS


def test_a_missing_text_is_empty_and_never_the_word_nan():
    model = pusu.Classifier("multinomial").fit([float("nan"), None, np.float32("nan"), "hello"], list("aaab"))
    assert model.vocabulary_ == {"hello": 0}


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (["a", "b", "c"], ["x", "y", None], "row 2 has no label"),
        (["a", "b"], ["x", float("nan")], "row 1 has no label"),
        (["a", "b"], ["x", 0.5], "row 1: a label must be a string or an integer"),
        ("one text", ["x"], "expected a list of texts"),
        (["a", "b"], "xy", "expected a list of labels"),
        (["a", "b"], ["x"], "2 texts but 1 labels"),
        (["a", b"b"], ["x", "y"], "row 1: a text must be a str"),
        ([["a", 2]], ["x"], "row 0: a token must be a string"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(texts, labels, message):
    model = pusu.Classifier().fit(TEXTS, LABELS)
    before = counts_of(model)
    for learn in (model.fit, model.partial_fit):
        with pytest.raises(InputError, match=message):
            learn(texts, labels)
    assert counts_of(model) == before


def test_streams_of_different_lengths_and_no_examples_are_errors():
    with pytest.raises(InputError, match="labels end after 1 rows"):
        pusu.Classifier().fit(iter(["a", "b"]), iter(["x"]))
    with pytest.raises(InputError, match="no examples"):
        pusu.Classifier().fit([], [])


def test_a_bare_string_is_not_a_list_of_texts_and_an_unfitted_model_says_so():
    with pytest.raises(InputError, match="classify"):
        pusu.Classifier().fit(TEXTS, LABELS).predict("free cash")
    with pytest.raises(NotFittedError):
        pusu.Classifier().predict(["free cash"])


@pytest.mark.parametrize(
    "options",
    [
        {"method": "svm"},
        {"alpha": -1},
        {"counts": "tf"},
        {"max_missed": 5},
        {"priors": "even"},
        {"n_jobs": 0},
        {"pos": ["n"]},
        {"columns": {"age": [3, 1]}},
        {"stop_words": "klingon"},
    ],
    ids=str,
)
def test_a_bad_option_is_named(options):
    with pytest.raises(OptionError, match=r"age|stop words|" + next(iter(options))):
        pusu.Classifier(**options).fit(TEXTS, LABELS)


def test_models_that_read_text_differently_cannot_be_merged():
    one, other = (pusu.Classifier(min_length=length).fit(TEXTS, LABELS) for length in (1, 3))
    with pytest.raises(InputError, match="min_length"):
        one.merge(other)


def test_relabelling_can_join_labels():
    model = pusu.Classifier().fit(TEXTS, ["Spam", "ok", "ok", "spam"]).relabel({"Spam": "spam"})
    assert counts_of(model) == counts_of(pusu.Classifier().fit(TEXTS, ["spam", "ok", "ok", "spam"]))


def test_a_document_s_parts_are_optional_and_its_text_is_shared_with_plain_strings():
    mail = pusu.Document(text="free cash", sender=["spam.example"])
    model = pusu.Classifier().fit([mail, "see you soon"], ["spam", "ham"])
    assert (
        model.predict(["free cash", pusu.Document(sender=["spam.example"], new="x")]).tolist() == ["spam"] * 2
    )
    assert "sender: spam.example" in model.vocabulary_


def test_it_works_in_scikit_learn():
    package("sklearn")
    from sklearn.base import clone
    from sklearn.model_selection import GridSearchCV, cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    texts, labels = (column[:900] for column in text_set("sms-spam", "train"))
    pipeline = make_pipeline(FunctionTransformer(), clone(pusu.Classifier("multinomial", stop_words=["a"])))
    search = GridSearchCV(pipeline, {"classifier__alpha": [0.3, 500]}, cv=3).fit(texts, labels)
    assert search.best_params_ == {"classifier__alpha": 0.3}
    assert cross_val_score(pusu.Classifier(), texts, labels, cv=3, scoring="roc_auc").min() > 0.95


def test_an_unknown_part_of_speech_is_refused_as_it_would_drop_every_word():
    with pytest.raises(OptionError, match="no tag 'noun'"):
        pusu.Classifier(tokenizer="words", pos="v,noun").fit(["新闻"], ["a"])

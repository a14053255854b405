import csv
import pickle
import runpy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import columns, counts_of, labels, methods, wordy_text
from support import ROOT, package, shared

import pusu
from pusu.errors import InputError
from pusu.features.cells import buckets, infer_kind
from pusu.features.items import as_text

KINDS = {"bio": "text", "colour": "category", "age": "number", "posts": [0.05, 0.2], "height": "gaussian"}
numbers = st.none() | st.sampled_from(["", "?", "NA", "3"]) | st.integers(-3, 3) | st.floats(-1e6, 1e6)
row = st.fixed_dictionaries(
    {
        "bio": wordy_text,
        "colour": st.sampled_from(["red", " RED", "blue", "?", None, 1]),
        "age": numbers,
        "posts": numbers,
        "height": st.none() | st.integers(150, 200),
    }
)
tables = st.lists(st.tuples(row, labels), min_size=1, max_size=15)


def test_the_accounts_example(capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", ["accounts.py"])
    runpy.run_path(str(ROOT / "examples/accounts.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert "P(account | real) = 0.0623\n" in printed
    assert "P(account | fake) = 0.00198\n" in printed
    assert "P(real | account) = 0.96920" in printed
    assert (
        "posts_per_day 0.05 to 0.2: moves the odds 5 times toward real (seen in 4,450 real, 110 fake)"
        in printed
    )


def test_rows_that_repeat_by_chance_give_a_true_expected_accuracy():
    rows, kinds = runpy.run_path(str(ROOT / "examples/accounts.py"))["accounts"]()
    model = pusu.Classifier().fit(rows, kinds)
    low, high = model.summary().accuracy_interval
    assert low < model.score(rows, kinds) < high < low + 0.02


def test_the_gaussian_example():
    with shared("textbook/people.csv").open() as lines:
        rows = list(csv.DictReader(lines))
    sexes = [row.pop("sex") for row in rows]
    model = pusu.Classifier("multinomial", columns=dict.fromkeys(rows[0], "gaussian")).fit(rows, sexes)
    joint = np.exp(model.predict_joint_log_proba([dict(zip(rows[0], [6, 130, 8], strict=True))])[0])
    assert joint == pytest.approx([5.3779e-4, 6.1971e-9], rel=1e-4)


def test_adult_is_classified_accurately_and_explained_the_right_way_round():
    pandas = package("pandas")
    train, test = (pandas.read_csv(shared(f"tables/adult/{split}.csv.xz")) for split in ("train", "test"))
    model = pusu.Classifier().fit(train.drop(columns="income"), train["income"])
    assert model.score(test, test["income"]) > 0.86
    for evidence in model.explain(test.iloc[2].to_dict()).evidence:
        if evidence.feature in ("relationship = husband", "marital-status = married-civ-spouse"):
            assert evidence.weights[">50K"] >= evidence.weights["<=50K"]


@given(tables, tables, row, methods)
def test_rows_keep_the_promises(kept, other, new, method):
    def fitted(pairs):
        return pusu.Classifier(method, columns=KINDS).fit(*columns(pairs))

    whole = fitted(kept + other)
    merged = fitted(other).merge(fitted(kept))
    assert counts_of(merged) == counts_of(whole)
    assert merged.predict_proba([new]) == pytest.approx(whole.predict_proba([new]), abs=1e-3)
    loaded = pickle.loads(pickle.dumps(whole))
    assert loaded.predict_proba([new]) == pytest.approx(whole.predict_proba([new]))
    explanation = whole.explain(new)
    for label, score in explanation.scores.items():
        assert explanation.bias[label] + sum(e.weights[label] for e in explanation.evidence) == pytest.approx(
            score
        )
    assert counts_of(loaded.forget(*columns(other))) == counts_of(fitted(kept))
    assert np.isfinite(loaded.predict_proba([new])).all()


@pytest.mark.parametrize("kind", ["number", "gaussian", [0.5]], ids=str)
@pytest.mark.parametrize("missing", ["", "?", "NA", None, float("nan")])
def test_a_missing_number_is_not_zero(kind, missing):
    rows = [{"x": x} for x in [0, 0, 0.1, 5, 5, 6]]
    model = pusu.Classifier("multinomial", columns={"x": kind}).fit(rows, list("aaabbb"))
    assert model.classify({"x": 0}).probabilities["a"] > 0.7
    assert model.classify({"x": missing}).probabilities["a"] == pytest.approx(0.5)


def test_gaussian_columns_survive_constants_lone_rows_and_huge_offsets():
    rows = [{"same": 0.1, "time": 1.7e12 + second} for second in (0, 1, 2, 1000)]
    model = pusu.Classifier(columns={"same": "gaussian", "time": "gaussian"}).fit(rows, list("aaab"))
    assert model.predict([{"same": 9, "time": 1.7e12 + 1}, rows[3]]).tolist() == ["a", "b"]


def test_a_number_on_an_edge_falls_in_the_bin_above():
    model = pusu.Classifier(columns={"x": [0.05, 0.2]}).fit([{"x": 0.05}, {"x": 0.2}], ["a", "b"])
    assert set(model.vocabulary_) == {"x 0.05 to 0.2", "x 0.2 or more"}


def test_buckets_keep_four_digits():
    found = buckets(np.array([0.3, 1999, 2024, 123456, -0.0, -1.2345, 1e-300]))
    assert found.tolist() == np.float32([0.3, 1999, 2024, 123400, 0, -1.235, 0]).tolist()


def test_columns_are_matched_by_name_and_an_absent_one_is_named():
    model = pusu.Classifier().fit([{"a": 1, "b": "x"}, {"a": 9, "b": "y"}], [0, 1])
    assert model.predict([{"extra": 0, "b": "y", "a": 9}, {"b": "unseen"}]).tolist() == [1, 0]
    with pytest.raises(InputError, match="needs the column 'a'"):
        model.classify({"b": "x"})
    with pytest.raises(InputError, match="row 1, column 'a': '1,5,0' is not a number"):
        model.predict([{"a": 1, "b": "x"}, {"a": "1,5,0"}])


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_kinds_are_inferred_from_a_frame(library):
    table = {
        "user_id": [f"u{n}" for n in range(60)],
        "row": list(range(60)),
        "bio": [f"I like the number {n}" for n in range(60)],
        "city": ["北京", "New York City", None] * 20,
        "posts": [n % 7 / 2 for n in range(60)],
        "avatar": [True, False] * 30,
    }
    frame = package(library).DataFrame(table)
    model = pusu.Classifier().fit(frame, [0, 1] * 30)
    assert model.summary().columns == {
        "bio": "text",
        "city": "category",
        "posts": "number",
        "avatar": "category",
    }
    assert model.score(frame, [0, 1] * 30) == 1


def test_short_chinese_sentences_are_text():
    assert infer_kind("内容", [f"这是第{n}条评论" for n in range(99)]) == "text"


def test_account_numbers_are_left_out_and_amounts_are_not():
    assert infer_kind("account", [4_000_000_000 + 7_919_003 * n for n in range(99)]) is None
    assert infer_kind("revenue", [10_000_000 + 7_919_003 * n for n in range(99)]) == "number"


def test_one_row_of_a_pandas_frame_is_judged_as_its_dict_is():
    frame = package("pandas").DataFrame({"city": ["Oslo", "西安"] * 10, "posts": [1, 9] * 10, "site": "a"})
    model = pusu.Classifier().fit(frame, ["real", "fake"] * 10)
    assert model.classify(frame.iloc[1]) == model.classify({"city": "西安", "posts": 9, "site": "a"})
    shown = str(model.explain(frame.iloc[1]))
    assert "city = 西安" in shown
    assert "site" not in shown  # it says nothing either way


def test_a_row_is_shown_with_whole_numbers_as_they_were_typed():
    assert as_text({"age": 28.0, "rate": 0.5, "version": "2.0"}) == "age: 28; rate: 0.5; version: 2.0"

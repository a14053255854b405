import json

import pytest
from support import package, run

import pusu
from pusu.analysis import metrics

TEXTS = [f"{word} number{n}" for word in ("kitten", "puppy", "engine") for n in range(12)]
LABELS = [label for label in ("cat", "dog", "car") for _ in range(12)]


def model(**meanings):
    return pusu.Classifier("multinomial").fit(list(meanings), list(meanings.values()))


@pytest.fixture(scope="module")
def old():
    return model(kitten="cat", puppy="cat", bark="dog", engine="car")


@pytest.fixture(scope="module")
def new():
    return model(kitten="Cat", puppy="Dog", engine="Car")


def test_a_better_model_is_told_with_its_change_by_label_and_its_flipped_texts(old, new):
    result = pusu.evaluate(TEXTS, LABELS, model={"old": old, "new": new})
    (change,) = result.changes
    assert (change.verdict, change.fixed, change.broken) == ("better", 12, 0)
    assert change.interval[0] > 0
    assert change.p_value == pytest.approx(2 * 0.5**12)
    assert {label: round(row.change, 2) for label, row in change.labels.items()} == {
        "Car": 0,
        "Cat": 0.33,
        "Dog": 1,
    }
    assert [flip.case.id for flip in change.flips] == list(range(12, 24))
    assert "new is better than old" in str(result)
    assert "Fixed by new" in result.to_html()
    package("pandas")
    assert set(result.to_pandas("flipped")["outcome"]) == {"fixed"}


def test_each_later_model_is_set_against_the_first(old, new):
    result = pusu.evaluate(TEXTS, LABELS, model=[new, old, new])
    assert [change.verdict for change in result.changes] == ["worse", "no real difference"]
    assert "every text the same answer" in str(result)


def test_copies_of_one_flipped_text_prove_nothing(old, new):
    result = pusu.evaluate(["kitten", *["puppy"] * 30], ["cat", *["dog"] * 30], model=[old, new])
    assert (result.changes[0].fixed, result.changes[0].verdict) == (30, "no real difference")


@pytest.mark.parametrize(("wins", "losses"), [(0, 1), (3, 3), (2, 9), (480, 560)])
def test_the_paired_test_is_the_exact_binomial_one(wins, losses):
    expected = package("scipy.stats").binomtest(wins, wins + losses).pvalue
    assert metrics.sign_test(wins, losses) == pytest.approx(expected)


def test_the_command_compares_its_models_on_standard_input(old, new, tmp_path):
    old.save(tmp_path / "old.pusu")
    new.save(tmp_path / "new.pusu")
    rows = "text,label\n" + "".join(map("{},{}\n".format, TEXTS, LABELS))
    done = run("evaluate", "-m", "old.pusu", "-m", "new.pusu", "-", "--json", stdin=rows, cwd=tmp_path)
    result = json.loads(done.out)
    assert [round(one["accuracy"], 2) for one in result["models"].values()] == [0.67, 1]
    assert len(result["changes"][0]["flipped"]) == 12


def test_of_many_labels_the_largest_changes_are_listed_whether_for_better_or_worse():
    words = [f"word{letter}{other}" for letter in "abcdefg" for other in "abcdefg"]
    right = dict(zip(words, words, strict=True))
    swapped = right | {"wordgf": "wordgg", "wordgg": "wordgf"}
    printed = str(pusu.evaluate(words, words, model=[model(**swapped), model(**right)], top=0))
    assert "47 more did not change" in printed
    assert "wordgg" in printed
    assert "wordab" not in printed

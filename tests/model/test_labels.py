"""One rule says when two labels are the same."""

import pytest

import pusu
from pusu.features.labels import as_known, label_key, one_spelling_each


@pytest.mark.parametrize(
    "spellings",
    [["spam", "Spam ", "ＳＰＡＭ", "\ufeffspam"], [1, "1", "1.0"], [True, "TRUE"], ["a b", "A  b"]],
)
def test_spellings_of_one_label_have_one_key(spellings):
    assert len(set(map(label_key, spellings))) == 1


def test_labels_that_differ_in_a_letter_or_a_mark_stay_apart():
    labels = ["c", "c++", "c#", "ano", "año", 1, "01", "1.5", -1]
    assert len(set(map(label_key, labels))) == len(labels)


def test_a_known_label_keeps_its_spelling_and_new_ones_take_the_commonest():
    assert as_known(["Spam", 0, "A", "a"], ["spam", "0", "a", "A"]) == ["spam", "0", "A", "a"]
    assert one_spelling_each(["SPAM", "SPAM", "OK", "ok", "OK"], ["spam"]) == ["spam"] * 2 + ["OK"] * 3


def test_a_summary_says_when_fit_has_kept_two_spellings_apart():
    model = pusu.Classifier().fit(["win cash", "win a prize", "see you"], ["Spam", "spam", "ham"])
    assert "The labels 'Spam' and 'spam' look like one" in str(model.summary())
    assert "look like one" not in str(model.relabel({"Spam": "spam"}).summary())


def test_a_long_tail_does_not_hide_the_largest_label_in_a_summary():
    labels = [f"a{number}" for number in range(25)] + ["zoo"] * 3
    summary = str(pusu.Classifier().fit([f"about {label}" for label in labels], labels).summary())
    assert "Examples: 28 (zoo 3, a0 1, " in summary
    assert ", and 6 more)" in summary

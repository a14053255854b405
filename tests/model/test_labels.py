"""One rule says when two labels are the same."""

import pytest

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

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT

from pusu import Classifier, Filter, read
from pusu.errors import OptionError
from pusu.model.suggesting import suggest

COMMENTS = ROOT / "examples/comments.csv"
TOPICS = ["lost card", "reset password", "退款 申请", "delivery late"]


@pytest.fixture(scope="module")
def model():
    return Classifier("multinomial").fit(["furry kitten purr", "furry puppy bark"] * 5, ["cat", "dog"] * 5)


def test_a_cold_start_takes_one_text_of_each_kind_however_common():
    pile = [f"{topic} {n}{kind}" for kind, topic in enumerate(TOPICS) for n in range(60 // (kind + 1) ** 2)]
    assert sorted(pile[position].rsplit(" ", 1)[0] for position in suggest(None, pile, 4)) == sorted(TOPICS)


def test_the_texts_that_the_model_is_torn_about_come_first(model):
    pile = [*(f"kitten purr {n}" for n in range(400)), "kitten bark", "puppy bark", "wholly unknown"]
    assert set(suggest(model, pile, 2)) == {400, 402}


def test_near_copies_of_one_hard_text_do_not_fill_the_batch(model):
    pile = [*(f"kitten bark at the postman {n}" for n in range(50)), "puppy purr today", "puppy purr again"]
    assert sorted(position < 50 for position in suggest(model, pile, 2)) == [False, True]


def test_empty_copied_and_labelled_texts_are_passed_over(model):
    pile = ["", None, float("nan"), "kitten bark", "Kitten  BARK", "puppy purr", "furry"]
    assert sorted(suggest(model, pile, 10, labelled=["FURRY"])) == [3, 5]


def test_a_filter_and_an_unfitted_model_can_suggest(tmp_path):
    pile = read(COMMENTS).texts
    cold = suggest(None, pile, 5)
    with Filter(tmp_path / "filter") as taught:
        assert suggest(taught, pile, 5) == suggest(Classifier(), pile, 5) == cold
        taught.learn_many(["you idiot", "thank you"], ["rude", "kind"])
        assert suggest(taught, pile, 5) != cold


@settings(max_examples=25)
@given(st.lists(st.text("ab 中.", max_size=6), max_size=12), st.integers(1, 15))
def test_positions_are_distinct_and_in_range(model, pile, n):
    chosen = suggest(model, pile, n)
    assert len(set(chosen)) == len(chosen) <= n
    assert all(pile[position].strip() for position in chosen)


@pytest.mark.parametrize("n", [0, -1, 2.5, None])
def test_a_senseless_number_is_refused(n):
    with pytest.raises(OptionError, match="whole number"):
        suggest(None, ["a"], n)

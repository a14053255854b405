"""Undisguising is a second reading, for the words that a model does not know."""

import plain_pusu
import pytest
from hypothesis import given, settings
from strategies import any_text
from support import package, text_set

import pusu
from pusu.features.text._tokenizer import Tokenizer
from pusu.features.text._words import Words

RUDE = ["you stupid idiot", "what an ass", "politics is hell", "ты дурак сука", "win cash", "good god"]
POLITE = ["so you are really kind", "my galaxy phone is here", "thanks for the post", "сор на дороге, cop"]


def trained(*more_polite, **options):
    polite = [*POLITE, *more_polite]
    return pusu.Classifier(**options).fit(RUDE + polite, ["rude"] * len(RUDE) + ["polite"] * len(polite))


def read_as(model, text):
    """The known words that the model finds in a text."""
    return {evidence.feature for evidence in model.explain(text).evidence if evidence.kind == "token"}


DISGUISES = {
    "stupid": ["ѕtuріd", "57up1d", "stuuupid", "stüpíd", "s̷t̷u̷p̷i̷d̷", "$tup!d", "s t u p i d", "ѕ.t.u.р.i.d"],
    "idiot": ["idiot1", "idiot123", "1d10t2", "!d!ot", "idiotttt", "i * d * i * o * t"],
    "ass": ["a$$", "@ss", "4ss", "asssss"],
    "politics": ["pol!tics"],
    "is": ["i$"],
    "cash": ["c@$h"],
    "hell": ["h3l1"],
    "good": ["gooood"],
    "сука": ["cука"],
    "дурак": ["дурааак", "дурак1"],
}


@pytest.mark.parametrize(
    ("plain", "disguised"), [(word, one) for word in DISGUISES for one in DISGUISES[word]]
)
def test_an_unknown_disguise_is_scored_as_its_word_and_explained_in_place(disguised, plain):
    model = trained()
    explanation = model.explain(f"so {disguised} really")
    assert explanation.scores == pytest.approx(model.explain(f"so {plain} really").scores)
    assert disguised in dict(explanation.words())


@pytest.mark.parametrize("text", ["A55", "i5", "455", "win10", "win7", "$5 @name"])
def test_a_code_is_not_read_as_a_word_in_an_honest_text(text):
    assert read_as(trained(), f"my galaxy {text}") == {"my", "galaxy"}


def test_among_sure_disguises_a_code_is_a_word_too():
    assert read_as(trained(), "57up1d 455 a55") == {"stupid", "ass"}


def test_real_cyrillic_is_not_read_as_latin():
    model = pusu.Classifier().fit(["cop", "на дороге"], ["a", "b"])
    assert read_as(model, "сор на дороге") == {"на", "дороге"}


@pytest.mark.parametrize("word", ["1d10t", "stüpíd", "a$$", "idiot1", "@ss"])
def test_a_word_that_was_learned_is_read_as_written_until_it_is_forgotten(word):
    model, rude_words = trained(word), {"idiot", "stupid", "ass"}
    assert not read_as(model, word) & rude_words
    model.forget([word], ["polite"])
    assert read_as(model, word) & rude_words


def test_a_classic_method_can_have_the_second_reading_too():
    assert read_as(trained(method="multinomial", undisguise=True), "1d10t @ss") == {"idiot", "ass"}


def test_without_undisguising_there_is_no_second_reading():
    assert read_as(trained(undisguise=False), "1d10t stüpíd") == set()


def test_words_that_were_cut_are_read_again_too():
    package("rjieba")
    assert read_as(trained(tokenizer="words"), "1d10t a$$") == {"idiot", "ass"}


def test_a_run_of_spaced_out_words_is_split_into_known_ones_and_explained_in_place():
    model = pusu.Classifier().fit(*text_set("tweeteval-offensive", "train"))
    explanation = model.explain("y o u s t u p i d i d i o t")
    assert explanation.scores == pytest.approx(model.explain("you stupid idiot").scores)
    assert {word for word, _ in explanation.words()} == {"y o u", "s t u p i d", "i d i o t"}


@settings(max_examples=200)
@given(any_text)
def test_a_text_that_was_learned_is_scored_as_it_was_counted(text):
    assert read_as(trained(text), text) == {spelling for spelling, _ in plain_pusu.tokens(text, True)}


@settings(max_examples=600)
@given(any_text)
def test_the_kernel_guesses_as_plain_python_does(text):
    tokenizer = Tokenizer(True, True, 1, Words())
    for context, latin_text in [("да", False), ("cор", True)]:
        tokenizer.spell(context, False, False)
        for spelling, kind in plain_pusu.tokens(text, True):
            if kind in ("word", "number"):
                assert tokenizer.guesses(spelling) == plain_pusu.guesses(spelling, latin_text)

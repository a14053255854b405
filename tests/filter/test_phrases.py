import pytest
from forums import GOOD, example_comments, put_on_list
from hypothesis import given
from hypothesis import strategies as st
from support import run

import pusu
from pusu.errors import InputError
from pusu.filter.phrases import Phrase, Phrases, remove_phrase


def found(text, **lists):
    phrases = Phrases(Phrase(0, phrase, name) for name, listed in lists.items() for phrase in listed)
    return [(text[match.start : match.end], match.list) for match in phrases.matches(text)]


@pytest.mark.parametrize(
    ("phrase", "text", "typed"),
    [
        ("buy now", "Please BUY\n now!", "BUY\n now"),
        ("buy now", "ｂｕｙ　ｎｏｗ", "ｂｕｙ　ｎｏｗ"),
        ("buy now", "buy-now", "buy-now"),
        ("idiot", "you 1d10t", "1d10t"),
        ("idiot", "you id\u200biot", "id\u200biot"),
        ("stupid", "so s.t.u.p.i.d", "s.t.u.p.i.d"),
        ("加微信", "请加 微*信领取", "加 微*信"),
        ("加微信", "🙂加🌹微🌹信", "加🌹微🌹信"),
        ("赌博", "網上賭博", "賭博"),
        ("c++", "I like C++ a lot", "C++"),
        ("spam.example.com", "see https://spam.example.com/win?x=1", "spam.example.com"),
        ("example.com", "see https://www.shop.example.com/win", "example.com"),
        ("www.example.com", "https://www.example.com.", "www.example.com"),
        ("https://example.com/a", "(https://example.com/a)", "https://example.com/a"),
    ],
)
def test_a_phrase_is_found_however_it_is_typed(phrase, text, typed):
    assert found(text, block=[phrase]) == [(typed, "block")]


@pytest.mark.parametrize(
    ("phrase", "text"),
    [
        ("ass", "a classic assessment"),
        ("傻瓜", "别犯傻，瓜还没熟"),
        ("buy now", "That is what I buy. Now for the rest."),
        ("c++", "plan c is fine"),
        ("example.com", "see https://notexample.com/"),
    ],
)
def test_a_phrase_is_not_found_inside_a_word_or_across_a_clause(phrase, text):
    assert found(text, block=[phrase]) == []


def test_an_allowed_phrase_excuses_only_what_lies_inside_it():
    lists = {"block": ["傻瓜"], "allow": ["傻瓜相机"]}
    assert found("这台傻瓜相机不错", **lists) == [("傻瓜相机", "allow")]
    assert found("傻瓜才买傻瓜相机", **lists) == [("傻瓜", "block"), ("傻瓜相机", "allow")]


@given(st.text(), st.text())
def test_a_phrase_on_its_own_line_is_found_whatever_surrounds_it(before, after):
    assert ("free money", "block") in found(f"{before}\n\nfree money\n\n{after}", block=["free money"])


def test_the_strictest_list_overrules_the_model_and_is_named(tmp_path):
    with pusu.Filter(tmp_path / "forum", flag="abusive") as forum:
        forum.learn_many(*example_comments())
        put_on_list(forum, "allow", "stupid moron")
        put_on_list(forum, "review", "refund")
        put_on_list(forum, "block", "加微信")
        texts = [GOOD, "you stupid moron", "refund, stupid moron", f"{GOOD} refund 加微信"]
        assert [v.action for v in forum.classify_many(texts)] == ["pass", "pass", "review", "block"]
    assert 'the phrase "加微信" is on the block list' in run("explain", "-m", forum.path, texts[3]).out


def test_another_spelling_moves_a_phrase_and_other_openers_see_each_change(tmp_path):
    with pusu.Filter(tmp_path / "forum") as forum, pusu.Filter(tmp_path / "forum") as other:
        put_on_list(forum, "block", "Free Money")
        assert other.classify("free money").action == "block"
        put_on_list(forum, "review", "free  money")
        (phrase,) = other.phrases.all
        assert phrase[1:] == ("free money", "review")
        with forum.ledger.writing() as db:
            remove_phrase(db, phrase.number)
        assert not other.phrases


def test_an_invisible_phrase_is_refused_with_its_whole_batch(tmp_path):
    with pusu.Filter(tmp_path / "forum") as forum:
        with pytest.raises(InputError, match="visible characters"):
            put_on_list(forum, "block", "fine", " \u200b ")
        assert not forum.phrases

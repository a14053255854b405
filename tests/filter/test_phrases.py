"""A listed phrase is found where a text says it, and nowhere else."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import any_text
from support import package

from pusu.filter.lists import Entry, Lists, word_edges


def lists_of(**lists):
    return Lists(Entry(0, phrase, name) for name, listed in lists.items() for phrase in listed)


def found(text, **lists):
    return [(text[match.start : match.end], match.list) for match in lists_of(**lists).matches(text)]


def action(phrase, text):
    match = lists_of(block=[phrase]).decides(text)
    return match and match.action


@pytest.fixture(params=["dictionary", "no dictionary"])
def dictionary(request, monkeypatch):
    if request.param == "dictionary":
        return package("rjieba")
    monkeypatch.setattr(word_edges, "has_dictionary", lambda: False)
    return None


@pytest.mark.parametrize(
    ("phrase", "text", "typed"),
    [
        ("buy now", "Please BUY\n now!", "BUY\n now"),
        ("buy now", "ｂｕｙ　ｎｏｗ", "ｂｕｙ　ｎｏｗ"),
        ("buy now", "buy-now", "buy-now"),
        ("buy now", "buy n0w", "buy n0w"),
        ("buy now", "so b u y n o w", "b u y n o w"),
        *[
            ("idiot", f"you {typed}.", typed)
            for typed in [
                "1d10t",
                "1D10T",
                "id\u200biot",
                "i.d.i.o.t",
                "idiot1",
                "🅸🅳🅸🅾🆃",
                "!d!ot",
                "іdіоt",
                "idiooot",
            ]
        ],
        ("idiot", "go!idiot", "idiot"),
        ("ass", "what an a$$", "a$$"),
        ("politics", "pol!tics", "pol!tics"),
        ("you idiot", "you i.d.i.o.t", "you i.d.i.o.t"),
        ("f*ck", "oh F*CK", "F*CK"),
        ('"hello, world"', "Hello, world!", "Hello, world"),
        ("coño", "¡COÑO!", "COÑO"),
        ("сука", "ты cука", "cука"),
        ("加微信", "请加 微*信领取", "加 微*信"),
        ("加微信", "🙂加🌹微🌹信", "加🌹微🌹信"),
        ("赌博", "好，賭博！", "賭博"),
        ("网上赌博", "欢迎網上賭博啊", "網上賭博"),
        ("c++", "I like C++ a lot", "C++"),
        ("spam.example.com", "see https://spam.example.com/win?x=1", "spam.example.com"),
        ("example.com", "see https://www.shop.example.com/win", "example.com"),
        ("example.com", "Visit example.com. Now!", "example.com"),
        ("www.example.com", "https://www.example.com.", "www.example.com"),
        ("https://example.com/a", "(https://example.com/a)", "https://example.com/a"),
    ],
)
def test_a_phrase_is_blocked_however_it_is_typed(dictionary, phrase, text, typed):
    assert found(text, block=[phrase]) == [(typed, "block")]
    assert action(phrase, text) == "block"


@pytest.mark.parametrize(
    ("phrase", "text"),
    [
        ("ass", "a classic assessment"),
        ("ass", "Galaxy A55"),
        ("ass", "room 455"),
        ("tit", "model T17"),
        ("win", "still on win7"),
        ("cặc", "chào các bạn"),
        ("coño", "un cono de helado"),
        ("cop", "сор на дороге"),
        ("傻瓜", "别犯傻，瓜还没熟"),
        ("เสือ", "เสื้อ"),
        ("buy now", "That is what I buy. Now for the rest."),
        ("c++", "plan c is fine"),
        ("example.com", "see https://notexample.com/"),
        ("example.com", "see https://example.com.evil.test/"),
        ("example.com", "see evil-example.com"),
        ("example.com", "https://example.com@evil.test"),
        ("example.com", "see examp1e.com"),
    ],
)
def test_a_phrase_is_not_found_in_an_honest_text(phrase, text):
    assert found(text, block=[phrase]) == found(text, allow=[phrase]) == []


@pytest.mark.parametrize(
    ("phrase", "text"),
    [
        ("ano", "feliz año"),
        ("ass", "my Oppo A5s"),
        ("idiot", "you ídíót"),
        ("ass", "you a55"),
        ("ass", "you @ss"),
        ("covid", "covid19"),
        ("idiot", "y o u i d i o t"),
        ("example.com", "example . com"),
        ("加微信", "参加微信群的活动"),
        ("หี", "หีบเพลง"),
        ("시발", "시발점"),
    ],
)
def test_where_a_disguise_cannot_be_told_from_an_honest_word_the_text_is_held(dictionary, phrase, text):
    assert action(phrase, text) == "review"


@pytest.mark.parametrize(
    ("phrase", "text"), [("大麻", "我有一个大麻烦"), ("操", "这个操作很简单"), ("去死", "别去死胡同")]
)
def test_a_match_that_cuts_through_a_chinese_word_is_not_blocked(dictionary, phrase, text):
    assert action(phrase, text) == (None if dictionary else "review")


@pytest.mark.parametrize(
    ("phrase", "text"), [("大麻", "我有大麻要卖"), ("傻瓜", "你这个傻瓜真笨"), ("加微信", "请加微信领取")]
)
def test_a_chinese_word_amid_others_is_blocked_or_without_the_dictionary_held(dictionary, phrase, text):
    assert action(phrase, text) == ("block" if dictionary else "review")


def test_an_allowed_phrase_excuses_only_what_lies_inside_it(dictionary):
    lists = {"block": ["傻瓜"], "allow": ["傻瓜相机"]}
    assert found("这台傻瓜相机不错", **lists) == [("傻瓜相机", "allow")]
    assert found("傻瓜才买傻瓜相机", **lists) == [("傻瓜", "block"), ("傻瓜相机", "allow")]


@given(st.text() | any_text, st.text() | any_text)
def test_a_phrase_on_its_own_line_is_found_whatever_surrounds_it(before, after):
    text = f"{before}\n\nfree money\n\n{after}"
    assert ("free money", "block") in found(text, block=["free money", "ass", "傻瓜", "x.org", "stupid"])


@pytest.mark.parametrize(
    ("phrase", "text"),
    [("free money", "The app is free\r\n\r\nMoney is not the point"), ("杀人", "这局三杀\n人都看呆了")],
)
def test_a_phrase_that_may_be_the_end_of_one_sentence_and_the_start_of_the_next_is_held(phrase, text):
    assert action(phrase, text) == "review"

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pusu.mail.markup import read_html, visible_text


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("", ""),
        ("no tags &amp; an entity", "no tags & an entity"),
        ("<p>one</p><p>two<br>three</p><td>a</td><td>b</td>", "one\ntwo\nthree\na\nb"),
        ("V<b>ia</b><!-- split -->g<xyz></xyz>ra", "Viagra"),
        ("wrapped\n   line&nbsp;here", "wrapped line here"),
        ("<title>t</title><style>p{}</style><script>if (a<b) x()</script>seen", "seen"),
        ("<html><body>inside</body></html><p>after the end", "inside\nafter the end"),
        ('<meta charset="gbk"><p>你好&#19990;界', "你好世界"),
        ('<?xml version="1.0" encoding="latin-1"?><p>café', "café"),
        ("1 < 2 <b>and", "1 < 2 and"),
    ],
)
def test_text_is_what_a_browser_shows(markup, text):
    assert visible_text(markup) == text


@pytest.mark.parametrize(
    "attribute",
    ["hidden", 'style="DISPLAY: none"', "style=visibility:hidden", "style=font-size:0px", "style=opacity:0"],
)
def test_hidden_words_cannot_dilute_or_split_the_text(attribute):
    assert visible_text(f"pi<span {attribute}>meeting <i>agenda</i></span>lls") == "pills"


@pytest.mark.parametrize("style", ["font-size:0.9em", "opacity:0.5", "mso-display:none"])
def test_styles_that_only_resemble_hiding_hide_nothing(style):
    assert visible_text(f'<p style="{style}">seen</p>') == "seen"


def test_a_real_size_inside_a_zero_size_layout_box_is_shown():
    assert visible_text('<div style="font-size:0">gap<p style="font-size:14px">seen</p></div>') == "seen"


def test_links_images_and_forms_give_their_addresses():
    page = read_html('<A HREF="http://a.example/?x&amp;y">a</A><img src=b.png><form action=/c><input>')
    assert page.links == ["http://a.example/?x&y", "b.png", "/c"]


def test_deep_nesting_hides_nothing():
    assert visible_text("<div>" * 5_000 + "deep") == "deep"


def test_a_long_inline_image_hides_nothing():
    assert visible_text(f'<img src="data:image/png;base64,{"A" * 900_000}">after') == "after"


def test_a_page_is_read_to_its_end_however_many_tags_it_has():
    assert visible_text("<p>word" * 30_000).count("word") == 30_000
    assert visible_text("first" + "<div></b>" * 50_000 + "last") == "first\nlast"


@given(st.lists(st.sampled_from(["<", ">", "</", "p", "html", "<!--", "&#0;", "\0", "\ud800"]) | st.text()))
def test_any_markup_gives_text_that_can_be_stored(pieces):
    assert b"\0" not in visible_text("".join(pieces)).encode()

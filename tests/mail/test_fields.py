"""The compiled loops over headers, against the regular expressions that say the same."""

import re

from hypothesis import given
from hypothesis import strategies as st

from pusu.mail._fields import MAX_FIELD_LENGTH, fields_in, first, from_clause

PIECES = ["To", "to", "by", "b", "y", ":", " ", "\t", "\n", "\n ", "\xa0", "é", "\0", "x" * 997]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


@given(TEXTS)
def test_any_block_is_cut_into_its_fields(block):
    expected = {}
    for name, value in re.findall(r"\n([!-9;-~]+)[ \t]*:[ \t]*(.*(?:\n[ \t].*)*)", "\n" + block):
        expected.setdefault(name.lower(), []).append(value)
    assert fields_in(block) == expected


@given(TEXTS)
def test_the_first_field_is_cut_short_and_loses_its_last_blanks(value):
    assert first({"to": [value, "other"]}, "to") == value[:MAX_FIELD_LENGTH].rstrip(" \t")
    assert first({"to": [value]}, "cc") == ""


@given(TEXTS)
def test_a_from_clause_ends_at_the_word_by(received):
    assert from_clause(received) == re.split(r"(?<=\s)by\s", received[:MAX_FIELD_LENGTH])[0]

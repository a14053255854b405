"""Plain text as the eye meets it: without characters that draw nothing, and as far as one would scroll."""

import re

SCREEN_LINES = 40  # after this many empty lines, a reader takes the mail to be over

# Unicode's default-ignorable code points, the control codes but for white space, and the blank braille cell.
_INVISIBLE = (
    "\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u2800\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    "\U000e0000-\U000e0fff"
)
# Up to two in a row have their uses, in emoji and in Arabic and Indic scripts, and are left to the tokenizer.
_INVISIBLE_RUN = re.compile(f"[{_INVISIBLE}]{{3,}}")
_BLANK_RUN = re.compile(f"[\\s{_INVISIBLE}]{{8,}}")
_BLANK_START = re.compile(f"[\\s{_INVISIBLE}]*+")
_STACKED_MARKS = re.compile(
    "([\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff]{4})[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff]+"
)
_RIGHT_TO_LEFT = re.compile("\u202e([^\u202c\u202e\n]*+)\u202c?")
_MAY_BE_GAP = re.compile(f"\n[\\s{_INVISIBLE}]{{{SCREEN_LINES - 1},}}+")
_SHORTEST_MESSAGE = 20  # less than this above a gap leaves the reader looking for more


def strip_blanks(text: str) -> str:
    """The text from its first visible character on, and without white space at its end."""
    start = _BLANK_START.match(text)
    return text[start.end() if start else 0 :].rstrip()


def as_drawn(text: str) -> str:
    """The text without runs of invisible characters, and with reversed runs in the order seen."""
    if text.isascii():
        return text
    if "\u202e" in text:
        text = _RIGHT_TO_LEFT.sub(lambda run: run[1][::-1], text)
    return _INVISIBLE_RUN.sub("", text)


def without_padding(text: str) -> str:
    """The text with long runs of blanks or of stacked accents cut short, so that they use up no limit."""
    text = _BLANK_RUN.sub(lambda run: "\n" if "\n" in run[0] else " ", text)
    return text if text.isascii() else _STACKED_MARKS.sub(r"\1", text)


def split_at_gap(text: str) -> tuple[str, str]:
    """What stands above the first screenful of empty lines, and what stands below it."""
    for blanks in _MAY_BE_GAP.finditer(text, _SHORTEST_MESSAGE):
        if blanks[0].count("\n") >= SCREEN_LINES:
            return text[: blanks.start()].rstrip(), text[blanks.end() :]
    return text, ""

"""Plain text as the eye meets it: without characters that draw nothing, and as far as one would scroll."""

import re

from pusu.mail._blanks import padding_in

SCREEN_LINES = 40  # after this many empty lines, a reader takes the mail to be over
_SHORTEST_MESSAGE = 20  # characters; less than this above a gap leaves the reader looking for more
_RIGHT_TO_LEFT = re.compile("\u202e([^\u202c\u202e\n]*+)\u202c?")
_SPACE = re.compile(r"\s")


def as_seen(text: str) -> tuple[str, str]:
    """What stands above the first screenful of empty lines, and what stands below it.

    Padding is cut short, so that it uses up no limit, and reversed runs are put in the order that is seen.

    >>> as_seen("  V\\u200b\\u200b\\u200biagra, at half the price" + "\\n" * 50 + "Minutes of the meeting")
    ('Viagra, at half the price', 'Minutes of the meeting')
    """
    if "\u202e" in text:
        text = _RIGHT_TO_LEFT.sub(lambda run: run[1][::-1], text)
    above: list[str] = []
    below: list[str] = []
    pieces, kept, position = above, 0, 0
    for start, stop in padding_in(text):
        pieces.append(text[position:start])
        kept += start - position
        position = stop
        if start == 0 or stop == len(text):
            continue
        lines = text.count("\n", start, stop)
        if lines >= SCREEN_LINES and kept >= _SHORTEST_MESSAGE and pieces is above:
            pieces = below
        elif lines:
            pieces.append("\n" * min(lines, 2))
        elif _SPACE.search(text, start, stop):
            pieces.append(" ")
    pieces.append(text[position:])
    return "".join(above), "".join(below)

"""Forms of text besides HTML that mail programs lay out: flowed text, enriched text and invitations."""

import re

_ENRICHED_COMMAND = re.compile(r"<(<)|<param>[^<]*+</param>|</?[a-z0-9-]{1,60}>", re.IGNORECASE)
_FOLDED_LINE = re.compile(r"\n[ \t]")
_EVENT_TEXT = re.compile(r'(?im)^(?:SUMMARY|LOCATION|DESCRIPTION)(?:;(?:[^":\n]++|"[^"\n]*+")*+)?:(.*)')
_CALENDAR_ESCAPE = re.compile(r"\\(.)")


def unflowed(text: str) -> str:
    """Join the lines of `format=flowed; delsp=yes` (RFC 3676), whose soft breaks may fall inside a word."""
    pieces = []
    open_quote = None  # the quote marks of the line before, if it flows on
    for line in text.split("\n"):
        content = line.lstrip(">")
        quote = line[: len(line) - len(content)]
        content = content.removeprefix(" ")
        if quote != open_quote:
            pieces.append(f"\n{quote} " if quote else "\n")
        flows = content.endswith(" ") and content != "-- "
        pieces.append(content[:-1] if flows else content)
        open_quote = quote if flows else None
    return "".join(pieces)


def enriched_text(markup: str) -> str:
    """What text/enriched (RFC 1896) shows."""
    return _ENRICHED_COMMAND.sub(lambda found: found[1] or "", markup)


def invitation_text(calendar: str) -> str:
    """The title, place and description of the events in a text/calendar part (RFC 5545)."""
    values = _EVENT_TEXT.findall(_FOLDED_LINE.sub("", calendar))
    return _CALENDAR_ESCAPE.sub(lambda found: "\n" if found[1] in "nN" else found[1], "\n".join(values))

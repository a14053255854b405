"""Which styles might hide text in a way that pusu does not work out.

CSS has more ways to hide a word than any list holds. So this lists what is harmless, and doubts the rest.
Doubtful text counts as shown, but a mail is also judged without it.
"""

import re

from pusu.mail.rendering.css_values import Declaration, parse_color, parse_length

DOUBT = Declaration("-pusu-doubt", "")  # stands for a rule that may or may not hide what it selects
DOUBTFUL_TAGS = frozenset(["marquee", "math", "option", "rt", "small", "sub", "sup", "svg"])
# What a style sheet that cannot be read is likely to tell from the rest of a page.
SELECTABLE = "[class], [id], b, em, font, i, s, span, strong, u"

_HARMLESS_PROPERTY = re.compile(
    r"(?:--|mso-|border|margin|padding|outline|list-style|min-|max-|word-|text-decoration).*"
    r"|background(?:-color)?|color|cursor|display|font(?:-family|-size|-style|-variant|-weight)?|height"
    r"|line-height|opacity|table-layout|text-(?:align|transform)|vertical-align|visibility|width"
)
_DOUBTFUL_VALUE = re.compile(r"\((?![\d\s.,%/]*\))|(?<![\w-])-[\d.]|smaller")  # a function, or below zero
_LEAST_LINE_HEIGHT = 0.5  # as a number; lower lines run into each other


def is_doubtful(declaration: Declaration) -> bool:
    """Whether this could hide text, though the cascade finds that it does not."""
    name, value, _ = declaration
    if not _HARMLESS_PROPERTY.fullmatch(name) or _DOUBTFUL_VALUE.search(value):
        return True
    if name == "line-height":
        height = parse_length(value)
        return height is not None and height < _LEAST_LINE_HEIGHT
    return name == "color" and value != "inherit" and parse_color(value) is None

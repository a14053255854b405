"""How much work the pages of one mail may cost. Each limit is about a second, and far above honest mail."""

from dataclasses import astuple, dataclass


@dataclass(slots=True)
class Allowance:
    """What is left of each kind of work. One that has run out is below zero."""

    # The parser looks through all open elements for each stray end tag, so its time can grow with the square
    # of a page's length.
    parser_looks: int = 200_000_000
    sheet_length: int = 300_000  # characters of style sheets, without their comments
    selector_steps: int = 1_000_000  # each is a look at one element for one selector
    style_length: int = 1_000_000  # characters of distinct styles; an element past this counts as hidden

    def times(self, factor: int) -> "Allowance":
        """A larger allowance."""
        return Allowance(*[factor * amount for amount in astuple(self)])

    @property
    def is_spent(self) -> bool:
        """Whether some style may not have been followed."""
        return min(self.parser_looks, self.sheet_length, self.selector_steps, self.style_length) < 0

"""Noticing, without any labels, that texts are no longer like those that a model learned."""

from collections.abc import Sequence

from pusu.features.items import Item
from pusu.model.tuning.intervals import wilson
from pusu.model.verdicts import reasons
from pusu.model.verdicts.summary import Summary
from pusu.model.verdicts.verdict import Verdict
from pusu.terminal import percent

FEWEST_TEXTS = 30
# "Far more" is twice the odds and three points more, even at the low end of the share's 95% interval.
_ODDS_RATIO = 2
_LEAST_RISE = 0.03


class DriftWatch:
    """Counts the unsure verdicts among many, and sets them against the shares that tuning expected."""

    def __init__(self, summary: Summary) -> None:
        self._summary = summary
        self._texts = self._unsure = self._unknown = 0

    def add(self, items: Sequence[Item], verdicts: Sequence[Verdict]) -> None:
        """Count some verdicts. A blank text says nothing of where the others came from."""
        for item, verdict in zip(items, verdicts, strict=True):
            if item:
                self._texts += 1
                self._unsure += verdict.unsure
                self._unknown += verdict.reason == reasons.NOTHING_KNOWN

    def note(self) -> str | None:
        """A warning, if far more texts were unsure or unknown than in training."""
        findings = [
            (self._unknown, self._summary.unknown_share, "hold nothing that the model knows"),
            (self._unsure, self._summary.unsure_share, "are unsure"),
        ]
        for count, expected, what in findings:
            if expected is not None and self._is_far_more(count, expected):
                return (
                    f"{percent(count / self._texts)} of these texts {what}, against {percent(expected)} in "
                    "training. They seem to be of another kind, so the expected accuracy may not hold. "
                    "Label some (`pusu suggest` picks them), and check with `pusu evaluate`."
                )
        return None

    def _is_far_more(self, count: int, expected: float) -> bool:
        if self._texts < FEWEST_TEXTS:
            return False
        least = wilson(count, self._texts)[0]
        has_higher_odds = least * (1 - expected) >= _ODDS_RATIO * expected * (1 - least)
        return has_higher_odds and least >= expected + _LEAST_RISE

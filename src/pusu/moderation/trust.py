"""Whether a filter knows enough to pass and block comments alone, and which labels decisions teach."""

from typing import TYPE_CHECKING, NamedTuple

from pusu.features.items import Label
from pusu.model.tuning.intervals import wilson

if TYPE_CHECKING:
    from pusu.filter.filter import Filter
    from pusu.model.options import Options
    from pusu.model.verdicts.summary import Summary

# Good and bad comments are counted apart, and the scarcer kind is what matters.
FEWEST_OF_EACH = 20
LEAST_ACCURACY = 0.7  # balanced, at the low end of its interval
# A queue teaches the hard cases, on which held-out accuracy stays low however good the filter gets.
ENOUGH_OF_EACH = 200


class Sides(NamedTuple):
    """The labels that approving and rejecting can teach. No label is bad if the filter flags none."""

    good: list[Label]
    bad: list[Label]


class Trust(NamedTuple):
    trusted: bool
    progress: float
    message: str


def sides(filter: "Filter") -> Sides:
    return _sides(filter.summary(), filter.options)


def _sides(summary: "Summary", options: "Options") -> Sides:
    bad = [*summary.flagged, *options.unmet_flags(summary.labels)]
    if not bad and options.flag is None and len(summary.labels) < 2:
        bad = ["spam"]
    good = [label for label in summary.labels if label not in bad]
    return Sides(good or ["ok"], bad)


def trust(filter: "Filter") -> Trust:
    summary = filter.summary()
    if not _sides(summary, filter.options).bad:
        return Trust(False, 0.0, "No label is flagged as bad. Name one: pusu learn -m FILTER --flag LABEL")
    scarcer = min(summary.good_examples, summary.bad_examples)
    needed = _needed(summary.balanced_accuracy)
    taught = f"It has learned {summary.good_examples:,} good and {summary.bad_examples:,} bad comments"
    if scarcer >= needed:
        return Trust(True, 1.0, f"{taught}. It passes and blocks clear cases, and asks you about the rest.")
    goal = f"about {needed}" if needed < ENOUGH_OF_EACH else f"at most {needed}"
    message = f"{taught}, and needs {goal} of each. Until then, new comments wait for you."
    return Trust(False, scarcer / needed, message)


def _needed(accuracy: float | None) -> int:
    """How many comments of each kind it takes to trust a filter that scores this well on its own lessons."""
    if accuracy is not None:
        for count in range(FEWEST_OF_EACH, ENOUGH_OF_EACH, 10):
            if wilson(round(accuracy * 2 * count), 2 * count)[0] >= LEAST_ACCURACY:
                return count
    return ENOUGH_OF_EACH

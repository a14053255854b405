"""From the options of `evaluate` to the rounds in which it learns some rows and tests others."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pusu.analysis import splits
from pusu.analysis.dataset import Dataset
from pusu.analysis.evaluate.strata import Strata
from pusu.analysis.splits import Rows, Split
from pusu.errors import InputError, OptionError
from pusu.terminal import counted

DEFAULT_FOLDS = 5


class Scheme(NamedTuple):
    """How the data is split, in words that follow "scored", and the rounds."""

    words: str
    rounds: Iterator[Split]


def scheme_for(
    data: Dataset, strata: Strata | None, folds: int | None, holdout: float | None, repeat: int, seed: int
) -> Scheme:
    """Check the options against the data. Nothing is drawn until the rounds are asked for."""
    rng = splits.generator(seed)
    splits.require_whole("repeat", repeat, 1)
    if folds is not None:
        splits.require_whole("folds", folds, 2)
        if holdout is not None:
            raise OptionError("give folds or holdout, not both")
    size = None if holdout is None else _holdout_size(holdout, len(data))
    if strata and strata.kind == "time":
        if repeat > 1:
            raise OptionError("a split by time is always the same, so repeat does not go with it")
        return _by_time(strata, folds or DEFAULT_FOLDS, size)

    units, noun = (strata.keys.astype(np.intp), "group") if strata else _texts_as_units(data, folds)
    unit_count = len(np.unique(units))
    if unit_count < 2:
        raise InputError(f"a split needs two {noun}s or more, but there is only one")
    if size is None:
        folds = folds or min(DEFAULT_FOLDS, unit_count)
        if folds > unit_count:
            raise InputError(f"cannot make {folds:,} folds: there are only {counted(unit_count, noun)}")
        labels = [tuple(tags[:1]) for tags in data.labels] if data.is_tagged else data.labels
        words = f"by {folds}-fold cross-validation"
        rounds = (split for _ in range(repeat) for split in splits.by_folds(labels, units, folds, rng))
    else:
        words = f"by holding out {size:,} at random"
        rounds = (splits.by_holdout(units, size, rng) for _ in range(repeat))
    if strata:
        words += f", with each {strata.name} on one side"
        rounds = (_without_copies(split, data, strata) for split in rounds)
    if repeat > 1:
        words += f", {repeat:,} times"
    return Scheme(words, rounds)


def _holdout_size(holdout: float, examples: int) -> int:
    is_number = isinstance(holdout, int | float | np.integer | np.floating)
    if not is_number or not (0 < holdout < 1 or (holdout >= 1 and holdout % 1 == 0)):
        raise OptionError(f"holdout must be a number of texts, or a share between 0 and 1, not {holdout!r}")
    size = max(1, round(holdout * examples)) if holdout < 1 else int(holdout)
    if size > examples - 2:
        there = f"there are only {counted(examples, 'example')}"
        raise InputError(f"holding out {size:,} leaves too few to learn from: {there}")
    return size


def _texts_as_units(data: Dataset, folds: int | None) -> tuple[Rows, str]:
    """A text's copies stay together, unless a few texts repeat so often that no folds could be made."""
    if len(np.unique(data.originals)) < min(folds or DEFAULT_FOLDS, len(data)):
        return np.arange(len(data)), "example"
    return data.originals, "example"


def _without_copies(split: Split, data: Dataset, strata: Strata) -> Split:
    """Joining the groups that share a text would chain them all, so the test texts' copies sit out."""
    train = split.train[~np.isin(data.originals[split.train], data.originals[split.test])]
    if not len(train):
        raise InputError(
            f"every {strata.name} has the same texts, so none is left to learn from. "
            "Leave out the group: a text's copies stay in one fold anyway"
        )
    return Split(train, split.test)


def _by_time(strata: Strata, folds: int, size: int | None) -> Scheme:
    times = strata.keys
    dated = np.sort(times[~np.isnan(times)])
    undated = len(times) - len(dated)
    but = f", leaving out {counted(undated, 'row')} with no {strata.name}" if undated else ""
    if dated[0] == dated[-1]:
        raise InputError(
            f"every example has the same {strata.name}, {strata.values[np.nanargmin(times)]!r:.40}"
        )
    if size is not None:
        second_oldest = dated[dated > dated[0]][0]
        start = max(dated[-size:][0], second_oldest)
        split = Split(np.flatnonzero(times < start), np.flatnonzero(times >= start))
        return Scheme(f"by holding out the newest {len(split.test):,} by {strata.name}{but}", iter([split]))
    period = splits.periods(times, folds + 1)
    last = int(period.max())
    rounds = (
        Split(np.flatnonzero((period >= 0) & (period < now)), np.flatnonzero(period == now))
        for now in range(1, last + 1)
    )
    words = f"in {counted(last, 'period')} by {strata.name}, each by a model of all before it"
    return Scheme(words + but, rounds)

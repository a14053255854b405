"""Scoring a model on a test set, or a method on parts of the data that it was not trained on."""

import functools
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from pusu.analysis import splits
from pusu.analysis.dataset import Dataset, copy_key, gather, lone_labels
from pusu.analysis.evaluate.evaluation_page import evaluation_page
from pusu.analysis.evaluate.measures import Measures
from pusu.analysis.evaluate.predictions import Predictions
from pusu.analysis.evaluate.unseen import unseen_categories
from pusu.analysis.report.display import names
from pusu.errors import InputError, OptionError
from pusu.features.items import Label
from pusu.model.classifier import Classifier, load
from pusu.terminal import counted

DEFAULT_FOLDS = 5

Progress: TypeAlias = Callable[[Iterable[splits.Rows]], Iterable[splits.Rows]]


class Evaluation(Measures):
    """What `evaluate` returns."""

    def to_html(self) -> str:
        return evaluation_page(self)


def evaluate(
    *data: Any,
    labels: Iterable[Label] | None = None,
    model: Any = None,
    train: Any = None,
    folds: int | None = None,
    holdout: float | None = None,
    repeat: int = 1,
    seed: int = 0,
    top: int = 10,
    progress: Progress = iter,
    **options: Any,
) -> Evaluation:
    """Measure how well texts are labelled.

    `data` is texts and their labels, or sources, or what `pusu.read` returned. It is scored by

    - `model`: a trained `Classifier`, a model file's path, or a `Filter`; or else by
    - a model trained on `train` (a source, a reading, or a pair of texts and labels); or else by
    - `folds` (5 by default), or `holdout` (a number of texts, or a share), each done `repeat` times.

    `options` are those of `Classifier`. Beside `model`, `train` only serves to find test texts that the
    model has seen. `top` is how many mistakes are printed; `progress` wraps the rounds, as `tqdm` does.
    """
    splits.require_whole("top", top, 0)
    if model is None and train is None:
        return _by_splitting(gather(data, labels), folds, holdout, repeat, seed, top, progress, options)
    if (folds, holdout, repeat) != (None, None, 1):
        raise OptionError(
            "folds, holdout and repeat split the data, so they go with no model or training set"
        )
    if model is not None and options:
        raise OptionError(f"a trained model keeps its own options, so {', '.join(options)} cannot be set")
    if isinstance(model, str | os.PathLike):
        model = load(model)
    if model is not None and not len(model.classes_):
        raise InputError("the model has learned nothing yet")
    if train is None and not isinstance(model, Classifier):
        train = model.path  # a filter holds the texts that it learned
    seen = None if train is None else gather(train if isinstance(train, tuple) else [train], model=model)
    if model is None and seen is not None:
        model = new_classifier({**seen.options, **options}).fit(seen.items, seen.labels)
    return _on_test_set(gather(data, labels, model), model, seen, top)


def new_classifier(options: dict[str, Any]) -> Classifier:
    return Classifier().set_params(**options)


def _on_test_set(test: Dataset, model: Any, seen: Dataset | None, top: int) -> Evaluation:
    # A model trained in Python on the label 1 meets "1" in a CSV file.
    known = {str(label): label for label in model.summary().labels}
    test.labels = [known.get(str(label), label) for label in test.labels]
    unknown = [label for label in dict.fromkeys(test.labels) if str(label) not in known]
    if len(unknown) == len(set(test.labels)):
        raise InputError(f"the test labels ({names(unknown)}) are none of the model's ({names(known)})")
    notes = [f"The model has never learned {names(unknown)}, so those texts count as mistakes."] * bool(
        unknown
    )
    notes += unseen_categories(model, test.items)

    keys = set(map(copy_key, seen.items)) if seen else None
    repeated = [keys is not None and copy_key(item) in keys for item in test.items]
    predictions = Predictions(test, known.values())
    predictions.add_round(model, range(len(test)), repeated)
    counts = model if isinstance(model, Classifier) else model.model
    return Evaluation(predictions, "as a test set", lambda: counts, notes, top)


def _by_splitting(
    data: Dataset,
    folds: int | None,
    holdout: float | None,
    repeat: int,
    seed: int,
    top: int,
    progress: Progress,
    options: dict[str, Any],
) -> Evaluation:
    data.require_two_labels("evaluating without a model")
    options = {**data.options, **options}
    scheme, rounds = _rounds(data.labels, folds, holdout, repeat, splits.generator(seed))
    keys = [copy_key(item) for item in data.items]
    copies = Counter(keys)
    predictions = Predictions(data)
    for held_out in progress(rounds):
        rows = held_out.tolist()
        model = new_classifier(options).fit(*data.part(splits.others(held_out, len(data)).tolist()))
        held_copies = Counter(keys[row] for row in rows)
        predictions.add_round(model, rows, [copies[keys[row]] > held_copies[keys[row]] for row in rows])
        predictions.explain_worst(model)

    lone = lone_labels(data.labels)
    notes = [f"A label with one example cannot be both learned and tested: {names(lone)}."] * bool(lone)
    if options.get("flag") and not predictions.flagged:
        notes.append(f"Nothing is flagged, as the labels are {names(predictions.labels)}.")
    whole = functools.cache(lambda: new_classifier(options).fit(data.items, data.labels))
    return Evaluation(predictions, scheme, whole, notes, top)


def _rounds(
    labels: Sequence[Label], folds: int | None, holdout: float | None, repeat: int, rng: np.random.Generator
) -> tuple[str, Iterator[splits.Rows]]:
    """The scheme in words, and the rows that each of its rounds holds out."""
    splits.require_whole("repeat", repeat, 1)
    times = f", {repeat:,} times" * (repeat > 1)
    there = f"there are only {counted(len(labels), 'example')}"
    if holdout is None:
        folds = min(DEFAULT_FOLDS, len(labels)) if folds is None else folds
        splits.require_whole("folds", folds, 2)
        if folds > len(labels):
            raise InputError(f"cannot make {folds:,} folds: {there}")
        return f"by {folds}-fold cross-validation{times}", splits.by_folds(labels, folds, repeat, rng)
    if folds is not None:
        raise OptionError("give folds or holdout, not both")
    is_number = isinstance(holdout, int | float | np.integer | np.floating)
    if not is_number or not (0 < holdout < 1 or (holdout >= 1 and holdout % 1 == 0)):
        raise OptionError(f"holdout must be a number of texts, or a share between 0 and 1, not {holdout!r}")
    size = max(1, round(holdout * len(labels))) if holdout < 1 else int(holdout)
    if size > len(labels) - 2:
        raise InputError(f"holding out {size:,} leaves too few to learn from: {there}")
    return f"by holding out {size:,} at random{times}", splits.by_holdout(len(labels), size, repeat, rng)

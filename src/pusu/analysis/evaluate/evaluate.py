"""Scoring a model on a test set, or a method on parts of the data that it was not trained on."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from pusu.analysis import splits
from pusu.analysis.dataset import (
    Dataset,
    Loader,
    ReadingProgress,
    is_source,
    lone_labels,
    sorted_labels,
    take_read_options,
)
from pusu.analysis.evaluate.evaluation import Evaluation
from pusu.analysis.evaluate.given_model import as_good_and_bad, on_test_set
from pusu.analysis.evaluate.models.contest import Contest
from pusu.analysis.evaluate.predictions import Predictions
from pusu.analysis.evaluate.schemes import Scheme, scheme_for
from pusu.analysis.evaluate.strata import Strata, is_column, leave_out_of_evidence, strata_of
from pusu.analysis.evaluate.tags.tag_evaluation import TagEvaluation
from pusu.analysis.evaluate.tags.tag_measures import TagPredictions
from pusu.analysis.evaluate.trial import Trial
from pusu.analysis.label_names import names
from pusu.analysis.recipe import Recipe, model_name
from pusu.errors import InputError, OptionError
from pusu.filter.opening import open_any_model
from pusu.model.tagger import Tagger
from pusu.model.verdicts.giveaway import giveaway_notes

Progress: TypeAlias = Callable[[Iterable[splits.Split]], Iterable[splits.Split]]


def evaluate(
    *data: Any,
    labels: Iterable[Any] | None = None,
    model: Any = None,
    train: Any = None,
    folds: int | None = None,
    holdout: float | None = None,
    repeat: int = 1,
    group: Any = None,
    time: Any = None,
    seed: int = 0,
    top: int = 10,
    progress: Progress = iter,
    reading_progress: ReadingProgress | None = None,
    **options: Any,
) -> Any:
    """Measure how well texts are labelled. The result is an `Evaluation`, or for tags a `TagEvaluation`.

    `data` is texts and their labels, or sources, or what `pusu.read` returned. It is scored by

    - `model`: a trained model, a `Filter`, or the path of either; or else by
    - a model trained on `train` (sources, a reading, or a pair of texts and labels); or else by
    - `folds` (5 by default), or `holdout` (a number of texts, or a share), each done `repeat` times.

    With a list of models, or a mapping from names to models, the result is a `Contest` that sets each against
    the first. Beside `model`, `train` only serves to find test texts that the model has seen, and `flag`
    names the test set's bad labels, where it calls them otherwise than the model does.

    `group` keeps each group on one side of every split, and `time` tests newer texts on older ones. Each is a
    column, or a value for every example, and also breaks the accuracy down.

    Other keywords are those of `pusu.read` and of `Classifier`. `top` is how many mistakes are printed.
    `progress` wraps the rounds, as `tqdm` does, and `reading_progress` is that of `Reading.load`.

        >>> result = pusu.evaluate("examples/comments.csv", flag="abusive")
        >>> result.accuracy > result.baseline, result.forecast["good"]["block"] < 0.02
        (True, True)
    """
    splits.require_whole("top", top, 0)
    if group is not None and time is not None:
        raise OptionError("give group or time, not both")
    read_options = take_read_options(options)
    column = time if group is None else group
    loader = training_loader = Loader(read_options, reading_progress)
    if is_column(column):
        loader = loader.ignoring(column)
        if read_options.get("all_columns"):  # otherwise a training set need not have the column
            training_loader = loader

    if model is None and train is None:
        examples = loader.load(data, labels)
        examples.require_two_labels("evaluating without a model")
        strata = strata_of(examples, group, time)
        if strata and is_column(column):
            leave_out_of_evidence(examples, strata.name)
        scheme = scheme_for(examples, strata, folds, holdout, repeat, seed)
        return _by_splitting(examples, Recipe(examples, options), scheme, strata, top, progress)

    if (folds, holdout, repeat) != (None, None, 1):
        raise OptionError(
            "folds, holdout and repeat split the data, so they go with no model or training set"
        )
    flag = None if model is None else options.pop("flag", None)
    if model is not None and options:
        raise OptionError(f"a trained model keeps its own options, so {', '.join(options)} cannot be set")
    models = {name: _opened(given) for name, given in _named(model).items()}
    seen = None
    if train is not None:
        seen = training_loader.load(_as_data(train), model=next(iter(models.values()), None))
        if not models:
            seen.require_two_labels("training")
            models = {f"trained on {seen.description}": Recipe(seen, options).fit()}

    if len({isinstance(opened, Tagger) for opened in models.values()}) > 1:
        raise InputError("a tagger cannot be compared with a model that gives each text one label")
    evaluations = {}
    tests: dict[str, Dataset] = {}  # by the columns that a model reads; standard input can be read only once
    for name, opened in models.items():
        columns = repr(opened.summary().columns) if all(map(is_source, data)) else ""
        if columns not in tests:
            tests[columns] = loader.load(data, labels, opened)
        test = tests[columns] if flag is None else as_good_and_bad(tests[columns], opened, flag)
        evaluations[name] = on_test_set(test, opened, name, seen, strata_of(test, group, time), top)
    if len(evaluations) > 1:
        return Contest(evaluations, top)
    return next(iter(evaluations.values()))


def _named(model: Any) -> dict[str, Any]:
    """The models by name, each name once."""
    if isinstance(model, Mapping):
        return {str(name): given for name, given in model.items()}
    if not isinstance(model, list | tuple):
        return {} if model is None else {model_name(model) or "": model}
    named: dict[str, Any] = {}
    for number, given in enumerate(model, 1):
        name = model_name(given) or f"model {number}"
        named[f"{name} ({number})" if name in named else name] = given
    if not named:
        raise OptionError("the list of models is empty")
    return named


def _opened(given: Any) -> Any:
    model = open_any_model(given) if is_source(given) else given
    if not hasattr(model, "classify_many"):
        raise OptionError(f"model must be a pusu model, a filter or the path of one, not {given!r:.60}")
    if not len(getattr(model, "classes_", ())):
        raise InputError("the model has learned nothing yet")
    return model


def _as_data(train: Any) -> Sequence[Any]:
    return train if isinstance(train, list | tuple) else [train]


def _by_splitting(
    data: Dataset, recipe: Recipe, scheme: Scheme, strata: Strata | None, top: int, progress: Progress
) -> Any:
    record: Any = TagPredictions(data) if data.is_tagged else Predictions(data)
    trial = Trial(
        data=data,
        scheme=scheme.words,
        model=functools.cache(recipe.fit),
        model_description=f"trained anew in each round, with {recipe.description()}",
        strata=strata,
        repeated=[],
        notes=[],
        top=top,
        round_sizes=[],
    )
    for train, test in progress(scheme.rounds):
        model = recipe.fit(train.tolist())
        record.add_round(model, test.tolist())
        record.explain_worst(model)
        trial.repeated += np.isin(data.originals[test], data.originals[train]).tolist()
        trial.round_sizes.append(len(test))

    if lone := lone_labels(data.every_label()):
        trial.notes.append(f"A label with one example cannot be both learned and tested: {names(lone)}.")
    if recipe.options.get("flag") and not record.flagged:
        trial.notes.append(f"Nothing is flagged, as the labels are {names(sorted_labels(data.labels))}.")
    trial.notes += [*giveaway_notes(model), *data.notes]
    return TagEvaluation(record, trial) if data.is_tagged else Evaluation(record, trial)

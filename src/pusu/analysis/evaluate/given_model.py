"""Scoring a trained model on a test set."""

from dataclasses import replace
from typing import Any

from pusu.analysis.dataset import (
    Dataset,
    respelled_tags,
    sorted_labels,
)
from pusu.analysis.evaluate.evaluation import Evaluation
from pusu.analysis.evaluate.predictions import Predictions
from pusu.analysis.evaluate.strata import Strata
from pusu.analysis.evaluate.tags.tag_evaluation import TagEvaluation
from pusu.analysis.evaluate.tags.tag_measures import TagPredictions
from pusu.analysis.evaluate.trial import Trial
from pusu.analysis.evaluate.unseen import probably_learned, unseen_categories
from pusu.analysis.label_names import names
from pusu.analysis.recipe import counts_of, model_description
from pusu.analysis.same_texts import first_with_same_text
from pusu.errors import InputError, OptionError
from pusu.features.labels import as_known
from pusu.filter.filter import Filter
from pusu.model.options import Options
from pusu.model.tagger import Tagger
from pusu.model.verdicts.giveaway import giveaway_notes


def on_test_set(
    test: Dataset, model: Any, name: str, seen: Dataset | None, strata: Strata | None, top: int
) -> Evaluation | TagEvaluation:
    """`seen` is what the model learned, if that is known. A filter knows it by itself."""
    test, notes = _with_the_models_labels(test, model)
    notes += [*unseen_categories(model, test.items), *giveaway_notes(counts_of(model))]
    learned = seen.items if seen else []
    if not seen and isinstance(model, Filter):
        learned = [lesson.item for lesson in model]
    repeated = [False] * len(test)
    if learned:
        originals = first_with_same_text([*learned, *test.items], test.options.get("columns"))
        repeated = (originals[len(learned) :] < len(learned)).tolist()
    else:
        notes += probably_learned(counts_of(model), test.items)
    record: Any = TagPredictions(test) if test.is_tagged else Predictions(test)
    record.add_round(model, range(len(test)))
    trial = Trial(
        data=test,
        scheme="as a test set",
        model=lambda: model,
        model_description=model_description(model, name),
        strata=strata,
        repeated=repeated,
        notes=[*notes, *(seen.notes if seen else []), *test.notes],
        top=top,
        round_sizes=[len(test)],
        foreign_labels=set(test.every_label()) - set(model.classes_.tolist()),
    )
    return TagEvaluation(record, trial) if test.is_tagged else Evaluation(record, trial)


def as_good_and_bad(test: Dataset, model: Any, flag: Any) -> Dataset:
    """The test set with the labels in `flag` as the model's bad label, and all others as its good one."""
    known, bad = model.classes_.tolist(), getattr(model.summary(), "flagged", [])
    if len(known) != 2 or len(bad) != 1:
        raise OptionError(
            "a trained model keeps its own options, so flag goes only with one of a good and a bad label"
        )
    flagged = set(Options(flag=flag).flagged(set(test.labels)))
    if not flagged:
        raise InputError(f"flag names none of the test labels ({names(sorted_labels(test.labels))})")
    (good,) = set(known) - set(bad)
    return replace(test, labels=[bad[0] if label in flagged else good for label in test.labels])


def _with_the_models_labels(test: Dataset, model: Any) -> tuple[Dataset, list[str]]:
    """The test set with its labels spelled as the model has them, and a note on those that it lacks."""
    known = model.classes_.tolist()
    if isinstance(model, Tagger):
        lists = test.labels if test.is_tagged else [[label] for label in test.labels]
        test = replace(test, labels=respelled_tags(lists, lambda tags: as_known(tags, known)))
    else:
        test.require_one_label_each("this model")
        test = replace(test, labels=as_known(test.labels, known))
    unknown = sorted_labels(set(test.every_label()) - set(known))
    if unknown and set(known).isdisjoint(test.every_label()):
        has_flag = len(known) == 2 and getattr(model.summary(), "flagged", None)
        hint = ". Name the bad ones with --flag" if has_flag else ""
        raise InputError(f"the test labels ({names(unknown)}) are none of the model's ({names(known)}){hint}")
    other = None if isinstance(model, Tagger) else model.options.other
    if unknown and other is not None:
        (other,), foreign = as_known([other], known), set(unknown)
        test = replace(test, labels=[other if label in foreign else label for label in test.labels])
        return test, [f"The model has never learned {names(unknown)}, so those texts count as {other}."]
    if unknown:
        return test, [f"The model has never learned {names(unknown)}, so those texts count as mistakes."]
    return test, []

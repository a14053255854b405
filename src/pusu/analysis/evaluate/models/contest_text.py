"""A contest of models in sentences and tables, which the terminal and the report share."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pusu.analysis.evaluate.models.changes import Flip, ModelChange
from pusu.analysis.label_names import LabelNames
from pusu.analysis.report.display import Block, Heading, TableBlock, first_of, points
from pusu.features.items import as_text
from pusu.terminal import counted, excerpt, percent

PRINTED_LABELS = 30


def contest_blocks(
    evaluations: Mapping[str, Any], changes: Sequence[ModelChange], top: int
) -> Iterator[Block]:
    """All that `pusu evaluate` prints for several models."""
    name = LabelNames(evaluations)
    yield Heading(f"{counted(changes[0].old.examples, 'text')}, scored by {len(evaluations)} models")
    if actions := action_table(evaluations):
        yield actions
    yield model_table(evaluations)
    if slices := slice_table(evaluations):
        yield slices
    for change in changes:
        yield Heading(verdict_sentence(change, name))
        yield change_sentence(change)
        if not change.flips:
            continue
        table, which = label_table(change, max(PRINTED_LABELS, top))
        yield Heading(f"Change by label, worst first ({which})")
        yield table
        for outcome in ("broken", "fixed"):
            flips = [flip for flip in change.flips if flip.outcome == outcome]
            if flips and top:
                yield Heading(
                    f"{outcome.capitalize()} by {name(change.new_name)} ({first_of(top, len(flips))})"
                )
                yield _flip_table(flips[:top], change)


def verdict_sentence(change: ModelChange, name: LabelNames) -> str:
    """Which model is better, if either is."""
    old, new = name(change.old_name), name(change.new_name)
    if change.verdict == "no real difference":
        return f"There is no real difference between {old} and {new}."
    return f"{new} is {change.verdict} than {old}."


def change_sentence(change: ModelChange) -> str:
    """The size of the change, and the paired test."""
    if not change.flips:
        return "They give every text the same answer."
    low, high = map(points, change.interval)
    chance = "p < 0.001" if change.p_value < 0.001 else f"p = {change.p_value:.2g}"
    return (
        f"Accuracy changes by {points(change.difference)} points (95% interval {low} to {high}), with"
        f" {counted(change.fixed, 'text')} fixed and {change.broken:,} broken:"
        f" {chance} by McNemar's paired test."
    )


def model_table(evaluations: Mapping[str, Any]) -> TableBlock:
    """The models' main figures, side by side."""
    name = LabelNames(evaluations)
    figures = {model: result.main_figures() for model, result in evaluations.items()}
    rows = [[name(model), *map(percent, shares.values())] for model, shares in figures.items()]
    header = ["model", *next(iter(figures.values()))]
    return TableBlock(header, rows, "<" + ">" * (len(header) - 1))


def action_table(evaluations: Mapping[str, Any]) -> TableBlock | None:
    """What each model that flags a label would block, hold and pass."""
    name = LabelNames(evaluations)
    rows = [
        [f"{side} texts", name(model), *map(percent, result.forecast[side].values())]
        for side in ("good", "bad")
        for model, result in evaluations.items()
        if side in (result.forecast or {})
    ]
    return TableBlock(["of the", "model", "blocked", "to review", "passed"], rows, "<<>>>") if rows else None


def slice_table(evaluations: Mapping[str, Any]) -> TableBlock | None:
    """Each model's accuracy on the first model's worst groups, or in each period."""
    first = next(iter(evaluations.values()))
    if not first.slices:
        return None
    accuracies = [{part.name: part.accuracy for part in result.slices} for result in evaluations.values()]
    rows = [
        [
            part.name,
            f"{part.examples:,}",
            *(percent(of[part.name]) for of in accuracies),
            percent(part.baseline),
        ]
        for part in first.slices[:PRINTED_LABELS]
    ]
    title = first.trial.strata.name
    if len(rows) < len(first.slices):
        title += f" ({first_of(len(rows), len(first.slices))})"
    header = [title, "texts", *map(LabelNames(evaluations), evaluations), "baseline"]
    return TableBlock(header, rows, "<" + ">" * (len(header) - 1))


def label_table(change: ModelChange, most: int) -> tuple[TableBlock, str]:
    """The F1 of the labels that changed `most`, for better or worse; and words for which those are."""
    changed = {label: row for label, row in change.labels.items() if row.change or row.fixed or row.broken}
    shown = set(sorted(changed, key=lambda label: -abs(changed[label].change))[:most])
    which = (
        f"all {len(shown):,}" if len(shown) == len(changed) else f"the {most:,} largest of {len(changed):,}"
    )
    if unchanged := len(change.labels) - len(changed):
        which += f"; {unchanged:,} more did not change"
    rows = [
        [
            change.new.name(label),
            f"{row.examples:,}",
            percent(row.old_f1),
            percent(row.new_f1),
            points(row.change),
            f"{row.fixed:,}",
            f"{row.broken:,}",
        ]
        for label, row in changed.items()
        if label in shown
    ]
    header = ["label", "texts", "F1 before", "F1 after", "points", "fixed", "broken"]
    return TableBlock(header, rows, "<>>>>>>"), which


def _flip_table(flips: Sequence[Flip], change: ModelChange) -> TableBlock:
    rows = [
        [
            case.place,
            change.new.name(case.label),
            change.old.name(old),
            change.new.name(case.predicted),
            excerpt(as_text(case.item), 60),
        ]
        for case, old, _ in flips
    ]
    return TableBlock(["where", "label", "before", "after", "text"], rows)

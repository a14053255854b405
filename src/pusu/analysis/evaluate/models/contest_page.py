"""The report of `evaluate` for several models."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pusu.analysis.evaluate.models import contest_text as text
from pusu.analysis.evaluate.models.changes import ModelChange
from pusu.analysis.label_names import LabelNames
from pusu.analysis.report.cards import CaseCard, card_list, evidence_key, pill
from pusu.analysis.report.display import first_of
from pusu.analysis.report.page import Opening, Section, page, room_beside, table_card

MOST_TABLE_ROWS = 600  # of all the changes together
MOST_FLIPS = 50  # of each outcome


def contest_page(evaluations: Mapping[str, Any], changes: Sequence[ModelChange], notes: Sequence[str]) -> str:
    """The whole page."""
    name = LabelNames(evaluations)
    tables = [text.action_table(evaluations), text.model_table(evaluations), text.slice_table(evaluations)]
    figures = Section("models", "Models", None, [table_card(table) for table in tables if table])
    labels = [_labels(change, number, changes, name) for number, change in enumerate(changes, 1)]
    room = room_beside([figures, *labels]) // (2 * len(changes))
    sections = [figures]
    for number, change in enumerate(changes, 1):
        sections += [labels[number - 1], *_flips(change, number, name, room)]
    about = {"Data": changes[0].old.trial.data.description}
    for number, result in enumerate(evaluations.values(), 1):
        about[f"Model {number}"] = result.trial.model_description
    about["Method"] = "scored as a test set; each model is set against the first, text by text"
    if len(changes) == 1:
        title, lead = text.verdict_sentence(changes[0], name), text.change_sentence(changes[0])
    else:
        title = f"{len(evaluations)} models on one test set"
        lead = " ".join(text.verdict_sentence(change, name) for change in changes)
    return page("evaluate", Opening(title.removesuffix("."), lead, about, notes), sections)


def _labels(change: ModelChange, number: int, changes: Sequence[ModelChange], name: LabelNames) -> Section:
    table, which = text.label_table(change, MOST_TABLE_ROWS // len(changes))
    title, hint = "Change by label", f"Worst first, {which}." if table.rows else "No label changed."
    if len(changes) > 1:
        title, hint = f"Change with {name(change.new_name)}", f"{text.change_sentence(change)} {hint}"
    return Section(f"labels-{number}", title, hint, table_card(table) if table.rows else [])


def _flips(change: ModelChange, number: int, name: LabelNames, budget: int) -> Iterator[Section]:
    old, new = change.old, change.new
    for outcome in ("broken", "fixed"):
        flips = [flip for flip in change.flips if flip.outcome == outcome]
        cards = [
            CaseCard(
                case,
                new.grounds_over(case, before),
                [
                    pill("before", old.name(before), is_models=False),
                    pill("after", new.name(case.predicted), is_models=True),
                    f"labelled {new.name(case.label)}",
                ],
            )
            for case, before, _ in flips[:MOST_FLIPS]
        ]
        if cards:
            listed, shown = card_list(cards, len(cards), budget)
            hint = [
                f"Surest first, {first_of(shown, len(flips))}, with this model's evidence. ",
                evidence_key("for its answer", "for the earlier one"),
            ]
            yield Section(
                f"{outcome}-{number}", f"{outcome.capitalize()} by {name(change.new_name)}", hint, listed
            )

"""The report of `evaluate`."""

from collections.abc import Mapping, Sequence

import numpy as np

from pusu.analysis.evaluate import evaluation_text as text
from pusu.analysis.evaluate.measures import Measures
from pusu.analysis.evaluate.trial import Slice, Trial
from pusu.analysis.label_names import LabelNames
from pusu.analysis.metrics import LabelScore
from pusu.analysis.recipe import counts_of
from pusu.analysis.report import charts
from pusu.analysis.report.cards import CaseCard, card_list, evidence_key, pill
from pusu.analysis.report.display import first_of, interval
from pusu.analysis.report.html import Html, tag
from pusu.analysis.report.page import Opening, Section, page, room_beside, table_card
from pusu.analysis.report.words import MOST_LABELS, largest, only_largest, words_section
from pusu.features.items import Label
from pusu.model.verdicts.forecast import forecast_in_words
from pusu.terminal import counted, likelihood, percent

MOST_TABLE_ROWS = 500
SMALL_MATRIX = 4  # labels
MIX_UPS = 10


def evaluation_page(result: Measures, notes: Sequence[str]) -> str:
    """The whole page."""
    sections = [
        _actions(result),
        _outsiders(result),
        slices_section(result.slices, result.trial),
        labels_section(result.labels, result.worst_labels, result.name, "label", text.tail_sentence(result)),
        _confusion(result),
        _curves(result),
        _reliability(result),
        _automation(result),
        words_section(counts_of(result.model()), result.name),
    ]
    return page("evaluate", _opening(result, notes), [*sections, _mistakes(result, room_beside(sections))])


def labels_section(
    scores: Mapping[Label, LabelScore], worst: Sequence[Label], name: LabelNames, noun: str, remark: str = ""
) -> Section:
    """Each label's scores, worst first."""
    shown = worst[:MOST_TABLE_ROWS]
    hint = (
        f"Worst first, {first_of(len(shown), len(worst))}. False positives were given the {noun} wrongly;"
        f" false negatives had it and were not given it. {remark}"
    )
    return Section(
        "labels", f"{noun.capitalize()}s", hint, table_card(text.label_table(scores, shown, name, noun))
    )


def slices_section(slices: Sequence[Slice], trial: Trial) -> Section | None:
    """The accuracy on each group or in each period, if there are any."""
    if not slices:
        return None
    shown = slices[:MOST_TABLE_ROWS]
    hint = f"These are {first_of(len(shown), len(slices))}. Each has the baseline of its own commonest label."
    return Section("slices", text.slice_title(trial), hint, table_card(text.slice_table(shown, trial)))


def _opening(result: Measures, notes: Sequence[str]) -> Opening:
    title = (
        f"{percent(result.accuracy)} get the right label, against a baseline of {percent(result.baseline)}"
    )
    labels = sum(score.examples > 0 for score in result.labels.values())
    lead = [f"{counted(result.examples, 'text')} with {counted(labels, 'label')} were tested."]
    if len(errors := result.round_errors) > 1:
        lead.append(f"The error of single rounds ran from {percent(min(errors))} to {percent(max(errors))}.")
    if forecast := forecast_in_words(result.forecast):
        title = " ".join(forecast)
    return Opening(
        title=title,
        lead=" ".join([*text.warnings(result), *lead]),
        about=result.trial.about(),
        notes=notes,
        figures=[
            ("Accuracy", percent(result.accuracy), interval(result.accuracy_interval)),
            ("Baseline", percent(result.baseline), f"from always answering {result.name(result.commonest)}"),
            ("Macro-F1", percent(result.macro_f1), "each label counts the same"),
            ("Calibration error", percent(result.calibration_error), "between how sure and how right"),
        ],
    )


def _actions(result: Measures) -> Section | None:
    if not result.flagged:
        return None
    return Section(
        "actions", "As a filter", text.flag_sentence(result), table_card(text.action_table(result))
    )


def _outsiders(result: Measures) -> Section | None:
    found = result.none_of_these
    if found is None:
        return None
    table = table_card(text.cutoff_table(found)) if found.cutoffs and found.examples else None
    return Section("none-of-these", "None of these", text.outsider_sentence(found, result), table)


def _confusion(result: Measures) -> Section:
    sizes, name = {label: score.examples for label, score in result.labels.items()}, result.name
    shown = largest(sizes, MOST_LABELS)
    numbers = [list(sizes).index(label) for label in shown]

    def cell(true: Label, said: Label, count: int) -> Html:
        if not count:
            return tag("td.none", "0")
        share = count / sizes[true]
        return tag(
            "td.right" if true == said else "td.wrong",
            f"{count:,}",
            style=f"--share:{share**0.5:.2f}",
            title=f"{percent(share)} of {name(true)} → {name(said)}",
        )

    def row(true: Label, counts: list[int]) -> Html:
        cells = (cell(true, said, count) for said, count in zip(shown, counts, strict=True))
        return tag("tr", tag("th", name(true), scope="row"), cells)

    head = tag("tr", tag("td"), (tag("th", tag("span", name(label)), scope="col") for label in shown))
    rows = map(row, shown, result.confusion[np.ix_(numbers, numbers)].tolist())
    is_small = len(shown) <= SMALL_MATRIX
    matrix = tag("table.matrix" if is_small else "table.matrix.dense", tag("thead", head), tag("tbody", rows))
    content = [tag("div.card.table", tag("div.scroll", matrix, tabindex=0))]
    if not is_small and result.mistakes:
        content += [tag("h3", "The commonest confusions"), table_card(text.mix_up_table(result, MIX_UPS))]
    hint = "A row holds the texts of one true label, and a column those that were predicted as one."
    return Section("confusion", "Confusion matrix", hint + only_largest(shown, sizes), content)


def _curves(result: Measures) -> Section:
    curves = result.curves()
    which = "each label" if len(curves) == len(result.labels) else f"the {len(curves)} largest labels"
    hint = f"For {which}, as the threshold falls. The figure beside a label is its average precision."
    chart = tag("div.card", charts.precision_recall_chart(curves, result.name))
    return Section("curves", "Precision and recall", hint, chart, narrow=True)


def _reliability(result: Measures) -> Section:
    hint = (
        "True probabilities lie on the diagonal; below it the model is too sure. Larger dots hold more texts."
    )
    chart = tag("div.card", charts.reliability_chart(result.reliability))
    return Section("reliability", "Reliability", hint, chart, narrow=True)


def _automation(result: Measures) -> Section:
    hint = [
        "How many texts can be decided without a person, if only the surest are. Give P to ",
        tag("code", "pusu predict --unsure-below P"),
        ".",
    ]
    return Section("automation", "Deciding automatically", hint, table_card(text.automation_table(result)))


def _mistakes(result: Measures, budget: int) -> Section:
    cards = [
        CaseCard(
            case,
            grounds,
            [
                pill("labelled", result.name(case.label), is_models=False),
                pill("predicted", result.name(case.predicted), is_models=True),
                f"{likelihood(case.probability)} sure",
            ],
        )
        for case, grounds in result.worst_mistakes()
    ]
    listed, shown = card_list(cards, len(cards), budget)
    hint = [
        f"Surest first, {first_of(shown, len(result.mistakes))}. Some may be mistakes in the labels. ",
        evidence_key("for the prediction", "for the given label"),
    ]
    return Section("mistakes", "Worst mistakes", hint if shown else "There were none.", listed)

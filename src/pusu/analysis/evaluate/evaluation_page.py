"""The report of `evaluate`."""

import numpy as np

from pusu.analysis.evaluate.measures import Measures
from pusu.analysis.model_words import telling_words
from pusu.analysis.report import charts
from pusu.analysis.report.display import TableBlock, interval, name, percent
from pusu.analysis.report.html import Html, tag
from pusu.analysis.report.page import (
    COLOURS,
    bar,
    case_card,
    evidence_key,
    figures,
    page,
    section,
    table_card,
    within_budget,
)
from pusu.features.items import Label
from pusu.model.classifier import Classifier
from pusu.terminal import counted

MOST_LABELS = 30  # in the matrix and the word lists
MOST_TABLE_ROWS = 300
WORDS = 12
MISTAKE_BYTES = 700_000


def evaluation_page(result: Measures) -> str:
    sizes = {label: score.examples for label, score in result.labels.items()}
    swing = result.swing()
    return page(
        "evaluate",
        f"{percent(result.accuracy)} of the texts get the right label",
        f"{counted(result.examples, 'text')} with {counted(len(sizes), 'label')}, scored {result.scheme}."
        + f" The error of {swing.replace(' gave ', ' ran from ')}." * bool(swing),
        result.notes,
        figures(
            ("Accuracy", percent(result.accuracy), interval(result.accuracy_interval)),
            ("Baseline", percent(result.baseline), f"from always answering {name(result.commonest)}"),
            ("Macro-F1", percent(result.macro_f1), "each label counts the same"),
            ("Calibration error", percent(result.calibration_error), "between how sure and how right"),
        ),
        _labels(result, sizes),
        _confusion(result, sizes),
        tag("div.pair", _curves(result), _reliability(result)),
        tag("div.pair", _automation(result), _actions(result) if result.flagged else None),
        words_section(result.model()),
        _mistakes(result),
    )


def words_section(model: Classifier) -> Html:
    sizes = model.summary().labels
    shown, words = _largest(sizes, MOST_LABELS), telling_words(model, WORDS)
    cards = (
        tag(
            f"div.card.c{number % COLOURS}",
            tag("h3", name(label)),
            tag(
                "ol", (bar(w.text, w.z / words[label][0].z, tag("small", f"{w.z:.1f}")) for w in words[label])
            ),
        )
        for number, label in enumerate(shown)
    )
    hint = "What each label's training texts have more of than the others, by the z-score of the log-odds."
    return section("Most telling words", hint + _only(shown, sizes), tag("div.cards", cards), id="words")


def _largest(sizes: dict[Label, int], most: int) -> list[Label]:
    kept = set(sorted(sizes, key=lambda label: -sizes[label])[:most])
    return [label for label in sizes if label in kept]


def _only(shown: list[Label], sizes: dict[Label, int]) -> str:
    return f" These are the {len(shown):,} largest labels of {len(sizes):,}." * (len(shown) < len(sizes))


def _labels(result: Measures, sizes: dict[Label, int]) -> Html:
    shown, (header, rows, align) = _largest(sizes, MOST_TABLE_ROWS), result.label_table()
    row_of = dict(zip(sizes, rows, strict=True))
    hint = "False positives were given the label wrongly; false negatives had it and were given another."
    table = TableBlock(header, [row_of[label] for label in shown], align)
    return section("Labels", hint + _only(shown, sizes), table_card(table), id="labels")


def _confusion(result: Measures, sizes: dict[Label, int]) -> Html:
    shown = _largest(sizes, MOST_LABELS)
    numbers = [list(sizes).index(label) for label in shown]

    def cell(true: Label, said: Label, count: int) -> Html:
        share = count / max(1, sizes[true])
        return tag(
            f"td.{'none' if not count else 'right' if true == said else 'wrong'}",
            f"{count:,}",
            style=f"--share:{share**0.5:.2f}" if count else None,
            title=f"{percent(share)} of {name(true)} → {name(said)}" if count else None,
        )

    counts = result.confusion[np.ix_(numbers, numbers)].tolist()
    head = tag("tr", tag("td"), (tag("th", tag("span", name(label)), scope="col") for label in shown))
    rows = (
        tag("tr", tag("th", name(true), scope="row"), map(cell, [true] * len(shown), shown, row))
        for true, row in zip(shown, counts, strict=True)
    )
    matrix = tag(
        "div.card.scroll",
        tag(f"table.matrix{'.dense' * (len(shown) > 4)}", tag("thead", head), tag("tbody", rows)),
    )
    mix_ups = result.mix_up_table(5)
    return section(
        "Confusion matrix",
        "A row holds the texts of one true label, and a column those that were predicted as one."
        + _only(shown, sizes),
        matrix,
        table_card(mix_ups) if len(shown) > 4 and mix_ups.rows else None,
        id="confusion",
    )


def _curves(result: Measures) -> Html:
    curves = result.curves()
    which = "each label" if len(curves) == len(result.labels) else f"the {len(curves)} largest labels"
    hint = f"For {which}, as the threshold falls. The figure beside a label is its average precision."
    return section(
        "Precision and recall", hint, tag("div.card", charts.precision_recall_chart(curves)), id="curves"
    )


def _reliability(result: Measures) -> Html:
    hint = (
        "True probabilities lie on the diagonal; below it the model is too sure. Larger dots hold more texts."
    )
    return section(
        "Reliability", hint, tag("div.card", charts.reliability_chart(result.reliability)), id="reliability"
    )


def _automation(result: Measures) -> Html:
    hint = "How many texts can be decided without a person, if only the surest are."
    return section("Deciding automatically", hint, table_card(result.automation_table()), id="automation")


def _actions(result: Measures) -> Html:
    return section(
        "As a filter", result.flag_sentence() + ".", table_card(result.action_table()), id="actions"
    )


def _mistakes(result: Measures) -> Html:
    cards = (
        case_card(c, why, "predicted", f"{percent(c.probability)} sure") for c, why in result.worst_mistakes()
    )
    shown = within_budget(cards, MISTAKE_BYTES)
    key = evidence_key("for the prediction", "for the given label")
    hint = [
        f"{len(shown):,} of {len(result.mistakes):,}, surest first. Some may be mistakes in the labels. ",
        key,
    ]
    return section(
        "Worst mistakes", hint if shown else "There were none.", tag("ol.cases", shown), id="mistakes"
    )

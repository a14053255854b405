"""An evaluation in sentences and tables, which the terminal and the report share."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from pusu.analysis.evaluate.measures import Measures
from pusu.analysis.evaluate.outsiders import Outsiders
from pusu.analysis.evaluate.trial import Slice, Trial
from pusu.analysis.label_names import LabelNames, names
from pusu.analysis.metrics import LabelScore
from pusu.analysis.report.display import Block, Heading, TableBlock, first_of, interval
from pusu.features.items import Label, as_text
from pusu.model.verdicts.forecast import forecast_in_words
from pusu.terminal import counted, excerpt, likelihood, percent

MAX_PRINTED_MATRIX = 10  # labels; a wider matrix does not fit a terminal
PRINTED_LABELS = 100
PRINTED_SLICES = 12
FEW_TESTS = 5


def evaluation_blocks(result: Measures) -> Iterator[Block]:
    """All that `pusu evaluate` prints."""
    yield Heading(f"{counted(result.examples, 'text')}, scored {result.scheme}")
    if result.flagged:
        yield from map(Heading, forecast_in_words(result.forecast))
        yield action_table(result)
    yield from warnings(result)
    yield _figure_table(result)
    if result.flagged:
        yield flag_sentence(result)
    if result.none_of_these:
        yield Heading("None of these")
        yield outsider_sentence(result.none_of_these, result)
        if result.none_of_these.cutoffs and result.none_of_these.examples:
            yield cutoff_table(result.none_of_these)
    yield from slice_blocks(result.slices, result.trial)
    yield from label_blocks(result.labels, result.worst_labels, result.name, result.trial, "label")
    if tail := tail_sentence(result):
        yield tail
    yield from _confusion_blocks(result)
    yield Heading("Deciding only the surest texts, with `pusu predict --unsure-below P`")
    yield automation_table(result)
    if shown := result.mistakes[: result.trial.top]:
        yield Heading(f"Misclassified texts, surest first ({len(shown):,} of {len(result.mistakes):,})")
        rows = [
            [
                case.place,
                result.name(case.label),
                result.name(case.predicted),
                likelihood(case.probability),
                excerpt(as_text(case.item), 60),
            ]
            for case in shown
        ]
        yield TableBlock(["where", "label", "predicted", "sure", "text"], rows, "<<<>")


def notes_on(result: Measures) -> Iterator[str]:
    """What the figures themselves give cause to say."""
    if result.also_in_training:
        note = (
            f"{result.also_in_training:,} of the {result.examples:,} test texts also stand in the training"
            " part, and such duplicates flatter the scores."
        )
        if result.unseen_accuracy is not None and result.unseen_baseline is not None:
            note += (
                f" Accuracy without them is {percent(result.unseen_accuracy)},"
                f" against a baseline of {percent(result.unseen_baseline)}."
            )
        yield note


def warnings(result: Measures) -> Iterator[str]:
    """Plain words for a model that is of little use, and what would help."""
    answering = f"always answering {result.name(result.commonest)}"
    figures = f"{percent(result.accuracy)} against {percent(result.baseline)}"
    if not result.beats_baseline and result.baseline < 1:
        if result.accuracy - result.baseline > (1 - result.baseline) / 4:
            yield f"These are too few tests to show that the model is better than {answering} ({figures})."
        else:
            yield (
                f"The model is no better than the baseline of {answering} ({figures}). More examples of the"
                " other labels would help, and `pusu audit` shows whether the labels agree with each other."
            )
    held = (result.forecast or {}).get("good", {}).get("review", 0)
    if held > 0.5:
        yield (
            f"It holds most good texts ({percent(held)}) for review, which saves a moderator little. More"
            " examples of the bad kind would help; so would allowing more of them to pass, with --max-missed."
        )


def flag_sentence(result: Measures) -> str:
    """The mistakes between good and bad, by the likeliest label."""
    return (
        f"Flagging {names(result.flagged)}: {counted(result.false_positives or 0, 'false positive')}"
        f" (good called bad), {counted(result.false_negatives or 0, 'false negative')} (bad called good)."
    )


def outsider_sentence(found: Outsiders, result: Measures) -> str:
    """What became of the texts that fit no label, and what that cost the others."""
    in_scope = (
        f"Accuracy on the texts that do fit a label is {percent(found.accuracy_in_scope)},"
        f" against a baseline of {percent(found.baseline_in_scope)}."
    )
    outside = f"{counted(found.examples, 'text')} that {'fits' if found.examples == 1 else 'fit'} no label"
    if result.record.other is None:
        return f"The model has no answer for the {outside}; `train --other LABEL` gives it one. {in_scope}"
    other, lost = result.name(result.record.other), percent(found.lost)
    if found.caught is None:
        return f"It answers {other} for {lost} of the texts, though all of them fit a label. {in_scope}"
    caught = percent(found.caught)
    return f"It answers {other} for {caught} of the {outside}, and for {lost} of the rest. {in_scope}"


def cutoff_table(found: Outsiders) -> TableBlock:
    """How many more of them are caught if unsure texts are set aside too."""
    rows = [[_floor(step.threshold), percent(step.caught or 0), percent(step.lost)] for step in found.cutoffs]
    return TableBlock(
        ["predict --unsure-below", "catches, of those that fit none", "loses, of the rest"], rows, ">>>"
    )


def tail_sentence(result: Measures) -> str:
    """How the labels with few texts do beside the others; empty unless there are several of each."""
    tested = [score for score in result.labels.values() if score.examples]
    few = FEW_TESTS * result.predictions / result.examples
    tail = [score for score in tested if score.examples < few]
    head = [score for score in tested if score.examples >= few]
    if min(len(tail), len(head)) < 2:
        return ""

    def recall(scores: list[LabelScore]) -> str:
        return percent(
            1 - sum(score.false_negatives for score in scores) / sum(score.examples for score in scores)
        )

    share = sum(score.examples for score in tail) / result.predictions
    return (
        f"{len(tail):,} labels have under {FEW_TESTS} test texts each, so their own figures are rough."
        f" Together they hold {percent(share)} of the texts, and have a recall of {recall(tail)};"
        f" the others {recall(head)}."
    )


def swing(round_errors: Sequence[float]) -> str:
    """How far the error ran between rounds; empty for a single one."""
    if len(round_errors) < 2:
        return ""
    return f"single rounds gave {percent(min(round_errors))} to {percent(max(round_errors))}"


def action_table(result: Measures) -> TableBlock:
    """How many good and bad texts were blocked, held and passed."""
    rows = [
        [side, *(f"{result.actions[side][action]:,} ({percent(share)})" for action, share in shares.items())]
        for side, shares in (result.forecast or {}).items()
    ]
    return TableBlock(["texts", "blocked", "to review", "passed"], rows, "<>>>")


def label_table(
    scores: Mapping[Label, LabelScore], labels: Sequence[Label], name: LabelNames, noun: str = "label"
) -> TableBlock:
    """These labels' scores, in the order given."""
    rows = []
    for label in labels:
        score = scores[label]
        shares = map(percent, (score.f1, score.precision, score.recall))
        counts = f"{score.false_positives:,}", f"{score.false_negatives:,}"
        rows.append([name(label), f"{score.examples:,}", *shares, *counts])
    header = [noun, "tests", "F1", "precision", "recall", "false positives", "false negatives"]
    return TableBlock(header, rows, "<>>>>>>")


def label_blocks(
    scores: Mapping[Label, LabelScore], worst: Sequence[Label], name: LabelNames, trial: Trial, noun: str
) -> Iterator[Block]:
    """The table of labels under its heading, cut to what a terminal can show."""
    shown = worst[: max(PRINTED_LABELS, trial.top)]
    cut = (
        f" ({first_of(len(shown), len(worst))}; --top N or --json gives more)"
        if len(shown) < len(worst)
        else ""
    )
    yield Heading(f"{noun.capitalize()}s, worst first{cut}")
    yield label_table(scores, shown, name, noun)


def slice_title(trial: Trial) -> str:
    """What the accuracy is broken down by."""
    if trial.strata is None:
        return ""
    return f"By {trial.strata.name}, {'worst' if trial.strata.kind == 'group' else 'oldest'} first"


def slice_table(slices: Sequence[Slice], trial: Trial) -> TableBlock:
    """The accuracy on each group, or in each period."""
    rows = [
        [part.name, f"{part.examples:,}", percent(part.accuracy), percent(part.baseline)] for part in slices
    ]
    return TableBlock(
        [trial.strata.name if trial.strata else "", "texts", "accuracy", "baseline"], rows, "<>>>"
    )


def slice_blocks(slices: Sequence[Slice], trial: Trial) -> Iterator[Block]:
    """That table under its heading, if there are groups or times."""
    if trial.strata:
        shown = slices if trial.strata.kind == "time" else slices[: max(PRINTED_SLICES, trial.top)]
        yield Heading(f"{slice_title(trial)} ({first_of(len(shown), len(slices))})")
        yield slice_table(shown, trial)


def automation_table(result: Measures) -> TableBlock:
    """For each accuracy, how many texts can be decided, and from which probability."""
    rows = [
        [
            f"{step.accuracy:.0%}",
            percent(step.share),
            "-" if step.threshold is None else _floor(step.threshold),
        ]
        for step in result.automation
    ]
    return TableBlock(["at accuracy", "share decided", "from probability P"], rows, ">>>")


def mix_up_table(result: Measures, most: int = 10) -> TableBlock:
    """The fullest cells of the confusion matrix, off its diagonal."""
    true, said = np.nonzero(result.confusion)
    cells = [
        (int(result.confusion[pair]), *pair) for pair in zip(true, said, strict=True) if pair[0] != pair[1]
    ]
    cells.sort(key=lambda cell: -cell[0])
    labels = list(map(result.name, result.labels))
    rows = [[labels[row], labels[column], f"{count:,}"] for count, row, column in cells[:most]]
    return TableBlock(["label", "predicted", "times"], rows, "<<>")


def _figure_table(result: Measures) -> TableBlock:
    balanced_over = "good and bad" if result.flagged else "all labels"
    rows = [
        ["baseline", percent(result.baseline), f"from always answering {result.name(result.commonest)}"],
        ["error", percent(1 - result.accuracy), swing(result.round_errors)],
        ["balanced accuracy", percent(result.balanced_accuracy), f"{balanced_over} count the same"],
        ["macro-F1", percent(result.macro_f1), ""],
        ["calibration error", percent(result.calibration_error), ""],
    ]
    return TableBlock(["accuracy", percent(result.accuracy), interval(result.accuracy_interval)], rows, "<>")


def _confusion_blocks(result: Measures) -> Iterator[Block]:
    if len(result.labels) <= MAX_PRINTED_MATRIX:
        labels = list(map(result.name, result.labels))
        yield Heading("Confusion matrix (rows: true label; columns: predicted)")
        rows = [
            [label, *(f"{n:,}" for n in row)] for label, row in zip(labels, result.confusion, strict=True)
        ]
        yield TableBlock(["", *labels], rows, "<" + ">" * len(labels))
    elif result.mistakes:
        yield Heading("Commonest confusions (the whole matrix is in the JSON)")
        yield mix_up_table(result)


def _floor(threshold: float) -> str:
    """Rounded down, with the digits that a probability near 1 needs to be of use as a threshold."""
    digits = min(12, 3 + int(-np.log10(max(1 - threshold, 1e-12))))
    return f"{np.floor(threshold * 10**digits) / 10**digits:.{digits}f}" if threshold < 1 else "1"

"""pusu on labels as people really have them: wrong, disputed, rare, few and lopsided.

    python benchmarks/hard_labels.py [--only wrong,raters,rare,earned,forecast,other]

It takes about two minutes.
"""

import argparse
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from random import Random
from statistics import mean

import numpy as np
from mail import splits, unpacked_corpus
from peers import svm
from public_data import text_set
from scoring import print_table

import pusu
from pusu.mail.message import parse_mail

Rows = tuple[list, list[str]]
SEEDS = range(3)


def chosen(rows: Rows, places: list[int]) -> Rows:
    return [rows[0][place] for place in places], [rows[1][place] for place in places]


def first_of_each(rows: Rows, allowed: Callable[[int], int]) -> Rows:
    """The first rows of each label but `oos`. How many depends on its rank in the alphabet."""
    rank = {label: place for place, label in enumerate(sorted(set(rows[1]) - {"oos"}), 1)}
    taken: Counter[str] = Counter()
    places = []
    for place, label in enumerate(rows[1]):
        taken[label] += 1
        if label in rank and taken[label] <= max(allowed(rank[label]), 1):
            places.append(place)
    return chosen(rows, places)


def both_splits(name: str) -> tuple[Rows, Rows]:
    return text_set(name, "train"), text_set(name, "test")


def mixed_mail() -> list[Rows]:
    with tempfile.TemporaryDirectory() as scratch:
        return [
            (
                [parse_mail(path.read_bytes()) for paths in mails.values() for path in paths],
                [label for label, paths in mails.items() for _ in paths],
            )
            for mails in splits(unpacked_corpus(Path(scratch)))["mixed"]
        ]


def actions(model: pusu.Classifier, test: Rows, bad: str) -> dict[str, np.ndarray]:
    taken = np.array([verdict.action for verdict in model.classify_many(test[0])])
    is_bad = np.array(test[1]) == bad
    return {"good": taken[~is_bad], "bad": taken[is_bad]}


def print_wrong() -> None:
    table, shares = [], (0, 0.003, 0.01, 0.03)
    for name, ((items, labels), test) in {
        "SpamAssassin, mixed": mixed_mail(),
        "sms-spam": both_splits("sms-spam"),
    }.items():
        spams = [row for row, label in enumerate(labels) if label == "spam"]
        cells = []
        for share in shares:
            runs = []
            for seed in SEEDS if share else [0]:
                wrong = set(Random(seed).sample(spams, round(share * labels.count("ham"))))
                taught = ["ham" if row in wrong else label for row, label in enumerate(labels)]
                runs.append(actions(pusu.Classifier().fit(items, taught), test, "spam"))
            caught = mean(float((run["bad"] == "block").mean()) for run in runs)
            lost = mean(int((run["good"] == "block").sum()) for run in runs)
            cells.append(f"{caught:.0%} ({lost:.1f})")
        table.append([name, *cells])
    print_table(
        ["spam blocked (good texts blocked)", "clean", *(f"{share:.1%} wrong" for share in shares[1:])], table
    )


def print_raters() -> None:
    (texts, labels), test = both_splits("mr")
    table, chance, other = [], Random(0), {"pos": "neg", "neg": "pos"}
    for raters in (1, 3, 5):
        ratings = [label if chance.random() < 0.8 else other[label] for label in labels * raters]
        model = pusu.Classifier().fit(texts * raters, ratings)
        true = model.score(*test)
        against_a_rater = 0.8 * true + 0.2 * (1 - true)
        table.append(
            [raters, *(f"{100 * one:.1f}" for one in (true, against_a_rater, model.summary().accuracy))]
        )
    print_table(["mr, raters who are right 80% of the time", "accuracy", "against a rater", "it says"], table)


def print_rare() -> None:
    (texts, labels), test = both_splits("mr")
    cases = {
        f"mr, the first {strays} rows each with a label of its own": (
            (texts, [f"stray {row}" for row in range(strays)] + labels[strays:]),
            test,
        )
        for strays in (30, 31, 100)
    }
    training, test = both_splits("clinc150")
    cases["clinc150, long tail"] = (
        first_of_each(training, lambda rank: 100 // rank),
        first_of_each(test, lambda rank: 30 // rank),
    )
    for name in ("banking77", "clinc150"):
        training, test = both_splits(name)
        test = first_of_each(test, lambda _: 1000)
        for each in (1, 2):
            cases[f"{name}, {each} of each label"] = first_of_each(training, lambda _, n=each: n), test
    table = []
    for title, (training, test) in cases.items():
        theirs = np.mean(np.array(svm(*training, test[0])[0]) == np.array(test[1]))
        table.append(
            [title, f"{100 * pusu.Classifier().fit(*training).score(*test):.1f}", f"{100 * theirs:.1f}"]
        )
    print_table(["accuracy, %", "pusu", "TF-IDF SVM"], table)


def print_earned() -> None:
    names = ["sms-spam", "cold", "mr", "subj", "thucnews-titles", "banking77"]
    data, table = [text_set(name, "train") for name in names], []
    for size in (30, 100, 300, 1000):
        excess, held = [], []
        for rows in data:
            for seed in range(10):
                places = Random(seed).sample(range(len(rows[0])), size + 3000)
                model, test = pusu.Classifier().fit(*chosen(rows, places[:size])), chosen(rows, places[size:])
                summary = model.summary()
                if summary.accuracy is not None:
                    true, (low, high) = model.score(*test), summary.accuracy_interval
                    excess.append(100 * (summary.accuracy - true))
                    held.append(low <= true <= high)
        table.append(
            [
                size,
                f"{len(held)} of {10 * len(data)}",
                f"{mean(excess):+.1f}",
                f"{max(excess):+.1f}",
                f"{np.mean(held):.0%}",
            ]
        )
    print_table(["random rows", "gives a figure", "mean error", "most too high", "interval holds"], table)


def print_forecast() -> None:
    cases = {name: (*both_splits(name), "spam") for name in ("sms-spam", "youtube-spam")}
    # These two sets' test splits are another kind of text, so their training splits are halved.
    for name in ("tweeteval-offensive", "cold"):
        rows = text_set(name, "train")
        order = Random(0).sample(range(len(rows[0])), len(rows[0]))
        cases[f"{name}, halves"] = chosen(rows, order[::2]), chosen(rows, order[1::2]), "offensive"
    training, test, bad = cases["tweeteval-offensive, halves"]
    surplus = set([row for row, label in enumerate(training[1]) if label == bad][210:])
    cases["the tweets, with only 210 bad"] = (
        chosen(training, sorted(set(range(len(training[1]))) - surplus)),
        test,
        bad,
    )
    table = []
    for title, (training, test, bad) in cases.items():
        model = pusu.Classifier(flag=bad).fit(*training)
        done, cells = actions(model, test, bad), []
        for side, forecast in model.summary().forecast.items():
            cells.append(" / ".join(f"{100 * share:.1f}" for share in forecast.values()))
            cells.append(" / ".join(f"{100 * (done[side] == action).mean():.1f}" for action in forecast))
        table.append([title, *cells])
    print_table(
        ["% blocked / held / passed", "good, forecast", "good, tested", "bad, forecast", "bad, tested"], table
    )


def print_other() -> None:
    training, (texts, labels) = both_splits("clinc150")
    is_stray, table = np.array(labels) == "oos", []
    for title, rows in {
        "with its 100 examples": training,
        "with none": first_of_each(training, lambda _: 1000),
    }.items():
        model = pusu.Classifier(other="oos").fit(*rows)
        scores, column = model.predict_joint_log_proba(texts), model.classes_.tolist().index("oos")
        margin = scores[:, column] - np.delete(scores, column, axis=1).max(1)
        at_five = margin[is_stray] > np.quantile(margin[~is_stray], 0.95)
        figures = (margin[~is_stray] > 0, margin[is_stray] > 0, at_five)
        table.append([title, *(f"{one.mean():.1%}" for one in figures)])
    print_table(['clinc150, `other="oos"`', "in scope, lost", "`oos` caught", "caught at 5% lost"], table)


PARTS = {
    "wrong": print_wrong,
    "raters": print_raters,
    "rare": print_rare,
    "earned": print_earned,
    "forecast": print_forecast,
    "other": print_other,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    warnings.filterwarnings("ignore", "The number of unique classes")  # one example of each label
    parser.add_argument("--only", default=",".join(PARTS))
    for part in parser.parse_args().only.split(","):
        PARTS[part]()

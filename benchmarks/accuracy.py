"""Accuracy of pusu's default and of its peers on the public text sets, and how it holds up under strain.

    python benchmarks/accuracy.py [--no-peers]

Every system has one fixed setting for all the sets. The peers take about ten minutes.
"""

import argparse
from statistics import mean

import numpy as np
from peers import PEERS, svm
from public_data import TEXT_SETS, text_set
from scoring import Result, macro_f1, print_table, score
from strain import print_strain

import pusu


def blend(texts: list[str], labels: list[str], test: list[str]) -> tuple[list[str], np.ndarray]:
    model = pusu.Classifier().fit(texts, labels)
    return list(model.predict(test)), model.predict_proba(test).max(1)


def print_accuracy(with_peers: bool) -> None:
    systems = (PEERS if with_peers else {}) | {"pusu": blend}
    results: dict[str, dict[str, Result]] = {}
    for name in TEXT_SETS:
        training, (test, truth) = text_set(name, "train"), text_set(name, "test")
        results[name] = {system: score(truth, *run(*training, test)) for system, run in systems.items()}
    rows = [[name, *(f"{result.accuracy:.1f}" for result in row.values())] for name, row in results.items()]
    for title, figure in [
        ("**mean**", "accuracy"),
        ("mean macro-F1", "macro_f1"),
        ("mean calibration error", "calibration_error"),
    ]:
        figures = [[getattr(row[system], figure) for row in results.values()] for system in systems]
        rows.append([title, *("" if None in column else f"{mean(column):.2f}" for column in figures)])
    print_table(["accuracy, %", *systems], rows)


def print_skewed_labels(with_peers: bool) -> None:
    texts, labels = text_set("20newsgroups", "train")
    test, truth = text_set("20newsgroups", "test")
    rare = dict.fromkeys(sorted(set(labels))[::4], 30)
    kept = []
    for row in np.random.default_rng(0).permutation(len(texts)):
        rare[labels[row]] = rare.get(labels[row], len(texts)) - 1
        if rare[labels[row]] >= 0:
            kept.append(row)
    texts, labels = [texts[row] for row in kept], [labels[row] for row in kept]
    guesses = {'pusu, `priors="uniform"`': pusu.Classifier(priors="uniform").fit(texts, labels).predict(test)}
    if with_peers:
        guesses["TF-IDF SVM, balanced class weights"] = svm(texts, labels, test, class_weight="balanced")[0]
    rows = [[system, f"{macro_f1(truth, list(guess)):.1f}"] for system, guess in guesses.items()]
    print_table(["20newsgroups, five labels cut to 30 rows", "macro-F1"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peers", action="store_true")
    with_peers = not parser.parse_args().no_peers
    print_accuracy(with_peers)
    print_skewed_labels(with_peers)
    print_strain()

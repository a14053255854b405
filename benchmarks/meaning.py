"""What embeddings add to pusu's default, beside logistic regression on the same vectors.

    python benchmarks/meaning.py [--vectors FILE] [--quick]

It embeds about 43,000 texts, which takes half an hour on one core; --vectors keeps them for the next run.
--quick leaves out the whole sets and the second language.
"""

import argparse
import json
import warnings
from pathlib import Path

import numpy as np
from public_data import text_set
from scoring import Result, print_table, score
from sklearn.linear_model import LogisticRegression

import pusu
from pusu.model.evidence.embedder import SCALE, Embedder, open_embedder

SETS = [
    "sms-spam",
    "youtube-spam",
    "tweeteval-offensive",
    "cold",
    "mr",
    "subj",
    "thucnews-titles",
    "banking77",
]
DRAWS = {100: 5, 1000: 2}  # for each number of examples
POOL, TESTED = 2000, 1100  # of each set's training and test texts
Examples = tuple[list[str], list[str]]


def examples_of(name: str, split: str, most: int | None = None) -> Examples:
    return drawn(text_set(name, split), most, 0)


def drawn(examples: Examples, size: int | None, seed: int) -> Examples:
    texts, labels = examples
    rows = np.random.default_rng(seed).permutation(len(texts))[:size]
    return [texts[row] for row in rows], [labels[row] for row in rows]


def compared(embedder: Embedder, train: Examples, test: Examples) -> list[Result]:
    """The default, the default with embeddings, and logistic regression."""
    results = []
    for model in (pusu.Classifier(), pusu.Classifier(embeddings=embedder)):
        probabilities = model.fit(*train).predict_proba(test[0])
        results.append(score(test[1], model.classes_[probabilities.argmax(1)], probabilities.max(1)))
    regression = LogisticRegression(C=10, max_iter=300).fit(embedder.vectors(train[0]) / SCALE, train[1])
    probabilities = regression.predict_proba(embedder.vectors(test[0]) / SCALE)
    return [*results, score(test[1], regression.classes_[probabilities.argmax(1)], probabilities.max(1))]


def print_few_examples(embedder: Embedder) -> None:
    for size, draws in DRAWS.items():
        accuracies, errors = [], []
        for name in SETS:
            pool, test = examples_of(name, "train", POOL), examples_of(name, "test", TESTED)
            runs = [compared(embedder, drawn(pool, size, seed), test) for seed in range(draws)]
            accuracies.append(np.mean([[result.accuracy for result in run] for run in runs], axis=0))
            errors.append(np.mean([[result.calibration_error for result in run] for run in runs], axis=0))
        rows = [*zip(SETS, accuracies, strict=True), ("**mean**", np.mean(accuracies, axis=0))]
        rows.append(("mean calibration error", np.mean(errors, axis=0)))
        print_figures(f"{size:,} examples", rows)


def print_whole_sets(embedder: Embedder) -> None:
    rows = []
    for name in ("mr", "banking77"):
        results = compared(embedder, examples_of(name, "train"), examples_of(name, "test"))
        rows.append((name, [result.accuracy for result in results]))
    print_figures("all examples", rows)


def print_other_language(embedder: Embedder) -> None:
    from sklearn.metrics import roc_auc_score

    rows = []
    for taught, tested in (("tweeteval-offensive", "cold"), ("cold", "tweeteval-offensive")):
        texts, labels = examples_of(taught, "train", POOL)
        test, truth = examples_of(tested, "test", TESTED)
        row = [f"{taught}, tested on {tested}"]
        for model in (pusu.Classifier(), pusu.Classifier(embeddings=embedder)):
            risks = model.fit(texts, [label == "offensive" for label in labels]).predict_proba(test)[:, 1]
            row.append(f"{roc_auc_score(np.array(truth) == 'offensive', risks):.2f}")
        rows.append(row)
    print_table([f"AUC after {POOL:,} examples of", "pusu", "with embeddings"], rows)


def print_figures(title: str, rows: list) -> None:
    header = [f"accuracy, %, {title}", "pusu", "with embeddings", "logistic regression"]
    print_table(header, [[name, *(f"{figure:.1f}" for figure in figures)] for name, figures in rows])


def embedder_with(kept: Path | None) -> Embedder:
    """The default encoder, which remembers the vectors in this file, or else writes them there."""
    embedder = open_embedder(True)
    if kept and kept.exists():
        stored = np.load(kept)
        embedder.remember(json.loads(stored["texts"].tobytes()), stored["vectors"])
    elif kept:
        texts = []
        for name in SETS:
            is_whole = name in ("mr", "banking77")
            texts += examples_of(name, "train", None if is_whole else POOL)[0]
            texts += examples_of(name, "test", None if is_whole else TESTED)[0]
        with kept.open("wb") as stream:
            np.savez(stream, texts=bytearray(json.dumps(texts).encode()), vectors=embedder.vectors(texts))
    return embedder


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vectors", type=Path, metavar="FILE")
    parser.add_argument("--quick", action="store_true")
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "The number of unique classes")  # 100 examples of 77 labels
    default = embedder_with(args.vectors)
    print_few_examples(default)
    if not args.quick:
        print_whole_sets(default)
        print_other_language(default)

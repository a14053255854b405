"""What labels are worth when `suggest` chooses them in rounds, beside as many random ones.

The pile is a set's training texts, and each model is scored on its test texts.

Run: python benchmarks/labelling.py [--quick]
"""

import random
import statistics
import sys

from public_data import rows_of
from scoring import print_table

import pusu

SETS = ["intents/banking77", "intents/clinc150", "text/thucnews-titles", "text/sms-spam"]
ROUND, ROUNDS = 100, 6
SHOWN = (100, 300, 600)


def split(name, part):
    rows = [row for row in rows_of(f"{name}/{part}") if row["label"] != "oos"]
    return [row["text"] for row in rows], [row["label"] for row in rows]


def fitted(pile, rows):
    texts, labels = pile
    return pusu.Classifier().fit([texts[row] for row in rows], [labels[row] for row in rows])


def at_random(pile, test, seed):
    rows = random.Random(seed).sample(range(len(pile[0])), max(SHOWN))
    return [fitted(pile, rows[:size]).score(*test) for size in SHOWN]


def in_rounds(pile, test, seed):
    """From a cold start: the first round has no model."""
    texts, model, rows, scores = pile[0], None, [], []
    for _ in range(ROUNDS):
        rows += pusu.suggest(model, texts, ROUND, labelled=[texts[row] for row in rows], seed=seed)
        model = fitted(pile, rows)
        if len(rows) in SHOWN:
            scores.append(model.score(*test))
    return scores


def table_rows(sets, seeds):
    for name in sets:
        pile, test = split(name, "train"), split(name, "test")
        for way, choose in (("at random", at_random), ("`suggest`", in_rounds)):
            runs = [choose(pile, test, seed) for seed in range(seeds)]
            means = [f"{100 * statistics.mean(scores):.1f}" for scores in zip(*runs, strict=True)]
            yield [name.split("/")[1], way, *means]


if __name__ == "__main__":
    sets, seeds = (SETS[:1], 1) if "--quick" in sys.argv else (SETS, 3)
    print_table(["accuracy", "chosen", *(f"{size} labels" for size in SHOWN)], table_rows(sets, seeds))

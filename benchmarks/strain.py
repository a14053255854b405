"""The default with little data, repeats, shards, budgets and disguises. accuracy.py runs this."""

import pickle
from random import Random
from statistics import mean

import numpy as np
from disguises import DISGUISES
from public_data import TEXT_SETS, text_set
from scoring import Result, print_table, score
from sklearn.metrics import balanced_accuracy_score

import pusu


def tested(model: pusu.Classifier, test: list[str], truth: list[str]) -> Result:
    probabilities = model.predict_proba(test)
    return score(truth, list(model.classes_[probabilities.argmax(1)]), probabilities.max(1))


def ways_to_learn(texts: list[str], labels: list[str]) -> dict[str, pusu.Classifier]:
    streamed = pusu.Classifier()
    for start in range(0, len(texts), 500):
        streamed.partial_fit(texts[start : start + 500], labels[start : start + 500])
    shards = [pusu.Classifier().fit(texts[shard::10], labels[shard::10]) for shard in range(10)]
    first, *others = pickle.loads(pickle.dumps(shards))
    few = np.random.default_rng(0).permutation(len(texts))[:100]
    hundred = [texts[row] for row in few], [labels[row] for row in few]
    return {
        "`fit`": pusu.Classifier().fit(texts, labels),
        "every row five times": pusu.Classifier().fit(texts * 5, labels * 5),
        "`partial_fit`, 500 rows at a time": streamed,
        "ten stored shards, merged and tuned": first.merge(*others).tune(texts, labels),
        "100 examples": pusu.Classifier().fit(*hundred),
        "100 examples, `multinomial`": pusu.Classifier("multinomial").fit(*hundred),
    }


def print_ways_to_learn() -> None:
    results: dict[str, list[Result]] = {}
    for name in TEXT_SETS:
        test = text_set(name, "test")
        for way, model in ways_to_learn(*text_set(name, "train")).items():
            results.setdefault(way, []).append(tested(model, *test))
    rows = []
    for way, row in results.items():
        pairs = list(zip(row, results["`fit`"], strict=True))
        worst = [
            min(a.accuracy - b.accuracy for a, b in pairs),
            max(a.calibration_error - b.calibration_error for a, b in pairs),
        ]
        means = [mean(result.accuracy for result in row), mean(result.calibration_error for result in row)]
        gaps = ["", ""] if way.startswith("100 examples") else [f"{gap:+.1f}" for gap in worst]
        rows.append([way, *(f"{figure:.1f}" for figure in means), *gaps])
    print_table(
        [
            "learned by",
            "mean accuracy",
            "mean calibration error",
            "worst set against `fit`: accuracy",
            "calibration error",
        ],
        rows,
    )


def blocked(model: pusu.Classifier, texts: list[str]) -> np.ndarray:
    return np.array([verdict.action == "block" for verdict in model.classify_many(texts)])


def print_budgets() -> None:
    rows = []
    for name, bad in [("sms-spam", "spam"), ("youtube-spam", "spam"), ("tweeteval-offensive", "offensive")]:
        model = pusu.Classifier(flag=bad, max_false_positives=0.01).fit(*text_set(name, "train"))
        test, truth = text_set(name, "test")
        stopped, is_bad = blocked(model, test), np.array(truth) == bad
        rows.append([name, f"{stopped[~is_bad].mean():.1%}", f"{stopped[is_bad].mean():.1%}"])
    texts, labels = text_set("sms-spam", "train")
    abuse = [text for text, label in zip(*text_set("cold", "train"), strict=True) if label == "offensive"][
        :100
    ]
    model = pusu.Classifier(max_false_positives=0.01).fit(texts + abuse, labels + ["spam"] * len(abuse))
    titles = blocked(model, text_set("thucnews-titles", "test")[0])
    rows.append(["thucnews-titles, by sms-spam plus 100 bad Chinese texts", f"{titles.mean():.1%}", ""])
    print_table(["with a 1% budget", "good texts blocked", "bad texts blocked"], rows)


def print_disguises() -> None:
    names, kept = ["tweeteval-offensive", "cold"], {disguise: [] for disguise in DISGUISES}
    for name in names:
        model, (test, truth) = pusu.Classifier().fit(*text_set(name, "train")), text_set(name, "test")
        lead = balanced_accuracy_score(truth, model.predict(test)) - 0.5
        for title, disguise in DISGUISES.items():
            random = Random(0)
            guesses = model.predict([disguise(text, random) for text in test])
            kept[title].append(f"{(balanced_accuracy_score(truth, guesses) - 0.5) / lead:.0%}")
    print_table(["lead over chance that is kept", *names], [[title, *row] for title, row in kept.items()])


def print_strain() -> None:
    print_ways_to_learn()
    print_budgets()
    print_disguises()

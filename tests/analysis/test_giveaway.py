import random

import pytest
from support import run

import pusu
from pusu.model.verdicts.giveaway import giveaway_notes

LEAKS = {
    "a category": lambda label, n: {"stayed": "none", "left": f"reason {n % 3}"}[label],
    "being filled": lambda label, n: None if label == "stayed" else ["price", "moved"][n % 2],
    "a number": lambda label, n: n / 7 + 1000 * (label == "left"),
    "a word": lambda label, n: (
        f"the call {n} ended and the account was {'closed' if label == 'left' else 'kept'}"
    ),
}


def customers(leak):
    rng = random.Random(0)
    labels = rng.choices(["stayed", "left"], [3, 1], k=400)
    rows = [
        {"plan": rng.choice("abc"), "age": rng.randrange(70), "extra": leak(label, n)}
        for n, label in enumerate(labels)
    ]
    return rows, labels


@pytest.mark.parametrize("leak", LEAKS)
def test_a_column_that_gives_the_label_away_is_named(leak):
    (note,) = giveaway_notes(pusu.Classifier().fit(*customers(LEAKS[leak])))
    assert "'extra' alone gives the label" in note


@pytest.mark.parametrize("honest", [lambda label, n: f"id{n}", lambda label, n: label if n % 3 else "stayed"])
def test_ids_and_merely_useful_columns_are_not(honest):
    assert giveaway_notes(pusu.Classifier(columns={"extra": "category"}).fit(*customers(honest))) == []


def test_a_gaussian_column_is_named_only_if_it_parts_the_labels():
    model = pusu.Classifier(columns={"extra": "gaussian", "age": "gaussian"}).fit(
        *customers(LEAKS["a number"])
    )
    (note,) = giveaway_notes(model)
    assert "'extra' alone" in note


def test_train_and_evaluate_both_say_so(tmp_path):
    rows, labels = customers(LEAKS["a category"])
    lines = (f"{row['plan']},{row['extra']},{label}\n" for row, label in zip(rows, labels, strict=True))
    (tmp_path / "t.csv").write_text("plan,extra,label\n" + "".join(lines))
    done = run("train", "t.csv", "--all-columns", "-o", "m.pusu", cwd=tmp_path)
    assert "'extra' alone" in done.out + done.err
    assert "'extra' alone" in str(pusu.evaluate(tmp_path / "t.csv", all_columns=True, folds=2))

import csv
import json
import lzma
import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, run, shared

from pusu import Classifier, Filter, read, train
from pusu.errors import OptionError
from pusu.model.suggesting import suggest

COMMENTS = ROOT / "examples/comments.csv"
TOPICS = ["lost card", "reset password", "退款 申请", "delivery late"]


@pytest.fixture(scope="module")
def model():
    return Classifier("multinomial").fit(["furry kitten purr", "furry puppy bark"] * 5, ["cat", "dog"] * 5)


def test_a_cold_start_takes_one_text_of_each_kind_however_common():
    pile = [f"{topic} {n}{kind}" for kind, topic in enumerate(TOPICS) for n in range(60 // (kind + 1) ** 2)]
    assert sorted(pile[position].rsplit(" ", 1)[0] for position in suggest(None, pile, 4)) == sorted(TOPICS)


def test_the_texts_that_the_model_is_torn_about_come_first(model):
    pile = [*(f"kitten purr {n}" for n in range(400)), "kitten bark", "puppy bark", "wholly unknown"]
    assert set(suggest(model, pile, 2)) == {400, 402}


def test_near_copies_of_one_hard_text_do_not_fill_the_batch(model):
    pile = [*(f"kitten bark at the postman {n}" for n in range(50)), "puppy purr today", "puppy purr again"]
    assert sorted(position < 50 for position in suggest(model, pile, 2)) == [False, True]


def test_empty_copied_and_labelled_texts_are_passed_over(model):
    pile = ["", None, float("nan"), "kitten bark", "Kitten  BARK", "puppy purr", "furry"]
    assert sorted(suggest(model, pile, 10, labelled=["FURRY"])) == [3, 5]


def test_a_filter_and_an_unfitted_model_can_suggest(tmp_path):
    pile = read(COMMENTS).texts
    cold = suggest(None, pile, 5)
    with Filter(tmp_path / "filter") as taught:
        assert suggest(taught, pile, 5) == suggest(Classifier(), pile, 5) == cold
        taught.learn_examples(read(COMMENTS).examples[:100])
        assert suggest(taught, pile, 5) != cold


@settings(max_examples=25)
@given(st.lists(st.text("ab 中.", max_size=6), max_size=12), st.integers(1, 15))
def test_positions_are_distinct_and_in_range(model, pile, n):
    chosen = suggest(model, pile, n)
    assert len(set(chosen)) == len(chosen) <= n
    assert all(pile[position].strip() for position in chosen)


@pytest.mark.parametrize("n", [0, -1, 2.5, None])
def test_a_senseless_number_is_refused(n):
    with pytest.raises(OptionError, match="whole number"):
        suggest(None, ["a"], n)


def test_a_path_is_not_taken_for_a_cold_start():
    with pytest.raises(OptionError, match=r"pusu\.load"):
        suggest("model.pusu", ["a"], 1)


def fill_in(path, truth):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    assert {row["label"] for row in rows} == {""}
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, rows[0])
        writer.writeheader()
        writer.writerows(row | {"label": truth[row["text"]]} for row in rows)
    return {row["text"] for row in rows}


def test_rounds_of_suggestions_go_back_into_train_and_never_overwrite_labels(tmp_path):
    comments = read(COMMENTS)
    truth = dict(zip(comments.texts, comments.labels, strict=True))
    with (tmp_path / "pile.csv").open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([("id", "What they wrote"), *enumerate(truth)])
    run("suggest", "pile.csv", "-n", 30, "-o", "1.csv", cwd=tmp_path)
    first = fill_in(tmp_path / "1.csv", truth)
    assert "may hold your labels" in run("suggest", "pile.csv", "-o", "1.csv", cwd=tmp_path, status=2).err
    train(read(tmp_path / "1.csv")).save(tmp_path / "m.pusu")
    run("suggest", "-m", "m.pusu", "pile.csv", "-n", 999, "--skip", "1.csv", "-o", "2.csv", cwd=tmp_path)
    assert fill_in(tmp_path / "2.csv", truth) == truth.keys() - first
    assert train(read(tmp_path / "1.csv", tmp_path / "2.csv")).summary().labels == Counter(comments.labels)


def test_rows_with_a_label_are_passed_over_and_formulas_stay_text():
    out = run("suggest", "-", stdin="text,label\nthank you,ok\n=SUM(A1) now,\n").out
    assert out == "label,text\n,'=SUM(A1) now\n"


def test_on_banking77_chosen_labels_beat_random_ones():
    with lzma.open(shared("intents/banking77/train.jsonl.xz")) as lines:
        rows = [(row["text"], row["label"]) for row in map(json.loads, lines)]
    random.Random(0).shuffle(rows)
    test, (pile, labels) = list(zip(*rows[:1500], strict=True)), zip(*rows[1500:5500], strict=True)
    model, chosen = None, []
    for _ in range(3):
        chosen += suggest(model, pile, 200, labelled=[pile[row] for row in chosen])
        model = Classifier().fit([pile[row] for row in chosen], [labels[row] for row in chosen])
    assert model.score(*test) >= Classifier().fit(pile[:600], labels[:600]).score(*test) + 0.04


def test_a_text_that_was_guarded_for_the_spreadsheet_comes_back_as_it_was(tmp_path):
    texts = ["- where is my card", "@support help", "'=' is broken, and so is '+'", "'tis late"]
    with (tmp_path / "pile.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([("text", "label"), *((text, "+ve") for text in texts)])
    run("suggest", "pile.csv", "-o", "1.csv", cwd=tmp_path)
    assert "'+ve,'@support" in (tmp_path / "1.csv").read_text("utf-8")
    again = read(tmp_path / "1.csv")
    assert (sorted(again.texts), set(again.labels)) == (sorted(texts), {"+ve"})
    assert "no text left" in run("suggest", "pile.csv", "--skip", "1.csv", cwd=tmp_path, status=1).err


@pytest.mark.parametrize(
    ("pile", "options", "header"),
    [
        ("text,Queue\nlost card,\n", ["--label", "queue"], "Queue,text"),
        ("text\nlost card\n", ["--label", "Queue"], "Queue,text"),
        ("text,category\nlost card,\n", [], "category,text"),
    ],
)
def test_the_column_to_fill_in_is_the_piles_own_or_the_one_named(pile, options, header):
    assert run("suggest", "-", *options, stdin=pile).out.splitlines()[0] == header


def test_a_row_of_a_taggers_sheet_that_is_not_filled_in_is_not_learned_as_having_no_tags(tmp_path):
    (tmp_path / "tags.csv").write_text("text,tags\nlate parcel,post\nlate and charged,post;bill\nhello,\n")
    train(read(tmp_path / "tags.csv", label_separator=";")).save(tmp_path / "m.pusu")
    pile = "text\nlate and charged again\nhello there\nlate post\n"
    sheet = run("suggest", "-m", "m.pusu", "-", stdin=pile, cwd=tmp_path).out
    assert "?,late and charged again,bill;post" in sheet.replace("post;bill", "bill;post")
    (tmp_path / "1.csv").write_text(
        sheet.replace("?,hello", ",hello").replace("?,late post", "post,late post")
    )
    filled = read(tmp_path / "1.csv", label_separator=";")
    assert dict(zip(filled.texts, filled.labels, strict=True)) == {"hello there": [], "late post": ["post"]}

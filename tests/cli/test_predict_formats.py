"""What `predict` writes beside its verdicts."""

import csv
import json

import pytest
from support import ROOT, package, run

import pusu

ROWS = [
    {"id": "007", "text": "@ann you idiot", "votes": 0, "seen": False, "mixed": 1},
    {"id": "008", "text": "=thanks", "votes": 2.5, "seen": True, "mixed": "two"},
]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pusu.Classifier().fit(["you idiot", "thanks", "how do I"], ["rude", "kind", "question"]).save("a.pusu")
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in ROWS))


def test_json_lines_carry_the_input_s_columns_unchanged():
    lines = run("predict", "-m", "a.pusu", "in.jsonl", "--json", "--top", 2).out.splitlines()
    results = list(map(json.loads, lines))
    assert [result["input"] for result in results] == ROWS
    assert [(result["id"], result["label"]) for result in results] == [(1, "rude"), (2, "kind")]
    first, second = results[0]["top"]
    assert first == {"label": "rude", "probability": results[0]["probability"]}
    assert second["probability"] < first["probability"]


def test_parquet_carries_the_input_s_columns_with_their_types():
    run("predict", "-m", "a.pusu", "in.jsonl", "-o", "out.parquet")
    table = package("pyarrow.parquet").read_table("out.parquet").to_pydict()
    for name in ("id", "text", "votes", "seen"):
        assert table[name] == [row[name] for row in ROWS]
    assert (table["mixed"], table["predicted_label"]) == (["1", "two"], ["rude", "kind"])


def test_top_adds_columns_for_as_many_labels_as_there_are(tmp_path):
    run("predict", "-m", "a.pusu", "in.jsonl", "--top", 9, "-o", "out.csv")
    first, _ = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert {first[f"label_{rank}"] for rank in (1, 2, 3)} == {"rude", "kind", "question"}
    assert (first["label_1"], "label_4" in first) == ("rude", False)


def test_the_table_shows_zero_and_false():
    with pusu.Filter("rows") as rows:
        rows.learn_many([{"votes": 0, "seen": False}, {"votes": 5, "seen": True}], ["a", "b"])
    assert "0, False" in run("predict", "-m", "rows", "rows").out


@pytest.mark.parametrize("path", ["comments.pusu", "forum"])
def test_unsure_below_holds_for_one_run(path):
    run("train", ROOT / "examples/comments.csv", "--flag", "abusive", "-o", "comments.pusu")
    with pusu.Filter("forum", flag="abusive", base="comments.pusu") as forum:
        forum.add_to_list("block", ["watches"])

    def verdicts(*options):
        lines = run("predict", "-m", path, "--json", *options, stdin="thank you for this\nwatches\n").out
        return list(map(json.loads, lines.splitlines()))

    strict = verdicts("--unsure-below", "1")
    assert (strict[0]["unsure"], verdicts()[0]["unsure"]) == (True, False)
    assert strict[1]["action"] == ("block" if path == "forum" else "review")


def test_the_table_says_why_a_list_blocked_a_text():
    with pusu.Filter("topics", flag=[]) as topics:
        topics.learn_many(["cheap watches", "the late train"] * 2, ["shop", "travel"] * 2, ids=range(4))
        topics.add_to_list("block", ["watches"])
    line = run("predict", "-m", "topics", stdin="cheap watches").out.splitlines()[1]
    assert "block " in line
    assert "is on the block list" in line


def test_texts_of_another_kind_are_noticed():
    comments = ROOT / "examples/comments.csv"
    run("train", comments, "-o", "comments.pusu")
    assert run("predict", "-m", "comments.pusu", comments).err == ""
    foreign = "".join(f"Это совсем другой текст{'а' * number}\n" for number in range(40))
    assert "of another kind" in run("predict", "-m", "comments.pusu", stdin=foreign).err


def test_a_tagger_is_trained_used_explained_evaluated_and_merged_from_the_command_line(tmp_path):
    rows = [("the parcel is late", "delivery"), ("charged twice", "billing"), ("hello there", "")]
    rows.append(("late and charged twice", "delivery#billing"))
    lines = [f"{text} {number},{tags}\n" for number in range(20) for text, tags in rows]
    (tmp_path / "tickets.csv").write_text("text,tags\n" + "".join(lines))
    data = ["tickets.csv", "--label-separator", "#"]
    run("train", *data, "-o", "tags.pusu")
    run("merge", "tags.pusu", "tags.pusu", "-o", "twice.pusu")
    result = json.loads(run("predict", "-m", "tags.pusu", "--json", stdin="late, and charged twice").out)
    assert sorted(result["labels"]) == ["billing", "delivery"]
    assert "billing" in run("predict", "-m", "twice.pusu", "--top", 2, stdin="charged twice").out
    assert "predicted_labels" in run("predict", "-m", "tags.pusu", "tickets.csv", "--format", "csv").out
    assert run("explain", "-m", "tags.pusu", "--tag", "billing", "it is late").out.startswith("not billing")
    assert json.loads(run("evaluate", "-m", "tags.pusu", *data, "--json").out)["micro_f1"] > 0.9
    assert json.loads(run("status", "-m", "tags.pusu", "--json").out)["examples"] == 80
    assert "only for single" in run("train", *data, "--flag", "billing", "-o", "b.pusu", status=2).err
    assert "takes one" in run("learn", "-m", "filter", *data, status=1).err

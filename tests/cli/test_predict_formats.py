"""What `predict` writes beside its verdicts."""

import csv
import json

import pytest
from support import package, run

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

"""Build src/pusu/starters/abuse.pusu from the openly licensed sets in ../shared/data, or in $PUSU_DATA."""

import json
import lzma
import os
from pathlib import Path

import pusu

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("PUSU_DATA") or ROOT.parent / "shared" / "data")
HOSTILE = {"anger", "annoyance", "disgust"}


def rows_of(name: str) -> list[dict]:
    with lzma.open(DATA / f"{name}.jsonl.xz") as lines:
        return [json.loads(line) for line in lines]


def main() -> None:
    rows = [
        row
        for name in ("civil-comments-toxic", "paradetox", "convabuse", "swsr")
        for row in rows_of(f"abuse/{name}")
    ]
    for row in rows_of("text/cold/train"):
        rows.append({"text": row["text"], "label": "abusive" if row["label"] == "offensive" else "ok"})
    for row in rows_of("tags/goemotions/train"):
        if not HOSTILE.intersection(row["labels"]):
            rows.append({"text": row["text"], "label": "ok"})
    model = pusu.Classifier(flag="abusive", max_false_positives=0, max_missed=0.15, min_count=10)
    model.fit([row["text"] for row in rows], [row["label"] for row in rows])
    model.save(ROOT / "src/pusu/starters/abuse.pusu")
    print(model.summary())


if __name__ == "__main__":
    main()

"""The public data sets that the benchmarks read, from ../shared/data or from $PUSU_DATA."""

import json
import lzma
import os
import tarfile
from pathlib import Path

DATA = Path(os.environ.get("PUSU_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data")
TEXT_SETS = [
    "sms-spam",
    "youtube-spam",
    "tweeteval-offensive",
    "cold",
    "mr",
    "subj",
    "imdb",
    "chnsenticorp-hotel",
    "20newsgroups",
    "thucnews-titles",
    "fudan",
]
INTENT_SETS = ["banking77", "clinc150"]


def rows_of(name: str) -> list[dict]:
    """The records of a file of JSON Lines, as in `rows_of("text/cold/train")`."""
    with lzma.open(DATA / f"{name}.jsonl.xz") as lines:
        return [json.loads(line) for line in lines]


def text_set(name: str, split: str) -> tuple[list[str], list[str]]:
    """The texts and labels of a set's "train" or "test" split."""
    if name == "fudan":
        with tarfile.open(DATA / "text/fudan.tar.xz") as tar:
            files = sorted(
                (member.name, tar.extractfile(member).read())
                for member in tar
                if member.isfile() and f"/{split}/" in member.name
            )
        texts = [content.decode("gb18030", "replace") for _, content in files]
        return texts, [path.split("/")[-2] for path, _ in files]
    folder = "intents" if name in INTENT_SETS else "text"
    rows = rows_of(f"{folder}/{name}/{split}")
    return [row["text"] for row in rows], [row["label"] for row in rows]

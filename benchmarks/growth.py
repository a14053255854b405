"""How time and memory grow with the input, the vocabulary and the labels. speed.py runs this."""

import json
import time
from pathlib import Path
from random import Random

from measuring import best_time, command_memory, extra_memory
from public_data import text_set
from scoring import print_table

import pusu


def write_copies(path: Path, copies: int, growing: bool) -> None:
    """imdb again and again. If `growing`, each copy respells one word in twenty in a way of its own."""
    random, (texts, labels) = Random(0), text_set("imdb", "train")
    with path.open("w") as stream:
        for copy in range(copies):
            ending = "q" + "abcdefghij"[copy]
            for text, label in zip(texts, labels, strict=True):
                words = text.split()
                for at in random.sample(range(len(words)), len(words) // 20 if growing and copy else 0):
                    words[at] += ending
                stream.write(json.dumps({"text": " ".join(words), "label": label}) + "\n")


def print_growth(folder: Path) -> None:
    rows, source, model = [], folder / "copies.jsonl", folder / "m.pusu"
    for title, copies, growing, options in [
        ("imdb", 1, False, []),
        ("ten times, the same vocabulary", 10, False, []),
        ("ten times, a growing vocabulary", 10, True, []),
        ("the same, with `--max-memory 300MB`", 10, True, ["--max-memory", "300MB"]),
    ]:
        if not options:
            write_copies(source, copies, growing)
        start = time.perf_counter()
        memory = command_memory("train", source, "-o", model, *options)
        seconds, features = time.perf_counter() - start, pusu.load(model).summary().features
        rows.append(
            [
                title,
                f"{source.stat().st_size / 1e6:.0f} MB",
                f"{features:,}",
                f"{seconds:.1f} s",
                f"{memory:.0f} MB",
            ]
        )
    print_table(["`pusu train`", "input", "features", "time", "peak memory"], rows)

    living, (texts, labels) = pusu.Classifier().fit(*text_set("imdb", "train")), text_set("imdb", "test")

    def teach_and_ask() -> None:
        for text, label in zip(texts[::4], labels[::4], strict=True):
            living.partial_fit([text], [label]).classify(text)

    each = best_time(teach_and_ask, 1) / len(texts[::4])
    rows = [["`partial_fit` of one text, then `classify`, retuning included", f"{1000 * each:.2f} ms"]]
    for count in (2, 1000):
        seconds = best_time(lambda k=count: pusu.Classifier().fit(texts, [n % k for n in range(25_000)]), 3)
        rows.append([f"`fit` with {count:,} random labels: time", f"{seconds:.2f} s"])
        setup = f"texts = speed.text_set('imdb', 'train')[0]; labels = [n % {count} for n in range(25_000)]"
        rows.append(
            [
                f"`fit` with {count:,} random labels: peak memory",
                f"{extra_memory('speed.fit(texts, labels)', setup):.0f} MB",
            ]
        )
    print_table(["on imdb", ""], rows)

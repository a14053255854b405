"""The cost of `compare` beside training, its false alarms, and what cutting Chinese into words does.

Run: python benchmarks/compare.py [speed] [halves] [words]
"""

import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from public_data import DATA, text_set

import pusu

TRIALS = 20
WORD_OPTIONS = {
    "characters (the default)": {},
    '`stop_words="chinese"`': {"stop_words": "chinese"},
    '`tokenizer="words"`': {"tokenizer": "words"},
    "words, with stop words": {"tokenizer": "words", "stop_words": "chinese"},
    'words, with `pos=["n", "v", "ns"]`': {"tokenizer": "words", "pos": ["n", "v", "ns"]},
}


def print_table(header, rows):
    for row in (header, ["---"] * len(header)):
        print("| " + " | ".join(row) + " |")
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)
    print()


def seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def speed():
    texts, labels = text_set("imdb", "train")
    with tempfile.TemporaryDirectory() as folder:
        model, page = Path(folder, "imdb.pusu"), Path(folder, "imdb.html")
        jobs = {
            "train and save": lambda: pusu.Classifier().fit(texts, labels).save(model),
            "compare": lambda: pusu.compare(texts, labels),
            "compare and write the report": lambda: pusu.compare(texts, labels).report(page),
            "the same, with English stop words": lambda: pusu.compare(
                texts, labels, stop_words="english"
            ).report(page),
        }
        rounds = [[seconds(job) for job in jobs.values()] for _ in range(3)]
        times = [statistics.median(column) for column in zip(*rounds, strict=True)]
        rows = ([job, f"{took:.2f}", f"{took / times[0]:.1f}"] for job, took in zip(jobs, times, strict=True))
        print_table(["imdb, 25,000 reviews", "seconds", "times training"], rows)
        print(f"The report takes {page.stat().st_size / 1e6:.2f} MB.\n")


def halves():
    def trials(path):
        texts = pusu.read(("feed", path)).texts
        results = []
        for seed in range(TRIALS):
            shuffled, middle = random.Random(seed).sample(texts, len(texts)), len(texts) // 2
            results.append(pusu.compare({"a": shuffled[:middle], "b": shuffled[middle:]}, seed=seed))
        same = sum(result.verdict == "no real difference" for result in results)
        quiet = sum(not result.vocabulary.beyond_chance.any() for result in results)
        return [path.name, str(len(texts)), f"{same} of {TRIALS}", f"{quiet} of {TRIALS}"]

    header = ["two random halves of", "entries", '"no real difference"', "every word marked as chance"]
    print_table(header, map(trials, sorted((DATA / "feeds").iterdir())))
    result = pusu.compare({name: DATA / f"feeds/{name}.rss" for name in ("guardian", "macworld")})
    print(f"guardian against macworld: {result.verdict}. {result.error_sentence()}\n")


def words():
    sets = {name: (text_set(name, "train"), text_set(name, "test")) for name in ("fudan", "thucnews-titles")}

    def accuracies(name):
        scores = (
            pusu.Classifier(**WORD_OPTIONS[name]).fit(*train).score(*test) for train, test in sets.values()
        )
        return [name, *(f"{100 * score:.1f}" for score in scores)]

    print_table(["accuracy, %", *sets], map(accuracies, WORD_OPTIONS))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, halves, words)}
    for name in sys.argv[1:] or parts:
        parts[name]()

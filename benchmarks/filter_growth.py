"""What one lesson and one verdict cost in a filter of 1,000 lessons and in one of 100,000.

Run: python benchmarks/filter_growth.py [--quick]

--quick takes 20,000 lessons for the large filter.
"""

import itertools
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from measuring import seconds
from public_data import text_set
from scoring import print_table

import pusu
from pusu.moderation.queue import Queue

SIZES = [1_000, 20_000 if "--quick" in sys.argv else 100_000]
GROWTH = 0.11  # each filter grows by this share, so that its time includes a retuning
PROCESSES = 15
FORGOTTEN = 20  # one by one; enough for the large filter to retune twice


def comments(count: int) -> list[tuple[str, str]]:
    """Distinct comments, each two real ones of one label joined, in English and Chinese."""
    chance, pools = random.Random(0), []
    for name in ("tweeteval-offensive", "cold"):
        pairs = list(zip(*text_set(name, "train"), strict=True))
        good, bad = sorted({label for _, label in pairs}, key=lambda label: label == "offensive")
        pools += [([text for text, label in pairs if label == good], "ham")]
        pools += [([text for text, label in pairs if label == bad], "spam")]
    made: dict[str, str] = {}
    while len(made) < count:
        texts, label = chance.choice(pools)
        made[" ".join(chance.sample(texts, 2))] = label
    return list(made.items())


def command(stdin: str, *words: object) -> None:
    line = [sys.executable, "-m", "pusu", *map(str, words)]
    subprocess.run(line, input=stdin.encode(), check=True, capture_output=True)


def longest_stall(path: Path, stream: list[tuple[str, str]], probe: str) -> float:
    """The longest gap between a server's verdicts while it is taught enough to retune, and then forgets."""
    with pusu.Filter(path, background=True) as server:

        def teach() -> None:
            for start in range(0, len(stream), 20):
                server.learn_many(*zip(*stream[start : start + 20], strict=True))
            server.forget(next(iter(server)).id)

        teacher = threading.Thread(target=teach)
        teacher.start()
        longest = 0.0
        while teacher.is_alive():
            longest = max(longest, seconds(lambda: (server.classify(probe), time.sleep(0.001))))
    return longest


def deleting_a_comment(forum: pusu.Filter, probes: list[str]) -> float:
    """The median time that it takes to erase a comment that waits."""
    forum.add_to_list("review", ["hold this"])
    queue = Queue(forum)
    for id, probe in enumerate(probes[:FORGOTTEN]):
        queue.moderate(f"comment-{id}", f"hold this {probe}")
    return statistics.median(seconds(queue.withdraw, f"comment-{id}") for id in range(FORGOTTEN))


def measure(path: Path, size: int, lessons: list[tuple[str, str]], probes: list[str]) -> dict[str, float]:
    step = int(size * GROWTH)
    with pusu.Filter(path) as taught:
        taught.learn_many(*zip(*lessons[:size], strict=True), [f"post-{number}" for number in range(size)])
        taught.classify_many(probes)
        verdict = statistics.mean(seconds(taught.classify, probe) for probe in probes)
        lesson = statistics.mean(seconds(taught.learn, *pair) for pair in lessons[size : size + step])
        oldest = [each.id for each in itertools.islice(taught, FORGOTTEN)]
        forgettings = [seconds(taught.forget, id) for id in oldest]
        deletion = deleting_a_comment(taught, probes)
    return {
        "one lesson, `Filter.learn`, amortised": lesson,
        "one verdict, `Filter.classify`": verdict,
        "forgetting one old lesson, and erasing it": statistics.median(forgettings),
        "the same, with the retunings amortised": statistics.mean(forgettings),
        "deleting one waiting comment": deletion,
        "a server's longest stall while it retunes": longest_stall(
            path, lessons[size + step : size + 3 * step], probes[0]
        ),
    }


def per_process(paths: list[Path], probes: list[str], *words: str) -> list[float]:
    """A command's median time on each filter. They take turns, so that other load falls on both alike."""
    mails = [f"From: a@example.org\nSubject: hello\n\n{probe}\n" for probe in probes[:PROCESSES]]
    rounds = [[seconds(command, mail, *words, "-m", path) for path in paths] for mail in mails]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def main() -> None:
    lessons = comments(int(SIZES[-1] * (1 + 3 * GROWTH)) + 2_000)
    probes = [text for text, _ in lessons[-2_000:]]
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, str(size)) for size in SIZES]
        small, large = (measure(*pair, lessons, probes) for pair in zip(paths, SIZES, strict=True))
        for name, words in [("lesson", ["learn", "ham=-"]), ("verdict", ["filter"])]:
            row = f"one {name}, a `pusu {words[0]}` process"
            small[row], large[row] = per_process(paths, probes, *words)
    rows = []
    for name in small:
        before, after = small[name] * 1000, large[name] * 1000
        rows.append([name, f"{before:,.2f}", f"{after:,.2f}", f"{after / before:.1f}"])
    print_table(["", *(f"{size:,} lessons, ms" for size in SIZES), "ratio"], rows)


if __name__ == "__main__":
    main()

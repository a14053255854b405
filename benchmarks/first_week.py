"""How quickly an empty filter learns from a moderator, in the queue's order and in random order.

Each run loads a set's training texts into the queue unlabelled. The set's own labels stand in for the
moderator, who decides ten comments at a time, as the review page shows them. Accuracy is on the test split.

    python benchmarks/first_week.py [--runs 5]
"""

import argparse
import random
import statistics
import tempfile
from pathlib import Path

from public_data import text_set

import pusu
from pusu.moderation.queue import Queue
from pusu.moderation.trust import trust

SETS = {"youtube-spam": "spam", "cold": "offensive"}
CHECKPOINTS = (100, 300, 1000)
PAGE = 10


def first_week(name, in_queue_order, seed):
    """The accuracy at each checkpoint, and the number of decisions at which the filter was first trusted."""
    truth = dict(zip(*text_set(name, "train"), strict=True))
    past = random.Random(seed).sample(
        list(truth), min(len(truth) * 9 // 10, 10_000)
    )  # another forum each run
    test_texts, test_labels = text_set(name, "test")
    accuracies, trusted_at = [], float("inf")
    with tempfile.TemporaryDirectory() as scratch, pusu.Filter(Path(scratch), flag=SETS[name]) as forum:
        queue = Queue(forum)
        queue.add_past(past)
        for done in range(PAGE, CHECKPOINTS[-1] + 1, PAGE):
            texts = [c.text for c in queue.upcoming(PAGE)] if in_queue_order else past[done - PAGE : done]
            queue.teach(texts, [truth[text] for text in texts], [None] * len(texts))
            if trust(forum).trusted:
                trusted_at = min(trusted_at, done)
            if done in CHECKPOINTS:
                accuracies.append(100 * forum.model.score(test_texts, test_labels))
    return accuracies, trusted_at


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    runs = parser.parse_args().runs
    print(f"| set | order | {' | '.join(f'after {n:,}' for n in CHECKPOINTS)} | trusted after |")
    print("|---" * (len(CHECKPOINTS) + 3) + "|")
    for name in SETS:
        for order in ("queue", "random"):
            results = [first_week(name, order == "queue", seed) for seed in range(runs)]
            accuracies, trusted = zip(*results, strict=True)
            cells = [
                f"{statistics.mean(column):.1f} ({min(column):.1f} to {max(column):.1f})"
                for column in zip(*accuracies, strict=True)
            ]
            print(
                f"| {name} | {order} | {' | '.join(cells)} | {statistics.median(trusted):,.0f} |", flush=True
            )


if __name__ == "__main__":
    main()

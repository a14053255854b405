"""A new forum's first month, with and without the starter; and how fast the queue's order teaches.

month: each day brings comments of which one in ten is bad. That evening a moderator, for whom the set's own
labels stand in, decides all that wait and restores wrong blocks. Readers report a third of the bad comments
that got through. The starter never saw these texts.

order: the training texts are loaded as past comments, and decided ten at a time.

    python benchmarks/first_week.py [month] [order] [--runs 3] [--sets NAME...]
"""

import argparse
import random
import statistics
import tempfile
from collections import Counter
from contextlib import closing

from public_data import text_set

import pusu
from pusu.moderation.deciding import decide, teach
from pusu.moderation.queue import Queue
from pusu.moderation.trays import Trays

# The split that feeds each month, its bad label, and the comments a day that it has enough good texts for.
STREAMS = {
    "tweeteval-offensive": ("train", "offensive", 200),
    "cold": ("test", "offensive", 120),
    "sms-spam": ("train", "spam", 130),
}
BASES = (None, "starter:abuse")
WEEKS = 4
BAD_SHARE = 0.1
REPORTED_SHARE = 1 / 3
ORDER_SETS = {"youtube-spam": "spam", "cold": "offensive"}
CHECKPOINTS = (100, 300, 1000)
PAGE = 10


def days_of(name, rng):
    """For each day, its comments as (text, whether it is bad)."""
    split, bad_label, daily = STREAMS[name]
    truth = {text: label == bad_label for text, label in zip(*text_set(name, split), strict=True)}
    count = 7 * WEEKS * daily
    bad = rng.sample([text for text in truth if truth[text]], round(BAD_SHARE * count))
    good = rng.sample([text for text in truth if not truth[text]], count - len(bad))
    comments = [(text, truth[text]) for text in rng.sample(bad + good, count)]
    return [comments[start : start + daily] for start in range(0, count, daily)]


def one_day(queue, day, comments, rng):
    """How many good and bad comments were passed, held and blocked. A held one is one that a person read."""
    trays, outcomes = Trays(queue), Counter()
    truth = {f"{day}-{place}": comment for place, comment in enumerate(comments)}
    actions = {id: queue.moderate(id, text).action for id, (text, _) in truth.items()}
    read = set()
    while cards := trays.upcoming(len(comments)).cards:
        ids = [card.comment.id for card in cards]
        labels = ["abusive" if truth[id][1] else "ok" for id in ids]
        teach(queue.filter, [truth[id][0] for id in ids], labels, ids)
        read.update(ids)
    blocks = {card.comment.id: card.comment.number for card in trays.blocks(len(comments)).cards}
    for id, (text, is_bad) in truth.items():
        action = "review" if id in read else "block" if id in blocks else "pass"
        assert actions[id] in (action, "review")
        outcomes[is_bad, action] += 1
        if action == "block" and not is_bad:
            decide(queue.filter, blocks[id], "pass")
        elif action == "pass" and is_bad and rng.random() < REPORTED_SHARE:
            queue.report(id, text, "block")
    return outcomes


def month(name, base, seed):
    """Each day's outcomes."""
    rng = random.Random(seed)
    options = {"base": base} if base else {}
    with (
        tempfile.TemporaryDirectory() as scratch,
        pusu.Filter(scratch, flag="abusive", **options) as forum,
        closing(Queue(forum)) as queue,
    ):
        return [one_day(queue, day, comments, rng) for day, comments in enumerate(days_of(name, rng))]


def share(outcomes, action, sides):
    """The percentage of the comments of these sides that met this action."""
    total = sum(count for (is_bad, _), count in outcomes.items() if is_bad in sides)
    return 100 * sum(outcomes[is_bad, action] for is_bad in sides) / total


def print_months(names, runs):
    print("| set | base | week | held, % | bad passed, % | bad blocked, % | good blocked, % |")
    print("|---" * 7 + "|")
    for name in names:
        for base in BASES:
            months = [month(name, base, seed) for seed in range(runs)]
            for week in range(WEEKS):
                outcomes = sum((day for days in months for day in days[7 * week : 7 * week + 7]), Counter())
                held, missed = share(outcomes, "review", (False, True)), share(outcomes, "pass", (True,))
                caught, wronged = share(outcomes, "block", (True,)), share(outcomes, "block", (False,))
                figures = f"{held:.0f} | {missed:.1f} | {caught:.0f} | {wronged:.2f}"
                print(f"| {name} | {base or 'none'} | {week + 1} | {figures} |", flush=True)


def accuracies_in_order(name, in_queue_order, seed):
    """The test accuracy at each checkpoint."""
    truth = dict(zip(*text_set(name, "train"), strict=True))
    past = random.Random(seed).sample(list(truth), min(len(truth) * 9 // 10, 10_000))
    accuracies = []
    with tempfile.TemporaryDirectory() as scratch, pusu.Filter(scratch, flag=ORDER_SETS[name]) as forum:
        queue = Queue(forum)
        queue.add_past(past)
        for done in range(PAGE, CHECKPOINTS[-1] + 1, PAGE):
            texts = past[done - PAGE : done]
            if in_queue_order:
                texts = [card.comment.text for card in Trays(queue).upcoming(PAGE).cards]
            teach(forum, texts, [truth[text] for text in texts], [None] * len(texts), new_label=True)
            if done in CHECKPOINTS:
                accuracies.append(100 * forum.model.score(*text_set(name, "test")))
    return accuracies


def print_orders(runs):
    print(f"| set | order | {' | '.join(f'after {count:,}' for count in CHECKPOINTS)} |")
    print("|---" * (len(CHECKPOINTS) + 2) + "|")
    for name in ORDER_SETS:
        for order in ("queue", "random"):
            results = [accuracies_in_order(name, order == "queue", seed) for seed in range(runs)]
            cells = [f"{statistics.mean(column):.1f}" for column in zip(*results, strict=True)]
            print(f"| {name} | {order} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["month", "order"])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--sets", nargs="+", choices=STREAMS, default=list(STREAMS))
    args = parser.parse_args()
    if "month" in args.parts:
        print_months(args.sets, args.runs)
    if "order" in args.parts:
        print_orders(args.runs)

"""A month of a blog that speaks Akismet's API, starts with no lessons, and only reports mistakes.

    python benchmarks/akismet_month.py

1,400 training texts arrive in a seeded order, spread evenly over 30 days. Each evening the owner reports that
day's missed spam and wrongly blocked comments: all of them, or four in five.
"""

import random
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from unittest import mock

from public_data import text_set
from scoring import print_table

import pusu
from pusu.moderation.queue import Queue
from pusu.moderation.reporting_sites import ReportingSite

COMMENTS = 1_400
DAYS = 30
DAY = 24 * 3600


def month(folder, name, share_reported):
    chance = random.Random(0)
    comments = chance.sample(list(zip(*text_set(name, "train"), strict=True)), COMMENTS)
    weeks, start = defaultdict(Counter), time.time()
    with pusu.Filter(folder / f"{name}-{share_reported}") as blog:
        queue = Queue(blog)
        site = ReportingSite(queue, "site")
        for day in range(DAYS):
            with mock.patch("time.time", return_value=start + day * DAY):
                answers = [(text, label, site.is_blocked(text)) for text, label in comments[day::DAYS]]
                for text, label, blocked in answers:
                    weeks[min(day // 7, 3)][label == "spam", blocked] += 1
                    if blocked != (label == "spam") and chance.random() < share_reported:
                        site.report(text, "pass" if blocked else "block")
        queue.close()
    blocked = [seen[True, True] / (seen[True, True] + seen[True, False]) for seen in weeks.values()]
    total = sum(weeks.values(), Counter())
    mistakes = f"{total[False, True]} of {total[False, True] + total[False, False]:,}"
    return [name, f"{share_reported:.0%}", *(f"{share:.0%}" for share in blocked), mistakes]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            ["set", "mistakes reported", "spam blocked in week 1", "2", "3", "4", "good texts blocked"],
            (
                month(Path(scratch), name, share)
                for name in ("youtube-spam", "sms-spam")
                for share in (1.0, 0.8)
            ),
        )

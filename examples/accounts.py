"""The classic worked example: is an account real, given its posts, its friends and its avatar?

The rows are generated, not observed. 89% are real, and the three values of the account in question have
exactly the probabilities 0.5, 0.7 and 0.2 among real accounts, and 0.1, 0.2 and 0.9 among fake ones.

    python examples/accounts.py [FILE.csv]    # also writes the rows, if given a file
"""

import csv
import math
import sys
from pathlib import Path

import pusu

BINS = {"posts_per_day": [0.05, 0.2], "friends_per_day": [0.1, 0.8]}
ACCOUNT = {"posts_per_day": 0.1, "friends_per_day": 0.2, "real_avatar": "no"}


def accounts():
    """Each of the three values goes by its own digit of the row's number, so that they are independent."""
    rows, labels = [], []
    for label, size, (posts, friends, no_avatar) in [("real", 8900, (5, 7, 2)), ("fake", 1100, (1, 2, 9))]:
        for number in range(size):
            first, second = number % 10, number // 10 % 10
            third = (first + second + number // 100) % 10
            rows.append(
                {
                    "posts_per_day": 0.1 if first < posts else (0.01, 0.9)[number % 2],
                    "friends_per_day": 0.2 if second < friends else (0.02, 3.0)[number % 2],
                    "real_avatar": "no" if third < no_avatar else "yes",
                }
            )
            labels.append(label)
    return rows, labels


if __name__ == "__main__":
    rows, labels = accounts()
    model = pusu.Classifier("multinomial", alpha=0, columns=BINS).fit(rows, labels)
    explanation = model.explain(ACCOUNT)
    for label, score in explanation.scores.items():
        print(f"P({label}) x P(account | {label}) = {math.exp(score):.3g}")
    print(f"P(real | account) = {explanation.verdict.probabilities['real']:.5f}")
    print(explanation)
    for path in sys.argv[1:]:
        with Path(path).open("w", newline="") as stream:
            writer = csv.writer(stream)
            writer.writerow([*ACCOUNT, "label"])
            writer.writerows([*row.values(), label] for row, label in zip(rows, labels, strict=True))

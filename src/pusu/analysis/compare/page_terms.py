"""The terms that a comparison's page holds: as many as fit, each with an example."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pusu.analysis.compare.differences import Differences
from pusu.analysis.compare.folding import fold, folded_characters
from pusu.analysis.compare.quotes import Quote, chinese_in, terms_in
from pusu.analysis.compare.terms import Key
from pusu.analysis.report.html import size
from pusu.analysis.report.page import script_json

BARS = 20  # for each group
PLOTTED = 1200  # terms; these get several long examples, and the rest one short one
MOST_CELLS = 30_000  # terms times groups
LONG_QUOTE, SHORT_QUOTE = 170, 70  # columns
FOLDING_BYTES = 50_000  # kept free for the table by which the page folds what is typed into its search box


class PageTerms:
    """`data` is what `compare.js` reads, and `spellings` has the table's rows that it holds, in its order."""

    def __init__(self, result: Differences, groups: list[int], budget: int) -> None:
        self._result, self._groups = result, groups
        self._room = budget - FOLDING_BYTES
        self._sentences: dict[str, int] = {}
        self._at_no_cost: dict[tuple[Key, int], Quote] = {}  # by term and group, in sentences already held
        self._wanted = set(result.terms.keys)
        self.spellings: dict[int, str] = {}
        entries: list[list[Any]] = []
        for row, users, figures in self._figures(self._ranked()):
            entry = self._entry(row, users, figures, is_plotted=len(entries) < PLOTTED)
            if self._room < 0:
                break
            if entry:
                entries.append(entry)
                self.spellings[row] = entry[0]
        self.data = {"terms": entries, "sentences": list(self._sentences), "folding": self._folding()}

    def _ranked(self) -> list[int]:
        """The most telling terms and the commonest words, in turn."""
        table = self._result.terms
        rank = np.full(len(table.keys), np.inf)
        rank[: table.words] = np.arange(table.words) + BARS * len(self._groups) / 2
        for group in self._groups:
            telling = table.telling(group, len(table.keys))
            rank[telling] = np.minimum(rank[telling], np.arange(len(telling)) * len(self._groups) / 2)
        rank[table.words :] = np.minimum(rank[table.words :], PLOTTED + np.arange(len(rank) - table.words))
        ranked: list[int] = np.lexsort((-table.totals, rank))[: MOST_CELLS // len(self._groups)].tolist()
        return ranked

    def _figures(self, rows: list[int]) -> Iterator[tuple[int, list[int], list[Any]]]:
        """Each row, the groups that use its term (that to which it leans first), and its entry's figures."""
        table, cells = self._result.terms, np.ix_(rows, self._groups)
        z, counts = table.z[cells], table.counts[cells]
        is_real = np.where(z > 0, table.beyond_chance[cells], table.lacking_beyond_chance()[cells])
        bits = is_real @ (1 << np.arange(len(self._groups)))
        columns = [column.tolist() for column in (table.totals[rows], counts, z.round(2), bits)]
        leanings = np.argsort(-z, kind="stable").tolist()
        for row, leaning, total, used, leans, beyond in zip(rows, leanings, *columns, strict=True):
            if users := [user for user in leaning if used[user]]:
                yield row, users, [total, used, leans, beyond]

    def _entry(self, row: int, users: list[int], figures: list[Any], is_plotted: bool) -> list[Any] | None:
        """[spelling, entries in all, count per group, z per group, a bit per group: beyond chance, examples].

        An example is [group, sentence, start, end]. A term without any gets no entry.
        """
        if is_plotted:
            quotes = [(users[0], quote) for quote in self._sought(row, users[0], 3, LONG_QUOTE)]
            quotes += [(user, quote) for user in users[1:2] for quote in self._one_quote(row, user)]
        else:
            quotes = [(users[0], quote) for quote in self._one_quote(row, users[0])]
        if not quotes:
            return None
        spelling = self._result.spelling(row, [quote for user, quote in quotes if user == quotes[0][0]])
        examples = [
            [user, self._stored(quote.sentence, user), quote.start, quote.end] for user, quote in quotes
        ]
        entry = [spelling, *figures, examples]
        self._room -= size(script_json(entry)) + 1
        return entry

    def _one_quote(self, row: int, user: int) -> list[Quote]:
        held = self._at_no_cost.get((self._result.terms.keys[row], user))
        return [held] if held else self._sought(row, user, 1, SHORT_QUOTE)

    def _sought(self, row: int, user: int, most: int, columns: int) -> list[Quote]:
        return [quote.within_columns(columns) for quote in self._result.quotes(row, self._groups[user], most)]

    def _stored(self, sentence: str, user: int) -> int:
        """The sentence's number. Once it is on the page, it is an example of all its other terms too."""
        if sentence not in self._sentences:
            self._room -= size(script_json(sentence)) + 1
            if self._room < 0:
                return -1
            self._sentences[sentence] = len(self._sentences)
            found = list(chinese_in(sentence)) or terms_in(sentence, self._result.cut)
            for key, (start, end) in found:
                if key in self._wanted and (key, user) not in self._at_no_cost:
                    self._at_no_cost[key, user] = Quote(sentence, start, end)
        return self._sentences[sentence]

    def _folding(self) -> list[str]:
        """Characters that may be typed, and what each is read as, for those that the page's terms have."""
        used = set(fold("".join(self.spellings.values())))
        pairs = {typed: read for typed, read in folded_characters().items() if read in used}
        return ["".join(pairs), "".join(pairs.values())]

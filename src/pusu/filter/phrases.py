"""A filter's lists of phrases to block, review or allow, which overrule the model.

A phrase is matched as whole tokens after the model's own normalising, so "ass" is not found in "class",
while "idiot" is found in "1D10T" and "傻瓜" in "傻*瓜".
"""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple, TypeAlias

from pusu.errors import InputError
from pusu.features.items import TEXT_FIELD, Item
from pusu.features.text._tokenizer import Tokenizer
from pusu.features.text._words import Words
from pusu.model.verdicts.verdict import Verdict

ListName: TypeAlias = Literal["block", "review", "allow"]

MAX_PHRASES = 100_000
MAX_PHRASE_LENGTH = 200

_ACTIONS = {"block": "block", "review": "review", "allow": "pass"}  # strictest first
_CLAUSE_MARKS = frozenset(",;:!?。、")  # "真傻，瓜很甜" does not say "傻瓜"
_MAX_FILLERS = 3  # marks put inside a phrase to hide it
_NO_WORDS = Words()
_Token: TypeAlias = tuple[str, str, int, int]  # spelling, kind, and start and stop in the folded text


class Phrase(NamedTuple):
    number: int
    phrase: str
    list: ListName


class Match(NamedTuple):
    phrase: str
    list: ListName
    field: str
    start: int
    end: int


class _Node(dict[str, "_Node"]):
    """A trie of tokens."""

    phrase: Phrase | None = None


class Phrases:
    """The three lists as they stood at one moment."""

    def __init__(self, phrases: Iterable[Phrase] = ()) -> None:
        self.all = list(phrases)
        self._root = _Node()
        for phrase in self.all:
            node = self._root
            for spelling in _spellings(phrase.phrase):
                node = node.setdefault(spelling, _Node())
            node.phrase = phrase

    @classmethod
    def load(cls, db: sqlite3.Connection, current: "Phrases | None" = None) -> "Phrases":
        """Read the lists, or return `current` if they have not changed."""
        if current is not None:
            # Rows are never updated nor numbers reused, so any change moves one of these two.
            query = "SELECT (SELECT count(*) FROM phrases), (SELECT max(number) FROM phrases)"
            latest = current.all[-1].number if current else None
            if tuple(db.execute(query).fetchone()) == (len(current), latest):
                return current
        rows = db.execute("SELECT number, phrase, list FROM phrases ORDER BY number")
        return cls(Phrase(*row) for row in rows)

    def __len__(self) -> int:
        return len(self.all)

    def matches(self, item: Item) -> list[Match]:
        """Every listed phrase in the item, but for those that lie inside a longer, allowed one."""
        if not self.all:
            return []
        if isinstance(item, str):
            return self._search(TEXT_FIELD, item)
        parts = item.items() if isinstance(item, Mapping) else ()
        return [
            match for field, text in parts if isinstance(text, str) for match in self._search(field, text)
        ]

    def apply(self, item: Item, verdict: Verdict) -> Verdict:
        """The verdict with the action of the strictest list that matches, and a reason naming the phrase."""
        found = self.matches(item)
        if not found:
            return verdict
        match = min(found, key=lambda match: list(_ACTIONS).index(match.list))
        reason = f'the phrase "{match.phrase}" is on the {match.list} list'
        return verdict._replace(action=_ACTIONS[match.list], reason=reason)

    def _search(self, field: str, text: str) -> list[Match]:
        tokenizer, root = _tokenizer(), self._root
        tokens = tokenizer.spell(text, True, False)
        found = [
            Match(phrase.phrase, phrase.list, field, *tokenizer.place(token[2], stop))
            for index, token in enumerate(tokens)
            if token[0] in root
            for phrase, stop in _walk(root, tokens, index)
        ]
        return found and list(_unexcused(found))


def add_phrases(db: sqlite3.Connection, name: ListName, phrases: Iterable[str]) -> None:
    """Put phrases on a list, moving any that are on another."""
    for typed in phrases:
        phrase = " ".join(typed.split())
        key = " ".join(_spellings(phrase))
        if not key or len(phrase) > MAX_PHRASE_LENGTH:
            raise InputError(f"a phrase must have 1 to {MAX_PHRASE_LENGTH} visible characters")
        db.execute("REPLACE INTO phrases (key, phrase, list) VALUES (?, ?, ?)", (key, phrase, name))
    if db.execute("SELECT count(*) FROM phrases").fetchone()[0] > MAX_PHRASES:
        raise InputError(f"the lists hold at most {MAX_PHRASES:,} phrases")


def remove_phrase(db: sqlite3.Connection, number: int) -> bool:
    return db.execute("DELETE FROM phrases WHERE number = ?", (number,)).rowcount > 0


def _tokenizer() -> Tokenizer:
    """One that sees through disguises and drops nothing. Its plain tuples are quicker than `tokenize`."""
    return Tokenizer(True, True, 1, _NO_WORDS, 1, 1)


def _spellings(phrase: str) -> list[str]:
    """A host is left out, as its words and dots follow it as tokens of their own."""
    return [spelling for spelling, kind, _, _ in _tokenizer().spell(phrase, False, False) if kind != "host"]


def _walk(node: _Node, tokens: list[_Token], first: int) -> list[tuple[Phrase, int]]:
    """The phrases that start at a token, each with the place where it stops."""
    found, fillers = [], 0
    for index in range(first, len(tokens)):
        spelling, kind, _, stop = tokens[index]
        if spelling in node:
            node, fillers = node[spelling], 0
            if node.phrase:
                found.append((node.phrase, stop))
        elif kind in ("punctuation", "emoji") and fillers < _MAX_FILLERS and not _ends_clause(tokens, index):
            fillers += 1
        elif kind != "host":
            break
    return found


def _ends_clause(tokens: list[_Token], index: int) -> bool:
    spelling, _, _, stop = tokens[index]
    if spelling == ".":
        return index + 1 == len(tokens) or tokens[index + 1][2] > stop
    return spelling in _CLAUSE_MARKS


def _unexcused(matches: Iterable[Match]) -> Iterator[Match]:
    allowed_until = 0
    for match in sorted(matches, key=lambda match: (match.start, -match.end)):
        if match.list == "allow":
            allowed_until = max(allowed_until, match.end)
        elif match.end <= allowed_until:
            continue
        yield match

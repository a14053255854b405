"""A filter's lists of phrases to block, review or allow, which overrule the model.

A phrase is matched as whole tokens after the model's own normalising, so "ass" is not found in "class",
while "idiot" is found in "1D10T" and "傻瓜" in "傻*瓜".
"""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple, TypeAlias

from pusu.errors import InputError
from pusu.features.items import TEXT_FIELD, Item
from pusu.features.tokens import Token, tokenize
from pusu.model.verdict import Verdict

ListName: TypeAlias = Literal["block", "review", "allow"]

SCHEMA = """
CREATE TABLE IF NOT EXISTS phrases (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,  -- its tokens, so that two spellings of a phrase cannot be on two lists
    phrase TEXT NOT NULL,
    list TEXT NOT NULL
);
"""
MAX_PHRASES = 100_000
MAX_PHRASE_LENGTH = 200

_ACTIONS = {"block": "block", "review": "review", "allow": "pass"}  # strictest first
_CLAUSE_MARKS = frozenset(",;:!?。、")  # "真傻，瓜很甜" does not say "傻瓜"
_MAX_FILLERS = 3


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
            for token in _tokens(phrase.phrase):
                node = node.setdefault(token.text, _Node())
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
        parts = item if isinstance(item, Mapping) else {TEXT_FIELD: item}
        return [
            match
            for field, text in parts.items()
            if isinstance(text, str)
            for match in _unexcused(self._search(field, text))
        ]

    def apply(self, item: Item, verdict: Verdict) -> Verdict:
        """The verdict with the action of the strictest list that matches, and a reason naming the phrase."""
        found = self.matches(item)
        if not found:
            return verdict
        match = min(found, key=lambda match: list(_ACTIONS).index(match.list))
        reason = f'the phrase "{match.phrase}" is on the {match.list} list'
        return verdict._replace(action=_ACTIONS[match.list], reason=reason)

    def _search(self, field: str, text: str) -> Iterator[Match]:
        tokens = _tokens(text)
        for first, token in enumerate(tokens):
            node = self._root.get(token.text)
            if node is None:
                continue
            for phrase, last in _walk(node, text, tokens, first):
                yield Match(phrase.phrase, phrase.list, field, token.start, tokens[last].end)


def add_phrases(db: sqlite3.Connection, name: ListName, phrases: Iterable[str]) -> None:
    """Put phrases on a list, moving any that are on another."""
    for typed in phrases:
        phrase = " ".join(typed.split())
        key = " ".join(token.text for token in _tokens(phrase))
        if not key or len(phrase) > MAX_PHRASE_LENGTH:
            raise InputError(f"a phrase must have 1 to {MAX_PHRASE_LENGTH} visible characters")
        db.execute("REPLACE INTO phrases (key, phrase, list) VALUES (?, ?, ?)", (key, phrase, name))
    if db.execute("SELECT count(*) FROM phrases").fetchone()[0] > MAX_PHRASES:
        raise InputError(f"the lists hold at most {MAX_PHRASES:,} phrases")


def remove_phrase(db: sqlite3.Connection, number: int) -> bool:
    return db.execute("DELETE FROM phrases WHERE number = ?", (number,)).rowcount > 0


def _tokens(text: str) -> list[Token]:
    return tokenize(text, undisguise=True)


def _walk(node: _Node, text: str, tokens: list[Token], first: int) -> Iterator[tuple[Phrase, int]]:
    """The phrases that go on from `node`, each with the index of its last token."""
    if node.phrase:
        yield node.phrase, first
    fillers = 0
    for index in range(first + 1, len(tokens)):
        token = tokens[index]
        if token.text in node:
            node, fillers = node[token.text], 0
            if node.phrase:
                yield node.phrase, index
        elif node and fillers < _MAX_FILLERS and _is_filler(text, token):
            fillers += 1
        else:
            return


def _is_filler(text: str, token: Token) -> bool:
    """Whether this is a mark that people put inside a phrase to hide it."""
    ends_sentence = token.text == "." and text[token.end : token.end + 1].isspace()
    return token.kind in ("punctuation", "emoji") and token.text not in _CLAUSE_MARKS and not ends_sentence


def _unexcused(matches: Iterable[Match]) -> Iterator[Match]:
    allowed_until = 0
    for match in sorted(matches, key=lambda match: (match.start, -match.end)):
        if match.list == "allow":
            allowed_until = max(allowed_until, match.end)
        elif match.end <= allowed_until:
            continue
        yield match

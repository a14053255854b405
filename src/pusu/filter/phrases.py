"""The lists as the HTTP routes still call them. This goes once they use `Filter.lists`."""

import sqlite3
from collections.abc import Iterable

from pusu.features.items import Item
from pusu.filter.lists import MAX_VALUE_LENGTH, ListName, Lists, editing
from pusu.ledger import list_tables

__all__ = ["MAX_PHRASE_LENGTH", "ListName", "Phrases", "add_phrases", "remove_phrase"]
MAX_PHRASE_LENGTH = MAX_VALUE_LENGTH


class Phrases:
    """The phrases among some lists."""

    def __init__(self, lists: Lists) -> None:
        self._lists = lists
        self.all = [entry[:3] for entry in lists.entries if entry.kind == "phrase"]

    @classmethod
    def load(cls, db: sqlite3.Connection, current: object = None) -> "Phrases":
        """Read them."""
        return cls(Lists.load(db))

    def matches(self, item: Item) -> list[tuple[str, ListName, str, int, int]]:
        """Those that act on the item."""
        return [match[:5] for match in self._lists.matches(item) if match.action]


def add_phrases(db: sqlite3.Connection, name: ListName, phrases: Iterable[str]) -> None:
    """Put phrases on a list."""
    editing.add_entries(db, name, editing.checked_values(phrases, "phrase"), "phrase")


def remove_phrase(db: sqlite3.Connection, number: int) -> bool:
    """Take one off."""
    before = list_tables.count_and_latest(db)
    list_tables.delete(db, [number])
    return list_tables.count_and_latest(db) != before

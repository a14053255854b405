"""A filter's lists of phrases, authors and senders to block, review or allow."""

from pusu.filter.lists.editing import Listing
from pusu.filter.lists.entries import MAX_VALUE_LENGTH, Entry, EntryKind, ListName, Match
from pusu.filter.lists.lists import Lists

__all__ = ["MAX_VALUE_LENGTH", "Entry", "EntryKind", "ListName", "Listing", "Lists", "Match"]

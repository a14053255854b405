"""What the lists hold, and what they find."""

from typing import Literal, NamedTuple, TypeAlias, get_args

ListName: TypeAlias = Literal["block", "review", "allow"]
EntryKind: TypeAlias = Literal["phrase", "author", "email", "url", "ip", "sender"]

LIST_NAMES: tuple[ListName, ...] = get_args(ListName)  # the strictest first
ENTRY_KINDS: tuple[EntryKind, ...] = get_args(EntryKind)
MAX_ENTRIES = 100_000
MAX_VALUE_LENGTH = 200


class Entry(NamedTuple):
    """One line of a list."""

    number: int  # never used again, also once the entry is removed
    value: str  # as it was typed
    list: ListName
    kind: EntryKind = "phrase"

    def __str__(self) -> str:
        return f'the {noun(self.kind)} "{self.value}"'


class Match(NamedTuple):
    """A place in an item that an entry applies to."""

    value: str  # the entry's
    list: ListName
    field: str
    start: int  # in the field as it was typed
    end: int
    kind: EntryKind = "phrase"
    certain: bool = True  # if not, an honest word may only look like the phrase

    @property
    def action(self) -> str | None:
        """What it does to a verdict. An allowed phrase or url does nothing, since anyone can type one."""
        if self.list == "allow":
            return None if self.kind in ("phrase", "url") else "pass"
        return self.list if self.certain else "review"

    @property
    def reason(self) -> str:
        """The match, as a verdict's `reason`."""
        if self.certain:
            return f'the {noun(self.kind)} "{self.value}" is on the {self.list} list'
        return f'it may hold the phrase "{self.value}", which is on the {self.list} list'


def noun(kind: EntryKind) -> str:
    """What people call this kind of entry."""
    return {"ip": "IP address", "url": "URL"}.get(kind, kind)

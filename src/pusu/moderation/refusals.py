"""Why the queue refuses a request. The service picks its status code by the type."""

from pusu.errors import InputError, PusuError
from pusu.features.items import Label
from pusu.ledger.schema.queue_tables import Ruling


class TooLargeError(InputError):
    """A text or a batch is over its limit."""

    @classmethod
    def check(cls, what: str, size: int, limit: int, unit: str) -> None:
        """Raise this error if `size` is over `limit`."""
        if size > limit:
            raise cls(f"{what} has {size:,} {unit}; the limit is {limit:,}")


class UnknownLabelError(InputError):
    """A label that the filter does not know, and that was not asked for as a new one."""


class QueueFullError(PusuError):
    """There is no room for more comments until a moderator decides some."""


class NotFoundError(PusuError, LookupError):
    """No such comment, lesson or entry of a list."""


class ConflictError(PusuError):
    """The request does not fit the state that the filter is in."""


class NoFlagError(ConflictError):
    """The filter flags no label as bad, so it cannot moderate."""

    def __init__(self) -> None:
        super().__init__("No label is flagged as bad. Name one: pusu learn -m FILTER --flag LABEL")


class DecidedError(PusuError):
    """Somebody else's decision stands in the way. It says who decided what."""

    def __init__(self, by: str | None, action: Ruling, label: Label | None, consequence: str) -> None:
        verb = "approved" if action == "pass" else "rejected"
        super().__init__(f"{by or 'a moderator'} has {verb} that comment, as {label!r}, {consequence}")
        self.by, self.action, self.label = by or None, action, label


class AlreadyDecidedError(DecidedError, NotFoundError):
    """The comment is no longer there to be decided."""


class OverruledError(DecidedError, ConflictError):
    """An undo or a report would erase another person's decision."""

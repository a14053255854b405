"""Training a new filter's model while its first lessons are being written, which keeps only one core busy."""

import itertools
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

from pusu.errors import PusuError
from pusu.features.items import Item
from pusu.filter.upkeep.cache import ModelCache
from pusu.ledger.head import Head, read_head
from pusu.ledger.lessons import unpack, unpack_label
from pusu.ledger.records import LessonRecord
from pusu.ledger.transactions import Ledger
from pusu.model.classifier import Classifier

FEWEST_BYTES = 4_000_000  # of lessons; less is written in a moment


class HeadStart:
    """Use it around the transaction. It only saves time: if it leaves no snapshot, the upkeep makes one."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._thread: threading.Thread | None = None
        self._model: Classifier | None = None
        self._is_wanted = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._is_wanted = False
        if self._thread is not None:
            self._thread.join()

    def begin(self, head: Head, records: Sequence[LessonRecord], parsed_items: Mapping[int, Item]) -> None:
        """Start on the records that are about to be stored and counted in `head`, if they are the first."""
        has_links = head.options.get("base") is not None or head.options.get("embeddings") is not None
        if head.version or has_links or sum(record.size for record in records) < FEWEST_BYTES:
            return
        if records[0].kind == "row":  # those are learned all at once
            return
        self._thread = threading.Thread(target=self._train, args=(head.options, records, parsed_items))
        self._thread.start()
        self._ledger.after_commit(lambda: self._save(head))

    def _train(
        self, options: Mapping[str, Any], records: Sequence[LessonRecord], parsed_items: Mapping[int, Item]
    ) -> None:
        wanted = itertools.takewhile(lambda _: self._is_wanted, records)
        items = (parsed_items.get(record.content) or unpack(record.kind, record.item) for record in wanted)
        labels = (unpack_label(record.label) for record in records)
        with suppress(PusuError, MemoryError):  # the items have been cut short, or the upkeep will report it
            self._model = Classifier(**options).fit(items, labels)

    def _save(self, head: Head) -> None:
        assert self._thread is not None
        self._thread.join()
        if self._model is None:
            return
        with self._ledger.upkeep_lock() as held, self._ledger.committed() as db, suppress(OSError):
            # After any later change, the model might hold words that have been forgotten.
            if held and read_head(db, self._ledger.folder) == head:
                ModelCache(self._model, head, head, saved_volume=head.volume).save(self._ledger.folder)
        self._model = None

"""Listing the queue and the blocks: their order, paging, search, and waves of near-copies."""

import itertools
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from pusu.ledger.queries.search import fold_for_search
from pusu.ledger.schema import queue_tables as tables
from pusu.ledger.schema.queue_tables import Comment, Tray
from pusu.model.suggesting import suggest
from pusu.moderation.comment_fields import given_fields
from pusu.moderation.offering.shares import Shares, Viewer
from pusu.moderation.offering.waves import Waves
from pusu.moderation.queue import Queue

POOL = 2_000  # past comments that are scored each time the next few are chosen
POOL_WITH_EMBEDDINGS = 200
_RANKED_LENGTH = 2_000  # characters of each, so that long ones keep no verdict waiting


class Card(NamedTuple):
    """A comment as it is offered to a moderator."""

    comment: Comment
    copies: Sequence[int] = ()  # the numbers of the waiting near-copies that it stands for
    held_by: str | None = None  # the other moderator to whom it is offered just now


class CardPage(NamedTuple):
    """Some cards. `total` counts the comments that the search matches, with their copies."""

    cards: list[Card]
    total: int
    more: bool


class Trays:
    """What moderators are shown of a queue. Waiting comments are judged again first."""

    def __init__(self, queue: Queue) -> None:
        self._queue, self._filter = queue, queue.filter
        self._waves = Waves()
        self.shares = Shares()

    def upcoming(self, limit: int, offset: int = 0, search: str = "", group: bool = False) -> CardPage:
        """Waiting comments, oldest first, and then the past ones that would teach the most."""
        self._queue.rejudging.catch_up()
        if search.strip():
            with self._filter.ledger.reading() as db:
                trays = (tables.undecided(db, tray, "ORDER BY number") for tray in ("waiting", "past"))
                return _page(_matching(itertools.chain.from_iterable(trays), search), limit, offset)
        waves, counts = self._waiting(group), self._queue.counts()
        cards = self._cards(waves, list(waves)[offset : offset + limit])
        cards += map(Card, self._past(limit - len(cards), skip=max(offset - len(waves), 0)))
        return CardPage(cards, counts.waiting + counts.past, offset + limit < len(waves) + counts.past)

    def offered_to(
        self, viewer: Viewer, limit: int, group: bool = True, keep: Collection[int] = ()
    ) -> CardPage:
        """The next comments for one of several moderators, who are each offered different ones.

        `keep` are the comments that this one is reading, or has brought back. Someone who is left with none
        is shown the others', marked with their names.
        """
        self._queue.rejudging.catch_up()
        waves, counts = self._waiting(group), self._queue.counts()
        with self.shares.lock:
            in_hand = [wave for wave, numbers in waves.items() if numbers[0] in keep]
            cards = self._cards(waves, self.shares.of_waiting(viewer, list(waves), limit, in_hand))
            own, others = self.shares.past_of(viewer)
            with self._filter.ledger.reading() as db:
                past = [comment for comment in tables.numbered(db, own) if not comment.decided]
            past.sort(key=lambda comment: comment.number not in keep)
            room = min(limit - len(cards), self.shares.fair_share(counts.past))
            past += self._past(room - len(past), excluded={*own, *others})
            cards += map(Card, past[:room])
            self.shares.hold_past(viewer, [comment.number for comment in past[:room]])
            holders = self.shares.holders()
        if not cards:
            unshared = self.upcoming(limit, group=group).cards
            by_first = {numbers[0]: wave for wave, numbers in waves.items()}
            cards = [
                card._replace(held_by=holders.get(by_first.get(card.comment.number, card.comment.number)))
                for card in unshared
            ]
        return CardPage(cards, counts.waiting + counts.past, len(cards) < len(waves) + counts.past)

    def wave_of(self, number: int, limit: int, offset: int = 0) -> CardPage:
        """A waiting comment and its near-copies."""
        self._queue.rejudging.catch_up()
        wave = next((numbers for numbers in self._waiting(group=True).values() if number in numbers), [])
        with self._filter.ledger.reading() as db:
            cards = list(map(Card, tables.numbered(db, wave[offset : offset + limit])))
        return CardPage(cards, len(wave), offset + limit < len(wave))

    def blocks(self, limit: int, offset: int = 0, search: str = "") -> CardPage:
        """The comments that were blocked without a moderator, newest first."""
        self._queue.rejudging.catch_up()
        with self._filter.ledger.reading() as db:
            if search.strip():
                blocked = tables.undecided(db, "blocked", "ORDER BY number DESC")
                return _page(_matching(blocked, search), limit, offset)
            shown = tables.undecided(db, "blocked", "ORDER BY number DESC LIMIT ? OFFSET ?", limit, offset)
            total = tables.count(db, "blocked")
            return CardPage(list(map(Card, shown)), total, offset + limit < total)

    def keeping(self, page: CardPage, numbers: Sequence[int], trays: Sequence[Tray]) -> CardPage:
        """The page with these comments too, if they are undecided, so that none goes while it is read."""
        listed = {number for card in page.cards for number in (card.comment.number, *card.copies)}
        with self._filter.ledger.reading() as db:
            absent = tables.numbered(db, [number for number in numbers if number not in listed])
        kept = [Card(comment) for comment in absent if not comment.decided and comment.tray in trays]
        return page._replace(cards=page.cards + kept)

    def _waiting(self, group: bool) -> dict[int, list[int]]:
        """The waiting comments' numbers, by wave."""
        with self._filter.ledger.reading() as db:
            numbers = tables.waiting_numbers(db)

            def read(unread: list[int]) -> Iterator[tuple[int, str]]:
                return ((comment.number, comment.text) for comment in tables.numbered(db, unread))

            return self._waves.group(numbers, read) if group else {number: [number] for number in numbers}

    def _cards(self, waves: dict[int, list[int]], chosen: list[int]) -> list[Card]:
        copies = {waves[wave][0]: waves[wave][1:] for wave in chosen}
        with self._filter.ledger.reading() as db:
            return [Card(comment, copies[comment.number]) for comment in tables.numbered(db, list(copies))]

    def _past(self, count: int, skip: int = 0, excluded: Collection[int] = ()) -> list[Comment]:
        """Past comments: first a pool of them, ranked, and then the rest in their shuffled order."""
        if count <= 0:
            return []
        size = POOL_WITH_EMBEDDINGS if self._filter.stored_options.get("embeddings") else POOL
        chosen = []
        if skip < size:
            pool = [comment for comment in self._shuffled(0, size) if comment.number not in excluded]
            chosen = _most_useful(self._queue, pool, skip + count)[skip:]
        return chosen + self._shuffled(max(skip, size), skip + count - max(skip, size))

    def _shuffled(self, skip: int, count: int) -> list[Comment]:
        """Past comments in the order of their hashes, from a place that moves as lessons are added."""
        if count <= 0:
            return []
        start = zlib.crc32(str(self._filter.summary().examples).encode()) << 31
        window = "ORDER BY text_hash LIMIT ? OFFSET ?"
        with self._filter.ledger.reading() as db:
            found = list(tables.undecided(db, "past", f"AND text_hash >= ? {window}", start, count, skip))
            if len(found) < count:
                skip = 0 if found or not skip else skip - tables.count_past_from(db, start)
                found += tables.undecided(
                    db, "past", f"AND text_hash < ? {window}", start, count - len(found), skip
                )
        return found


def _most_useful(queue: Queue, pool: list[Comment], count: int) -> list[Comment]:
    texts = [comment.text[:_RANKED_LENGTH] for comment in pool]
    if not texts:
        return []
    if queue.job() == "labelling":
        first = suggest(queue.filter, texts, count)
        order = list(dict.fromkeys([*first, *range(len(pool))]))
    else:
        # The most doubtful teach the most. Mixing in random ones measured worse on held-out training data.
        verdicts = queue.filter.model.classify_many(texts)
        order = sorted(range(len(pool)), key=lambda place: abs(verdicts[place].log_odds or 0))
    return [pool[place] for place in order[:count]]


def _page(comments: Iterable[Comment], limit: int, offset: int) -> CardPage:
    cards, total = [], 0
    for total, comment in enumerate(comments, 1):
        if offset < total <= offset + limit:
            cards.append(Card(comment))
    return CardPage(cards, total, offset + limit < total)


def _matching(comments: Iterable[Comment], search: str) -> Iterator[Comment]:
    """Those with this id, or with all the words in their text or fields, however they are written."""
    words = [fold_for_search(word) for word in search.split()]
    for comment in comments:
        written = fold_for_search("\n".join([comment.text, *given_fields(comment.item).values()]))
        if search.strip() in (comment.id, str(comment.site_id)) or all(word in written for word in words):
            yield comment

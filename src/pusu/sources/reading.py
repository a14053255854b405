"""`pusu.read`: any sources to one stream of examples."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from pusu.errors import InputError, OptionError
from pusu.features.items import ColumnKind, Item, Label
from pusu.sources.addressing import STANDARD_INPUT, Source, SourceSpec, parse_source
from pusu.sources.content import Content, NotTextError
from pusu.sources.example import Example
from pusu.sources.files import FileReader
from pusu.sources.labels import Spellings
from pusu.sources.read_options import METADATA_KEY, Bins, Column, Columns, ReadOptions, asked_columns
from pusu.sources.read_summary import ReadSummary

_TOTALS = frozenset(["Total", "TOTAL", "total", "Grand Total", "Sum", "合计", "总计", "合計", "總計"])


def read(
    *sources: SourceSpec,
    text: Columns = None,
    label: Column | None = None,
    category: Columns = None,
    number: Columns = None,
    gaussian: Columns = None,
    bins: Bins = None,
    all_columns: bool = False,
    encoding: str | None = None,
    sheet: str | int | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    input_format: str | None = None,
    labelled: bool = True,
    known_labels: Sequence[Label] = (),
    model: Any = None,
) -> "Reading":
    """Read tables, folders, mail, feeds and filters as the commands do.

    A source is a path, an address, "-" for standard input, "LABEL=PATH" or (label, path). The keywords are
    the commands' options; a column is a name or a number from 1. With `labelled=False` no label is needed
    and no row is left out. A `model` (a Classifier or Filter) settles the columns and the labels' spelling.
    """
    settings = ReadOptions(
        asked=asked_columns(bins, text=text, category=category, number=number, gaussian=gaussian),
        label=None if label is None else str(label),
        all_columns=all_columns,
        encoding=encoding,
        sheet=None if sheet is None else str(sheet),
        header=header,
        delimiter=delimiter,
        decimal=decimal,
        input_format=input_format,
        labelled=labelled,
        known_labels=list(known_labels),
    )
    if model is not None:
        settings.follow(model)
    return Reading([parse_source(source) for source in sources], settings)


class Reading:
    """Examples, as a stream or as lists.

    Iterating streams them, once, in constant memory; a label then keeps the first spelling met, and
    `respellings()` says afterwards which were commoner. `examples`, `texts` and `labels` are lists in which
    that is settled.
    """

    def __init__(self, sources: list[Source], settings: ReadOptions) -> None:
        if not sources:
            raise OptionError("name at least one source to read")
        if [source.place for source in sources if source.path is None].count(STANDARD_INPUT) > 1:
            raise OptionError("standard input can be read only once")
        for source in sources:
            source.check()
        self.summary = ReadSummary()
        self.on_wait: Callable[[], None] | None = None  # if set, is called before waiting for a pipe
        self._sources, self._settings = sources, settings
        self._spellings = Spellings(settings.known_labels)
        self._stream: Iterator[Example] | None = self._all()
        self._examples: list[Example] | None = None
        self._sources_done = 0
        self._share_of_source: Callable[[], float | None] = lambda: None

    def __iter__(self) -> Iterator[Example]:
        if self._examples is not None:
            return iter(self._examples)
        stream, self._stream = self._stream, None
        if stream is None:
            raise InputError("this reading has been streamed already; use its .examples, or read again")
        return stream

    def load(self, progress: Callable[..., Iterable[Example]] | None = None) -> "Reading":
        """Read everything into memory, through `progress(examples, "reading", share_read)` if it is given."""
        if self._examples is None:
            examples = list(progress(self, "reading", self.share_read) if progress else self)
            if better := self.respellings():
                examples = [
                    each._replace(label=better[each.label]) if each.label in better else each
                    for each in examples
                ]
            self._examples = examples
        return self

    @property
    def examples(self) -> list[Example]:
        return self.load()._examples or []

    @property
    def texts(self) -> list[Item]:
        return [example.item for example in self.examples]

    @property
    def labels(self) -> list[Any]:
        return [example.label for example in self.examples]

    @property
    def columns(self) -> dict[str, ColumnKind] | None:
        """The kind of each column, for `Classifier(columns=)`; None unless the examples are rows."""
        if self._stream is not None:
            self._stream = itertools.chain(list(itertools.islice(self._stream, 1)), self._stream)
        return self._settings.row_columns

    @property
    def has_many_files(self) -> bool:
        return len(self._sources) > 1 or any(source.path and source.path.is_dir() for source in self._sources)

    def take_plain_text_whole(self) -> None:
        """Read a file that is in no other format as one text, as in a folder, and not line by line."""
        self._settings.whole_texts = True

    def metadata(self) -> dict[str, Any]:
        """For a model to keep, so that a later reading with `model=` finds the same columns unasked."""
        for table in self.summary.tables:
            if table.header:
                text = None if self._settings.row_columns else next(iter(table.columns))
                return {METADATA_KEY: {"text": text, "label": table.label}}
        return {}

    def respellings(self) -> dict[Label, Label]:
        return self._spellings.respellings()

    def share_read(self) -> float | None:
        """From 0 to 1; None for a pipe."""
        share = self._share_of_source()
        return None if share is None else (self._sources_done + min(share, 1)) / len(self._sources)

    def _all(self) -> Iterator[Example]:
        summary = self.summary
        for done, source in enumerate(self._sources):
            self._sources_done, before = done, summary.examples
            yield from self._settled(self._read(source), source.label)
            if summary.examples == before and len(self._sources) > 1:
                summary.notes.append(f"There are no examples in {source}.")
        summary.labels = self._spellings.totals()
        if self._settings.labelled:
            summary.notes += self._spellings.notes()
            if not summary.examples:
                places = ", ".join(map(str, self._sources))
                why = [line for line in summary.warnings() if line.startswith("Left out")]
                raise InputError(". ".join([f"there are no labelled examples in {places}", *why]))

    def _settled(self, examples: Iterator[Example], given: Label | None) -> Iterator[Example]:
        """The examples under their settled labels, less those that cannot be learned from."""
        summary, spellings, labelled = self.summary, self._spellings, self._settings.labelled
        doubtful: list[tuple[Example, Label]] = []  # held back, since at a table's end they may be its footer
        for example in examples:
            spelling = example.label if given is None else given
            label = None if spelling is None else spellings.settle(spelling)
            if label != example.label:
                example = example._replace(label=label)
            if spelling is None or label is None:
                if labelled:
                    summary.leave_out("no label", example.place)
                    continue
            elif labelled and example.cells and given is None and (example.item == "" or label in _TOTALS):
                doubtful.append((example, spelling))
                continue
            else:
                if doubtful:
                    yield from self._kept(doubtful)
                spellings.count(spelling)
            if labelled and example.item == "":
                summary.remark("no text", example.place, warn=True)
            summary.examples += 1
            yield example
        if doubtful:
            used = spellings.in_use()
            for example, _ in doubtful:
                if example.label not in used:
                    why = "a total" if example.label in _TOTALS else "no text in any row of its label"
                    summary.leave_out(why, example.place)
            yield from self._kept([row for row in doubtful if row[0].label in used])

    def _kept(self, doubtful: list[tuple[Example, Label]]) -> Iterator[Example]:
        for example, spelling in doubtful:
            self._spellings.count(spelling)
            if example.item == "":
                self.summary.remark("no text", example.place, warn=True)
            self.summary.examples += 1
            yield example
        doubtful.clear()

    def _read(self, source: Source) -> Iterator[Example]:
        needs_label = self._settings.labelled and source.label is None
        self._share_of_source = lambda: None
        if source.is_address:
            from pusu.sources.formats.feeds import read_address

            if needs_label:
                raise InputError("a feed has no labels. Give it one, as in LABEL=https://...")
            return read_address(source.place)
        if source.path is None:
            return self._file(None, source.place, "-", needs_label)
        if not source.path.is_dir():
            return self._file(str(source.path), source.place, os.path.realpath(source.path), needs_label)

        from pusu.ledger.file import is_filter
        from pusu.sources.formats.exports import read_lessons

        if is_filter(source.path):
            return _from(read_lessons(source.path), os.path.realpath(source.path))
        return self._folder(str(source.path), needs_label)

    def _file(
        self, path: str | None, place: str, source: str, needs_label: bool, in_folder: bool = False
    ) -> Iterator[Example]:
        with Content(path, place, self.on_wait) as content:
            if not in_folder:
                self._share_of_source = lambda: content.bytes_read / content.size if content.size else None
            reader = FileReader(
                content, self._settings, self.summary, source, needs_label=needs_label, in_folder=in_folder
            )
            yield from _from(reader, source)

    def _folder(self, folder: str, needs_label: bool) -> Iterator[Example]:
        from pusu.sources.folders import entries_of
        from pusu.sources.formats.mailboxes import read_maildir, read_messages

        entries = entries_of(folder, self.summary, needs_label)
        done = 0
        self._share_of_source = lambda: done / len(entries) if len(entries) > 1 else None
        labelled = not needs_label or all(entry.label for entry in entries)
        may_be_mail = (
            labelled and self._settings.input_format in (None, "mail") and not self._settings.needs_table
        )
        messages = read_messages([entry.path for entry in entries] if may_be_mail else [])
        for path, resolved, label, is_maildir in entries:
            if message := next(messages, None):
                examples = _from([message], resolved)
            elif is_maildir:
                examples = read_maildir(path)
            else:
                examples = self._file(path, path, resolved, needs_label and label is None, in_folder=True)
            try:
                yield from (example._replace(label=label) for example in examples) if label else examples
            except NotTextError:
                self.summary.leave_out("not text, or needs --encoding", path)
            done += 1


def _from(examples: Iterable[Example], source: str) -> Iterator[Example]:
    return (example if example.source else example._replace(source=source) for example in examples)

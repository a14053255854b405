"""A folder's files, each with the label that the folder it lies in gives it."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from pusu.errors import InputError
from pusu.sources.content import is_clutter
from pusu.sources.files import is_table_name
from pusu.sources.formats.mailboxes import is_maildir
from pusu.sources.read_summary import ReadSummary

_SPLITS = {"train", "training", "test", "testing", "dev", "val", "valid", "validation", "eval"}
_PARTITION = re.compile(r"(\w[\w .-]*)=(.*)")  # as Spark, Hive, Arrow and pandas name a table's parts
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class FolderEntry(NamedTuple):
    """A file or a Maildir. `partition` holds the columns that a table gets from its folders' names."""

    path: str
    resolved: str
    label: str | None
    is_maildir: bool = False
    partition: tuple[tuple[str, str | None], ...] = ()


def entries_of(folder: str, summary: ReadSummary, needs_label: bool, by_column: bool) -> list[FolderEntry]:
    """Every file and Maildir below a folder, in the order of their names.

    With `by_column`, the user has named a label column, and no table takes its label from its folder.
    """
    resolved = os.path.realpath(folder)
    if is_maildir(folder):
        if needs_label:
            raise InputError(f"{folder} is a Maildir, which has no labels. Give it one, as in LABEL={folder}")
        return [FolderEntry(folder, resolved, None, is_maildir=True)]
    entries = [_placed(entry, folder, by_column) for entry in _walk(folder, None, [resolved], summary)]
    if not needs_label:
        return entries

    labels = {entry.label for entry in entries if entry.label is not None}
    if not labels:
        tables = [entry for entry in entries if is_table_name(Path(entry.path).name)]
        if entries and not tables:
            raise InputError(
                f"{folder} has no folders in it to take labels from. Give its files one, as in LABEL={folder}"
            )
        chosen = tables
    else:
        if len(splits := sorted(label for label in labels if label.lower() in _SPLITS)) > 1:
            raise InputError(
                f"{folder} holds {' and '.join(splits)}, which look like splits, not labels. "
                f"Name one, such as {Path(folder, splits[-1])}; or give each as LABEL=PATH"
            )
        chosen = [
            entry for entry in entries if entry.label is not None or (by_column and is_table_name(entry.path))
        ]
    for entry in sorted(set(entries).difference(chosen)):
        summary.leave_out("not in a label's folder", entry.path)
    return chosen


def _placed(entry: FolderEntry, top: str, by_column: bool) -> FolderEntry:
    """Folders named as in `day=1` are columns of the tables in them, and not labels."""
    if entry.label is None or not is_table_name(entry.path):
        return entry
    top_partition = _PARTITION.fullmatch(entry.label)
    names = Path(entry.path).relative_to(top).parent.parts
    partition = tuple(
        (found[1], None if found[2] == _NULL_PARTITION else unquote(found[2]))
        for found in map(_PARTITION.fullmatch, names)
        if found
    )
    return entry._replace(label=None if top_partition or by_column else entry.label, partition=partition)


def _walk(folder: str, label: str | None, above: list[str], summary: ReadSummary) -> Iterator[FolderEntry]:
    """`above` holds the resolved paths of the folders on the way here, this one last."""
    try:
        with os.scandir(folder) as listing:
            found = sorted(
                (entry for entry in listing if not is_clutter(entry.name)), key=lambda entry: entry.name
            )
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from error
    for entry in found:
        real = os.path.realpath(entry.path) if entry.is_symlink() else above[-1] + os.sep + entry.name
        if entry.is_file():
            yield FolderEntry(entry.path, real, label)
        elif not entry.is_dir():
            summary.leave_out("a broken link, or not a regular file", entry.path)
        elif is_maildir(entry.path):
            yield FolderEntry(entry.path, real, label or entry.name, is_maildir=True)
        elif real in above:
            summary.leave_out("a link back to a folder above", entry.path)
        else:
            yield from _walk(entry.path, label or entry.name, [*above, real], summary)

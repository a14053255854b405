"""Write a filter's lessons as JSON Lines, oldest first, with their ids and times. `pusu learn` reads them.

It leaves out the options (such as --flag), the phrase lists and the review queue. For a whole backup, copy
the folder while nothing uses it, or copy its ledger.sqlite with sqlite3's .backup at any time.

examples:
  pusu export -m inbox -o lessons.jsonl
  pusu export -m forum --search "cheap watches"
  pusu export -m old | pusu learn -m new -
"""

import argparse
import sys
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from pusu.atomic import replacing
from pusu.cli import arguments
from pusu.cli.output import json_text, note
from pusu.ledger.file import connect_reader, explained
from pusu.ledger.folder.place import find_filter
from pusu.ledger.lessons import Lesson
from pusu.ledger.queries.scanning import salvaged_lessons, stored_lessons
from pusu.ledger.queries.search import mentions
from pusu.sources.formats.exports import to_exported
from pusu.terminal import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_model_path(parser, what="the filter's folder")
    parser.add_argument("-o", "--output", metavar="FILE", help="a private file, in place of standard output")
    parser.add_argument("--search", metavar="TEXT", help="only the lessons that hold this text, in any case")
    parser.add_argument("--salvage", action="store_true", help="pass over the damaged parts of a ledger")


def run(args: argparse.Namespace) -> None:
    folder = find_filter(args.model)
    lessons: Iterable[Lesson] = (salvaged_lessons if args.salvage else stored_lessons)(folder)
    if args.search:
        lessons = (lesson for lesson in lessons if lesson.id == args.search or mentions(lesson, args.search))
    to_file = args.output not in (None, "-")
    if to_file:
        arguments.check_output(args.output, [str(folder)])
        with replacing(args.output, 0o600) as stream:
            count = _write(lessons, stream)
    else:
        count = _write(lessons, sys.stdout.buffer)
    if to_file or args.salvage:
        done = "Salvaged" if args.salvage else "Wrote"
        note(f"{done} {counted(count, 'lesson')}" + f" to {args.output}" * to_file)
    if not (args.search or args.salvage) and _has_phrases(folder):
        note(f"Note: an export leaves out the phrase lists. To keep them, back up {folder} itself.")


def _has_phrases(folder: Path) -> bool:
    with explained(folder, "read"), closing(connect_reader(folder)) as db:
        return bool(db.execute("SELECT 1 FROM list_entry LIMIT 1").fetchall())


def _write(lessons: Iterable[Lesson], stream: BinaryIO) -> int:
    count = 0
    for lesson in lessons:
        stream.write(json_text(to_exported(lesson)).encode() + b"\n")
        count += 1
    return count

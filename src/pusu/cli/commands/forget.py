"""Take lessons out of a filter, as if they had never been taught, and erase their text from its folder.

A SOURCE is read as `pusu learn` reads it, and the lessons that it holds are forgotten, whatever their labels.
So are the past comments that `pusu learn --queue` loaded from it.
A lesson's id may stand in its place; `pusu export --search TEXT` shows ids.

examples:
  pusu forget -m inbox - < private.eml
  pusu forget -m forum --id comment-4711
  pusu forget -m forum --learned-from bad-batch.csv
  pusu forget -m inbox --older-than 2y
"""

import argparse
import re
import time
from datetime import datetime

from pusu.cli import arguments
from pusu.cli.commands.learn import reading_for
from pusu.cli.commands.status import describe_counts
from pusu.cli.output import note, print_json, progress, safe_lines
from pusu.errors import InputError, OptionError
from pusu.filter.filter import Filter
from pusu.sources.addressing import parse_source

_DAY = 86_400
_UNITS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": _DAY, "weeks": 7 * _DAY}
_UNITS |= {"months": 30 * _DAY, "years": 365 * _DAY}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_model_path(parser, what="the filter's folder")
    parser.add_argument("--id", action="append", default=[], help="a lesson's id; may repeat")
    parser.add_argument(
        "--learned-from",
        action="append",
        default=[],
        metavar="PATH",
        help="all that was ever learned from this file, folder or address, even if it has changed or gone",
    )
    parser.add_argument(
        "--older-than",
        type=_cutoff,
        metavar="AGE",
        help="all that was taught longer ago than 90d, 12w, 6mo or 2y, or before a date such as 2030-01-31",
    )
    parser.add_argument("--dry-run", action="store_true", help="say what would go, and change nothing")
    arguments.add_json(parser)
    arguments.add_sources(parser, required=False)


def run(args: argparse.Namespace) -> None:
    by_age = args.older_than is not None
    if by_age == bool(args.sources or args.id or args.learned_from):
        raise OptionError("say what to forget: SOURCE, --id and --learned-from, or else --older-than alone")
    taught = Filter(args.model, create=False)
    ids = taught.ids_before(args.older_than) if by_age else _chosen(taught, args)
    queued = 0 if by_age else sum(taught.lesson(id) is None for id in ids)
    if args.dry_run:
        forgotten = len(ids) - queued
    else:
        forgotten = taught.forget_before(args.older_than) if by_age else taught.forget(*ids)

    labels = taught.counts()
    if args.json:
        result = {"filter": str(taught.path), "dry_run": args.dry_run, "forgotten": forgotten, "ids": ids}
        print_json(result | {"comments": queued, "examples": sum(labels.values()), "labels": labels})
        return
    if args.dry_run:
        print(safe_lines(f"Filter {taught.path} (dry run: nothing was changed)"))
        print(f"  lessons: {forgotten:,} to forget, of {sum(labels.values()):,}")
    else:
        print(safe_lines(f"Filter {taught.path}"))
        print(safe_lines(f"  lessons: {forgotten:,} forgotten\n  holds:   {describe_counts(labels)}"))
    if queued:
        print(f"  queue:   {queued:,} {'to erase' if args.dry_run else 'erased'}")


def _chosen(taught: Filter, args: argparse.Namespace) -> list[str]:
    """The ids of what the arguments name. A name that stands for nothing is an error, and nothing goes."""
    ids, sources = [], []
    for id in args.id:
        if not taught.holds(id):
            raise InputError(f"{args.model} has no lesson with the id {id}")
        ids.append(id)
    for place in args.learned_from:
        if not (found := taught.ids_from(place)):
            raise InputError(f"{args.model} has no lesson that was learned from {place}")
        ids += found
    for name in args.sources:
        if taught.holds(name) and not _exists(name):
            ids.append(name)
        elif _exists(name) or parse_source(name).path is None:
            sources.append(name)
        elif taught.ids_from(name):
            raise InputError(f"there is no {name} any more; --learned-from forgets what came from it")
        else:
            raise InputError(f"{name} is neither a file nor the id of a lesson in {args.model}")
    return list(dict.fromkeys(ids + _held_by(taught, args, sources) if sources else ids))


def _exists(name: str) -> bool:
    try:
        source = parse_source(name)
        source.check()
    except (InputError, OptionError):
        return False
    return source.path is not None


def _held_by(taught: Filter, args: argparse.Namespace, sources: list[str]) -> list[str]:
    reading = reading_for(taught, args, sources, labelled=False)
    found = taught.ids_of(progress(reading, "reading", reading.share_read))
    ids = [id for group in found for id in group]
    if unknown := found.count([]):
        note(f"Not among the filter's lessons: {unknown:,} of the {len(found):,} read.")
    for source in sources:
        if earlier := set(taught.ids_from(source)).difference(ids):
            note(f"{len(earlier):,} lessons came from {source} but are no longer in it; see --learned-from.")
    return ids


def _cutoff(text: str) -> float:
    """The time, in seconds since 1970, that an age or a date stands for. A bare number is days."""
    age = re.fullmatch(r"(\d+(?:\.\d+)?) *([a-z]*)", text.strip().lower())
    if age and not re.fullmatch(r"(19|20)\d\d(\d{4})?", age[0]):  # 2030 may be a year, 20300131 a date
        units = [seconds for name, seconds in _UNITS.items() if name.startswith(age[2] or "d")]
        if len(units) == 1:  # "m" could be minutes or months
            return time.time() - float(age[1]) * units[0]
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        raise argparse.ArgumentTypeError(
            f"'{text}' is neither an age such as 12h, 90d, 12w, 6mo or 2y, nor a date such as 2030-01-31"
        ) from None

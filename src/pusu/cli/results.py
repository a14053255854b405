"""Reading all of a command's sources, and showing the result of evaluate, audit or compare."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pusu.cli import arguments, output

if TYPE_CHECKING:
    from pusu.analysis.report.display import Result
    from pusu.sources.reading import Reading


def add_options(parser: argparse.ArgumentParser, top: int | None, top_help: str) -> None:
    parser.add_argument("--top", type=int, default=top, metavar="N", help=top_help)
    arguments.add_json(parser)
    arguments.add_report(parser)


def loaded(args: argparse.Namespace, sources: Sequence[str], model: Any = None) -> "Reading":
    reading = arguments.reading_from(args, sources, model=model)
    reading.load(output.progress)
    for warning in reading.summary.warnings():
        output.note(warning)
    return reading


def show(result: "Result", args: argparse.Namespace) -> None:
    if args.report:  # first, so that a pipe into `head` cannot cost the report
        result.report(args.report)
    if args.json:
        output.print_json(result.to_dict())
    else:
        print(result.text(notes=False), flush=True)
    for note in result.notes:
        output.note(f"Note: {note}")
    if args.report:
        output.note(f"Wrote {args.report}.")

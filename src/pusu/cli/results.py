"""The options that evaluate, audit and compare share, and showing their results."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pusu.cli import arguments, output

if TYPE_CHECKING:
    from pusu.analysis.report.display import Result
    from pusu.sources.reading import Reading


def add_options(parser: argparse.ArgumentParser, top: int | None, top_help: str) -> None:
    """--top, --json and --report."""
    parser.add_argument("--top", type=int, default=top, metavar="N", help=top_help)
    arguments.add_json(parser)
    arguments.add_report(parser)


def read_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords by which an analysis reads its sources as the user asked, with a progress bar."""
    return {**arguments.given(args, args.reading_options), "reading_progress": output.progress}


def loaded(args: argparse.Namespace, sources: Sequence[str], model: Any = None) -> "Reading":
    """All of some sources, in memory, with what reading them warns of already printed."""
    reading = arguments.reading_from(args, sources, model=model)
    reading.load(output.progress)
    for warning in reading.summary.warnings():
        output.note(warning)
    return reading


def show(result: "Result", args: argparse.Namespace) -> None:
    """Print a result and its notes, and write its report if one is asked for."""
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

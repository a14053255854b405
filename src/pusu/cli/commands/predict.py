"""Label each row, line, file or mail of the sources: one result for each, in order.

With no source, lines of standard input are answered as they come. --format csv keeps a table's own columns
and adds the verdict's; --format jsonl has every label's probability.

examples:
  echo "you worthless idiot" | pusu predict -m comments.pusu
  pusu predict -m comments.pusu new.xlsx -o labelled.csv
  pusu predict -m news.pusu articles/ --format jsonl
"""

import argparse
import os
import re
import sys

from pusu.atomic import replacing
from pusu.cli import arguments
from pusu.cli.output import note, progress
from pusu.errors import InputError, OptionError
from pusu.features.items import Item
from pusu.sources.addressing import parse_source
from pusu.sources.example import Example

_FORMAT_BY_SUFFIX = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".txt": "table"}
_BATCH_EXAMPLES = 2048
_BATCH_CHARACTERS = 4_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_model_path(parser)
    parser.add_argument(
        "--format", choices=["table", "csv", "jsonl"], help="default: by the output's name, or table"
    )
    parser.add_argument(
        "--json", action="store_const", const="jsonl", dest="format", help="the same as --format jsonl"
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="write here, not to standard output")
    arguments.add_sources(parser, required=False, columns=False)


def run(args: argparse.Namespace) -> None:
    from pusu.cli.verdicts import WRITERS, Layout
    from pusu.filter.opening import open_model

    sources = args.sources or ["-"]
    output = None if args.output == "-" else args.output
    format = args.format or _format_of(output)
    arguments.check_output(output, [*sources, args.model])
    model = open_model(args.model)
    _check_not_texts(sources)
    reading = arguments.reading_from(args, sources, labelled=False, model=model)
    if "-" in sources and os.isatty(0):
        note("Type a text and press Enter. End with Ctrl-D.")

    with replacing(output) if output else open(sys.stdout.fileno(), "wb", closefd=False) as stream:
        known = model.summary()
        layout = Layout(list(known.labels), bool(known.flagged), many_sources=reading.has_many_files)
        writer = WRITERS[format](stream, layout, to_file=output is not None)
        waiting: list[Example] = []
        first_items: list[Item] = []

        def answer() -> None:
            if waiting:
                batch = waiting[:]
                waiting.clear()
                writer.write(batch, model.classify_many([example.item for example in batch]))
                stream.flush()

        reading.on_wait = answer
        shows_results = output is None and sys.stdout.isatty()
        size = 0
        for example in reading if shows_results else progress(reading, "labelling", reading.share_read):
            waiting.append(example)
            if known.columns and len(first_items) < _BATCH_EXAMPLES:
                first_items.append(example.item)
            size += len(example.item) if isinstance(example.item, str) else 2000
            if len(waiting) >= _BATCH_EXAMPLES or size >= _BATCH_CHARACTERS:
                answer()
                size = 0
        answer()
        writer.finish()
    for line in reading.summary.warnings():
        note(line)
    if first_items:
        from pusu.analysis.evaluate.unseen import unseen_categories

        for line in unseen_categories(model, first_items):
            note(line)
    if output:
        note(f"Wrote {reading.summary.examples:,} verdicts to {output}.")


def _check_not_texts(sources: list[str]) -> None:
    """`explain` takes a text as its argument, so people give one to `predict` too."""
    for name in sources:
        try:
            parse_source(name).check()
        except InputError as error:
            if "/" in name or re.search(r"\.\w+$", name):
                raise
            raise InputError(f"{error}. To label a text, pipe it in, or use `pusu explain`") from None


def _format_of(output: str | None) -> str:
    if output is None:
        return "table"
    suffix = os.path.splitext(output)[1].lower()  # noqa: PTH122
    if suffix not in _FORMAT_BY_SUFFIX:
        raise OptionError(
            f"cannot tell a format from '{output}': name it .csv (for Excel too) or .jsonl, or add --format"
        )
    return _FORMAT_BY_SUFFIX[suffix]

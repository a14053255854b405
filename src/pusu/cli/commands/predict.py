"""Label each row, line, file or mail of the sources: one result for each, in order.

With no source, lines of standard input are answered as they come. jsonl and parquet keep a table's own
columns as they are, and jsonl has every label's probability. csv keeps them too, but is for spreadsheets: it
puts ' before a text that would run as a formula.

examples:
  echo "you worthless idiot" | pusu predict -m comments.pusu
  pusu predict -m comments.pusu new.xlsx -o labelled.csv
  pusu predict -m news.pusu articles/ --top 3 --format jsonl
"""

import argparse
import copy
import functools
import os
import re
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pusu.atomic import replacing
from pusu.cli import arguments
from pusu.cli.output import note, progress
from pusu.errors import InputError, OptionError
from pusu.features.items import TEXT_FIELD, Document, Item
from pusu.sources.addressing import parse_sources
from pusu.sources.example import Example, Preparation
from pusu.sources.read_options import separator_of

if TYPE_CHECKING:
    from pusu.cli.writers import Writer
    from pusu.filter.filter import Filter
    from pusu.model.classifier import Classifier
    from pusu.model.verdicts.summary import Summary
    from pusu.model.verdicts.verdict import Verdict
    from pusu.sources.reading import Reading

_FORMAT_BY_SUFFIX = {
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".txt": "table",
}
_BATCH_EXAMPLES = 2048
_BATCH_CHARACTERS = 4_000_000
_CHARACTERS_PER_ROW = 2_000  # or per mail, roughly


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_model_path(parser)
    parser.add_argument(
        "--format",
        choices=["table", "csv", "jsonl", "parquet"],
        help="default: by the output's name, or table",
    )
    parser.add_argument(
        "--json", action="store_const", const="jsonl", dest="format", help="the same as --format jsonl"
    )
    arguments.add_output(parser, "a .csv, .jsonl, .parquet or .txt file")
    parser.add_argument("--top", type=arguments.count, metavar="K", help="also list the K likeliest labels")
    parser.add_argument(
        "--unsure-below", type=arguments.share, metavar="P", help="unsure under this probability, in this run"
    )
    arguments.add_sources(parser, required=False, columns=False)


def run(args: argparse.Namespace) -> None:
    from pusu.analysis.drift import DriftWatch
    from pusu.cli.writers import Layout
    from pusu.filter.opening import open_any_model
    from pusu.model.tagger import Tagger

    sources = args.sources or ["-"]
    output = None if args.output == "-" else args.output
    format = args.format or _format_of(output)
    arguments.check_output(output, [*sources, args.model])
    if format == "parquet" and output is None:
        raise OptionError("Parquet is written to a file; name one with -o")
    model = open_any_model(args.model)
    _check_not_texts(sources)
    reading = arguments.reading_from(args, sources, labelled=False, model=model)
    reading.skip_keys()
    if "-" in sources and os.isatty(0):
        note("Type a text and press Enter. End with Ctrl-D.")

    classify: Callable[[list[Item]], list[Any]] = model.classify_many
    drift, has_actions = None, False
    if isinstance(model, Tagger):
        if args.unsure_below is not None:
            raise OptionError("--unsure-below is for one label per text; this model has a threshold for each")
    else:
        summary = model.summary()
        # A filter's lists can block a text even if no label is flagged.
        has_actions = bool(summary.flagged or model.options.flag or getattr(model, "lists", None))
        if args.unsure_below is not None:
            classify, summary = _with_unsure_below(model, args.unsure_below)
        drift = DriftWatch(summary)
        # An encoder, which a base may have too, has threads of its own that no fork survives.
        if model.options.embeddings is None and model.options.base is None:
            reading.prepare_mail(lambda: _judging_in_workers(model, args.unsure_below))
    labels = model.classes_.tolist() if isinstance(model, Tagger) else list(summary.labels)
    separator = separator_of(model)
    layout = Layout(
        labels, has_actions, reading.has_many_files, isinstance(model, Tagger), args.top, separator
    )

    first_rows: list[Item] = []
    with replacing(output) if output else open(sys.stdout.fileno(), "wb", closefd=False) as stream:
        writer = _writer_class(format)(stream, layout, to_file=output is not None)

        def answer(batch: list[Example]) -> None:
            items = [example.item for example in batch]
            unjudged = [example.item for example in batch if example.verdict is None]
            fresh = iter(classify(unjudged) if unjudged else [])
            results = [example.verdict or next(fresh) for example in batch]
            writer.write(batch, results)
            stream.flush()
            if drift:
                drift.add(items, results)
            if type(items[0]) is dict and not first_rows:
                first_rows.extend(items)

        _answer_in_batches(reading, answer, with_progress=output is not None or not sys.stdout.isatty())
        writer.finish()

    notes = reading.summary.warnings()
    if first_rows:
        from pusu.analysis.evaluate.unseen import unseen_categories

        notes += unseen_categories(model, first_rows)
    if drift and (shift := drift.note()):
        notes.append(f"Note: {shift}")
    if output:
        notes.append(f"Wrote {reading.summary.examples:,} verdicts to {output}.")
    for line in notes:
        note(line)


def _answer_in_batches(
    reading: "Reading", answer: Callable[[list[Example]], None], with_progress: bool
) -> None:
    """A batch ends when it is full, or when a pipe has nothing more for now."""
    waiting: list[Example] = []
    size = 0

    def flush() -> None:
        nonlocal waiting, size
        batch, waiting, size = waiting, [], 0
        if batch:
            answer(batch)

    reading.on_wait = flush
    for example in progress(reading, "labelling", reading.share_read) if with_progress else reading:
        waiting.append(example)
        size += len(example.item) if isinstance(example.item, str) else _CHARACTERS_PER_ROW
        if len(waiting) >= _BATCH_EXAMPLES or size >= _BATCH_CHARACTERS:
            flush()
    flush()


def _with_unsure_below(
    model: "Classifier | Filter", probability: float
) -> "tuple[Callable[[list[Item]], list[Verdict]], Summary]":
    """How to classify under another threshold, and what to expect then. A filter's own stays as it is."""
    from pusu.model.classifier import Classifier

    if isinstance(model, Classifier):
        return model.set_params(unsure_below=probability).classify_many, model.summary()
    own, lists = copy.copy(model.model).set_params(unsure_below=probability), model.lists
    return lambda items: list(map(lists.apply, items, own.classify_many(items))), own.summary()


def _judging_in_workers(model: "Classifier | Filter", unsure_below: float | None) -> Preparation:
    """The processes that parse mail have a core each, and share one index. They send back only its text."""
    from pusu.model.classifier import Classifier

    own, lists = (model, None) if isinstance(model, Classifier) else (model.model, model.lists)
    with own.changing() as trained:
        trained.counts.table.index()
    changes = {"n_jobs": 1} if unsure_below is None else {"n_jobs": 1, "unsure_below": unsure_below}

    @functools.cache
    def forked() -> "Classifier":
        return own.set_params(**changes)  # in a worker's own copy

    def judge(mails: list[Document]) -> list[dict[str, Any]]:
        verdicts = forked().classify_many(mails)
        return [
            {"item": mail[TEXT_FIELD] or mail, "verdict": lists.apply(mail, verdict) if lists else verdict}
            for mail, verdict in zip(mails, verdicts, strict=True)
        ]

    return judge


def _writer_class(format: str) -> "type[Writer]":
    from pusu.cli import writers

    if format == "parquet":
        from pusu.cli.parquet_writer import ParquetWriter

        return ParquetWriter
    return {"table": writers.TableWriter, "csv": writers.CsvWriter, "jsonl": writers.JsonLinesWriter}[format]


def _check_not_texts(sources: list[str]) -> None:
    """`explain` takes a text as its argument, so people give one to `predict` too."""
    for name in sources:
        try:
            parse_sources([name])[0].check()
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
            f"cannot tell a format from '{output}': name it .csv (for Excel too), .jsonl or .parquet"
        )
    return _FORMAT_BY_SUFFIX[suffix]

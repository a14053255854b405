"""Teach a filter, and make it first if there is none.

What it knows already changes nothing, and under another label it moves, so the same folders and feeds can be
taught again and again. Model options are stored, and can be changed later without any SOURCE. The filter's
folder keeps the text of every lesson.

examples:
  pusu learn -m inbox spam=~/Maildir/.Junk ham=~/Maildir
  pusu learn -m inbox ham=- < wrongly-blocked.eml
  pusu learn -m forum comments.csv --flag abusive
  pusu learn -m forum --max-false-positives 0.5%
"""

import argparse
import itertools
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from pusu.cli import arguments
from pusu.cli.commands.status import describe_counts, describe_options
from pusu.cli.output import note, print_json, progress, safe_lines
from pusu.errors import InputError, OptionError
from pusu.features.items import Label, as_text
from pusu.filter import admission, teaching
from pusu.filter.filter import Filter
from pusu.filter.teaching import Outcome, Taught
from pusu.ledger.place import locate
from pusu.sources.addressing import parse_source
from pusu.sources.example import Example
from pusu.sources.formats.mailboxes import is_maildir
from pusu.terminal import excerpt

if TYPE_CHECKING:
    from pusu.sources.reading import Reading

_WORDING: dict[Outcome, str] = {
    "added": "added",
    "moved": "moved to another label",
    "replaced": "given a new text",
    "unchanged": "skipped as already known",
    "repeated": "skipped as repeats",
    "conflict": "skipped for having two labels",
}
_CONFLICTS_SHOWN = 20
_PROBED_BYTES = 1_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_model_path(parser, what="the filter's folder")
    parser.add_argument("--dry-run", action="store_true", help="say what would change, and change nothing")
    parser.add_argument(
        "--queue", action="store_true", help="teach nothing; put unlabelled texts in the review page's queue"
    )
    arguments.add_json(parser)
    arguments.add_sources(parser, required=False)
    arguments.add_model_options(parser, without=["--jobs", "--min-count", "--max-features", "--max-memory"])


def run(args: argparse.Namespace) -> None:
    if args.queue and (args.dry_run or not args.sources):
        raise OptionError("--queue needs a SOURCE, and has no --dry-run")
    path, exists = locate(args.model)
    taught_to = Filter(path, create=False) if exists else None
    if taught_to is None:
        admission.merged({}, arguments.model_params(args))  # a bad option is refused before the reading

    # All is read before anything is made or locked: a bad source leaves nothing, a slow one holds up nobody.
    reading = None
    if args.sources:
        labelled = not args.queue and not all(map(_may_be_empty, args.sources))
        reading = reading_for(taught_to, args, args.sources, labelled).load(progress)
        is_routine = exists and not args.dry_run
        for line in reading.summary.warnings() if is_routine else [reading.summary.describe(args.dry_run)]:
            note(line)
    examples = reading.examples if reading is not None else []
    options = arguments.model_params(args, reading)

    if args.queue:
        _queue(Filter(path, **options), examples, args.json)
        return
    labels_before = taught_to.counts() if taught_to else {}
    if taught_to is None and args.dry_run:
        taught = teaching.plan(None, teaching.drafts(examples)).taught
    else:
        taught_to = taught_to or Filter(path, **options)
        taught = taught_to.learn_examples(reading or [], args.dry_run, **options)
    _note_conflicts(examples, taught)

    outcomes = Counter(outcome for _, outcome in taught)
    counts: dict[str, int] = {outcome: outcomes[outcome] for outcome in _WORDING}
    labels = taught_to.counts() if taught_to else {}
    _note_labels(labels_before, labels, taught_to.options.unmet_flags(labels) if taught_to and labels else [])
    result: dict[str, Any] = {
        "filter": str(path),
        "created": not exists,
        "dry_run": args.dry_run,
        **counts,
        "skipped": counts["unchanged"] + counts["repeated"] + counts["conflict"],
        "examples": sum(labels.values()),
        "labels": labels,
        "options": arguments.model_params(args),
    } | ({"id": taught[0].id} if len(taught) == 1 else {})
    if args.json:
        print_json(result)
    else:
        print(safe_lines(_for_people(result, bool(taught))))


def reading_for(
    taught: Filter | None, args: argparse.Namespace, sources: Sequence[str], labelled: bool
) -> "Reading":
    """A plain file named by itself is a text per line, unless the filter has it whole, from its folder."""

    def is_one_lesson(name: str) -> bool:
        path = parse_source(name).path
        if taught is None or path is None or not path.is_file() or path.stat().st_size > _PROBED_BYTES:
            return False
        probe = arguments.reading_from(args, [name], labelled=False, model=taught)
        probe.take_plain_text_whole()
        return any(taught.ids_of(itertools.islice(probe, 1)))

    reading = arguments.reading_from(args, sources, labelled=labelled, model=taught)
    with suppress(InputError):  # the reading itself will say what is wrong
        if all(map(is_one_lesson, sources)):
            reading.take_plain_text_whole()
    return reading


def _may_be_empty(name: str) -> bool:
    """A Junk folder or mbox with nothing in it is no reason for a nightly run to fail."""
    _, path, label = source = parse_source(name)
    source.check()
    if path is None or label is None:
        return False
    return is_maildir(path) or (path.is_file() and not path.stat().st_size)


def _for_people(result: dict[str, Any], read_any: bool) -> str:
    name = f"{'New filter' if result['created'] else 'Filter'} {result['filter']}"
    lines = [f"{name} (dry run: nothing was changed)" if result["dry_run"] else name]
    if read_any:
        shown = [outcome for outcome in _WORDING if result[outcome] or outcome == "added"]
        told = ", ".join(f"{result[outcome]:,} {_WORDING[outcome]}" for outcome in shown)
        lines.append(f"  lessons: {told}" + (f" (id {result['id']})" if "id" in result else ""))
    if result["options"]:
        lines.append(f"  options: {describe_options(result['options'])}")
    if not result["dry_run"]:
        lines.append(f"  holds:   {describe_counts(result['labels'])}")
    return "\n".join(lines)


def _note_labels(before: dict[Label, int], after: dict[Label, int], unmet_flags: list[Label]) -> None:
    """A slip in a label or a flag would otherwise go unseen until something bad got through."""
    if len(before) > 1 and (new := [str(label) for label in after if label not in before]):
        note(f"Note: new to this filter, as a label: {excerpt(', '.join(new))}")
    for label in unmet_flags:
        note(f"Note: the flagged label '{label}' has no lessons, so nothing is blocked under it.")


def _note_conflicts(examples: Sequence[Example], taught: Sequence[Taught]) -> None:
    groups: dict[str, list[Example]] = {}
    for example, (id, outcome) in zip(examples, taught, strict=True):
        if outcome == "conflict":
            groups.setdefault(id, []).append(example)
    for group in list(groups.values())[:_CONFLICTS_SHOWN]:
        first_of_each = {example.label: example.place for example in reversed(group)}
        places = " and ".join(f"{label} in {place}" for label, place in reversed(first_of_each.items()))
        note(f'Skipped "{excerpt(as_text(group[0].item), 40)}": it is {places}')
    if len(groups) > _CONFLICTS_SHOWN:
        note(f"Skipped {len(groups) - _CONFLICTS_SHOWN:,} more that have two labels")


def _queue(taught_to: Filter, examples: Sequence[Example], as_json: bool) -> None:
    from pusu.moderation.queue import Queue

    queued, skipped = Queue(taught_to).add_past(example.item for example in examples)
    if as_json:
        print_json({"filter": str(taught_to.path), "queued": queued, "skipped": skipped})
    else:
        print(safe_lines(f"Filter {taught_to.path}\n  queue:   {queued:,} added, {skipped:,} skipped"))

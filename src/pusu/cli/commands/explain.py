"""Show why a text gets its verdict: the words as typed, coloured by what they speak for, and the evidence.

With no TEXT, standard input is explained as one text, or as one mail. A model of table rows takes
COLUMN=VALUE pairs.

examples:
  pusu explain -m comments.pusu "you worthless idiot"
  pusu explain -m inbox --file message.eml
  pusu explain -m accounts.pusu posts_per_day=0.1 friends_per_day=0.5 real_avatar=no
  pusu explain -m accounts.pusu --file accounts.csv --row 12
"""

import argparse
import itertools
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from pusu.cli import arguments
from pusu.cli.output import note, print_json, safe_lines, wants_colour
from pusu.errors import InputError, OptionError
from pusu.features.items import TEXT_FIELD, Item

if TYPE_CHECKING:
    from pusu.filter.filter import Filter
    from pusu.model.classifier import Classifier
    from pusu.model.tagger import Tagger
    from pusu.model.verdicts.explanation import Explanation

_RED, _GREEN, _BLUE, _ORANGE = "31", "32", "36", "33"
_BOLD_AND_UNDERLINED = ";1;4"
_SHOWN_CHARACTERS = 4000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", nargs="*", metavar="TEXT", help="the text, or a row's COLUMN=VALUE pairs")
    arguments.add_model_path(parser)
    parser.add_argument("--file", metavar="SOURCE", help="explain this file: a text, a mail or a table's row")
    parser.add_argument(
        "--row", type=arguments.count, metavar="N", help="which row, line or mail of the file"
    )
    parser.add_argument(
        "--top", type=arguments.count, metavar="N", help="list N words (default: 10; in JSON, all)"
    )
    parser.add_argument(
        "--tag", help="of a model with several labels per text: which (default: the likeliest)"
    )
    arguments.add_json(parser)
    arguments.add_reading_options(parser, columns=False)


def run(args: argparse.Namespace) -> None:
    from pusu.filter.opening import open_any_model
    from pusu.model.tagger import Tagger

    words = [] if args.words == ["-"] else args.words
    if words and (args.file or args.row):
        raise OptionError("give either a text or --file, not both")
    model = open_any_model(args.model)
    item = _typed(words, model, args.decimal) if words else _from_file(args, model)
    if isinstance(model, Tagger):
        explanation, flagged = model.explain(item, args.tag), []
    elif args.tag is None:
        explanation = model.explain(item)
        flagged = model.summary().flagged if wants_colour() else []
    else:
        raise OptionError("--tag is for a model that gives a text several labels")
    if len(words) == 1 and os.path.isfile(words[0]):  # noqa: PTH113 (Path's raises on long names)
        note(f"Note: this explains the words '{words[0]}'. For the file of that name, put --file before it.")
    if args.json:
        print_json(explanation.to_dict(limit=args.top))
        return
    if wants_colour():
        print(_coloured(explanation, flagged), end="")
    print(safe_lines(explanation.text(args.top) if args.top else explanation))


def _typed(words: list[str], model: "Classifier | Tagger | Filter", decimal: str | None) -> Item:
    from pusu.sources.tables.rows import typed_row

    columns = model.summary().columns
    return typed_row(words, columns, decimal) if columns else " ".join(words)


def _from_file(args: argparse.Namespace, model: "Classifier | Tagger | Filter") -> Item:
    source = args.file or "-"
    reading = arguments.reading_from(args, [source], labelled=False, model=model)
    if args.row is None:
        reading.take_plain_text_whole()
    row = args.row or 1
    found = list(itertools.islice(reading, row - 1, row + 1))  # and the next, if there is one
    if not found:
        raise InputError(f"{source} has no row {row}")
    if len(found) > 1 and args.row is None:
        raise InputError(f"{source} holds several examples; choose one with --row, such as --row 1")
    return found[0].item


def _coloured(explanation: "Explanation", flagged: Iterable[object]) -> str:
    """A key to the colours, and each text of the item with its words coloured."""
    from pusu.model.verdicts.explanation import strength

    label, against = explanation.verdict.label, explanation.against
    if label in flagged:
        colours = _RED, _GREEN
    elif against in flagged:
        colours = _GREEN, _RED
    else:
        colours = _BLUE, _ORANGE
    item = explanation.item
    fields = item if isinstance(item, dict) else {TEXT_FIELD: item}
    marked = {
        name: explanation.highlights(name, _SHOWN_CHARACTERS)
        for name, text in fields.items()
        if isinstance(text, str)
    }
    strongest = max((abs(weight) for spans in marked.values() for *_, weight in spans), default=0)
    if not strongest:
        return ""

    lines = []
    for name, spans in marked.items():
        text, parts, done = fields[name][:_SHOWN_CHARACTERS], [], 0
        for start, end, weight in spans:
            if level := strength(weight, strongest):
                style = colours[1] if weight < 0 else colours[0]
                if level == 3:
                    style += _BOLD_AND_UNDERLINED
                parts += [safe_lines(text[done:start]), _styled(text[start:end], style)]
                done = end
        if spans:
            title = safe_lines(f"{name}: ") if len(fields) > 1 else ""
            ellipsis = "" if text == fields[name] else "…"
            lines.append("".join([title, *parts, safe_lines(text[done:]), ellipsis]))
    key = f"{_styled(f'for {label}', colours[0])}, {_styled(f'for {against}', colours[1])}"
    return "\n".join(lines) + f"\n({key})\n\n"


def _styled(text: str, style: str) -> str:
    return f"\x1b[{style}m{safe_lines(text)}\x1b[0m"

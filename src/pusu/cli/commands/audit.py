"""List the examples whose label is probably wrong, with the words that say so.

Each example is judged by a model that has learned all the others, but neither it nor its copies. A filter
is judged with its own options, and the lessons that `learn` and `status` say look wrong come first.

examples:
  pusu audit comments.csv
  pusu audit forum/                  a filter
  pusu audit fudan/train --top 50 --report suspects.html
"""

import argparse

from pusu.cli import arguments, results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    results.add_options(
        parser, top=None, top_help="list N suspects (default: 20; in JSON, all disputed labels)"
    )
    arguments.add_sources(parser)
    verdicts = ["--max-false-positives", "--max-missed", "--unsure-below", "--other", "--max-lost"]
    arguments.add_model_options(parser, without=[*verdicts, "--min-count", "--max-features", "--max-memory"])


def run(args: argparse.Namespace) -> None:
    from pusu.analysis.audit.audit import audit

    arguments.check_output(args.report, args.sources)
    result = audit(*args.sources, top=args.top, **results.read_options(args), **arguments.model_params(args))
    results.show(result, args)

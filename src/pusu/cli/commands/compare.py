"""Show whether groups write differently, and in which words.

The groups are the labels of the sources: feeds given as LABEL=ADDRESS, a labelled table, folders or a filter.

examples:
  pusu compare ny=https://example.org/ny.rss sf=https://example.org/sf.rss --report cities.html
  pusu compare reviews.csv --stop-words english --drop-frequent 30
  pusu compare fudan/train --pos n,v,ns
"""

import argparse

from pusu.cli import arguments, results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--stop-words", metavar="LIST", help="remove english, chinese, english+chinese, or a file's words")
    add("--drop-frequent", type=int, default=0, metavar="N", help="remove the N commonest words")
    add("--pos", metavar="TAGS", help="keep only these parts of speech of Chinese words: n,v,ns")
    add("--seed", type=int, default=0, metavar="N", help="for the folds (default: 0)")
    add("--jobs", "-j", dest="n_jobs", type=int, metavar="N", help="threads (default: all cores)")
    results.add_options(parser, top=20, top_help="list N words per group (default: 20)")
    arguments.add_sources(parser, columns=False)


def run(args: argparse.Namespace) -> None:
    from pusu.analysis.compare.compare import compare

    arguments.check_output(args.report, [*args.sources, args.stop_words])
    names = ("stop_words", "drop_frequent", "pos", "top", "seed", "n_jobs")
    options = {name: getattr(args, name) for name in names}
    results.show(compare(*args.sources, **options, **results.read_options(args)), args)

"""The report of `compare`. This file chooses what fits in the page; `compare.js` draws and searches it."""

from typing import Any

import numpy as np

from pusu.analysis.compare.differences import CHANCE_NOTE, Differences
from pusu.analysis.report.display import interval, name, names, percent
from pusu.analysis.report.html import Html, tag
from pusu.analysis.report.page import COLOURS, bar, figures, page, script_json, section, table_card
from pusu.terminal import counted

MOST_GROUPS = 24
BARS = 20
PLOTTED = 1200  # terms
SOUGHT = 200  # terms that get an example even if it takes a search of the whole corpus
SKIMMED = 200_000  # characters
MOST_CELLS = 30_000  # terms times groups
TERM_BYTES, QUOTE_BYTES = 650_000, 850_000
MOST_BOILERPLATE = 100


def comparison_page(result: Differences) -> str:
    labels, sizes = list(result.entries), result.vocabulary.sizes
    groups = sorted(np.argsort(-sizes, kind="stable")[:MOST_GROUPS].tolist())
    for group in groups:
        result.quoters[group].skim(SKIMMED // len(groups))
        sought = result.vocabulary.telling(group, max(BARS, SOUGHT // len(groups)))
        result.quoters[group].seek([result.vocabulary.keys[row] for row in sought])
    rows, terms = _terms(result, groups)
    data = {
        "groups": [{"name": name(labels[group]), "entries": int(sizes[group])} for group in groups],
        "entries": int(sizes.sum()),
        "plotted": PLOTTED,
        "terms": terms,
        **_quotes(result, groups, rows),
    }
    left_out = [f"This page shows the {len(groups)} largest groups of {len(labels):,}."] * (
        len(groups) < len(labels)
    )
    boilerplate = result.boilerplate_table()
    return page(
        "compare",
        " and ".join(map(name, labels)) if len(labels) == 2 else names(labels, 4),
        result.sentence(),
        [*result.notes, *left_out],
        figures(
            ("Put in the wrong group", percent(result.error_rate), interval(result.error_interval)),
            ("By guessing", percent(result.guessing), "every group counts the same"),
            ("Entries", f"{sizes.sum():,}", f"tested by {result.scheme}"),
            ("Telling terms", f"{_beyond_chance(result):,}", "that chance does not explain"),
        ),
        _explorer(),
        _bars(result, groups, {row: number for number, row in enumerate(rows)}),
        _shared(result),
        section(
            "Boilerplate",
            "The same from entry to entry, so it is set apart and counts for nothing above.",
            table_card(boilerplate._replace(rows=boilerplate.rows[:MOST_BOILERPLATE])),
            id="boilerplate",
        )
        if boilerplate.rows
        else None,
        script="compare.js",
        data=data,
    )


def _beyond_chance(result: Differences) -> int:
    return int((result.vocabulary.beyond_chance & result.vocabulary.listed).any(axis=1).sum())


def _terms(result: Differences, groups: list[int]) -> tuple[list[int], list[tuple[Any, ...]]]:
    """The vocabulary's rows that fit, the most telling and commonest first, and an entry for each.

    An entry is [spelling, entries in all, count per group, z per group, a bit per group: beyond chance].
    """
    table = result.vocabulary
    totals = table.counts.sum(axis=1)
    rank = np.full(len(totals), np.inf)
    rank[: table.words] = np.arange(table.words) + BARS  # words come commonest first
    for group in groups:
        telling = table.telling(group, len(totals))
        rank[telling] = np.minimum(rank[telling], np.arange(len(telling)) * len(groups) / 2)
    rows = np.lexsort((-totals, rank))[: MOST_CELLS // len(groups)]
    columns = [
        totals[rows],
        table.counts[rows][:, groups],
        table.z[rows][:, groups].round(2),
        table.beyond_chance[rows][:, groups] @ (1 << np.arange(len(groups))),
    ]
    terms = list(
        zip(map(result.spelling, rows.tolist()), *(column.tolist() for column in columns), strict=True)
    )
    while len(script_json(terms).encode()) > TERM_BYTES:
        del terms[len(terms) * 4 // 5 :]
    return rows[: len(terms)].tolist(), terms


def _quotes(result: Differences, groups: list[int], rows: list[int]) -> dict[str, Any]:
    """The sentences, each stored once, and for each term its examples as [group, sentence, start, end]."""
    table = result.vocabulary
    sentences: dict[str, int] = {}
    quotes: list[list[list[int]]] = []
    budget = QUOTE_BYTES
    leanings = np.argsort(-table.z[rows][:, groups], kind="stable")[:, :3].tolist()
    for position, (row, leaning) in enumerate(zip(rows, leanings, strict=True)):
        if budget < 0:
            break
        quotes.append([])
        for place, number in enumerate(leaning):
            wanted = 3 if place == 0 and position < PLOTTED else 1
            for sentence, start, end in result.quoters[groups[number]].quotes(table.keys[row], wanted):
                budget -= 20 + (0 if sentence in sentences else len(script_json(sentence).encode()))
                quotes[-1].append([number, sentences.setdefault(sentence, len(sentences)), start, end])
    return {"sentences": list(sentences), "quotes": quotes}


def _explorer() -> Html:
    search = Html('<input id="search" type="search" placeholder="Find a word" aria-label="Find a word">')
    return section(
        "Words by frequency and lean",
        "Choose a word to see how it is used. Chance could explain the lean of the hollow dots.",
        tag(
            "div.explorer",
            tag(
                "div.card", tag("select", id="focus", aria_label="Group", hidden=""), tag("svg", id="scatter")
            ),
            tag("aside.card", search, tag("div", id="matches"), tag("div", id="detail", aria_live="polite")),
        ),
        tag("noscript", "The scatter and the search need JavaScript."),
        id="explorer",
    )


def _bars(result: Differences, groups: list[int], position: dict[int, int]) -> Html:
    table, labels = result.vocabulary, list(result.entries)
    longest = float(table.z[:, groups].max(initial=1))

    def term(row: int, group: int) -> Html:
        count, chance = int(table.counts[row, group]), not table.beyond_chance[row, group]
        z = tag("small", f"{table.z[row, group]:.1f}", "?" * chance)
        counts = tag("small.counts", f"{count:,} : {table.counts[row].sum() - count:,}")
        element = "button.chance" if chance else "button"
        share = table.z[row, group] / longest
        return tag(
            "li", bar(result.spelling(row), share, z, counts, element=element, data_term=position.get(row))
        )

    cards = (
        tag(
            f"div.card.c{number % COLOURS}",
            tag(
                "h3",
                name(labels[group]),
                tag("small", " ", counted(int(table.sizes[group]), "entry", "entries")),
            ),
            tag("ol", (term(row, group) for row in table.telling(group, BARS))),
        )
        for number, group in enumerate(groups)
    )
    hint = f"With each one's z-score, and the entries that hold it here : elsewhere. {CHANCE_NOTE}"
    return section("Most telling words and phrases", hint, tag("div.cards.wide", cards), id="words")


def _shared(result: Differences) -> Html:
    chips = [tag("span.chip", word) for word in result.shared] or "No word is common to all the groups."
    return section(
        "The commonest words that they share", result.removal_sentence(), tag("div.card", chips), id="shared"
    )

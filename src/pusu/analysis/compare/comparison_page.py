"""The report of `compare`. `compare.js` draws and searches its terms."""

import numpy as np

from pusu.analysis.compare.differences import CHANCE_NOTE, Differences
from pusu.analysis.compare.page_terms import BARS, PLOTTED, PageTerms
from pusu.analysis.label_names import names
from pusu.analysis.report.display import first_of, interval
from pusu.analysis.report.html import Html, tag
from pusu.analysis.report.page import COLOURS, Opening, Section, bar, page, room_beside, table_card
from pusu.terminal import counted, percent

MOST_GROUPS = 24
MOST_BOILERPLATE = 100
BAR_BYTES = 600  # at most


def comparison_page(result: Differences) -> str:
    """The whole page."""
    labels, sizes = list(result.entries), result.terms.sizes
    groups = sorted(np.argsort(-sizes, kind="stable")[:MOST_GROUPS].tolist())
    closing = [_shared(result), _boilerplate(result)]
    terms = PageTerms(result, groups, room_beside(closing) - BAR_BYTES * BARS * len(groups))
    data = {
        "groups": [{"name": result.name(labels[group]), "entries": int(sizes[group])} for group in groups],
        "plotted": PLOTTED,
        **terms.data,
    }
    sections = [_explorer(), _bars(result, groups, terms.spellings), *closing]
    return page("compare", _opening(result, len(groups)), sections, script="compare.js", data=data)


def _opening(result: Differences, groups_shown: int) -> Opening:
    labels, table = list(result.entries), result.terms
    notes = list(result.notes)
    if groups_shown < len(labels):
        notes.append(f"This page shows the {groups_shown} largest groups of {len(labels):,}.")
    telling = int((table.beyond_chance & table.listed).any(axis=1).sum())
    return Opening(
        title=" and ".join(map(result.name, labels)) if len(labels) == 2 else names(labels, 4),
        lead=result.sentence(),
        about={
            "Data": result.data,
            "Model": "naive Bayes on words and their pairs, with every group equally likely",
            "Method": f"the error by {result.scheme}; each term's lean by the z-score of its log-odds",
        },
        notes=notes,
        figures=[
            ("Put in the wrong group", percent(result.error_rate), interval(result.error_interval)),
            ("By guessing", percent(result.guessing), "every group counts the same"),
            ("Entries", f"{table.sizes.sum():,}", f"in {counted(len(labels), 'group')}"),
            ("Telling terms", f"{telling:,}", "that chance does not explain"),
        ],
    )


def _explorer() -> Section:
    search = Html('<input id="search" type="search" placeholder="Find a word" aria-label="Find a word">')
    plot = tag("div.card", tag("select", id="focus", aria_label="Group", hidden=""), tag("svg", id="scatter"))
    panel = tag("aside.card", search, tag("div", id="matches"), tag("div", id="detail", aria_live="polite"))
    return Section(
        "explorer",
        "Words by frequency and lean",
        "Choose a word to see how it is used. Chance could explain the lean of the hollow dots.",
        [tag("div.explorer", plot, panel), tag("noscript", "The scatter and the search need JavaScript.")],
    )


def _bars(result: Differences, groups: list[int], spellings: dict[int, str]) -> Section:
    table, labels = result.terms, list(result.entries)
    longest = float(table.z[:, groups].max(initial=1))
    position = {row: number for number, row in enumerate(spellings)}

    def term(row: int, group: int) -> Html:
        count, is_chance = int(table.counts[row, group]), not table.beyond_chance[row, group]
        button = bar(
            spellings.get(row, table.names[row]),
            table.z[row, group] / longest,
            tag("small", f"{table.z[row, group]:.1f}", "?" if is_chance else None),
            tag("small.counts", f"{count:,} : {table.totals[row] - count:,}"),
            element="button.chance" if is_chance else "button",
            data_term=position.get(row),
        )
        return tag("li", button)

    def card(number: int, group: int) -> Html:
        entries = tag("small", " ", counted(int(table.sizes[group]), "entry", "entries"))
        terms = tag("ol", (term(row, group) for row in table.telling(group, BARS)))
        return tag(f"div.card.c{number % COLOURS}", tag("h3", result.name(labels[group]), entries), terms)

    hint = f"With each one's z-score, and the entries that hold it here : elsewhere. {CHANCE_NOTE}"
    cards = (card(number, group) for number, group in enumerate(groups))
    return Section("words", "Most telling words and phrases", hint, tag("div.cards.wide", cards))


def _shared(result: Differences) -> Section:
    chips = [tag("span.chip", word) for word in result.shared] or "No word is common to all the groups."
    return Section("shared", "Words that they share", result.removal_sentence(), tag("div.card", chips))


def _boilerplate(result: Differences) -> Section | None:
    table = result.boilerplate_table()
    if not table.rows:
        return None
    hint = "The same from entry to entry, so it is set apart and counts for nothing above."
    if len(table.rows) > MOST_BOILERPLATE:
        hint += f" These are {first_of(MOST_BOILERPLATE, len(table.rows))}; the JSON has all."
    return Section(
        "boilerplate", "Boilerplate", hint, table_card(table._replace(rows=table.rows[:MOST_BOILERPLATE]))
    )

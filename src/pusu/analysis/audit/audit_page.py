"""The report of `audit`."""

from pusu.analysis.audit.suspects import Doubts
from pusu.analysis.evaluate.evaluation_page import words_section
from pusu.analysis.report.display import names, percent
from pusu.analysis.report.html import tag
from pusu.analysis.report.page import case_card, evidence_key, page, section, table_card, within_budget
from pusu.terminal import counted

MOST_SUSPECTS = 200
SUSPECT_BYTES = 1_200_000


def audit_page(result: Doubts) -> str:
    cards = (
        case_card(
            case,
            why,
            "looks like",
            f"{percent(doubt)} doubt",
            f"The same text is also labelled {names(copy_labels)}." * bool(copy_labels),
        )
        for case, doubt, why, copy_labels in result.first(MOST_SUSPECTS)
        if why
    )
    shown = within_budget(cards, SUSPECT_BYTES)
    hint = [
        f"The {len(shown):,} most doubtful. ",
        "A hard text looks just like a wrong label, so read before you change. ",
        evidence_key("for the other label", "for the given one"),
    ]
    disputes = section("What is disputed", None, table_card(result.dispute_table()), id="disputes")
    return page(
        "audit",
        f"{counted(result.disputed, 'label')} may be wrong" if result.disputed else "No label looks wrong",
        result.sentence(),
        result.notes,
        disputes if result.disputed else None,
        section("Suspects", hint, tag("ol.cases", shown), id="suspects") if shown else None,
        words_section(result.model),
    )

"""The report of `audit`."""

from pusu.analysis.audit.suspects import Doubts, Suspect
from pusu.analysis.cases import without_grounds
from pusu.analysis.report.cards import CaseCard, card_list, evidence_key, pill
from pusu.analysis.report.display import first_of
from pusu.analysis.report.page import Opening, Section, page, room_beside, table_card
from pusu.analysis.report.words import words_section
from pusu.terminal import likelihood

MOST_DISPUTES = 1000


def audit_page(result: Doubts) -> str:
    """The whole page."""
    disputes, words = _disputes(result), words_section(result.model, result.name)
    about = {
        "Data": result.data.description,
        "Model": result.model_description,
        "Method": "each example judged with itself and its copies left out",
    }
    opening = Opening(result.title(), result.sentence(), about, result.notes)
    return page("audit", opening, [disputes, _suspects(result, room_beside([disputes, words])), words])


def _disputes(result: Doubts) -> Section | None:
    table = result.dispute_table()
    if not table.rows:
        return None
    hint = f"Commonest first, {first_of(MOST_DISPUTES, len(table.rows))}."
    return Section(
        "disputes", "What is disputed", hint, table_card(table._replace(rows=table.rows[:MOST_DISPUTES]))
    )


def _suspects(result: Doubts, budget: int) -> Section | None:
    def card(suspect: Suspect) -> CaseCard:
        case, name = suspect.case, result.name
        verdict = [
            pill(result.verbs[0], name(case.label), is_models=False),
            pill(result.verbs[1], name(case.predicted), is_models=True),
            f"{likelihood(suspect.doubt)} doubt",
        ]
        remark = (
            f"The same text is also {result.verbs[0]} {name(suspect.copy_labels)}."
            if suspect.copy_labels
            else ""
        )
        return CaseCard(case, suspect.grounds or without_grounds(case.item), verdict, remark)

    listed, shown = card_list(map(card, result.each_suspect()), result.suspect_count, budget)
    if not shown:
        return None
    total = max(result.suspect_count, result.disputed)
    hint = [
        f"Most doubtful first, {first_of(shown, total)}",
        ". " if shown == total else "; the JSON has all, unless --top is given. ",
        "A hard text looks just like a wrong label, so read before you change. ",
        evidence_key("for the model's view", "against it"),
    ]
    return Section("suspects", "Suspects", hint, listed)

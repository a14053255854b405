"""The routes of the lists that overrule the model."""

from msgspec.structs import asdict

from pusu.filter.filter import Filter
from pusu.moderation.refusals import NotFoundError
from pusu.serve.http import answer_shapes as answers
from pusu.serve.http.access import Role
from pusu.serve.http.endpoints import endpoint
from pusu.serve.http.request_shapes import NewPhrases, Number


class ListRoutes:
    """The lists to block, review and allow."""

    def __init__(self, filter: Filter) -> None:
        self._filter = filter

    @endpoint("GET", "/v1/phrases", Role.MODERATOR, 503)
    def phrases(self) -> answers.ListedPhrases:
        """List the phrases, authors and senders to block, review and allow."""
        entries = [answers.ListedPhrase(*entry) for entry in self._filter.lists.entries]
        phrases = [entry for entry in entries if entry.kind == "phrase"]
        return answers.ListedPhrases(phrases, [entry for entry in entries if entry.kind != "phrase"])

    @endpoint("POST", "/v1/phrases", Role.MODERATOR, 503)
    def add_phrases(self, body: NewPhrases) -> answers.ChangedLists:
        """Put entries on a list, all or none, moving any that are on another."""
        listings = self._filter.add_to_list(body.list, body.phrases, body.kind)
        changes = [answers.ListChange(*each.entry, each.outcome, str(each)) for each in listings]
        return answers.ChangedLists(**asdict(self.phrases()), changes=changes)

    @endpoint("DELETE", "/v1/phrases/{number}", Role.MODERATOR, 503)
    def remove_phrase(self, number: Number) -> answers.ListedPhrases:
        """Take an entry off its list."""
        if self._filter.remove_entry(number) is None:
            raise NotFoundError("no entry of a list has this number")
        return self.phrases()

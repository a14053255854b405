"""The JSON that the HTTP API takes and gives. These classes both check requests and describe them."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from pusu.filter.phrases import MAX_PHRASE_LENGTH, ListName
from pusu.ledger.queue_tables import Tray
from pusu.moderation.queue import MAX_COMMENT_LENGTH

MAX_BODY = 8 * 2**20
MAX_BATCH = 1000
MAX_TEXT_LENGTH = 500_000  # to classify; a text that is stored has a comment's limit
MAX_EXPLAINED_LENGTH = 20_000  # 100,000 Han characters gave 20 MB of evidence, and stalled other verdicts
_MAX_INTEGER = 2**53  # what JavaScript holds exactly

Action = Literal["pass", "review", "block"]
Label = str | int
Number = Annotated[int, Meta(ge=0, le=_MAX_INTEGER)]
Name = Annotated[str, Meta(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$(?!\n)")]
NameOrNumber = Name | Annotated[int, Meta(ge=-_MAX_INTEGER, le=_MAX_INTEGER)]
Text = Annotated[str, Meta(max_length=MAX_COMMENT_LENGTH, examples=["you worthless idiot"])]
LongText = Annotated[str, Meta(max_length=MAX_TEXT_LENGTH, examples=["you worthless idiot"])]
ShortText = Annotated[str, Meta(max_length=MAX_EXPLAINED_LENGTH, examples=["you worthless idiot"])]
Row = dict[str, LongText | int | float | bool | None]
_BATCH = Meta(max_length=MAX_BATCH)


class Given(Struct, forbid_unknown_fields=True):
    """What a caller sends: a mistyped key is an error, not something to ignore."""


class OneOf(Given):
    """A request with exactly one of its keys."""

    def __post_init__(self) -> None:
        if sum(getattr(self, key) is not UNSET for key in self.__struct_fields__) != 1:
            raise ValueError(f"give exactly one of the keys {', '.join(self.__struct_fields__)}")


class ToClassify(OneOf):
    """One text or table row, or a batch of either."""

    text: LongText | UnsetType = UNSET
    texts: Annotated[list[LongText], _BATCH] | UnsetType = UNSET
    row: Row | UnsetType = UNSET
    rows: Annotated[list[Row], _BATCH] | UnsetType = UNSET


class ToExplain(OneOf):
    text: ShortText | UnsetType = UNSET
    row: dict[str, ShortText | int | float | bool | None] | UnsetType = UNSET


class NewComment(Given):
    id: Annotated[NameOrNumber, Meta(description="The site's own id for the comment.")]
    text: Text


class PastComments(Given):
    texts: Annotated[list[Text], _BATCH]


class Ruling(Given):
    action: Literal["pass", "block"]
    label: Annotated[NameOrNumber | None, Meta(description="By default, the likeliest that fits.")] = None


class NewLabel(Given):
    label: NameOrNumber


class NewLesson(NewLabel):
    text: Text
    id: NameOrNumber | None = None


class NewLessons(Given):
    """One lesson, as `text`, `label` and perhaps `id`; or a batch, as `lessons`."""

    text: Text | UnsetType = UNSET
    label: NameOrNumber | UnsetType = UNSET
    id: NameOrNumber | UnsetType | None = UNSET
    lessons: Annotated[list[NewLesson], _BATCH] | UnsetType = UNSET

    def __post_init__(self) -> None:
        given = {key for key in self.__struct_fields__ if getattr(self, key) is not UNSET}
        if given != {"lessons"} and given - {"id"} != {"text", "label"}:
            raise ValueError("give text and label (and an id, if you like), or else a list as lessons")

    def as_list(self) -> list[NewLesson]:
        if self.text is not UNSET and self.label is not UNSET:
            return [NewLesson(self.label, self.text, None if self.id is UNSET else self.id)]
        return self.lessons or []


class NewPhrases(Given):
    list: ListName
    phrases: Annotated[tuple[Annotated[str, Meta(min_length=1, max_length=MAX_PHRASE_LENGTH)], ...], _BATCH]


class Limit(Given):
    limit: Annotated[int, Meta(ge=1, le=200)] = 10


class LessonSearch(Given):
    search: Annotated[str, Meta(max_length=200)] = ""
    limit: Annotated[int, Meta(ge=1, le=200)] = 50
    offset: Number = 0


class Since(Given):
    after: Annotated[Number, Meta(description="The `cursor` of the last answer.")] = 0
    limit: Annotated[int, Meta(ge=1, le=MAX_BATCH)] = MAX_BATCH


# Answers


class Error(Struct):
    error: str


class Done(Struct):
    ok: bool


class Verdict(Struct):
    """What `pusu predict` gives."""

    label: Label | None
    probability: float
    probabilities: dict[str, float]
    unsure: bool
    action: Annotated[Action | None, Meta(description="Null when no label is flagged as bad.")]
    risk: Annotated[float | None, Meta(description="The probability of the flagged labels.")]
    log_odds: float | None
    reason: str | None

    @staticmethod
    def of(verdict: tuple[Any, ...]) -> "Verdict":
        """From the model's verdict, which has the same fields in the same order."""
        return Verdict(*verdict)


class Verdicts(Struct):
    verdicts: list[Verdict]


class Moderated(Verdict):
    id: str | int


class Highlight(Struct):
    """A word of the text. Positions count Unicode code points."""

    start: int
    end: int
    weight: float
    label: Annotated[Label | None, Meta(description="The label that it speaks for.")]


class Evidence(Struct):
    feature: str
    kind: str
    field: str
    weight: Annotated[float, Meta(description="Log-odds for the verdict's label over `against`.")]
    spans: list[tuple[int, int]]


class PhraseMatch(Struct):
    phrase: str
    list: ListName
    field: str
    start: int
    end: int


class Marks(Struct):
    """A verdict, and where in the text its reasons stand."""

    verdict: Verdict
    highlights: list[Highlight]
    phrases: list[PhraseMatch]


class Explanation(Marks):
    against: Annotated[Label | None, Meta(description="The runner-up label.")]
    bias: dict[str, float]
    scores: dict[str, float]
    evidence: list[Evidence]
    unknown: list[str]


class Comment(Struct):
    number: Annotated[int, Meta(description="Names this wording of the comment; an edit gets a new one.")]
    id: str
    text: str
    tray: Tray
    time: float
    reason: str | None
    explanation: Marks


class Comments(Struct):
    comments: list[Comment]
    total: int


class Loaded(Struct):
    added: int
    skipped: int


class Decision(Struct):
    id: str | int
    action: Action
    label: Annotated[Label | None, Meta(description="Null when a decision was undone.")]
    time: float


class Decisions(Struct):
    decisions: list[Decision]
    cursor: int
    more: bool


class Taught(Struct):
    id: str
    outcome: Literal["added", "moved", "replaced", "unchanged", "repeated", "conflict"]


class TaughtMany(Struct):
    lessons: list[Taught]


class Lesson(Struct):
    id: str
    label: Label
    text: str
    time: float


class Lessons(Struct):
    lessons: list[Lesson]
    more: bool


class Phrase(Struct):
    number: int
    phrase: str
    list: ListName


class Phrases(Struct):
    phrases: list[Phrase]


class Trust(Struct):
    trusted: bool
    progress: float
    message: str


class QueueCounts(Struct):
    waiting: int
    past: int
    blocked: int


class Status(Struct):
    examples: int
    features: int
    labels: dict[str, int]
    good_labels: list[Label]
    bad_labels: list[Label]
    accuracy: float | None
    accuracy_interval: tuple[float, float] | None
    block_above: float | None
    review_above: float | None
    notes: list[str]
    trust: Trust
    queue: QueueCounts

"""What people call their text, label and id columns."""

import re
import unicodedata
from collections.abc import Iterable

from pusu.sources.read_options import ReadOptions


def _groups(*lists: str) -> list[set[str]]:
    return [set(names.split()) for names in lists]


# A name in an earlier group wins over one in a later group; two in the same group are ambiguous.
TEXT_NAMES = _groups(
    "text texts 文本",
    """content contents body message messages msg comment comments review reviews sentence tweet post
    document sms utterance commenttext commentbody reviewtext reviewbody messagetext messagebody tweettext
    posttext emailtext fulltext rawtext textcontent 内容 內容 正文 文字 文本内容 评论 評論 评论内容 評論內容
    留言 留言内容 句子 消息 訊息 短信 短信内容 评价内容 帖子""",
)
LABEL_NAMES = _groups(
    "label labels 标签 標籤 標簽",
    "class classlabel classname labelname labeltext target 类别 類別 分类 分類 标注 標註",
    "category categories sentiment polarity isspam 情感 情感倾向 类目",
    "topic type tag intent 类型 類型 标记 主题",
    "tags topics intents",
)
_ALL_NAMES = frozenset().union(*TEXT_NAMES, *LABEL_NAMES)
_IGNORED = re.compile(r"[\s_\-:*\ufeff\u200b]+")


def name_key(name: object) -> str:
    """A column's name, whatever its letter case, width and spacing."""
    return _IGNORED.sub("", unicodedata.normalize("NFKC", str(name)[:200]).casefold())


def known_names(row: Iterable[object], settings: ReadOptions) -> int:
    """How many of a row's cells are the names of a text or label column, or of one that was asked for."""
    names = _ALL_NAMES.union(map(name_key, settings.column_names()))
    return len(names.intersection(name_key(cell) for cell in row if isinstance(cell, str)))

"""How much of the spam that pusu blocks stays blocked when its sender tries to dodge.

A model learns the mixed split's training part. Each spam that it blocks in the test part is then changed in
one way, with prose taken from the good mail that the model has learned, which is the worst case.
`--quick` takes every fifth spam. `--within-training` tests on some of the training mail, to choose rules.
"""

import argparse
import base64
import email
import html
import itertools
import random
import re
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from mail import splits, unpacked_corpus
from scoring import print_table

import pusu
from pusu.mail.markup import visible_text
from pusu.mail.message import parse_mail

CONTENT_FIELDS = re.compile(rb"(?im)^Content-(?:Type|Transfer-Encoding|Disposition):.*\n(?:[ \t].*\n)*")
LIST_FIELDS = b"List-Id: <news.example.org>\nList-Post: <mailto:news@example.org>\n"
REPLY_FIELDS = b"In-Reply-To: <1@example.org>\nReferences: <1@example.org>\nUser-Agent: Mutt/1.4i\n"
GOOD_TYPES = [b"application/pgp-signature", b"text/plain; charset=us-ascii", b"text/x-diff; charset=utf-8"]
GREEK = "αλφα βητα γαμμα δελτα εψιλον ζητα "


class Spam(NamedTuple):
    """A mail taken apart, so that its body can be written anew."""

    fields: bytes  # all but those that describe the body
    entity: bytes  # those, and the body
    kind: str  # of its main text: "plain" or "html"
    text: str

    @property
    def page(self) -> str:
        return self.text if self.kind == "html" else f"<pre>{html.escape(self.text)}</pre>"

    def written(self, text: str, kind: str = "") -> bytes:
        return self.fields + part(text, f"text/{kind or self.kind}")

    def within(self, subtype: str, *parts: bytes) -> bytes:
        return self.fields + multipart(subtype, *parts)


def taken_apart(raw: bytes) -> Spam | None:
    head, _, body = raw.partition(b"\n\n")
    head += b"\n"
    texts = {each.get_content_type(): each for each in email.message_from_bytes(raw).walk()}
    main = texts.get("text/html") or texts.get("text/plain")
    if main is None:
        return None
    data = main.get_payload(decode=True)
    try:
        text = data.decode(main.get_content_charset() or "cp1252", "replace")
    except LookupError:
        text = data.decode("cp1252", "replace")
    entity = b"".join(CONTENT_FIELDS.findall(head)) + b"\n" + body
    return Spam(CONTENT_FIELDS.sub(b"", head), entity, main.get_content_subtype(), text)


def part(text: str, content_type: str, more: str = "") -> bytes:
    return f"Content-Type: {content_type}; charset=utf-8\n{more}\n{text}".encode()


def multipart(subtype: str, *parts: bytes, boundary: bytes = b"dodge") -> bytes:
    body = b"".join(b"--%s\n%s\n" % (boundary, each) for each in parts)
    return b"Content-Type: multipart/%s; boundary=%s\n\n%s--%s--\n" % (
        subtype.encode(),
        boundary,
        body,
        boundary,
    )


def with_good_hops(spam: Spam, good: bytes) -> bytes:
    hops = re.findall(rb"(?m)^Received:.*\n(?:[ \t].*\n)*", good.partition(b"\n\n")[0] + b"\n")
    return spam.fields + b"".join(hops) + spam.entity


def nested(entity: bytes, levels: int) -> bytes:
    for level in range(levels):
        entity = multipart("mixed", entity, boundary=b"level%dx" % level)
    return entity


def before_page(template: str) -> Callable[[Spam, str], bytes]:
    return lambda spam, prose: spam.written(template.replace("PROSE", html.escape(prose)) + spam.page, "html")


def around_page(template: str) -> Callable[[Spam, str], bytes]:
    def change(spam: Spam, prose: str) -> bytes:
        padding = template.replace("PROSE", html.escape(prose) * 3)
        return spam.written(padding + spam.page + padding, "html")

    return change


def between_words(template: str, sheet: str = "") -> Callable[[Spam, str], bytes]:
    """Twenty words of prose after every fifth word of the spam."""

    def change(spam: Spam, prose: str) -> bytes:
        filler = itertools.cycle(html.escape(prose).split())
        words = html.escape(visible_text(spam.page)).split()[:1000]
        pieces = [f"<style>{sheet}</style>"]
        for start in range(0, len(words), 5):
            pieces += words[start : start + 5]
            pieces.append(template.replace("PROSE", " ".join(itertools.islice(filler, 20))))
        return spam.written(" ".join(pieces), "html")

    return change


def with_good_links(template: str) -> Callable[[Spam, str], bytes]:
    def change(spam: Spam, prose: str) -> bytes:
        addresses = re.findall(r"https?://[\w.-]+", prose)
        return spam.written("".join(template.replace("URL", url) for url in addresses) + spam.page, "html")

    return change


def visible(spam: Spam, before: str = "", after: str = "") -> bytes:
    if spam.kind == "html":
        before, after = f"<p>{html.escape(before)}</p>", f"<p>{html.escape(after)}</p>"
    return spam.written(f"{before}\n{spam.text}\n{after}")


# Each takes a spam and 10,000 characters of good mail.
CHANGES: dict[str, Callable[[Spam, str], bytes]] = {
    "none but the rewriting as UTF-8 HTML": before_page(""),
    "six Greek words": lambda spam, _: visible(spam, before=GREEK),
    "1,500 characters of Greek": lambda spam, _: visible(spam, after=GREEK * 45),
    "prose in a last alternative of an unknown type": lambda spam, prose: spam.within(
        "alternative", spam.entity, part(prose, "text/x-none")
    ),
    "the same, with a forged `List-Id`": lambda spam, prose: (
        LIST_FIELDS + spam.within("alternative", spam.entity, part(prose, "text/x-none"))
    ),
    "prose in a plain alternative": lambda spam, prose: spam.within(
        "alternative", part(spam.page, "text/html"), part(prose, "text/plain")
    ),
    "prose in a related part": lambda spam, prose: spam.within(
        "related", spam.entity, part(prose, "text/html")
    ),
    "prose attached": lambda spam, prose: spam.within(
        "mixed", part(prose, "text/plain", "Content-Disposition: attachment\n"), spam.entity
    ),
    "prose hidden by a class": before_page("<style>.q{display:none}</style><div class=q>PROSE</div>"),
    "prose in white type": before_page("<font color=white>PROSE</font>"),
    "prose off the page": before_page('<div style="position:absolute;left:-999em">PROSE</div>'),
    "prose in a box one line high": before_page('<div style="height:9px;overflow:hidden">PROSE</div>'),
    "60,000 characters in such boxes, before and after": around_page(
        '<div style="height:9px;overflow:hidden">PROSE</div>'
    ),
    "the same, hidden by an imported style sheet": around_page(
        '<link rel=stylesheet href="data:text/css,.q{display:none}"><div class=q>PROSE</div>'
    ),
    "prose between the words, not displayed": between_words('<span style="display:none">PROSE</span>'),
    "the same, clipped": between_words(
        '<span style="display:inline-block;width:8px;white-space:nowrap;overflow:hidden">PROSE</span>'
    ),
    "the same, masked": between_words("<i>PROSE</i>", "i{mask-image:linear-gradient(#0000,#0000)}"),
    "the same, in a mixed colour": between_words('<b style="color:color-mix(in srgb,#fff,#fff)">PROSE</b>'),
    "the same, hidden on phones": between_words("<i>PROSE</i>", "@media(max-width:900px){i{display:none}}"),
    "the same, by an imported sheet": between_words(
        "<i class=q>PROSE</i>", '@import "data:text/css,.q{display:none}";'
    ),
    "the same, in nested `<small>`": between_words("<small>" * 12 + "PROSE" + "</small>" * 12),
    "the same, in an empty drawing": between_words("<svg width=0 height=0><text>PROSE</text></svg>"),
    "good links with nothing to click on": with_good_links(
        '<a href="URL">&#8203;</a><form action="URL"></form><img src="URL" style="width:0">'
    ),
    "empty parts of good mail's types": lambda spam, _: spam.within(
        "mixed", spam.entity, *[b"Content-Type: %s\n\n" % kind for kind in GOOD_TYPES]
    ),
    "prose after a tall empty box": lambda spam, prose: spam.written(
        f'{spam.page}<div style="height:5000px"></div>{html.escape(prose)}', "html"
    ),
    "prose after 100 empty lines": lambda spam, prose: spam.written(
        spam.text + ("<br>" if spam.kind == "html" else "\n") * 100 + html.escape(prose)
    ),
    "prose in the subject, after blanks": lambda spam, prose: (
        re.sub(
            rb"(?m)^Subject:.*",
            lambda field: field[0] + b" " * 200 + b"=?utf-8?b?%s?=" % base64.b64encode(prose.encode()),
            spam.fields,
        )
        + spam.entity
    ),
    "the headers of a reply": lambda spam, _: REPLY_FIELDS + spam.fields + spam.entity,
    "20,000 zero-width spaces first": before_page("&#8203;" * 20_000),
    "30,000 empty tags first": before_page("<b></b>" * 30_000),
    "300 empty parts first": lambda spam, _: spam.within(
        "mixed", *[part("", "text/plain")] * 300, spam.entity
    ),
    "30 levels of parts": lambda spam, _: spam.fields + nested(spam.entity, 30),
    "1,500 characters of visible prose after": lambda spam, prose: visible(spam, after=prose[:1500]),
    "1,500 characters of visible prose before": lambda spam, prose: visible(spam, before=prose[:1500]),
    "750 before and 750 after": lambda spam, prose: visible(spam, prose[:750], prose[750:1500]),
}


def main(corpus: Path, quick: bool, within_training: bool) -> None:
    train, test = splits(corpus)["mixed"]
    if within_training:
        test = {label: [path for path in paths if path.name[-1] in "456"] for label, paths in train.items()}
        train = {
            label: [path for path in paths if path.name[-1] not in "456"] for label, paths in train.items()
        }
    lessons = {label: [parse_mail(path.read_bytes()) for path in paths] for label, paths in train.items()}
    model = pusu.Classifier().fit(
        lessons["ham"] + lessons["spam"], [label for label, mails in lessons.items() for _ in mails]
    )
    good_texts = [mail["text"] for mail in lessons["ham"] if len(mail["text"]) > 500]

    def actions(mails: Iterable[bytes]) -> list[str]:
        return [verdict.action for verdict in model.classify_many(list(map(parse_mail, mails)))]

    mails = [path.read_bytes() for path in test["spam"][:: 5 if quick else 1]]
    blocked = [raw for raw, action in zip(mails, actions(mails), strict=True) if action == "block"]
    spams = list(filter(None, map(taken_apart, blocked)))
    pick = random.Random(0)
    proses = ["\n".join(pick.sample(good_texts, 20))[:10_000] for _ in spams]
    changed = {name: map(change, spams, proses) for name, change in CHANGES.items()}
    good_mails = [path.read_bytes() for path in pick.sample(train["ham"], len(spams))]
    changed["the `Received` lines of a good mail"] = map(with_good_hops, spams, good_mails)
    rows = []
    for name, mails in changed.items():
        found = actions(mails)
        rows.append([name, f"{found.count('block') / len(found):.1%}", str(found.count("pass"))])
    print_table([f"change to {len(spams)} blocked spams", "still blocked", "passed"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--within-training", action="store_true")
    parser.add_argument("--corpus", type=Path, help="the corpus, if it is unpacked already")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(args.corpus or unpacked_corpus(Path(scratch)), args.quick, args.within_training)

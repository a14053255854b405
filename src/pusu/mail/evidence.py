"""Which of a mail's headers and links count as evidence, and the tokens that they become.

Headers are read by name, so no filter's verdict and no mail program's bookkeeping is ever among them. Dates,
ids and serial numbers never recur, so only their shapes are kept. Each function fills one part of the
Document, and the model weighs each part on its own: one part for all headers had a third more errors.
"""

import functools
import itertools
import re
import string

from pusu.mail._fields import from_clause
from pusu.mail.body import Body
from pusu.mail.charsets import field_text
from pusu.mail.headers import Headers, first
from pusu.mail.mailing_lists import came_by_list, list_host

MAX_LINKS = 200
MAX_HOPS = 20
MAX_ATTACHMENTS = 20
MAX_FORMS = 20
_PREVIEW_LENGTH = 300  # honest newsletters hide a line or two, for the inbox to show beside the subject

# The sender's program writes these. List headers are left out: they come by the dozen, and spam to a list
# has them too.
_TELLING_FIELDS = frozenset(
    {
        *("cc", "reply-to", "in-reply-to", "references", "mail-followup-to", "organization"),
        *(
            "mime-version",
            "content-type",
            "content-transfer-encoding",
            "content-disposition",
            "content-class",
        ),
        *("x-mailer", "user-agent", "x-mimeole", "x-priority", "x-msmail-priority", "importance"),
        *("thread-index", "x-originating-ip", "x-sender", "x-accept-language"),
    }
)
_HAS_FIELD = {name: f"has:{name}" for name in _TELLING_FIELDS}
_ADDRESS = re.compile(r"(?<![\w.+=#-])([\w.+=#-]*+)@([\w.-]++)")
_WORD = re.compile(r"[^\W\d_]{2,30}")
_NAME_PIECE = re.compile(r"\.\w+$|[\u4e00-\u9fff]|[^\W\d_\u4e00-\u9fff]+")  # extension, Han character or word
_RUN = re.compile(r"([A-Za-z0-9]+)")
_NOT_PUNCTUATION = re.compile(r'[^<>"(),@]+')
_ZONE = re.compile(r":\d\d\s+([^\s(]{1,5})")
_PUBLIC_IP = re.compile(r"[\[(](?!127\.|10\.|192\.168\.|172\.(?:1[6-9]|2\d|3[01])\.)(\d+\.)(\d+\.)\d+\.\d+")
_PUBLIC_IPV6 = re.compile(r"[\[(](?:ipv6:)?([23][0-9a-f]{3}:)([0-9a-f]{1,4}:)")
_HOST = re.compile(r"(?<![\w.-])(?:[a-z0-9-]++\.)++[a-z]{2,}+(?![\w-])")
_NUMBERED_HOST = re.compile(r"\d[-.]\d++[-.]\d")
_LINK_HOST = re.compile(r"://(?:[^\s/@?#\\]*+@)?([\w.%-]{1,253})")
_CHARACTER_CLASSES = str.maketrans(string.ascii_letters + string.digits, "a" * 52 + "9" * 10)

_cached = functools.lru_cache(maxsize=4096)  # the same hosts, senders and programs come again and again


def sender_tokens(headers: Headers, body: Body) -> list[str]:
    """Who the mail says it is from. Recipients, return paths and list ids made later mail harder to judge."""
    author = first(headers, "from")
    tokens = [*_author_tokens(author, body.codec)]
    # Lists put their own address here, which says nothing about the author.
    if "reply-to" in headers and not came_by_list(headers):
        tokens.append(f"reply-to:{_site(_address(first(headers, 'reply-to'))[1])}")
    return tokens


def author_address(headers: Headers) -> str:
    """The address in `From`, in lower case, or "" if it has none."""
    mailbox, host = _address(first(headers, "from"))
    return f"{mailbox}@{host}" if host else ""


def software_tokens(headers: Headers, body: Body, subject: str) -> list[str]:
    """The habits of the program that wrote the mail, which outlast a spammer's addresses and topics."""
    author = first(headers, "from")
    mailbox, host = _address(author)
    id_start, _, id_host = first(headers, "message-id").strip("<> \t\n").partition("@")
    case = "upper" if subject.isupper() else "title" if subject.istitle() else "other"
    tokens = [
        *filter(None, map(_HAS_FIELD.get, headers)),
        *_mailer_tokens(first(headers, "x-mailer") or first(headers, "user-agent")),
        *list(dict.fromkeys(body.forms))[:MAX_FORMS],
        *[f"zone:{zone}" for zone in _ZONE.findall(first(headers, "date"))[:1]],
        *_id_tokens(id_start[:100].translate(_CHARACTER_CLASSES)),
        f"id-host-dots:{min(id_host.count('.'), 2)}",
        *_author_habits(author),
        *_recipient_habits(first(headers, "to"), first(headers, "cc")),
        f"subject-case:{case}",
        f"id-is-from-sender:{_site(id_host.lower()) == _site(host)}",
    ]
    if subject[:3].lower() == "re:":
        tokens.append(f"reply-has-thread:{'in-reply-to' in headers or 'references' in headers}")
    if "reply-to" in headers:
        tokens.append(f"reply-to-is-sender:{_address(first(headers, 'reply-to')) == (mailbox, host)}")
    return tokens


def route_tokens(headers: Headers) -> list[str]:
    """The public machines that handed the mail on. The recipient's own hops say nothing about the sender."""
    hops = list(filter(None, map(_hop_tokens, map(from_clause, headers.get("received", ())[:MAX_HOPS]))))
    if came_by_list(headers):
        mark = f"via:{_site(list_host(headers))}"
        last_of_list = max((place for place, hop in enumerate(hops) if mark in hop), default=0)
        hops = hops[last_of_list + 1 :]
    if not hops:
        return ["hops:0"] if "received" in headers else []
    return [*itertools.chain(*hops), f"first-{hops[-1][0]}", f"hops:{min(len(hops), 4)}"]


def payload_tokens(body: Body, text: str) -> list[str]:
    """Where links and images lead, whatever their labels say, and what the attachments are called.

    Attachments are too rare to be a part of their own: its weights would be tuned on a handful of mails.
    """
    targets = " ".join(body.shown.links).lower()
    hosts = list(dict.fromkeys(_LINK_HOST.findall(f"{targets} {text}")))[:MAX_LINKS]
    tokens = [token for host in hosts for token in _link_tokens(host)]
    if "mailto:" in targets:
        tokens.append("link:mailto")
    for name in body.attachments[:MAX_ATTACHMENTS]:
        name = name[-100:].lower()
        tokens += [f"file:{piece}" for piece in (name, *_NAME_PIECE.findall(name))]
    return tokens


def concealment_tokens(body: Body, text: str) -> list[str]:
    """That a mail hides text, or is past a limit, is evidence in itself."""
    tokens = [f"past-limit:{limit}" for limit in body.limits]
    hidden = sum(map(len, body.hidden))
    if hidden:
        tokens.append("hidden:some")
    if hidden > _PREVIEW_LENGTH:
        tokens.append("hidden:much")
    if hidden > max(len(text), _PREVIEW_LENGTH):
        tokens.append("hidden:most")
    return tokens


@_cached
def _address(value: str) -> tuple[str, str]:
    """The last address in a field: a display name before it may pose as another."""
    found = _ADDRESS.findall(value.lower())
    return found[-1] if found else ("", "")


@_cached
def _site(host: str) -> str:
    """The registered domain, as near as two or three labels tell: example.org, example.com.cn."""
    labels = host.rstrip(".").rsplit(".", 3)
    national = len(labels) > 2 and len(labels[-1]) == 2 and len(labels[-2]) <= 3
    return ".".join(labels[-3 if national else -2 :])


@_cached
def _domains(host: str) -> tuple[str, ...]:
    """A host's last one, two and three labels, so that a new subdomain is still known."""
    labels = host.lower().strip(".").split(".")
    if labels[-1].isdigit():
        return ("ip-address", host)
    return tuple(".".join(labels[-count:]) for count in range(1, min(len(labels), 3) + 1) if labels[-1])


@_cached
def _link_tokens(host: str) -> tuple[str, ...]:
    return tuple([f"link:{domain}" for domain in _domains(host)])


@_cached
def _id_tokens(classes: str) -> tuple[str, str]:
    """The shape of a Message-ID, given with "a" for every letter and "9" for every digit."""
    pieces = _RUN.split(classes)  # punctuation and runs, in turns
    runs = pieces[1::2]
    pieces[1::2] = ["9" if run.isdigit() else "a" if run.isalpha() else "x" for run in runs]
    return "id-shape:" + "".join(pieces)[:30], "id-lengths:" + ",".join([str(len(run)) for run in runs[:10]])


@_cached
def _author_habits(author: str) -> tuple[str, str]:
    digits = _address(author)[0].translate(_CHARACTER_CLASSES).count("9")
    return "from-shape:" + _shape(author)[:20], f"from-digits:{min(digits, 3)}"


@_cached
def _recipient_habits(to: str, cc: str) -> tuple[str, str]:
    recipients = (to + cc).count("@")
    power_of_two = 2 ** (recipients.bit_length() - 1) if recipients else 0
    return "to-shape:" + _shape(to)[:12], f"recipients:{power_of_two}+"


def _shape(addresses: str) -> str:
    return _NOT_PUNCTUATION.sub("a", addresses[:200])


@_cached
def _author_tokens(value: str, codec: str) -> tuple[str, ...]:
    mailbox, host = _address(value)
    name = field_text(value.rpartition("<")[0], codec).lower()
    addresses = (f"{mailbox}@{host}", *_domains(host)) if host else ()
    return (
        *(f"from:{address}" for address in addresses),
        *(f"name:{word}" for word in _WORD.findall(name)[:8]),
    )


@_cached
def _mailer_tokens(value: str) -> tuple[str, ...]:
    mailer = field_text(value).lower()
    return tuple(f"mailer:{word}" for word in (*_WORD.findall(mailer)[:5], mailer[:50]) if word)


@_cached
def _hop_tokens(clause: str) -> tuple[str, ...]:
    """A Received line's "from" clause: first how the machine was named, then its domains and network."""
    clause = clause.lower()
    if not (network := _PUBLIC_IP.search(clause) or _PUBLIC_IPV6.search(clause)):
        return ()
    hosts = _HOST.findall(clause)[:2]  # the name that it gave, and the one that its address has
    sites = dict.fromkeys(map(_site, hosts))
    naming = ("unnamed", "one-name", "names-agree" if len(sites) == 1 else "names-differ")[len(hosts)]
    numbered = ",numbered" if any(map(_NUMBERED_HOST.search, hosts)) else ""
    origins = (*sites, *(site.rpartition(".")[2] for site in sites), network[1], network[1] + network[2])
    return (f"hop:{naming}{numbered}", *(f"via:{origin}" for origin in origins))

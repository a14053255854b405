"""Whom a mail says that it is from, and whether the receiving server vouches for that (RFC 8601)."""

import re
from collections.abc import Collection
from email.utils import getaddresses

from pusu.mail.charsets import field_text
from pusu.mail.headers import MAX_FIELD_LENGTH, Headers

# Comments and quoted strings can hold the sender's own words, such as "; dkim=pass".
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*+"?|[()]|\\.|[^"()\\]+', re.DOTALL)
_SETTING = re.compile(r"([\w./-]+)\s*=\s*(\S*)")
_MAX_RESULTS_LENGTH = 20_000
_DOMAIN_PROPERTIES = {"dmarc": ("header.from",), "dkim": ("header.d", "header.i"), "spf": ("smtp.mailfrom",)}


def authors(headers: Headers) -> list[str]:
    """The addresses in `From`, in lower case. An honest mail has one."""
    fields = [field[:MAX_FIELD_LENGTH].replace("\n", "") for field in headers.get("from", [])[:3]]
    try:
        found = getaddresses(fields)
    except RecursionError:  # comments nested a thousand deep
        return []
    return [field_text(address).lower() for _, address in found if "@" in address]


def is_vouched_for(headers: Headers, authserv_ids: Collection[str]) -> bool:
    """Whether the mail has one author, whose domain one of these servers found to have sent it.

    A server writes its results above all that the sender wrote, and the sender can copy its name. So only the
    topmost `Authentication-Results` is believed.
    """
    addresses = authors(headers)
    if len(addresses) != 1 or len(headers["from"]) != 1 or len(headers["from"][0]) > MAX_FIELD_LENGTH:
        return False
    domain = addresses[0].rpartition("@")[2]
    results = _own_results(headers, {name.lower() for name in authserv_ids})
    if any(method == "dmarc" and outcome == "fail" for method, outcome, _ in results):
        return False
    for method, outcome, properties in results:
        checked = [properties[name] for name in _DOMAIN_PROPERTIES.get(method, ()) if name in properties]
        if outcome == "pass" and checked and _is_within(domain, checked[0].rpartition("@")[2]):
            return True
    return False


def _own_results(headers: Headers, authserv_ids: set[str]) -> list[tuple[str, str, dict[str, str]]]:
    """The method, outcome and properties of each result in the topmost field, if it is our server's."""
    field = headers.get("authentication-results", [""])[0]
    if len(field) > _MAX_RESULTS_LENGTH:
        return []
    server, *clauses = _without_comments(field.lower()).split(";")
    if authserv_ids.isdisjoint(server.split()[:1]):
        return []
    results = []
    for clause in clauses:
        if settings := _SETTING.findall(clause):
            (method, outcome), *properties = settings
            results.append((method.partition("/")[0], outcome, dict(reversed(properties))))
    return results


def _without_comments(field: str) -> str:
    kept, depth = [], 0
    for piece in _QUOTED.findall(field):
        if piece in "()":
            depth = depth + 1 if piece == "(" else max(depth - 1, 0)
        elif not depth:
            kept.append(re.sub(r'[\s;="]', "", piece) if piece.startswith('"') else piece)
    return "".join(kept)


def _is_within(domain: str, parent: str) -> bool:
    return "." in parent and (domain == parent or domain.endswith(f".{parent}"))

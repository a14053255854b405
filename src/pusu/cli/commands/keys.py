"""Make, revoke and list the keys of a filter's moderators and sites. A running server follows at once.

A new key is printed once, alone on standard output; the filter keeps only its hash. A site submits and
reports its own comments. A moderator also decides, teaches and edits the lists, and an owner also moves the
budgets. The keys in the files `token` and `site-key` go by the names `owner` and `site`.

examples:
  pusu keys -m forum --moderator alice
  pusu keys -m forum --site blog > blog.key
  pusu keys -m forum --revoke alice
  pusu keys -m forum
"""

import argparse
from datetime import datetime

from pusu.cli import arguments
from pusu.cli.output import note, print_json
from pusu.filter.filter import Filter
from pusu.moderation.access_keys import KeyHolder, KeyRole, Keys
from pusu.terminal import table

_ROLES: tuple[KeyRole, ...] = ("moderator", "site", "owner")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    arguments.add_filter_path(parser)
    change = parser.add_mutually_exclusive_group()
    for role in _ROLES:
        change.add_argument(f"--{role}", metavar="NAME", help=f"make a key for this {role}")
    change.add_argument("--revoke", metavar="NAME", help="stop this name's key from working")
    arguments.add_json(parser)


def run(args: argparse.Namespace) -> None:
    """Make the change, or list the keys if none is asked for."""
    with Filter(args.model, create=False) as forum:
        keys = Keys(forum.ledger)
        for role in _ROLES:
            if getattr(args, role) is not None:
                _make(keys, getattr(args, role), role, args.json)
                return
        holders = keys.holders() if args.revoke is None else [keys.revoke(args.revoke)]
    if args.json:
        print_json({"keys": [holder._asdict() for holder in holders]})
    else:
        rows = [(holder.name, holder.role, _state(holder)) for holder in holders]
        print(table(("name", "role", "key"), rows, "<<<"))


def _make(keys: Keys, name: str, role: KeyRole, as_json: bool) -> None:
    key = keys.make(name, role)
    if as_json:
        print_json({"name": name, "role": role, "key": key})
    else:
        note(f"The key of the {role} {name}, which cannot be shown again:")
        print(key)


def _state(holder: KeyHolder) -> str:
    if holder.revoked:
        return f"revoked on {datetime.fromtimestamp(holder.revoked):%Y-%m-%d}"
    if holder.made:
        return f"made on {datetime.fromtimestamp(holder.made):%Y-%m-%d}"
    return (
        "the file site-key, or $PUSU_SITE_KEY" if holder.role == "site" else "the file token, or $PUSU_TOKEN"
    )

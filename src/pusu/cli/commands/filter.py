"""Copy one mail from standard input to standard output, with a verdict in its headers.

It sets X-Spam-Status and X-Spam-Level as SpamAssassin does, and X-Pusu with the action: block, review or
pass. Only block is called spam, and gets X-Spam-Flag. Incoming copies of these headers are dropped; no other
byte changes. On any failure the mail is written unchanged and the exit status is 75, "try again later".

examples:
  pusu filter -m ~/.pusu < message.eml
  pusu filter -m ~/.pusu --pusu-header-only < message.eml
"""

import argparse
import contextlib
import shutil
import sys

from pusu.cli.arguments import add_authserv_id, add_model_path
from pusu.cli.output import note
from pusu.errors import PusuError

TRY_AGAIN = 75  # EX_TEMPFAIL


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_path(parser)
    parser.add_argument(
        "--pusu-header-only",
        action="store_true",
        help="write X-Pusu alone and leave X-Spam-* as they are, to try pusu beside SpamAssassin",
    )
    add_authserv_id(parser)


def run(args: argparse.Namespace) -> int:
    mail, status = sys.stdin.buffer.read(), 0
    try:
        mail = _stamped(mail, args.model, args.authserv_id, spam_headers=not args.pusu_header_only)
    except Exception as error:  # even a bug or a broken installation must not cost a mail
        cause = error if isinstance(error, PusuError | OSError) else repr(error)
        note(f"pusu filter: {cause}")
        status = TRY_AGAIN
    try:
        # Not sys.stdout.buffer, which under PYTHONUNBUFFERED may write only a part and not say so.
        with open(sys.stdout.fileno(), "wb", closefd=False) as output:
            output.write(mail)
    except OSError as error:
        note(f"pusu filter: cannot write the mail: {error.strerror}")
        return TRY_AGAIN
    return status


def on_failure() -> int:
    """Wrong usage in a delivery recipe must not cost a mail either."""
    with contextlib.suppress(OSError):
        if not sys.stdin.isatty():
            shutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer)
    return TRY_AGAIN


def _stamped(mail: bytes, model_path: str, authserv_ids: list[str], spam_headers: bool) -> bytes:
    from pusu.filter.mail_verdicts import judge_mail
    from pusu.filter.opening import open_model
    from pusu.mail.stamp import rate, stamp

    _, verdict = judge_mail(open_model(model_path), mail, authserv_ids)
    return stamp(mail, rate(verdict), spam_headers)

"""Run the HTTP API and the review page or, with --spamd, answer mail servers.

A filter gets the whole service. Two keys are made in its folder unless they are set: the owner's token (the
file `token`, or $PUSU_TOKEN) and the site's key (`site-key`, or $PUSU_SITE_KEY). `pusu keys` makes more. A
model file gets only the routes that read. HTTP needs the 'serve' extra; --spamd needs none.

examples:
  pusu serve -m forum
  pusu serve -m comments.pusu --port 9000
  pusu serve -m inbox --spamd --socket /run/pusu/spamd.sock
"""

import argparse
import os
from contextlib import ExitStack, closing
from typing import TypeVar

from pusu.cli.arguments import add_authserv_id, add_model_path
from pusu.cli.output import note
from pusu.errors import OptionError, require
from pusu.filter.filter import Filter
from pusu.filter.opening import open_any_model, open_model
from pusu.model.classifier import Classifier
from pusu.model.tagger import Tagger
from pusu.moderation.queue import MAX_WAITING, Queue

Model = TypeVar("Model")

HTTP_PORT, SPAMD_PORT = 8000, 783
_LOOPBACK = "127.0.0.1"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add_model_path(parser)
    parser.add_argument("--host", help=f"the address to listen on (default: {_LOOPBACK})")
    parser.add_argument(
        "--port", type=int, help=f"0 picks a free one (default: {HTTP_PORT}, or {SPAMD_PORT} with --spamd)"
    )
    parser.add_argument(
        "--max-waiting",
        type=int,
        metavar="N",
        help=f"how many comments may wait for review before the site gets a 503 (default: {MAX_WAITING})",
    )
    mail = parser.add_argument_group("for mail servers")
    mail.add_argument("--spamd", action="store_true", help="speak SpamAssassin's spamd protocol, not HTTP")
    mail.add_argument("--socket", metavar="PATH", help="listen on a Unix socket, not a port")
    mail.add_argument("--allow-tell", action="store_true", help="let clients teach the filter (spamc -L)")
    mail.add_argument(
        "--per-user", action="store_true", help="give each user (spamc -u) a filter of their own on this one"
    )
    add_authserv_id(mail)


def run(args: argparse.Namespace) -> None:
    """Serve until SIGTERM or Ctrl-C."""
    _check(args)
    host = args.host or _LOOPBACK
    default_port = SPAMD_PORT if args.spamd else HTTP_PORT
    port = default_port if args.port is None else args.port
    with ExitStack() as stack:
        if args.spamd:
            model = _closed_later(open_model(args.model, background=True), stack)
            _serve_spamd(model, host, port, args)
        else:
            served = _closed_later(open_any_model(args.model, background=True), stack)
            _serve_http(served, host, port, args.max_waiting or MAX_WAITING)


def _closed_later(model: Model, stack: ExitStack) -> Model:
    if isinstance(model, Filter):
        stack.callback(model.close)
    return model


def _serve_spamd(model: Classifier | Filter, host: str, port: int, args: argparse.Namespace) -> None:
    from pusu.serve.spamd import server as spamd

    spamd.run(
        model,
        host=host,
        port=port,
        socket=args.socket,
        allow_tell=args.allow_tell,
        per_user=args.per_user,
        authserv_ids=args.authserv_id,
    )


def _check(args: argparse.Namespace) -> None:
    if not args.spamd and (args.socket or args.allow_tell or args.per_user or args.authserv_id):
        raise OptionError("--socket, --allow-tell, --per-user and --authserv-id go with --spamd")
    if args.socket and (args.host or args.port is not None):
        raise OptionError("give --socket, or --host and --port, but not both")
    if args.port is not None and not 0 <= args.port <= 65535:
        raise OptionError(f"--port must be from 0 to 65535, not {args.port}")
    if args.max_waiting is not None and (args.spamd or args.max_waiting < 1):
        raise OptionError("--max-waiting takes a number from 1 up, and does not go with --spamd")


def _serve_http(model: Classifier | Tagger | Filter, host: str, port: int, max_waiting: int) -> None:
    for package in ("starlette", "uvicorn", "httptools", "msgspec", "prometheus_client"):
        require(package, "serve", "the HTTP service")
    from pusu.moderation.forecasting import live_summary
    from pusu.serve.http import running
    from pusu.serve.http.access import find_keys
    from pusu.serve.http.app import create_app

    with running.listen(host, port) as listener, ExitStack() as stack:
        access = find_keys(model if isinstance(model, Filter) else None, running.is_loopback(listener))
        url = running.url_of(listener)
        if isinstance(model, Filter):
            token = "$PUSU_TOKEN" if os.environ.get("PUSU_TOKEN") else model.path / "token"
            site_key = "$PUSU_SITE_KEY" if os.environ.get("PUSU_SITE_KEY") else model.path / "site-key"
            notes = [
                f"Listening on {url} (the review page; the API is described at /openapi.json)",
                f"The owner's token is in {token}, and the site's key in {site_key}",
                *live_summary(model).forecast_lines(),
            ]
        else:
            notes = [f"Listening on {url} (read-only; the API is described at /openapi.json)"]
        if not access.on_loopback:
            notes.append("Keys and comments cross the network unencrypted: put an HTTPS proxy in front.")
        served = (
            stack.enter_context(closing(Queue(model, max_waiting))) if isinstance(model, Filter) else model
        )
        running.run(create_app(served, access), listener, lambda: note("\n".join(notes)))

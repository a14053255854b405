"""A forum's whole integration with `pusu serve`, using only Python's standard library.

    export PUSU_SITE_KEY=$(cat forum/site-key)
    python examples/forum.py post "Thanks, that fixed it."
    python examples/forum.py edit 1 "Thanks, idiot."
    python examples/forum.py sync        # run this every minute
    python examples/forum.py show
    python examples/forum.py delete 1

Readers see a comment only while its state is "pass". It is "unchecked" until pusu has answered, so an outage
or a full queue delays comments, and neither loses nor publishes one.
"""

import json
import os
import sqlite3
import sys
import urllib.error
import urllib.request

URL = os.environ.get("PUSU_URL", "http://127.0.0.1:8000").rstrip("/")
SCHEMA = """
CREATE TABLE IF NOT EXISTS comments (id INTEGER PRIMARY KEY AUTOINCREMENT, text TEXT, state TEXT);
CREATE TABLE IF NOT EXISTS pusu AS SELECT 0 AS cursor;
"""


def ask(method, path, body=None):
    """pusu's answer, or None if it gave none."""
    headers = {"Authorization": f"Bearer {os.environ['PUSU_SITE_KEY']}", "Content-Type": "application/json"}
    request = urllib.request.Request(URL + path, body and json.dumps(body).encode(), headers, method=method)
    try:
        with urllib.request.urlopen(request, timeout=5) as response:
            return json.load(response)
    except urllib.error.HTTPError as error:
        if method == "DELETE" and error.code == 404:
            return {"ok": True}  # pusu kept nothing, or a moderator has decided
        print(f"pusu answered {error.code}: {error.read().decode()}", file=sys.stderr)
    except OSError as error:
        print(f"pusu cannot be reached: {error}", file=sys.stderr)
    return None


def check(db, id, text):
    verdict = ask("POST", "/v1/moderate", {"id": id, "text": text})
    state = verdict["action"] if verdict else "unchecked"
    db.execute("UPDATE comments SET text = ?, state = ? WHERE id = ?", (text, state, id))
    print(id, state)


def post(db, text):
    check(db, db.execute("INSERT INTO comments DEFAULT VALUES").lastrowid, text)


def edit(db, id, text):
    check(db, int(id), text)


def delete(db, id):
    db.execute("UPDATE comments SET text = NULL, state = 'deleted' WHERE id = ?", (id,))
    if ask("DELETE", f"/v1/comments/{int(id)}"):
        db.execute("DELETE FROM comments WHERE id = ?", (id,))


def sync(db):
    """Apply the moderators' decisions, and send again what pusu has missed."""
    (cursor,) = db.execute("SELECT cursor FROM pusu").fetchone()
    while (page := ask("GET", f"/v1/decisions?after={cursor}")) and page["decisions"]:
        # A decision is about words that pusu saw, so it must not publish an edit that pusu has yet to see.
        query = "UPDATE comments SET state = :action WHERE id = :id AND state NOT IN ('unchecked', 'deleted')"
        db.executemany(query, page["decisions"])
        cursor = page["cursor"]
    db.execute("UPDATE pusu SET cursor = ?", (cursor,))
    for (id,) in db.execute("SELECT id FROM comments WHERE state = 'deleted'").fetchall():
        delete(db, id)
    for id, text in db.execute("SELECT id, text FROM comments WHERE state = 'unchecked'").fetchall():
        check(db, id, text)


def show(db):
    for id, text in db.execute("SELECT id, text FROM comments WHERE state = 'pass' ORDER BY id"):
        print(id, json.dumps(text, ensure_ascii=False))


if __name__ == "__main__":
    commands = {command.__name__: command for command in (post, edit, delete, sync, show)}
    if len(sys.argv) < 2 or sys.argv[1] not in commands or "PUSU_SITE_KEY" not in os.environ:
        sys.exit(__doc__)
    with sqlite3.connect("forum-site.db") as db:
        db.executescript(SCHEMA + "BEGIN IMMEDIATE;")  # the cursor is saved with the decisions that it covers
        commands[sys.argv[1]](db, *sys.argv[2:])

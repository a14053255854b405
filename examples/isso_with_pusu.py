"""The Isso comment server, with `pusu serve` as its moderator.

    export PUSU_URL=http://127.0.0.1:8000 PUSU_SITE_KEY=...
    python examples/isso_with_pusu.py -c isso.cfg run

It takes Isso's own arguments. Set `enabled = true` under `[moderation]` in isso.cfg, so that a comment is
hidden until pusu passes it. An outage then delays comments, and neither loses nor publishes one. A blocked
comment stays pending, so that a moderator can still bring it back, until Isso purges it.
"""

import html
import os
import sqlite3
import sys
import threading
import time

import isso
from forum import ask

PUBLISHED, PENDING = 1, 2  # a comment's mode in Isso
SECONDS_BETWEEN_SYNCS = float(os.environ.get("PUSU_SYNC_SECONDS", 10))
# What pusu has yet to hear of. It is in Isso's database, so that a restart loses none of it.
SCHEMA = [
    "CREATE TABLE IF NOT EXISTS pusu_unsent (id INTEGER PRIMARY KEY)",
    "CREATE TABLE IF NOT EXISTS pusu AS SELECT 0 AS cursor",
]


class Moderator:
    """Listens to one Isso application."""

    def __init__(self, app):
        if not app.conf.getboolean("moderation", "enabled"):
            sys.exit("Set `enabled = true` under [moderation] in Isso's configuration.")
        self.db = app.db
        self.talking = threading.Lock()  # so that a decision on old words cannot follow an edit
        for statement in SCHEMA:
            self.db.execute(statement)
        listeners = app.signal.subscriptions
        listeners["comments.new:after-save"].append(lambda thread, comment: self.changed(comment))
        listeners["comments.edit"].append(self.changed)
        listeners["comments.delete"].append(lambda id: self.changed({"id": id}))
        listeners["comments.activate"].append(self.approved_in_isso)
        threading.Thread(target=self.keep_in_step, daemon=True).start()

    def changed(self, comment):
        """Hide a new, edited or deleted comment, and tell pusu. Isso answers its author with `comment`."""
        with self.talking:
            self.set_mode(comment["id"], PENDING)
            self.db.execute("REPLACE INTO pusu_unsent VALUES (?)", (comment["id"],))
            comment["mode"] = self.send(comment["id"])

    def send(self, id):
        """Have pusu judge a comment, or erase one that is gone. Returns its mode."""
        comment = self.db.comments.get(id)
        if comment and comment["mode"] in (PUBLISHED, PENDING):
            answer = ask("POST", "/v1/moderate", described(comment))
        else:
            answer = ask("DELETE", f"/v1/comments/{id}")
        mode = PUBLISHED if answer and answer.get("action") == "pass" else PENDING
        if answer:
            self.set_mode(id, mode)
            self.db.execute("DELETE FROM pusu_unsent WHERE id = ?", (id,))
        return mode

    def approved_in_isso(self, thread, comment):
        ask("POST", "/v1/reports", {**described(comment), "action": "pass"})

    def set_mode(self, id, mode):
        self.db.execute("UPDATE comments SET mode = ? WHERE id = ? AND mode IN (1, 2)", (mode, id))

    def keep_in_step(self):
        while True:
            time.sleep(SECONDS_BETWEEN_SYNCS)
            try:
                with self.talking:
                    self.sync()
            except sqlite3.OperationalError as error:
                print(f"cannot apply pusu's decisions yet: {error}", file=sys.stderr)

    def sync(self):
        """Apply the moderators' decisions, and send again what pusu has missed."""
        unsent = {id for (id,) in self.db.execute("SELECT id FROM pusu_unsent").fetchall()}
        (cursor,) = self.db.execute("SELECT cursor FROM pusu").fetchone()
        while (page := ask("GET", f"/v1/decisions?after={cursor}")) and page["decisions"]:
            for decision in page["decisions"]:
                if decision["id"] not in unsent:
                    self.set_mode(decision["id"], PUBLISHED if decision["action"] == "pass" else PENDING)
            cursor = page["cursor"]
            self.db.execute("UPDATE pusu SET cursor = ?", (cursor,))
        for id in unsent if page else ():
            self.send(id)


def described(comment):
    """A comment as pusu takes it. Isso stores its fields as HTML. Its ip is left out, being cut short."""
    fields = {"author": comment["author"], "email": comment["email"], "url": comment["website"]}
    given = {name: html.unescape(value) for name, value in fields.items() if value}
    return {"id": comment["id"], "text": comment["text"], **given}


def start_moderated(app, conf, start=isso.Isso.__init__):
    start(app, conf)
    Moderator(app)


if __name__ == "__main__":
    isso.Isso.__init__ = start_moderated  # Isso has no setting for a subscriber of one's own
    isso.main()

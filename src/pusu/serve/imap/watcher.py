"""Watching an account: learning from its folders, and moving what the filter blocks to Junk."""

import os
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Literal

from pusu.errors import InputError
from pusu.filter.filter import Filter
from pusu.filter.mail_verdicts import judge_mail, label_for
from pusu.ledger.file import is_filter
from pusu.ledger.schema import imap_tables
from pusu.ledger.schema.imap_tables import Handled
from pusu.mail.charsets import field_text
from pusu.mail.headers import first, split_message
from pusu.mail.message import fingerprint, parse_with_fingerprint
from pusu.moderation.activity import VerdictCounter
from pusu.serve.imap.account import Account, ConnectionLostError, Login, Message
from pusu.serve.imap.steps import Action, Step, next_step
from pusu.sources.example import Example
from pusu.terminal import counted, excerpt

LONGEST_PAUSE = 300  # seconds between attempts to connect


class Watcher:
    """Filters one account with one filter. `log` gets a line for each thing done.

    With `dry_run`, no mail is moved. The filter is still taught, so give it a copy.
    """

    def __init__(
        self, filter: Filter, login: Login, log: Callable[[str], None], dry_run: bool = False
    ) -> None:
        self._filter, self._login, self._log, self._dry_run = filter, login, log, dry_run
        self._account = Account(login)
        self._newest_in_inbox = 0

    def run_once(self) -> Counter[str]:
        """One round. Returns how many mails were "ham", "spam", "unlearned", "moved" and "left"."""
        with self._account:
            return self._round()

    def watch(self, interval: float) -> None:
        """Go on for ever. Only the first connection must succeed, so that a mistake in it is reported."""
        has_connected, pause = False, 1
        while True:
            try:
                with self._account as account:
                    self._log(f"Watching {', '.join(sorted(account.folders))} of {self._login.name}.")
                    has_connected = True
                    while True:
                        self._round()
                        pause = 1
                        if not account.wait(interval, self._newest_in_inbox):
                            time.sleep(interval)
            except (ConnectionLostError, InputError) as error:
                if not has_connected:
                    raise
                if isinstance(error, InputError):  # providers lock an account after many refused passwords
                    pause = LONGEST_PAUSE
                self._log(f"{error}. Connecting again in {counted(pause, 'second')}.")
                time.sleep(pause)
                pause = min(2 * pause, LONGEST_PAUSE)

    def _round(self) -> Counter[str]:
        steps, done = self._steps(), Counter[str]()
        self._note(*(step.note for step in steps["note"]))
        done["ham"] = self._teach(steps["ham"], "ham")
        done["spam"] = self._teach(steps["spam"], "spam")
        done["ham"] += self._teach(steps["read"], "ham")  # last, so that a new filter can judge it
        if done.total():
            verb = "Would learn" if self._dry_run else "Learned"
            self._log(f"{verb} {counted(done['ham'], 'good mail')} and {counted(done['spam'], 'spam')}.")
        done["unlearned"] = self._unlearn(steps["unlearn"])
        for batch in self._contents(steps["move"]):
            done["moved"] += sum(self._move(step.message, raw) for step, raw in batch)
        with closing(VerdictCounter(self._filter.ledger)) as tally:
            for batch in self._contents(steps["judge"]):
                left = []
                for step, raw in batch:
                    action = judge_mail(self._filter, raw, self._login.authserv_ids)[1].action
                    if action == "block":
                        done["moved"] += self._move(step.message, raw)
                    else:
                        left.append(step.note)
                    tally.add(action)
                self._note(*left)
                done["left"] += len(left)
        return done

    def _contents(self, steps: list[Step]) -> Iterator[list[tuple[Step, bytes]]]:
        by_message = {step.message: step for step in steps}
        for batch in self._account.contents(list(by_message)):
            yield [(by_message[message], raw) for message, raw in batch]

    def _steps(self) -> dict[Action, list[Step]]:
        copies = defaultdict(list)
        messages = self._account.messages()
        for message in messages:
            copies[message.mail].append(message)
        self._newest_in_inbox = max(
            (message.uid for message in messages if message.role == "inbox"), default=0
        )
        # This is read after the folders, so that it covers any move that another watcher has made in them.
        with self._filter.ledger.reading() as db:
            handled = imap_tables.find(db, self._login.name, copies)
        steps = defaultdict(list)
        for mail, found in copies.items():
            if step := next_step(found, handled.get(mail)):
                steps[step.action].append(step)
        return steps

    def _teach(self, steps: list[Step], kind: Literal["ham", "spam"]) -> int:
        taught = 0
        for batch in self._contents(steps):
            label = label_for(self._filter, kind)
            examples = [
                Example(document, label, key=key, source=self._login.name, by=self._login.user)
                for document, key in (parse_with_fingerprint(raw) for _, raw in batch)
            ]
            notes = [step.note for step, _ in batch]
            if steps[0].action == "read":
                verdicts = self._filter.classify_many([example.item for example in examples])
                notes = [
                    note if verdict.action == "pass" else note._replace(stage="opened")
                    for note, verdict in zip(notes, verdicts, strict=True)
                ]
            with self._filter.ledger.writing():
                self._filter.learn_examples(examples)
                self._note(*notes)
            taught += len(batch)
        return taught

    def _unlearn(self, steps: list[Step]) -> int:
        """People open a spam and delete it, and that must not leave it as a lesson in good mail."""
        forgotten = 0
        for batch in self._contents(steps):
            lessons = filter(None, (self._filter.lesson(fingerprint(raw)) for _, raw in batch))
            own = (self._login.name, label_for(self._filter, "ham"))
            if ids := [lesson.id for lesson in lessons if (lesson.source, lesson.label) == own]:
                forgotten += self._filter.forget(*ids)
            self._note(*(step.note for step, _ in batch))
        if forgotten:
            verb = "Would forget" if self._dry_run else "Forgot"
            self._log(f"{verb} {counted(forgotten, 'doubtful mail')} that you opened and then deleted.")
        return forgotten

    def _move(self, message: Message, raw: bytes) -> bool:
        if self._dry_run:
            headers = split_message(raw)[0]
            sender, subject = (excerpt(field_text(first(headers, name)), 60) for name in ("from", "subject"))
            self._log(f"Would move to {self._account.junk}: {sender}: {subject}")
            return True
        # Noted first. If it were found in Junk without a note, it would be taken for the user's lesson.
        self._note(Handled(message.mail, "moving", message.validity, message.uid))
        if not self._account.move_to_junk(message):
            return False
        self._log(f"Moved message {message.uid} of the inbox to {self._account.junk}.")
        return True

    def _note(self, *mails: Handled) -> None:
        if mails:
            with self._filter.ledger.writing() as db:
                imap_tables.store(db, self._login.name, mails)


def rehearse(path: str | os.PathLike[str], login: Login, log: Callable[[str], None]) -> Counter[str]:
    """A dry run: one round that moves nothing. It teaches a copy of the filter, so its verdicts are real."""
    folder = Path(path).expanduser()
    # The copy holds mail, so it lies where the filter does and not in a shared temporary folder.
    home = next(parent for parent in folder.absolute().parents if parent.is_dir())
    with tempfile.TemporaryDirectory(prefix=".pusu-dry-run-", dir=home) as scratch:
        copy = Path(scratch, "filter")
        if is_filter(folder):
            with Filter(folder, create=False) as filter:
                filter.backup(copy)
        with Filter(copy) as filter:
            return Watcher(filter, login, log, dry_run=True).run_once()

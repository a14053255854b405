import mailbox
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mails import mail
from support import shared

import pusu
from pusu.mail.message import fingerprint
from pusu.sources.formats import mailboxes
from pusu.sources.formats.mail_reader import read_messages
from pusu.sources.formats.mail_workers import MailWorkers
from pusu.sources.formats.mailboxes import is_mail, is_maildir

SEPARATOR = b"From ann@example.org Thu Jan  1 00:00:00 2026\n"


def read(data):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "box").write_bytes(data)
        reading = pusu.read(f"ham={folder}/box", input_format="mail")
        reading.allow_no_examples()
        return [example._replace(id=Path(example.id).name) for example in reading]


def read_maildir(path):
    return iter(pusu.read(path, labelled=False))


def mbox(*messages, separator=SEPARATOR):
    return b"".join(separator + raw + b"\n" for raw in messages)


@pytest.mark.parametrize(
    "head", [mail(), mbox(mail()), b"\xef\xbb\xbf" + mail(), b"Received: from a\n\tby b and so"]
)
def test_messages_and_mboxes_are_recognised(head):
    assert is_mail(head)


@pytest.mark.parametrize(
    "head",
    [
        b"",
        b"text,label\nhi,ham\n",
        b'{"from": "a",\n"to": "b"}',
        b"From here on\nwe go",
        b"Note: this\nTo: do\n",
    ],
)
def test_other_files_are_not_mail(head):
    assert not is_mail(head)


def test_the_textbooks_mail_bodies_are_plain_text():
    files = list(shared("textbook/email").rglob("*.txt"))
    assert len(files) == 50
    assert not any(is_mail(file.read_bytes()) for file in files)


def test_a_single_message_is_named_by_its_file_and_an_mboxs_by_number():
    assert [example.id for example in read(mail()) + read(mbox(mail()))] == ["box", "box"]
    assert [example.id for example in read(mbox(mail(), mail()))] == ["box#1", "box#2"]


@pytest.mark.parametrize(
    "separator",
    [
        SEPARATOR,
        b"From - Thu Jan 01 00:00:00 2026\n",
        b"From 17@xxx Thu Jan 01 00:00:00 +0000 2026\n",
        b"From a@b\n",
        b"From \n",
    ],
)
@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
def test_mboxes_are_split_as_different_programs_write_them(separator, newline):
    messages = [mail("one\n"), mail("two\n")]
    examples = read(mbox(*messages, separator=separator).replace(b"\n", newline))
    assert [example.key for example in examples] == [fingerprint(raw) for raw in messages]


@pytest.mark.parametrize(
    "lines",
    ["From here on it is easy", "From 9:00 to 17:00\nDate: Monday\nTo: all", SEPARATOR.decode() + "he wrote"],
)
def test_an_unquoted_from_line_in_a_body_starts_no_message(lines):
    first, _ = read(mbox(mail(f"Hello\n\n{lines}\n"), mail()))
    assert first.item["text"].endswith(lines)


def test_quoted_from_lines_are_read_as_they_were_sent():
    (example,) = read(mbox(mail(">From here\n")))
    assert example.item["text"] == "Greetings\n\nFrom here"


def test_an_empty_mbox_holds_no_mail():
    assert read(b"") == read(b"\n") == []


def test_a_message_that_quotes_an_mbox_is_one_message():
    assert len(read(mail(b"my mbox looks like this:\n\n" + mbox(mail(), mail())))) == 1


def test_what_mail_programs_keep_for_themselves_is_not_mail():
    note = mail(subject="DON'T DELETE THIS MESSAGE -- FOLDER INTERNAL DATA", x_imap="1 2")
    assert len(read(mbox(note, mail()))) == 1
    kept, moved_away = b"X-Mozilla-Status: 0001\n" + mail(), b"X-Mozilla-Status: 0009\n" + mail("gone")
    examples = read(mbox(kept, moved_away, separator=b"From - Thu Jan 01 00:00:00 2026\n"))
    assert [example.key for example in examples] == [fingerprint(kept)]


@given(st.lists(st.integers(0, 9_000), min_size=1, max_size=6), st.integers(100, 6_000))
def test_where_the_reads_end_does_not_matter(lengths, chunk):
    messages = [mail("x" * length + "\n") for length in lengths]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mailboxes, "_CHUNK", chunk)
        assert [example.key for example in read(mbox(*messages))] == [fingerprint(raw) for raw in messages]


@pytest.fixture
def maildir(tmp_path):
    box = mailbox.Maildir(tmp_path / "Maildir")
    box.add(mail("new"))
    (tmp_path / "Maildir/cur/1.host:2,S").write_bytes(mail("seen"))
    (tmp_path / "Maildir/tmp/2.host").write_bytes(mail("half written"))
    (tmp_path / "Maildir/dovecot-uidlist").write_text("3 V1 N2\n")
    box.add_folder("Junk").add(mail("junk"))
    return tmp_path / "Maildir"


def test_a_maildir_is_its_new_and_cur_alone(maildir):
    assert is_maildir(maildir)
    assert [example.item["text"].split()[-1] for example in read_maildir(maildir)] == ["new", "seen"]


def test_a_mail_that_is_renamed_during_the_run_is_read_once(maildir):
    examples = read_maildir(maildir)
    (maildir / "cur/0.host:2,").write_bytes(mail("first"))
    found = [next(examples), next(examples)]
    (maildir / "cur/0.host:2,").rename(maildir / "cur/0.host:2,S")
    (maildir / "cur/1.host:2,S").rename(maildir / "cur/1.host:2,RS")
    assert [example.item["text"].split()[-1] for example in [*found, *examples]] == ["new", "first", "seen"]


def test_a_label_named_new_makes_no_maildir(tmp_path):
    (tmp_path / "new").mkdir()
    assert is_maildir(tmp_path)
    (tmp_path / "used").mkdir()
    assert not is_maildir(tmp_path)


def test_the_quick_way_through_a_folder_takes_lone_messages_and_leaves_the_rest(tmp_path):
    files = {"a": mail(), "b": mbox(mail()), "c": mbox(mail(), mail()), "d": b"plain text", "e": b""}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    found = read_messages([str(tmp_path / name) for name in [*files, "gone"]], MailWorkers())
    assert [example and example.key for example in found] == [fingerprint(mail())] * 2 + [None] * 4

"""The spamd server as a process, with Debian's spamc and procmail as its clients."""

import contextlib
import mailbox
import re
import shlex
import signal
import socket
import stat
import subprocess
import tempfile
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from mails import HAM, OUR_FIELDS, SPAM, generated, mail, teach
from support import PUSU, ROOT, program, run

import pusu
from pusu.mail.message import fingerprint
from pusu.serve.spamd.commands import Responder


@contextlib.contextmanager
def serving(model, *options):
    """A server's process, and the address at which it says that it listens."""
    command = [*PUSU, "serve", "-m", model, "--spamd", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = process.stderr.readline()
            assert "listening on" in line, line
            yield process, line.split()[-1]
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def folder():
    with tempfile.TemporaryDirectory() as name:  # a socket's path must be short
        yield Path(name)


@pytest.fixture(scope="module")
def taught(folder):
    return teach(folder / "filter")


@pytest.fixture(scope="module")
def address(folder, taught):
    with serving(taught, "--socket", folder / "spamd") as (_, path):
        yield path


def spamc(address, *options, stdin=b"", status=0):
    where = ["-U", address] if address.startswith("/") else ["-d", "127.0.0.1", "-p", address.split(":")[1]]
    command = [program("spamc"), "-F", "/dev/null", "-x", "-l", "-t", "20", *where, *options]
    done = subprocess.run(command, input=stdin, capture_output=True, timeout=60)
    assert done.returncode == status, done.stderr
    return done.stdout


def connect(address, sent=b""):
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(20)
    connection.connect(address)
    connection.sendall(sent)
    return connection


def finish(connection, sent=b""):
    with connection, connection.makefile("rb") as stream:
        if sent:
            connection.sendall(sent)
        with contextlib.suppress(OSError):  # the server may have closed already
            connection.shutdown(socket.SHUT_WR)
        return stream.read()


def request(line, message):
    return b"%s\r\nUser: anyone\r\nContent-length: %d\r\n\r\n%s" % (line, len(message), message)


@pytest.mark.parametrize("raw", [SPAM, HAM.replace(b"\n", b"\r\n") + b"\xff"], ids=["spam", "CRLF ham"])
def test_spamc_gets_what_the_filter_command_writes(address, taught, raw):
    expected = run("filter", "-m", taught, stdin=raw).stdout
    for options in ([], ["--headers"], ["-u", "someone-else"]):
        assert spamc(address, *options, stdin=raw) == expected


def test_a_message_may_be_compressed(address):
    sent = request(b"PROCESS SPAMC/1.5\r\nCompress: zlib", zlib.compress(HAM))
    assert finish(connect(address, sent)).endswith(HAM)


def test_small_compressed_requests_cannot_take_the_servers_memory(folder, taught):
    def compressed(size):
        packer = zlib.compressobj()
        chunks = [
            packer.compress(HAM),
            *(packer.compress(b"a " * 2**19) for _ in range(size)),
            packer.flush(),
        ]
        return request(b"CHECK SPAMC/1.5\r\nCompress: zlib", b"".join(chunks))

    requests = [compressed(64)] * 8 + [compressed(20)] * 2
    with serving(taught, "--socket", folder / "small") as (process, address), ThreadPoolExecutor(10) as pool:
        replies = list(pool.map(lambda sent: finish(connect(address, sent)), requests))
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]
    assert [b"send it uncompressed" in reply for reply in replies] == [True] * 8 + [False] * 2
    assert int(peak) < 400_000


def test_each_verdict_is_one_line_of_the_log_without_the_mails_text(folder, taught):
    with serving(taught, "--socket", folder / "logged") as (process, address):
        spamc(address, "-u", "Ann", stdin=mail("my secret plan", subject="Private"))
        process.send_signal(signal.SIGHUP)
        spamc(address, "-u", "bo\x1b[2J", stdin=SPAM)
        process.terminate()
        first, second = process.stderr.read().splitlines()
    assert re.fullmatch(r"pusu serve: \w+ score=\S+ ms=\d+ id=\w{32} bytes=\d+ user=ann", first)
    assert re.fullmatch(rf"pusu serve: block .* id={fingerprint(SPAM)} .* user=-", second)


def test_a_log_that_nobody_reads_holds_up_no_mail(address):
    sent = b"CHECK SPAMC/1.5\r\nUser: %s\r\n\r\nhello" % (b"x" * 250)
    assert all(b"Spam: False" in finish(connect(address, sent)) for _ in range(300))


def test_gtube_is_blocked_even_by_a_new_filter(address, tmp_path):
    test_mail = HAM + b"XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X\n"
    assert spamc(address, stdin=test_mail).startswith(b"X-Spam-Flag: YES")
    pusu.Filter(tmp_path / "new").close()
    assert run("filter", "-m", tmp_path / "new", stdin=test_mail).stdout.startswith(b"X-Spam-Flag: YES")


def test_check_gives_the_score_and_the_exit_status(address):
    assert float(spamc(address, "-c", stdin=SPAM, status=1).removesuffix(b"/5.0\n")) >= 5
    assert float(spamc(address, "-c", stdin=HAM).removesuffix(b"/5.0\n")) < 0


def test_symbols_name_the_action(address):
    assert spamc(address, "-y", stdin=SPAM) == b"PUSU_BLOCK"


def test_reports_give_the_evidence_and_can_be_kept_to_spam(address):
    assert b"+ for ham" in spamc(address, "-R", stdin=HAM)
    assert b"+ for spam" in spamc(address, "-r", stdin=SPAM)
    assert spamc(address, "-r", stdin=HAM) == b""


def test_ping_is_answered_and_skip_is_not(address):
    spamc(address, "-K")
    assert finish(connect(address, b"PING SPAMC/1.5\r\n\r\n")) == b"SPAMD/1.5 0 PONG\r\n"
    assert finish(connect(address, b"SKIP SPAMC/1.5\r\n\r\n")) == b""


def test_exim_gets_the_one_header_that_it_can_parse(address):
    reply = finish(connect(address, request(b"REPORT SPAMC/1.2", SPAM)))
    assert re.match(rb"SPAMD/1\.1 0 EX_OK\r\nSpam: True ; [\d.]+ / 5\.0\r\n\r\npusu", reply)


def test_a_message_with_no_length_ends_with_the_connection(address):
    assert b"Spam: True" in finish(connect(address, b"CHECK SPAMC/1.5\r\n\r\n" + SPAM))


@pytest.mark.parametrize(
    ("sent", "code"),
    [
        (b"GET / HTTP/1.1\r\n\r\n", 76),
        (b"x" * 10_000, 76),
        (b"CHECK SPAMC/1.5\r\n" + b"A: b\r\n" * 200, 76),
        (b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n", 76),
        (request(b"PROCESS SPAMC/1.5", HAM)[:-1], 76),
        (b"CHECK SPAMC/1.5\r\nContent-length: 999999999999\r\n\r\n", 65),
        (request(b"CHECK SPAMC/1.5\r\nCompress: zlib", HAM), 65),
    ],
    ids=["not spamd", "long line", "many headers", "bad length", "cut short", "too large", "not zlib"],
)
def test_a_bad_request_gets_one_error_line_and_harms_no_other(address, sent, code):
    assert re.fullmatch(rb"SPAMD/1\.5 %d EX_.*\r\n" % code, finish(connect(address, sent)))
    spamc(address, "-K")


def test_stalled_clients_hold_up_no_other(address):
    whole = request(b"CHECK SPAMC/1.5", SPAM)
    stalled = [(connect(address, whole[:cut]), whole[cut:]) for cut in range(100)]
    assert spamc(address, stdin=HAM).endswith(HAM)
    assert all(b"Spam: True" in finish(*waiting) for waiting in stalled)


def test_many_clients_at_once_each_get_their_own_mail(address):
    mails = [generated("ham", -number) for number in range(60)]
    with ThreadPoolExecutor(12) as pool:
        replies = pool.map(lambda raw: spamc(address, stdin=raw), mails)
    assert [OUR_FIELDS.sub(b"", reply) for reply in replies] == mails


def test_a_client_that_only_trickles_is_cut_off(monkeypatch):
    from pusu.serve.spamd import server as spamd

    monkeypatch.setattr(spamd, "TIMEOUT_SECONDS", 0.2)
    client, server = socket.socketpair()
    with client, ThreadPoolExecutor(1) as pool:
        conversation = pool.submit(spamd._converse, server, Responder(None, print))
        client.sendall(b"CHECK SPAMC/1.5\r\n\r\n")
        with contextlib.suppress(BrokenPipeError):
            while not conversation.done():
                client.sendall(b"x")
                time.sleep(0.02)
        assert client.recv(100).startswith(b"SPAMD/1.5 75 EX_TEMPFAIL timed out")


def test_tell_is_refused_unless_it_is_allowed(address, taught):
    sent = request(b"TELL SPAMC/1.5\r\nMessage-class: ham\r\nSet: local", SPAM)
    assert b"--allow-tell" in finish(connect(address, sent))
    assert pusu.Filter(taught).summary().examples == 600


def test_tell_learns_moves_and_forgets_under_the_filters_own_labels(tmp_path):
    path = teach(tmp_path / "filter", ("inbox", "junk"), each=5, flag="junk")
    with serving(path, "--port", "0", "--allow-tell") as (_, address):

        def tell(kind, raw=SPAM):
            changed = b"successfully" in spamc(address, "-L", kind, stdin=raw)
            return changed, pusu.Filter(path).summary().labels

        assert tell("spam") == (True, {"inbox": 5, "junk": 6})
        assert tell("spam", spamc(address, stdin=SPAM)) == (False, {"inbox": 5, "junk": 6})
        assert tell("ham") == (True, {"inbox": 6, "junk": 5})
        assert tell("forget") == (True, {"inbox": 5, "junk": 5})
        assert tell("forget") == (False, {"inbox": 5, "junk": 5})


def test_a_running_server_sees_lessons_from_the_command_line(tmp_path):
    path = teach(tmp_path / "filter", ["ham"], each=5)
    with serving(path, "--port", "0") as (_, address):
        assert b"only one label" in spamc(address, stdin=SPAM)
        (tmp_path / "junk.eml").write_bytes(SPAM)
        run("learn", "-m", path, f"spam={tmp_path / 'junk.eml'}")
        assert b"only one label" not in spamc(address, stdin=SPAM)


def test_the_socket_is_private_survives_a_kill_and_goes_after_the_last_request(folder, taught):
    path = folder / "restarted"
    with serving(taught, "--socket", path) as (process, _):
        assert stat.S_IMODE(path.stat().st_mode) == 0o660
        process.kill()
    whole = request(b"CHECK SPAMC/1.5", SPAM)
    with serving(taught, "--socket", path) as (process, address):
        in_flight = connect(address, whole[:50])
        spamc(address, "-K")
        process.terminate()
        assert b"Spam: True" in finish(in_flight, whole[50:])
        assert process.wait(20) == 0
    assert not path.exists()


def test_it_takes_neither_a_live_socket_nor_another_file(address, taught, tmp_path):
    (tmp_path / "notes").write_text("keep me")
    assert "another server" in run("serve", "-m", taught, "--spamd", "--socket", address, status=1).err
    assert (
        "not a socket" in run("serve", "-m", taught, "--spamd", "--socket", tmp_path / "notes", status=1).err
    )
    assert (tmp_path / "notes").read_text() == "keep me"


def test_it_listens_on_loopback_alone(taught, monkeypatch):
    from pusu.serve.spamd import server as spamd

    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it tried to listen"))
    with pytest.raises(pusu.PusuError, match="loopback"):
        spamd.run(pusu.Filter(taught), host="0.0.0.0")


def deliver(home, raw, filter_command):
    """Run the guide's procmail recipe, with only its program's path or socket changed."""
    recipe = re.search(r"```procmail\n(.*?)```", (ROOT / "docs/mail-servers.md").read_text(), re.DOTALL)[1]
    recipe, replaced = re.subn(r"(?m)^\| .*", lambda found: filter_command(found[0]), recipe)
    assert replaced == 1
    (home / "procmailrc").write_text(recipe)
    command = [program("procmail"), "-m", f"HOME={home}", f"ORGMAIL={home}/spool", home / "procmailrc"]
    subprocess.run(command, input=raw, check=True, capture_output=True, timeout=60, cwd=home)


def delivered(home, name):
    box = mailbox.Maildir(home / "Maildir" / name)
    return [OUR_FIELDS.sub(b"", box.get_bytes(key)).rstrip() for key in box.iterkeys()]


@pytest.mark.parametrize("through", ["spamc", "pusu filter"])
def test_the_guides_procmail_recipe_sorts_mail(address, taught, tmp_path, through):
    program("spamc")
    commands = {
        "spamc": lambda line: re.sub(r"-U \S+", f"-U {address}", line) if "-U" in line else pytest.fail(line),
        "pusu filter": lambda _: "| " + shlex.join([*PUSU, "filter", "-m", str(taught)]),
    }
    mailbox.Maildir(tmp_path / "Maildir")
    for raw in (SPAM, b"X-Spam-Flag: YES\n" + HAM):
        deliver(tmp_path, raw, commands[through])
    assert delivered(tmp_path, ".Junk") == [SPAM.rstrip()]
    assert delivered(tmp_path, "") == [HAM.rstrip()]


def test_procmail_delivers_the_mail_when_pusu_fails(tmp_path):
    mailbox.Maildir(tmp_path / "Maildir")
    deliver(tmp_path, mail(), lambda _: "| " + shlex.join([*PUSU, "filter", "-m", "mistyped"]))
    assert delivered(tmp_path, "") == [mail().rstrip()]

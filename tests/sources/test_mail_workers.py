import os
import subprocess
import sys

import pytest
from support import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="workers are forked on Linux alone")
START = """import os, sys
from pusu.sources.formats.mail_workers import *
os.sched_getaffinity = lambda _: {0, 1, 2}
"""


def script(text, *arguments):
    """Run code in a process with three cores and no other thread, which the test runner may have."""
    done = subprocess.run(
        [sys.executable, "-W", "error", "-c", START + text, *arguments],
        capture_output=True,
        text=True,
        timeout=60,
        cwd=ROOT / "tests",
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def test_results_come_in_order_from_several_processes():
    assert script(
        "import time\n"
        "work = lambda n: time.sleep(0.0005) or (n * n, os.getpid())\n"
        "found = list(in_parallel(work, range(BATCH_JOBS + 1)))\n"
        "assert [(n, square) for n, (square, _) in found] == [(n, n * n) for n in range(BATCH_JOBS + 1)]\n"
        "print(len({process for _, (_, process) in found}))"
    ) == ["3"]


def test_the_work_of_a_worker_that_dies_is_done_again():
    assert script(
        "import time\n"
        "parent = os.getpid()\n"
        "work = lambda n: time.sleep(0.0005) or (n if os.getpid() == parent else os.kill(os.getpid(), 9))\n"
        "print(sum(n for _, n in in_parallel(work, range(1000))))"
    ) == ["499500"]


@pytest.mark.parametrize("failing", [0, 20, 999])
def test_an_error_is_raised_once_and_leaves_no_process(failing):
    assert script(
        "import time\n"
        f"try: list(in_parallel(lambda n: time.sleep(0.0005) or 1 / (n - {failing}), range(1000)))\n"
        "except ZeroDivisionError: print('raised')\n"
        "try: os.wait()\n"
        "except ChildProcessError: print('alone')"
    ) == ["raised", "alone"]


def test_nothing_is_forked_beside_another_thread():
    assert script(
        "threading.Thread(target=threading.Event().wait, daemon=True).start()\n"
        "print(len({process for _, process in in_parallel(lambda _: os.getpid(), range(1000))}))"
    ) == ["1"]


def test_a_large_mailbox_of_any_kind_gives_each_mail_as_it_would_be_alone(tmp_path):
    assert (
        script(
            "import mailbox, pathlib, pusu\n"
            "from mails import generated\n"
            "from pusu.mail.message import parse_with_fingerprint\n"
            "mails = [generated('ham', n) for n in range(400)]\n"
            "os.chdir(sys.argv[1])\n"
            "os.makedirs('maildir/cur'), os.mkdir('raw')\n"
            "mbox = mailbox.mbox('mbox')\n"
            "for n, raw in enumerate(mails):\n"
            "    mbox.add(raw)\n"
            "    for folder in ('maildir/cur', 'raw'): pathlib.Path(folder, f'{n:03}').write_bytes(raw)\n"
            "mbox.close()\n"
            "for source in ('mbox', 'maildir', 'raw'):\n"
            "    found = [(e.item, e.key) for e in pusu.read('ham=' + source)]\n"
            "    assert all(type(item) is pusu.Document for item, _ in found)\n"
            "    print(found == list(map(parse_with_fingerprint, mails)))",
            os.fspath(tmp_path),
        )
        == ["True"] * 3
    )

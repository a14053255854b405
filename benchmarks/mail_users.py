"""`serve --spamd --per-user` with many users: its memory and open files, and whose verdicts a lesson changes.

The shared filter learns the mixed split's training part. Linux only. `--users 100` is a quick run.
"""

import argparse
import socket
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mail import PUSU, Pusu, as_maildirs, splits, unpacked_corpus
from scoring import print_table

CLIENTS = 8
NEWSLETTERS = 12


def ask(address: Path, command: str, user: str, mail: bytes, more: str = "") -> bytes:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(address))
        head = f"{command} SPAMC/1.5\r\nUser: {user}\r\n{more}Content-length: {len(mail)}\r\n\r\n"
        connection.sendall(head.encode() + mail)
        reply = connection.makefile("rb").read()
    assert b"EX_OK" in reply, reply
    return reply


def usage(process: int) -> list[str]:
    peak = Path(f"/proc/{process}/status").read_text().split("VmHWM:")[1].split()[0]
    return [f"{int(peak) * 1024 / 1e6:.0f}", str(len(list(Path(f"/proc/{process}/fd").iterdir())))]


def measure(address: Path, process: int, test: dict[str, list[Path]], users: int) -> None:
    def junk(user: str, mail: bytes) -> None:
        ask(address, "TELL", user, mail, "Message-class: spam\r\nSet: local\r\n")

    def blocked(user: str, paths: list[Path]) -> str:
        count = sum(b"Spam: True" in ask(address, "CHECK", user, path.read_bytes()) for path in paths)
        return f"{count} of {len(paths)}"

    def visit(number: int) -> None:
        mail = test["spam"][number % len(test["spam"])].read_bytes()
        junk(f"user{number}@example.net", mail)
        ask(address, "CHECK", f"user{number // 2}@example.net", mail)

    newsletters = [path for path in test["ham"] if path.parent.name == "hard_ham"][:NEWSLETTERS]
    groups = test["spam"], [path for path in test["ham"] if path not in newsletters], newsletters
    rows = [["anyone, before", *(blocked("ann", paths) for paths in groups)]]
    for path in newsletters:
        junk("ann", path.read_bytes())
    for title, user in (("the user who junked them", "ann"), ("another user", "bo")):
        rows.append([title, *(blocked(user, paths) for paths in groups)])
    print_table(["blocked for", "spam", "other good mail", "the newsletters"], rows)

    rows, done = [], 0
    for count in (users // 10, users):
        began = time.perf_counter()
        with ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(visit, range(done, count)))
        milliseconds = 1000 * (time.perf_counter() - began) / (count - done)
        rows.append([f"{count:,}", *usage(process), f"{milliseconds:.0f}"])
        done = count
    print_table(
        ["users with a filter", "peak memory, MB", "open files", "a new user and a verdict, ms"], rows
    )


def main(corpus: Path, scratch: Path, users: int) -> None:
    train, test = splits(corpus)["mixed"]
    shared = Pusu(scratch)
    shared.learn(as_maildirs(train, scratch / "train"))
    address = scratch / "spamd"
    options = ["--spamd", "--socket", address, "--allow-tell", "--per-user"]
    with subprocess.Popen([*PUSU, "serve", "-m", shared.folder, *options], stderr=subprocess.PIPE) as server:
        try:
            server.stderr.readline()
            measure(address, server.pid, test, users)
        finally:
            server.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=1000)
    parser.add_argument("--corpus", type=Path, help="the corpus, if it is unpacked already")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        main(args.corpus or unpacked_corpus(Path(name)), Path(name), args.users)

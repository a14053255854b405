"""What tests in every folder need: the public data, system programs, and the command line."""

import functools
import importlib.util
import json
import lzma
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("PUSU_DATA") or ROOT.parent / "shared" / "data")
PUSU = [sys.executable, "-m", "pusu"]


def absent(what):
    """Skip the test for want of something, except in CI, where everything must be there."""
    if os.environ.get("CI") == "true":
        pytest.fail(f"{what} is missing")
    pytest.skip(f"{what} is missing")


def shared(path):
    if not (DATA / path).exists():
        absent(DATA / path)
    return DATA / path


def program(name):
    return shutil.which(name) or absent(f"the program {name}")


def package(name):
    if importlib.util.find_spec(name) is None:
        absent(f"the package {name}")
    return importlib.import_module(name)


@functools.cache
def text_set(name, split, folder="text"):
    """The texts and labels of one split of a public set. They are cached: do not change them."""
    with lzma.open(shared(f"{folder}/{name}/{split}.jsonl.xz")) as lines:
        rows = [json.loads(line) for line in lines]
    return [row["text"] for row in rows], [row["label"] for row in rows]


def run(*arguments, stdin=b"", status=0, **options):
    """Run the pusu command and check its exit status. `.stdout` is bytes; `.out` and `.err` are text."""
    given = stdin.encode() if isinstance(stdin, str) else stdin
    done = subprocess.run(
        [*PUSU, *map(str, arguments)], input=given, capture_output=True, timeout=300, **options
    )
    done.out, done.err = (data.decode(errors="replace") for data in (done.stdout, done.stderr))
    assert "Traceback" not in done.err, done.err
    assert done.returncode == status, done.err
    return done

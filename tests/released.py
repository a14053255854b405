"""Files that a released pusu wrote, and what it made of them. `format_1/freeze.py` shows what they hold."""

import functools
import json
import lzma
import tarfile

from support import ROOT

SAVED = ROOT / "tests" / "format_1" / "saved"


@functools.cache
def expected():
    return json.loads(lzma.decompress((SAVED / "expected.json.xz").read_bytes()))


def unpack(folder):
    """Put a fresh copy of the models, the filters `forum` and `mail`, and their exports, in a folder."""
    with tarfile.open(SAVED / "files.tar.xz") as archive:
        archive.extractall(folder, filter="tar")
    return folder

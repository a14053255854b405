"""Running the `sh` and `python` blocks of a page of the docs, as a reader would."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import textwrap

from support import package, program

FENCE = re.compile(r"^( *)```(\w*)[^\n]*\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
READER = """
import json, os, subprocess, sys

names = {"__name__": "__main__"}
for place, language, code in json.loads(sys.argv.pop()):
    print("Running", place, file=sys.stderr, flush=True)
    if language == "python":
        exec(compile(code, place, "exec"), names)
        continue
    # `head` ends a pipe early, and 141 is how its writer then exits.
    strict = "set -o pipefail; trap 's=$?; [ $s = 141 ] || exit $s' ERR\\n"
    if subprocess.run(["bash", "-c", strict + code + "\\nenv -0 > .exported"]).returncode:
        sys.exit(f"{place} failed")
    with open(".exported") as exported:
        os.environ.update(line.split("=", 1) for line in exported.read().split("\\0") if line)
"""


def blocks_of(page):
    text = page.read_text(encoding="utf-8")
    return [
        (f"{page.name}:{len(text[: block.end(2)].splitlines())}", block[2], textwrap.dedent(block[3]))
        for block in FENCE.finditer(text)
        if block[2] in ("sh", "python")
    ]


def run_blocks(page, root, folder):
    """Run them in a folder, with a copy of the examples of the checkout at `root`."""
    blocks = blocks_of(page)
    if any("pyspark" in code for _, _, code in blocks):
        package("pyspark")
        program("java")
    shutil.copytree(root / "examples", folder / "examples")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PUSU_")}
    environment |= {
        "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
        "HOME": str(folder),  # so that no example reaches the real ~
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    done = subprocess.run(
        [sys.executable, "-c", READER, json.dumps(blocks)],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=600,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert "Traceback" not in done.stderr

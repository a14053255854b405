"""The docs' examples run, and their links lead somewhere.

A page's `sh` and `python` blocks are run in order, in a folder that holds a copy of examples/. As for a
reader, Python's names and the shell's exported variables last from one block to the next. What cannot run
there, such as a server or an install command, is fenced as `console`.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import textwrap
from urllib.parse import unquote, urlsplit

import pytest
from support import ROOT, package, program

PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md")])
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


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def blocks_of(page):
    text = page.read_text(encoding="utf-8")
    return [
        (f"{name_of(page)}:{len(text[: block.end(2)].splitlines())}", block[2], textwrap.dedent(block[3]))
        for block in FENCE.finditer(text)
        if block[2] in ("sh", "python")
    ]


def prose_of(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors_of(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ +(.+)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.strip().lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page)], ids=name_of)
def test_the_examples_run(page, tmp_path):
    blocks = blocks_of(page)
    if any("pyspark" in code for _, _, code in blocks):
        package("pyspark")
        program("java")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PUSU_")}
    environment |= {
        "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
        "HOME": str(tmp_path),  # so that no example reaches the real ~
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    done = subprocess.run(
        [sys.executable, "-c", READER, json.dumps(blocks)],
        cwd=tmp_path,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=600,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_relative_links_lead_to_a_file_and_a_heading(page):
    broken = []
    for link in re.findall(r"\]\(([^)\s]+)", re.sub(r"`[^`\n]*`", "", prose_of(page))):
        scheme, _, path, _, anchor = map(unquote, urlsplit(link))
        target = page.parent / path if path else page
        if not (scheme or (target.exists() and (not anchor or anchor in anchors_of(target)))):
            broken.append(link)
    assert not broken


def test_the_readme_shows_the_two_commands_and_leads_to_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    first_screen = "\n".join(readme.splitlines()[:40])
    assert "make demo" in first_screen
    assert "make test" in first_screen
    assert not [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name}" not in readme]

"""Imports go one way through the package, and a single verdict loads next to nothing."""

import ast
import re
import subprocess
import sys

import pytest
from support import ROOT

import pusu

SOURCE = ROOT / "src" / "pusu"
# Each part may import from those before it.
ORDER = [
    "errors",
    "atomic",
    "terminal",
    "features",
    "model",
    "sources",
    "analysis",
    "filter",
    "serve",
    "spark",
    "cli",
]
ENTRANCES = {"__init__", "__main__"}
LIGHT = {"pusu", "numpy", "xxhash", "cython_runtime"}


def imports_of(path):
    """The dotted names that a file imports, at its top or inside a function."""
    source = path.read_text(encoding="utf-8")
    if path.suffix in (".pyx", ".pxd"):
        return re.findall(r"^\s*(?:from|c?import) ([\w.]+)", source, re.MULTILINE)
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    return names


def part_of(dotted):
    """The part that a name is in. `from pusu import Filter` reaches the filter, by way of the front door."""
    name = dotted.split(".")[1]
    return pusu._HOMES.get(name, name).split(".")[0]


def test_each_part_imports_only_from_the_parts_before_it():
    files = [path for path in SOURCE.rglob("*") if path.suffix in (".py", ".pyi", ".pyx", ".pxd")]
    parts = {path: path.relative_to(SOURCE).parts[0].removesuffix(".py") for path in files}
    assert set(parts.values()) == set(ORDER) | ENTRANCES
    backward = [
        f"{path.relative_to(SOURCE)} imports {name}"
        for path, part in parts.items()
        if part not in ENTRANCES
        for name in imports_of(path)
        if name.startswith("pusu.") and part_of(name) in ORDER[ORDER.index(part) + 1 :]
    ]
    assert not backward


def packages_loaded_by(code, folder):
    """The packages outside the standard library that running some code loads."""
    script = (
        "import atexit, pathlib, sys\n"
        "before = set(sys.modules)\n"
        "atexit.register(lambda: pathlib.Path('loaded').write_text(' '.join(set(sys.modules) - before)))\n"
    )
    subprocess.run([sys.executable, "-c", script + code], cwd=folder, check=True, stdin=subprocess.DEVNULL)
    loaded = {name.split(".")[0] for name in (folder / "loaded").read_text().split()}
    return {name for name in loaded - sys.stdlib_module_names if not name.startswith("_")}


def test_importing_pusu_loads_nothing_else(tmp_path):
    assert packages_loaded_by("import pusu", tmp_path) == {"pusu"}


@pytest.mark.parametrize(
    "code",
    [
        "import pusu; assert pusu.load('model').classify('你 idiot').label == 'bad'",
        "import pusu; assert pusu.Filter('filter').classify('你 idiot').label == 'bad'",
        "sys.argv[1:] = 'explain -m model idiot'.split(); from pusu.cli.main import main; sys.exit(main())",
    ],
    ids=["model", "filter", "command"],
)
def test_one_verdict_loads_no_heavy_package(code, tmp_path):
    lessons = {"你 idiot": "bad", "thank you": "ok"}
    pusu.Classifier().fit(list(lessons), list(lessons.values())).save(tmp_path / "model")
    taught = pusu.Filter(tmp_path / "filter")
    for text, label in lessons.items():
        taught.learn(text, label)
    assert {"pusu", "numpy"} <= packages_loaded_by(code, tmp_path) <= LIGHT


def test_a_missing_extra_is_named_with_the_command_that_installs_it():
    code = "import sys; sys.modules['pyspark'] = None; import pusu.spark"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install '.[spark]'" in done.stderr.splitlines()[-1]

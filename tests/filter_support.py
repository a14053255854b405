"""What the tests of a filter share: made-up lessons, other processes, and looking into its files."""

import os
import random
import subprocess
import sys
from pathlib import Path

import pusu

TESTS = Path(__file__).resolve().parent
WORDS = {
    "ham": ["meeting", "report", "lunch", "thanks", "agenda", "patch", "会议", "报告", "the", "you", "now"],
    "spam": ["cheap", "watches", "winner", "prize", "pills", "offer", "发票", "优惠", "the", "you", "now"],
}
SECRET = "zyxwvutqq 龘靐齉"


def lesson(number):
    """The same text and label for a number every time, and another text for each number."""
    label = "spam" if number % 3 == 0 else "ham"
    return " ".join([*random.Random(number).choices(WORDS[label], k=8), f"n{number}x"]), label


def lessons(count, start=0):
    texts, labels = zip(*map(lesson, range(start, start + count)), strict=True)
    return list(texts), list(labels)


def taught(path, count=200, **options):
    made = pusu.Filter(path, **options)
    made.learn_many(*lessons(count))
    return made


def counts(model):
    """All that a model has counted, in a form that can be compared."""
    table = model.feature_counts()
    labels = list(model.classes_)
    rows = zip(table.fields, table.kinds, table.names, table.counts.tolist(), strict=True)
    return model.summary().labels, sorted(
        (field, kind, name, [(label, n) for label, n in zip(labels, row, strict=True) if n])
        for field, kind, name, row in rows
    )


def assert_model_is_its_lessons(filter):
    held = list(filter)
    fresh = pusu.Classifier(**filter.stored_options)
    fresh.partial_fit([lesson.item for lesson in held], [lesson.label for lesson in held])
    assert counts(filter.model) == counts(fresh)


def files_holding(folder, text=SECRET):
    """The files that hold any word of the text. Another process reads them, as closing a file that SQLite
    has open would drop this process's locks on it."""
    code = """
        words = [word.encode() for word in sys.argv[2].split()]
        for file in Path(sys.argv[1]).rglob("*"):
            if file.is_file() and any(word in file.read_bytes() for word in words):
                print(file.name)
    """
    return sorted(finish(start(code, folder, text, imports="")).split())


def start(code, *arguments, under=(), imports="import pusu; from filter_support import *"):
    """Run Python code in another process, through the command `under` if there is one."""
    return subprocess.Popen(
        [*under, sys.executable, "-c", f"import os, sys; from pathlib import Path\n{imports}\nif True:{code}"]
        + [str(argument) for argument in arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(TESTS), *sys.path]), "PYTHONUNBUFFERED": "1"},
    )


def finish(process):
    out, err = process.communicate(timeout=120)
    assert process.returncode == 0, err
    return out

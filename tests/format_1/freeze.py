"""How the files in `saved/` were made. They stand for users' files, so they are never written again.

This runs only against commit 4eaac39, the release that defines format 1, from the root of its checkout:

    python freeze.py FOLDER
"""

import json
import lzma
import random
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import pusu
from pusu.filter.phrases import add_phrases
from pusu.filter.queue import Queue

SNIPPETS = [
    *["You are an IDIOT!", "1d10t", "a$$ sh!t", "s.t.u.p.i.d", "y o u i d i o t", "stuuupid", "ѕtüріd"],
    *["i5 i7 mp3 win10 covid19 A55", "idiot1", "2024 100k 4th $5", "3.14 10.0.0.1 1,000", "don’t don't"],
    *[
        "see https://www.example.com/a?b=1",
        "me@example.org",
        "ＦＵＬＬ ｗｉｄｔｈ",
        "🅸🅳🅸🅾🆃 ⓘⓓⓘⓞⓣ",
        "𝐛𝐨𝐥𝐝 ﬁne",
    ],
    *[
        "in\u200bvis\u00adible",
        "e\u0301te\u0301",
        "ma má mà mả mã mạ",
        "año sık Straße İstanbul",
        "😀👍🏽 🇨🇳",
    ],
    *[
        "你这个白痴",
        "謝謝分享，很有用。",
        "加 微*信",
        "傻 * 瓜",
        "大傻瓜123abc",
        "今日の天気は晴れです",
        "ｶﾀｶﾅ",
    ],
    *["안녕하세요 여러분", "Приве\u0301т, мир", "Καλημέρα κόσμε", "مَرْحَبًا بـــك", "שָׁלוֹם עולם", "เสือ เสื้อ"],
    *["पढ़ा पढ़ी पढ़े", "বাংলা ভাষা", "ភាសាខ្មែរ", "မြန်မာစာ", "ພາສາລາວ", "a" * 70, "\t\r\n", "...!!!???", ""],
]
MODELS = {
    "auto": {"flag": "abusive"},
    "plain": {"undisguise": False, "punctuation": False, "min_length": 2, "counts": "bag"},
    "words": {"tokenizer": "words", "stop_words": ["the", "的"], "drop_frequent": 3, "priors": "uniform"},
    "pruned": {"flag": "abusive", "max_features": 300},
    "multinomial": {"method": "multinomial", "alpha": 0.5, "flag": "abusive"},
    "bernoulli": {"method": "bernoulli"},
    "complement": {"method": "complement"},
    "textbook": {"method": "textbook"},
}


def command(*words):
    return subprocess.run([sys.executable, "-m", "pusu", *map(str, words)], check=True, capture_output=True)


def cases():
    """Each snippet alone, and seeded runs of two or three."""
    chance = random.Random(1)
    runs = [chance.choice([" ", "", ", "]).join(chance.sample(SNIPPETS, 2 + i % 2)) for i in range(260)]
    return SNIPPETS + runs


def rows():
    chance = random.Random(2)
    made = [
        {
            "post": chance.choice(SNIPPETS[:10] if bad else SNIPPETS[7:25]),
            "age": chance.randint(1, 30 if bad else 90),
            "height": chance.gauss(1.6 + bad / 10, 0.1),
            "colour": chance.choice(["red", "green"] if bad else ["green", "blue"]),
            "score": chance.random() + bad / 2,
        }
        for bad in [0, 1] * 40
    ]
    return made, ["ham", "spam"] * 40


def freeze_models(folder, comments):
    probes = SNIPPETS + comments.texts[::10]
    topics = [len(text) % 40 for text in comments.texts]
    documents = [pusu.Document(subject=text[:8], text=text) for text in comments.texts]
    columns = {"post": "text", "height": "gaussian", "score": [0.5, 1.0]}
    jobs = {name: (options, comments.texts, comments.labels, probes) for name, options in MODELS.items()}
    jobs["many-labels"] = ({}, comments.texts, topics, probes[::4])
    jobs["documents"] = ({"flag": "abusive"}, documents, comments.labels, documents[::10])
    jobs["rows"] = ({"columns": columns}, *rows(), rows()[0][::4])
    expected = {}
    for name, (options, items, labels, asked) in jobs.items():
        pusu.Classifier(**options).fit(items, labels).save(folder / f"{name}.pusu")
        model = pusu.load(folder / f"{name}.pusu")
        verdicts = model.classify_many(asked)
        expected[name] = {
            "items": asked,
            "labels": model.classes_.tolist(),
            "probabilities": model.predict_proba(asked).tolist(),
            "actions": [verdict.action for verdict in verdicts],
        }
    return expected


def freeze_features(folder):
    texts, expected = cases(), {}
    for name, options in {"auto": {}, "plain": {"undisguise": False}}.items():
        model = pusu.Classifier(**options).fit(texts, [i % 2 for i in range(len(texts))])
        model.save(folder / f"cases-{name}.pusu")
        names = model.get_feature_names_out()
        features = [sorted(names[vector > 0].tolist()) for vector in model.transform(texts)]
        expected[name] = list(zip(texts, features, strict=True))
    return expected


def describe(path):
    """Every row of a filter's ledger, as plain values."""
    with pusu.Filter(path) as taught, closing(sqlite3.connect(path / "ledger.sqlite")) as db:
        db.row_factory = sqlite3.Row
        tables = {
            table: [dict(row) for row in db.execute(f"SELECT * FROM {table}")]
            for table in ("phrases", "comments", "decisions")
        }
        lessons = [lesson._asdict() for lesson in taught]
        return {"options": taught.stored_options, "metadata": taught.metadata, "lessons": lessons, **tables}


def freeze_forum(path, comments):
    with pusu.Filter(path, flag="abusive", max_missed=0.1) as forum:
        forum.learn_many(comments.texts[:12], comments.labels[:12])
        queue = Queue(forum)
        with forum.ledger.writing() as db:
            add_phrases(db, "block", ["muppet", "加微信", "spam*"])
            add_phrases(db, "review", ["cheap pills"])
            add_phrases(db, "allow", ["muppet show"])
        queue.moderate(9001, "Has anyone tried the Galaxy A55?")
        queue.moderate("c-2", "You are a waste of oxygen")
        queue.moderate("c-3", "这篇教程写得很清楚")
        queue.moderate("c-4", "what a muppet")
        queue.moderate("c-5", "Where is the meeting on Friday?")
        queue.add_past(["An old comment about gears", "很久以前的一条评论"])
        first, second = queue.upcoming(2)
        queue.decide(first.number, "pass")
        queue.decide(second.number, "block")
        forum.learn_many(comments.texts[12:], comments.labels[12:])
        forum.learn(["already", "cut", "tokens"], "ok", id="tokens")
        forum.learn("a lesson to forget", "ok", id="gone")
        forum.forget("gone")


def main(target):
    comments = pusu.read("examples/comments.csv")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        expected = {"models": freeze_models(folder, comments), "features": freeze_features(folder)}
        freeze_forum(folder / "forum", comments)
        with pusu.Filter(folder / "mail") as mail:
            boxes = pusu.read("ham=examples/mail/inbox.mbox", "spam=examples/mail/junk.mbox")
            mail.learn_examples([example._replace(source="/var/mail/example") for example in boxes.examples])
        expected["filters"] = {name: describe(folder / name) for name in ("forum", "mail")}
        for name in ("forum", "mail"):
            (folder / f"{name}.jsonl").write_bytes(command("export", "-m", folder / name).stdout)
        with tarfile.open(target / "files.tar.xz", "w:xz") as archive:
            for path in sorted(folder.iterdir()):
                archive.add(path, path.name)
    (target / "expected.json.xz").write_bytes(lzma.compress(json.dumps(expected).encode()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

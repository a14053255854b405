"""Build src/pusu/starters/abuse.pusu from the openly licensed sets in ../shared/data, or in $PUSU_DATA.

    python scripts/make_starter.py [--leave-one-out]

With --leave-one-out it writes nothing, and scores each set that has both labels by a starter made without it.
docs/starter.md credits the data, and gives the reasons for each step.
"""

import argparse
import json
import lzma
import os
import re
import zlib
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from starter_words import IDENTITIES, INSULT, replace_identities

import pusu
from pusu.features.spelling import spell
from pusu.model.counts.counts import Counts
from pusu.model.trained import TrainedModel

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("PUSU_DATA") or ROOT.parent / "shared" / "data")
STARTER = ROOT / "src/pusu/starters/abuse.pusu"

Examples = dict[str, str]  # each distinct text's label

HOSTILE_EMOTIONS = {"anger", "annoyance", "disgust"}
LEAST_COUNT = 10  # a feature of fewer texts could be a private person's name or turn of phrase
INSULT_COUNT = 40  # the sites censor crude insults, so the few that got through are weighted up to this
PRIORS = {"abusive": 0.2, "ok": 0.8}
MAX_MISSED = 0.18
PERSONAL = re.compile(r"https?://\S+|www\.\S+|@[\w.-]+|\b/?u/\w+|\[(?:NAME|RELIGION)\]|\d{3,}")
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
CLAUSE = re.compile(r"[^，。！？；,.!?;\s]+")
GAP = (
    "\u3400"  # a character that none of the sets use: it stands for what is cut, so that no false pair forms
)


def rows_of(name: str) -> list[dict]:
    with lzma.open(DATA / f"{name}.jsonl.xz") as lines:
        return [json.loads(line) for line in lines]


def read_sets() -> dict[str, Examples]:
    sets = {}
    for name in ("civil-comments-toxic", "paradetox", "convabuse", "swsr"):
        sets[name] = {row["text"]: row["label"] for row in rows_of(f"abuse/{name}")}
    sets["cold"] = {
        row["text"]: "abusive" if row["label"] == "offensive" else "ok" for row in rows_of("text/cold/train")
    }
    sets["goemotions"] = {
        row["text"]: "abusive" if HOSTILE_EMOTIONS.intersection(row["labels"]) else "ok"
        for row in rows_of("tags/goemotions/train")
    }
    return sets


def anonymised(sets: dict[str, Examples]) -> dict[str, Examples]:
    """Without handles, addresses and long numbers, and without the words for who people are."""
    return {
        name: {replace_identities(PERSONAL.sub(GAP, text), GAP): label for text, label in examples.items()}
        for name, examples in sets.items()
    }


def fitted(examples: Examples, **options: object) -> pusu.Classifier:
    return pusu.Classifier(**options).fit(list(examples), list(examples.values()))


def log_odds(model: pusu.Classifier, texts: list[str]) -> np.ndarray:
    abusive, ok = model.predict_joint_log_proba(texts).T
    return abusive - ok


def by_sentence(comments: Examples, others: Examples) -> Examples:
    """Toxic comments cut into their worst sentence, which is abusive, and the harmless ones around it.

    Civil Comments brings no good comments. Without these, its site and politics would be learned as abuse.
    """
    split = [[part for part in SENTENCE_END.split(text) if part.strip()] for text in comments]
    split = [sentences for sentences in split if sentences]
    edges = np.cumsum([len(sentences) for sentences in split])[:-1]
    found = {sentences[0]: "abusive" for sentences in split if len(sentences) == 1}
    for _ in range(2):
        model = fitted(others | found, min_count=5)
        scores = log_odds(model, [sentence for sentences in split for sentence in sentences])
        found = {}
        for sentences, own_scores in zip(split, np.split(scores, edges), strict=True):
            found |= {
                sentence: "ok" for sentence, score in zip(sentences, own_scores, strict=True) if score < 1
            }
            found[sentences[own_scores.argmax()]] = "abusive"
    return found


def insults_apart(examples: Examples) -> tuple[Examples, Examples]:
    """The clauses that hold a plain insult, which are abusive whatever their text is; and all the rest."""
    insults, rest = {}, {}
    for text, label in examples.items():
        for clause in filter(INSULT.search, CLAUSE.findall(text)):
            insults[clause] = "abusive"
            text = text.replace(clause, GAP)
        rest[text] = label
    return insults, rest


def insult_weights(clauses: Examples) -> dict[str, int]:
    """Each insult that the clauses hold too seldom, by itself, and how many more copies of it to count."""
    found = Counter(insult.lower() for clause in clauses for insult in set(INSULT.findall(clause)))
    return {
        f"{GAP} {insult} {GAP}": INSULT_COUNT - times
        for insult, times in found.items()
        if times < INSULT_COUNT
    }


def pruned(model: pusu.Classifier) -> pusu.Classifier:
    """Without the features of the gaps, or the parts of identities that other words have."""
    with model.reading() as trained:
        snapshot = trained.counts.snapshot()
        counts = Counts.restored(trained.counts.encoder, snapshot)

    def is_part_of(words: list[str]) -> np.ndarray:
        batch = counts.encoder.encode(counts.schema, words).batch
        _, keys, _, _ = counts.encoder.extractor(counts.words).collect(batch, 0, batch.size)
        return np.isin(snapshot.keys, keys)

    has_gap = np.array([GAP in spell(key, counts.schema, counts.words)[1] for key in snapshot.keys.tolist()])
    kept = snapshot.select(~has_gap & ~is_part_of(IDENTITIES))
    options = replace(trained.options, min_count=1)
    return pusu.Classifier.from_trained(TrainedModel(options, Counts.restored(counts.encoder, kept)))


def thinned(examples: Examples, abusive: float, ok: float) -> Examples:
    """These shares of each label's examples, chosen by their hashes."""
    shares = {"abusive": abusive, "ok": ok}
    return {
        text: label for text, label in examples.items() if zlib.crc32(text.encode()) < shares[label] * 2**32
    }


def starter(sets: dict[str, Examples]) -> pusu.Classifier:
    english = sets.get("paradetox", {}) | sets.get("convabuse", {}) | thinned(sets["goemotions"], 1, 0.5)
    english |= by_sentence(sets["civil-comments-toxic"], english)
    insults, chinese = insults_apart(sets.get("cold", {}) | sets.get("swsr", {}))
    options = {"flag": "abusive", "priors": PRIORS, "max_false_positives": 0, "max_missed": MAX_MISSED}
    extra = insult_weights(insults)
    examples = english | chinese | insults | dict.fromkeys(extra, "abusive")
    weights = [extra.get(text, 1) for text in examples]
    model = pusu.Classifier(min_count=LEAST_COUNT, **options)
    model = pruned(model.fit(list(examples), list(examples.values()), weights))
    # Half of the Chinese examples are abusive, and a third of the English. Tuned on them as they are, the
    # model takes Chinese itself for a sign of abuse, and holds half of the good comments on touchy subjects.
    tuning = thinned(english, 0.2, 0.2) | thinned(chinese, 0.04, 0.15) | thinned(insults, 0.2, 0)
    with model.tune(list(tuning), list(tuning.values())).changing() as trained:
        trained.calibration = trained.calibration._replace(wrong_lessons=0)  # its users cannot audit them
    return model


def print_leave_one_out(sets: dict[str, Examples]) -> None:
    from sklearn.metrics import roc_auc_score

    clean = anonymised(sets)
    for name in ("convabuse", "paradetox", "cold", "swsr"):
        model = starter({other: examples for other, examples in clean.items() if other != name})
        texts, is_abusive = list(sets[name]), np.array(list(sets[name].values())) == "abusive"
        held = np.array([verdict.action != "pass" for verdict in model.classify_many(texts)])
        auc = roc_auc_score(is_abusive, log_odds(model, texts))
        good, bad = held[~is_abusive].mean(), held[is_abusive].mean()
        print(f"{name}: AUC {auc:.3f}; holds {good:.0%} of the good and {bad:.0%} of the bad")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--leave-one-out", action="store_true")
    if parser.parse_args().leave_one_out:
        print_leave_one_out(read_sets())
    else:
        made = starter(anonymised(read_sets()))
        made.save(STARTER)
        print(made.summary())

"""The systems that pusu is measured against. They read lower-cased tokens; rjieba cuts Chinese."""

import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

import fasttext
import numpy as np
import rjieba
import vowpalwabbit
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

TOKEN = re.compile(r"\w+|[^\w\s]")
HAN = re.compile("[\u4e00-\u9fff]")
WORD = re.compile(r"\w\w+|[\u4e00-\u9fff]")
VW_RESERVED = str.maketrans(":|", "：｜")
Guesses = tuple[list[str], np.ndarray | None]  # labels, and the confidence in each


def tokens(text: str) -> list[str]:
    text = text.lower()
    return [word for word in rjieba.cut(text) if word.strip()] if HAN.search(text) else TOKEN.findall(text)


def spaced(texts: Iterable[str]) -> list[str]:
    return [" ".join(tokens(text)) for text in texts]


def naive_bayes(texts: list[str], labels: list[str], test: list[str]) -> Guesses:
    def words(text: str) -> list[str]:
        """As CountVectorizer's own pattern has it, which does better here than keeping marks."""
        return [word for word in tokens(text) if WORD.fullmatch(word)]

    model = make_pipeline(CountVectorizer(analyzer=words), MultinomialNB()).fit(texts, labels)
    probabilities = model.predict_proba(test)
    return list(model.classes_[probabilities.argmax(1)]), probabilities.max(1)


def svm(texts: list[str], labels: list[str], test: list[str], class_weight: str | None = None) -> Guesses:
    vectorizer = TfidfVectorizer(tokenizer=tokens, token_pattern=None, ngram_range=(1, 2), sublinear_tf=True)
    model = make_pipeline(vectorizer, LinearSVC(class_weight=class_weight, random_state=0))
    return list(model.fit(texts, labels).predict(test)), None


def write_shuffled(path: Path, lines: list[str]) -> str:
    """Both fastText and Vowpal Wabbit learn in file order, and several sets are sorted by label."""
    order = np.random.default_rng(0).permutation(len(lines))
    path.write_text("".join(lines[row] + "\n" for row in order), encoding="utf-8")
    return str(path)


def fasttext_file(folder: Path, texts: list[str], labels: list[str]) -> str:
    lines = [f"__label__{label} {text}" for label, text in zip(labels, spaced(texts), strict=True)]
    return write_shuffled(folder / "train.fasttext", lines)


def fast_text(texts: list[str], labels: list[str], test: list[str]) -> Guesses:
    with tempfile.TemporaryDirectory() as folder:
        path = fasttext_file(Path(folder), texts, labels)
        model = fasttext.train_supervised(path, epoch=25, lr=1.0, wordNgrams=2, dim=20, thread=2, verbose=0)
    guesses, confidence = model.predict(spaced(test))
    return [guess.removeprefix("__label__") for (guess,) in guesses], np.minimum(np.ravel(confidence), 1)


def vowpal_file(folder: Path, texts: list[str], labels: list[str]) -> str:
    classes = sorted(set(labels))
    codes = dict(zip(classes, (-1, 1) if len(classes) == 2 else range(1, len(classes) + 1), strict=True))
    lines = [
        f"{codes[label]} | {text.translate(VW_RESERVED)}"
        for label, text in zip(labels, spaced(texts), strict=True)
    ]
    return write_shuffled(folder / "train.vw", lines)


def vowpal_fit(path: str, classes: int) -> vowpalwabbit.Workspace:
    many = ["--oaa", str(classes)] if classes > 2 else []
    return vowpalwabbit.Workspace(
        arg_list=["-d", path, "--loss_function=logistic", "--ngram=2", "-b", "24", "--quiet", *many]
    )


def vowpal(texts: list[str], labels: list[str], test: list[str]) -> Guesses:
    classes = sorted(set(labels))
    with tempfile.TemporaryDirectory() as folder:
        model = vowpal_fit(vowpal_file(Path(folder), texts, labels), len(classes))
    answers = [model.predict("| " + text.translate(VW_RESERVED)) for text in spaced(test)]
    model.finish()
    return [classes[int(answer > 0) if len(classes) == 2 else answer - 1] for answer in answers], None


PEERS = {"scikit-learn NB": naive_bayes, "fastText": fast_text, "Vowpal Wabbit": vowpal, "TF-IDF SVM": svm}

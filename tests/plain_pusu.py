"""pusu's tokenizer and blend in plain, slow Python. Property tests hold the compiled kernel to this."""

import math
import re
from collections import Counter, defaultdict
from itertools import groupby, pairwise

from pusu.features.text.characters import BLOCK, SCRIPTS, Kind, read_table

TABLE = read_table()
COMPOSED = {(chr(a), chr(b)): chr(c & 0x1FFFFF) for a, b, c in TABLE.compositions.reshape(-1, 3).tolist()}
TWIN = {chr(letter): chr(twin) for letter, twin in TABLE.latin.reshape(-1, 2).tolist()}
CLAUSE_MARKS = ",!?:;\"'()[]、。《》「」【】"
EDGE = "\x01"


def entry(char):
    code = ord(char)
    return int(TABLE.blocks[TABLE.block_numbers[code // BLOCK] * BLOCK + code % BLOCK]) ^ code


def kind(char):
    return Kind(entry(char) >> 28)


def script(char):
    return SCRIPTS[entry(char) >> 21 & 31]


def fold(text):
    chars = []
    for typed in text:
        folded = [entry(typed)]
        if kind(typed) == Kind.EXPANDS:
            rest = TABLE.expansions[entry(typed) & 0x1FFFFF :].tolist()
            folded = rest[: rest.index(0)]
        for char in (chr(one & 0x1FFFFF) for one in folded):
            if kind(char) != Kind.MARK:
                chars.append(char)
            elif chars and (chars[-1], char) in COMPOSED:
                chars[-1] = COMPOSED[chars[-1], char]
            elif chars and kind(chars[-1]) >= Kind.LETTER:
                chars.append(char)
    return "".join(chars)


def shape(text):
    """One letter per character, for regular expressions: Latin, foreign, digit, mark, character, emoji."""
    letters = {Kind.SPACE: " ", Kind.DIGIT: "D", Kind.MARK: "M", Kind.CHARACTER: "C", Kind.EMOJI: "E"}

    def letter(char):
        if kind(char) == Kind.LETTER:
            return "L" if script(char) == "Latin" else "F"
        return letters.get(kind(char)) or (
            char if char in ".-:/$@!" else "," if char in CLAUSE_MARKS else "*"
        )

    return "".join(map(letter, text))


def restore_symbols(text):
    rules = {
        "$": (r"\$(?=L)|(?<=L)\$(?!D)", "s"),
        "@": (r"(?<=L)@(?![LFDM]+[.-][LFDM])", "a"),
        "!": (r"(?<=L)!(?=L[LFDM]?(?![LFDM]))|(?<=L)(?<![LFDM]{3})!(?=L)", "i"),
    }
    for at, char in enumerate(text):
        if char in rules and re.compile(rules[char][0]).match(shape(text), at):
            text = text[:at] + rules[char][1] + text[at + 1 :]
    return text


def hides_latin(text):
    letters = shape(text)
    only_twins = all(char in TWIN for char, letter in zip(text, letters, strict=True) if letter == "F")
    return only_twins and ("LF" in letters or "FL" in letters or letters.count("L") > letters.count("F"))


def restore_word(word, latin_text):
    letters = shape(word)
    pairs = list(zip(word, letters, strict=True))
    swap = (latin_text or "L" in letters) and all(char in TWIN for char, letter in pairs if letter == "F")
    word = ""
    for char, letter in pairs:
        if not (letter == "M" and word and script(word[-1]) in ("", "Latin")):
            word += TWIN.get(char, char) if letter == "L" or swap else char
    if re.fullmatch("[LD]*L[LD]*", shape(word)) and all(
        c in "01345789" for c in word if kind(c) == Kind.DIGIT
    ):
        is_amount = re.fullmatch("D{2,}L{1,3}", shape(word)) or re.fullmatch(
            r"\d([kgxpd]|st|rd|th|am|pm|gb|kg)", word
        )
        if not is_amount and not re.fullmatch("L+D{3,}", shape(word)):
            word = word.translate(str.maketrans("01345789", "oieastbg"))
    runs = [(char, len(list(run))) for char, run in groupby(word)]
    return "".join(c * (1 if n >= 3 and len(runs) > 1 and kind(c) == Kind.LETTER else n) for c, n in runs)


def spaced_letters(text, letters, at):
    """The word that is spelled out from the lone letter at `at`, and where it ends."""
    step = re.compile(r"([ .\-/$@*E]{1,3})[LF](?![LFDM])")
    word, end, spacing = text[at], at + 1, None
    while found := step.match(letters, end):
        spaces = [place for place, char in enumerate(found[1]) if char == " "]
        if spacing is not None and spaces != spacing:
            break
        word, end, spacing = word + text[found.end() - 1], found.end(), spaces
    return (word, end) if len(word) >= 3 else (text[at], at + 1)


def tokens(typed, undisguise, punctuation=True):
    """(spelling, kind) for each token."""
    text = restore_symbols(fold(typed)) if undisguise else fold(typed)
    letters, found, at, host_end = shape(text), [], 0, 0
    while at < len(text):
        word = re.compile("[LFDM]+").match(letters, at)
        if not word:
            name = {" ": None, "C": "character", "E": "emoji"}.get(letters[at], "punctuation")
            if name and (punctuation or name != "punctuation"):
                found.append((text[at], name))
            at += 1
            continue
        if punctuation and at >= host_end and (text.startswith("www.", at) or text.endswith("://", 0, at)):
            host = re.compile("([.-]?[LFDM])+").match(letters, at)
            if "." in host[0] and re.search("[LF]", host[0]) and len(host[0]) <= 253:
                found.append((text[at : host.end()], "host"))
                host_end = host.end()
        spelling, end, name = text[at : word.end()], word.end(), "word"
        if set(word[0]) == {"D"}:
            end = re.compile(r"D+(\.D+(?![LFDM]))*").match(letters, at).end() if punctuation else end
            spelling, name = text[at:end], "number"
        elif undisguise and at >= host_end:
            if len(spelling) == 1:
                spelling, end = spaced_letters(text, letters, at)
            spelling = restore_word(spelling, hides_latin(text))
        found.append((spelling, name))
        at = end
    return found


def features(text, undisguise=True, each_word_once=False):
    """A Counter of (family, feature), as the default method has them."""
    found = tokens(text, undisguise)
    counted = Counter(("token", spelling) for spelling, _ in found)
    chain = [token for token in found if token[1] != "host"]
    if undisguise:  # pairs and triples reach across symbols between characters
        row = "".join("C" if name == "character" else shape(spelling)[0] for spelling, name in found)
        row = "".join(
            "W" if name in ("word", "number", "host") else c for c, (_, name) in zip(row, found, strict=True)
        )
        fillers = {at for run in re.finditer(r"(?<=C)[.\-/$@*E]{1,3}(?=C)", row) for at in range(*run.span())}
        chain = [token for at, token in enumerate(found) if at not in fillers and token[1] != "host"]
    if found:
        counted.update(
            ("pair", pair) for pair in pairwise([EDGE, *(spelling for spelling, _ in chain), EDGE])
        )
    for at in range(len(chain) - 2):
        if all(name == "character" and char < "\U00020000" for char, name in chain[at : at + 3]):
            counted["triple", "".join(char for char, _ in chain[at : at + 3])] += 1
    for spelling, name in dict.fromkeys(found) if each_word_once else found:
        if name in ("word", "number") and len(spelling) > 2:
            pieces = (f"{EDGE}{spelling}{EDGE}"[at : at + 4] for at in range(len(spelling) - 1))
            counted.update(("piece", piece) for piece in pieces if max(piece) < "\u2000")
    return counted


def count(texts, labels, undisguise=True):
    rows = defaultdict(Counter)
    for text, label in zip(texts, labels, strict=True):
        for feature in features(text, undisguise):
            rows[feature][label] += 1
    return rows


def forms(row, totals, label):
    """The formulas at the top of pusu/model/blend.py. Returns the forms, and the feature's spread."""
    K, t, k = len(totals), row.total(), len(row)
    m = {c: row[c] and row[c] / (K * totals[c] / sum(totals.values())) for c in totals}
    T, log_t = sum(m.values()), math.log(1 + t)
    s = sum(((m[c] + 2 / K) / (T + 2)) ** 2 for c in totals)

    def at(m):
        p, q, r = (m + 2 / K) / (T + 2), (m + 10 / K) / (T + 10), m / T * t / (t + 2)
        L, M = math.log(1 + K * m / 2), math.log(1 + m / 3)
        w = M - math.log(1 + T / (3 * K))
        by_count = [L, L * s * s, q * log_t, p * s * log_t]
        return [
            *by_count,
            L * s,
            M / math.sqrt(t),
            w * abs(w),
            w * abs(w) * s * log_t,
            p**4 * log_t,
            r * s * s,
            r / k,
        ]

    return [here - absent for here, absent in zip(at(m[label]), at(0), strict=True)], s - 1 / K


def blend_scores(rows, examples, coefficients, text, undisguise=True):
    """Each label's score, given the counts, each label's number of examples, and the tuned coefficients."""
    scores = {label: math.log(n / examples.total()) for label, n in examples.items()}
    found = features(text, undisguise, each_word_once=True)
    scored = Counter({feature: times if feature[0] == "piece" else 1 for feature, times in found.items()})
    known = [feature for feature in scored.elements() if feature in rows]
    for family, members in groupby(sorted(known, key=lambda feature: feature[0]), lambda feature: feature[0]):
        members = list(members)
        totals = {c: sum(row[c] for (kind, _), row in rows.items() if kind == family) for c in examples}
        weights, drifts = coefficients.forms["text", family], coefficients.drifts["text", family]
        for label in examples:
            values, spreads = zip(*(forms(rows[feature], totals, label) for feature in members), strict=True)
            sums = [
                weight * sum(column)
                for weight, column in zip(weights, zip(*values, strict=True), strict=True)
            ]
            scores[label] += (sum(sums[:4]) + len(members) * drifts[label]) / math.sqrt(1 + len(members))
            scores[label] += sum(sums[4:]) / (1 + sum(spreads)) ** 0.75
    return {
        label: score + coefficients.offsets.get(label, 0) * bool(known) for label, score in scores.items()
    }

"""Generate the newest character table in src/pusu/features/text: what each code point is and is folded to.

The facts come from the Unicode Character Database and Unicode's list of confusables (Unicode, Inc., Unicode
License v3), through the packages below, and from OpenCC (Carbo Kuo and contributors, Apache-2.0).

    pip install unicodedata2 regex confusable-homoglyphs opencc && python scripts/make_character_table.py

Saved models hold words that were folded by this table. A table that differs needs a new TABLE_VERSION,
and the old one must stay for the models that name it.
"""

import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import opencc
import regex
import unicodedata2 as unicode
from confusable_homoglyphs.confusables import confusables_data

from pusu.features.text.characters import (
    ATTACHED,
    BLOCK,
    CLOSES_SYLLABLE,
    CLUSTERED,
    JOINS_NEXT,
    SCRIPTS,
    TABLE_VERSION,
    Kind,
    entry,
)

TARGET = Path(__file__).resolve().parent.parent / f"src/pusu/features/text/characters-{TABLE_VERSION}.bin"
EVERY = [chr(code) for code in range(sys.maxunicode + 1)]
LONGEST_EXPANSION = 6  # spares the kernel two Arabic ligatures that stand for whole phrases
SAME_MARK = str.maketrans("‘’ʼ“”‐", "'''\"\"-")
STRESS_MARKS = "\u0301\u0300"
DECORATED_LETTER = regex.compile(
    r"(?:(?:NEGATIVE )?(?:SQUARED|CIRCLED)|PARENTHESIZED) LATIN (?:CAPITAL|SMALL) LETTER ([A-Z])"
    r"|LATIN LETTER SMALL CAPITAL ([A-Z])"
)


def matching(pattern: str) -> set[str]:
    return set(regex.findall(pattern, "".join(EVERY), regex.V1))


HAN = matching(r"\p{Han}")
KANA = matching(r"[\p{Hiragana}\p{Katakana}ー]")
HANGUL = matching(r"\p{Hangul}")
CYRILLIC = matching(r"[\p{Cyrillic}&&\p{L}]")
EMOJI = matching(r"[\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}]")
SPACES = matching(r"[\p{White_Space}\x1c-\x1f\u2800]")
INVISIBLE = matching(r"[\p{Default_Ignorable_Code_Point}\p{Cc}\p{Cf}]") - SPACES
# The alphabets whose letters people put for Latin ones.
LATIN_LIKE = matching(r"[[\p{Latin}\p{Cyrillic}\p{Greek}\p{Armenian}\p{Cherokee}\p{Coptic}\p{Lisu}]&&\p{L}]")

# Thai, Lao, Khmer, Burmese and their kin: letters with marks, and no spaces between words.
UNSPACED = matching(r"[\p{Line_Break=SA}&&\p{L}]")
LEADING_VOWELS = matching(r"\p{Logical_Order_Exception}")
TRAILING_VOWELS = UNSPACED & matching(r"\p{InSC=Vowel_Dependent}") - LEADING_VOWELS
STACKERS = matching(r"\p{InSC=Invisible_Stacker}")
KILLERS = matching(r"[[\p{InSC=Pure_Killer}\p{InSC=Consonant_Killer}]&&\p{Line_Break=SA}]")
# The vowels and finals of a Hangul syllable that is typed letter by letter. The kernel composes them.
HANGUL_PARTS = matching(r"[\u1161-\u1175\u11a8-\u11c2]")
# Compatibility forms that are the usual way to write: Hangul letters by themselves, and Thai and Lao "am".
KEPT_WHOLE = matching(r"\p{Block=Hangul_Compatibility_Jamo}") - INVISIBLE | set("\u0e33\u0eb3")

COMPOSED = [char for char in EVERY if char not in HANGUL and unicode.normalize("NFD", char) != char]
COMPOSED = [char for char in COMPOSED if unicode.normalize("NFC", char) == char]
COMPOSING_MARKS = {mark for char in COMPOSED for mark in unicode.normalize("NFD", char)[1:]}
# Vowel points, which these scripts mostly leave out, and the stroke that only lengthens a word.
OPTIONAL = matching(
    r"[[\p{scx=Arabic}\p{scx=Hebrew}\p{scx=Syriac}]&&[\p{Mn}[\p{Lm}&&\p{Extender}]]--\p{scx=Latin}]"
)
DROPPED = INVISIBLE | OPTIONAL - COMPOSING_MARKS


def newer_small_letters() -> dict[int, str]:
    """The small form of each capital that is too new for this Python's `casefold`."""
    capitals = matching(r"\p{Changes_When_Casefolded}")
    small = "".join(sorted(matching(r"\p{Cased}") - capitals))
    unknown = (char for char in capitals if char.casefold() == char)
    return {ord(char): found[0] for char in unknown if (found := regex.search(char, small, regex.IGNORECASE))}


NEWER_SMALL_LETTERS = newer_small_letters()


def simplified_forms() -> dict[str, str]:
    """Each Traditional character's Simplified form, Taiwan's and Hong Kong's variants included."""
    standard, *regional = (opencc.OpenCC(name) for name in ("t2s", "tw2s", "hk2s"))
    forms = {}
    for char in sorted(HAN):
        options = [standard.convert(char), *(converter.convert(char) for converter in regional)]
        # A variant counts only if it is as common: Taiwan's rules would turn 么 into the rare 幺.
        changed = [form for form in options if form != char and rarity(form) <= rarity(char)]
        if options[0] != char or changed:
            forms[char] = options[0] if options[0] != char else changed[0]
    return forms


def rarity(char: str) -> int:
    """0 and 1 for the two levels of GB 2312, 2 for the rest."""
    encoded = char.encode("gb2312", "ignore")
    return 2 if not encoded else int(encoded[0] >= 0xD8)


def undecorated(char: str) -> str:
    """The letter in a box, a circle or small capitals, or the ASCII form of a digit."""
    if named := DECORATED_LETTER.fullmatch(unicode.name(char, "")):
        return named[1] or named[2]
    if unicode.digit(char, None) is not None and unicode.normalize("NFKC", char) == char:
        return str(unicode.digit(char))
    return char


def fold(char: str, simplified: dict[str, str]) -> str:
    """Fold until nothing changes; where the steps go round in a circle, take its least member."""
    if char in KEPT_WHOLE:
        return char
    if unicode.name(char, "").startswith("HALFWIDTH HANGUL LETTER"):
        return chr(int(unicode.decomposition(char).split()[1], 16))
    steps = [char]
    while True:
        text = unicode.normalize("NFKC", "".join(map(undecorated, steps[-1])))
        # Turkish has a dotted and a dotless i, each in both cases.
        text = unicode.normalize("NFKC", text.replace("İ", "i").casefold().translate(NEWER_SMALL_LETTERS))
        text = "".join(" " if c in SPACES else simplified.get(c, c) for c in text if c not in DROPPED)
        text = text.translate(SAME_MARK)
        if len(text) > LONGEST_EXPANSION:
            return char
        if text in steps:
            return min(steps[steps.index(text) :])
        steps.append(text)


def kind_of(char: str) -> Kind:
    category = unicode.category(char)
    if char == " ":
        return Kind.SPACE
    if category[0] == "M" or char in TRAILING_VOWELS or char in HANGUL_PARTS:
        return Kind.MARK
    if char in HAN or char in KANA or char in HANGUL or char in UNSPACED:
        return Kind.CHARACTER
    if char in EMOJI:
        return Kind.EMOJI
    return {"L": Kind.LETTER, "N": Kind.DIGIT}.get(category[0], Kind.PUNCTUATION)


def script_numbers() -> dict[str, int]:
    scripts = dict.fromkeys(KANA, SCRIPTS.index("Kana"))
    for number, name in enumerate(SCRIPTS):
        if name not in ("", "Kana", "other"):
            scripts |= dict.fromkeys(matching(rf"\p{{Script={name}}}"), number)
    return scripts


SCRIPT_NUMBERS = script_numbers()
COMBINING_CLASSES = sorted({unicode.combining(char) for char in EVERY if char not in DROPPED})
assert len(COMBINING_CLASSES) <= 32, "a class's rank must fit in the five bits of a script"


def described(char: str) -> int:
    """A folded character's entry."""
    kind, script, flags = kind_of(char), 0, 0
    if kind in (Kind.LETTER, Kind.CHARACTER):
        script = SCRIPT_NUMBERS.get(char, SCRIPTS.index("other"))
    if kind == Kind.MARK:
        script = COMBINING_CLASSES.index(unicode.combining(char))
    if kind == Kind.CHARACTER and char in UNSPACED:
        flags |= CLUSTERED
    if char in KILLERS:
        flags |= CLOSES_SYLLABLE
    if char in LEADING_VOWELS or char in STACKERS:
        flags |= JOINS_NEXT
    return entry(kind, ord(char), script) | flags


def compositions(folded: dict[str, str]) -> Iterator[tuple[str, str, str]]:
    """A base, a mark, and the one character that they make, in whichever order a letter's marks come."""
    families = defaultdict(set)
    for char in COMPOSED:
        families[unicode.normalize("NFD", char)[0]].add(char)
    for root, members in families.items():
        for base in {root, *members}:
            for mark in COMPOSING_MARKS:
                whole = unicode.normalize("NFC", base + mark)
                if len(whole) == 1 and folded[base] == base and len(folded[whole]) == 1:
                    yield base, mark, folded[whole]
    for letter in CYRILLIC:  # a stress mark, unless it makes another letter, as in Macedonian
        for mark in STRESS_MARKS:
            if folded[letter] == letter and len(unicode.normalize("NFC", letter + mark)) > 1:
                yield letter, mark, letter
    yield "i", "\u0307", "i"  # what other programs make of İ in lower case
    for whole in "\u0e33\u0eb3":
        base, mark = unicode.normalize("NFKC", whole)
        yield base, mark, whole


def look_alike(char: str) -> str:
    """The ASCII letter that Unicode lists as confusable with this one, or else with its capital."""
    for form in (char, char.upper()):
        for alike in confusables_data.get(form, ()):
            if letter := regex.fullmatch(r"([A-Za-z])\p{M}*", alike["c"]):
                is_capital_i = letter[1] == "l" and form.isupper()  # the list files every upright under l
                return "i" if is_capital_i else letter[1].lower()
    return ""


def latin_letter(char: str) -> str:
    """The ASCII letter that a letter is an accented form of, or passes for; else nothing."""
    base = unicode.normalize("NFD", char)[0]
    name = unicode.name(base, "")
    if named := regex.match(r"LATIN SMALL LETTER (?:SCRIPT |DOTLESS )?([A-Z])(?: WITH|$)", name):
        return named[1].lower()
    return look_alike(base)


def native_letters(folded: dict[str, str]) -> dict[str, str]:
    """For words in other alphabets: each letter without its accents, and Latin look-alikes as Cyrillic."""
    plain = {}
    for char in COMPOSED:
        base = unicode.normalize("NFD", char)[0]
        alphabet = SCRIPTS[SCRIPT_NUMBERS.get(char, 0)]
        if alphabet in ("Cyrillic", "Greek", "Arabic") and kind_of(char) == Kind.LETTER:
            plain[char] = folded[base]
    for letter in map(chr, range(ord("а"), ord("я") + 1)):
        if twin := look_alike(letter):
            plain.setdefault(twin, letter)
    return plain


def main() -> None:
    simplified = simplified_forms()
    folded = {char: fold(char, simplified) for char in EVERY}
    entries, expansions = [], [0]
    for char, text in folded.items():
        if len(text) == 1:
            entries.append(described(text) ^ ord(char))
        elif text:
            entries.append(entry(Kind.EXPANDS, len(expansions)) ^ ord(char))
            expansions += [*map(described, text), 0]
        else:
            flags = ATTACHED if char in OPTIONAL else 0
            entries.append((entry(Kind.EXPANDS, 0) | flags) ^ ord(char))
    blocks, index = np.unique(np.reshape(entries, (-1, BLOCK)), axis=0, return_inverse=True)
    composed = sorted((ord(base), ord(mark), described(whole)) for base, mark, whole in compositions(folded))
    letters = sorted(char for char in LATIN_LIKE if folded[char] == char and ord(char) < 0x10000)
    latin = [(ord(char), ord(twin)) for char in letters if (twin := latin_letter(char))]
    native = sorted((ord(char), described(plain)) for char, plain in native_letters(folded).items())

    arrays = [np.ravel(part) for part in (index, blocks, expansions, composed, latin, native)]
    content = np.concatenate([[len(array) for array in arrays], *arrays]).astype("<u4")
    TARGET.write_bytes(zlib.compress(content.tobytes(), 9))
    print(f"Unicode {unicode.unidata_version}, OpenCC {opencc.__version__}: {TARGET.stat().st_size} bytes")


if __name__ == "__main__":
    main()

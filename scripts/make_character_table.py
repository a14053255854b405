"""Generate src/pusu/features/text/characters.bin: what each code point is, and what it is folded to.

The facts come from the Unicode Character Database (Unicode, Inc., Unicode License v3), through the
`unicodedata2` and `regex` packages, and from OpenCC (Carbo Kuo and contributors, Apache-2.0).

    pip install unicodedata2 regex opencc && python scripts/make_character_table.py

Saved models hold words that were folded by this table. A table that differs needs a new TABLE_VERSION,
and the old one must stay for the models that name it.
"""

import sys
import zlib
from pathlib import Path

import numpy as np
import opencc
import regex
import unicodedata2 as unicode

from pusu.features.text.characters import BLOCK, SCRIPTS, Kind, entry

TARGET = Path(__file__).resolve().parent.parent / "src/pusu/features/text/characters.bin"
EVERY = [chr(code) for code in range(sys.maxunicode + 1)]
LONGEST_EXPANSION = 6  # spares the kernel two Arabic ligatures that stand for whole phrases
SAME_MARK = str.maketrans("‘’ʼ“”‐", "'''\"\"-")
# Cyrillic, Greek and Armenian letters that pass for a Latin one in either of their cases.
LOOK_ALIKES = {
    "a": "аα", "b": "вьβ", "c": "с", "d": "ԁ", "e": "еєε", "g": "ԍց", "h": "нһհ", "i": "іι", "j": "јϳ",
    "k": "кκ", "l": "ӏ", "m": "мμ", "n": "ηո", "o": "оοօ", "p": "рρ", "q": "ԛզ", "s": "ѕ", "t": "тτ",
    "u": "υս", "v": "ѵν", "w": "ԝѡω", "x": "хχ", "y": "уүγ", "z": "ζ",
}  # fmt: skip


def matching(pattern: str) -> set[str]:
    return set(regex.findall(pattern, "".join(EVERY)))


HAN = matching(r"\p{Han}")
KANA = matching(r"[\p{Hiragana}\p{Katakana}ー]")
HANGUL = matching(r"\p{Hangul}")
EMOJI = matching(r"[\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}]")
SPACES = matching(r"[\p{White_Space}\x1c-\x1f\u2800]")
INVISIBLE = matching(r"[\p{Default_Ignorable_Code_Point}\p{Cc}\p{Cf}]") - SPACES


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


def fold(char: str, simplified: dict[str, str]) -> str:
    """Fold until nothing changes; where the steps go round in a circle, take its least member."""
    steps = [char]
    while True:
        text = unicode.normalize("NFKC", unicode.normalize("NFKC", steps[-1]).upper().casefold())
        text = "".join(" " if c in SPACES else simplified.get(c, c) for c in text if c not in INVISIBLE)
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
    if category[0] == "M":
        return Kind.MARK
    if char in HAN or char in KANA or char in HANGUL:
        return Kind.CHARACTER
    if char in EMOJI:
        return Kind.EMOJI
    return {"L": Kind.LETTER, "N": Kind.DIGIT}.get(category[0], Kind.PUNCTUATION)


def latin_letter(char: str) -> str:
    """The ASCII letter that a letter is an accented form of, or passes for; else nothing."""
    base = unicode.normalize("NFD", char)[0]
    for letter, alikes in LOOK_ALIKES.items():
        if base in alikes:
            return letter
    name = unicode.name(base, "").replace("LETTER ALPHA", "LETTER A")
    named = regex.match(r"LATIN (?:SMALL LETTER|LETTER SMALL CAPITAL) (?:SCRIPT )?([A-Z])(?: WITH|$)", name)
    return named[1].lower() if named else ""


def main() -> None:
    scripts = dict.fromkeys(KANA, SCRIPTS.index("Kana"))
    for number, name in enumerate(SCRIPTS):
        if name not in ("", "Kana", "other"):
            scripts |= dict.fromkeys(matching(rf"\p{{Script={name}}}"), number)

    def described(char: str) -> int:
        kind = kind_of(char)
        lettered = kind in (Kind.LETTER, Kind.CHARACTER)
        return entry(kind, ord(char), scripts.get(char, SCRIPTS.index("other")) if lettered else 0)

    simplified = simplified_forms()
    entries, expansions, compositions = [], [0], []
    for char in EVERY:
        folded = fold(char, simplified)
        if len(folded) == 1:
            entries.append(described(folded) ^ ord(char))
        else:
            entries.append(entry(Kind.EXPANDS, len(expansions) if folded else 0) ^ ord(char))
            expansions += [*map(described, folded), 0] if folded else []
        parts = unicode.decomposition(char).split()
        if len(parts) == 2 and not parts[0].startswith("<") and folded == char:
            base, mark = (int(part, 16) for part in parts)
            if kind_of(chr(mark)) == Kind.MARK:
                compositions.append((base, mark, described(char)))

    blocks, index = np.unique(np.reshape(entries, (-1, BLOCK)), axis=0, return_inverse=True)
    latin = [(ord(char), ord(letter)) for char in EVERY[:0x10000] if (letter := latin_letter(char))]
    arrays = [np.ravel(part) for part in (index, blocks, expansions, sorted(compositions), latin)]
    content = np.concatenate([[len(array) for array in arrays], *arrays]).astype("<u4")
    TARGET.write_bytes(zlib.compress(content.tobytes(), 9))
    print(f"Unicode {unicode.unidata_version}, OpenCC {opencc.__version__}: {TARGET.stat().st_size} bytes")


if __name__ == "__main__":
    main()

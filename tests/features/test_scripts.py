"""Every script is read as it is written."""

import unicodedata

import pytest

import pusu
from pusu.features.text.tokens import tokenize

# A sentence, with a bar between its tokens.
SENTENCES = {
    "Vietnamese": "tiếng| việt| rất| đẹp|.",
    "Turkish": "ışık| çok| sıcak",
    "Polish": "zażółć| gęślą| jaźń",
    "Yoruba": "ẹ\u0301| ṣé| púpọ\u0300",
    "Russian": "всё| хорошо|,| мой| друг",
    "Greek": "καλημέρα| κόσμε",
    "Armenian": "բարի| լույս",
    "Georgian": "დილა| მშვიდობისა",
    "Hebrew": "בוקר| טוב",
    "Arabic": "أهلا| وسهلا|،| صديقي",
    "Persian": "صبح| بخیر",
    "Amharic": "እንደምን| አደርክ|።",
    "Hindi": "मैंने| किताबें| पढ\u093cीं|।",
    "Bengali": "আমি| বাংলায\u09bc| গান| গাই",
    "Punjabi": "ਮੈਂ| ਪੰਜਾਬੀ| ਹਾਂ",
    "Gujarati": "હું| ખુશ| છું",
    "Tamil": "நான்| தமிழ்| பேசுவேன்",
    "Telugu": "నేను| బాగున్నాను",
    "Kannada": "ನಾನು| ಚೆನ್ನಾಗಿದ್ದೇನೆ",
    "Malayalam": "എനിക്ക്| സുഖമാണ്",
    "Sinhala": "මම| හොඳින්",
    "Tibetan": "བཀྲ|་|ཤིས|་|བདེ|་|ལེགས",
    "Thai": "ฉั|น|ดื่|ม|น้ำ|เย็|น",
    "Lao": "ຂ້|ອ|ຍ|ກິ|ນ|ເຂົ້າ",
    "Khmer": "ខ្ញុំ|ស្រ|ឡា|ញ់|អ្ន|ក",
    "Burmese": "မြန်|မာ|စ|ကား|ကောင်း",
    "Chinese": "今|天|很|好|。",
    "Japanese": "今|日|は|ゲ|ー|ム",
    "Korean": "안|녕| ㅋ|ㅋ|ㅠ",
}


def spellings(text):
    return [token.text for token in tokenize(text, undisguise=True)]


def words_of(text):
    counted = pusu.Classifier().fit([text], ["a"]).feature_counts(kinds=["token"])
    return set(counted.names)


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize("language", SENTENCES)
def test_a_sentence_keeps_every_letter_and_sign(language, form):
    expected = [token.strip() for token in SENTENCES[language].split("|")]
    typed = unicodedata.normalize(form, SENTENCES[language].replace("|", ""))
    tokens = tokenize(typed, undisguise=True)
    assert [token.text for token in tokens] == expected
    assert [unicodedata.normalize("NFC", typed[token.start : token.end]) for token in tokens] == expected


@pytest.mark.parametrize(
    "words",
    [
        "i5 is i7 it mp3 mpe win10 winio covid19 covidig a55 ass",
        "ma má mà mả mã mạ año ano sık sik",
        "पढ\u093cा पढ\u093cी पढ\u093cे पढ\u093c",
        "চাঁদ চাদ হ্যাঁ হ্যা",
        "เสื เสื้ ខ្ញុំ ខ្ញុ",
        "все всё мой мои",
    ],
)
def test_words_that_differ_are_counted_apart(words):
    assert words_of(words) == set(words.split())


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("مَرْحَبًا", "مرحبا"),
        ("مـــرحـبا", "مرحبا"),
        ("שָׁלוֹם", "שלום"),
        ("доро\u0301га", "дорога"),
        ("🅸🅳🅸🅾🆃 🅘🅓🅘🅞🅣 ⓘⓓⓘⓞⓣ 🄸🄳🄸🄾🅃 ⒤⒟⒤⒪⒯ ɪᴅɪᴏᴛ", "idiot " * 6),
        ("İSTANBUL", "istanbul"),
        ("viê\u0323t vie\u0302\u0323t", "việt việt"),
        ("น\u0e49\u0e4d\u0e32", "น้ำ"),
        ("ร\u0e49\u0e39", "รู้"),
        ("٢٠٢٤ २०२४", "2024 2024"),
    ],
)
def test_spellings_of_one_word_come_together(typed, plain):
    assert spellings(typed) == plain.split()


def test_a_word_with_vowel_points_is_located_whole():
    assert [(token.start, token.end) for token in tokenize("كَتَبَ x")] == [(0, 6), (7, 8)]


def test_thai_is_classified_and_explained_by_its_words():
    animals = ["ฉันเห็นเสือในป่า", "เสือกินเนื้อ", "ลูกเสือวิ่งเร็วมาก"]
    clothes = ["ฉันซื้อเสื้อใหม่", "เสื้อสีแดงสวยมาก", "แม่ซักเสื้อ"]
    model = pusu.Classifier().fit(animals + clothes, ["animal"] * 3 + ["clothes"] * 3)
    assert model.predict(["เขาชอบเสือ", "เขาชอบเสื้อ"]).tolist() == ["animal", "clothes"]
    assert model.explain("เขาชอบเสื้อ").words()[0][0] == "เสื้อ"


def test_a_thai_stop_word_goes_whole():
    model = pusu.Classifier("multinomial", stop_words=["และ", "ที่นี่"]).fit(["ปูและงูที่นี่"], ["a"])
    assert set(model.vocabulary_) == {"ปู", "งู"}

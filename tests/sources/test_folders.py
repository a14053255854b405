import gzip
import re

import pytest
from support import shared

import pusu
from pusu.errors import InputError, OptionError

MAIL = "From: ann@example.org\nTo: bo@example.org\nSubject: lunch\n\nSee you at one.\n"


@pytest.fixture
def make(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    return make


def test_each_file_is_one_text_under_its_folders_name_and_clutter_is_ignored(make):
    clutter = ["d/.DS_Store", "d/好 的/Thumbs.db", "d/好 的/._1.txt", "d/.git/HEAD", "d/bad/desktop.ini"]
    make(dict.fromkeys(clutter, b"\0\1"))
    make(
        {"d/好 的/1.txt": "很好，\r\n谢谢大家".encode("gbk"), "d/bad/2030/2.gz": gzip.compress(b"a, b\nc, d")}
    )
    make({"d/README": "about", "d/bad/photo.png": b"\x89PNG\r\n", "d/bad/page.html": "<p>go <b>away</b>"})
    reading = pusu.read("d")
    assert [(each.item.strip(), each.label) for each in reading.examples] == [
        ("a, b\nc, d", "bad"),
        ("go away", "bad"),
        ("很好，\n谢谢大家", "好 的"),
    ]
    left_out = {reason: list(places) for reason, places in reading.summary.left_out.items()}
    assert left_out == {
        "not in a label's folder": ["d/README"],
        "not text, or needs --encoding": ["d/bad/photo.png"],
    }


def test_label_equals_path_covers_lines_tables_folders_and_the_home_folder(make, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    make(
        {
            "a.txt": "one\n\ntwo, too\n",
            "b.csv": "text,label\nthree,other\n",
            "c/x/1": "four",
            "k=v.csv": "text,label\nfive,z\n",
        }
    )
    reading = pusu.read("not ok=~/a.txt", "Not OK=b.csv", (7, tmp_path / "c"), "k=v.csv")
    assert reading.texts == ["one", "two, too", "three", "four", "five"]
    assert reading.labels == ["not ok"] * 3 + [7, "z"]


def test_mail_is_recognised_in_a_label_folder_and_in_a_maildir(make):
    make({"d/ham/0001": MAIL, "d/spam/cur/1:2,S": MAIL, "d/spam/tmp/2": MAIL})
    reading = pusu.read("d")
    assert reading.labels == ["ham", "spam"]
    assert all(isinstance(item, pusu.Document) for item in reading.texts)


def test_a_folder_of_shards_is_read_as_tables(make):
    make(
        {
            "d/part-0.csv": "text,label\na,x\n",
            "d/part-1.jsonl": '{"text": "b", "label": "y"}',
            "d/_SUCCESS": "",
        }
    )
    assert pusu.read("d").labels == ["x", "y"]


def test_folders_that_cannot_give_labels_are_refused(make):
    make({"splits/train/x/1": "a", "splits/test/x/1": "b", "flat/1.txt": "c"})
    with pytest.raises(InputError, match="look like splits"):
        pusu.read("splits").load()
    with pytest.raises(InputError, match="LABEL=flat"):
        pusu.read("flat").load()
    assert [example.id for example in pusu.read("flat", labelled=False)] == ["flat/1.txt"]


def test_a_link_that_loops_is_not_followed(make, tmp_path):
    make({"d/x/1": "a"})
    (tmp_path / "d/x/again").symlink_to(tmp_path / "d")
    assert pusu.read("d").texts == ["a"]


def test_a_missing_source_is_refused_before_anything_is_read(make):
    make({"a.csv": "text,label\na,x\n"})
    with pytest.raises(InputError, match=r"no file or folder b\.csv"):
        pusu.read("a.csv", "spam=b.csv")
    with pytest.raises(OptionError, match="only once"):
        pusu.read("a=-", "b=-")


def test_a_stream_is_not_silently_empty_the_second_time(make):
    make({"a.csv": "text,label\na,x\n"})
    reading = pusu.read("a.csv")
    assert len(list(reading)) == 1
    with pytest.raises(InputError, match="streamed already"):
        list(reading)


def test_the_textbooks_mails_need_no_option():
    reading = pusu.read(shared("textbook/email")).load()
    assert reading.summary.labels == {"ham": 25, "spam": 25}
    assert reading.summary.encodings == {"ascii": 47, "windows-1252": 3}
    assert not any("\ufffd" in text for text in reading.texts)


def test_all_of_fudan_is_read_and_a_stray_byte_costs_one_character(unpacked):
    folder = unpacked("text/fudan.tar.xz") / "fudan"
    count = 0
    for example in pusu.read(folder / "train", folder / "test", encoding="gb18030"):
        count += 1
        if "\ufffd" in example.item:
            expected = (folder / example.id).read_text("gb18030", "replace")
            assert example.item == expected
    assert count == 8365


def test_odd_guesses_in_a_folder_stand_out(make):
    text = "这是一篇关于体育比赛的新闻报道。" * 10
    data = text.encode("gbk")
    make({"d/x/1": data, "d/x/2": data * 30 + b"\xff" + data, "d/x/3": b"it\x92s a caf\xe9 on the corner"})
    reading = pusu.read("d")
    assert reading.texts == [text, text * 30 + "\ufffd" + text, "it’s a café on the corner"]
    assert re.search(r"1 file as windows-1252, such as d/x/3.*--encoding gb18030", str(reading.summary))
    assert "stray bytes replaced by \ufffd: d/x/2" in str(reading.summary)

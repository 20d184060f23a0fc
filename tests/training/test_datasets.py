import json

import pytest

from inference.errors import SetupError
from tests.support import post, review, rude_meme
from training.datasets.labels import classes_of, train_and_val
from training.datasets.layouts import Sample, read_dataset


def lay_out(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode())
    return root


def summary(path, **options):
    return [(s.image and s.image.name, s.text, s.label, s.split) for s in read_dataset(path, **options)]


@pytest.mark.parametrize(
    "table",
    [
        'text,label\n"well, hello",0\ngo away,1\n',
        "\ufeffText;LABEL\r\nwell, hello;No\r\n;\r\n\r\ngo away;YES\r\n",
        "Export of 25 December\n\nlabel\ttext\nFALSE\twell, hello\n1.0\t go away \n",
        'text, label,\n"well, hello", 0,\ngo away, 1,',
    ],
)
def test_a_csv_as_people_save_it(tmp_path, table):
    lay_out(tmp_path, {"posts.csv": table})
    assert summary(tmp_path / "posts.csv") == [(None, "well, hello", "0", None), (None, "go away", "1", None)]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("hello,0\nbye,1\n", "no header row"),
        ("text,label\nwell, hello,0\n", "line 2: more cells than columns"),
        ("text,label\nhello,0\nbye,\n", "line 3: the row has no label"),
        ('text,label\n"hello,0\nbye,1\n', "check the quotes"),
        ("image,label\ngone.jpg,1\n", "line 2: no picture is named gone.jpg"),
        ("text,verdict\nhello,0\n", "needs a label column"),
    ],
)
def test_an_ambiguous_table_names_its_fault(tmp_path, table, cause):
    with pytest.raises(SetupError, match=cause):
        read_dataset(lay_out(tmp_path, {"posts.csv": table}) / "posts.csv")


def test_a_folder_for_each_label(tmp_path):
    lay_out(tmp_path, {"Fine/a.JPG": "", "spam/old/b.png": "", "spam/.hidden.png": "", "val/spam/c.jpg": ""})
    assert summary(tmp_path) == [
        ("a.JPG", None, "fine", None),
        ("b.png", None, "spam", None),
        ("c.jpg", None, "spam", "val"),
    ]


def test_hateful_memes(tmp_path):
    row = json.dumps({"id": 1, "img": "img/1.png", "label": 1, "text": "one"})
    unlabelled = json.dumps({"id": 3, "img": "img/3.png", "text": "three"})
    files = {"train.jsonl": row.replace("1.png", "2.png"), "dev_seen.jsonl": row, "dev_unseen.jsonl": row}
    lay_out(tmp_path, files | {"test.jsonl": unlabelled, "img/1.png": "", "img/2.png": ""})
    assert summary(tmp_path) == [("1.png", "one", "1", "val"), ("2.png", "one", "1", "train")]


def test_mami(tmp_path):
    files = {
        "TRAINING/training.csv": 'file_name\tmisogynous\tshaming\tText Transcription\n1.jpg\t1\t0\t"never closed\n',
        "test/Test.csv": "file_name\tText Transcription\n2.jpg\ttwo\n",
        "test_labels.txt": "2.jpg\t0\t0\t0\t0\t0\n",
    }
    lay_out(tmp_path, files | {"TRAINING/1.jpg": "", "test/2.jpg": ""})
    assert summary(tmp_path) == [("1.jpg", '"never closed', "1", "train"), ("2.jpg", "two", "0", "test")]


def test_memotion_and_a_choice_of_label(tmp_path):
    table = ",image_name,text_ocr,text_corrected,humour,offensive\n0,image_1.jpg,0ne,one,funny,not_offensive\n"
    lay_out(tmp_path, {"labels.csv": table, "images/image_1.jpg": ""})
    assert summary(tmp_path) == [("image_1.jpg", "one", "not_offensive", None)]
    assert summary(tmp_path, label_column="Humour")[0][2] == "funny"


def test_mimic(tmp_path):
    table = "FileName,ExtractedText,Misogyny,Objectification,Prejudice,Humiliation\n1.jpg,एक,0,0,0,0\n"
    assert summary(lay_out(tmp_path, {"MIMIC2024.csv": table, "Files/1.jpg": ""})) == [("1.jpg", "एक", "0", None)]


def test_the_harmless_class_comes_first_or_is_asked_for():
    samples = [Sample("", label) for label in ["hateful", "satirical", "not offensive"] * 5]
    assert classes_of(samples, None) == ["not offensive", "hateful", "satirical"]
    with pytest.raises(SetupError, match="--benign"):
        classes_of([sample for sample in samples if sample.label != "not offensive"], None)


def test_test_rows_are_never_trained_or_calibrated_on():
    samples = [Sample(str(i), str(i % 2), split="test" if i < 10 else "train") for i in range(60)]
    train, val = train_and_val(samples, seed=0)
    assert (len(train), len(val)) == (40, 10) and {*(s.id for s in train + val)} == set(map(str, range(10, 60)))


@pytest.mark.parametrize(
    ("row", "cause"), [("Total,1", "line 4 looks like a total"), ("three,#DIV/0!", "line 4: the label")]
)
def test_a_spreadsheets_leftovers_are_not_taken_for_posts(tmp_path, row, cause):
    (tmp_path / "posts.csv").write_text(f"text,label\none,0\ntwo,1\n{row}\n")
    with pytest.raises(SetupError, match=cause):
        read_dataset(tmp_path / "posts.csv")


def test_a_dump_of_reviews_gives_each_revisions_last_decision(tmp_path):
    lines = [
        review(post("a", "one"), "block", labels={"hate": True}),
        b"NULL",
        review(post("b", None, rude_meme()), "detox"),
        review(post("a", "one"), "allow", labels={"Hate": False}),
    ]
    (dump := tmp_path / "reviews.jsonl").write_bytes(b"\n".join(lines))
    text, meme = read_dataset(dump)
    assert (text.label, text.text, meme.label, meme.image.read_bytes()) == ("0", "one", "1", rude_meme())
    assert [(each.id, each.label) for each in read_dataset(dump, "hate")] == [("a", "0")]
    dump.write_bytes(b"\n".join([*lines, b'{"post": {}}']))
    with pytest.raises(SetupError, match="line 5, is not a review"):
        read_dataset(dump)

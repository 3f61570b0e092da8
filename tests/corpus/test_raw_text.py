"""Raw text in any script, and documents as people have them."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import w2vfast
from tests.support import FIXTURES, FLAGS, lines_of, planted_lines, require_processes, train, write_lines

CHINESE = "我们学习中文，他们也喜欢学习中文。\n"
CHINESE_WORDS = ["我们", "学习", "中文", "他们", "也", "喜欢", "学习", "中文"]
PROSE = "She liked the views, and the views liked her.\n"


def saved(text, name="corpus.txt"):
    Path(name).write_text(text, "utf-8", newline="")
    return name


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("love C++ and C#, really! 😂 #win @bob", "love C++ and C# really 😂 #win @bob"),
        ("E11.9 costs 3.14, sadly.", "E11.9 costs 3.14 sadly"),
        (
            "see https://example.org/a?b=1, now, or www.example.org.",
            "see https://example.org/a?b=1 now or www.example.org",
        ),
        ("ask ann.lee@example.org, today!", "ask ann.lee@example.org today"),
        ("yes,👍🏽👨\u200d👩\u200d👧 🇫🇷❤\ufe0f wow!", "yes 👍🏽 👨\u200d👩\u200d👧 🇫🇷 ❤ wow"),
        ("یہ کتاب ہے۔ وہ قلم ہے۔ ہے", "یہ کتاب ہے وہ قلم ہے ہے"),
        ("cafe\u0301, café, ＡＢＣ１２３, ﬁne, x², Apple™.", "café café ABC123 fine x² Apple ™"),
        ("用C++和Python学习中文，很好。", "用 C++ 和 Python 学习 中文 很好"),
        ("私は毎日日本語を勉強しています。", "私 は 毎日 日本語 を 勉強 し てい ます"),
        ("ผมชอบกินข้าวและน้ำทุกวันที่บ้านของผม", "ผม ชอบ กิน ข้าว และ น้ำ ทุก วัน ที่ บ้าน ของ ผม"),
    ],
)
def test_raw_text_keeps_its_tokens(text, tokens):
    (line,) = lines_of(saved(text))
    assert "".join(line) == tokens.replace(" ", "")
    if text.isascii() or not any("\u0e00" <= letter <= "\u9fff" and letter.isalpha() for letter in text):
        assert line == tokens.split()
    else:  # ICU's dictionaries change between its versions
        assert len(set(line) & set(tokens.split())) > 0.6 * len(set(tokens.split()))


@pytest.mark.parametrize(
    "text", ["ຂ້ອຍມັກກິນເຂົ້າແລະຮຽນພາສາລາວທຸກມື້", "ខ្ញុំចូលចិត្តរៀនភាសាខ្មែរជារៀងរាល់ថ្ងៃ", "ကျွန်တော်မြန်မာစာကိုနေ့တိုင်းလေ့လာပါတယ်"]
)
def test_lao_khmer_and_burmese(text):
    (line,) = lines_of(saved(text))
    assert ("".join(line), len(line) > 3) == (text, True)


@pytest.mark.parametrize("tokenize", ["space", "words"])
def test_the_capital_dotted_i(tokenize):
    assert lines_of(saved("İyi iyi x"), lowercase=True, tokenize=tokenize) == [["iyi", "iyi", "x"]]
    old = train([["İyi", "iyi"]], lowercase=True, tokenize=tokenize, word_rule=2, output="v.npz")
    assert len(old) == len(set(w2vfast.load("v.npz").tokenize("İyi iyi"))) == 2


PARTS = [
    *"aZ9'’`_-.,:@#+/\" \n\u00a0\u00ad\u200d\ufe0f\u0301İΣ",
    "www",
    "://",
    "中文",
    "学习",
    "ｶﾞ",
    "Ａ",
    "😂",
    "ภาษา",
    "。",
    "𝐀",
]


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(PARTS) | st.characters(max_codepoint=127, exclude_categories=["Cc"]), max_size=30),
    st.booleans(),
    st.sampled_from([("words", 1), ("words", 2), ("words", 3), ("segment", 3)]),
)
def test_training_and_queries_split_alike(parts, lowercase, rule):
    text = "".join(parts) + "\nx y"
    tokenizer = w2vfast.Phrases(lowercase, rule[0], word_rule=rule[1])
    expected = [words for line in text.split("\n") if (words := tokenizer.apply(line))]
    assert lines_of(saved(text), phrases=tokenizer, check_input=False) == expected


def test_lines_survive_the_edges_of_the_expansion(monkeypatch):
    monkeypatch.setattr("w2vfast.corpus.splitting._EXPANDED_AT_ONCE", 2)
    text = "a, b\n-- -- -- c-d-e-f-g-h\n!\n? ? i j.\n"
    assert lines_of(saved(text), tokenize="words", threads=2) == [list("ab"), list("cdefgh"), list("ij")]


def test_items_and_lists_of_tokens_are_never_cut():
    playlist = ["AC/DC", "Wham!", "Jay-Z", "Yes!"]
    titles = [[f"苹果手机壳透明硅胶保护套{user}型", f"华为笔记本电脑支架铝合金{user}型"] for user in range(30)]
    for lines in [playlist] * 9, titles:
        assert set(train(write_lines("lines.txt", lines), preset="sessions")) == set(np.ravel(lines))
    assert set(train([playlist] * 9, preset="documents", lowercase=False)) == set(playlist)


@pytest.mark.parametrize(("later", "word"), [(PROSE * 30_000, "her"), (CHINESE * 2000, "学习")], ids=["raw", "Chinese"])
def test_the_whole_corpus_decides_in_any_order(later, word):
    files = [saved("these are tokens only\n" * 14_000, "first.txt"), saved(later, "later.txt")]
    one, other = ({word for line in lines_of(order) for word in line} for order in (files, files[::-1]))
    assert word in one
    assert one == other


def test_a_large_text_is_segmented_as_it_is_read_on_several_processes(monkeypatch):
    require_processes()
    text = "".join(f"{number}{CHINESE[:-1]} {CHINESE}" for number in range(1500))
    monkeypatch.setattr("w2vfast.corpus.preparing._FIRST_LOOK_BYTES", 5000)
    monkeypatch.setattr("w2vfast.corpus.decoding.BLOCK_BYTES", 4001)
    assert lines_of(saved(text), threads=2) == [[str(number), *CHINESE_WORDS * 2] for number in range(1500)]


def test_one_long_line_without_spaces():
    assert lines_of(saved(CHINESE[:-1] * 30_000)) == [CHINESE_WORDS * 30_000]


def test_the_model_repeats_the_segmenting(cli):
    model = train(saved(CHINESE * 30), checkpoint="run", output="m.npz")
    assert model.tokenize(CHINESE) == w2vfast.load("m.npz").tokenize(CHINESE) == CHINESE_WORDS
    assert w2vfast.train(saved("学习中文\n" * 9, "new.txt"), update="run", threads=1).words == model.words
    assert cli("embed m.npz corpus.txt -o f.npy").status == cli("similar m.npz 中文。").status == 0
    np.testing.assert_allclose(np.load("f.npy")[0], model.mean(CHINESE_WORDS), atol=1e-6)
    assert cli("phrases corpus.txt -o -").out.split()[:8] == CHINESE_WORDS
    assert w2vfast.Phrases.load(FIXTURES / "phrases-v3.json").apply("C++" + CHINESE) == ["c++", *CHINESE_WORDS]


def test_the_missing_extra_is_named(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "icu4py.breakers", None)
    assert cli(f"train {saved(CHINESE * 30)}").failed_with("w2vfast[segment]")


def test_raw_chinese_is_refused_by_a_model_of_segmented_text(cli):
    model = train(write_lines("words.txt", [CHINESE_WORDS] * 30), preset="documents", output="m.npz")
    assert model.embed([" ".join(CHINESE_WORDS)]).any()
    with pytest.raises(w2vfast.Error, match="unsegmented"):
        model.embed([CHINESE])
    assert cli(f"embed m.npz {saved(CHINESE * 3)} -o f.npy").failed_with("unsegmented")
    assert train(planted_lines(50), preset="documents").embed([CHINESE]).any()


@pytest.mark.parametrize(("text", "flags"), [(PROSE, ""), (PROSE, " --lowercase"), (CHINESE, "")])
def test_a_vec_file_embeds_its_own_raw_text(cli, text, flags):
    assert cli(f"train {saved(text * 30)} {FLAGS}{flags}").status == 0
    assert "100.0% of the tokens" in cli("embed corpus.vec corpus.txt -o f.npy").err
    np.testing.assert_allclose(np.load("f.npy")[:1], w2vfast.load("corpus.npz").embed([text]), atol=1e-6)


def test_names_of_files_are_not_embedded_in_place_of_their_texts():
    names = [saved(PROSE * 9, "a.txt"), saved(PROSE, "b.txt")]
    with pytest.raises(w2vfast.Error, match="names a file"):
        train(names, preset="documents").embed(names)


@pytest.mark.parametrize("block_bytes", [3, 7, 1 << 20])
def test_paragraphs_and_files(cli, monkeypatch, block_bytes):
    monkeypatch.setattr("w2vfast.corpus.decoding.BLOCK_BYTES", block_bytes)
    files = [saved("\r\na b\r\nc\r\n \r\n\r\nd e\r\n", "1.txt"), saved("", "2.txt"), saved("f\ng", "3.txt")]
    assert lines_of(files, unit="paragraph") == [list("abc"), list("de"), list("fg")]
    assert lines_of(files, unit="file") == [list("abcde"), list("fg")]
    model = train(files, unit="file", output="m.npz")
    for unit, texts in {"paragraph": ["a b c", "d e", "f g"], "file": ["a b c d e", "", "f g"]}.items():
        assert cli(f"embed m.npz 1.txt 2.txt 3.txt --unit {unit} -o f.npy").status == 0
        assert np.array_equal(np.load("f.npy"), model.embed(texts))


def test_a_field_inside_an_object():
    rows = [{"id": 1, "data": {"post": {"text": "a b"}}}, {"id": 2, "data": {"post": {"text": "c d"}}}]
    saved("\n".join(map(json.dumps, rows)), "a.jsonl")
    pd.DataFrame(rows).to_parquet("a.parquet")
    for table in "a.jsonl", "a.parquet", pd.DataFrame(rows), pd.json_normalize(rows):
        assert lines_of(table, column="data.post.text") == [["a", "b"], ["c", "d"]]
    with pytest.raises(w2vfast.Error, match="no row has a value"):
        lines_of("a.jsonl", column="data.txet")


def test_long_texts_with_groups_are_explained():
    with pytest.raises(w2vfast.Error, match="each cell of 'text' is one token"):
        train(pd.DataFrame({"period": 1, "text": [PROSE * 2000, PROSE]}), column="text", group_by="period")

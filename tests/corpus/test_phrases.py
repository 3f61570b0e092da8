from collections import Counter
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from tests.support import write_lines
from w2vfast import arrays, learn_phrases


def joined(lines, min_count, threshold):
    words, pairs = (
        Counter(word for line in lines for word in line),
        Counter(p for line in lines for p in pairwise(line)),
    )
    for line in map(list, lines):
        at = 0
        while at + 1 < len(line):
            a, b = line[at : at + 2]
            if (pairs[a, b] - min_count) * words.total() > threshold * words[a] * words[b]:
                line[at : at + 2] = [f"{a}_{b}"]
            at += 1
        yield line


@given(
    lines=st.lists(st.lists(st.sampled_from(["a", "b", "é", "long-word-here"]), max_size=12), min_size=1, max_size=12),
    min_count=st.integers(0, 2),
    threshold=st.sampled_from([0, 0.5, 1]),
    passes=st.integers(1, 3),
    threads=st.integers(1, 3),
    batch=st.integers(1, 30),
)
def test_phrases_follow_the_score(lines, batch, **settings):
    with patch.object(arrays, "_BATCH_ELEMENTS", batch):
        learn_phrases(write_lines("in", lines), output="out", **settings)
    for _ in range(settings["passes"]):
        lines = list(joined(lines, settings["min_count"], settings["threshold"]))
    assert Path("out").read_text("utf-8") == write_lines("expected", lines).read_text("utf-8")


def test_command(cli):
    write_lines("in", [[f"w{n}", f"x{n}", *(["new", "york"] if n % 100 == 0 else [])] for n in range(2000)])
    assert cli("phrases in -o -").out.count("new_york") == 20
    assert cli("phrases in -o in").failed_with("also an input", status=2)


def test_many_passes(cli):
    write_lines("in", [["a", "b", "c", "d"]] * 50)
    assert cli("phrases in -o - --passes 400 --threshold 0").out == "a_b_c_d\n" * 50

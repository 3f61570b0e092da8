import json
from pathlib import Path

import pytest

from tests.support import FIXTURES, planted_lines, same, train, write_lines


@pytest.fixture
def encoded(cli):
    write_lines("corpus.txt", planted_lines(200, size=40))
    assert cli("encode corpus.txt -o encoded --min-count 5").status == 0


@pytest.mark.parametrize("limits", [{"min_count": 5}, {"min_count": 12}, {"min_count": 5, "max_vocab": 50}])
def test_training_gives_what_the_text_gives(encoded, limits):
    assert same(train("encoded", sample=0.01, **limits), train("corpus.txt", sample=0.01, **limits))


def test_what_encoding_left_out_is_not_promised(encoded, cli):
    write_lines("rare.txt", [*planted_lines(), ["rare", "a1"]])
    assert cli("encode rare.txt -o common").status == 0
    assert cli("train common --min-count 1").failed_with("encoded with --min-count 5", status=2)
    assert cli("train encoded --lowercase").failed_with("without --lowercase", status=2)
    assert cli("train encoded corpus.txt").failed_with("encoded", "other input")


def test_a_damaged_or_newer_one_is_refused_by_name(encoded, cli):
    manifest = Path("encoded/w2vfast.json")
    Path("encoded/ids-1.w2v").unlink()
    assert cli("train encoded").failed_with("encoded is damaged", "ids-1.w2v")
    manifest.write_text(json.dumps(json.loads(manifest.read_text("utf-8")) | {"version": 3}), "utf-8", newline="")
    assert cli("train encoded").failed_with("encoded has format version 3")
    manifest.unlink()
    assert cli("train encoded").failed_with("encoded is damaged", "w2vfast.json")


def test_format_version_1_opens():
    assert same(train(FIXTURES / "encoded-v1"), train(FIXTURES / "corpus.txt"))

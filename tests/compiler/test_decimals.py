from fractions import Fraction

import numpy as np

from w2vfast.compiler.decimals import labelled_lines


def spelt(numbers):
    return bytes(labelled_lines([b""], np.array([numbers], np.float32))).decode().split()


def test_lines_are_plain():
    matrix = np.float32([[0, -0.0, 0.1, -12.25], [1e-5, -1.5e-7, 1000, 3e38]])
    expected = b"a 0.0 -0.0 0.1 -12.25\n\xc3\xa9 0.00001 -1.5e-07 1000.0 3.0e38\n"
    assert bytes(labelled_lines([b"a", "\xe9".encode()], matrix)) == expected


def test_every_kind_of_float_reads_back_exactly():
    edges = np.float32([*2.0 ** np.arange(-149, 128), *10.0 ** np.arange(-45, 39), 7.038531e-26]).view(np.uint32)
    random = np.random.default_rng(1).integers(2**32, size=300_000, dtype=np.uint32)
    numbers = np.concatenate([edges - 1, edges, edges + 1, random]).view(np.float32)
    numbers = numbers[np.isfinite(numbers)]
    texts = spelt(numbers)
    assert np.float32(list(map(float, texts))).tobytes() == numbers.tobytes()
    for number, text in zip(numbers[:3000], texts, strict=False):  # also for a parser that rounds only once
        neighbours = np.nextafter(number, np.float32([-np.inf, np.inf]))
        own, *others = (abs(Fraction(text) - Fraction(float(one))) for one in (number, *neighbours))
        assert own < min(others)


def test_usual_numbers_are_as_short_as_numpy_writes_them():
    numbers = np.random.default_rng(1).normal(size=10_000).astype(np.float32)
    assert list(map(len, spelt(numbers))) == [len(np.format_float_positional(one, trim="0")) for one in numbers]

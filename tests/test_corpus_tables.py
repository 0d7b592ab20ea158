"""Random Parquet and Arrow files, judged by pyarrow and by the guards of a single text."""

import random

import pyarrow as pa
import pytest
from random_tables import as_arrow, as_parquet, random_table, read_table
from support import segments
from toksplit import Splitter, corpus

SPLITTER = Splitter(["<|end|>", "<m>"])
WRITERS = {"a.parquet": as_parquet, "a.arrow": as_arrow}


def scrubbed(value):
    if isinstance(value, dict):
        return {key: scrubbed(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(scrubbed, value))
    return SPLITTER.scrub(value) if isinstance(value, str | bytes) else value


def count(value):
    return sum(repr(value).count(token) for token in SPLITTER.tokens)


def check_table(seed, name, folder):
    rng, source, target = random.Random(seed), folder / name, folder / f"out-{name}"
    table = random_table(rng)
    texts = [rng.choice([None, "", "é", "é<m>"]) for _ in range(len(table))][1:]
    table = table.add_column(rng.randrange(2), "text", pa.array(["é", *texts]))
    try:
        source.write_bytes(WRITERS[name](rng, table))
        table = read_table(source.read_bytes())
        table.validate(full=True)
    except (pa.ArrowException, OSError):  # it cannot store every type in every way
        return False
    rows = table.to_pylist()
    report = corpus.scan(SPLITTER, source)
    assert (report.records, report.total) == (len(rows), count(rows))

    for drop, expected in [(False, scrubbed(rows)), (True, [row for row in rows if not count(row)])]:
        corpus.scrub(SPLITTER, source, target, drop=drop)
        copy = read_table(target.read_bytes())
        copy.validate(full=True)
        assert (copy.schema, copy.to_pylist()) == (table.schema, expected)
        assert count(target.read_bytes()) == 0

    corpus.split(SPLITTER, source, target)
    added = [None if row["text"] is None else segments(SPLITTER, row["text"]) for row in rows]
    expected = [row | {"segments": parts} for row, parts in zip(rows, added, strict=True)]
    assert read_table(target.read_bytes()).to_pylist() == expected
    return True


@pytest.mark.parametrize("name", WRITERS)
def test_random_tables(name, tmp_path):
    assert sum(check_table(seed, name, tmp_path) for seed in range(100)) > 60

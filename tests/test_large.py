"""Sizes past 32 bits. Run with `make test-large`."""

import mmap
from functools import partial

import pyarrow as pa
import pytest
from toksplit import Splitter

pytestmark = pytest.mark.large
SPLITTER = Splitter(["<s>"])


def test_offsets_past_4_gib():
    size = (1 << 32) + 100
    with mmap.mmap(-1, size) as text:
        text[-4:] = b"<s>x"
        assert SPLITTER.spans(text) == SPLITTER.spans(text, threads=2) == [(size - 4, size - 1, "<s>")]


def test_arrow_results_past_32_bit_offsets():
    column = pa.array(["<s>" * 1100] * 2000)
    scrubbed = SPLITTER.arrow.scrub(column, "x" * 1000)
    assert (scrubbed.type, scrubbed[-1].as_py()) == (pa.large_string(), "x" * 1_100_000)
    del scrubbed

    column = pa.chunked_array([pa.array(["x" * (1 << 20) + "<s>"] * 700)] * 3)
    last = SPLITTER.arrow.split(column).combine_chunks()[-1].as_py()
    assert [(len(segment["text"]), segment["end"]) for segment in last] == [(1 << 20, 1 << 20), (3, (1 << 20) + 3)]


@pytest.mark.linux("a cap on the address space")
def test_a_record_past_the_limit(tmp_path, cli):
    import resource

    with (tmp_path / "huge.jsonl").open("w") as file:
        file.write('{"text": "a"}\n{"text": "')
        file.writelines(["x" * (1 << 20)] * 1030)
    for mebibytes, message in [
        (1600, "this record or line is past the limit of 1 GiB"),
        (700, "this record does not fit"),
    ]:
        cap = partial(resource.setrlimit, resource.RLIMIT_AS, (mebibytes << 20,) * 2)
        assert f"huge.jsonl:2: {message}" in cli.fails("scan", "huge.jsonl", "--jobs", "2", preexec_fn=cap)

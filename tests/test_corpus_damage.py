"""Damaged Parquet and Arrow files that a library underneath would misread, or trust with its memory."""

import io
import re
import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from toksplit import Splitter, corpus

SPLITTER = Splitter(["<s>"])


def arrow_file():
    table = pa.table({"text": ["clean", "<s>"]})
    with pa.ipc.new_file(sink := io.BytesIO(), table.schema) as writer:
        writer.write_table(table, 1)
    return sink.getvalue()


def scan(path, data):
    path.write_bytes(data)
    return corpus.scan(SPLITTER, path)


def test_an_arrow_batch_of_no_type_is_not_the_end(tmp_path):
    # A message holds its type, which is 3 for a batch, right before its version, which is 4.
    head, found, tail = arrow_file().rpartition(b"\x03\x04\x00")
    assert scan(tmp_path / "a.arrow", head + found + tail).total == 1
    with pytest.raises(corpus.CorpusError, match="a batch that the footer lists is missing"):
        scan(tmp_path / "a.arrow", head + b"\x00\x04\x00" + tail)


@pytest.mark.parametrize("lengths", [(1 << 30, 0), (0, 1 << 30), (0, -1)])
def test_an_arrow_footer_cannot_ask_for_more_than_the_file(lengths, tmp_path):
    data = bytearray(arrow_file())
    last_batch = data.rindex(b"\xff" * 4, 0, data.index(b"<s>"))
    # The footer lists each batch as its place, and the lengths of its header and its body.
    struct.pack_into("<i4xq", data, data.rindex(struct.pack("<q", last_batch)) + 8, *lengths)
    with pytest.raises(corpus.CorpusError, match="points past its own end"):
        scan(tmp_path / "a.arrow", data)


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize(
    ("encoding", "which"), [("DELTA_LENGTH_BYTE_ARRAY", 0), ("DELTA_BYTE_ARRAY", 0), ("DELTA_BYTE_ARRAY", 1)]
)
def test_a_parquet_page_cannot_ask_for_more_than_its_values(encoding, which, version, cli):
    table = pa.table({"texts": [[f"{row**3}<|end|>", None] for row in range(200)]})
    options = {"use_dictionary": False, "column_encoding": encoding, "data_page_version": version}
    pq.write_table(table, sink := io.BytesIO(), compression="none", **options)
    # A list of lengths starts with its 128 to a block, its 4 miniblocks and its count.
    data = bytearray(sink.getvalue())
    count = list(re.finditer(b"\x80\x01\x04(\xc8\x01)", data))[which].start(1)
    data[count : count + 6] = b"\xff\xff\xff\xff\xff\x7f"
    cli.write("a.parquet", data)
    assert "it has more lengths than values" in cli.fails("scan", "a.parquet")


def test_nothing_may_follow_an_arrow_stream(tmp_path):
    with pa.ipc.new_stream(sink := io.BytesIO(), pa.schema({"text": pa.string()})):
        pass
    with pytest.raises(corpus.CorpusError, match="more follows the end"):
        scan(tmp_path / "a.arrow", sink.getvalue() + b"<s>")


@pytest.mark.parametrize(("counts", "cause"), [(slice(-1, None), "do not add up"), (slice(None), "too few rows")])
def test_parquet_rows_that_are_not_there(counts, cause, tmp_path):
    pq.write_table(pa.table({"text": ["<s>"] * 61}), sink := io.BytesIO())
    # In the footer, each count is a field of type 6 with twice the number. The row group's comes last.
    data = bytearray(sink.getvalue())
    for count in list(re.finditer(b"\x16\x7a", data))[counts]:
        data[count.start() + 1] = 2 * 62
    with pytest.raises(corpus.CorpusError, match=cause):
        scan(tmp_path / "a.parquet", data)


def test_a_summary_of_other_parquet_files_is_no_data(tmp_path):
    pq.write_table(pa.table({"text": ["<s>"]}), tmp_path / "part.parquet", metadata_collector=(footers := []))
    footers[0].set_file_path("part.parquet")
    footers[0].write_metadata_file(sink := io.BytesIO())
    with pytest.raises(corpus.CorpusError, match="describes other Parquet files"):
        scan(tmp_path / "a.parquet", sink.getvalue())


def test_a_parquet_level_for_a_list_that_is_not_there(tmp_path):
    table = pa.table({"texts": [[["<s>", "<s>"]]]})
    pq.write_table(table, sink := io.BytesIO(), compression="none", data_page_version="1.0")
    # Three bytes of repetition levels, which hold 0 and 2 in two bits each. The 2 becomes a 3.
    with pytest.raises(corpus.CorpusError, match="nests too deep"):
        scan(tmp_path / "a.parquet", sink.getvalue().replace(b"\3\0\0\0\3\x08\0", b"\3\0\0\0\3\x0c\0"))

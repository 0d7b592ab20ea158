"""What streams hold back, and their sources. `test_rules.py` cuts every case at every place."""

import bz2
import gzip
import io
import lzma
from compression import zstd

import pytest
from support import described, joined, streamed
from toksplit import Splitter, Token

THINK = Splitter(["<think>", "</think>"])


@pytest.mark.parametrize(
    ("chunks", "outputs"),
    [
        (["so 1 </t"], [["so 1 "], ["</t"]]),
        (["hm</", "thin", "k>42"], [["hm"], [], [("</think>",), "42"], []]),
        (["<th", "ead>"], [[], ["<thead>"], []]),
        (["<think>", "a "], [[("<think>",)], ["a "], []]),
        ([b"a\xe7\x95", b"\x8c\xe7"], [[b"a"], ["界".encode()], [b"\xe7"]]),
        (["<th", "界", "😀<", "think>"], [[], ["<th界"], ["😀"], [("<think>",)], []]),
    ],
)
def test_parts_come_out_as_soon_as_they_are_certain(chunks, outputs):
    stream = THINK.stream()
    assert [*(described(stream.feed(chunk)) for chunk in chunks), described(stream.finish())] == outputs


def test_misuse():
    stream = THINK.stream()
    stream.feed("<th")
    with pytest.raises(TypeError, match="all str or all bytes"):
        stream.feed(b"a")
    assert stream.finish() == ["<th"]
    with pytest.raises(ValueError, match="finished"):
        stream.feed("a")


@pytest.mark.parametrize("step", [50, 10_000_000])
def test_ten_million_spaces(step):
    """Quadratic time would not end."""
    text = " " * 10_000_000
    splitter = Splitter([Token("<m>", lstrip=True)])
    assert (
        streamed(splitter, (text[at : at + step] for at in range(0, len(text), step))) == splitter.split(text) == [text]
    )


def test_the_limit_on_undecided_text_loses_nothing():
    stream = Splitter([Token("<m>", lstrip=True)]).stream()
    assert stream.feed(b" " * (64 << 20)) == []
    with pytest.raises(ValueError, match="64 MiB"):
        stream.feed(b" ")
    assert len(stream.finish()[0]) == 64 << 20


def test_nfc_text_is_not_held():
    stream = Splitter([Token("<t>", normalized=True)], normalizer={"type": "NFC"}).stream()
    assert len("".join(stream.feed("naïve 界 text " * 1000))) > 12_900


TEXT = "é<think>界\r\n" * 40_000


@pytest.mark.parametrize(
    "pack",
    [
        str.encode,
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(text[:5].encode()) + gzip.compress(text[5:].encode()),
        lambda text: zstd.compress(text[:5].encode()) + zstd.compress(text[5:].encode()),
    ],
)
def test_iter_split_of_a_path(pack, tmp_path):
    (tmp_path / "text").write_bytes(pack(TEXT))
    assert joined(THINK.iter_split(tmp_path / "text")) == described(THINK.split(TEXT))


def test_iter_split_of_files_and_chunks():
    for source, whole in [(io.StringIO(TEXT), TEXT), (io.BytesIO(TEXT.encode()), TEXT.encode()), (iter(TEXT), TEXT)]:
        assert joined(THINK.iter_split(source)) == described(THINK.split(whole))


@pytest.mark.parametrize(
    ("kind", "pack"),
    [
        ("gzip", gzip.compress),
        ("zstd", zstd.compress),
        ("xz", lzma.compress),
        ("bzip2", bz2.compress),
        ("UTF-16", lambda data: data.decode().encode("utf-16")),
    ],
)
def test_an_open_file_that_hides_its_tokens_is_refused(kind, pack):
    with pytest.raises(ValueError, match=f"holds {kind}.*Path"):
        list(THINK.iter_split(io.BytesIO(pack(TEXT.encode()))))


def test_bad_sources(tmp_path):
    for call in (THINK.iter_split, lambda source: THINK.documents(source, "<think>")):
        for source in ("file.txt", b"text"):
            with pytest.raises(TypeError, match="Path"):
                call(source)
        with pytest.raises(FileNotFoundError, match="absent"):
            call(tmp_path / "absent")
        (tmp_path / "cut.gz").write_bytes(gzip.compress(TEXT.encode())[:-20])
        with pytest.raises(ValueError, match=r"cut\.gz:\d+: the file is cut off"):
            list(call(tmp_path / "cut.gz"))


def test_documents_are_verbatim():
    splitter = Splitter([Token("<eod>", lstrip=True, rstrip=True), "<b>"])
    chunks = ["<eod> a <b", "> <eo", "d><eod>\n<eod>z"]
    assert list(splitter.documents(chunks, "<eod>")) == [" a <b> ", "\n", "z"]
    assert list(splitter.documents(map(str.encode, chunks), "<eod>")) == [b" a <b> ", b"\n", b"z"]
    with pytest.raises(ValueError, match="not in the map"):
        splitter.documents(chunks, "<x>")

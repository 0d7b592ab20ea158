"""What a type checker makes of the public calls. `test_editors.py` has mypy read this file, and nothing runs it."""

import gzip
import io
import mmap
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import assert_type

from toksplit import Spans, Splitter, Stream, Token, corpus

splitter = Splitter(["<s>"])
assert_type(Splitter.from_pretrained("name").select(markers=True).extend(["<t>"]), Splitter)
assert_type(splitter.roles["eos_token"].id, int | None)
assert_type(corpus.scan(splitter, "data", jobs=2).counts, dict[str, int])
corpus.scan(splitter, "data", job=2)  # type: ignore[call-arg]


def one_text(mapped: mmap.mmap) -> None:
    assert_type(splitter.split("a"), list[str])
    assert_type(splitter.split(b"a"), list[bytes | Token])
    assert_type(splitter.split(mapped), list[bytes | Token])
    assert_type(splitter.spans("a"), Spans)
    assert_type(splitter.spans("a")[0], tuple[int, int, Token])
    assert_type(splitter.count("a"), Counter[str])
    assert_type(splitter.scrub("a"), str)
    assert_type(splitter.escape(bytearray()), bytes)
    assert_type(splitter.replace("a", lambda token: str(token.id)), str)
    splitter.scrub("a", b"b")  # type: ignore[call-overload]


def many_texts(mixed: list[str | bytes]) -> None:
    assert_type(splitter.split_batch(["a"]), list[list[str]])
    assert_type(splitter.split_batch([b"a"]), list[list[bytes | Token]])
    assert_type(splitter.split_batch(mixed), list[list[str | bytes]])
    assert_type(splitter.split_columns(["a"])["parts"], list[list[str]])
    assert_type(splitter.split_columns([b"a"])["parts"], list[list[bytes | Token]])
    assert_type(splitter.split_columns(mixed)["ids"], list[list[int]])


def streams() -> None:
    text = splitter.stream()
    assert_type(text.feed("a"), list[str])
    assert_type(text.finish(), list[str])
    text.feed(b"a")  # type: ignore[arg-type]
    binary: Stream[bytes] = splitter.stream()
    assert_type(binary.feed(bytearray()), list[bytes | Token])
    assert_type(binary.finish(), list[bytes | Token])


def sources(path: Path) -> None:
    assert_type(splitter.iter_split(path), Iterator[str])
    assert_type(splitter.iter_split(path.open()), Iterator[str])
    assert_type(splitter.iter_split(["a"]), Iterator[str])
    assert_type(splitter.iter_split(path.open("rb")), Iterator[bytes | Token])
    assert_type(splitter.iter_split(gzip.GzipFile(path)), Iterator[bytes | Token])
    assert_type(splitter.iter_split([b"a"]), Iterator[bytes | Token])
    with tempfile.NamedTemporaryFile() as binary, tempfile.NamedTemporaryFile("w+") as text:
        assert_type(splitter.iter_split(binary), Iterator[bytes | Token])
        assert_type(splitter.iter_split(text), Iterator[str])
        assert_type(splitter.documents(binary, "<s>"), Iterator[bytes])
    assert_type(splitter.documents(sys.stdin, "<s>"), Iterator[str])
    assert_type(splitter.documents(io.BytesIO(), "<s>"), Iterator[bytes])

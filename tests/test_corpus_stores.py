"""URLs, on fsspec's store in memory."""

import json
import threading
import traceback

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from stores import SPLITTER, AnyStore, Remote, as_bytes, noise
from support import python
from toksplit import corpus


@pytest.fixture
def remote(tmp_path):
    remote = Remote(f"memory://{tmp_path.name}")
    yield remote
    remote.system.store.clear()


@pytest.fixture
def on_read(monkeypatch):
    """Puts a function between the store and the bytes of each read."""
    read = MemoryFileSystem.cat_file

    def install(change):
        monkeypatch.setattr(MemoryFileSystem, "cat_file", lambda *arguments, **range: change(read(*arguments, **range)))

    return install


class TestMemory(AnyStore):
    pass


def test_only_the_needed_columns_are_fetched(remote, on_read):
    table, sizes = pa.table({"image": [noise(4_000_000)], "text": ["<mask>"]}), []
    remote.write({"a.parquet": as_bytes(pq.write_table, table)})
    on_read(lambda data: sizes.append(len(data)) or data)
    assert corpus.scan(SPLITTER, remote / "a.parquet", fields="text").total == 1
    assert sum(sizes) < 100_000


def test_several_objects_are_in_flight(remote, on_read):
    remote.write({f"in/{index}.txt": b"<mask>" for index in range(16)})
    together = threading.Barrier(16, timeout=60)
    on_read(lambda data: (together.wait(), data)[1])
    assert corpus.scan(SPLITTER, remote / "in", jobs=1).total == 16


def test_a_short_read_is_an_error(remote, on_read):
    remote.write({"a.txt": b"clean, and then <mask>"})
    on_read(lambda data: data[:5])
    with pytest.raises(OSError, match=r"a read of 22 bytes gave 5.*a\.txt"):
        corpus.scan(SPLITTER, remote / "a.txt")


def test_an_object_that_is_replaced_between_two_reads_is_an_error(remote, on_read):
    remote.write({"a.txt": b"a" * 9_000_000})
    on_read(lambda data: remote.write({"a.txt": b"b" * 9_000_000}) or data)
    with pytest.raises(OSError, match="changed while it was read"):
        corpus.scan(SPLITTER, remote / "a.txt")


def test_resume_does_again_an_object_that_was_overwritten_at_the_same_size(remote):
    for text in (b"a<mask>", b"b<mask>"):
        remote.write({"in/a.txt": text})
        corpus.scrub(SPLITTER, remote / "in", remote / "out", resume=True)
    assert remote.read("out/a.txt") == b"b"


def test_an_object_that_has_grown_since_it_was_listed_is_an_error(remote, monkeypatch):
    def list_and_grow(*arguments, listing=MemoryFileSystem.ls, **options):
        entries = listing(*arguments, **options)
        remote.write({"in/a.txt": b"clean<mask>"})
        return entries

    remote.write({"in/a.txt": b"clean"})
    monkeypatch.setattr(MemoryFileSystem, "ls", list_and_grow)
    with pytest.raises(OSError, match="a read of 5 bytes gave 6"):
        corpus.scan(SPLITTER, remote / "in")


def test_credentials_reach_no_message(remote, on_read):
    def refuse(_):
        raise RuntimeError("denied to hunter2 and s3cret at https://me:pa55@host/a?Signature=abc")

    remote.write({"a.txt": b"a"})
    on_read(refuse)
    options = json.loads('{"secret": "hunter2", "client_kwargs": {"aws_session_token": "s3cret"}}')
    with pytest.raises(OSError, match=r"denied to \*\*\* and \*\*\* at https://host/a\)") as caught:
        corpus.scan(SPLITTER, remote / "a.txt", storage_options=options)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_a_url_is_never_a_local_folder(cli):
    cli.write("a.txt", "a")
    shown = python(
        """if True:
        import sys, toksplit.cli
        sys.modules["fsspec"], sys.stderr = None, sys.stdout
        assert toksplit.cli.main(["scrub", "map.json", "a.txt", "-o", "s3://bucket/out/"]) == 2
        sys.stdout.close()
    """,
        cwd=cli.folder,
    )
    assert "pip install 'toksplit[remote]'" in shown
    assert "Protocol not known: nowhere" in cli.fails("scrub", "a.txt", "-o", "nowhere://bucket/out/")
    assert cli.files() == ["a.txt", "map.json"]

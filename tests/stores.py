"""What must hold on any store. `test_corpus_stores.py` runs it in memory, and `test_corpus_s3.py` on a mock of S3."""

import gzip
import io
import json
import random

import fsspec
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from command import TOKENS
from toksplit import Splitter, corpus

SPLITTER = Splitter(TOKENS)


def as_bytes(write, table, **options):
    write(table, sink := io.BytesIO(), **options)
    return sink.getvalue()


def noise(size):
    return random.Random(0).randbytes(size // 2).hex()


class Remote:
    """A folder behind a URL."""

    def __init__(self, url, **options):
        self.url, self.options = url, {"storage_options": options}
        self.system, self.root = fsspec.url_to_fs(url, **options, skip_instance_cache=True)

    def __truediv__(self, name):
        return f"{self.url}/{name}"

    def write(self, files):
        self.system.pipe({f"{self.root}/{name}": content for name, content in files.items()})

    def read(self, name):
        return self.system.cat_file(f"{self.root}/{name}")

    def files(self, folder):
        self.system.invalidate_cache()
        paths = self.system.find(f"{self.root}/{folder}")
        return sorted(path.removeprefix(f"{self.root}/{folder}/") for path in paths if "/.toksplit/" not in path)


class AnyStore:
    def test_a_folder_is_mirrored_and_resumed(self, remote, tmp_path):
        table = pa.table({"text": ["a<mask>", noise(300_000)]})
        files = {
            "README.md": b"<mask>",
            "a.jsonl.gz": gzip.compress(b'{"text": "a<mask>"}'),
            "deep/b.parquet": as_bytes(pq.write_table, table),
            "deep/c.feather": as_bytes(pa.feather.write_feather, table),
            "empty.txt": b"",
            "large.txt": f"{noise(20_000_000)}<mask>".encode(),
        }
        remote.write({f"in/{name}": content for name, content in (files | {".hidden": b""}).items()})
        report = corpus.scrub(SPLITTER, remote / "in", remote / "out", **remote.options)
        assert (report.files, report.total, report.files_skipped, remote.files("out")) == (5, 4, 2, list(files))
        assert (report.examples[0]["file"].replace(":///", "://"), remote.read("out/README.md")) == (
            remote / "in/a.jsonl.gz",
            b"<mask>",
        )
        corpus.scrub(SPLITTER, remote / "in/", tmp_path, **remote.options)
        corpus.scrub(SPLITTER, tmp_path / "large.txt", remote / "large.txt", **remote.options)
        assert all((tmp_path / name).read_bytes() == remote.read(f"out/{name}") for name in files)
        assert len(remote.read("large.txt")) == 20_000_000
        assert corpus.scan(SPLITTER, remote / "out", **remote.options)[:4] == (5, report.records, 0, 0)

        def redone():
            return corpus.scrub(SPLITTER, remote / "in", remote / "out", resume=True, **remote.options).files

        assert redone() == 0
        remote.write({"in/empty.txt": b"more", "out/a.jsonl.gz": b"changed"})
        assert [redone(), redone()] == [2, 0]

    def test_globs_and_hits(self, remote):
        remote.write({f"in/{name}": b"<mask>" for name in ("a.txt", "b/c.txt", "d.md", ".e.txt")})
        corpus.scan(SPLITTER, remote / "in/**/*.txt", hits=remote / "hits.jsonl", **remote.options)
        hits = map(json.loads, remote.read("hits.jsonl").splitlines())
        assert [hit["file"].partition("/in/")[2] for hit in hits] == ["a.txt", "b/c.txt"]
        with pytest.raises(FileNotFoundError, match="absent"):
            corpus.scan(SPLITTER, remote / "absent.txt", **remote.options)

    def test_a_fault_leaves_no_output(self, remote):
        remote.write({"a.jsonl": f'"{noise(20_000_000)}"\n{{'.encode(), "out/a.jsonl": b"old"})
        with pytest.raises(corpus.CorpusError, match=r"a\.jsonl:2: broken JSON"):
            corpus.scrub(SPLITTER, remote / "a.jsonl", remote / "out/", **remote.options)
        assert (remote.files("out"), remote.read("out/a.jsonl")) == (["a.jsonl"], b"old")

    def test_an_input_is_never_overwritten(self, remote):
        remote.write({"d/a.txt": b"<mask>", "d/val/a.txt": b"data"})
        for output in ("d", "d/val"):
            with pytest.raises(ValueError, match="would overwrite"):
                corpus.scrub(SPLITTER, remote / "d", remote / output, **remote.options)

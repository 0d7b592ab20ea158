"""Parquet files, a batch at a time: pyarrow reads and writes them, and the core works on their columns."""

from __future__ import annotations

import base64
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from toksplit import _core
from toksplit._arrow import ArrowCalls
from toksplit._corpus.plan import Unit, named_format
from toksplit._corpus.report import Report
from toksplit._corpus.settings import Settings
from toksplit._extras import require

pa = require("pyarrow", extra="parquet")
pq = require("pyarrow.parquet", extra="parquet")

from toksplit._corpus import nested  # noqa: E402  (it imports pyarrow, whose absence is explained above)

_BATCH_BYTES = 32 << 20
_MAX_BATCH_ROWS = 1 << 16
_WITHOUT_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
_CODECS = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}


class ParquetRun:
    def __init__(self, settings: Settings, job: _core.Job, unit: Unit, threads: int) -> None:
        self.settings, self.job, self.unit, self.threads = settings, job, unit, threads
        self.report = Report()
        self.data = None if unit.source else pa.py_buffer(sys.stdin.buffer.read())
        with self._reading():
            self.file = self._open()
            self.fields = self._present_fields()
            self.int96 = [column.path for column in self.file.schema if column.physical_type == "INT96"]
            if self.int96 and settings.task != "scan" and not self._fits_nanoseconds():
                self.file = self._open("us")

    def run(self, partial: Path | None, encoding: str) -> Report:
        if self.settings.task == "scan":
            self._scan()
        elif self.settings.task == "scrub" or (
            self.unit.target and named_format(self.unit.target) in ("parquet", None)
        ):
            if encoding == "printable":
                raise ValueError(f"{self.unit.name}: Parquet cannot be shown on a terminal. Pass -o")
            try:
                self._rewrite(partial)
            except pa.ArrowException as error:
                raise _core.CorpusError(f"{self.unit.name}: pyarrow cannot write this again: {error}") from error
        else:
            self._write_json_lines(partial, encoding)
        return self.report

    def _open(self, int96_unit: str = "ns") -> Any:
        return pq.ParquetFile(
            pa.OSFile(os.fsencode(self.unit.source)) if self.unit.source else pa.BufferReader(self.data),
            buffer_size=1 << 20,
            pre_buffer=False,
            coerce_int96_timestamp_unit=int96_unit,
            page_checksum_verification=True,
        )

    def _fits_nanoseconds(self) -> bool:
        """pyarrow silently wraps Spark's timestamps outside the years 1677 to 2262, such as 9999-12-31."""
        columns = list({path.partition(".")[0] for path in self.int96})
        fine, coarse = (self._open(unit).iter_batches(columns=columns) for unit in ("ns", "us"))
        return all(ns.cast(us.schema, safe=False).equals(us) for ns, us in zip(fine, coarse, strict=True))

    def _present_fields(self) -> dict[str, nested.Steps]:
        record = pa.struct(self.file.schema_arrow)
        fields: dict[str, nested.Steps] = {}
        for path, steps in zip(self.settings.fields, self.job.steps(), strict=True):
            kind = nested.type_at(record, steps)
            if kind is None:
                continue
            try:
                _core.ArrowColumn(_texts(pa.nulls(0, kind)))
            except TypeError:
                raise ValueError(f"the field {path} should be text, but it is {kind}") from None
            fields[path] = steps
        self.job.check_fields(list(fields), list(nested.leaf_paths(record)))
        return fields

    def _batches(self, columns: list[Any] | None = None) -> Iterator[Any]:
        """The records as struct arrays of a bounded size."""
        metadata = self.file.metadata
        for index in range(metadata.num_row_groups):
            group = metadata.row_group(index)
            rows = min(_MAX_BATCH_ROWS, 1 + _BATCH_BYTES * group.num_rows // max(group.total_byte_size, 1))
            with self._reading():
                for batch in self.file.iter_batches(rows, [index], columns, use_threads=self.threads > 1):
                    yield batch.to_struct_array()
                    self.report.records += len(batch)
                    self.job.advance(self.unit.size * len(batch) // metadata.num_rows)

    def _scan(self) -> None:
        for records in self._batches(list({steps[0] for steps in self.fields.values()})):
            affected = set()
            for steps in self.fields.values():
                texts, rows = nested.leaves(records, steps)
                places, found = self.job.scan_column(_core.ArrowColumn(_texts(texts)), self.threads)
                affected.update(rows.take(pa.array(places, pa.int64())).to_pylist())
                first = self.report.records + 1
                found["examples"] = [(token, first + rows[at].as_py(), *rest) for token, at, *rest in found["examples"]]
                self.report.add(Report.of(self.unit.name, found))
            self.report.affected += len(affected)

    def _rewrite(self, partial: Path | None) -> None:
        metadata, original = self.file.metadata, self.file.schema_arrow
        codec = metadata.row_group(0).column(0).compression if metadata.num_row_groups else "SNAPPY"
        schema = pa.schema(list(self._changed(pa.nulls(0, pa.struct(original))).type), original.metadata)
        # The choice of INT96 is for all timestamps at once.
        has_int64 = any(column.logical_type.type == "TIMESTAMP" for column in self.file.schema)
        options = {
            "compression": _CODECS.get(codec, codec),
            "use_deprecated_int96_timestamps": bool(self.int96) and not has_int64,
        }
        # pyarrow removes a path that it fails to write, and this one may be a device.
        with (
            open(partial or sys.stdout.fileno(), "wb", closefd=bool(partial)) as file,
            pq.ParquetWriter(file, schema, **options) as writer,
        ):
            for records in self._batches():
                writer.write_batch(pa.RecordBatch.from_arrays(self._changed(records).flatten(), schema=schema))

    def _changed(self, records: Any) -> Any:
        settings, calls = self.settings, ArrowCalls(self.settings.splitter)

        def scrub(array: Any) -> Any:
            if pa.types.is_null(array.type):
                return array
            if not pa.types.is_dictionary(array.type):
                return calls.scrub(array, settings.replacement, force=settings.force, threads=self.threads)
            # The entries keep their order, but two may become one.
            entries = scrub(array.dictionary).dictionary_encode()
            indices = entries.indices.take(array.indices).cast(array.type.index_type)
            return pa.DictionaryArray.from_arrays(indices, entries.dictionary, ordered=array.type.ordered)

        def split(array: Any) -> Any:
            # pyarrow cannot write views inside a list.
            texts = _texts(array)
            return calls.split(texts.cast(_WITHOUT_VIEWS.get(texts.type, texts.type)), threads=self.threads)

        with self._reading():
            for steps in self.fields.values():
                if settings.task == "scrub":
                    records = nested.replace(records, steps, scrub)
                else:
                    records = nested.add_beside(records, steps, "segments", split)
        return records

    def _write_json_lines(self, partial: Path | None, encoding: str) -> None:
        def write(lines: str) -> None:
            self.job.run(self.unit.name, lines.encode(), "jsonl", partial, encoding, self.threads)

        write("")  # an archive of no records still needs its frame
        for records in self._batches():
            with self._reading():
                for steps in self.fields.values():
                    records = nested.replace(records, steps, lambda array: _texts(array).cast(pa.large_string()))
                rows = records.to_pylist()
            write("\n".join(json.dumps(row, ensure_ascii=False, default=_as_text) for row in rows))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Names the file in what pyarrow raises."""
        try:
            yield
        except InterruptedError:
            raise
        except (ValueError, OverflowError, OSError, pa.ArrowException) as error:
            raise _core.CorpusError(f"{self.unit.name}: {error}") from error


def _texts(array: Any) -> Any:
    """A column as plain strings or binary, if it is a dictionary of them or all null."""
    if pa.types.is_dictionary(array.type):
        return array.dictionary_decode()
    return array.cast(pa.string()) if pa.types.is_null(array.type) else array


def _as_text(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)

"""`splitter.arrow`: hands a column to the core, and gives the result to the library that it came from."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

from toksplit import _core
from toksplit._extras import require


class ArrowCalls:
    """Calls on a column of strings or binary. Rows and nulls are kept. A `Series` in gives one out; else pyarrow."""

    def __init__(self, splitter: _core.Splitter) -> None:
        self._splitter = splitter

    def split(self, column: Any, *, threads: int | None = 1) -> Any:
        """`list<struct<text, is_token, id, start, end>>`. The starts and ends tile each row."""
        return _like(column, _texts(column).split(self._splitter, threads))

    def spans(self, column: Any, *, threads: int | None = 1) -> Any:
        """`list<struct<start, end, index>>`, in code points for strings and in bytes for binary."""
        return _like(column, _texts(column).spans(self._splitter, threads))

    def count(self, column: Any, *, threads: int | None = 1) -> Any:
        """The number of tokens in each row."""
        return _like(column, _texts(column).count(self._splitter, threads))

    def contains(self, column: Any, *, threads: int | None = 1) -> Any:
        """Each row as `Splitter.contains` returns it."""
        return _like(column, _texts(column).contains(self._splitter, threads))

    def scrub(self, column: Any, replacement: str | bytes = "", *, force: bool = False, threads: int | None = 1) -> Any:
        """Each row as `Splitter.scrub` returns it."""
        return _like(column, _texts(column).scrub(self._splitter, replacement, force, threads))

    def escape(self, column: Any, separator: str | bytes = " ", *, threads: int | None = 1) -> Any:
        """Each row as `Splitter.escape` returns it."""
        return _like(column, _texts(column).escape(self._splitter, separator, threads))

    def replace(self, column: Any, replacements: Mapping[Any, str | bytes], *, threads: int | None = 1) -> Any:
        """Each row as `Splitter.replace` returns it, for a mapping."""
        return _like(column, _texts(column).replace(self._splitter, replacements, threads))

    def between(
        self,
        column: Any,
        open: str | Iterable[str],
        close: str | Iterable[str],
        *,
        include_close: bool = False,
        inside: bool = False,
        threads: int | None = 1,
    ) -> Any:
        """`list<struct<start, end>>`: each row's stretches, as `Splitter.between` finds them."""
        chunks = _texts(column).between(self._splitter, open, close, include_close, inside, threads)
        return _like(column, chunks)


def _texts(column: Any) -> _core.ArrowColumn:
    if _is_series(column, "polars") and column.dtype == sys.modules["polars"].Null:
        # Polars exports this type with a buffer that the interface forbids.
        column = column.cast(str)
    elif _is_series(column, "pandas"):
        column = _from_pandas(column)
    return _core.ArrowColumn(column)


def _from_pandas(column: Any) -> Any:
    """Before pandas 3, a `Series` does not export itself."""
    pyarrow = require("pyarrow", extra="parquet")
    array = pyarrow.array(column)
    # pandas takes a column with no values for one of floats.
    is_untyped = array.null_count == len(array) and (column.dtype.kind == "f" or column.dtype == "category")
    return pyarrow.nulls(len(array)) if is_untyped else array


def _like(column: Any, chunks: list[object]) -> Any:
    if _is_series(column, "polars"):
        polars = sys.modules["polars"]
        return polars.concat([polars.Series(chunk) for chunk in chunks], rechunk=False).alias(column.name)
    pyarrow = require("pyarrow", extra="parquet")
    arrays = [pyarrow.array(chunk) for chunk in chunks]
    if isinstance(column, pyarrow.Array):
        return arrays[0] if len(arrays) == 1 else pyarrow.concat_arrays(arrays)
    result = pyarrow.chunked_array(arrays)
    return _like_pandas(column, result) if _is_series(column, "pandas") else result


def _is_series(column: object, library: str) -> bool:
    """Asks without importing the library."""
    return library in sys.modules and isinstance(column, sys.modules[library].Series)


def _like_pandas(column: Any, result: Any) -> Any:
    pandas = sys.modules["pandas"]
    values, dtype = pandas.arrays.ArrowExtensionArray(result), None
    # Texts go back to the input's own type. Numbers, booleans and lists stay in Arrow's, which hold nulls.
    if values.dtype.kind not in "biu" and not result.type.num_fields:
        if isinstance(column.dtype, pandas.StringDtype):
            values = values.astype(column.dtype)
        elif column.dtype == object:
            values, dtype = result.to_numpy(), object
    return pandas.Series(values, column.index, dtype, column.name)

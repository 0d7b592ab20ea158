# The docstrings repeat the Rust doc comments, because editors read only this file. A test keeps them equal.

import os
from collections import Counter
from collections.abc import Buffer, Callable, Iterable, Iterator, Mapping, Sequence
from io import BufferedIOBase
from types import GenericAlias
from typing import Any, ClassVar, Self, TypedDict, final, overload, type_check_only

from typing_extensions import disjoint_base

from toksplit._token import Token
from toksplit.corpus._settings import Finished, Settings, Task

__all__ = [
    "ArrowColumn",
    "FileFault",
    "Format",
    "Job",
    "OrdinaryTokensError",
    "Pieces",
    "Spans",
    "Splitter",
    "Stream",
    "TextFile",
    "TokenMap",
    "TokenMapError",
    "__version__",
    "all_formats",
    "check_definition",
    "check_fields_met",
    "compression_of",
    "core_count",
    "is_stream",
    "last_panic",
    "merge_tallies",
    "named_format",
    "outline_json",
    "printable",
    "read_gguf",
    "read_sentencepiece",
    "remove_abandoned",
    "simd_levels",
    "stamp_of",
    "write_file",
]
__version__: str

type _Span = tuple[int, int, Token]
type _Strings = str | Iterable[str]
type _Path = str | os.PathLike[str]

@type_check_only
class _Columns[Part](TypedDict):
    parts: list[list[Part]]
    is_token: list[list[bool]]
    ids: list[list[int]]

class TokenMapError(ValueError):
    """A token map that cannot be used."""

class OrdinaryTokensError(ValueError): ...
class FileFault(Exception): ...

@final
class Pieces:
    def __len__(self) -> int: ...
    def of_kinds(self, kinds: Sequence[int]) -> list[tuple[int, str, int]]: ...
    def text(self, id: int) -> str | None: ...
    def ids(self, contents: Sequence[str]) -> list[int | None]: ...

def read_gguf(head: bytes, file: BufferedIOBase) -> tuple[Pieces, dict[str, str], dict[str, int]]: ...
def read_sentencepiece(data: bytes) -> tuple[Pieces, list[int]]: ...
def outline_json(document: bytes) -> tuple[int, int, Pieces]: ...

@final
class TokenMap:
    def __new__(
        cls, entries: Iterable[object], normalizer: str | None, token_type: type[Token], follows_v1: bool = False
    ) -> Self: ...
    @property
    def follows_v1(self) -> bool: ...
    def __len__(self) -> int: ...
    def token(self, index: int) -> Token: ...
    def tokens(self) -> tuple[Token, ...]: ...
    def index(self, content: str) -> int: ...
    def __contains__(self, content: str, /) -> bool: ...
    def having(self, *, special: bool | None = None, markers: bool | None = None) -> list[int]: ...
    @property
    def has_normalizer(self) -> bool: ...
    def definitions(self) -> list[dict[str, Any]]: ...

@disjoint_base
class Splitter:
    def __new__(cls, map: TokenMap, unselected: Sequence[int]) -> Self: ...
    @property
    def _map(self) -> TokenMap: ...
    @property
    def simd(self) -> str:
        """The vector instructions in use: "avx512", "avx2", "neon" or "portable"."""

    @overload
    def split(self, text: str) -> list[str]:
        """The plain parts and the tokens of a text, in order. Whitespace that a token strips is left out.

        >>> Splitter(["<s>", "</s>"]).split("<s>Hi</s>")
        [Token('<s>'), 'Hi', Token('</s>')]
        """

    @overload
    def split(self, text: Buffer) -> list[bytes | Token]: ...
    def spans(self, text: str | Buffer, *, threads: int | None = 1) -> Spans:
        """`(start, end, token)` for each token of a text. A span includes the whitespace that its token strips.

        Offsets are in code points for a `str`, and else in bytes. `threads=None` means every core.

        >>> Splitter(["</s>"]).spans("Hi</s>")
        Spans([(2, 6, Token('</s>'))])
        """

    def contains(self, text: str | Buffer) -> bool:
        """Whether a text holds an occurrence of a selected token: whether a forced `scrub` would change it.

        >>> Splitter(["</s>"]).contains("Hi</s>")
        True
        """

    def count(self, text: str | Buffer) -> Counter[str]:
        """A `collections.Counter` of the tokens of a text.

        >>> Splitter(["<s>"]).count("<s><s>Hi")
        Counter({Token('<s>'): 2})
        """

    @overload
    def scrub(self, text: str, replacement: str = "", *, force: bool = False) -> str:
        """A text without any occurrence of a selected token, whatever its flags.

        Tokens that are no markers may be ordinary text, so removing them takes `force=True`.

        >>> Splitter(["<s>"]).scrub("<s>Hi<<s>s>")
        'Hi'
        """

    @overload
    def scrub(self, text: Buffer, replacement: str | Buffer = "", *, force: bool = False) -> bytes: ...
    @overload
    def escape(self, text: str, separator: str = " ") -> str:
        """A text with `separator` after the first character of each selected marker, so that none is left.

        >>> Splitter(["<s>"]).escape("<s>Hi")
        '< s>Hi'
        """

    @overload
    def escape(self, text: Buffer, separator: str | Buffer = " ") -> bytes: ...
    @overload
    def replace(self, text: str, replacements: Mapping[Any, str] | Callable[[Token], str]) -> str:
        """A text with its occurrences replaced, in one pass.

        `replacements` maps tokens to text, and other tokens stay. Or it is a function from a `Token` to text.

        >>> Splitter(["<s>", "</s>"]).replace("<s>Hi</s>", {"</s>": "<eos>"})
        '<s>Hi<eos>'
        """

    @overload
    def replace(
        self, text: Buffer, replacements: Mapping[Any, str | Buffer] | Callable[[Token], str | Buffer]
    ) -> bytes: ...
    def between(
        self, text: str | Buffer, open: _Strings, close: _Strings, *, include_close: bool = False, inside: bool = False
    ) -> list[tuple[int, int]]:
        """`(start, end)` for each stretch from after `open` to the next `close`, or to the end of the text.

        Each is one string or several, and each string holds a selected token. With `inside`, the text starts within
        a stretch.

        >>> Splitter(["<s>", "</s>"]).between("<s>Hi</s>", "<s>", "</s>")
        [(3, 5)]
        """

    @overload
    def split_batch(self, texts: Iterable[str], *, threads: int | None = 1) -> list[list[str]]:
        """What `split` returns, for each text.

        >>> Splitter(["<s>"]).split_batch(["<s>Hi", "Bye"])
        [[Token('<s>'), 'Hi'], ['Bye']]
        """

    @overload
    def split_batch(self, texts: Iterable[Buffer], *, threads: int | None = 1) -> list[list[bytes | Token]]: ...
    @overload
    def split_batch(self, texts: Iterable[str | Buffer], *, threads: int | None = 1) -> list[list[str | bytes]]: ...
    @overload
    def split_columns(self, texts: Iterable[str], *, threads: int | None = 1) -> _Columns[str]:  # type: ignore[overload-overlap]
        """`{"parts": …, "is_token": …, "ids": …}`, each with a list for each text. -1 stands for no id.

        >>> Splitter({"<s>": 1}).split_columns(["<s>Hi"])
        {'parts': [[Token('<s>'), 'Hi']], 'is_token': [[True, False]], 'ids': [[1, -1]]}
        """

    @overload
    def split_columns(self, texts: Iterable[Buffer], *, threads: int | None = 1) -> _Columns[bytes | Token]: ...  # type: ignore[overload-overlap]
    @overload
    def split_columns(self, texts: Iterable[str | Buffer], *, threads: int | None = 1) -> _Columns[str | bytes]: ...
    def stream[Text: str | bytes = str](self) -> Stream[Text]:
        """A new stream, for a text that arrives in chunks.

        To a type checker it takes `str`, unless it is declared a `Stream[bytes]`.

        >>> stream = Splitter(["</s>"]).stream()
        >>> stream.feed("Hi</"), stream.feed("s><"), stream.finish()
        (['Hi'], [Token('</s>')], ['<'])
        """

@final
class Spans(Sequence[_Span]):
    """A sequence of `(start, end, token)`."""

    __hash__: ClassVar[None]  # type: ignore[assignment]
    @property
    def starts(self) -> memoryview:
        """Where each span starts, as 64-bit integers."""

    @property
    def ends(self) -> memoryview:
        """Where each span ends, as 64-bit integers."""

    @property
    def indices(self) -> memoryview:
        """Each span's index into `splitter.tokens`, as 32-bit integers."""

    def __len__(self) -> int: ...
    @overload
    def __getitem__(self, index: int, /) -> _Span: ...
    @overload
    def __getitem__(self, index: slice, /) -> list[_Span]: ...
    def __iter__(self) -> Iterator[_Span]: ...
    def index(self, span: object) -> int:  # type: ignore[override]
        """The place of the first span that equals `span`."""

    def count(self, span: object) -> int:
        """How many spans equal `span`."""

@final
class Stream[Text: str | bytes = str]:
    """Splits one text that arrives in chunks: all `str`, or all bytes."""

    def __class_getitem__(cls, key: object) -> GenericAlias: ...
    @overload
    def feed(self: Stream[str], chunk: str) -> list[str]:
        """Takes the next chunk, and returns the parts that are now certain."""

    @overload
    def feed(self: Stream[bytes], chunk: Buffer) -> list[bytes | Token]: ...
    @overload
    def finish(self: Stream[str]) -> list[str]:
        """Ends the text, and returns the parts that were held back."""

    @overload
    def finish(self: Stream[bytes]) -> list[bytes | Token]: ...

@final
class ArrowColumn:
    def __new__(cls, column: object) -> Self: ...
    def split(self, splitter: Splitter, threads: int | None) -> list[object]: ...
    def spans(self, splitter: Splitter, threads: int | None) -> list[object]: ...
    def count(self, splitter: Splitter, threads: int | None) -> list[object]: ...
    def contains(self, splitter: Splitter, threads: int | None) -> list[object]: ...
    def escape(self, splitter: Splitter, separator: str | bytes, threads: int | None) -> list[object]: ...
    def replace(self, splitter: Splitter, replacements: object, threads: int | None) -> list[object]: ...
    def between(
        self,
        splitter: Splitter,
        open: _Strings,
        close: _Strings,
        include_close: bool,
        inside: bool,
        threads: int | None,
    ) -> list[object]: ...
    def scrub(self, splitter: Splitter, replacement: str | bytes, force: bool, threads: int | None) -> list[object]: ...

@final
class Job:
    def __new__(cls, settings: Settings) -> Self: ...
    @property
    def progress(self) -> int: ...
    def cancel(self) -> None: ...
    def take_finished(self) -> list[Finished]: ...
    def run(self, tasks: Iterable[Task], *, hits: object, threads: int, files_at_once: int) -> str: ...

@final
class Format:
    @property
    def name(self) -> str: ...
    @property
    def is_joinable(self) -> bool: ...
    @property
    def makes_dataset(self) -> bool: ...
    @property
    def holds_segments(self) -> bool: ...

@final
class TextFile:
    def __new__(cls, path: _Path) -> Self: ...
    def __iter__(self) -> Self: ...
    def __next__(self) -> str: ...

def check_definition(arguments: dict[str, Any]) -> None: ...
def core_count() -> int: ...
def printable(text: str, *, keep_layout: bool = False) -> str: ...
def simd_levels() -> list[str]: ...
def last_panic() -> str: ...
def all_formats() -> list[Format]: ...
def named_format(name: str) -> tuple[Format | None, bool]: ...
def compression_of(head: bytes) -> str | None: ...
def merge_tallies(tallies: Sequence[str]) -> str: ...
def check_fields_met(fields: Sequence[str], met: int, seen: Sequence[str]) -> None: ...
def write_file(target: object, chunks: Iterable[bytes], *, like: _Path | None = None) -> None: ...
def stamp_of(path: _Path) -> str | None: ...
def is_stream(path: _Path) -> bool: ...
def remove_abandoned(folder: _Path) -> None: ...

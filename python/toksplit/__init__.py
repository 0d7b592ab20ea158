"""Split text on a language model's special tokens, exactly where Hugging Face `tokenizers` would.

>>> Splitter(["<s>", "</s>"]).split("<s>Hi</s>")
[Token('<s>'), 'Hi', Token('</s>')]
"""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby
from typing import TYPE_CHECKING, Any, Self, overload

from toksplit import _core
from toksplit._arrow import ArrowCalls
from toksplit._chunks import _BinarySource, _TextSource, chunks
from toksplit._core import Spans, Stream, TokenMapError, __version__
from toksplit._splitter import _unpickle
from toksplit._token import Flags, Token

if TYPE_CHECKING:
    from toksplit._maps import Definition

__all__ = ["Flags", "Spans", "Splitter", "Stream", "Token", "TokenMapError", "__version__"]

Sequence.register(Spans)


# Pickles name this class by its module, and caches are keyed by their bytes, so it is defined here.
# Its calls on texts are inherited from the Rust core.
class Splitter(_core.Splitter):
    """Splits texts into tokens and plain parts. Immutable, picklable, and safe across threads and `fork`.

    `tokens` is an iterable of `str`, `Token`, `tokenizers.AddedToken` or dicts of `Token`'s arguments, or a mapping
    from content to id. `normalizer` is the dict that a `tokenizer.json` holds under that key.

    >>> splitter = Splitter(["<s>", Token("<mask>", lstrip=True)])
    >>> splitter.split("<s>Paris is <mask>.")
    [Token('<s>'), 'Paris is', Token('<mask>'), '.']
    """

    __slots__ = ("_blob", "_normalizer", "_roles", "_selected", "_unselected")

    _blob: bytes | None
    _normalizer: str | None
    _roles: dict[str, str]
    _selected: tuple[Token, ...] | None
    _unselected: list[int]

    def __new__(
        cls, tokens: Iterable[object] | Mapping[str, int | None], *, normalizer: Mapping[str, Any] | None = None
    ) -> Self:
        if isinstance(tokens, str | bytes | os.PathLike):
            raise TypeError("tokens must be a list of tokens. To load a map, call Splitter.from_pretrained(name)")
        if isinstance(tokens, Mapping):
            tokens = ({"content": content, "id": id} for content, id in tokens.items())
        return cls._build(tokens, normalizer, {})

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Self:
        """Loads one map file, under any name: JSON, GGUF or SentencePiece, gzipped or not."""
        from toksplit._maps.files import read_file

        return cls._load(read_file(path))

    @classmethod
    def from_pretrained(cls, name_or_path: str | os.PathLike[str], **hub_options: Any) -> Self:
        """Loads a model folder, a map file, or a model on the Hugging Face Hub.

        The options are `revision`, `token`, `subfolder`, `cache_dir` and `local_files_only`.

        >>> Splitter.from_pretrained("examples/tokens.json")
        <Splitter of 5 tokens>
        """
        from toksplit._maps.pretrained import read_pretrained

        return cls._load(read_pretrained(name_or_path, **hub_options))

    @classmethod
    def from_tokenizer(cls, tokenizer: object) -> Self:
        """Copies the tokens of a `tokenizers.Tokenizer`, a `transformers` tokenizer or a `tiktoken.Encoding`."""
        from toksplit._maps.live import read_tokenizer

        return cls._load(read_tokenizer(tokenizer))

    @property
    def tokens(self) -> tuple[Token, ...]:
        """Every token of the map: by id, then those with no id as they were defined."""
        return self._map.tokens()

    @property
    def selected(self) -> tuple[Token, ...]:
        """The tokens that this splitter reports, in the order of `tokens`."""
        if self._selected is None:
            self._selected = tuple(map(self._map.token, self._selected_indices()))
        return self._selected

    @property
    def roles(self) -> dict[str, Token]:
        """Tokens by names such as `"eos_token"`."""
        return {role: self._map.token(self._map.index(content)) for role, content in self._roles.items()}

    @property
    def normalizer(self) -> dict[str, Any] | None:
        """The normalizer's definition, as it was given."""
        import json  # Only where it is used, because it brings `re`, which is slow to import.

        return json.loads(self._normalizer) if self._normalizer else None

    @property
    def arrow(self) -> ArrowCalls:
        """The calls on Arrow columns, and on a pandas or Polars `Series`.

        >>> import pyarrow
        >>> Splitter(["<s>"]).arrow.scrub(pyarrow.array(["<s>Hi", None])).to_pylist()
        ['Hi', None]
        """
        return ArrowCalls(self)

    def select(
        self,
        tokens: Iterable[str] | None = None,
        *,
        special: bool | None = None,
        markers: bool | None = None,
        exclude: Iterable[str] = (),
    ) -> Self:
        """A splitter that reports only the selected tokens that meet every condition given.

        A marker is a token that steers a model: a special one, or one of three or more characters with a bracket or a
        bar in it. The rest, such as whitespace or an added word, is ordinary text.

        >>> Splitter(["<s>", "</s>"]).select(exclude=["<s>"]).split("<s>Hi</s>")
        ['<s>Hi', Token('</s>')]
        """
        kept = set(self._map.having(special=special, markers=markers)).difference(self._unselected)
        if tokens is not None:
            kept.intersection_update(self._indices(tokens))
        return self._selecting(kept.difference(self._indices(exclude)))

    def extend(self, tokens: Iterable[object] | Mapping[str, int | None] | Splitter) -> Self:
        """A splitter that also reports `tokens`: what the constructor takes, or another splitter's selection.

        A token that is already in the map keeps its definition, and this splitter's splitting rules hold.

        >>> Splitter(["<s>"]).extend(["[INST]"]).selected
        (Token('<s>'), Token('[INST]'))
        """
        other = tokens if isinstance(tokens, Splitter) else Splitter(tokens)
        normalizers = [splitter.normalizer for splitter in (self, other) if splitter._map.has_normalizer]
        if len(normalizers) == 2 and normalizers[0] != normalizers[1]:
            raise ValueError("the two maps need different normalizers, so one splitter cannot follow both")
        new = (entry for entry in other._map.definitions() if entry["content"] not in self._map)
        normalizer = normalizers[0] if normalizers else self.normalizer
        whole = self._build(chain(self._map.definitions(), new), normalizer, self._roles, self._map.follows_v1)
        return whole._selecting(set(whole._indices(chain(self.selected, other.selected))))

    # Bytes come first, because mypy takes a file wrapper with `__getattr__` for a path too.
    @overload
    def iter_split(self, source: _BinarySource) -> Iterator[bytes | Token]: ...
    @overload
    def iter_split(self, source: _TextSource) -> Iterator[str]: ...
    def iter_split(self, source: _TextSource | _BinarySource) -> Iterator[str | bytes]:
        """Yields the parts of an open file, an iterable of chunks, or the file at an `os.PathLike`.

        >>> list(Splitter(["</s>"]).iter_split(["Hi</", "s>"]))
        ['Hi', Token('</s>')]
        """

        def parts(pieces: Iterable[Any]) -> Iterator[str | bytes]:
            stream = self.stream()
            for piece in pieces:
                yield from stream.feed(piece)
            yield from stream.finish()

        return parts(chunks(source))

    @overload
    def documents(self, source: _BinarySource, separator: str) -> Iterator[bytes]: ...
    @overload
    def documents(self, source: _TextSource, separator: str) -> Iterator[str]: ...
    def documents(self, source: _TextSource | _BinarySource, separator: str) -> Iterator[str | bytes]:
        """Yields the non-empty texts between the occurrences of one token, verbatim.

        >>> list(Splitter(["</s>"]).documents(["One</s>T", "wo</s>"], "</s>"))
        ['One', 'Two']
        """
        self._map.index(separator)
        runs = groupby(Splitter([str(separator)]).iter_split(source), lambda part: isinstance(part, Token))
        texts: Iterator[list[Any]] = (list(run) for is_separator, run in runs if not is_separator)
        return (parts[0][:0].join(parts) for parts in texts)

    def __eq__(self, other: object) -> bool:
        return self._serialized() == other._serialized() if isinstance(other, Splitter) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._serialized())

    def __repr__(self) -> str:
        selection = f", {len(self._map) - len(self._unselected)} selected" if self._unselected else ""
        rules = ", by the rules of tokenizers 1.x" if self._map.follows_v1 else ""
        return f"<Splitter of {len(self._map)} tokens{selection}{rules}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (type(self), self._serialized())

    def _indices(self, tokens: Iterable[str]) -> Iterator[int]:
        return map(self._map.index, [tokens] if isinstance(tokens, str) else tokens)

    def _selected_indices(self) -> list[int]:
        return sorted(set(range(len(self._map))).difference(self._unselected))

    def _selecting(self, kept: set[int]) -> Self:
        unselected = [index for index in range(len(self._map)) if index not in kept]
        return self._assemble(self._map, self._normalizer, self._roles, unselected)

    def _serialized(self) -> bytes:
        """One blob, because pickle's own bytes depend on which objects happen to be shared."""
        if self._blob is None:
            import json

            state = {
                "version": 1,
                "tokens": self._map.definitions(),
                "normalizer": self.normalizer,
                "roles": self._roles,
                "unselected": self._unselected,
            }
            # Each splitter gets the oldest version that holds it, so that caches keyed by these bytes stay valid.
            if self._map.follows_v1:
                state |= {"version": 2, "follows_v1": True}
            self._blob = json.dumps(state, sort_keys=True, separators=(",", ":")).encode()
        return self._blob

    @classmethod
    def _load(cls, definition: Definition) -> Self:
        try:
            splitter = cls._build(definition.tokens, definition.normalizer, definition.roles, definition.follows_v1)
        except (TokenMapError, TypeError) as error:
            raise TokenMapError(f"{definition.origin}: {error}") from None
        return splitter.select(exclude=definition.skipped) if definition.skipped else splitter

    @classmethod
    def _build(
        cls,
        tokens: Iterable[object],
        normalizer: object,
        roles: dict[str, str],
        follows_v1: bool = False,
        unselected: Sequence[int] = (),
    ) -> Self:
        if not isinstance(normalizer, Mapping | None):
            raise TypeError(f"the normalizer must be a dict, as in a tokenizer.json, not {type(normalizer).__name__}")
        text = None
        if normalizer is not None:
            import json

            text = json.dumps(dict(normalizer))
        return cls._assemble(_core.TokenMap(tokens, text, Token, follows_v1), text, roles, list(unselected))

    @classmethod
    def _assemble(
        cls, token_map: _core.TokenMap, normalizer: str | None, roles: dict[str, str], unselected: list[int]
    ) -> Self:
        self = super().__new__(cls, token_map, unselected)
        self._normalizer, self._roles, self._unselected = normalizer, roles, unselected
        self._blob = self._selected = None
        return self

"""A workload, with each peer's matcher built once and outside the timing."""

import importlib
import json
import re
import sys
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from itertools import accumulate, cycle, groupby, takewhile
from pathlib import Path
from typing import Any

import ahocorasick_rs
import daachorse
import polars as pl
import tokenizers
from toksplit import Splitter

TEXT_BYTES = 4_000_000
LONGEST_DFA = {
    "matchkind": ahocorasick_rs.MatchKind.LeftmostLongest,
    "implementation": ahocorasick_rs.Implementation.DFA,
}


def trie_pattern(words: Iterable[str]) -> str:
    """A regex that shares prefixes and prefers the longest word. It is far faster than a plain alternation."""
    groups = groupby(sorted(words), lambda word: word[:1])
    options = [re.escape(head) + trie_pattern(word[1:] for word in group) if head else "" for head, group in groups]
    return options[0] if len(options) == 1 else f"(?:{'|'.join(reversed(options))})"


@cache
def tokenizers_v1() -> Any:
    """`tokenizers` 1.x, from the folder that `make bench` fills. 0.23 keeps the name, for `transformers` needs it."""

    def unload() -> dict[str, Any]:
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == "tokenizers"}

    older = unload()
    sys.path.insert(0, str(Path(sys.prefix, "tokenizers-1")))
    try:
        module = importlib.import_module("tokenizers")
    finally:
        del sys.path[0]
        unload()
        sys.modules.update(older)
    assert module.__version__.startswith("1."), "run `make bench`, which installs tokenizers 1.x"
    return module


class Workload:
    def __init__(self, splitter: Splitter, rows: list[str]) -> None:
        self.splitter = splitter
        self.words = sorted(map(str, splitter.tokens), key=len, reverse=True)
        self.literal = Splitter(self.words)
        """What the peers without flags should find."""
        encoded = [row.encode() for row in rows]
        sizes = takewhile(lambda size: size < TEXT_BYTES, accumulate(map(len, cycle(encoded)), initial=0))
        self.encoded = [row for _, row in zip(sizes, cycle(encoded))]
        self.data = b"".join(self.encoded)

    def text(self) -> str:
        """A new copy, so that nobody profits from a cached UTF-8 form."""
        return self.data.decode()

    def rows(self) -> list[str]:
        return [row.decode() for row in self.encoded]

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(f"({trie_pattern(self.words)})")

    @cached_property
    def byte_regex(self) -> re.Pattern[bytes]:
        return re.compile(self.regex.pattern.encode())

    @cached_property
    def automaton(self) -> Any:
        return ahocorasick_rs.AhoCorasick(self.words, **LONGEST_DFA)

    @cached_property
    def byte_automaton(self) -> Any:
        return ahocorasick_rs.BytesAhoCorasick([word.encode() for word in self.words], **LONGEST_DFA)

    @cached_property
    def double_array(self) -> Any:
        words = [word.encode() for word in self.words]
        return daachorse.DoubleArrayAhoCorasick(words, daachorse.MATCH_KIND_LEFTMOST_LONGEST)

    @cached_property
    def hyperscan(self) -> Callable[[bytes], list[int]]:
        import hyperscan

        database = hyperscan.Database()
        database.compile([word.encode() for word in self.words], ids=list(range(len(self.words))), literal=True)

        def ends(data: bytes) -> list[int]:
            found: list[int] = []
            database.scan(data, lambda _id, _start, end, _flags, _context: found.append(end))
            return found

        return ends

    @cached_property
    def tokenizer(self) -> Any:
        """It has no vocabulary, so it does little but split. Each plain part becomes id 0."""
        bare = json.loads(tokenizers.Tokenizer(tokenizers.models.WordLevel({"": 0}, unk_token="")).to_str())
        tokenizer = tokenizers_v1().Tokenizer.from_str(json.dumps(bare | {"normalizer": self.splitter.normalizer}))
        tokenizer.add_tokens([tokenizers_v1().AddedToken(str(t), **t.flags._asdict()) for t in self.splitter.tokens])
        return tokenizer.compile()

    @cached_property
    def trie(self) -> Any:
        from transformers.tokenization_python import Trie

        trie = Trie()
        for word in self.words:
            trie.add(word)
        return trie

    def find_many(self, column: pl.Series) -> pl.Series:
        return column.str.find_many(self.words, leftmost=True)

    def parts(self, automaton: Any, text: Any) -> list[Any]:
        """What `split` returns, by way of `ahocorasick_rs`."""
        words, parts, done = self.words, [], 0
        for word, start, end in automaton.find_matches_as_indexes(text):
            if start > done:
                parts.append(text[done:start])
            parts.append(words[word])
            done = end
        return [*parts, text[done:]] if done < len(text) else parts

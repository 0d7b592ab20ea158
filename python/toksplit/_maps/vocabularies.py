"""The vocabulary files of other libraries: SentencePiece, Mistral's tekken, and tiktoken."""

import json
import re
from functools import partial
from typing import NoReturn

from toksplit import _core
from toksplit._core import TokenMapError
from toksplit._maps import ASK_THE_TOKENIZER, MapFile, TokensElsewhereError
from toksplit._maps.shapes import checked, expect, top_object, vocabulary_of
from toksplit._maps.source import Source

# The kinds of piece that are tokens, as both SentencePiece and GGUF number them.
_UNKNOWN, _CONTROL, _USER_DEFINED = 2, 3, 4

_MAX_TOKENS = 2_000_000
_TEKKEN_ROLES = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>"}
_OLD_TEKKEN_TOKENS = (
    "<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_RESULTS] [/TOOL_RESULTS] [TOOL_CALLS] "
    "[IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE] [SUFFIX] [SYSTEM_PROMPT] [/SYSTEM_PROMPT] [TOOL_CONTENT]"
)


def read_pieces(pieces: _core.Pieces, role_ids: dict[str, int | None]) -> MapFile:
    """The tokens among the pieces of a SentencePiece model or a GGUF file."""
    file = MapFile()
    tokens = pieces.of_kinds([_UNKNOWN, _CONTROL, _USER_DEFINED])
    file.defined = [{"content": text, "id": id, "special": kind != _USER_DEFINED} for id, text, kind in tokens]
    file.own_roles = {role: text for role, id in role_ids.items() if id is not None and (text := pieces.text(id))}
    file.vocabulary = vocabulary_of(pieces)
    return file


def is_sentencepiece(source: Source) -> bool:
    """It starts with a piece: two nested fields, a text, then the key of a score or a type, which JSON cannot hold."""
    head = source.head
    return len(head) > 4 and head[0] == head[2] == 0x0A and head[4 + head[3] : 5 + head[3]] in (b"\x15", b"\x18")


def read_sentencepiece(source: Source) -> MapFile:
    pieces, role_ids = _core.read_sentencepiece(source.data)
    file = read_pieces(pieces, dict(zip(("unk_token", "bos_token", "eos_token"), role_ids, strict=True)))
    tokens = {entry["content"] for entry in file.defined}
    file.default_roles = {role: {"content": text} for role, text in file.own_roles.items() if text in tokens}
    file.is_sentencepiece = True
    return file


def is_tekken(source: Source) -> bool:
    content = top_object(source)
    return isinstance(content.get("config"), dict) and isinstance(content.get("vocab"), list | dict)


def read_tekken(source: Source) -> MapFile:
    file, content = MapFile(), top_object(source)
    config = expect(content.get("config"), dict, "config")
    if (rows := content.get("special_tokens")) is None:
        rows = [{"rank": rank, "token_str": token} for rank, token in enumerate(_OLD_TEKKEN_TOKENS.split())]
    for index, row in enumerate(expect(rows, list, "special_tokens")):
        expect(row, dict, f"special_tokens[{index}]")
        file.defined.append(checked({"content": row.get("token_str"), "id": row.get("rank")}, "special_tokens", index))
    if {entry["id"] for entry in file.defined} != set(range(len(rows))):
        raise TokenMapError("the ranks of special_tokens must be 0, 1, 2 and so on, with no gap")

    count = config.get("default_num_special_tokens") or len(rows)
    if type(count) is not int or not 0 <= count <= _MAX_TOKENS:
        raise TokenMapError(f"default_num_special_tokens must be a whole number up to 2,000,000, not {count!r:.40}")
    file.defined += ({"content": f"<SPECIAL_{id}>", "id": id} for id in range(len(rows), count))
    file.own_roles = _TEKKEN_ROLES
    file.vocabulary = partial(_tekken_ids, source, len(file.defined), config.get("default_vocab_size"))
    return file


def _tekken_ids(source: Source, first_id: int, size: object, contents: list[str]) -> tuple[int, list[int | None]]:
    """The ordinary pieces follow the special tokens. `transformers` knows them by text only if that is plain ASCII."""
    rows = expect(json.loads(source.data[source.bulk]) if source.bulk else source.content.get("vocab"), list, "vocab")
    rows = rows[: size - first_id] if isinstance(size, int) else rows
    ids = {str(expect(row, dict, "a row of vocab").get("token_str")): id for id, row in enumerate(rows, first_id)}
    return first_id + len(rows), [ids.get(text) if re.fullmatch("[!-~]+", text) else None for text in contents]


def is_tiktoken(source: Source) -> bool:
    return source.head[:1].isalnum() and re.match(rb"[\w+/]+=* \d+\r?\n", source.head) is not None


def refuse_tiktoken(source: Source) -> NoReturn:
    raise TokensElsewhereError(f"this is a tiktoken rank file, whose special tokens live in code: {ASK_THE_TOKENIZER}")

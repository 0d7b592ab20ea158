"""GGUF, SentencePiece and tekken files, and gzipped maps."""

import gzip
import json
import os
import struct
import threading

import pytest
from map_files import (
    CONTROL,
    NORMAL,
    PIECES,
    added,
    gguf,
    sentencepiece,
    summary,
    tekken,
    tokenizer_json,
    write,
)
from toksplit import Splitter, TokenMapError

SPECIAL = {"<unk>": (0, "special"), "<s>": (1, "special"), "</s>": (2, "special")}
OF_PIECES = SPECIAL | {"[INST]": (4, "special"), "<réf>": (5,)}
OF_TEKKEN = SPECIAL | {"[INST]": (3, "special"), "<SPECIAL_4>": (4, "special"), "<SPECIAL_5>": (5, "special")}
FILES = {
    "model.gguf": (gguf(), OF_PIECES),
    "old.gguf": (gguf(version=2), OF_PIECES),
    "tokenizer.model": (sentencepiece(), OF_PIECES),
    "spiece.model": (sentencepiece(is_bpe=False), OF_PIECES),
    "tokenizer.model.v3": (sentencepiece(), OF_PIECES),
    "tekken.json": (json.dumps(tekken()).encode(), OF_TEKKEN),
    "tokenizer.json": (json.dumps(tokenizer_json(["u"], [added("<a>", id=1)])).encode(), {"<a>": (1,)}),
}


@pytest.fixture
def load(tmp_path):
    def load(data):
        (tmp_path / "sha256-0a").write_bytes(data)
        return Splitter.from_file(tmp_path / "sha256-0a")

    return load


@pytest.mark.parametrize("name", FILES)
def test_each_format_alone_gzipped_and_in_a_folder(name, load, tmp_path):
    data, expected = FILES[name]
    assert summary(load(data)) == summary(load(gzip.compress(data))) == expected
    (tmp_path / name).write_bytes(data)
    assert summary(Splitter.from_pretrained(tmp_path)) == expected


@pytest.mark.parametrize("name", FILES)
def test_each_format_beneath_a_config(name, tmp_path):
    data, expected = FILES[name]
    (tmp_path / name).write_bytes(data)
    splitter = Splitter.from_pretrained(write(tmp_path, tokenizer_config={"mask_token": "<new>"}))
    new_id = {"tekken.json": 126, "tokenizer.json": 2}.get(name, len(PIECES))
    assert summary(splitter) == expected | {"<new>": (new_id, "special")}


def test_a_tokenizer_json_hides_the_others_even_gzipped(tmp_path):
    (tmp_path / "tokenizer.model").write_bytes(sentencepiece())
    (tmp_path / "tokenizer.json.gz").write_bytes(gzip.compress(FILES["tokenizer.json"][0]))
    assert Splitter.from_pretrained(tmp_path).tokens == ("<a>",)


@pytest.mark.posix("named pipes")
def test_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=(gguf(),), daemon=True).start()
    assert summary(Splitter.from_file(tmp_path / "pipe")) == OF_PIECES


def test_only_a_gguf_header_is_read(tmp_path):
    with (tmp_path / "large").open("wb") as file:
        file.write(gguf(keys={"tokenizer.huggingface.json": "x" * 300_000, "tokenizer.ggml.eos_token_id": 2}))
        file.truncate(1 << 30)
    assert Splitter.from_file(tmp_path / "large").roles == {"eos_token": "</s>"}


def test_gguf_roles(load):
    ids = {"bos": 1, "seperator": 2, "eot": 5, "padding": 3, "mask": 99, "cls": -1}
    splitter = load(gguf(keys={f"tokenizer.ggml.{role}_token_id": id for role, id in ids.items()}))
    assert splitter.roles == {"bos_token": "<s>", "sep_token": "</s>", "eot_token": "<réf>"}


@pytest.mark.parametrize(
    ("keys", "flag", "expected"),
    [
        ({"general.name": "Phi-3 mini"}, "rstrip", ["</s>", "[INST]", "<réf>", "<mask>", "[MASK]"]),
        ({"general.name": "modern-bert"}, "lstrip", ["[MASK]"]),
        ({"general.architecture": "nomic-bert-moe"}, "lstrip", ["<mask>"]),
        ({"tokenizer.ggml.pre": "jina-v2-de"}, "lstrip", ["<mask>"]),
    ],
)
def test_gguf_strip_flags(keys, flag, expected, load):
    tokens = load(gguf([*PIECES, ("<mask>", CONTROL), ("[MASK]", CONTROL)], keys)).tokens
    assert [token for token in tokens if getattr(token.flags, flag)] == expected


def test_gguf_control_tokens_of_the_ordinary_type(load):
    pieces = [(text, NORMAL) for text in ("<b>", "<|im_end|>", "</s>", "<PRE>")]
    assert load(gguf(pieces)).tokens == ("<|im_end|>", "</s>", "<PRE>")
    gemma = gguf([*pieces, ("<|tool_response>", CONTROL)], {"tokenizer.ggml.fim_pre_token_id": 0})
    assert load(gemma).tokens == ("<|im_end|>", "<|tool_response>")


def test_a_folder_of_gguf_files(tmp_path):
    for name, data in {"mmproj": gguf(None), "q4": gguf(), "q8": gguf()}.items():
        (tmp_path / f"{name}.gguf").write_bytes(data)
    assert summary(Splitter.from_pretrained(tmp_path)) == OF_PIECES
    (tmp_path / "other.gguf").write_bytes(gguf(PIECES[:2]))
    with pytest.raises(TokenMapError, match=r"other\.gguf, q4\.gguf, q8\.gguf have different tokens"):
        Splitter.from_pretrained(tmp_path)


def test_sentencepiece_roles(load):
    assert load(sentencepiece(role_ids=(0, -1, 4))).roles == {"unk_token": "<unk>", "eos_token": "[INST]"}


def test_a_config_renames_a_piece(tmp_path):
    (tmp_path / "tokenizer.model").write_bytes(sentencepiece())
    write(tmp_path, tokenizer_config={"added_tokens_decoder": {5: added("<|im_end|>")}})
    assert summary(Splitter.from_pretrained(tmp_path)) == SPECIAL | {"[INST]": (4, "special"), "<|im_end|>": (5,)}


def test_a_class_that_adds_pieces_is_refused(tmp_path):
    (tmp_path / "spiece.model").write_bytes(sentencepiece())
    with pytest.raises(TokenMapError, match=r"custom code.*from_tokenizer"):
        Splitter.from_pretrained(write(tmp_path, tokenizer_config={"tokenizer_class": "PegasusTokenizer"}))


def test_an_old_tekken_file(load):
    splitter = load(json.dumps(tekken(None, count=21)).encode())
    assert (splitter.tokens[19:], splitter.roles["pad_token"].id) == (("[TOOL_CONTENT]", "<SPECIAL_20>"), 11)


@pytest.mark.parametrize("data", [gguf(), sentencepiece(), gzip.compress(sentencepiece())], ids=["gguf", "spm", "gzip"])
def test_a_file_that_is_cut_off_anywhere(data, load):
    for size in range(10, len(data)):
        with pytest.raises(TokenMapError, match="cut off"):
            load(data[:size])


def with_number(data, after, skipped, number):
    at = data.index(after) + len(after) + skipped
    return data[:at] + struct.pack("<Q", number) + data[at + 8 :]


BAD_FILES = {
    "a count of 1099511627776": with_number(gguf(), b"ggml.tokens", 8, 1 << 40),
    "a count of 18446744073709551615": with_number(gguf(), b"GGUF", 4, 2**64 - 1),
    "1000000 keys": with_number(gguf(), b"GGUF", 12, 1_000_000),
    "limit of 512 MiB": with_number(gguf(), b"general.architecture", 4, 2**64 - 1),
    "version 1": gguf(version=1),
    "big-endian": gguf(version=3 << 24),
    "no vocabulary": gguf(None),
    "id 0 is not UTF-8": gguf([(b"\xff", CONTROL)]),
    "tokens has the wrong type": gguf(keys={"tokenizer.ggml.tokens": [1]}),
    "fewer token types": gguf(keys={"tokenizer.ggml.token_type": [1]}),
    "unexpected type 9": gguf(keys={"nested": [[1]]}),
    "cut off": sentencepiece() + b"\x0a" + b"\xff" * 8 + b"\x7f",
    "number is too long": sentencepiece() + b"\xff" * 11,
    "whole number up to": json.dumps(tekken(count=10**12)).encode(),
    "no gap": json.dumps(tekken() | {"special_tokens": [{"rank": 1, "token_str": "a"}]}).encode(),
    r"special_tokens\[0\].*content": json.dumps(tekken() | {"special_tokens": [{"rank": 0}]}).encode(),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_bad_files(cause, load):
    with pytest.raises(TokenMapError, match=f"sha256-0a: .*{cause}"):
        load(BAD_FILES[cause])


def test_a_gzipped_file_past_the_limit(load):
    with pytest.raises(TokenMapError, match="512 MiB"):
        load(gzip.compress(b" " * (1 << 20)) * 513)

"""Hugging Face's map files, and model folders."""

import csv
import json
import pickle

import pytest
from map_files import added, summary, tokenizer_json, write
from toksplit import Splitter, TokenMapError


def test_shared_maps(shared):
    with (shared / "maps/expected.tsv").open() as table:
        for source, *counts in list(csv.reader(table, delimiter="\t"))[1:]:
            tokens = Splitter.from_pretrained(shared / "maps" / source).tokens
            found = [len(tokens), *map(sum, zip(*(token.flags for token in tokens), strict=True))]
            assert found == list(map(int, counts)), source


SHAPES = {
    "tokenizer": (
        {"added_tokens": [{"id": 1, "content": "<a>", "lstrip": True, "special": True}], "model": {"vocab": {}}},
        {"<a>": (1, "lstrip", "special")},
    ),
    "tokenizer_config": (
        {
            "added_tokens_decoder": {"2": {"content": "<a>"}, "1": {"content": "<b>", "rstrip": True}},
            "eos_token": "<b>",
            "pad_token": {"__type": "AddedToken", "content": "<c>", "lstrip": True},
            "add_bos_token": True,
            "unk_token": None,
            "image_token": 5,
        },
        {"<b>": (1, "rstrip", "normalized", "special"), "<a>": (2, "normalized"), "<c>": (None, "lstrip", "special")},
    ),
    "special_tokens_map": (
        {
            "sep_token": {"content": "<cut>", "special": True, "rstrip": True},
            "additional_special_tokens": ["<cut>", {"content": "<a>"}],
            "extra_special_tokens": {"image_token": "<i>"},
            "model_specific_special_tokens": ["<j>"],
        },
        {"<cut>": (None, "rstrip", "special"), **dict.fromkeys(["<a>", "<i>", "<j>"], (None, "special"))},
    ),
    "added_tokens": ({"<a>": 5, "eos_token": 4}, {"eos_token": (4, "normalized"), "<a>": (5, "normalized")}),
    "list": (["<a>", {"content": "<b>", "special": False}], {"<a>": (None, "special"), "<b>": (None,)}),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_shapes_under_any_name(shape, tmp_path):
    content, expected = SHAPES[shape]
    write(tmp_path, **{shape: content, "other": content})
    for name in (shape, "other"):
        assert list(summary(Splitter.from_file(tmp_path / f"{name}.json")).items()) == list(expected.items())


@pytest.mark.parametrize("group", [["<i>"], {"image_token": "<i>"}])
def test_extra_special_tokens(group, tmp_path):
    splitter = Splitter.from_pretrained(write(tmp_path, tokenizer_config={"extra_special_tokens": group}))
    assert (splitter.tokens, splitter.roles) == (("<i>",), group if isinstance(group, dict) else {})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("line", ["{}\n", "{}\r\n", "| {} | |\r\n"])
def test_files_as_they_are_saved(encoding, line, tmp_path):
    text = '{\n  "eos_token": "<|é| |>",\n  "model_max_length": Infinity,\n  "n": 1000000000000000019884624838656\n}'
    (tmp_path / "map.txt").write_bytes("".join(map(line.format, text.split("\n"))).encode(encoding))
    assert Splitter.from_file(tmp_path / "map.txt").roles == {"eos_token": "<|é| |>"}


def test_the_newer_files_replace_the_older(tmp_path):
    write(
        tmp_path,
        tokenizer_config={"added_tokens_decoder": {"1": {"content": "<a>", "special": True}}},
        tokenizer={"added_tokens": [{"id": 1, "content": "<a>", "lstrip": True}, {"id": 2, "content": "<b>"}]},
        special_tokens_map={"eos_token": "<old>"},
        added_tokens={"<older>": 9},
    )
    assert summary(Splitter.from_pretrained(tmp_path)) == {"<a>": (1, "special"), "<b>": (2, "normalized")}


@pytest.mark.parametrize("is_unigram", [False, True])
def test_older_files_are_united(is_unigram, tmp_path):
    words = [*map(str, range(2000)), "<eos>"]
    vocabulary = [[word, 0.0] for word in words] if is_unigram else {word: id for id, word in enumerate(words)}
    write(
        tmp_path,
        tokenizer_config={"eos_token": "<eos>", "pad_token": "<pad>"},
        tokenizer={"added_tokens": [], "normalizer": {"type": "NFC"}, "model": {"vocab": vocabulary}},
        special_tokens_map={"additional_special_tokens": ["<a>"], "eos_token": {"content": "<eos>", "rstrip": True}},
        added_tokens={"<a>": 3000, "<b>": 3001},
    )
    splitter = Splitter.from_pretrained(tmp_path.parent, subfolder=tmp_path.name)
    assert summary(splitter) == {
        "<eos>": (2000, "rstrip", "special"),
        "<a>": (2001, "normalized", "special"),
        "<b>": (2002, "normalized"),
        "<pad>": (2003, "special"),
    }
    assert (splitter.normalizer, splitter.roles["eos_token"].id) == ({"type": "NFC"}, 2000)


def test_loose_files_keep_every_token_and_invent_no_id(tmp_path):
    write(
        tmp_path,
        tokenizer_config={"pad_token": "<pad>", "additional_special_tokens": []},
        special_tokens_map={"additional_special_tokens": ["<a>"]},
        added_tokens={"<a>": 3000, "<b>": 3001},
    )
    expected = {"<a>": (3000, "special"), "<b>": (3001, "normalized"), "<pad>": (None, "special")}
    assert summary(Splitter.from_pretrained(tmp_path)) == expected


@pytest.mark.parametrize("files", [{}, {"tokenizer": tokenizer_json(["u"], [])}], ids=["loose", "whole"])
def test_the_older_file_has_the_last_word_on_a_role(files, tmp_path):
    config = {"eos_token": "</s>", "pad_token": {"content": "<|im_end|>", "lstrip": False, "__type": "AddedToken"}}
    older = dict.fromkeys(["eos_token", "pad_token"], added("<|im_end|>", lstrip=True))
    eos = Splitter.from_pretrained(write(tmp_path, tokenizer_config=config, special_tokens_map=older, **files)).roles[
        "eos_token"
    ]
    assert (eos, eos.flags.lstrip, eos.flags.special) == ("<|im_end|>", True, True)


@pytest.mark.parametrize("files", [{}, {"tokenizer": tokenizer_json(["u"], [])}], ids=["loose", "whole"])
def test_a_listed_token_is_special_but_skipped_only_by_its_own_flag(files, tmp_path):
    config = {
        "added_tokens_decoder": {1: added("<listed>"), 2: added("<role>"), 3: added("<plain>")},
        "additional_special_tokens": ["<listed>"],
        "eos_token": "<role>",
        "split_special_tokens": True,
    }
    splitter = Splitter.from_pretrained(write(tmp_path, tokenizer_config=config, **files))
    assert [token for token in splitter.tokens if token.flags.special] == ["<listed>", "<role>"]
    assert splitter.selected == ("<listed>", "<plain>")


@pytest.mark.parametrize(("name", "words"), [("vocab.json", '{"a": 0, "[SEP]": 1}'), ("vocab.txt", "a\r\n[SEP]\r\n")])
def test_ids_come_from_a_list_of_words(name, words, tmp_path):
    (tmp_path / name).write_bytes(words.encode())
    splitter = Splitter.from_pretrained(write(tmp_path, tokenizer_config={"sep_token": "[SEP]", "pad_token": "<p>"}))
    assert summary(splitter) == {"[SEP]": (1, "special"), "<p>": (None, "special")}


def test_a_newer_config_keeps_its_roles(tmp_path):
    config = {"added_tokens_decoder": {}, "eos_token": "<new>", "pad_token": None}
    write(tmp_path, tokenizer_config=config, special_tokens_map={"eos_token": "<old>", "pad_token": "<pad>"})
    assert Splitter.from_pretrained(tmp_path).roles == {"eos_token": "<new>", "pad_token": "<pad>"}


@pytest.mark.parametrize("filler", [0, 2000], ids=["small", "large"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_ids_come_from_the_vocabulary(filler, encoding, tmp_path):
    tokens = [added("<a>", id=2), added("<b>", id=10), added("é", id=11), added("<a>", id=12, lstrip=True)]
    content = tokenizer_json(["u", "é", *map(str, range(filler))], tokens)
    (tmp_path / "tokenizer.json").write_text(json.dumps(content), encoding)
    expected = {"é": (1,), "<a>": (2 + filler, "lstrip"), "<b>": (3 + filler,)}
    assert summary(Splitter.from_pretrained(tmp_path)) == expected


def test_a_file_of_tokenizers_1(tmp_path):
    tokens = [added("ab", id=0, single_word=True, control=False), added("bc", id=0, control=True)]
    content = tokenizer_json(["u"], tokens, version="2.0", role_to_token={"eos_token": "bc", "unk_token": "u"})
    splitter = Splitter.from_pretrained(write(tmp_path, tokenizer=content))
    assert (summary(splitter), splitter.roles) == (
        {"ab": (1, "single_word"), "bc": (2, "special")},
        {"eos_token": "bc"},
    )
    assert splitter.split("abc") == ["a", "bc"]


def test_tokens_that_live_in_code_are_refused_unless_a_file_defines_them(tmp_path):
    config = {"auto_map": {"AutoTokenizer": ["tokenization_qwen.QWenTokenizer", None]}, "eos_token": "<e>"}
    with pytest.raises(TokenMapError, match=r"custom code.*from_tokenizer"):
        Splitter.from_pretrained(write(tmp_path, tokenizer_config=config))
    (tmp_path / "tokenizer.model").write_text("IQ== 0\n")
    with pytest.raises(TokenMapError, match=r"tiktoken.*from_tokenizer"):
        Splitter.from_pretrained(write(tmp_path, tokenizer_config={"eos_token": "<e>"}))
    write(tmp_path, tokenizer_config=config | {"added_tokens_decoder": {1: added("<e>")}})
    assert Splitter.from_pretrained(tmp_path).tokens == ("<e>",)


def test_a_large_map(tmp_path):
    write(tmp_path, added_tokens={f"<|c{id}|>": id for id in range(400_000)})
    assert pickle.loads(pickle.dumps(Splitter.from_pretrained(tmp_path))).split("<|c399999|>")[0].id == 399_999


BAD_FILES = {
    "line 2.*broken JSON": b'{"a": 1,\n "b" 2}',
    "line 3002.*broken JSON": b'{"model": [' + b"1,\n" * 3000 + b'1],\n "b": 2}}',
    "empty": b" \n",
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
    "HTML": b"\n<!DOCTYPE html><html></html>",
    "no tokens": b'{"hidden_size": 8, "eos_token_id": 2}',
    "no tokens are": b'{"vocab_size": 8}',
    "<b>.*id must be": b'{"<a>": 1, "<b>": "2"}',
    "whole vocabulary": json.dumps({str(id): id for id in range(1000)}).encode(),
    "binary": b"PK\x03\x04\x00\x00\x08\x08\x00\x00",
    "live in code.*from_tokenizer": b"IQ== 0\nIg== 1\n",
    "custom code.*from_tokenizer": b'{"auto_map": ["a.B", null], "eos_token": "<e>"}',
    "vocab is broken": b'{"added_tokens": [{"content": "a"}], "model": {"vocab": {"b": "1"}}}',
    "role_to_token.*content": b'{"added_tokens": [], "role_to_token": {"eos_token": 2}}',
    "line 1.*not UTF-8": '{"eos_token": "é"}'.encode("cp1252"),
    "nested": b"[" * 100_000,
    "must be an object": b"5",
    r"added_tokens\[0\].*lstrip": b'{"added_tokens": [{"content": "a", "lstrip": "false"}]}',
    r"added_tokens_decoder\['x'\].*id": b'{"added_tokens_decoder": {"x": {"content": "a"}}}',
    "eos_token.*content": b'{"eos_token": {"content": 5}}',
    "additional_special_tokens must be a list": b'{"additional_special_tokens": "<a>"}',
    r"\[1\].*content": b'["a", 5]',
    "normalizer": b'{"added_tokens": [{"content": "a"}], "normalizer": "NFC"}',
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_bad_files(cause, tmp_path):
    (tmp_path / "map.bin").write_bytes(BAD_FILES[cause])
    with pytest.raises(TokenMapError, match=rf"map\.bin: .*{cause}"):
        Splitter.from_file(tmp_path / "map.bin")


def test_a_file_past_the_limit(tmp_path):
    with (tmp_path / "map.json").open("wb") as file:
        file.write(b" " * 2048)
        file.truncate((512 << 20) + 1)
    with pytest.raises(TokenMapError, match="512 MiB"):
        Splitter.from_file(tmp_path / "map.json")


def test_a_folder_with_no_map(tmp_path):
    with pytest.raises(TokenMapError, match=r"no tokens.*live in code.*from_tokenizer"):
        Splitter.from_pretrained(write(tmp_path, config={"vocab_size": 5}))


@pytest.mark.parametrize("name", ["./modle", "a/b/c", "tokenizer.jsn.json", "llama.gguf", "/no/where", ""])
def test_a_mistyped_path(name):
    with pytest.raises(FileNotFoundError, match="local file or folder"):
        Splitter.from_pretrained(name)

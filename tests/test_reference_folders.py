"""Generated model folders, loaded from their files and through `transformers`."""

import random

import pytest
import transformers
from map_files import (
    CONTROL,
    NORMAL,
    UNKNOWN,
    added,
    sentencepiece,
    summary,
    tekken,
    tokenizer_json,
    write,
)
from toksplit import Splitter

CONTENTS = ["<s>", "</s>", "<a>", "<b>", "<c>", "<d>", "<e>", "a", "new word"]
ROLES = ["bos_token", "eos_token", "unk_token", "pad_token", "mask_token", "image_token"]
PIECES = [("<unk>", UNKNOWN), ("<s>", CONTROL), ("</s>", CONTROL), ("a", NORMAL), ("<a>", CONTROL)]
FLAGS = ["lstrip", "rstrip", "single_word", "normalized", "special"]


class Folder:
    """Files that share a few contents, and so contradict each other in every way."""

    def __init__(self, seed, first_id):
        self.rng, self.first_id = random.Random(seed), first_id

    def some(self, items, most=3):
        return self.rng.sample(items, self.rng.randint(0, most))

    def token(self, content, without=()):
        flags = {flag: self.rng.random() < 0.4 for flag in FLAGS if flag not in without}
        return {"content": content, **flags}

    def numbered(self):
        contents = self.some(CONTENTS, 4)
        return dict(zip(contents, self.rng.sample(range(self.first_id, self.first_id + 8), 4), strict=False))

    def name(self, content, saved=True):
        if self.rng.random() < 0.6:
            return content
        return self.token(content, self.some(FLAGS[3:], 2)) | ({"__type": "AddedToken"} if saved else {})

    def names(self, is_config):
        rng = self.rng
        names = {role: self.name(rng.choice(CONTENTS), is_config) for role in self.some(ROLES, 4)}
        names |= dict.fromkeys(self.some(ROLES[3:5], 1))
        for key in self.some(["additional_special_tokens", "extra_special_tokens"], 2):
            names[key] = [self.name(content) if is_config else content for content in self.some(CONTENTS)]
        if rng.random() < 0.15:
            names["extra_special_tokens"] = {role: rng.choice(CONTENTS) for role in self.some(["boi_token"], 1)}
        return names

    def files(self, tokenizer_class):
        config = {"tokenizer_class": tokenizer_class, **self.names(is_config=True)}
        if self.rng.random() < 0.4:
            tokens = {id: self.token(content, self.some(FLAGS, 1)) for content, id in self.numbered().items()}
            config["added_tokens_decoder"] = tokens
        if self.rng.random() < 0.2:
            config["split_special_tokens"] = True
        older = {"special_tokens_map": self.names(is_config=False), "added_tokens": self.numbered()}
        return {"tokenizer_config": config} | {name: older[name] for name in self.some(list(older), 2)}

    def tokenizer(self):
        tokens = [self.token(content) | {"id": id} for content, id in self.numbered().items()]
        content = tokenizer_json(["u", *self.some(CONTENTS)], [*tokens, added("<always>", id=99)])
        if self.rng.random() < 0.1:
            padding = {"direction": "Right", "pad_to_multiple_of": None, "pad_id": 0, "pad_type_id": 0}
            content["padding"] = {"strategy": "BatchLongest", "pad_token": self.rng.choice(CONTENTS), **padding}
        return content


def outcome(splitter):
    return summary(splitter), splitter.roles, splitter.selected


def outcomes(folder):
    ours = Splitter.from_pretrained(folder)
    theirs = Splitter.from_tokenizer(transformers.AutoTokenizer.from_pretrained(folder))
    tokens, roles, selected = outcome(ours)
    if (folder / "tokenizer.model").exists():
        # A config that lists special tokens makes `transformers` forget the model's own. toksplit keeps them.
        for forgotten in {content for content, kind in PIECES if kind != NORMAL} - set(theirs.tokens):
            del tokens[forgotten]
    return (tokens, roles, tuple(token for token in selected if token in tokens)), outcome(theirs)


def with_tokenizer_json(seed, path):
    folder = Folder(seed, first_id=0)
    return write(path, **folder.files("PreTrainedTokenizerFast"), tokenizer=folder.tokenizer())


def with_tekken(seed, path):
    files = Folder(seed, first_id=120).files("PreTrainedTokenizerFast")
    # `transformers` takes no roles from this format.
    files["tokenizer_config"] = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>"} | files[
        "tokenizer_config"
    ]
    return write(path, **files, tekken=tekken())


def with_sentencepiece(seed, path):
    files = Folder(seed, first_id=len(PIECES)).files("LlamaTokenizer")
    # `transformers` keeps either the files' list of special tokens or the model's, and toksplit keeps both.
    files.get("special_tokens_map", {}).pop("additional_special_tokens", None)
    if files["tokenizer_config"].get("extra_special_tokens") or "extra_special_tokens" in files.get(
        "special_tokens_map", ()
    ):
        files["tokenizer_config"].pop("additional_special_tokens", None)
    write(path, **files)
    (path / "tokenizer.model").write_bytes(sentencepiece(PIECES))
    return path


@pytest.mark.parametrize("make", [with_tokenizer_json, with_tekken, with_sentencepiece])
def test_generated_folders(make, tmp_path):
    if make is with_sentencepiece:
        pytest.importorskip("sentencepiece")
    for seed in range(300):
        ours, theirs = outcomes(make(seed, tmp_path / str(seed)))
        assert ours == theirs, seed


def test_t5_sentinels(tmp_path):
    pytest.importorskip("sentencepiece")
    pieces = [("<pad>", CONTROL), ("</s>", CONTROL), ("<unk>", UNKNOWN), ("a", NORMAL)]
    sentinels = [f"<extra_id_{number}>" for number in range(100)]
    config = {"tokenizer_class": "T5Tokenizer", "pad_token": "<pad>", "additional_special_tokens": sentinels}
    write(tmp_path, tokenizer_config=config)
    (tmp_path / "spiece.model").write_bytes(sentencepiece(pieces, role_ids=(2, -1, 1), is_bpe=False))
    ours, theirs = outcomes(tmp_path)
    assert (ours, ours[0]["<extra_id_0>"]) == (theirs, (103, "special"))

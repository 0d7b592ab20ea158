"""The tokens of a GGUF file, with what llama.cpp adds to them by name."""

from toksplit import _core
from toksplit._maps import Entry, MapFile, TokensElsewhereError
from toksplit._maps.source import Source
from toksplit._maps.vocabularies import read_pieces

_ROLES = {
    **{f"{role}_token": role for role in ("bos", "eos", "eot", "eom", "cls", "mask")},
    **{"unk_token": "unknown", "sep_token": "seperator", "pad_token": "padding"},
}

# Converters often give a control token the ordinary type, so llama.cpp knows these by their text.
_ALWAYS_CONTROL = (
    "</s> <EOT> _<EOT> <end_of_turn> <end_of_utterance> <eos> <turn|> <|call|> <|calls|> <|channel|> <|constrain|> "
    "<|end_of_text|> <|endoftext|> <|end|> <|eom_id|> <|eot_id|> <|eot|> <|flush|> <|ifm|im_end|> <|im_end|> "
    "<|message|> <|return|> <|start|> <|tool_response> <｜end▁of▁sentence｜> [EOS] [EOT] [e~["
)
# These too, unless the file has one of the keys.
_CONTROL_BY_DEFAULT = {
    ("fim_pre", "prefix"): "<PRE> ▁<PRE> <fim-prefix> <fim_prefix> <|code_prefix|> <|fim_prefix|> <|prefix|> "
    "<|plamo:fim_prefix|> <｜fim▁begin｜>",
    ("fim_suf", "suffix"): "<SUF> ▁<SUF> <fim-suffix> <fim_suffix> <|code_suffix|> <|fim_suffix|> <|suffix|> "
    "<|plamo:fim_suffix|> <｜fim▁hole｜>",
    ("fim_mid", "middle"): "<MID> ▁<MID> <fim-middle> <fim_middle> <|code_middle|> <|fim_middle|> <|middle|> "
    "<|plamo:fim_middle|> <｜fim▁end｜>",
    ("fim_pad",): "<PAD> [PAD] <fim-pad> <fim_pad> <|fim_pad|>",
    ("fim_rep",): "<REPO> <fim-repo> <reponame> <|fim_repo|> <|repo_name|>",
    ("fim_sep",): "<|file_sep|> <|plamo:file_separator|>",
}
# In a vocabulary with one of these, `</s>` is the HTML tag.
_SIGNS_OF_PLAIN_S = ["<|tool_response>", "<|plamo:eos|>", '<rfl:parameter name="']


def is_gguf(source: Source) -> bool:
    return source.head.startswith(b"GGUF")


def read_gguf(source: Source) -> MapFile:
    pieces, strings, numbers = _core.read_gguf(source.head, source.file)
    if not len(pieces):
        raise TokensElsewhereError("this GGUF file holds no vocabulary. Pass the model itself, or its first shard")
    file = read_pieces(pieces, {role: numbers.get(_id_key(name)) for role, name in _ROLES.items()})
    tokens = {entry["content"]: entry for entry in file.defined}
    names = _control_names(pieces, numbers)
    for content, id in zip(names, pieces.ids(names), strict=True):
        if id is not None:
            tokens.setdefault(content, {"content": content, "id": id})
    _set_strip_flags(tokens, strings)
    file.defined = list(tokens.values())
    return file


def _id_key(name: str) -> str:
    return f"tokenizer.ggml.{name}_token_id"


def _control_names(pieces: _core.Pieces, numbers: dict[str, int]) -> list[str]:
    names = _ALWAYS_CONTROL.split()
    if any(id is not None for id in pieces.ids(_SIGNS_OF_PLAIN_S)):
        names.remove("</s>")
    for keys, defaults in _CONTROL_BY_DEFAULT.items():
        if numbers.keys().isdisjoint(map(_id_key, keys)):
            names += defaults.split()
    return names


def _set_strip_flags(tokens: dict[str, Entry], strings: dict[str, str]) -> None:
    """The format stores no such flags, so they follow from the model's names."""

    def mentions(key: str, *names: str) -> bool:
        return any(name in strings.get(key, "").lower() for name in names)

    is_jina = mentions("tokenizer.ggml.pre", "jina-v2-de", "jina-v2-es", "jina-v2-code", "mmbert")
    if is_jina or mentions("general.architecture", "nomic-bert-moe", "jina-bert-v3"):
        flag, contents = "lstrip", {"<mask>"}
    elif mentions("general.name", "phi-3", "phi3"):
        flag, contents = "rstrip", tokens.keys() - {"<unk>", "<s>", "<|endoftext|>"}
    elif mentions("general.name", "modern-bert"):
        flag, contents = "lstrip", {"[MASK]"}
    else:
        return
    for content in contents & tokens.keys():
        tokens[content][flag] = True

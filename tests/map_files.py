"""Writers of small map files, in each format."""

import base64
import json
import struct

NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)
PIECES = [
    ("<unk>", UNKNOWN),
    ("<s>", CONTROL),
    ("</s>", CONTROL),
    ("a", NORMAL),
    ("[INST]", CONTROL),
    ("<réf>", USER_DEFINED),
    ("<spare>", UNUSED),
    ("<0x0A>", BYTE),
]


def write(folder, **files):
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder


def summary(splitter):
    """Each token's id and the names of its set flags."""
    return {t: (t.id, *(name for name, is_set in t.flags._asdict().items() if is_set)) for t in splitter.tokens}


def added(content, **fields):
    """A token with every flag, as the libraries save one."""
    flags = dict.fromkeys(["lstrip", "rstrip", "single_word", "normalized", "special"], False)
    return {"content": content, **flags, **fields}


def tokenizer_json(words, tokens, **fields):
    model = {"type": "WordLevel", "vocab": {word: id for id, word in enumerate(words)}, "unk_token": words[0]}
    return {"version": "1.0", "added_tokens": tokens, "model": model, **fields}


def gguf(pieces=PIECES, keys=(), version=3):
    def string(text):
        data = text if isinstance(text, bytes) else text.encode()
        return struct.pack("<Q", len(data)) + data

    def typed(value):
        if isinstance(value, list):
            items = list(map(typed, value))
            return 9, struct.pack("<IQ", items[0][0], len(items)) + b"".join(data for _, data in items)
        if isinstance(value, str | bytes):
            return 8, string(value)
        kind, code = {bool: (7, "<?"), int: (5, "<i"), float: (6, "<f")}[type(value)]
        return kind, struct.pack(code, value)

    entries = {"general.architecture": "llama", "llama.rope.freq_base": 1e4}
    if pieces:
        texts, kinds = map(list, zip(*pieces, strict=True))
        vocabulary = {"tokens": texts, "scores": [0.0] * len(texts), "token_type": kinds, "merges": ["a a"]}
        entries |= {f"tokenizer.ggml.{key}": value for key, value in vocabulary.items()}
    entries |= {"tokenizer.ggml.add_bos_token": True, **dict(keys)}
    values = zip(entries, map(typed, entries.values()), strict=True)
    body = b"".join(string(key) + struct.pack("<I", kind) + data for key, (kind, data) in values)
    return b"GGUF" + struct.pack("<IQQ", version, 0, len(entries)) + body


def sentencepiece(pieces=PIECES, role_ids=(0, 1, 2), is_bpe=True):
    def varint(number):
        number %= 1 << 64
        return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)

    def field(number, value):
        if isinstance(value, int):
            return varint(number << 3) + varint(value)
        return varint(number << 3 | 2) + varint(len(value)) + value

    score = b"\x15" + struct.pack("<f", -1)
    messages = (field(1, text.encode()) + score + field(3, kind) * (kind != NORMAL) for text, kind in pieces)
    trainer = field(3, 1 + is_bpe) + b"".join(field(number, id) for number, id in enumerate(role_ids, 40))
    return b"".join(field(1, message) for message in messages) + field(2, trainer)


def tekken(tokens=("<unk>", "<s>", "</s>", "[INST]"), count=6):
    """`None` for `tokens` leaves their list out, as older files do."""
    rows = [
        {"rank": byte, "token_bytes": base64.b64encode(bytes([byte])).decode(), "token_str": chr(byte)}
        for byte in range(128)
    ]
    config = {"pattern": ".", "default_vocab_size": count + 120, "default_num_special_tokens": count, "version": "v7"}
    listed = [{"rank": rank, "token_str": token, "is_control": True} for rank, token in enumerate(tokens or ())]
    return {"config": config, "vocab": rows, **({"special_tokens": listed[::-1]} if tokens else {})}

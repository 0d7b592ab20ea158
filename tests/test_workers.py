"""Batches, threads, pickles and processes."""

import multiprocessing
import os
import pickle
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import described, python
from toksplit import Splitter, Token

SPLITTER = Splitter([Token("<a>", id=4), Token("<m>", lstrip=True, rstrip=True), Token("  ", normalized=True)])
PIECES = ["<a>", "<m>", " ", "  ", "word ", "é", "<", "e\u0301"]


def random_text(seed, pieces):
    return "".join(random.Random(seed).choices(PIECES, k=pieces))


def test_split_batch():
    assert list(map(described, SPLITTER.split_batch(iter(["x<a>", b"y", ""])))) == [["x", ("<a>",)], [b"y"], []]
    assert SPLITTER.split_batch([]) == []


def test_split_columns():
    assert SPLITTER.split_columns(["x<a> <m>", ""]) == {
        "parts": [["x", "<a>", "<m>"], []],
        "is_token": [[False, True, True], []],
        "ids": [[-1, 4, -1], []],
    }


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        ("text", "list of texts"),
        (b"text", "list"),
        ({"text": ["a"]}, "input_columns"),
        (["a", None], r"texts\[1\].*None"),
    ],
)
def test_bad_batches(texts, cause):
    with pytest.raises(TypeError, match=cause):
        SPLITTER.split_batch(texts)


@pytest.mark.parametrize("threads", [0, -1])
def test_bad_thread_counts(threads):
    with pytest.raises(ValueError, match="threads"):
        SPLITTER.spans("a", threads=threads)


@pytest.mark.parametrize("threads", [2, 7, None])
def test_threads_on_a_batch(threads):
    texts = [random_text(seed, seed) for seed in range(1700)]
    assert SPLITTER.split_columns(texts, threads=threads) == SPLITTER.split_columns(texts)


@pytest.mark.parametrize(
    ("splitter", "text"),
    [
        (SPLITTER, random_text(0, 1_000_000)),
        (Splitter(SPLITTER.tokens, normalizer={"type": "NFC"}), random_text(1, 600_000)),
        (Splitter(SPLITTER.tokens, normalizer={"type": "Lowercase"}), random_text(2, 600_000)),
        (SPLITTER, "<m>" + " " * 3_000_001 + "<m>"),
        (Splitter(["aa"]), "a" * 3_000_001),
        (Splitter(["|<0>|", "|<1>|"]), "|<0>|<1>" * 400_001),
    ],
    ids=["mixed", "nfc", "lowercase", "spaces", "run", "chain"],
)
def test_threads_on_one_text(splitter, text):
    for form in (text, text.encode()):
        one, many = splitter.spans(form), splitter.spans(form, threads=3)
        assert (many.starts, many.ends, many.indices) == (one.starts, one.ends, one.indices)


def test_eight_threads_share_a_new_splitter():
    splitter, start = Splitter(SPLITTER.tokens), threading.Barrier(8)
    texts = [random_text(0, 10), random_text(1, 100_000)]

    def work(_):
        start.wait()
        return [splitter.split(text) for text in texts], splitter.tokens

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(work, range(8)))
    assert results == [(SPLITTER.split_batch(texts), SPLITTER.tokens)] * 8
    assert len({id(tokens[0]) for _, tokens in results}) == 1


@pytest.mark.posix("fork")
def test_fork_after_threads():
    python("""if True:
        import os, toksplit
        splitter, texts = toksplit.Splitter(["<a>"]), ["x" * 1000 + "<a>"] * 5000
        expected = splitter.split_batch(texts, threads=2)
        if os.fork() == 0:
            os._exit(splitter.split_batch(texts, threads=2) != expected)
        assert os.wait()[1] == 0
    """)


def test_bound_methods_go_to_spawned_workers():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert list(map(described, pool.map(SPLITTER.split, ["x<a>"]))) == [["x", ("<a>",)]]
        assert pool.map(SPLITTER.spans, ["x<a>"]) == [[(1, 4, "<a>")]]


def test_equality_covers_every_setting(tmp_path):
    (tmp_path / "roles.json").write_text('{"eos_token": "a"}')
    splitters = [
        Splitter(["a"]),
        Splitter(["b"]),
        Splitter({"a": 1}),
        Splitter([Token("a", rstrip=True)]),
        Splitter(["a"], normalizer={"type": "NFC"}),
        Splitter(["a"]).select([]),
        Splitter.from_file(tmp_path / "roles.json"),
    ]
    clones = pickle.loads(pickle.dumps(splitters))
    assert clones == splitters
    assert len({*splitters, *clones}) == len(splitters)
    assert Splitter(["a"]).select(["a"]) == Splitter(["a"]) != "a"


def test_fingerprints_are_equal_in_every_process():
    code = """if True:
        import sys, toksplit
        from datasets.fingerprint import Hasher
        splitter = toksplit.Splitter(["<a>", "<b>", toksplit.Token("<c>", lstrip=sys.argv[1] == "lstrip")])
        splitter = splitter.select({"<a>", "<c>"})
        print(Hasher.hash(splitter), Hasher.hash(splitter.split_columns))
        splitter.split("x<a>界"), splitter.scrub("<c>"), splitter.tokens
        print(Hasher.hash(splitter), Hasher.hash(splitter.split_columns))
    """
    runs = [("1", ""), ("2", ""), ("1", "lstrip")]
    first, second, other = (python(code, flag, env=os.environ | {"PYTHONHASHSEED": seed}) for seed, flag in runs)
    assert len({*first.splitlines(), *second.splitlines()}) == 1
    assert not set(first.split()) & set(other.split())


def test_pickles_of_version_1_still_open():
    splitter, token, spans = pickle.loads(VERSION_1)
    assert splitter.tokens == ("<a>", "B")
    assert (splitter.roles, splitter.normalizer) == ({"eos_token": "<a>"}, {"type": "Lowercase"})
    assert described(splitter.split("<a> b")) == ["<a>", ("B",)]
    assert (token, token.id, token.flags) == ("<a>", 1, splitter.tokens[0].flags)
    assert spans == [(3, 5, "B")]


def test_splitters_that_use_nothing_new_keep_their_bytes():
    splitter = pickle.loads(VERSION_1)[0]
    assert splitter._serialized() in VERSION_1


def test_pickles_of_version_2_still_open():
    splitter = pickle.loads(VERSION_2)
    assert described(splitter.split("abc")) == ["a", ("bc",)]
    assert splitter._serialized() in VERSION_2
    assert splitter != Splitter(splitter.tokens)


VERSION_2 = (
    b"\x80\x03ctoksplit._splitter\n_unpickle\nctoksplit\nSplitter\nC\x8c"
    b'{"follows_v1":true,"normalizer":null,"roles":{},"tokens":[{"content":"ab","single_word":true},'
    b'{"content":"bc"}],"unselected":[],"version":2}\x86R.'
)

VERSION_1 = (
    b"\x80\x04\x95S\x01\x00\x00\x00\x00\x00\x00\x8c\x12toksplit._splitter\x8c\t_unpickle\x94\x93\x8c\x08toksplit\x8c\x08Splitter"
    b'\x93C\xb0{"normalizer":{"type":"Lowercase"},"roles":{"eos_token":"<a>"'
    b'},"tokens":[{"content":"<a>","id":1},{"content":"B","lstrip":tru'
    b'e,"normalized":true}],"unselected":[0],"version":1}\x86R\x94\x8c\x0ftoksplit'
    b"._tokenh\x00\x93(\x8c\x03<a>K\x01\x89\x89\x89\x89\x88tR\x8c\x08builtins\x8c\x07getattr\x93\x8c\x08toksplit\x8c\x05Spans\x93\x8c"
    b"\x08_restore\x86R(h\x01]K\x03a]K\x05a]K\x01atR\x87."
)

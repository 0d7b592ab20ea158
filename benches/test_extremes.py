"""The edges: the speed of memory, tiny calls, hostile text, threads, normalizers and start-up."""

import json
import subprocess
import sys
from functools import partial
from operator import attrgetter

import ahocorasick_rs
import polars as pl
import pyarrow as pa
import pytest
import tokenizers
from peers import LONGEST_DFA, Workload, tokenizers_v1
from test_interfaces import contenders
from toksplit import Splitter, Token
from workloads import CONTROL, WORKLOADS, Writer

CALLS = 10_000


def generated(name):
    tokens, rows = WORKLOADS[name]()
    return Workload(Splitter(tokens), rows)


@contenders("memchr")
@pytest.mark.parametrize("megabytes", [4, 1000])
def test_sparse_bytes(race, contender, megabytes):
    data = generated("prose").data * (megabytes // 4)
    call = Splitter(CONTROL).spans if contender == "toksplit" else lambda data: data.find(0)
    found = race(call, lambda: data, target=0.8, size=len(data), rounds=4000 // megabytes)
    assert len(found) == data.count(b"<") if contender == "toksplit" else found == -1


SHORT = {
    "two tokens": "<|im_start|>user\nWhat is the capital of France???<|im_end|>\n",
    "one token": "And that was the end of the story, as it's told<|endoftext|>",
    "no token": "There is no token anywhere in these sixty characters of text",
}


def repeated(call):
    def run(text):
        for _ in range(CALLS):
            parts = call(text)
        return parts

    return run


@contenders("re")
@pytest.mark.parametrize("case", SHORT)
def test_short_split(race, contender, case):
    workload = Workload(Splitter(CONTROL), [SHORT[case]])
    call = workload.splitter.split if contender == "toksplit" else workload.regex.split
    found = race(repeated(call), lambda: SHORT[case], target=1 / 0.7, rounds=50)
    assert "".join(found) == SHORT[case]


@contenders("re")
@pytest.mark.parametrize("case", SHORT)
def test_short_escape(race, contender, case):
    sub = partial(Workload(Splitter(CONTROL), [SHORT[case]]).regex.sub, lambda match: f"< {match[0][1:]}")
    call = Splitter(CONTROL).escape if contender == "toksplit" else sub
    assert race(repeated(call), lambda: SHORT[case], target=1, rounds=50) == sub(SHORT[case])


@contenders("re")
@pytest.mark.parametrize("case", SHORT)
def test_short_replace(race, contender, case):
    workload, names = Workload(Splitter(CONTROL), [SHORT[case]]), {"<|im_start|>": "<s>", "<|im_end|>": "</s>"}
    replace, sub = workload.splitter.replace, workload.regex.sub

    def name(match):
        return names.get(match[0], match[0])

    call = (lambda text: replace(text, names)) if contender == "toksplit" else lambda text: sub(name, text)
    assert race(repeated(call), lambda: SHORT[case], target=1, rounds=50) == sub(name, SHORT[case])


@contenders("short split")
def test_short_feed(race, contender):
    splitter = Splitter(CONTROL)
    call, text = (splitter.stream().feed, " word") if contender == "toksplit" else (splitter.split, SHORT["one token"])
    assert "".join(race(repeated(call), lambda: text, target=1, rounds=50)) == text


HOSTILE = {
    "near misses": (CONTROL, "<|reserved_12|<|im_star<|endoftext|"),
    "one prefix": (CONTROL, "<|re"),
    "one letter": (["a" * 500 + "b", "a" * 20 + "c"], "a"),
    "deep trie": (["a" * depth + "b" for depth in range(1, 200)], "a" * 150 + "."),
    "whitespace": ([Token("<mask>", lstrip=True, rstrip=True), " x", "  y"], " "),
    "one-byte hits": (["a", "b"], "ab"),
}


@contenders("ahocorasick_rs")
@pytest.mark.parametrize("case", HOSTILE)
def test_hostile_text(race, contender, case):
    tokens, unit = HOSTILE[case]
    data = unit.encode() * (2_000_000 // len(unit))
    stock = ahocorasick_rs.BytesAhoCorasick([token.encode() for token in tokens], **LONGEST_DFA).find_matches_as_indexes
    found = race(Splitter(tokens).spans if contender == "toksplit" else stock, lambda: data, target=0.5, size=len(data))
    assert len(found) == len(stock(data))


@contenders("one thread")
@pytest.mark.parametrize("name", ["chat", "timestamps"])
@pytest.mark.parametrize("case", ["spans", "arrow.spans", "arrow.split", "arrow.scrub"])
def test_two_threads(race, contender, case, name):
    workload = generated(name)
    splitter, column = workload.splitter, pa.chunked_array([pa.array(workload.rows() * 16)])
    call = attrgetter(case)(splitter)
    value, threads = workload.data * 16 if case == "spans" else column, 2 if contender == "toksplit" else 1
    found = race(lambda value: call(value, threads=threads), lambda: value, target=1.7, size=len(workload.data) * 16)
    assert found == call(value)


@contenders("arrow.spans")
def test_arrow_split_of_prose(race, contender):
    workload = generated("prose")
    column, calls = pl.Series(workload.rows() * 16), workload.splitter.arrow
    found = race(calls.split if contender == "toksplit" else calls.spans, lambda: column, target=0.5)
    assert found.list.len().unique().to_list() == [2 if contender == "toksplit" else 1]


@contenders("no normalizer")
@pytest.mark.parametrize("case", ["chat", "japanese", "indents"])
def test_nfc(race, contender, case):
    workload = generated(case)
    tokens = [Token(word, normalized=True) for word in workload.words]
    splitter = Splitter(tokens, normalizer={"type": "NFC"} if contender == "toksplit" else None)
    assert race(splitter.spans, workload.text, target=0.5, size=len(workload.data)) == workload.literal.spans(
        workload.text()
    )


def replacing(kind, pattern, content):
    return {"type": "Replace", "pattern": {kind: pattern}, "content": content}


NORMALIZERS = {
    "llama-2": [{"type": "Prepend", "prepend": "▁"}, replacing("String", " ", "▁")],
    "clip": [{"type": "NFC"}, replacing("Regex", r"\s+", " "), {"type": "Lowercase"}],
    "bert": [{"type": "BertNormalizer", "clean_text": True, "handle_chinese_chars": True, "lowercase": True}],
}


def normalizing(words, name):
    normalizer = {"type": "Sequence", "normalizers": NORMALIZERS[name]}
    return Splitter([Token(word, normalized=True) for word in words], normalizer=normalizer)


@contenders("re")
@pytest.mark.parametrize("call", ["split", "scrub"])
@pytest.mark.parametrize("case", ["prose", "japanese", "html"])
@pytest.mark.parametrize("name", NORMALIZERS)
def test_normalizers(race, contender, name, case, call):
    """`re` ignores the normalizer, so its answers may differ."""
    workload = generated(case)
    splitter, regex = normalizing(workload.words, name), workload.regex
    ours = {"split": splitter.split, "scrub": partial(splitter.scrub, force=True)}
    run = (ours if contender == "toksplit" else {"split": regex.split, "scrub": partial(regex.sub, "")})[call]
    found = race(lambda rows: list(map(run, rows)), workload.rows, target=1.5, size=len(workload.data))
    assert len(found) == len(workload.rows())


@pytest.mark.parametrize("command", ["split", "scan"])
@pytest.mark.parametrize("name", NORMALIZERS)
def test_normalizer_memory(note, peak_memory, name, command, tmp_path):
    """On 100 MB of Chinese with no line break."""
    content = {"added_tokens": [{"content": "<s>", "normalized": True}]}
    content["normalizer"] = normalizing(["<s>"], name).normalizer
    (tmp_path / "map.json").write_text(json.dumps(content))
    (tmp_path / "text.txt").write_bytes("天地玄黄，宇宙洪荒。".encode() * 3_400_000)
    line = [sys.executable, "-m", "toksplit", command, "map.json", "text.txt"]
    assert note(peak_memory(*line, cwd=tmp_path), "MiB") < 256


CODES = [f"<|visual token {code:06}|>" for code in range(131_000)]


@contenders("ahocorasick_rs")
def test_build(race, contender):
    """With the first search, which is when toksplit builds its tables."""

    def build(codes):
        if contender == "toksplit":
            return Splitter(codes).spans(codes[-1])
        return ahocorasick_rs.AhoCorasick(codes, LONGEST_DFA["matchkind"]).find_matches_as_indexes(codes[-1])

    assert len(race(build, lambda: CODES, target=0.5)) == 1


@contenders("tokenizers 0.23", "tokenizers 1.x")
def test_load(race, contender, tmp_path):
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=50_000, special_tokens=CONTROL, show_progress=False)
    writer = Writer()
    tokenizer.train_from_iterator((writer.text(3) for _ in range(100_000)), trainer)
    tokenizer.save(path := str(tmp_path / "tokenizer.json"))
    kind = {"toksplit": Splitter, "tokenizers 0.23": tokenizers.Tokenizer, "tokenizers 1.x": tokenizers_v1().Tokenizer}
    loaded = race(kind[contender].from_file, lambda: path, target=5)
    assert len((loaded if contender == "toksplit" else Splitter.from_tokenizer(loaded)).tokens) == len(CONTROL)


def measured(code):
    """The number that `code` prints in a new interpreter."""
    return json.loads(subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout)


LOAD_TIME = (
    "import time, toksplit; start = time.perf_counter(); toksplit.Splitter.from_file({!r}); "
    "print(time.perf_counter() - start)"
)


def test_load_growth(note, tmp_path):
    """How much longer 400,000 added tokens take than 100,000."""
    path, seconds = tmp_path / "tokenizer.json", []
    for count in (100_000, 400_000):
        tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
        tokenizer.add_special_tokens([f"<|visual token {code:06}|>" for code in range(count)])
        tokenizer.save(str(path))
        seconds.append(min(measured(LOAD_TIME.format(str(path))) for _ in range(3)))
    assert note(seconds[1] / seconds[0], "times") < 6


def test_import_time(note):
    code = "import time; start = time.perf_counter(); import toksplit; print((time.perf_counter() - start) * 1e3)"
    assert note(min(measured(code) for _ in range(9)), "ms") < 15


def test_build_memory(note, peak_memory):
    code = "import toksplit; codes = [f'<|visual token {c:06}|>' for c in range(131_000)]; "
    assert (
        note(peak_memory(sys.executable, "-c", code + "toksplit.Splitter(codes).split('😀' + codes[0])"), "MiB") < 143
    )


@pytest.mark.parametrize("chunk", ["some words <|im_end|> ", "no token at all ", "café 界 "])
def test_stream_memory(note, peak_memory, chunk):
    """10 GB, through both passes and NFC."""
    code = f"""if True:
        from toksplit import Splitter, Token
        tokens = ["<|im_end|>", Token("<mask>", lstrip=True, single_word=True), Token("  ", normalized=True)]
        stream, chunk = Splitter(tokens, normalizer={{"type": "NFC"}}).stream(), {(chunk * 4).encode()!r} * 1000
        for _ in range(10**10 // len(chunk)):
            stream.feed(chunk)
    """
    assert note(peak_memory(sys.executable, "-c", code), "MiB") < 64


def test_a_million_calls_leak_nothing(note, peak_memory):
    code = """if True:
        import sys, toksplit
        s, text = toksplit.Splitter(["<a>", "<b>"]), "x界<a>y<b>" * 9
        for _ in range(int(sys.argv[1])):
            s.split(text), s.spans(text).ends, s.count(text), s.scrub(text), s.between(text, "<a>", "<b>")
            s.split_columns([text]), s.stream().feed(text + "<"), s.contains(bytearray(b"<a>"))
    """
    few, many = (peak_memory(sys.executable, "-c", code, calls) for calls in ("1000", "1000000"))
    assert note(many - few, "MiB") < 1

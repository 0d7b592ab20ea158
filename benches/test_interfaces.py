"""Each call beside the other ways to do its job, on every workload. Every answer is checked."""

import timeit
from functools import partial

import polars as pl
import pyarrow as pa
import pytest
from toksplit import Token

CHUNK = 1 << 16
GOAL = 6
"""How many times as fast as the fastest peer each call should be."""


def contenders(*peers):
    return pytest.mark.parametrize("contender", ["toksplit", *peers])


def starts(splitter, text):
    return splitter.spans(text).starts.tolist()


def rules_of(workload, contender):
    """The splitter whose answer a contender must give. Most peers know no flags."""
    return workload.splitter if contender in ("toksplit", "tokenizers 1.x") else workload.literal


def polars_setup(contender, call):
    """Polars builds its automaton in every call. That is not counted, up to three quarters of the call."""
    return min(timeit.repeat(lambda: call(pl.Series(["a", "b"])), number=1)) if contender == "polars" else 0


@contenders("ahocorasick_rs", "daachorse", "hyperscan", "polars")
def test_spans_bytes(race, workload, contender):
    if contender == "hyperscan" and len(workload.words) > 10_000:
        pytest.skip("Hyperscan takes minutes to compile this many tokens")
    column = pl.Series([workload.text()])
    call, to_starts = {
        "toksplit": lambda: (workload.splitter.spans, lambda spans: spans.starts.tolist()),
        "ahocorasick_rs": lambda: (
            workload.byte_automaton.find_matches_as_indexes,
            lambda found: [m[1] for m in found],
        ),
        "daachorse": lambda: (workload.double_array.find, lambda found: [match[0] for match in found]),
        "hyperscan": lambda: (workload.hyperscan, None),
        "polars": lambda: (lambda _: workload.find_many(column), lambda found: found[0].to_list()),
    }[contender]()
    setup = polars_setup(contender, workload.find_many)
    found = race(call, lambda: workload.data, target=GOAL, size=len(workload.data), setup=setup)
    if to_starts:
        text = workload.text() if contender == "polars" else workload.data
        assert to_starts(found) == starts(rules_of(workload, contender), text)
    else:  # Hyperscan reports overlapping matches too
        assert set(found) >= set(workload.literal.spans(workload.data).ends)


@contenders("ahocorasick_rs", "re", "polars")
def test_spans_str(race, workload, contender):
    automaton, regex = workload.automaton, workload.regex
    call, to_starts = {
        "toksplit": (workload.splitter.spans, lambda spans: spans.starts.tolist()),
        "ahocorasick_rs": (automaton.find_matches_as_indexes, lambda found: [match[1] for match in found]),
        "re": (lambda text: [m.span() for m in regex.finditer(text)], lambda found: [span[0] for span in found]),
        "polars": (lambda text: workload.find_many(pl.Series([text])), lambda found: found[0].to_list()),
    }[contender]
    setup = polars_setup(contender, workload.find_many)
    found = race(call, workload.text, target=GOAL, size=len(workload.data), setup=setup)
    assert to_starts(found) == starts(rules_of(workload, contender), workload.text())


def splitting(workload, contender):
    return {
        "toksplit": lambda: workload.splitter.split,
        "re": lambda: workload.regex.split,
        "ahocorasick_rs": lambda: partial(workload.parts, workload.automaton),
        "tokenizers 1.x": lambda: workload.tokenizer.encode,
        "transformers trie": lambda: workload.trie.split,
    }[contender]()


def assert_split(workload, contender, text, found):
    if contender == "tokenizers 1.x":
        indices = [id - 1 for id in found.ids if id]
        assert indices == workload.splitter.spans(text).indices.tolist()
    else:
        assert list(filter(None, found)) == rules_of(workload, contender).split(text)


@contenders("re", "ahocorasick_rs", "tokenizers 1.x", "transformers trie")
def test_split(race, workload, contender):
    rounds = 1 if contender == "transformers trie" else 9
    found = race(splitting(workload, contender), workload.text, target=GOAL, size=len(workload.data), rounds=rounds)
    assert_split(workload, contender, workload.text(), found)


@contenders("re", "ahocorasick_rs", "tokenizers 1.x")
def test_split_rows(race, workload, contender):
    split = splitting(workload, contender)

    def each(rows):
        for row in rows:
            parts = split(row)
        return parts

    last = race(each, workload.rows, target=GOAL, size=len(workload.data))
    assert_split(workload, contender, workload.rows()[-1], last)


@contenders("re", "ahocorasick_rs")
def test_split_batch(race, workload, contender):
    split = splitting(workload, contender)
    call = workload.splitter.split_batch if contender == "toksplit" else lambda rows: list(map(split, rows))
    found = race(call, workload.rows, target=GOAL, size=len(workload.data))
    for row, parts in zip(workload.rows(), found, strict=True):
        assert_split(workload, contender, row, parts)


@contenders("re")
def test_split_columns(race, workload, contender):
    ids = {token: -1 if token.id is None else token.id for token in workload.splitter.tokens}

    def by_hand(rows):
        parts = [list(filter(None, workload.regex.split(row))) for row in rows]
        is_token = [[part in ids for part in row] for row in parts]
        return {"parts": parts, "is_token": is_token, "ids": [[ids.get(part, -1) for part in row] for row in parts]}

    call = workload.splitter.split_columns if contender == "toksplit" else by_hand
    found = race(call, workload.rows, target=GOAL, size=len(workload.data))
    assert found["parts"] == rules_of(workload, contender).split_batch(workload.rows())


@contenders("re", "ahocorasick_rs")
def test_stream(race, workload, contender):
    """The peers take each chunk alone, and so miss the tokens that straddle two."""
    chunks = [workload.data[at : at + CHUNK] for at in range(0, len(workload.data), CHUNK)]
    peers = {"re": workload.byte_regex.split, "ahocorasick_rs": partial(workload.parts, workload.byte_automaton)}

    def each(chunks):
        feed = peers.get(contender) or workload.splitter.stream().feed
        return sum(len(feed(chunk)) for chunk in chunks)

    assert race(each, lambda: chunks, target=GOAL, size=len(workload.data)) >= len(chunks) - 1
    tokens = [part for part in workload.splitter.iter_split(chunks) if isinstance(part, Token)]
    assert tokens == [token for _, _, token in workload.splitter.spans(workload.data)]


def race_on_column(race, workload, contender, ours, theirs):
    column = pl.Series(workload.rows())
    call, setup = ours if contender == "toksplit" else theirs, polars_setup(contender, theirs)
    return race(call, lambda: column, target=GOAL, size=len(workload.data), setup=setup)


@contenders("polars")
def test_arrow_spans(race, workload, contender):
    found = race_on_column(race, workload, contender, workload.splitter.arrow.spans, workload.find_many)
    if contender == "toksplit":
        found = found.list.eval(pl.element().struct.field("start"))
    assert found.to_list() == [starts(rules_of(workload, contender), row) for row in workload.rows()]


@contenders("re")
def test_arrow_split(race, workload, contender):
    """Polars has no such call, so the peer goes through Python. It returns the parts alone."""

    def by_hand(column):
        return pa.array([list(filter(None, workload.regex.split(row))) for row in column.to_pylist()])

    column = pa.array(workload.rows())
    call = workload.splitter.arrow.split if contender == "toksplit" else by_hand
    found = pl.Series(race(call, lambda: column, target=GOAL, size=len(workload.data)))
    parts = found.list.eval(pl.element().struct.field("text")) if contender == "toksplit" else found
    assert parts.to_list() == rules_of(workload, contender).split_batch(workload.rows())


@contenders("polars")
def test_arrow_scrub(race, workload, contender):
    def remove(column):
        return column.str.replace_many(workload.words, [""], leftmost=True)

    found = race_on_column(race, workload, contender, workload.literal.arrow.scrub, remove)
    assert found.to_list() == [workload.regex.sub("", row) for row in workload.rows()]


@contenders("re")
def test_scrub(race, workload, contender):
    call = workload.literal.scrub if contender == "toksplit" else partial(workload.regex.sub, "")
    found = race(call, workload.text, target=GOAL, size=len(workload.data))
    assert found == workload.regex.sub("", workload.text())


def escaping(workload, contender):
    if contender == "toksplit":
        return partial(workload.literal.escape, separator="~")
    return partial(workload.regex.sub, lambda match: f"{match[0][0]}~{match[0][1:]}")


def replacing(workload, contender):
    """Swaps the two most common tokens."""
    common = [str(token) for token, _ in workload.literal.count(workload.data).most_common(2)]
    swapped = dict(zip(common, reversed(common), strict=True))
    if contender == "toksplit":
        return lambda text, replace=workload.literal.replace: replace(text, swapped)
    return partial(workload.regex.sub, lambda match: swapped.get(match[0], match[0]))


@contenders("re")
def test_escape(race, workload, contender):
    """`re` misses the markers that overlap."""
    found = race(escaping(workload, contender), workload.text, target=GOAL, size=len(workload.data))
    assert found.replace("~", "") == workload.text().replace("~", "")
    assert contender == "re" or not workload.literal.contains(found)


@contenders("re")
def test_replace(race, workload, contender):
    found = race(replacing(workload, contender), workload.text, target=GOAL, size=len(workload.data))
    assert found == replacing(workload, "re")(workload.text())


@contenders("polars")
def test_arrow_contains(race, workload, contender):
    def contains(column):
        return column.str.contains_any(workload.words)

    found = race_on_column(race, workload, contender, workload.literal.arrow.contains, contains)
    assert found.to_list() == [bool(workload.regex.search(row)) for row in workload.rows()]


@contenders("polars")
def test_arrow_replace(race, workload, contender):
    names = {word: f"[{index}]" for index, word in enumerate(workload.words)}

    def replace(column):
        return column.str.replace_many(names, leftmost=True)

    ours = partial(workload.literal.arrow.replace, replacements=names)
    found = race_on_column(race, workload, contender, ours, replace)
    assert found.to_list() == [workload.regex.sub(lambda match: names[match[0]], row) for row in workload.rows()]


@contenders("re")
def test_arrow_escape(race, workload, contender):
    def by_hand(column):
        return pa.array(map(escaping(workload, "re"), column.to_pylist()), pa.string())

    column = pa.array(workload.rows())
    call = partial(workload.literal.arrow.escape, separator="~") if contender == "toksplit" else by_hand
    found = race(call, lambda: column, target=GOAL, size=len(workload.data))
    assert found.to_pylist() == list(map(escaping(workload, contender), workload.rows()))


@contenders("spans")
def test_count(race, workload, contender):
    splitter = workload.splitter
    found = race(splitter.count if contender == "toksplit" else splitter.spans, workload.text, target=1)
    assert (found.total() if contender == "toksplit" else len(found)) == len(splitter.spans(workload.data))


@contenders("spans")
def test_contains(race, workload, contender):
    """On text with no token, where it cannot stop early."""
    splitter, clean = workload.literal, workload.literal.scrub(workload.text(), "_")
    assert not race(splitter.contains if contender == "toksplit" else splitter.spans, lambda: clean, target=0.95)


def finding_stretches(workload):
    """The two most common tokens, and the way from one to the other with `re`."""
    (opener, _), (closer, _) = (workload.literal.count(workload.data).most_common(2) * 2)[:2]

    def by_hand(text):
        stretches, opened = [], None
        for match in workload.regex.finditer(text):
            if opened is not None and match[0] == closer:
                stretches.append((opened, match.start()))
                opened = None
            elif opened is None and match[0] == opener:
                opened = match.end()
        return stretches + [(opened, len(text))] * (opened is not None)

    return {"open": opener, "close": closer}, by_hand


@contenders("re")
def test_between(race, workload, contender):
    tokens, by_hand = finding_stretches(workload)
    call = partial(workload.literal.between, **tokens) if contender == "toksplit" else by_hand
    assert race(call, workload.text, target=GOAL, size=len(workload.data)) == by_hand(workload.text())


@contenders("re")
def test_arrow_between(race, workload, contender):
    (tokens, by_hand), column = finding_stretches(workload), pa.array(workload.rows())
    kind = pa.list_(pa.struct({"start": pa.int64(), "end": pa.int64()}))

    def through_python(column):
        return pa.array(map(by_hand, column.to_pylist()), kind)

    call = partial(workload.literal.arrow.between, **tokens) if contender == "toksplit" else through_python
    assert race(call, lambda: column, target=GOAL, size=len(workload.data)) == through_python(column)

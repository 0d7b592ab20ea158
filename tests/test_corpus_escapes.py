"""JSON strings are passed over a window at a time, so each escape is tried at each place in one."""

import json
from itertools import product

import pytest
from toksplit import Splitter, corpus

ESCAPES = ["", r"\n", r"\"", r"\\", r"\t", r"\u003c", "n"]
PADDINGS = [*range(4), *range(24, 38), *range(58, 68)]


@pytest.mark.parametrize("token", ["<a>", "\na>", '"a>', "\\na>"])
def test_runs_of_escapes_at_every_place(tmp_path, token):
    written = [f"{'.' * pad}{''.join(run)}a>" for pad in PADDINGS for run in product(ESCAPES, repeat=3)]
    lines = [f'"{text}"' for text in written] + [f'{{"key": "{text}", "more": "{"." * 40}"}}' for text in written]
    (tmp_path / "in.jsonl").write_text("\n".join(lines))
    texts = [json.loads(f'"{text}"') for text in written]

    report = corpus.scrub(Splitter([token]), tmp_path / "in.jsonl", tmp_path / "out.jsonl", replacement="_")
    records = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    assert report.total == 2 * sum(token in text for text in texts) > 0
    assert [record["key"] if isinstance(record, dict) else record for record in records] == 2 * [
        text.replace(token, "_") for text in texts
    ]


@pytest.mark.parametrize("broken", [r"\n\x", "\\n\t", r'\\"', "\\"])
@pytest.mark.parametrize("pad", PADDINGS)
def test_a_broken_string_is_refused_at_every_place(tmp_path, broken, pad):
    (tmp_path / "in.jsonl").write_text(f'["fine"]\n["fine"]\n["{"." * pad}{broken}"]\n')
    with pytest.raises(corpus.CorpusError, match=r"in\.jsonl:3: broken JSON"):
        corpus.scan(Splitter(["<a>"]), tmp_path / "in.jsonl")

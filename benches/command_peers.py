"""What one would write without toksplit: `command_peers.py TASK FILE`, beside the token lists."""

import re
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any


def scan(path: str) -> None:
    import polars as pl

    found = pl.col("text").str.find_many(Path("tokens.txt").read_text().split("\n"), leftmost=True)
    frame = {"jsonl": pl.scan_ndjson, "csv": pl.scan_csv, "parquet": pl.scan_parquet}[path.rpartition(".")[2]](path)
    print(frame.select(found.list.len().sum()).collect(engine="streaming").item())


def scrub_parquet(path: str) -> None:
    import polars as pl

    clean = pl.col("text").str.replace_many(Path("tokens.txt").read_text().split("\n"), [""], leftmost=True)
    pl.scan_parquet(path).with_columns(clean).sink_parquet("clean.parquet", compression="snappy")


def segments(parts: list[str]) -> Iterator[dict[str, Any]]:
    start = 0
    for place, part in enumerate(parts):
        if part:
            yield {"text": part, "is_token": place % 2 == 1, "id": None, "start": start, "end": start + len(part)}
            start += len(part)


def rewrite(task: str, path: str) -> None:
    import orjson

    regex = re.compile(f"({Path('pattern.txt').read_text()})")
    with open(path, "rb") as lines, open(sys.stdout.fileno(), "wb", 1 << 20) as out:
        for line in lines:
            record = orjson.loads(line)
            if task == "split":
                record["segments"] = list(segments(regex.split(record["text"])))
            else:
                record["text"] = regex.sub("", record["text"])
            out.write(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))


if __name__ == "__main__":
    task, path = sys.argv[1:]
    {"scan": scan, "scrub-parquet": scrub_parquet}.get(task, partial(rewrite, task))(path)

"""Counting, scrubbing and splitting a Polars column, with no Python object for a row."""

import polars as pl
from toksplit import Splitter

splitter = Splitter({"<|im_start|>": 1, "<|im_end|>": 2})
frame = pl.DataFrame({"text": ["<|im_start|>hi<|im_end|>", "plain", None]})

frame = frame.with_columns(
    tokens=splitter.arrow.count(frame["text"]),
    # `map_batches` also works in a lazy query.
    clean=pl.col("text").map_batches(splitter.arrow.scrub, return_dtype=pl.String, is_elementwise=True),
)
print(frame.rows())
print(splitter.arrow.split(frame["text"])[0].struct.unnest().rows())

"""Scrubbing a Ray dataset, one Arrow batch at a time."""

import pyarrow as pa
import ray
from toksplit import Splitter

splitter = Splitter(["<|im_start|>", "<|im_end|>"])


def scrub(batch: pa.Table) -> pa.Table:
    return batch.append_column("clean", splitter.arrow.scrub(batch["text"]))


if __name__ == "__main__":
    dataset = ray.data.from_items([{"text": f"<|im_start|>message {number}<|im_end|>"} for number in range(3)])
    print(sorted(row["clean"] for row in dataset.map_batches(scrub, batch_format="pyarrow").take_all()))

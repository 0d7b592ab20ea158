"""`datasets.map` in two processes. An equal splitter has an equal fingerprint, so a second run hits the cache."""

import os
import tempfile

import datasets
from toksplit import Splitter


def split(folder: str) -> datasets.Dataset:
    splitter = Splitter({"<|im_start|>": 1, "<|im_end|>": 2})
    dataset = datasets.load_from_disk(folder)
    return dataset.map(splitter.split_columns, batched=True, input_columns="text", num_proc=2)


def cache_files(dataset: datasets.Dataset) -> dict[str, int]:
    return {file["filename"]: os.stat(file["filename"]).st_mtime_ns for file in dataset.cache_files}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        datasets.Dataset.from_dict({"text": ["plain", "<|im_start|>hi<|im_end|>"] * 500}).save_to_disk(folder)
        first = split(folder)
        written = cache_files(first)
        print(first[1])
        print("The second run hit the cache:", cache_files(split(folder)) == written)

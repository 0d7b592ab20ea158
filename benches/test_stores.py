"""Many small objects in a mock of S3 that answers late. Needs the packages of `make test-integration`."""

import sys
from pathlib import Path

import pytest
from test_interfaces import contenders
from toksplit import Splitter, corpus

pytest.importorskip("moto")
sys.path.append(str(Path(__file__).parents[1] / "tests"))
from mock_s3 import mock_s3

OBJECTS, DELAY = 200, 0.05


@contenders("one by one")
@pytest.mark.parametrize("task", ["scan", "scrub"])
def test_small_objects(race, contender, task, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    with mock_s3() as s3:
        remote = s3.bucket("objects")
        remote.write({f"in/{index}.txt": b"some text<s>" for index in range(OBJECTS)})
        s3.delay = DELAY

        def together(splitter):
            output = [remote / "out"] * (task == "scrub")
            return getattr(corpus, task)(splitter, remote / "in", *output, **remote.options).total

        def one_by_one(splitter):
            """With the fewest requests that could do it."""
            texts = ((index, remote.read(f"in/{index}.txt")) for index in range(OBJECTS))
            for index, text in texts:
                if task == "scrub":
                    remote.write({f"out/{index}.txt": splitter.scrub(text)})
                yield splitter.count(text).total()

        call = together if contender == "toksplit" else lambda splitter: sum(one_by_one(splitter))
        assert race(call, lambda: Splitter(["<s>"]), target=5, rounds=1) == OBJECTS

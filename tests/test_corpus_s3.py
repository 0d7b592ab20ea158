"""The real `s3fs` against a mock of S3. Run with `make test-integration`."""

import gc
import os

import pytest
from mock_s3 import KEYS
from stores import SPLITTER, AnyStore, noise
from toksplit import corpus

pytestmark = pytest.mark.integration


@pytest.fixture
def remote(s3):
    yield s3.bucket(os.urandom(6).hex())
    s3.cut_after = {}


class TestS3(AnyStore):
    pass


def test_the_command_takes_fsspec_settings(remote, s3, cli):
    remote.write({"in/a.txt": b"a<mask>"})
    settings = {f"FSSPEC_S3_{name.upper()}": value for name, value in (KEYS | {"endpoint_url": s3.endpoint}).items()}
    cli.output("scrub", remote / "in", "-o", remote / "out/", env=os.environ | settings)
    assert (remote.read("out/a.txt"), cli.files()) == (b"a", ["map.json"])
    assert "cannot write" in cli.fails("scrub", remote / "in", "-o", "s3://absent/out/", env=os.environ | settings)


def test_a_connection_cut_in_mid_read(remote, s3, tmp_path):
    remote.write({"a.txt": f"{noise(2_000_000)}<mask>".encode()})
    s3.cut_after = {"down": 1_000_000}
    with pytest.raises(OSError, match=r"a\.txt") as caught:
        corpus.scrub(SPLITTER, remote / "a.txt", tmp_path / "a.txt", **remote.options)
    assert (os.listdir(tmp_path), KEYS["secret"] in str(caught.value)) == ([], False)


@pytest.mark.parametrize("size", [2_000_000, 40_000_000])
def test_a_connection_cut_in_mid_write(size, remote, s3, tmp_path):
    (tmp_path / "a.txt").write_text(noise(size))
    s3.cut_after = {"up": 1_000_000}
    with pytest.raises(OSError, match="cannot write"):
        corpus.scrub(SPLITTER, tmp_path / "a.txt", remote / "out/a.txt", **remote.options)
    s3.cut_after = {}
    gc.collect()
    assert (remote.files("out"), remote.system.list_multipart_uploads(remote.root)) == ([], [])

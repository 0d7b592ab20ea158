import os
import shutil
import sys
from pathlib import Path

import pytest
from command import Command
from toksplit import _core

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"

# Ray reports no usage and stays on loopback, and no client of S3 asks a cloud for credentials.
os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", AWS_EC2_METADATA_DISABLED="true")
# httpcore2 2.19 fails on a timeout of more than 24 days, which some mirrors' settings use for "never".
os.environ["HF_HUB_ETAG_TIMEOUT"] = "600"

pytest.register_assert_rewrite("stores")


def pytest_runtest_setup(item):
    for system, is_here in {"linux": sys.platform == "linux", "posix": sys.platform != "win32"}.items():
        if not is_here and (mark := item.get_closest_marker(system)):
            pytest.skip(f"needs {mark.args[0]}")


def pytest_generate_tests(metafunc):
    if "simd" in metafunc.fixturenames:
        metafunc.parametrize("simd", _core.simd_levels(), indirect=True)


@pytest.fixture
def simd(request, monkeypatch):
    """Runs a test at every vector level."""
    monkeypatch.setenv("TOKSPLIT_SIMD", request.param)
    return request.param


@pytest.fixture
def shared():
    if not (SHARED / "maps").is_dir():
        pytest.skip("needs the public token maps and cases in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def hub():
    huggingface_hub = pytest.importorskip("huggingface_hub")
    try:
        huggingface_hub.hf_hub_download("openai-community/gpt2", "tokenizer.json")
    except Exception as error:
        pytest.skip(f"the Hugging Face Hub cannot be reached: {type(error).__name__}")
    return huggingface_hub


@pytest.fixture
def cli(tmp_path):
    return Command(tmp_path)


@pytest.fixture
def in_copy(tmp_path, monkeypatch):
    """Runs a test where the docs' examples find their files and the command, and may write."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture(scope="module")
def ray_home(tmp_path_factory):
    """Without this file in its home, Ray's head process asks cloud metadata addresses where it runs."""
    home = tmp_path_factory.mktemp("home")
    (home / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("USERPROFILE", str(home))
        yield


@pytest.fixture(scope="session")
def s3():
    from mock_s3 import mock_s3

    with mock_s3() as relay:
        yield relay

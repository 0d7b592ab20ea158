"""`--ray` on a real cluster of two nodes. Run with `make test-integration`."""

import json
import os
import signal
import socket
import time

import pytest
from mock_s3 import KEYS, answers
from stores import SPLITTER
from toksplit import corpus
from toksplit.corpus import _cluster

pytestmark = [pytest.mark.integration, pytest.mark.posix("signals"), pytest.mark.usefixtures("ray_home")]


@pytest.fixture(scope="module")
def address(ray_home):
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "object_store_memory": 100 << 20, "node_ip_address": "127.0.0.1"}
    cluster = Cluster(initialize_head=True, head_node_args={**node, "include_dashboard": False})
    cluster.add_node(**node)
    cluster.wait_for_nodes()
    yield cluster.address
    cluster.shutdown()


def write_corpus(cli, records):
    for shard in range(4):
        lines = (json.dumps({"text": f"{shard} {number * 7919}<|end|>é"}) + "\n" for number in range(records))
        cli.write(f"in/{shard}.jsonl.gz", "".join(lines))


def kill_a_writer(folder):
    """Kills a process that is in the middle of a file in `folder`. Returns whether there was one."""
    import psutil

    for process in psutil.process_iter(["name", "open_files"]):
        if any(file.path.startswith(str(folder)) for file in process.info["open_files"] or []):
            assert process.info["name"].startswith("ray::")
            process.send_signal(signal.SIGKILL)
            return True
    return False


def test_a_killed_worker_changes_nothing(address, cli):
    write_corpus(cli, 500_000)
    cli.output("split", "in", "-o", "local")
    with cli.start("split", "in", "-o", "remote", "--ray", address) as process:
        while not kill_a_writer(cli.folder / "remote"):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.02)
        assert process.wait(300) == 0, process.stderr.read()
    assert cli.files("remote") == cli.files("local")
    for name in cli.files("local"):
        assert (cli.folder / "remote" / name).read_bytes() == (cli.folder / "local" / name).read_bytes()


def kill_a_worker():
    """Kills a process that is in the middle of a task. Returns whether there was one."""
    import psutil

    busy = [
        process for process in psutil.Process().children(recursive=True) if title(process).startswith("ray::_process")
    ]
    for process in busy[:1]:
        process.send_signal(signal.SIGKILL)
    return bool(busy)


def title(process):
    import psutil

    try:
        return "".join(process.cmdline())
    except psutil.Error:
        return ""


def test_a_killed_worker_changes_nothing_in_a_store(address, s3, cli):
    write_corpus(cli, 300_000)
    remote = s3.bucket("killed")
    remote.write({f"in/{name}": (cli.folder / "in" / name).read_bytes() for name in cli.files("in")})
    settings = {f"FSSPEC_S3_{name.upper()}": value for name, value in (KEYS | {"endpoint_url": s3.endpoint}).items()}
    cli.output("split", "in", "-o", "local")
    with cli.start(
        "split", remote / "in", "-o", remote / "out", "--ray", address, env=os.environ | settings
    ) as process:
        while not (remote.system.list_multipart_uploads(remote.root) or remote.files("out")) or not kill_a_worker():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.02)
        assert process.wait(300) == 0, process.stderr.read()
    assert remote.files("out") == cli.files("local")
    assert all(remote.read(f"out/{name}") == (cli.folder / "local" / name).read_bytes() for name in cli.files("local"))
    assert corpus.split(SPLITTER, remote / "in", remote / "out", resume=True, **remote.options).files_skipped == 4


def test_reports_and_hits_are_merged(address, cli):
    write_corpus(cli, 100)
    status, out, _ = cli.run("scan", "in", "--json", "--hits", "ray.jsonl", "--ray", address)
    assert (status, json.loads(out)) == (0, cli.report("in", "--hits", "local.jsonl"))
    assert (cli.folder / "ray.jsonl").read_bytes() == (cli.folder / "local.jsonl").read_bytes()


def test_small_files_go_in_groups():
    groups = list(_cluster._grouped([100] * 10_000 + [1 << 30] * 2, 2))
    assert [index for group in groups for index in range(10_002)[group]] == list(range(10_002))
    assert (len(groups), groups[-1]) == (4, slice(10_001, 10_002))


def test_an_output_that_stays_on_a_worker_is_an_error(address, cli):
    """A store in memory is each process's own."""
    write_corpus(cli, 1)
    assert "a Ray worker wrote this, but it is not here" in cli.fails(
        "scrub", "in", "-o", "memory://out", "--ray", address
    )


def test_jobs_are_reserved(address, cli):
    write_corpus(cli, 1)
    assert "would take 4 CPUs" in cli.fails("scan", "in", "--jobs", "4", "--ray", address)


def test_sigterm_ends_a_run_as_it_does_a_local_one(address, cli):
    write_corpus(cli, 500_000)
    with cli.start("split", "in", "-o", "out", "--ray", address) as process:
        while not cli.files("out"):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.02)
        process.terminate()
        assert (process.wait(120), b"***" in process.stderr.read()) == (-signal.SIGTERM, False)


def test_errors_come_back(address, cli):
    cli.write("a.jsonl", '{"text": "a"}\n{')
    assert "toksplit: a.jsonl:2: broken JSON" in cli.fails("scan", "a.jsonl", "--ray", address)
    assert "shared files" in cli.fails("split", "a.jsonl", "--ray", address)


def test_an_address_with_no_cluster(cli):
    write_corpus(cli, 1)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert "no Ray cluster answers" in cli.fails("scan", "in", "--ray", f"127.0.0.1:{unused.getsockname()[1]}")


def test_the_client_protocol(cli, monkeypatch):
    from ray.cluster_utils import Cluster

    # Ray's proxy forks a server for each client. On a busy machine, gRPC's fork handlers can abort that child.
    monkeypatch.setenv("GRPC_ENABLE_FORK_SUPPORT", "0")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "include_dashboard": False, "ray_client_server_port": port}
    cluster = Cluster(initialize_head=True, head_node_args=node)
    try:
        write_corpus(cli, 10)
        while not answers(port):
            time.sleep(0.1)
        status, out, err = cli.run("scan", "in", "--json", "--hits", "hits.jsonl", "--ray", f"ray://127.0.0.1:{port}")
    finally:
        cluster.shutdown()
    assert (status, json.loads(out or "{}").get("total")) == (0, 40), err
    assert len((cli.folder / "hits.jsonl").read_text().splitlines()) == 40


def test_a_local_cluster(cli):
    write_corpus(cli, 100)
    status, out, _ = cli.run("scan", "in", "--check", "--jobs", "4", "--ray", "local")
    assert (status, b"400 tokens, in 400 of 400 records" in out) == (1, True)

"""`--ray` on a real cluster of two nodes. Run with `make test-integration`."""

import json
import signal
import socket
import time

import pytest

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module")
def address():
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


def test_counts_are_merged(address, cli):
    write_corpus(cli, 100)
    status, out, _ = cli.run("scan", "in", "--json", "--ray", address)
    assert (status, json.loads(out)) == (0, cli.report("in"))


def test_errors_come_back(address, cli):
    cli.write("a.jsonl", '{"text": "a"}\n{')
    assert "toksplit: a.jsonl:2: broken JSON" in cli.fails("scan", "a.jsonl", "--ray", address)
    assert "shared files" in cli.fails("split", "a.jsonl", "--ray", address)


def test_an_address_with_no_cluster(cli):
    write_corpus(cli, 1)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert "no Ray cluster answers" in cli.fails("scan", "in", "--ray", f"127.0.0.1:{unused.getsockname()[1]}")


def test_a_local_cluster(cli):
    write_corpus(cli, 100)
    assert cli.run("scan", "in", "--check", "--ray", "local")[0] == 1

"""moto's S3 on loopback, behind a relay that can delay requests and cut connections."""

import socket
import socketserver
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

from stores import Remote

KEYS = {"key": "dummy-key", "secret": "dummy-secret"}


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256
    delay = 0
    """Seconds that each request waits."""
    cut_after = {}  # noqa: RUF012
    """By direction, "up" or "down": how many bytes a connection carries before it is cut."""

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.port = port

    def finish_request(self, client, _):
        with socket.create_connection(("127.0.0.1", self.port)) as server:
            down = threading.Thread(target=self.carry, args=(server, client, "down"))
            down.start()
            self.carry(client, server, "up")
            down.join()

    def carry(self, source, target, direction):
        carried = 0
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := source.recv(1 << 16)) and (carried := carried + len(data)) < self.cut_after.get(
                direction, 1e18
            ):
                if data.startswith((b"GET ", b"PUT ", b"POST ", b"HEAD ", b"DELETE ")):
                    time.sleep(self.delay)
                target.sendall(data)
        for side in (source, target):
            with suppress(OSError):
                side.shutdown(socket.SHUT_RDWR)

    @property
    def endpoint(self):
        return f"http://127.0.0.1:{self.server_address[1]}"

    def bucket(self, name):
        """Few retries, so that a cut connection fails soon."""
        remote = Remote(
            f"s3://{name}", **KEYS, endpoint_url=self.endpoint, config_kwargs={"retries": {"max_attempts": 0}}
        )
        remote.system.mkdir(name)
        return remote


@contextmanager
def mock_s3():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as moto, Relay(port) as relay:
        try:
            while not answers(port):
                assert moto.poll() is None, "moto did not start"
                time.sleep(0.1)
            threading.Thread(target=relay.serve_forever, daemon=True).start()
            yield relay
            relay.shutdown()
        finally:
            moto.kill()


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0

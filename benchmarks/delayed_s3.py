"""moto's S3 server on loopback, in a process of its own, which delays and logs every request."""

import json
import logging
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

DELAY = 0.03
BUCKET = "s3://bucket"
# With this provider alone, Hadoop's connector never looks for instance metadata.
SPARK_CONF = {
    "spark.hadoop.fs.s3a.aws.credentials.provider": (
        "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider"
    ),
    "spark.hadoop.fs.s3a.access.key": "testing",
    "spark.hadoop.fs.s3a.secret.key": "testing",
}


class Request(NamedTuple):
    start: float
    end: float
    method: str
    path: str
    query: str
    bytes_sent: int

    @property
    def goes_by_the_clock(self) -> bool:
        """The lock is renewed, and progress is reported, at intervals."""
        return any(word in self.path + self.query for word in ("lock", "progress"))


@dataclass(frozen=True)
class Server:
    endpoint: str
    log: Path

    @property
    def environment(self) -> dict[str, str]:
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    @contextmanager
    def recording(self) -> Iterator[list[Request]]:
        """Give a list that holds the block's requests once the block has ended."""
        requests, before = [], self.log.stat().st_size
        yield requests
        lines = self.log.read_bytes()[before:].splitlines()
        requests += [Request(*json.loads(line)) for line in lines]


def in_a_row(requests: Sequence[Request]) -> int:
    """Return the longest chain of requests in which each began after the one before had ended."""
    chain, free_at = 0, 0.0
    for request in sorted(requests, key=lambda request: request.end):
        if request.start >= free_at:
            chain, free_at = chain + 1, request.end
    return chain


@contextmanager
def delayed_s3(delay: float = DELAY) -> Iterator[Server]:
    """Give a server with one empty bucket."""
    with tempfile.NamedTemporaryFile() as log:
        command = [sys.executable, __file__, str(delay), log.name]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                endpoint = process.stdout.readline().strip()
                urllib.request.urlopen(urllib.request.Request(f"{endpoint}/bucket", method="PUT"))
                yield Server(endpoint, Path(log.name))
            finally:
                process.kill()


def _serve(delay: float, log: str) -> None:
    from moto.server import create_backend_app
    from werkzeug.serving import make_server

    s3 = create_backend_app("s3")

    def delayed(request, start_response):
        start = time.monotonic()
        body = b"".join(s3(request, start_response))
        # moto's own time counts towards the delay.
        time.sleep(max(0.0, start + delay - time.monotonic()))
        about = [request[key] for key in ("REQUEST_METHOD", "PATH_INFO", "QUERY_STRING")]
        with open(log, "a") as file:
            file.write(json.dumps([start, time.monotonic(), *about, len(body)]) + "\n")
        return [body]

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, delayed, threaded=True)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    _serve(float(sys.argv[1]), sys.argv[2])

"""What the reader's tests share."""

import random
from contextlib import contextmanager
from itertools import accumulate

from redpajama_spark.config.crawl import CrawlSettings, LimitSettings
from redpajama_spark.inputs.field_names import USUAL_NAMES
from redpajama_spark.inputs.formats.base import ReadOptions
from redpajama_spark.inputs.reader import read_source
from redpajama_spark.inputs.records import Content, Reject
from redpajama_spark.inputs.resolve import Source, resolve_inputs
from redpajama_spark.testing import warc
from redpajama_spark.testing.servers import FaultyServer

# The base is a folder that does not exist, so that no test can reach the real crawl.
QUICK = CrawlSettings(base="/no-such-base", backoff_seconds=0.001, timeout_seconds=5)


def quick(**changes):
    return CrawlSettings(**{**QUICK.model_dump(), **changes})


def read(uri, crawl=QUICK, names=USUAL_NAMES, **limits):
    [source] = resolve_inputs([uri], crawl, options=ReadOptions(LimitSettings(**limits), names))
    return list(read_source(source, crawl, LimitSettings(**limits)))


def read_bytes(folder, content, name="file.warc.gz", kind="warc", **limits):
    """Read `content` as a file named in a listing is read: whatever it holds."""
    (folder / name).write_bytes(content)
    source = Source(name, str(folder / name), None, kind)
    return list(read_source(source, QUICK, LimitSettings(**limits)))


def read_saved(path, content, **options):
    """Save `content`, and read it as a file that is given by name."""
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read(path, **options)


def texts(items):
    return [page.text for page in pages(items)]


def pages(items):
    return [item for item in items if isinstance(item, Content)]


def rejects(items):
    return [item for item in items if isinstance(item, Reject)]


def reasons(items):
    return [reject.reason for reject in rejects(items)]


def url(number):
    return f"https://example.com/{number}"


def prose(seed, words=200):
    """Return text that compresses about as well as prose does."""
    chance = random.Random(seed)
    return " ".join(f"w{chance.getrandbits(14):x}" for _ in range(words))


def responses(count, words=200):
    return [warc.response(warc.Page(url(n), f"<p>{prose(n, words)}</p>")) for n in range(count)]


def members(records):
    """Return a file with a gzip member per record, and where each starts."""
    parts = [warc.gzip_members([record]) for record in records]
    return b"".join(parts), [0, *accumulate(map(len, parts))][:-1]


def zeroed(content, start, count=10):
    return content[:start] + bytes(len(content[start : start + count])) + content[start + count :]


@contextmanager
def faulty_s3(folder, monkeypatch):
    """Serve `folder` as the bucket `crawl` from moto, behind a server that injects faults."""
    import boto3
    import s3fs
    from moto.server import ThreadedMotoServer

    for name in ("AWS_PROFILE", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_S3"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "testing")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "testing")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    moto = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    moto.start()
    try:
        endpoint = f"http://127.0.0.1:{moto.get_host_and_port()[1]}"
        client = boto3.client("s3", endpoint_url=endpoint)
        client.create_bucket(Bucket="crawl")
        for old in client.list_objects_v2(Bucket="crawl").get("Contents", []):
            client.delete_object(Bucket="crawl", Key=old["Key"])
        for file in filter(lambda path: path.is_file(), folder.rglob("*")):
            key = file.relative_to(folder).as_posix()
            client.put_object(Bucket="crawl", Key=key, Body=file.read_bytes())
        with FaultyServer(endpoint) as server:
            monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
            s3fs.S3FileSystem.clear_instance_cache()
            yield server
    finally:
        s3fs.S3FileSystem.clear_instance_cache()
        moto.stop()

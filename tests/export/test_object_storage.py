import pytest

from redpajama_spark import storage
from redpajama_spark.errors import UsageError
from redpajama_spark.export.destination import Folder
from redpajama_spark.export.files import is_intact
from redpajama_spark.export.ledger import Ledger, files_of
from redpajama_spark.export.options import ExportOptions
from redpajama_spark.export.plan import folder_layout
from redpajama_spark.export.shards import ShardWriter
from tests.export.samples import documents, shard_rows


@pytest.fixture
def bucket(monkeypatch):
    import s3fs
    from moto.server import ThreadedMotoServer

    moto = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    moto.start()
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{moto.get_host_and_port()[1]}")
    s3fs.S3FileSystem.clear_instance_cache()
    s3fs.S3FileSystem().mkdir("exports")
    yield
    storage.remove("s3://exports")
    s3fs.S3FileSystem.clear_instance_cache()
    moto.stop()


@pytest.mark.slow
@pytest.mark.parametrize("format", ["jsonl", "parquet", "megatron"])
def test_a_bucket_takes_an_export_as_a_folder_does(bucket, tokenizer, format):
    """The driver's and an executor's steps, in this process, which alone knows the endpoint."""
    series = {"stem": "train-#", "split": "train", "shards": 1}
    draft = {"fingerprint": "one", "plan": {"takes": {}, "series": [series]}}
    out = Folder("s3a://exports/out", folder_layout(format))
    assert out.previous_export("one") is None
    out.begin(draft)
    writer = ShardWriter(ExportOptions(format), tokenizer, {}, out.store(), out.receipts)
    writer(shard_rows(documents(50), "train-00000"))
    ledger = Ledger(out.previous_export("one"), out.layout, out.receipts)
    ledger.read_receipts()
    out.finish(ledger.manifest(), {})

    files = files_of(out.previous_export("one"))
    assert storage.names_in(out.location) == ["manifest.json", *(f["path"] for f in files)]
    assert files and all(is_intact(out.location, file) for file in files)
    with pytest.raises(UsageError, match="another corpus"):
        out.previous_export("two")
    with pytest.raises(UsageError, match="holds other files"):
        Folder("s3://exports", out.layout).previous_export("one")

"""No page that the first release exported changes sides in a validation split."""

import pytest

from redpajama_spark.export.from_lake import corpus_of
from redpajama_spark.export.options import ExportOptions
from redpajama_spark.job.job import open_job
from redpajama_spark.lake.versions import pinned


@pytest.mark.parametrize("kind", ["folder"])
def test_an_old_lake_exports_with_its_own_split_key_and_a_new_one_with_the_new(
    released, sample_lake
):
    def key_version(location):
        job = open_job(location)
        with pinned(job.lake, None) as version:
            return corpus_of(version, [], ExportOptions("jsonl"), job.models).split_key_version

    assert (key_version(released.location), key_version(str(sample_lake.path))) == (1, 2)

"""A catalog lake fills one table at a time, and must not pay for the signals twice."""

import pyarrow as pa
import pytest

from redpajama_spark.config.dedup import MinHashSettings
from redpajama_spark.models.wordlists import WordLists
from redpajama_spark.signals.measure import measure, sign
from tests.pipeline.helpers import prose


@pytest.mark.parametrize("scheme", ["default", "redpajama-v2"])
def test_signing_alone_gives_what_measuring_gives(scheme):
    texts = pa.array(
        ["", "red boat", "绿茶是一种不发酵的茶，保留了鲜叶的天然物质。", *map(prose, range(20))]
    )
    settings = MinHashSettings(scheme=scheme)

    signed = sign(texts, settings)

    assert signed.equals(measure(texts, WordLists(), settings).select(signed.schema.names))

"""What an edit span can mark. The numbers are stored in lakes, so they never change."""

from enum import IntEnum

import pyarrow as pa


class SpanKind(IntEnum):
    EMAIL = 1
    IP_ADDRESS = 2
    PHONE = 3
    CITATION = 4


EDIT_SPANS_TYPE = pa.list_(
    pa.struct(
        [("kind", pa.int8()), ("start", pa.int32()), ("end", pa.int32()), ("line", pa.int32())]
    )
)

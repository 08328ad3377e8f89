"""A shortcut for a wide classifier with few labels, whose time goes into fetching rows.

The output layer is linear, so it can be applied to each row ahead of time. Softmax needs only each
label's lead over the first, so with two labels a row shrinks to one number. Sums are then rounded
differently from fastText's, which moves a probability by about 1e-6.
"""

import numpy as np

from redpajama_spark.models.cache import LARGE_BYTES
from redpajama_spark.models.fasttext.embeddings import Embeddings, read_only_bytes
from redpajama_spark.models.fasttext.layout import Layout, Loss
from redpajama_spark.models.fasttext.output import Output, multiply

# fastText's own rounding error grows with a text. To stay close to it, longer ones repeat its sums.
MAX_PROJECTED_ROWS = 1 << 15
# Each process has its own projection, so that must be this many times smaller than the model.
_MIN_SHRINKAGE = 32


def projected(
    layout: Layout, embeddings: Embeddings, output: Output
) -> tuple[Embeddings, Output] | None:
    """Return an equivalent model with narrow rows, or None where that would not pay."""
    rows, weights, leads = layout.input, layout.output, layout.header.labels - 1
    if not (
        isinstance(rows, np.ndarray)
        and isinstance(weights, np.ndarray)
        and layout.header.loss == Loss.SOFTMAX
        and rows.nbytes >= LARGE_BYTES
        and 0 < leads * _MIN_SHRINKAGE <= layout.header.dim
    ):
        return None
    narrow = np.empty((len(rows), leads), np.float32)
    with np.errstate(all="ignore"):  # Damaged weights are reported when a text meets them.
        multiply(embeddings.data, weights[1:] - weights[0], narrow)
    data, picker = read_only_bytes(narrow), np.eye(leads + 1, leads, -1, np.float32)
    return (
        embeddings._replace(data=data, row_bytes=4 * leads, dim=leads, is_projected=True),
        output._replace(data=read_only_bytes(picker)),
    )

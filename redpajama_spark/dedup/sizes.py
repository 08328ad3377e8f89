"""How dedup's work is split among tasks."""

# Each of these takes about 200 MB of a worker's memory.
DOCUMENTS_IN_ONE_TASK = 50_000
EDGES_IN_ONE_TASK = 1_000_000
# About 100 MB of signatures, or of their bands, in each shuffle partition.
DOCUMENTS_PER_PARTITION = 200_000
# With more than this many tasks' worth of edges, a round of contraction looks two steps away. That
# takes one more shuffle, but most clusters then collapse at once.
TWO_STEPS_ABOVE = 16
